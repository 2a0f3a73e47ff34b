"""What a scan saw in one Temporal namespace, beyond each build's signs of life."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.access import Endpoint
from pinwatch_operator.snapshot.temporal import Build, ListedRun, Poller, Runs, Status


@dataclass(frozen=True, kw_only=True)
class ScheduleFacts:
    """A schedule that is not paused."""

    id: str
    task_queue: str = ""
    skips_overlap: bool = False
    has_timeout: bool = True
    running: ListedRun | None = None
    missed: tuple[datetime, ...] = ()  # Times since its last run began, or ended, at which it did not fire.
    has_note: bool = False
    ticks_lost: int = 0  # Those that the server itself gave up on, ever.
    next_tick: datetime | None = None  # Only if it could not be described: what the list says.


@dataclass(frozen=True)
class Lull:
    """Nothing has completed on a current build for a while."""

    waiting: Runs  # Its commonest type of run, of those that began since and are still open.
    finished: tuple[ListedRun, ...]  # Runs of that type that any build of the deployment finished.


@dataclass(frozen=True, kw_only=True)
class NamespaceState:
    endpoint: Endpoint
    managers: Mapping[str, str] = field(default_factory=dict)  # By deployment; empty where nobody claimed it.
    builds: Mapping[Version, Build] = field(default_factory=dict)
    pollers: tuple[Poller, ...] = ()
    schedules: tuple[ScheduleFacts, ...] = ()
    failing: Mapping[Version, Runs] = field(default_factory=dict)
    failing_first_task: tuple[ListedRun, ...] = ()
    lulls: Mapping[Version, Lull] = field(default_factory=dict)
    half_moved: Mapping[Version, Runs] = field(default_factory=dict)  # By the build that they were moved off.
    gate_failures: Mapping[str, str] = field(default_factory=dict)  # By workflow id.

    def builds_of(self, deployment: str) -> list[Build]:
        return [build for build in self.builds.values() if build.version.deployment_name == deployment]

    def current_on(self, queue: str) -> Build | None:
        """The build that takes new work from a queue."""
        current = (build for build in self.builds.values() if build.status is Status.CURRENT)
        return next((build for build in current if any(q.name == queue for q in build.queues or ())), None)
