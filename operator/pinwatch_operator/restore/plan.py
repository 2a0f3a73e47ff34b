"""Decide how to bring a build back. Pure: a dry run is this plan, printed."""

from __future__ import annotations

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
from pinwatch_operator.snapshot.cluster import ClusterState, Workload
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


def recorded_manifest(cluster: ClusterState, version: Version) -> Manifest:
    workload = cluster.workloads.get(version, Workload())
    known = [record.manifest for record in cluster.records if record.version == version and record.manifest]
    known += [child.manifest for child in workload.children]
    if not known:
        builds = {
            v.build_id
            for v in [*cluster.workloads, *(r.version for r in cluster.records)]
            if v and v.deployment_name == version.deployment_name
        }
        raise PinwatchError(
            f"build {version.build_id} has no Deployment and no record, so its pod template is not known "
            f"(known builds: {', '.join(sorted(builds)) or 'none'}). Release that build again from Git, "
            "or move its runs with pinwatch rescue."
        )
    return known[-1]


def plan_restore(
    cluster: ClusterState, version: Version, status: Status, replicas: int | None
) -> RestorePlan:
    workload = cluster.workloads.get(version, Workload())
    managed = cluster.managed.get(version.deployment_name)
    replicas = replicas or (managed and managed.resource.spec.replicas) or 1
    usable = next((child for child in workload.children if child.restored), None)
    threat = _threat(cluster, version, status) if workload.child else "its Deployment is gone"
    if usable := usable or (None if threat else workload.child):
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
    manifest = _detached(recorded_manifest(cluster, version).content, version, replicas)
    return RestorePlan(
        action=RestoreAction.CREATE,
        name=manifest["metadata"]["name"],
        replicas=replicas,
        manifest=manifest,
        why=str(threat),
    )


def _threat(cluster: ClusterState, version: Version, status: Status) -> str | None:
    """Why the controller's own Deployment would not stay up."""
    managed = cluster.managed.get(version.deployment_name)
    if managed is None or managed.resource.metadata.deletion_timestamp:
        return "its WorkerDeployment is gone or going, and takes its Deployments with it"
    if status is Status.DRAINING:
        return None
    if status in (Status.CURRENT, Status.RAMPING):
        return "the WorkerDeployment asks for no replicas" if managed.resource.spec.replicas == 0 else None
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
