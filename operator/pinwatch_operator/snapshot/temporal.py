"""Builds, their queues and their runs, as a scan saw them in Temporal."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from enum import Enum, StrEnum
from typing import Literal, NamedTuple

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.snapshot.cluster import PodState, Workload

EXAMPLES = 5
# How long workers get to reconnect once the server is back.
RECONNECT = timedelta(seconds=30)


class QueueType(StrEnum):
    WORKFLOW = "workflow"
    ACTIVITY = "activity"
    NEXUS = "nexus"


class TaskQueue(NamedTuple):
    name: str
    type: QueueType

    def __str__(self) -> str:
        return f"{self.type} queue {self.name}"


class Status(StrEnum):
    CURRENT = "Current"
    RAMPING = "Ramping"
    DRAINING = "Draining"
    DRAINED = "Drained"
    INACTIVE = "Inactive"
    CREATED = "Created"
    NOT_REGISTERED = "NotRegistered"  # Never registered, or deleted since.
    UNKNOWN = "Unknown"


class Unread(Enum):
    """In place of a fact that the scan does not have. It is false, so `fact or ()` gives what is known."""

    SKIPPED = "not needed"
    FAILED = "failed"  # A gap in the snapshot says why.

    def __bool__(self) -> Literal[False]:
        return False


class Probe(Enum):
    ANSWERED = "answered"
    NO_POLLER = "no poller"
    NO_ANSWER = "no answer"
    REFUSED = "refused"  # By the server itself, which says nothing of the workers.


@dataclass(frozen=True)
class ListedRun:
    workflow_id: str
    run_id: str
    workflow_type: str
    task_queue: str
    started: datetime
    version: Version | None = None
    closed: datetime | None = None
    problems: tuple[str, ...] = ()
    status: str = "running"  # Such as "timed out".
    root: str = ""  # The workflow id of its first ancestor, or its own.


@dataclass(frozen=True)
class Runs:
    count: int
    examples: tuple[ListedRun, ...] = ()  # Oldest first.
    has_oldest: bool = True  # False where the examples come from the newest page of a long list.
    newest: tuple[ListedRun, ...] = ()
    by_queue: Mapping[str, Runs] = field(default_factory=dict)  # Empty unless every run was listed.

    @classmethod
    def of(cls, runs: Iterable[ListedRun], *, complete: bool = True) -> Runs:
        ordered = tuple(sorted(runs, key=lambda run: run.started))
        queues = defaultdict(list)
        for run in ordered if complete else ():
            queues[run.task_queue].append(run)
        parts = {name: cls._of(tuple(part), complete) for name, part in queues.items()}
        return replace(cls._of(ordered, complete), by_queue=parts)

    @classmethod
    def _of(cls, ordered: tuple[ListedRun, ...], complete: bool) -> Runs:
        return cls(len(ordered), ordered[:EXAMPLES], complete, ordered[-EXAMPLES:])


@dataclass(frozen=True)
class Poller:
    """`version` is what the worker calls itself, which it may do with versioning off."""

    queue: TaskQueue
    identity: str
    last_poll: datetime
    version: Version | None
    versioned: bool


@dataclass(frozen=True)
class Heartbeat:
    queue: str
    version: Version | None
    time: datetime
    full: frozenset[QueueType]  # Types of slot that are mostly in use.
    serves: frozenset[QueueType]  # Types of task that the worker has, or has had.
    running: bool = True  # False once it is shutting down.


@dataclass(frozen=True)
class Backlog:
    count: int
    age: timedelta


@dataclass(frozen=True, kw_only=True)
class Build:
    version: Version
    status: Status
    seen: datetime  # When the pollers were read.
    since: datetime | None = None  # When it took this status. None: Temporal has no time for that.
    ramp: float | None = None  # None: it is not ramping.
    queues: tuple[TaskQueue, ...] | Unread = Unread.SKIPPED
    pollers: tuple[Poller, ...] | Unread = Unread.SKIPPED
    heartbeats: tuple[Heartbeat, ...] | Unread = Unread.SKIPPED
    backlog: Mapping[TaskQueue, Backlog] | Unread = Unread.SKIPPED
    runs: Runs | Unread = Unread.FAILED
    # Both by the name of a workflow queue, for those that were in doubt.
    runs_by_queue: Mapping[str, Runs] = field(default_factory=dict)
    probes: Mapping[str, Probe] = field(default_factory=dict)
    workload: Workload | None = None  # None: no cluster in sight speaks for it.
    patience: timedelta = timedelta(seconds=20)  # The silence after which it is probed.
    scales_from_zero: bool = False
    polled_without_pods: bool = False  # Something outside this cluster serves it.
    sends_heartbeats: bool = False  # One of its workers was seen to.
    since_server_restart: timedelta = timedelta.max

    @property
    def routed(self) -> bool:
        return self.status in (Status.CURRENT, Status.RAMPING)

    @property
    def pods_down(self) -> bool:
        return self.workload is not None and self.workload.down

    @property
    def pods_starting(self) -> bool:
        return self.workload is not None and any(pod.state is PodState.STARTING for pod in self.workload.pods)

    @property
    def server_just_back(self) -> bool:
        """A restart empties the poller list while workers are alive. So can a worker that shuts down."""
        said_goodbye = any(not beat.running for beat in self.heartbeats or ())
        return self.since_server_restart < RECONNECT and not said_goodbye

    @property
    def answered(self) -> bool:
        return Probe.ANSWERED in self.probes.values()

    @property
    def workflow_queues(self) -> list[TaskQueue]:
        return [queue for queue in self.queues or () if queue.type is QueueType.WORKFLOW]

    @property
    def holds_runs(self) -> bool:
        return bool(self.runs and self.runs.count)

    def draining_for(self, now: datetime) -> timedelta:
        return now - self.since if self.since and self.status is Status.DRAINING else timedelta(0)

    def identities(self, queue: TaskQueue) -> set[str]:
        return {poller.identity for poller in self.pollers or () if poller.queue == queue}

    def last_poll(self, queue: TaskQueue | None = None) -> datetime | None:
        return max((p.last_poll for p in self.pollers or () if queue in (None, p.queue)), default=None)

    def silence(self, queue: TaskQueue | None = None) -> timedelta:
        last = self.last_poll(queue)
        return timedelta.max if last is None else self.seen - last
