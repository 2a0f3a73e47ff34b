"""Everything one scan saw, frozen. Checks are pure functions of it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from pinwatch_core.findings import Finding, Unknown
from pinwatch_operator.access import Access
from pinwatch_operator.halts import Halt
from pinwatch_operator.snapshot.cluster import ClusterState, Managed
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Build, Poller
from pinwatch_operator.thresholds import Thresholds


@dataclass(frozen=True, kw_only=True)
class Gap:
    """What could not be read, and which findings that leaves in doubt. None means any."""

    subject: str
    cause: str
    namespace: str | None = None
    deployment: str | None = None
    build_id: str | None = None
    checks: tuple[str, ...] | None = None

    @property
    def unknown(self) -> Unknown:
        return Unknown(self.subject, self.cause)

    def reaches(self, check: str, namespace: str | None, deployment: str | None) -> bool:
        return (
            (self.checks is None or check in self.checks)
            and self.namespace in (None, namespace)
            and self.deployment in (None, deployment)
        )

    def covers(self, finding: Finding) -> bool:
        same_build = self.build_id is None or finding.build_id in (None, self.build_id)
        return same_build and self.reaches(finding.check, finding.namespace, finding.deployment)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    now: datetime
    thresholds: Thresholds
    access: Access = field(default_factory=Access)
    namespaces: tuple[NamespaceState, ...] = ()
    cluster: ClusterState | None = None
    gaps: tuple[Gap, ...] = ()
    only: str | None = None  # The one deployment that was asked about.

    @property
    def notices(self) -> list[str]:
        return list(dict.fromkeys(notice for each in self.namespaces for notice in each.notices))

    def builds(self) -> Iterator[tuple[NamespaceState, Build]]:
        return ((namespace, build) for namespace in self.namespaces for build in namespace.builds.values())

    def polling(self, pollers: Iterable[Poller]) -> list[Poller]:
        """Those that have polled lately. The server lists a dead worker for minutes."""
        return [poller for poller in pollers if self.now - poller.last_poll <= self.thresholds.silent_after]

    def namespace_of(self, managed: Managed) -> NamespaceState | None:
        """None if it could not be read."""
        return next((each for each in self.namespaces if each.endpoint == managed.endpoint), None)

    def halted(self, managed: Managed) -> bool:
        """The controller's status shows a halt late, and goes on showing it until it next looks."""
        namespace = self.namespace_of(managed)
        return bool(
            Halt.of(managed.resource.status.manager_identity)
            or (namespace and namespace.halt_of(managed.name))
        )

    def worker_deployments(self) -> Iterator[Managed]:
        if self.cluster and not self.cluster.stale:
            yield from self.cluster.managed.values()
