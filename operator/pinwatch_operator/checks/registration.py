"""A target build that Temporal has never seen poll."""

from collections.abc import Iterator

from pinwatch_core.text import span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.budget import ineligible_versions, versions_in_use
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.checks.workers import why_pods_fail
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Managed, Workload
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Build


def unregistered_target(namespace: NamespaceState, managed: Managed) -> Build | None:
    """A version can exist with no queues, so existing is not being registered."""
    build = namespace.builds.get(managed.target) if managed.target else None
    return build if build and build.queues == () else None


def unregistered_builds(snapshot: Snapshot) -> Iterator[Symptom]:
    for managed in snapshot.worker_deployments():
        namespace = snapshot.namespace_of(managed)
        build = namespace and unregistered_target(namespace, managed)
        if not (namespace and build) or managed.resource.metadata.deletion_timestamp:
            continue
        workload = build.workload or Workload()
        since = workload.child.created if workload.child else managed.resource.metadata.edited
        if since and snapshot.now - since >= snapshot.thresholds.unregistered_after:
            cause, why = _why(snapshot, namespace, managed, build, workload)
            look = (
                commands.describe_pods(build.version)
                if workload.child
                else commands.describe_resource(managed.name)
            )
            yield Symptom(
                message=f"Build {build.version.build_id} has not registered with Temporal in "
                f"{span(snapshot.now - since)}: {why}.",
                about=build.version,
                namespace=namespace.endpoint.namespace,
                cause=cause,
                runs=build.runs,
                commands=(look,),
            )


def _why(
    snapshot: Snapshot, namespace: NamespaceState, managed: Managed, build: Build, workload: Workload
) -> tuple[str, str]:
    limits, version = snapshot.thresholds, build.version
    if not workload.child and ineligible_versions(managed) >= limits.max_ineligible:
        return (
            "controller-cap",
            f"the controller makes no Deployment while {limits.max_ineligible} old versions remain",
        )
    fresh = snapshot.polling(namespace.pollers)
    pod_names = [pod.name for pod in workload.pods]
    own = [
        p
        for p in fresh
        if (p.version and p.version.build_id == version.build_id) or any(n in p.identity for n in pod_names)
    ]
    if stranger := next((poller for poller in own if not poller.versioned), None):
        return "polling-unversioned", f"worker {stranger.identity} polls with versioning off"
    misnamed = [p.version for p in own if p.version and p.version != version]
    misnamed += [
        v
        for v in namespace.builds
        if v.build_id == version.build_id and _unmanaged(snapshot, v.deployment_name)
    ]
    if misnamed:
        return "wrong-name", f"its workers register as {misnamed[0].deployment_name}:{misnamed[0].build_id}"
    if (elsewhere := _other_namespace(snapshot, namespace, build, workload)) is not None:
        return "wrong-namespace", f"its workers use Temporal namespace {elsewhere}"
    if versions_in_use(namespace, managed.name) >= limits.max_versions:
        return "server-cap", f"the deployment has reached the server's cap of {limits.max_versions} versions"
    if managed.name not in namespace.managers and len(namespace.managers) >= limits.max_deployments:
        return (
            "server-cap",
            f"the namespace has reached the server's cap of {limits.max_deployments} deployments",
        )
    if workload.down:
        return "pods-not-running", why_pods_fail(workload)[1]
    queues = {queue for sibling in namespace.builds_of(managed.name) for queue in sibling.queues or ()}
    if stranger := next(
        (poller for poller in fresh if not poller.versioned and poller.queue in queues), None
    ):
        return "polling-unversioned", f"worker {stranger.identity} polls its queue with versioning off"
    return (
        "not-polling",
        "its pods run, but none polls as this build; check their versioning, name and namespace",
    )


def _unmanaged(snapshot: Snapshot, deployment: str) -> bool:
    """Two WorkerDeployments of one image can share a Build ID, and neither is then misnamed."""
    return snapshot.cluster is not None and deployment not in snapshot.cluster.managed


def _other_namespace(
    snapshot: Snapshot, namespace: NamespaceState, build: Build, workload: Workload
) -> str | None:
    for other in snapshot.namespaces:
        if other is not namespace and (twin := other.builds.get(build.version)) and twin.pollers:
            return other.endpoint.namespace
    configured = workload.child and workload.child.manifest.temporal_namespace
    return configured if configured and configured != namespace.endpoint.namespace else None
