"""A manager identity that will block the controller's next routing change."""

from collections.abc import Iterator

from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.halts import Halt
from pinwatch_operator.manager_identity import controller_namespace, is_reclaimable, split_identity
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import ClusterState


def identity_mismatch(snapshot: Snapshot) -> Iterator[Symptom]:
    for managed in snapshot.worker_deployments():
        identity = managed.resource.status.manager_identity
        if (
            snapshot.cluster
            and managed.endpoint
            and not snapshot.halted(managed)
            and (mismatch := _mismatch(identity, snapshot.cluster))
        ):
            words = ("manager-identity", "unset", "--deployment-name", managed.name, "--yes")
            yield Symptom(
                message=f"The next release will be refused: the manager identity is {identity}, "
                f"{mismatch[1]}.",
                about=managed.name,
                namespace=managed.namespace,
                cause=mismatch[0],
                commands=(commands.temporal(managed.endpoint, "worker", "deployment", *words),),
            )


def _mismatch(identity: str, cluster: ClusterState) -> tuple[str, str] | None:
    if is_reclaimable(identity, cluster.controller) or Halt.of(identity):
        return None
    parts = split_identity(identity)
    if parts is None:
        return "taken-over", "so a person or another tool has taken over; ask before you unset it"
    name, uid = parts
    if cluster.controller not in (None, name):
        return "stale-controller", f"which is a former controller's; the present one is {cluster.controller}"
    namespace = controller_namespace(identity, cluster.controller)
    if namespace and namespace in cluster.namespace_uids and cluster.namespace_uids[namespace] != uid:
        return (
            "stale-controller",
            f"which is a former controller's: namespace {namespace} was deleted or made anew",
        )
    return None
