"""What passes between a pool and its runners. Importing this does not load the SDK."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, Literal

# Rescue wakes a run with this signal. No workflow needs a handler for it.
WAKE_SIGNAL = "pinwatch.wake"
PROOF_WORKFLOW = "PinwatchProof"
LIBRARY_WORKFLOWS = ("PinwatchGate", PROOF_WORKFLOW)

OLDEST_SDK = (1, 15)

# Temporal ends a run at 50 MB of history, which base64 and indentation can make four times as large.
MAX_HISTORY_BYTES = 256 * 2**20
TOO_LARGE = f"it is larger than the limit of {MAX_HISTORY_BYTES // 2**20} MB"

# Starts every reply, so that whatever an interpreter prints while it starts is not taken for one.
REPLY_MARK = b"\x1epinwatch "
# The package under which a runner has the modules that it was sent.
SENT = "pinwatch_sent"

# Capture writes this in place of what the code sends from its environment. It matches any value.
NOT_RECORDED = "<pinwatch: not recorded>"

# "unknown" is pinwatch's own failure to tell, and says nothing of the code.
Verdict = Literal["pass", "drift", "fail", "timeout", "unreadable", "unknown"]


class Refusal(Exception):
    """Input that a runner cannot work with. The message names the cause."""


class Spent(Exception):
    """A history has left the runner unfit for another. The detail may quote the run's data."""

    def __init__(self, verdict: Verdict, summary: str, detail: str = "") -> None:
        super().__init__(summary)
        self.verdict, self.summary, self.detail = verdict, summary, detail


@dataclass(frozen=True)
class Code:
    """The code under test: a WorkerApp's MODULE:ATTR, or modules of plain SDK workflows."""

    app: str | None = None
    modules: tuple[str, ...] = ()
    # MODULE:NAME of the async function that makes the runner's engine from this and its Watchdog.
    engine: str = "pinwatch_worker.replay.runner.start:start_engine"
    worker: dict[str, Any] = field(default_factory=dict)  # For an engine that runs an unmodified worker.


@dataclass(frozen=True)
class Job:
    """How to treat one history. Its bytes travel beside it."""

    workflow_id: str = ""  # Used where the start event has none.
    namespace: str = ""
    trace: bool = False  # Also report the lines, branches and patches that it reaches.
    registered: bool = False  # Also require that the app registers the activities that the code calls.
    until: int = 0  # If set, stop before the first task that is scheduled after this event.
    reader: str = ""  # MODULE:NAME of a function from the bytes to a History. Default: they are serialised.
    # MODULE:NAME of a class that does the job in place of a plain replay. A runner makes one, from its
    # Engine, and awaits its `run(history, facts, job)` for each Result.
    handler: str = ""
    request: dict[str, Any] = field(default_factory=dict)  # For the handler, as JSON.


@dataclass
class Problem:
    """One failure or drift. `detail` may quote payloads; `summary` never does."""

    summary: str
    detail: str = ""
    event: int = 0
    where: str = ""  # FILE:LINE in the code.
    digest: str = ""  # Identifies a drift, values included.
    earlier_digests: list[str] = field(default_factory=list)  # What index format 1 may call the same drift.
    aspect: str = ""  # Set if, and only if, it is a value that changed: the label of that part of the event.
    reordered: bool = False  # That value is the recorded one in another order.

    def is_among(self, digests: Collection[str]) -> bool:
        return any(digest in digests for digest in (self.digest, *self.earlier_digests))

    def text(self, *, private: bool = False) -> str:
        detail = f": {self.detail}" if self.detail and not private else ""
        return f"{self.summary}{detail}" + (f" (at {self.where})" if self.where else "")


@dataclass
class HistoryFacts:
    """What a history says about itself."""

    workflow_type: str = ""
    workflow_id: str = ""
    namespace: str = ""
    build: str = ""
    pinned: bool = False  # At its last task. Such a run never meets another build's code unless it is moved.
    fingerprint: str = ""  # The same for every export of one state of one run, redacted or not.
    events: int = 0
    last_change: int = 0  # The last event that could alter a replay.
    completed_tasks: int = 0
    failing: bool = False  # A task has failed since the last one that completed.
    route: str = ""  # The same for histories in which the same steps follow each other.
    route_ends: int = 0  # After this event, the history only repeats itself.
    started: float = 0
    run_timeout: float = 0
    activity_queues: list[str] = field(default_factory=list)
    patches: dict[str, bool] = field(default_factory=dict)  # Marker id to whether it is deprecated.


@dataclass
class Trace:
    path: str  # The same for histories that go the same way through the code.
    arcs: dict[str, list[tuple[int, int]]]
    patches: dict[str, str]  # Ids that were asked about, each with the team's line if it asked itself.


@dataclass
class Result:
    verdict: Verdict
    problems: list[Problem] = field(default_factory=list)
    facts: HistoryFacts = field(default_factory=HistoryFacts)
    trace: Trace | None = None
    uncompared: int = 0  # Tasks whose commands were replayed, but whose data could not be compared.
    lacks_activity: bool = False  # It replays, and fails only because an activity is not registered.
    skipped: bool = False  # Not replayed, because its workflow type keeps hanging.
    answer: dict[str, Any] = field(default_factory=dict)  # From the job's handler, as JSON.

    def message(self, *, private: bool = False) -> str:
        if not self.problems:
            tasks = self.facts.completed_tasks
            gap = f"; {self.uncompared} of {tasks} tasks could not be compared" if self.uncompared else ""
            return f"replays{gap}" if tasks else "has no completed task to replay"
        more = f"; and {len(self.problems) - 1} more" if len(self.problems) > 1 else ""
        return self.problems[0].text(private=private) + more

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Result:
        nested = {
            "problems": [Problem(**problem) for problem in data["problems"]],
            "facts": HistoryFacts(**data["facts"]),
            "trace": data["trace"] and Trace(**data["trace"]),
        }
        return cls(**{**data, **nested})
