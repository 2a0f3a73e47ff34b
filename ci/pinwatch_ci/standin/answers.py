"""Turn a worker's answer into the events that a server would record, and those into steps."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from temporalio.api.enums.v1 import WorkflowTaskFailedCause
from temporalio.api.failure.v1 import Failure
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.api.update.v1 import Acceptance, Rejection, Response
from temporalio.api.workflowservice.v1 import RespondWorkflowTaskFailedRequest

from pinwatch_ci.standin.frontend import Reply
from pinwatch_ci.standin.tasks import Script
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.steps import Step, recorded_steps
from pinwatch_worker.replay.history.facts import causes
from pinwatch_worker.replay.protocol import Problem

# Each command, with the event that records it. Updates are answered in messages, which a command only names.
EVENTS = {
    "schedule_activity_task": kinds.ACTIVITY.event,
    "start_timer": kinds.TIMER.event,
    "complete_workflow_execution": kinds.COMPLETION.event,
    "fail_workflow_execution": kinds.FAILURE.event,
    "request_cancel_activity_task": kinds.CANCEL_ACTIVITY.event,
    "cancel_timer": kinds.CANCEL_TIMER.event,
    "cancel_workflow_execution": kinds.CANCELLATION.event,
    "request_cancel_external_workflow_execution": kinds.CANCEL_WORKFLOW.event,
    "record_marker": kinds.LOCAL_ACTIVITY.event,
    "continue_as_new_workflow_execution": kinds.CONTINUE_AS_NEW.event,
    "start_child_workflow_execution": kinds.CHILD.event,
    "signal_external_workflow_execution": kinds.SIGNAL.event,
    "upsert_workflow_search_attributes": kinds.ATTRIBUTE_UPDATE.event,
    "modify_workflow_properties": kinds.MEMO_UPDATE.event,
    "schedule_nexus_operation": kinds.NEXUS.event,
    "request_cancel_nexus_operation": kinds.CANCEL_NEXUS.event,
    "protocol_message": "",
}
_NON_DETERMINISM = WorkflowTaskFailedCause.WORKFLOW_TASK_FAILED_CAUSE_NON_DETERMINISTIC_ERROR
# The SDKs have no code for these, only words.
_UNKNOWN_TYPE = re.compile(
    "unable to find workflow type|no such function is exported|"
    "Unknown workflow type|not registered on this worker"
)
_DEADLOCK = re.compile("TMPRL1101|Potential deadlock|Script execution timed out")
_LONGEST_DETAIL = 400


class NotUnderstood(Exception):
    """The worker's SDK is newer than pinwatch."""


@dataclass
class TaskAnswer:
    failure: Failure | None = None  # Set if the worker failed the task.
    is_non_determinism: bool = False
    steps: list[Step] = field(default_factory=list)
    markers: list[Any] = field(default_factory=list)
    rejections: dict[str, Failure] = field(default_factory=dict)  # By update id.
    behaviour: int = 0
    runs_local_activity: bool = False  # One was still running when the worker had to answer.

    @property
    def words(self) -> str:
        return ": ".join(" ".join(each.message.split()) for each in causes(self.failure or Failure()))

    @property
    def lacks_type(self) -> bool:
        return bool(_UNKNOWN_TYPE.search(self.words))

    @property
    def is_deadlock(self) -> bool:
        return bool(_DEADLOCK.search(self.words))

    def problem(self, workflow_type: str) -> Problem:
        """For a failed task. The worker's own words may quote payloads, so they are the detail."""
        summary = "the code failed its task"
        if self.lacks_type:
            summary = f"workflow type {workflow_type} is not registered"
        elif self.is_non_determinism or "TMPRL1100" in self.words:
            summary = "non-determinism, by the worker's own check"
        return Problem(summary, self.words[:_LONGEST_DETAIL])


def read_answer(reply: Reply, script: Script, task: int, queue: str) -> TaskAnswer:
    """`queue` is the one that the worker took the task from."""
    if isinstance(reply, RespondWorkflowTaskFailedRequest):
        return TaskAnswer(reply.failure, reply.cause == _NON_DETERMINISM)
    answer = TaskAnswer(
        behaviour=reply.versioning_behavior, runs_local_activity=reply.force_create_new_workflow_task
    )
    if not (reply.commands or reply.messages):
        return answer
    history = History(events=[*_updates(reply, answer), *_events(reply, script, queue)])
    answer.steps = [step for step in recorded_steps(history) if step.kind is not kinds.LOCAL_ACTIVITY]
    for step in answer.steps:
        step.task, step.event, step.is_in_event_form = task, 0, True
    markers = (command.record_marker_command_attributes for command in reply.commands)
    answer.markers = [marker for marker in markers if marker.marker_name]
    return answer


def _event(name: str, fields: dict[str, Any]) -> HistoryEvent:
    return HistoryEvent(event_id=1, **{f"{name}_event_attributes": fields})  # type: ignore[arg-type]


def _events(reply: Any, script: Script, queue: str) -> Iterator[HistoryEvent]:
    for command in reply.commands:
        variant = command.WhichOneof("attributes") or ""
        if (name := EVENTS.get(variant.removesuffix("_command_attributes"))) is None:
            raise NotUnderstood(f"command type {command.command_type}")
        if not name:
            continue
        fields = {each.name: value for each, value in getattr(command, variant).ListFields()}
        if name == kinds.SIGNAL.event:
            fields["workflow_execution"] = fields.get("execution")
        elif name == kinds.CANCEL_WORKFLOW.event:
            fields["workflow_execution"] = {part: fields.get(part) for part in ("workflow_id", "run_id")}
        elif name == kinds.CANCEL_TIMER.event:
            fields["started_event_id"] = script.timers.get(fields.get("timer_id", ""), 0)
        known = HistoryEvent.DESCRIPTOR.fields_by_name[f"{name}_event_attributes"].message_type.fields_by_name  # type: ignore[union-attr]
        # The worker may poll another queue than the run had, and then names that for its own.
        if "task_queue" in known and getattr(fields.get("task_queue"), "name", "") in ("", queue):
            fields["task_queue"] = {"name": script.start.task_queue.name}
        yield _event(name, {part: value for part, value in fields.items() if part in known})


def _updates(reply: Any, answer: TaskAnswer) -> Iterator[HistoryEvent]:
    for message in reply.messages:
        update = message.protocol_instance_id
        if message.body.Is(Acceptance.DESCRIPTOR):
            yield _event(kinds.UPDATE_START.event, {"protocol_instance_id": update})
        elif message.body.Unpack(response := Response()):
            yield _event(kinds.UPDATE_END.event, {"meta": {"update_id": update}, "outcome": response.outcome})
        elif message.body.Unpack(rejection := Rejection()):
            answer.rejections[update] = rejection.failure
        else:
            raise NotUnderstood(f"message {message.body.TypeName()}")
