"""Whether what a run does in one task is what it was waiting to do.

A task is described by the events that waited for it and the actions that the code took. It may come from a
rehearsal, in any language, or from the history after a move. Nothing here knows which.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

FORMAT = 1
_NAMED = 4

# A "local" step is a local activity. The task goes on with its result, which a rehearsal has to guess.
Effect = Literal["step", "local", "complete", "fail", "cancel", "continue"]
CLOSING = ("complete", "fail", "cancel", "continue")


@dataclass(frozen=True)
class Action:
    effect: Effect
    phrase: str  # Such as "activity charge". It never quotes a payload.


@dataclass(frozen=True, kw_only=True)
class Task:
    waiting: Sequence[str] = ()  # In words, the events that give the code a reason to act.
    actions: Sequence[Action] = ()
    by_clock: bool = False  # Given the same events with the clock stopped, the code does nothing.
    skips_local: bool = False  # A local activity was running, and this code does not take it up again.
    cancel_requested: bool = False  # Now, or at any time before.

    def does(self, *effects: str) -> bool:
        return any(action.effect in effects for action in self.actions)


@dataclass(frozen=True)
class Objection:
    reason: str
    acceptable: bool = False  # A person may overrule it.


def judge(task: Task) -> Objection | None:
    actions = listed([action.phrase for action in task.actions])
    if task.actions and not task.waiting:
        return Objection(f"{actions}, though nothing that it waits for has arrived")
    if task.does("cancel") and not task.cancel_requested:
        return Objection(f"{actions}, though nobody asked to cancel it")
    if task.does("fail"):
        return Objection(f"{actions}, after {listed(task.waiting)}", acceptable=True)
    if task.skips_local:
        return Objection("no new attempt of the local activity that it had begun", acceptable=True)
    if task.by_clock:
        reason = f"{actions}, because of the time that has passed and not because of {listed(task.waiting)}"
        return Objection(reason, acceptable=True)
    return None


def describe(task: Task) -> str:
    """What the run does next, for a plan."""
    if not task.waiting:
        return "it goes on waiting"
    actions = listed([action.phrase for action in task.actions])
    return f"{listed(task.waiting)} leads to {actions or 'no new step'}"


def listed(phrases: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(phrases))
    if len(distinct) > _NAMED:
        distinct = [*distinct[: _NAMED - 1], f"{len(distinct) - _NAMED + 1:,} more"]
    return " and ".join(filter(None, (", ".join(distinct[:-1]), *distinct[-1:])))


@dataclass(frozen=True, kw_only=True)
class Rehearsal:
    """All that trying a run's next task on the target's code has shown."""

    task: Task
    wake_unseen: bool = False  # The wake was tried, and no handler of the workflow received it.
    auto_upgrades: bool = False  # The versioning behaviour that the code declares.
    crash_on_guess: str = ""  # How the task crashed when its local activities were given made-up results.
    # By task queue, why an activity that is in flight, or about to be, cannot run on this code.
    obstacles: dict[str, str] = field(default_factory=dict)
    # By task queue, the name of an activity in flight whose code was not there to check.
    unchecked: dict[str, str] = field(default_factory=dict)
    activity_queues: Sequence[str] = ()  # Those that the next task schedules activities on.
    format: int = FORMAT

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Rehearsal:
        task = data["task"]
        actions = [Action(**action) for action in task["actions"]]
        return cls(**{**data, "task": Task(**{**task, "actions": actions})})
