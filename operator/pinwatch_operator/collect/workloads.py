"""Turn Deployments, Pods and autoscalers into what the cluster runs for each version."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.manifests import BUILD_LABEL, NAME_LABEL
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.records import RESTORED_LABEL, recordable
from pinwatch_operator.snapshot.cluster import Autoscaler, Child, Pod, PodState, Workload

Object = Mapping[str, Any]

VERSIONED = f"{NAME_LABEL},{BUILD_LABEL}"
_WAITING = {
    "CrashLoopBackOff": PodState.CRASH_LOOPING,
    **dict.fromkeys(
        ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"), PodState.CANNOT_PULL
    ),
    **dict.fromkeys(
        ("CreateContainerConfigError", "CreateContainerError", "RunContainerError"), PodState.CANNOT_START
    ),
}


def version_of(item: Object) -> Version:
    metadata = item["metadata"]
    return Version(
        f"{metadata['namespace']}/{metadata['labels'][NAME_LABEL]}", metadata["labels"][BUILD_LABEL]
    )


def workloads(
    children: Mapping[Version, Sequence[Child]],
    pods: Mapping[Version, Sequence[Pod]],
    autoscalers: Iterable[Object],
) -> dict[Version, Workload]:
    # KEDA scales through an HPA of its own, which says nothing more.
    scalers = {_scaled(each): _autoscaler(each) for each in autoscalers if not _owner(each, "ScaledObject")}

    def with_autoscaler(version: Version, child: Child) -> Child:
        place = (KubeName.parse(version.deployment_name).namespace, child.name)
        return replace(child, autoscaler=scalers.get(place))

    return {
        version: Workload(
            children=tuple(with_autoscaler(version, child) for child in children.get(version, ())),
            pods=tuple(pods.get(version, ())),
        )
        for version in [*children, *pods]
    }


def child_of(deployment: Object) -> Child | None:
    """None for one on its way out."""
    metadata = deployment["metadata"]
    if metadata.get("deletionTimestamp"):
        return None
    return Child(
        name=metadata["name"],
        replicas=deployment["spec"].get("replicas", 1),
        created=datetime.fromisoformat(metadata["creationTimestamp"]),
        manifest=recordable(deployment),
        annotations=metadata.get("annotations") or {},
        restored=RESTORED_LABEL in metadata["labels"],
    )


def _scaled(autoscaler: Object) -> tuple[str, Any]:
    return autoscaler["metadata"]["namespace"], mapping(autoscaler, "spec", "scaleTargetRef").get("name")


def _owner(item: Object, kind: str) -> str:
    owners = mappings(item["metadata"], "ownerReferences")
    return next((each["name"] for each in owners if each["kind"] == kind), "")


def _autoscaler(item: Object) -> Autoscaler:
    spec = mapping(item, "spec")
    # Only KEDA has triggers. It idles at zero by default, and an HPA at one.
    if "triggers" in spec:
        kind, floor = "ScaledObject", spec.get("idleReplicaCount", spec.get("minReplicaCount", 0))
    else:
        kind, floor = "HorizontalPodAutoscaler", spec.get("minReplicas", 1)
    return Autoscaler(kind, item["metadata"]["name"], floor == 0, _owner(item, "WorkerResourceTemplate"))


def pod_of(pod: Object, now: datetime, grace: timedelta) -> Pod | None:
    """None for one that has ended or is on its way out."""
    name, status = pod["metadata"]["name"], mapping(pod, "status")
    if pod["metadata"].get("deletionTimestamp") or status.get("phase") in ("Succeeded", "Failed"):
        return None
    conditions = {condition.get("type"): condition for condition in mappings(status, "conditions")}
    ready = conditions.get("Ready", {})
    if ready.get("status") == "True":
        return Pod(name, PodState.READY)
    containers = mappings(status, "containerStatuses") + mappings(status, "initContainerStatuses")
    partly = any("running" in mapping(each, "state") for each in mappings(status, "containerStatuses"))
    for container in containers:
        waiting = mapping(container, "state", "waiting")
        if waiting.get("reason") in _WAITING:
            return Pod(
                name, _WAITING[waiting["reason"]], str(waiting.get("message") or waiting["reason"]), partly
            )
    since = datetime.fromisoformat(ready.get("lastTransitionTime") or pod["metadata"]["creationTimestamp"])
    if now - since < grace:
        return Pod(name, PodState.STARTING)
    if status.get("phase", "Pending") == "Pending" and not partly:
        return Pod(
            name,
            PodState.CANNOT_START,
            str(conditions.get("PodScheduled", {}).get("message") or "still Pending"),
        )
    # Between two back-offs a crashing container is running or has just ended.
    if any(
        mapping(container, "state", "terminated") and container.get("restartCount")
        for container in containers
    ):
        return Pod(name, PodState.CRASH_LOOPING, "it keeps exiting", partly)
    return Pod(name, PodState.NOT_READY)
