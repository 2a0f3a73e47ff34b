"""Prove that open runs replay: on a worker for its own build, or wherever rescue is given the code."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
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
from pinwatch_worker.replay.pool import Pool, here
from pinwatch_worker.replay.protocol import Code, Job, Problem, Result
from pinwatch_worker.replay.rehearsal.judge import FORMAT, Rehearsal
from pinwatch_worker.replay.seeds import OtherSeeds

REHEARSER = "pinwatch_worker.replay.rehearsal.rehearse:Rehearser"
_IDLE_SECONDS = 30
_HEARTBEAT_SECONDS = 5


@dataclass(frozen=True)
class Proof:
    verdict: str  # A replay's, or "unknown", or "unavailable" where there is nothing to ask.
    message: str
    last_change: int = 0  # How far the history went.
    activity_queues: list[str] = field(default_factory=list)
    rehearsal: Rehearsal | None = None  # The first release of this library gives none.


class Rehearsals:
    """Proves runs on the code in one pool. With `private`, no message quotes a payload."""

    def __init__(self, pool: Pool, *, private: bool = False, handler: str = REHEARSER) -> None:
        self.pool, self._private, self._handler = pool, private, handler
        self._seeds, self._seeding = OtherSeeds(pool), asyncio.Lock()

    async def prove(self, client: Client, runs: Sequence[Sequence[str]]) -> dict[str, Proof]:
        """Takes workflow and run ids, and answers by run id."""
        results: dict[str, Result] = {}

        async def rehearse(ids: Sequence[str], pool: Pool, _until: int = 0) -> Result:
            try:
                history = await download(client, *ids)
            except RPCError as error:
                return Result("unknown", [Problem(f"cannot download its history: {error.message}")])
            job = Job(ids[0], client.namespace, handler=self._handler, request={"private": self._private})
            return await pool.run(job, history)

        async def one(ids: Sequence[str]) -> None:
            results[ids[1]] = await rehearse(ids, self.pool)

        await for_each(runs, one, at_once=4 * self.pool.size)
        async with self._seeding:
            for ids in runs:
                self._seeds.note(ids[1], results[ids[1]], partial(rehearse, ids))
            results |= await self._seeds.differences()
        return {run_id: self._proof(result) for run_id, result in results.items()}

    def _proof(self, result: Result) -> Proof:
        return Proof(
            result.verdict,
            result.message(private=self._private),
            result.facts.last_change,
            result.facts.activity_queues,
            Rehearsal.from_json(result.answer) if result.answer else None,
        )


def answer_with(proofs: dict[str, Proof]) -> dict[str, Any]:
    """Rehearsals travel beside the proofs, whose fields are all that the first release of rescue can read."""
    plain = {run_id: asdict(proof) for run_id, proof in proofs.items()}
    return {
        "proofs": plain,
        "rehearsals": {run_id: proof.pop("rehearsal") for run_id, proof in plain.items()},
    }


def proofs_in(answer: dict[str, Any]) -> dict[str, Proof]:
    given = {key: data for key, data in answer.get("rehearsals", {}).items() if data}
    if (newest := max((data["format"] for data in given.values()), default=0)) > FORMAT:
        raise PinwatchError(f"the rehearsal has format {newest}, but this pinwatch reads {FORMAT}")
    rehearsals = {key: Rehearsal.from_json(data) for key, data in given.items()}
    return {key: Proof(**proof, rehearsal=rehearsals.get(key)) for key, proof in answer["proofs"].items()}


class _WarmPool:
    """One runner process beside the worker, so that a hang cannot harm it. It ends when idle."""

    def __init__(self, reference: str) -> None:
        self._code = Code(app=reference)
        self._rehearsals: Rehearsals | None = None
        self._starting = asyncio.Lock()
        self._users = 0
        self._closing: asyncio.Task[None] | None = None

    @contextlib.asynccontextmanager
    async def borrowed(self, *, private: bool) -> AsyncIterator[Rehearsals]:
        async with self._starting:
            if self._closing:
                self._closing.cancel()
            if not self._rehearsals:
                self._rehearsals = Rehearsals(await Pool(here(self._code)).__aenter__(), private=private)
            rehearsals = self._rehearsals
        self._users += 1
        try:
            yield rehearsals
        finally:
            self._users -= 1
            if not self._users:
                self._closing = asyncio.create_task(self._close_when_idle(rehearsals.pool))

    async def _close_when_idle(self, pool: Pool) -> None:
        await asyncio.sleep(_IDLE_SECONDS)
        self._rehearsals = self._closing = None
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
                return answer_with({})
            async with warm.borrowed(private=private) as rehearsals:
                return answer_with(await rehearsals.prove(client, runs))
        except PinwatchError as error:
            return {"error": str(error)}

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
