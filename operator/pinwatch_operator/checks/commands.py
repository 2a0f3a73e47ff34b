"""The commands that findings print. Every word goes through shell quoting."""

from __future__ import annotations

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.text import shell
from pinwatch_operator.access import Access, Endpoint
from pinwatch_operator.kube_name import KubeName


def with_access(command: str, access: Access, *, kube: bool) -> str:
    """Add the user's own flags, so that a pasted command cannot go to another server or another cluster."""
    program, verb, _ = command.split(" ", 2)
    profile, context = ("--profile", access.profile), ("--context", access.context)
    given = {
        "temporal": [profile],
        "kubectl": [context],
        "pinwatch": [("--address", access.address), profile, context],
    }
    words = [word for flag, value in given[program] if value for word in (flag, value)]
    if (program, verb) == ("pinwatch", "rescue") and kube:
        words.append("--kube")
    return f"{command} {shell(*words)}".rstrip()


def temporal(endpoint: Endpoint, *words: str) -> str:
    return shell("temporal", *words, "--address", endpoint.address, "--namespace", endpoint.namespace)


def restore(endpoint: Endpoint, version: Version) -> str:
    return shell("pinwatch", "restore", *_named(version), "--namespace", endpoint.namespace)


def rescue(endpoint: Endpoint, version: Version, to: Version | None = None) -> str:
    target = ("--to", to.build_id) if to else ()
    return shell("pinwatch", "rescue", *_named(version), *target, "--namespace", endpoint.namespace)


def _named(version: Version) -> tuple[str, ...]:
    return "--deployment", version.deployment_name, "--build", version.build_id


def list_runs(endpoint: Endpoint, version: Version) -> str:
    query = visibility.pinned_to(version) if visibility.searchable(version) else visibility.PINNED
    return temporal(endpoint, "workflow", "list", "--query", query)


def describe_run(endpoint: Endpoint, workflow_id: str) -> str:
    return temporal(endpoint, "workflow", "describe", "--workflow-id", workflow_id)


def show_run(endpoint: Endpoint, workflow_id: str) -> str:
    return temporal(endpoint, "workflow", "show", "--detailed", "--workflow-id", workflow_id)


def describe_deployment(endpoint: Endpoint, deployment: str) -> str:
    return temporal(endpoint, "worker", "deployment", "describe", "--name", deployment)


def describe_queue(endpoint: Endpoint, queue: str, version: Version | None = None) -> str:
    build = ("--select-build-id", visibility.version_value(version)) if version else ()
    return temporal(endpoint, "task-queue", "describe", "--task-queue", queue, *build)


def kubectl(deployment: str, *words: str) -> str:
    """In the Kubernetes namespace of a deployment named NAMESPACE/NAME."""
    return shell("kubectl", "-n", KubeName.parse(deployment).namespace, *words)


def describe_resource(deployment: str) -> str:
    return kubectl(deployment, "describe", "workerdeployment", KubeName.parse(deployment).name)


def describe_pods(version: Version) -> str:
    name = KubeName.parse(version.deployment_name).name
    selector = f"temporal.io/deployment-name={name},temporal.io/build-id={version.build_id}"
    return kubectl(version.deployment_name, "describe", "pods", "-l", selector)
