"""Builds, their queues and their runs, as a scan saw them in Temporal."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import Enum, StrEnum
from typing import Literal, NamedTuple

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.snapshot.cluster import Workload

EXAMPLES = 5


class QueueType(StrEnum):
    WORKFLOW = "workflow"
    ACTIVITY = "activity"


class TaskQueue(NamedTuple):
    name: str
    type: QueueType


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


@dataclass(frozen=True)
class Runs:
    count: int
    examples: tuple[ListedRun, ...] = ()  # Oldest first.
    has_oldest: bool = True  # False where the examples come from the newest page of a long list.
    newest: tuple[ListedRun, ...] = ()

    @classmethod
    def of(cls, runs: Iterable[ListedRun], *, complete: bool = True) -> Runs:
        ordered = tuple(sorted(runs, key=lambda run: run.started))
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
    version: Version
    time: datetime
    full: frozenset[QueueType]  # Kinds of slot that are mostly in use.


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
    heartbeats: tuple[Heartbeat, ...] = ()
    backlog: Mapping[TaskQueue, Backlog] | Unread = Unread.SKIPPED
    runs: Runs | Unread = Unread.FAILED
    probe: Probe | Unread = Unread.SKIPPED
    workload: Workload | None = None  # None: no cluster in sight speaks for it.
    patience: timedelta = timedelta(seconds=20)  # The silence after which it is probed.
    scales_from_zero: bool = False
    polled_without_pods: bool = False  # Something outside this cluster serves it.
    server_just_back: bool = False  # A restart empties the poller list while workers are alive.

    @property
    def routed(self) -> bool:
        return self.status in (Status.CURRENT, Status.RAMPING)

    @property
    def pods_down(self) -> bool:
        return self.workload is not None and self.workload.down

    @property
    def holds_runs(self) -> bool:
        return bool(self.runs and self.runs.count)

    def draining_for(self, now: datetime) -> timedelta:
        return now - self.since if self.since and self.status is Status.DRAINING else timedelta(0)

    def last_poll(self, *, name: str | None = None, type: QueueType | None = None) -> datetime | None:
        polls = (
            p.last_poll
            for p in self.pollers or ()
            if name in (None, p.queue.name) and type in (None, p.queue.type)
        )
        return max(polls, default=None)

    def silence(self, *, name: str | None = None, type: QueueType | None = None) -> timedelta:
        last = self.last_poll(name=name, type=type)
        return timedelta.max if last is None else self.seen - last
