"""What a scan saw in one Temporal namespace, beyond each build's signs of life."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.access import Endpoint
from pinwatch_operator.halts import Halt
from pinwatch_operator.snapshot.releases import BuildComparison
from pinwatch_operator.snapshot.temporal import (
    Backlog,
    Build,
    Heartbeat,
    ListedRun,
    Poller,
    Runs,
    Status,
    TaskQueue,
    Unread,
)


@dataclass(frozen=True, kw_only=True)
class ScheduleFacts:
    """A schedule that no person has paused."""

    id: str
    described: bool = True  # False: only its entry in the list could be read.
    paused_by_failure: bool = False
    created: datetime | None = None
    task_queue: str = ""
    skips_overlap: bool = False
    has_timeout: bool = True
    running: ListedRun | None = None
    missed: tuple[datetime, ...] = ()  # Times since its last run began, or ended, at which it did not fire.
    has_note: bool = False
    ticks_lost: int = 0  # Those that the server itself gave up on, ever.
    next_tick: datetime | None = None  # None: it has no further tick.
    recent: tuple[ListedRun, ...] = ()  # The runs of its last few ticks, oldest first.


@dataclass(frozen=True, kw_only=True)
class QueueFacts:
    pollers: tuple[Poller, ...] = ()  # Of every build, and of none.
    current: Version | None = None  # Where new work goes. None: to unversioned workers.
    backlog: Backlog | Unread = Unread.SKIPPED  # It goes on counting the tasks of closed runs for a while.


@dataclass(frozen=True, kw_only=True)
class PendingTask:
    queue: TaskQueue
    since: datetime  # When it began, or last reported; if it has not begun, when it was or will be due.
    started: bool = False
    attempt: int = 1
    activity: str = ""  # Its type. Empty for a workflow task.
    last_on: Version | None = None  # The build that last began this activity.
    failure: str = ""
    paused: bool = False


@dataclass(frozen=True, kw_only=True)
class DescribedRun:
    run: ListedRun
    pinned_to: Version | None = None
    overridden: bool = False
    arriving_at: Version | None = None  # A build that has begun its task, and has yet to complete one.
    tasks: tuple[PendingTask, ...] = ()

    @property
    def runs_on(self) -> Version | None:
        """A run that is not pinned is listed under the build of its last good task, or under none."""
        return self.arriving_at or self.pinned_to or self.run.version


@dataclass(frozen=True)
class Sample:
    """Some of the runs that match a query, described."""

    total: int = 0  # Of open runs, only a lower bound.
    described: tuple[DescribedRun, ...] = ()

    @property
    def complete(self) -> bool:
        return len(self.described) >= self.total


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
    queues: Mapping[TaskQueue, QueueFacts] = field(default_factory=dict)
    heartbeats: tuple[Heartbeat, ...] = ()  # Read only when work waits on a silent queue.
    server_just_back: bool = False
    schedules: tuple[ScheduleFacts, ...] = ()
    open_runs: Sample = Sample()  # Of those old enough to have waited long.
    failing: tuple[Sample, ...] = ()  # One for each build that visibility lists failing runs under.
    comparisons: tuple[BuildComparison, ...] = ()  # Of ramping and newly current builds.
    lulls: Mapping[Version, Lull] = field(default_factory=dict)
    half_moved: Mapping[Version, Runs] = field(default_factory=dict)  # By the build that they were moved off.
    gate_failures: Mapping[str, str] = field(default_factory=dict)  # By workflow id.
    notices: tuple[str, ...] = ()  # What this server is too old to tell or do.

    @property
    def pollers(self) -> list[Poller]:
        return [poller for facts in self.queues.values() for poller in facts.pollers]

    def builds_of(self, deployment: str) -> list[Build]:
        return [build for build in self.builds.values() if build.version.deployment_name == deployment]

    def taken_from(self, build: Build) -> dict[TaskQueue, Version]:
        """Those of its queues whose new work goes to another deployment."""
        routes = {queue: self.queues[queue].current for queue in build.queues or () if queue in self.queues}
        return {
            q: to for q, to in routes.items() if to and to.deployment_name != build.version.deployment_name
        }

    def halt_of(self, deployment: str) -> Halt | None:
        return Halt.of(self.managers.get(deployment, ""))

    def current_of(self, deployment: str) -> Build | None:
        return next((build for build in self.builds_of(deployment) if build.status is Status.CURRENT), None)

    def current_on(self, queue: str) -> Build | None:
        """The build that takes new work from a queue."""
        routed_to = {facts.current for each, facts in self.queues.items() if each.name == queue}
        claimants = [
            build
            for build in self.builds.values()
            if build.status is Status.CURRENT and any(each.name == queue for each in build.queues or ())
        ]
        return max(claimants, key=lambda build: build.version in routed_to, default=None)
