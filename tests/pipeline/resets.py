"""Temporal's own Reset, as a person uses it."""

import uuid

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType, ResetReapplyExcludeType
from temporalio.api.workflowservice.v1 import ResetWorkflowExecutionRequest


async def reset_run(client, workflow_id, *, first_run=False, last_idle=False, reapply=True):
    """To the run's first task or, with `last_idle`, to the task in which it last began to wait."""
    latest = await client.get_workflow_handle(workflow_id).describe()
    run_id = latest.raw_info.first_run_id if first_run else latest.run_id
    events = (await client.get_workflow_handle(workflow_id, run_id=run_id).fetch_history()).events
    if last_idle:
        timers = [each for each in events if each.event_type == EventType.EVENT_TYPE_TIMER_STARTED]
        task = timers[-1].timer_started_event_attributes.workflow_task_completed_event_id
    else:
        task = next(
            e.event_id for e in events if e.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
        )
    await client.workflow_service.reset_workflow_execution(
        ResetWorkflowExecutionRequest(
            namespace=client.namespace,
            workflow_execution=WorkflowExecution(workflow_id=workflow_id, run_id=run_id),
            reason="a person pressed Reset",
            workflow_task_finish_event_id=task,
            request_id=uuid.uuid4().hex,
            reset_reapply_exclude_types=[]
            if reapply
            else [ResetReapplyExcludeType.RESET_REAPPLY_EXCLUDE_TYPE_SIGNAL],
        )
    )
