"""What a replay must know of a history before it starts."""

from __future__ import annotations

from dataclasses import dataclass, field

from temporalio.api.enums.v1 import EventType, WorkflowTaskFailedCause
from temporalio.api.history.v1 import History

from pinwatch_worker.replay.history.facts import local_activity_of

_STARTED = EventType.EVENT_TYPE_WORKFLOW_TASK_STARTED
_FAILED = EventType.EVENT_TYPE_WORKFLOW_TASK_FAILED
_MARKER = EventType.EVENT_TYPE_MARKER_RECORDED
_RESET = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_RESET_WORKFLOW


@dataclass
class Outline:
    has_task: bool = False
    local_activities: set[int] = field(default_factory=set)  # The numbers of those with a result.
    reset: int = 0  # The event at which the run was last reset, if it was.
    run_id: str = ""  # The id that it got then.

    @classmethod
    def of(cls, history: History) -> Outline:
        outline = cls()
        for event in history.events:
            if (kind := event.event_type) == _STARTED:
                outline.has_task = True
            elif kind == _MARKER and (data := local_activity_of(event.marker_recorded_event_attributes)):
                outline.local_activities.add(data.seq)
            elif kind == _FAILED and (failed := event.workflow_task_failed_event_attributes).cause == _RESET:
                outline.reset, outline.run_id = event.event_id, failed.new_run_id
        return outline
