"""The commands that findings print. Every word goes through shell quoting."""

from collections.abc import Sequence
from datetime import datetime

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.text import shell
from pinwatch_operator.access import Access, Endpoint
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Status


def with_access(command: str, access: Access, *, kube: bool) -> str:
    """Add the user's own flags, so that a pasted command cannot go to another server or another cluster."""
    program, verb, rest = command.split(" ", 2)
    profile, context = ("--profile", access.profile), ("--context", access.context)
    given = {
        "temporal": [profile],
        "kubectl": [context],
        "pinwatch": [("--address", access.address), profile, context],
    }
    words = [word for flag, value in given[program] if value for word in (flag, value)]
    if program == "pinwatch" and verb != "restore" and kube:
        words.append("--kube")
    # Whatever follows a bare -- is an argument, so there the flags go first.
    if verb == "why" and " -- " in rest:
        return " ".join(filter(None, (program, verb, shell(*words), rest)))
    return f"{command} {shell(*words)}".rstrip()


def temporal(endpoint: Endpoint, *words: str) -> str:
    return shell("temporal", *words, "--address", endpoint.address, "--namespace", endpoint.namespace)


def restore(endpoint: Endpoint, version: Version) -> tuple[str, ...]:
    """Nothing for a deployment that the controller did not name, since it has no Deployments to restore."""
    if not KubeName.parse(version.deployment_name).name:
        return ()
    return (shell("pinwatch", "restore", *_named(version), "--namespace", endpoint.namespace),)


def rescue(namespace: NamespaceState, version: Version, *more: str) -> tuple[str, ...]:
    """Nothing while there is no other build to move to."""
    current = namespace.current_of(version.deployment_name)
    if "--to" not in more and (current is None or current.version == version):
        return ()
    return (
        shell("pinwatch", "rescue", *_named(version), *more, "--namespace", namespace.endpoint.namespace),
    )


def mend_failing(
    namespace: NamespaceState, version: Version, pinned: Sequence[str] | None
) -> tuple[str, ...]:
    """Stop sending work to the build, then move the pinned runs that the flags in `pinned` select."""
    build = namespace.builds.get(version)
    stop = halt(namespace, version) if build and build.routed else ()
    return (*stop, *(rescue(namespace, version, *pinned) if pinned else ()))


def clear_ramp(endpoint: Endpoint, deployment: str, manager: str) -> str:
    # Temporal takes routing changes from the manager alone, and taking that role would block the controller.
    identity = ["--identity", manager] if manager else []
    # With --build-id, which its help suggests, the command only sets the ramp to 0%.
    words = ["set-ramping-version", "--deployment-name", deployment, "--delete", "--yes", *identity]
    return temporal(endpoint, "worker", "deployment", *words)


def why_run(endpoint: Endpoint, workflow_id: str) -> str:
    flags = ("--namespace", endpoint.namespace)
    return (
        shell("pinwatch", "why", *flags, "--", workflow_id)
        if workflow_id.startswith("-")
        else shell("pinwatch", "why", workflow_id, *flags)
    )


def why_build(endpoint: Endpoint, version: Version) -> str:
    return shell("pinwatch", "why", *_named(version), "--namespace", endpoint.namespace)


def halt(namespace: NamespaceState, version: Version) -> tuple[str, ...]:
    """Nothing if it would be refused: while another build ramps, or with no earlier build to go back to."""
    others = [build for build in namespace.builds_of(version.deployment_name) if build.version != version]
    if not others or any(build.status is Status.RAMPING for build in others):
        return ()
    return (shell("pinwatch", "halt", *_named(version), "--namespace", namespace.endpoint.namespace),)


def wake_controller(version: Version, now: datetime) -> str:
    """It watches its Deployments, and not Temporal."""
    note = f"pinwatch.io/resumed={now:%Y-%m-%dT%H:%M:%SZ}"
    return kubectl(
        version.deployment_name, "annotate", "deployments", "-l", _selector(version), "--overwrite", note
    )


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


def describe_schedule(endpoint: Endpoint, schedule_id: str) -> str:
    return temporal(endpoint, "schedule", "describe", "--schedule-id", schedule_id)


def describe_queue(endpoint: Endpoint, queue: str, version: Version | None = None) -> str:
    build = ("--select-build-id", visibility.version_value(version)) if version else ()
    return temporal(endpoint, "task-queue", "describe", "--task-queue", queue, *build)


def kubectl(deployment: str, *words: str) -> str:
    """In the Kubernetes namespace of a deployment named NAMESPACE/NAME."""
    return shell("kubectl", "-n", KubeName.parse(deployment).namespace, *words)


def describe_resource(deployment: str) -> str:
    return kubectl(deployment, "describe", "workerdeployment", KubeName.parse(deployment).name)


def describe_pods(version: Version) -> str:
    return kubectl(version.deployment_name, "describe", "pods", "-l", _selector(version))


def _selector(version: Version) -> str:
    name = KubeName.parse(version.deployment_name).name
    return f"temporal.io/deployment-name={name},temporal.io/build-id={version.build_id}"
