"""One run's routing: where its tasks go, and the calls that change that."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.field_mask_pb2 import FieldMask
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.deployment.v1 import WorkerDeploymentVersion as VersionMessage
from temporalio.api.enums.v1 import PendingWorkflowTaskState, VersioningBehavior, WorkflowExecutionStatus
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflow.v1 import VersioningOverride, WorkflowExecutionOptions
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.temporal.calls import Calls
from pinwatch_worker.replay.protocol import WAKE_SIGNAL


def _version(message: VersionMessage) -> Version | None:
    return Version(message.deployment_name, message.build_id) if message.build_id else None


def pinned_version(override: VersioningOverride | None) -> Version | None:
    if override and override.pinned_version and not override.HasField("pinned"):  # Set by an older client.
        return Version(*override.pinned_version.split(".", 1))
    return _version(override.pinned.version) if override else None


def pin(version: Version) -> VersioningOverride:
    return VersioningOverride(
        pinned=VersioningOverride.PinnedOverride(
            behavior=VersioningOverride.PINNED_OVERRIDE_BEHAVIOR_PINNED,
            version=VersionMessage(deployment_name=version.deployment_name, build_id=version.build_id),
        )
    )


@dataclass(frozen=True)
class Run:
    """One run, as it was when it was described."""

    call: Calls
    workflow_id: str
    run_id: str
    status: str  # Such as "running" or "continued as new".
    queue: str
    length: int
    base: Version | None  # The build that it belongs to. This changes only when a task completes elsewhere.
    auto_upgrades: bool
    override: VersioningOverride | None
    task_in_flight: bool

    @classmethod
    async def describe(cls, call: Calls, workflow_id: str, run_id: str = "") -> Run | None:
        """Without a run id, the newest run."""
        if not (found := await call.describe(workflow_id, run_id)):
            return None
        info = found.workflow_execution_info
        versioning = info.versioning_info
        status = WorkflowExecutionStatus.Name(info.status).removeprefix("WORKFLOW_EXECUTION_STATUS_")
        started = PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_STARTED
        return cls(
            call=call,
            workflow_id=workflow_id,
            run_id=info.execution.run_id,
            status=status.lower().replace("_", " "),
            queue=info.task_queue,
            length=info.history_length,
            base=_version(versioning.deployment_version),
            auto_upgrades=versioning.behavior == VersioningBehavior.VERSIONING_BEHAVIOR_AUTO_UPGRADE,
            override=versioning.versioning_override if versioning.HasField("versioning_override") else None,
            task_in_flight=found.pending_workflow_task.state == started,
        )

    @property
    def open(self) -> bool:
        return self.status in ("running", "paused")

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
        request = api.UpdateWorkflowExecutionOptionsRequest(
            workflow_execution_options=WorkflowExecutionOptions(versioning_override=override),
            update_mask=FieldMask(paths=["versioning_override"]),
            identity=identity,
        )
        await self._unless_closed("update_workflow_execution_options", request)

    async def wake(self, identity: str) -> None:
        """An override does not wake an idle run. Any signal does, even one that has no handler."""
        request = api.SignalWorkflowExecutionRequest(
            signal_name=WAKE_SIGNAL, identity=identity, request_id=str(uuid.uuid4())
        )
        await self._unless_closed("signal_workflow_execution", request)

    async def _unless_closed(self, method: str, request: Any) -> None:
        request.workflow_execution.CopyFrom(
            WorkflowExecution(workflow_id=self.workflow_id, run_id=self.run_id)
        )
        await self.call.unless_missing(method, request)
