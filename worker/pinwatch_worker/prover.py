"""Prove that open runs replay: on a worker for its own build, or wherever rescue is given the code."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from temporalio import activity
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import SignalWorkflowExecutionRequest
from temporalio.client import Client
from temporalio.service import RPCError

from pinwatch_worker.concurrency import for_each
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.proof import ANSWER_SIGNAL, PROOF_ACTIVITY, from_header, to_header
from pinwatch_worker.replay.download import RPC_TIMEOUT, download
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import Code, Job

REHEARSER = "pinwatch_worker.replay.rehearsal.rehearse:Rehearser"
_IDLE_SECONDS = 30
_HEARTBEAT_SECONDS = 5


@dataclass(frozen=True)
class Proof:
    verdict: str  # A replay's, or "unknown", or "unavailable" where there is nothing to ask.
    message: str
    last_change: int = 0  # How far the history went.
    activity_queues: list[str] = field(default_factory=list)


async def prove(
    client: Client, pool: Pool, runs: Sequence[Sequence[str]], *, private: bool = False
) -> dict[str, Proof]:
    """Takes workflow and run ids, and answers by run id. With `private`, no message quotes a payload."""
    proofs = {}

    async def one(run: Sequence[str]) -> None:
        workflow_id, run_id = run
        try:
            history = await download(client, workflow_id, run_id)
        except RPCError as error:
            proofs[run_id] = Proof("unknown", f"cannot download its history: {error.message}")
            return
        result = await pool.run(Job(workflow_id, client.namespace, handler=REHEARSER), history)
        facts = result.facts
        proofs[run_id] = Proof(
            result.verdict, result.message(private=private), facts.last_change, facts.activity_queues
        )

    await for_each(runs, one, at_once=4 * pool.size)
    return proofs


class _WarmPool:
    """One runner process beside the worker, so that a hang cannot harm it. It ends when idle."""

    def __init__(self, reference: str) -> None:
        self._code = Code(app=reference)
        self._pool: Pool | None = None
        self._starting = asyncio.Lock()
        self._users = 0
        self._closing: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def borrowed(self) -> AsyncIterator[Pool]:
        async with self._starting:
            if self._closing:
                self._closing.cancel()
            pool = self._pool = self._pool or await Pool(self._code).__aenter__()
        self._users += 1
        try:
            yield pool
        finally:
            self._users -= 1
            if not self._users:
                self._closing = asyncio.create_task(self._close_when_idle(pool))

    async def _close_when_idle(self, pool: Pool) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        self._pool = self._closing = None
        await pool.__aexit__(None)


def proof_activity(reference: str) -> Callable[..., Any]:
    """`reference` is the MODULE:ATTR that the runner imports, as the worker did."""
    warm = _WarmPool(reference)

    async def answer(client: Client, own: WorkflowExecution) -> dict[str, Any]:
        handle = client.get_workflow_handle(own.workflow_id, run_id=own.run_id)
        first = await anext(handle.fetch_history_events())
        # The answer is stored in Temporal as it is, so it must not quote what a codec protects.
        private = client.data_converter.payload_codec is not None
        try:
            runs = from_header(first.workflow_execution_started_event_attributes.header)["runs"]
            if not runs:
                return {"proofs": {}}
            async with warm.borrowed() as pool:
                proofs = await prove(client, pool, runs, private=private)
        except PinwatchError as error:
            return {"error": str(error)}
        return {"proofs": {run_id: asdict(proof) for run_id, proof in proofs.items()}}

    @activity.defn(name=PROOF_ACTIVITY)
    async def run_proof() -> None:
        client, info = activity.client(), activity.info()
        own = WorkflowExecution(workflow_id=info.workflow_id or "", run_id=info.workflow_run_id or "")
        working = asyncio.create_task(answer(client, own))
        try:
            while not (await asyncio.wait([working], timeout=_HEARTBEAT_SECONDS))[0]:
                activity.heartbeat()
        finally:
            working.cancel()
        request = SignalWorkflowExecutionRequest(
            namespace=client.namespace,
            workflow_execution=own,
            signal_name=ANSWER_SIGNAL,
            header=to_header(**working.result()),
        )
        await client.workflow_service.signal_workflow_execution(request, retry=True, timeout=RPC_TIMEOUT)

    return run_proof
