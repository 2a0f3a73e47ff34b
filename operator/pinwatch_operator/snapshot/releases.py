"""A new build's runs beside those of the build before it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.snapshot.temporal import ListedRun


class Fault(StrEnum):
    """The values double as the `cause` of a finding."""

    FAILED = "workflows-fail"
    TIMED_OUT = "workflows-time-out"
    TASK = "tasks-fail"
    ACTIVITY = "activities-fail"


@dataclass(frozen=True)
class BadRun:
    run: ListedRun
    on_new: bool
    fault: Fault
    failure: str = ""  # Empty where it was not read.
    noticed: datetime | None = None  # When a description showed it. None for a closed run.


@dataclass(frozen=True)
class Outcomes:
    """Runs that began in the compared stretch of time, by how they stand."""

    open: int = 0
    completed: int = 0  # Or continued as new.
    failed: int = 0  # Or timed out.
    stopped: int = 0  # Cancelled or terminated.

    @property
    def total(self) -> int:
        return self.open + self.completed + self.failed + self.stopped


@dataclass(frozen=True, kw_only=True)
class BuildComparison:
    new: Version
    old: Version
    since: datetime
    step_since: datetime  # When the share last changed.
    share: float | None  # The new build's part of new runs. None: all, so the old one's runs are earlier.
    bad: tuple[BadRun, ...] = ()
    new_runs: Outcomes = Outcomes()
    old_runs: Outcomes = Outcomes()
    # The new build's and the old one's, for the types that go bad most often on the new one.
    by_type: Mapping[str, tuple[Outcomes, Outcomes]] = field(default_factory=dict)
