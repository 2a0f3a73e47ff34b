"""Fetch histories from a server, into memory only."""

from __future__ import annotations

from datetime import timedelta

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryRequest
from temporalio.client import Client

RPC_TIMEOUT = timedelta(seconds=60)


async def download(client: Client, workflow_id: str, run_id: str) -> bytes:
    """A serialised History message. Protobuf reads pages laid end to end as one."""
    request = GetWorkflowExecutionHistoryRequest(
        namespace=client.namespace, execution=WorkflowExecution(workflow_id=workflow_id, run_id=run_id)
    )
    pages = []
    while True:
        page = await client.workflow_service.get_workflow_execution_history(
            request, retry=True, timeout=RPC_TIMEOUT
        )
        pages.append(page.history.SerializeToString())
        if not page.next_page_token:
            return b"".join(pages)
        request.next_page_token = page.next_page_token
