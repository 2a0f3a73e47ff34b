"""What a completed task did, read from the history, in the terms that a rehearsal is judged in."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from temporalio.api.history.v1 import HistoryEvent

from pinwatch_worker.replay.compare.steps import CHANGE_VERSION
from pinwatch_worker.replay.history.facts import PATCH_MARKERS, attributes, kind_of
from pinwatch_worker.replay.rehearsal.judge import Action, Task
from pinwatch_worker.replay.rehearsal.position import cancel_requested, is_command, reaches_code, waiting

_ENDINGS = {
    "workflow_execution_completed": Action("complete", "the workflow's completion"),
    "workflow_execution_failed": Action("fail", "the workflow's failure"),
    "workflow_execution_canceled": Action("cancel", "the workflow's cancellation"),
    "workflow_execution_continued_as_new": Action("continue", "continue-as-new"),
}


def first_task_after(events: Sequence[HistoryEvent], event_id: int) -> Task | None:
    """The first task that began after that event and was completed.

    Tasks that follow it with no news between count as part of it, since a local activity can span several.
    """
    if not (started := _first_start(events, event_id)):
        return None
    written = [e for e in takewhile(_is_no_news, events[started:]) if is_command(e)]
    # An update enters the history only when the task that it caused accepts it.
    updates = [
        f"update {attributes(event).accepted_request.input.name}"
        for event in written
        if kind_of(event) == "workflow_execution_update_accepted"
    ]
    return Task(
        waiting=[*waiting(events[:started]), *updates],
        actions=[action for event in written if (action := _action(event))],
        cancel_requested=cancel_requested(events[:started]),
    )


def has_news(events: Sequence[HistoryEvent], event_id: int) -> bool:
    """Whether anything has arrived since the first completed task after that event."""
    return any(map(reaches_code, events[_first_start(events, event_id) :]))


def _first_start(events: Sequence[HistoryEvent], event_id: int) -> int:
    starts = (event.workflow_task_completed_event_attributes.started_event_id for event in events[event_id:])
    return next((started for started in starts if started > event_id), 0)


def _is_no_news(event: HistoryEvent) -> bool:
    # The server cancels an activity that has not started in the middle of a task's commands.
    return not reaches_code(event) or kind_of(event) == "activity_task_canceled"


def _action(event: HistoryEvent) -> Action | None:
    kind, body = kind_of(event), attributes(event)
    if kind in _ENDINGS:
        return _ENDINGS[kind]
    if kind == "activity_task_scheduled":
        return Action("step", f"activity {body.activity_type.name}")
    if kind == "marker_recorded":
        if body.marker_name in PATCH_MARKERS:
            return None
        local = "localactivity" in body.marker_name.lower().replace("_", "")
        return Action("local", "a local activity") if local else Action("step", f"marker {body.marker_name}")
    if kind.startswith("upsert") and set(body.search_attributes.indexed_fields) == {CHANGE_VERSION}:
        return None
    return Action("step", f"the event {kind.title().replace('_', '')}")
