"""Extend an open run's history with the task that a move would give it, and name what the code does in it."""

from __future__ import annotations

from collections.abc import Sequence

from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_worker.replay.compare.steps import Step
from pinwatch_worker.replay.history.facts import add_event, kind_of
from pinwatch_worker.replay.protocol import WAKE_SIGNAL
from pinwatch_worker.replay.rehearsal.judge import Action, Effect

# By default the server tells a run to continue as new from this many events on.
_LONG_HISTORY = 4096
_EFFECTS: dict[str, Effect] = {
    "schedule_local_activity": "local",
    "complete_workflow_execution": "complete",
    "fail_workflow_execution": "fail",
    "cancel_workflow_execution": "cancel",
    "continue_as_new_workflow_execution": "continue",
}


def with_next_task(events: Sequence[HistoryEvent]) -> History:
    """The task that delivers whatever is waiting."""
    history = _without_task_in_flight(events)
    latest = next((e for e in reversed(history.events) if kind_of(e).startswith("workflow_task")), None)
    if latest and kind_of(latest) == "workflow_task_scheduled":
        scheduled = latest.event_id
    else:
        scheduled = add_event(history, "workflow_task_scheduled", attempt=1)
    starts = (event.workflow_task_started_event_attributes for event in events)
    long = len(events) >= _LONG_HISTORY or any(start.suggest_continue_as_new for start in starts)
    add_event(history, "workflow_task_started", scheduled_event_id=scheduled, suggest_continue_as_new=long)
    history.events[-1].event_time.GetCurrentTime()  # Code that reads the clock must see how long it waited.
    return history


def with_clock_stopped(events: Sequence[HistoryEvent], last_task: int) -> History:
    """The same task, as if no time had passed since the one that began at event `last_task`."""
    history = with_next_task(events)
    for event in history.events[last_task:]:
        event.event_time.CopyFrom(events[last_task - 1].event_time)
    return history


def with_wake(events: Sequence[HistoryEvent]) -> History:
    """For a run that nothing waits for, the task that delivers rescue's update."""
    history = _without_task_in_flight(events)
    request = {"meta": {"update_id": WAKE_SIGNAL}, "input": {"name": WAKE_SIGNAL}}
    add_event(history, "workflow_execution_update_admitted", request=request)
    return with_next_task(history.events)


def action_of(step: Step) -> Action:
    return Action(_EFFECTS.get(step.kind.command, "step"), step.phrase)


def _without_task_in_flight(events: Sequence[HistoryEvent]) -> History:
    """The target will get that task anew, and later."""
    return History(events=events[:-1] if kind_of(events[-1]) == "workflow_task_started" else events)
