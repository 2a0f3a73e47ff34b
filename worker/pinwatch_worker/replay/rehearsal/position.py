"""Where an open run stands, read from its history alone: what waits for its next task, and what is in flight.

Nothing here depends on the language that the run's worker is written in.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_worker.replay.history.facts import attributes, kind_of
from pinwatch_worker.replay.history.timeline import Timeline
from pinwatch_worker.replay.protocol import WAKE_SIGNAL

START = "its start"
TIMER = "a timer"
CANCEL_REQUEST = "a request to cancel"
UNFINISHED_LOCAL_ACTIVITY = "a local activity that had not finished"

_ENDINGS = ("completed", "failed", "timed_out", "canceled")
_ACTIVITY_ENDS = {f"activity_task_{how}" for how in _ENDINGS}
# The events that give workflow code a reason to act. One that is not listed explains nothing.
_REASONS = {
    "workflow_execution_started": START,
    "workflow_execution_cancel_requested": CANCEL_REQUEST,
    "workflow_execution_update_admitted": "an update",
    "timer_fired": TIMER,
    "child_workflow_execution_started": "the start of a child",
    "start_child_workflow_execution_failed": "a child that could not start",
    **{f"child_workflow_execution_{how}": "the end of a child" for how in (*_ENDINGS, "terminated")},
    "nexus_operation_started": "the start of a Nexus operation",
    **{f"nexus_operation_{how}": "the end of a Nexus operation" for how in _ENDINGS},
    **dict.fromkeys(
        (
            "external_workflow_execution_signaled",
            "signal_external_workflow_execution_failed",
            "external_workflow_execution_cancel_requested",
            "request_cancel_external_workflow_execution_failed",
            "nexus_operation_cancel_request_completed",
            "nexus_operation_cancel_request_failed",
        ),
        "the answer to a request of its own",
    ),
}
# A task that keeps a local activity alive is scheduled in the transaction that completed the one before.
_SAME_TRANSACTION_NANOSECONDS = 100_000_000


def undelivered(events: Sequence[HistoryEvent]) -> Sequence[HistoryEvent]:
    """The events since the last completed task, beginning with that task's own commands."""
    completed = (event.event_id for event in reversed(events) if kind_of(event) == "workflow_task_completed")
    return events[next(completed, 0) :]


def reaches_code(event: HistoryEvent) -> bool:
    kind = kind_of(event)
    return kind in _REASONS or kind in _ACTIVITY_ENDS or kind == "workflow_execution_signaled"


def waiting(events: Sequence[HistoryEvent]) -> list[str]:
    """In words, each thing that gives the next task a reason to act."""
    reasons = [_reason(event, events) for event in undelivered(events)]
    found = list(dict.fromkeys(filter(None, reasons)))
    return found or ([UNFINISHED_LOCAL_ACTIVITY] if _kept_alive(events) else [])


def is_idle(events: Sequence[HistoryEvent]) -> bool:
    return not waiting(events) and not any(map(reaches_code, undelivered(events)))


def time_is_no_reason(reasons: Sequence[str]) -> bool:
    """The time that has passed is a good reason to act for a run whose timer has fired, and for a new one."""
    return bool(reasons) and {START, TIMER, UNFINISHED_LOCAL_ACTIVITY}.isdisjoint(reasons)


def _reason(event: HistoryEvent, events: Sequence[HistoryEvent]) -> str | None:
    kind, body = kind_of(event), attributes(event)
    if kind == "workflow_execution_signaled":
        # Earlier releases of rescue woke a run with a signal. That is no reason for it to do anything.
        return None if body.signal_name == WAKE_SIGNAL else f"signal {body.signal_name}"
    if kind in _ACTIVITY_ENDS:
        name = attributes(events[body.scheduled_event_id - 1]).activity_type.name
        return f"the {'result' if kind.endswith('completed') else 'failure'} of activity {name}"
    return _REASONS.get(kind)


def _kept_alive(events: Sequence[HistoryEvent]) -> bool:
    """Whether the worker asked for another task at once, as it does while a local activity runs."""
    since = undelivered(events)
    for event in since:
        if kind_of(event) == "workflow_task_scheduled":
            gap = event.event_time.ToNanoseconds() - events[-len(since) - 1].event_time.ToNanoseconds()
            return bool(gap < _SAME_TRANSACTION_NANOSECONDS)
        if not is_command(event):
            return False
    return False


def in_local_activity(events: Sequence[HistoryEvent]) -> bool:
    """Whether the last completed task ended only because a local activity was taking long."""
    timeline, since = Timeline(History(events=events)), undelivered(events)
    if not timeline.tasks or timeline.tasks[-1] not in timeline.held:
        return False
    # With news waiting, the next task would have been scheduled anyway. A marker may then be its result.
    kinds = set(map(kind_of, since))
    return _kept_alive(events) or ("workflow_task_scheduled" in kinds and "marker_recorded" not in kinds)


def is_command(event: HistoryEvent) -> bool:
    """Whether a completed task wrote this event."""
    kind = kind_of(event)
    if kind in ("workflow_execution_update_accepted", "workflow_execution_update_completed"):
        return True
    return hasattr(attributes(event), "workflow_task_completed_event_id") and not reaches_code(event)


def cancel_requested(events: Sequence[HistoryEvent]) -> bool:
    return any(kind_of(event) == "workflow_execution_cancel_requested" for event in events)


def activities_in_flight(events: Sequence[HistoryEvent]) -> list[HistoryEvent]:
    """The events that scheduled the activities which are waiting, running or retrying."""
    scheduled: dict[int, Any] = {}
    for event in events:
        if (kind := kind_of(event)) == "activity_task_scheduled":
            scheduled[event.event_id] = event
        elif kind in _ACTIVITY_ENDS:
            scheduled.pop(attributes(event).scheduled_event_id, None)
    return list(scheduled.values())
