"""What a scan saw in Kubernetes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.pod_template import ConfigReference
from pinwatch_operator.access import Endpoint
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.records import Manifest, Record
lazy from pinwatch_core.manifests import WorkerDeployment, WorkerDeploymentSpec


class PodState(StrEnum):
    """From best to worst. The values double as the `cause` of a finding."""

    READY = "not-serving"  # As a cause: the pods are ready, yet the build does not poll.
    STARTING = "starting"
    NOT_READY = "pods-not-ready"
    CRASH_LOOPING = "crash-looping"
    CANNOT_PULL = "image-pull"
    CANNOT_START = "cannot-start"


@dataclass(frozen=True)
class Pod:
    name: str
    state: PodState
    detail: str = ""
    partly_running: bool = False  # Another of its containers runs, and may be the worker.


@dataclass(frozen=True)
class Autoscaler:
    kind: str
    name: str
    from_zero: bool
    template: str = ""  # The WorkerResourceTemplate that it was rendered from, if any.


@dataclass(frozen=True, kw_only=True)
class Child:
    """A Deployment of one version: the controller's, or one that `pinwatch restore` made."""

    name: str
    replicas: int
    created: datetime
    manifest: Manifest
    annotations: Mapping[str, str] = field(default_factory=dict)
    restored: bool = False
    autoscaler: Autoscaler | None = None

    @property
    def group(self) -> str:
        return self.manifest.group

    @property
    def scales_from_zero(self) -> bool:
        return self.replicas == 0 and self.autoscaler is not None and self.autoscaler.from_zero


@dataclass(frozen=True, kw_only=True)
class Workload:
    """What the cluster runs for one version. Pods on their way out do not count."""

    children: tuple[Child, ...] = ()
    pods: tuple[Pod, ...] = ()
    missing_config: tuple[ConfigReference, ...] = ()

    @property
    def child(self) -> Child | None:
        return next((child for child in self.children if not child.restored), None)

    @property
    def groups(self) -> set[str]:
        return {child.group for child in self.children}

    def original(self, group: str) -> Child | None:
        return next((child for child in self.children if child.group == group and not child.restored), None)

    @property
    def best_pod(self) -> Pod | None:
        return min(self.pods, key=lambda pod: list(PodState).index(pod.state), default=None)

    @property
    def ready(self) -> int:
        return sum(pod.state is PodState.READY for pod in self.pods)

    @property
    def down(self) -> bool:
        """No pod can be running a worker."""
        stopped = (PodState.CRASH_LOOPING, PodState.CANNOT_PULL, PodState.CANNOT_START)
        return all(pod.state in stopped and not pod.partly_running for pod in self.pods)


def known_manifests(
    records: Iterable[Record], workloads: Mapping[Version, Workload]
) -> dict[Version, dict[str, Manifest]]:
    """By version and worker group. A Deployment that exists wins over its record."""
    known: dict[Version, dict[str, Manifest]] = {}
    pairs = [(record.version, record.manifest) for record in records]
    pairs += [(version, child.manifest) for version, each in workloads.items() for child in each.children]
    for version, manifest in pairs:
        if version and manifest:
            known.setdefault(version, {})[manifest.group] = manifest
    return known


@dataclass(frozen=True)
class Managed:
    """A WorkerDeployment, and the Temporal namespace that it uses, if its Connection could be read."""

    resource: WorkerDeployment
    endpoint: Endpoint | None = None
    connection: Mapping[str, Any] | None = None
    groups: Mapping[str, WorkerDeploymentSpec] = field(default_factory=dict)  # Empty without worker groups.

    def spec_of(self, group: str) -> WorkerDeploymentSpec | None:
        """None for a group that only earlier versions have."""
        return self.groups.get(group) if self.groups or group else self.resource.spec

    @property
    def name(self) -> str:
        return self.resource.temporal_name

    @property
    def namespace(self) -> str:
        return self.resource.spec.worker_options.temporal_namespace

    @property
    def target(self) -> Version | None:
        build_id = self.resource.status.target_version.build_id
        return Version(self.name, build_id) if build_id else None


@dataclass(frozen=True)
class OldObject:
    kind: str
    place: KubeName
    annotations: Mapping[str, str]


@dataclass(frozen=True, kw_only=True)
class ClusterState:
    scope: tuple[str, ...] = ()  # Kubernetes namespaces; none means all.
    managed: Mapping[str, Managed] = field(default_factory=dict)  # By Temporal deployment name.
    # Of an unknown shape, or of a Temporal namespace not asked for.
    passed_over: frozenset[str] = frozenset()
    workloads: Mapping[Version, Workload] = field(default_factory=dict)
    records: tuple[Record, ...] = ()
    old_objects: tuple[OldObject, ...] = ()
    controller: str | None = None  # RELEASE/NAMESPACE, where the user gave it.
    namespace_uids: Mapping[str, str | None] = field(default_factory=dict)  # None: the namespace is gone.
    # The last good reading, kept through an outage. Only its waivers and autoscalers are still believed.
    stale: bool = False
    address: str | None = None  # In place of every Connection's own.

    def reached_at(self, address: str) -> ClusterState:
        """The same cluster, whose Temporal is reached another way, such as through a port-forward."""
        managed = {
            name: replace(item, endpoint=item.endpoint and item.endpoint._replace(address=address))
            for name, item in self.managed.items()
        }
        return replace(self, managed=managed, address=address)

    def workload(self, version: Version) -> Workload | None:
        """None where this cluster has no sign of the deployment, whose workers may run elsewhere."""
        if version in self.workloads:
            return self.workloads[version]
        name = version.deployment_name
        known = name in self.managed or any(record.deployment == name for record in self.records)
        return Workload() if known else None

    def connections(self, deployment: str | None = None) -> Iterator[tuple[Endpoint, str, Mapping[str, Any]]]:
        """Each way to a Temporal namespace: from the WorkerDeployments, then from records of former ones."""
        for item in self.managed.values():
            if item.endpoint and item.connection and deployment in (None, item.name):
                yield item.endpoint, item.resource.metadata.namespace, item.connection
        live = {(item.name, item.endpoint.namespace) for item in self.managed.values() if item.endpoint}
        for record in reversed(self.records):
            former = (record.deployment, record.temporal_namespace) not in live
            if record.endpoint and record.connection and former and deployment in (None, record.deployment):
                endpoint = record.endpoint._replace(address=self.address or record.endpoint.address)
                yield endpoint, record.kube_namespace, record.connection

    def lacks(self, deployment: str) -> bool:
        """Whether the name is one that a WorkerDeployment in sight would have, and there is none."""
        namespace, name = KubeName.parse(deployment)
        in_sight = bool(name) and not self.stale and (not self.scope or namespace in self.scope)
        return in_sight and deployment not in self.managed and deployment not in self.passed_over
