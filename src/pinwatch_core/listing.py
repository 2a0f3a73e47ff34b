"""The runs that a visibility query selects, for a command that then reads each one's history."""

from __future__ import annotations

from collections.abc import AsyncIterator

from temporalio.client import Client
from temporalio.service import RPCError

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.download import RPC_TIMEOUT
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS

DOWNLOADS_AT_ONCE = 16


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
