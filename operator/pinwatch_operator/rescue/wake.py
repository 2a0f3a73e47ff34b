"""Give an idle run a workflow task without giving its code any input.

A run belongs to a new build only once a task has completed there, and an override starts no task. A signal
would, but it stays in the history, where a dynamic handler receives it, today or in a later release. So
rescue sends an update that has no handler. The SDK rejects it, and a rejected update leaves no event.

The server would also forget the task that carried it, unless something is written to the run while that task
is open, or more than ten events have gathered since the last task. So each wake writes the override once
more, just after the update. The first write is nearly always in time, and the eleventh is enough if none is.
"""

import asyncio
import json
import re
import uuid

from temporalio.api.enums.v1 import UpdateWorkflowExecutionLifecycleStage as Stage
from temporalio.api.enums.v1 import VersioningBehavior
from temporalio.api.query.v1 import WorkflowQuery
from temporalio.api.update.v1 import Input, Meta, Request, WaitPolicy
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCStatusCode

from pinwatch_operator.temporal.calls import Unreadable
from pinwatch_operator.temporal.marks import IDENTITY
from pinwatch_operator.temporal.runs import Run, pin
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.protocol import WAKE_SIGNAL

MOST_WAKES = 12
_HEAD_START_SECONDS = 0.002
_ANSWER_SECONDS = 2


class DoesNotReplay(PinwatchError):
    pass


async def wake(run: Run, target: Version, mark: str) -> None:
    """Returns when the update has been rejected, or has waited a moment. Its task then stays scheduled."""
    request = api.UpdateWorkflowExecutionRequest(
        workflow_execution=run.execution,
        wait_policy=WaitPolicy(lifecycle_stage=Stage.UPDATE_WORKFLOW_EXECUTION_LIFECYCLE_STAGE_ACCEPTED),
        request=Request(
            meta=Meta(update_id=f"{WAKE_SIGNAL}-{uuid.uuid4()}", identity=IDENTITY),
            input=Input(name=WAKE_SIGNAL),
        ),
    )
    update = asyncio.create_task(run.call.unless_missing("update_workflow_execution", request))
    try:
        await asyncio.sleep(_HEAD_START_SECONDS)
        # The server ignores an override that equals the one it has. It does not store this older field,
        # so with it the two differ, though they mean the same.
        again = pin(target)
        again.behavior = VersioningBehavior.VERSIONING_BEHAVIOR_PINNED
        await run.set_override(again, mark)
        if (await asyncio.wait([update], timeout=_ANSWER_SECONDS))[0]:
            update.result()
    finally:
        update.cancel()


async def takes_any_update(run: Run) -> bool | None:
    """Asks the build that the run is routed to whether it has a dynamic update handler.

    None if the answer cannot be read, as with a codec or an older SDK.
    """
    query = WorkflowQuery(query_type="__temporal_workflow_metadata")
    try:
        answer = await run.call(
            "query_workflow", api.QueryWorkflowRequest(execution=run.execution, query=query)
        )
    except Unreadable as error:
        if error.status != RPCStatusCode.INVALID_ARGUMENT:  # The worker's own refusals have this status.
            return None
        if re.search(r"TMPRL1100|non-?determinis", str(error), re.IGNORECASE):
            raise DoesNotReplay(str(error)[:300]) from error
        return None
    try:
        definition = json.loads(answer.query_result.payloads[0].data)["definition"]
        return any(not update.get("name") for update in definition.get("updateDefinitions", ()))
    except ValueError, LookupError, TypeError:
        return None
