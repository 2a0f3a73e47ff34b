"""Fetch histories from a server, into memory only."""

from __future__ import annotations

from collections.abc import AsyncIterator
from datetime import timedelta

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import GetWorkflowExecutionHistoryRequest
from temporalio.client import Client
from temporalio.service import RPCError

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS

DOWNLOADS_AT_ONCE = 16
RPC_TIMEOUT = timedelta(seconds=60)


async def matching_runs(
    client: Client, query: str, limit: int | None = None
) -> AsyncIterator[tuple[str, str]]:
    """Workflow id and run id of each match, leaving out pinwatch's own workflows."""
    try:
        async for row in client.list_workflows(query or None, limit=limit, rpc_timeout=RPC_TIMEOUT):
            if row.workflow_type not in LIBRARY_WORKFLOWS:
                yield row.id, row.run_id
    except RPCError as error:
        raise PinwatchError(f"cannot list workflows with the query {query!r}: {error.message}") from error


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
