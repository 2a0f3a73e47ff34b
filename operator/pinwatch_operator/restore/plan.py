"""Decide how to bring a build back. Pure: a dry run is this plan, printed."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.lenient import mapping
from pinwatch_core.pod_template import containers
from pinwatch_core.text import shell
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.records import RESTORED_LABEL, Manifest
from pinwatch_operator.snapshot.cluster import ClusterState, Managed, Workload, known_manifests
from pinwatch_operator.snapshot.temporal import Status
from pinwatch_worker.errors import PinwatchError


class RestoreAction(StrEnum):
    SCALE = "scale"
    CREATE = "create"
    WAIT = "wait"  # Its Deployment already asks for pods.


@dataclass(frozen=True, kw_only=True)
class RestorePlan:
    action: RestoreAction
    name: str
    replicas: int
    manifest: Mapping[str, Any]
    why: str

    @property
    def template(self) -> Mapping[str, Any]:
        return mapping(self.manifest, "spec", "template")

    @property
    def service_account(self) -> str:
        return str(mapping(self.template, "spec").get("serviceAccountName") or "default")

    @property
    def programs(self) -> list[dict[str, str]]:
        """What is about to run, init containers included."""
        return [
            {
                "container": container["name"],
                "image": container["image"],
                "command": ("" if container.get("command") else "(the image's entrypoint) ")
                + shell(*container.get("command", ()), *container.get("args", ())),
            }
            for container in containers(self.template)
        ]


def recorded_manifests(cluster: ClusterState, version: Version) -> dict[str, Manifest]:
    """By worker group."""
    known = known_manifests(cluster.records, cluster.workloads)
    if version not in known:
        builds = {each.build_id for each in known if each.deployment_name == version.deployment_name}
        raise PinwatchError(
            f"build {version.build_id} has no Deployment and no record, so its pod template is not known "
            f"(known builds: {', '.join(sorted(builds)) or 'none'}). Release that build again from Git, "
            "or move its runs with pinwatch rescue."
        )
    return known[version]


def plan_restore(
    cluster: ClusterState, version: Version, status: Status, replicas: int | None
) -> list[RestorePlan]:
    """One plan for each worker group, since the build serves only when all of them do."""
    manifests = recorded_manifests(cluster, version)
    return [_plan(cluster, version, manifests[group], status, replicas) for group in sorted(manifests)]


def _plan(
    cluster: ClusterState, version: Version, recorded: Manifest, status: Status, replicas: int | None
) -> RestorePlan:
    workload = cluster.workloads.get(version, Workload())
    managed = cluster.managed.get(version.deployment_name)
    spec = managed.spec_of(recorded.group) if managed else None
    declared = spec.replicas if spec else None
    replicas = replicas or declared or 1
    original = workload.original(recorded.group)
    usable = next(
        (child for child in workload.children if child.restored and child.group == recorded.group), None
    )
    threat = _threat(managed, declared, status) if original else "its Deployment is gone"
    if usable := usable or (None if threat else original):
        action, why = (
            (RestoreAction.WAIT, "it already asks for pods")
            if usable.replicas
            else (RestoreAction.SCALE, "it is scaled to zero")
        )
        return RestorePlan(
            action=action,
            name=usable.name,
            replicas=usable.replicas or replicas,
            manifest=usable.manifest.content,
            why=why,
        )
    manifest = _detached(recorded.content, version, replicas)
    return RestorePlan(
        action=RestoreAction.CREATE,
        name=manifest["metadata"]["name"],
        replicas=replicas,
        manifest=manifest,
        why=str(threat),
    )


def _threat(managed: Managed | None, declared: int | None, status: Status) -> str | None:
    """Why the controller's own Deployment would not stay up."""
    if managed is None or managed.resource.metadata.deletion_timestamp:
        return "its WorkerDeployment is gone or going, and takes its Deployments with it"
    if status is Status.DRAINING:
        return None
    if status in (Status.CURRENT, Status.RAMPING):
        return "the WorkerDeployment asks for no replicas" if declared == 0 else None
    return f"the controller scales down or deletes the Deployment of a version that is {status}"


def _detached(manifest: dict[str, Any], version: Version, replicas: int) -> dict[str, Any]:
    """A copy with no owner, which the controller does not see, and a name that the controller never uses."""
    spec = manifest["spec"]
    mark = {RESTORED_LABEL: "true"}
    spec["selector"]["matchLabels"] |= mark
    spec["template"]["metadata"]["labels"] |= mark
    return {
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {
            "name": f"{manifest['metadata']['name']}-restored",
            "namespace": KubeName.parse(version.deployment_name).namespace,
            "labels": {**manifest["metadata"]["labels"], **mark},
        },
        "spec": {**spec, "replicas": replicas},
    }
