"""Get proofs from the target's own workers, or from code at hand."""

from __future__ import annotations

import asyncio
import uuid
from collections.abc import Sequence
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import StartWorkflowExecutionRequest
from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCError

from pinwatch_core.pinning import once_queue_knows_build
from pinwatch_operator.temporal.marks import IDENTITY
from pinwatch_operator.temporal.runs import Run, pin
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.proof import ANSWER_SIGNAL, PROOF_TIMEOUT, from_header, to_header
from pinwatch_worker.prover import Proof, prove
from pinwatch_worker.replay.download import RPC_TIMEOUT
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import PROOF_WORKFLOW

# On a worker without the proof workflow, the first question stays open until it times out.
_PROBE_TIMEOUT = timedelta(seconds=45)


class _NoProofWorkflow(PinwatchError):
    pass


class Prover:
    def __init__(self, client: Client, target: Version, local: Pool | None) -> None:
        self._client, self._target, self._local = client, target, local
        self._probes: dict[str, asyncio.Task[Proof | None]] = {}
        self.heard_from_target = False

    async def prove(self, runs: Sequence[Run]) -> dict[str, Proof]:
        """By run id."""
        if self._local:
            return await prove(self._client, self._local, _ids(runs))
        proofs: dict[str, Proof] = {}
        for queue in {run.queue for run in runs}:
            proofs |= await self._on_queue(queue, [run for run in runs if run.queue == queue])
        return proofs

    async def _on_queue(self, queue: str, runs: Sequence[Run]) -> dict[str, Proof]:
        if queue not in self._probes:
            self._probes[queue] = asyncio.create_task(self._probe(queue))
        if not (problem := await self._probes[queue]):
            try:
                answer = await self._ask(queue, runs, PROOF_TIMEOUT)
                return {run_id: Proof(**proof) for run_id, proof in answer.items()}
            except (PinwatchError, RPCError) as error:
                problem = Proof("unknown", str(error))
        return {run.run_id: problem for run in runs}

    async def _probe(self, queue: str) -> Proof | None:
        """Asks about no runs, to learn quickly whether anyone answers."""
        try:
            await self._ask(queue, [], _PROBE_TIMEOUT)
        except (PinwatchError, RPCError) as error:
            lacks = isinstance(error, _NoProofWorkflow)
            self.heard_from_target |= lacks
            return Proof("unavailable" if lacks else "unknown", str(error))
        self.heard_from_target = True
        return None

    async def _ask(self, queue: str, runs: Sequence[Run], timeout: timedelta) -> dict[str, Any]:
        build, name = self._target.build_id, f"pinwatch-proof-{uuid.uuid4()}"
        request = StartWorkflowExecutionRequest(
            namespace=self._client.namespace,
            workflow_id=name,
            request_id=name,
            workflow_type=WorkflowType(name=PROOF_WORKFLOW),
            task_queue=TaskQueue(name=queue),
            versioning_override=pin(self._target),
            header=to_header(runs=_ids(runs)),
            identity=IDENTITY,
        )
        request.workflow_execution_timeout.FromTimedelta(timeout)
        start = self._client.workflow_service.start_workflow_execution
        await once_queue_knows_build(lambda: start(request, retry=True, timeout=RPC_TIMEOUT))
        async for event in self._client.get_workflow_handle(name).fetch_history_events(wait_new_event=True):
            signal = event.workflow_execution_signaled_event_attributes
            if signal.signal_name == ANSWER_SIGNAL:
                answer = from_header(signal.header)
                if "error" in answer:
                    raise PinwatchError(f"build {build} could not run the proof: {answer['error']}")
                return dict(answer["proofs"])
            if event.HasField("workflow_task_failed_event_attributes") and not runs:
                raise _NoProofWorkflow(f"build {build} does not run pinwatch's proof workflow")
        raise PinwatchError(f"build {build} did not answer in time; see the workflow {name}")


def _ids(runs: Sequence[Run]) -> list[tuple[str, str]]:
    return [(run.workflow_id, run.run_id) for run in runs]
