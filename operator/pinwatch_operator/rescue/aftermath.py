"""Read from a run's history and description whether its move has harmed it."""

from collections.abc import Sequence

from temporalio.api.enums.v1 import WorkflowTaskFailedCause
from temporalio.api.history.v1 import HistoryEvent

from pinwatch_operator.rescue.plan import Plan
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.replay.protocol import WAKE_SIGNAL
from pinwatch_worker.replay.rehearsal.judge import CLOSING, Task, judge, listed

# The server retries the task at once after these, and they say nothing about the code.
_HARMLESS_FAILURES = {
    WorkflowTaskFailedCause.Value(f"WORKFLOW_TASK_FAILED_CAUSE_{name}")
    for name in (
        "UNHANDLED_COMMAND",
        "RESET_STICKY_TASK_QUEUE",
        "FORCE_CLOSE_COMMAND",
        "FAILOVER_CLOSE_COMMAND",
    )
}


def task_failure(events: Sequence[HistoryEvent]) -> str | None:
    for event in events:
        failed = event.workflow_task_failed_event_attributes
        if event.HasField("workflow_task_failed_event_attributes") and failed.cause not in _HARMLESS_FAILURES:
            cause = WorkflowTaskFailedCause.Name(failed.cause).removeprefix("WORKFLOW_TASK_FAILED_CAUSE_")
            return failed.failure.message[:300] or cause.lower().replace("_", " ")
    return None


def surprise(task: Task, plan: Plan | None, *, allow_drift: bool) -> str | None:
    """What is wrong with the first task on the target. There is no plan if an earlier rescue caused it."""
    if f"update {WAKE_SIGNAL}" in task.waiting:
        return f"a handler of the workflow accepted rescue's update {WAKE_SIGNAL}"
    if objection := judge(task):
        return f"its first task there brought {objection.reason}"
    if not (plan and task.does(*CLOSING)):
        return None
    ending = listed([action.phrase for action in task.actions if action.effect in CLOSING])
    if plan.evidence == "none" and not allow_drift:
        return (
            f"its first task there brought {ending}, and without a proof that cannot be told from code that "
            "returns early; check its result, and if it is right, pass --allow-drift"
        )
    as_rehearsed = plan.evidence == "rehearsal" and list(task.waiting) == list(plan.task.waiting)
    if as_rehearsed and not plan.task.does("local", *CLOSING):
        return f"its first task there brought {ending}, which the rehearsal did not"
    return None


def trouble_since(before: Run, now: Run, target: str) -> str | None:
    """What has gone wrong on the target after the first task."""
    if now.status in ("failed", "terminated", "timed out"):
        return f"it then {now.ending}"
    if now.open and now.task_attempt > 1:
        return "a later task is failing there"
    known = {activity.activity_id: activity.last_failure.message for activity in before.activities}
    for activity in now.activities:
        failure = activity.last_failure
        new = known.get(activity.activity_id, failure.message) != failure.message
        there = activity.last_deployment_version.build_id == target
        if new and there and failure.HasField("application_failure_info"):
            return f"activity {activity.activity_type.name} now fails there: {failure.message[:300]}"
    return None
