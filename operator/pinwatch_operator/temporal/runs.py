"""One run's routing: where its tasks go, and the calls that change that."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.deployment.v1 import WorkerDeploymentVersion as VersionMessage
from temporalio.api.enums.v1 import PendingWorkflowTaskState, VersioningBehavior, WorkflowExecutionStatus
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflow.v1 import PendingActivityInfo, VersioningOverride, WorkflowExecutionOptions
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.temporal.calls import Calls

STATUSES = {
    number: name.removeprefix("WORKFLOW_EXECUTION_STATUS_").lower().replace("_", " ")
    for name, number in WorkflowExecutionStatus.items()
}


def version_message(version: Version) -> VersionMessage:
    return VersionMessage(deployment_name=version.deployment_name, build_id=version.build_id)


def version_in(message: Any) -> Version | None:
    return Version(message.deployment_name, message.build_id) if message.build_id else None


def pinned_version(override: VersioningOverride | None) -> Version | None:
    if override and override.pinned_version and not override.HasField("pinned"):  # Set by an older client.
        return Version(*override.pinned_version.split(".", 1))
    return version_in(override.pinned.version) if override else None


def pin(version: Version) -> VersioningOverride:
    return VersioningOverride(
        pinned=VersioningOverride.PinnedOverride(
            behavior=VersioningOverride.PINNED_OVERRIDE_BEHAVIOR_PINNED,
            version=version_message(version),
        )
    )


@dataclass(frozen=True, slots=True)
class Run:
    """One run, as it was when it was described."""

    call: Calls
    workflow_id: str
    run_id: str
    status: str  # Such as "running" or "continued as new".
    workflow_type: str
    queue: str
    length: int  # Of its history, in events.
    size: int  # Of its history, in bytes.
    base: Version | None  # The build that it belongs to. This changes only when a task completes elsewhere.
    auto_upgrades: bool
    override: VersioningOverride | None
    task_attempt: int  # Of the task that is scheduled or in flight. 0 if there is none.
    task_started: int  # When a worker took the task that is in flight, in nanoseconds. 0 if none has.
    activities: Sequence[PendingActivityInfo]

    @classmethod
    async def describe(cls, call: Calls, workflow_id: str, run_id: str = "") -> Run | None:
        """Without a run id, the newest run."""
        if not (found := await call.describe(workflow_id, run_id)):
            return None
        info = found.workflow_execution_info
        # Copies, since a part of a message keeps all of it in memory, and a rescue keeps a Run for each move.
        versioning = copy.deepcopy(info.versioning_info)
        activities = tuple(map(copy.deepcopy, found.pending_activities))
        task = found.pending_workflow_task
        started = task.state == PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_STARTED
        return cls(
            call=call,
            workflow_id=workflow_id,
            run_id=info.execution.run_id,
            status=STATUSES[info.status],
            workflow_type=info.type.name,
            queue=info.task_queue,
            length=info.history_length,
            size=info.history_size_bytes,
            base=version_in(versioning.deployment_version),
            auto_upgrades=versioning.behavior == VersioningBehavior.VERSIONING_BEHAVIOR_AUTO_UPGRADE,
            override=versioning.versioning_override if versioning.HasField("versioning_override") else None,
            task_attempt=task.attempt,
            task_started=task.started_time.ToNanoseconds() if started else 0,
            activities=activities,
        )

    @property
    def open(self) -> bool:
        return self.status in ("running", "paused")

    @property
    def task_in_flight(self) -> bool:
        return bool(self.task_started)

    @property
    def execution(self) -> WorkflowExecution:
        return WorkflowExecution(workflow_id=self.workflow_id, run_id=self.run_id)

    @property
    def ending(self) -> str:
        """Completes "it ...", for a closed run."""
        return f"was {self.status}" if self.status in ("terminated", "canceled") else self.status

    @property
    def routed_to(self) -> Version | None:
        """The build that it is pinned to, by override or otherwise."""
        return pinned_version(self.override) if self.override else None if self.auto_upgrades else self.base

    async def again(self) -> Run | None:
        return await Run.describe(self.call, self.workflow_id, self.run_id)

    async def events(self) -> Sequence[HistoryEvent]:
        return await self.call.history(self.workflow_id, self.run_id)

    async def set_override(self, override: VersioningOverride | None, identity: str) -> None:
        """On a run that has closed this does nothing."""
        request = api.UpdateWorkflowExecutionOptionsRequest(
            workflow_execution=self.execution,
            workflow_execution_options=WorkflowExecutionOptions(versioning_override=override),
            update_mask=FieldMask(paths=["versioning_override"]),
            identity=identity,
        )
        await self.call.unless_missing("update_workflow_execution_options", request)

    async def leave_worker(self) -> None:
        """Its next task goes by its routing, and not straight to the worker that has it cached."""
        request = api.ResetStickyTaskQueueRequest(execution=self.execution)
        await self.call.unless_missing("reset_sticky_task_queue", request)
