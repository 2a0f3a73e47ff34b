"""Refuse a history on which the SDK's replayer would hang or panic."""

from __future__ import annotations

from temporalio.api.history.v1 import History

from pinwatch_worker.replay.history.facts import event_name
from pinwatch_worker.replay.protocol import Refusal


def check_structure(history: History) -> None:
    if not history.events:
        raise Refusal("it has no events")
    for expected, event in enumerate(history.events, 1):
        if event.event_id != expected:
            raise Refusal(f"event {expected} is missing: event {event.event_id} stands in its place")
        if not event.worker_may_ignore and not (event.event_type and event.WhichOneof("attributes")):
            raise Refusal(f"event {expected} has no attributes, or a type that this SDK does not know")
    first = history.events[0]
    if not first.HasField("workflow_execution_started_event_attributes"):
        raise Refusal(f"event 1 is {event_name(first)}, not WorkflowExecutionStarted")
    start = first.workflow_execution_started_event_attributes
    if not start.HasField("task_queue"):
        raise Refusal("event 1 names no task queue")
    if len(history.events) == 1 and not start.first_workflow_task_backoff.ToNanoseconds():
        raise Refusal("every event after the first is missing")
