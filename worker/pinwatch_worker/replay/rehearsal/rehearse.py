"""Replay an open run, and then the task that it would get next."""

from __future__ import annotations

from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History

from pinwatch_worker.replay.history.facts import CLOSING
from pinwatch_worker.replay.protocol import Facts, Job, Result
from pinwatch_worker.replay.runner.engine import Engine


class Rehearser:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def run(self, history: History, facts: Facts, job: Job) -> Result:
        add_next_task(history)
        return await self._engine.judge(history, facts)


def add_next_task(history: History) -> None:
    """Append the task that an open run would get next, so that replay delivers what waits for it."""
    last = history.events[-1]
    if last.event_type in CLOSING:
        return
    pending = next(
        (e for e in reversed(history.events) if "workflow_task" in (e.WhichOneof("attributes") or "")), None
    )

    def add(event_type: str, **fields: int) -> int:
        event = history.events.add(event_id=len(history.events) + 1, event_time=last.event_time)
        event.event_type = EventType.Value(f"EVENT_TYPE_{event_type.upper()}")
        body = getattr(event, f"{event_type}_event_attributes")
        body.MergeFrom(type(body)(**fields))
        return event.event_id

    if pending and pending.HasField("workflow_task_started_event_attributes"):
        return
    if pending and pending.HasField("workflow_task_scheduled_event_attributes"):
        scheduled = pending.event_id
    else:
        scheduled = add("workflow_task_scheduled", attempt=1)
    add("workflow_task_started", scheduled_event_id=scheduled)
