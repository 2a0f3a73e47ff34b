"""Get each run's proof: from code at hand, or from the target's workers, many runs to a question."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.rescue.asking import CannotProve, ask
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.prover import Proof, Rehearsals

_RUNS_PER_QUESTION = 100
_QUESTIONS_AT_ONCE = 2  # The worker replays for one while it downloads for the other.
_GATHERING_SECONDS = 0.05

# Starts runners with the code of a build.
StartCode = Callable[[Version], Awaitable[Rehearsals]]


class Prover:
    """Proves on `local` if it is given. `fallback` is for a target whose workers cannot give a proof."""

    def __init__(
        self, call: Calls, target: Version, local: Rehearsals | None, fallback: StartCode | None
    ) -> None:
        self._call, self._target, self._local = call, target, local
        self._fallback, self._falling_back = fallback, asyncio.Lock()
        self._turns = asyncio.Semaphore(_QUESTIONS_AT_ONCE)
        self._unasked: dict[str, list[tuple[Run, asyncio.Future[Proof]]]] = defaultdict(list)
        self._greeted: dict[str, asyncio.Task[None]] = {}
        # By queue. After one question has failed, others would only wait as long for the same cause.
        self._failed: dict[str, Proof] = {}
        self.heard_from_target = False

    async def prove(self, run: Run) -> Proof:
        if run.queue not in self._greeted:
            self._greeted[run.queue] = asyncio.create_task(self._greet(run.queue))
        await self._greeted[run.queue]
        unasked = self._unasked[run.queue]
        proof: asyncio.Future[Proof] = asyncio.get_running_loop().create_future()
        unasked.append((run, proof))
        # The first of each hundred asks for them all.
        if len(unasked) == 1:
            await self._ask_for_those_waiting(run.queue, unasked)
        elif len(unasked) == _RUNS_PER_QUESTION:
            del self._unasked[run.queue]
        return await proof

    async def _ask_for_those_waiting(
        self, queue: str, group: list[tuple[Run, asyncio.Future[Proof]]]
    ) -> None:
        async with self._turns:
            await asyncio.sleep(_GATHERING_SECONDS)
            if self._unasked[queue] is group:
                del self._unasked[queue]
            proofs = await self._ask(queue, [run for run, _ in group])
        for run, proof in group:
            proof.set_result(proofs.get(run.run_id) or self._failed[queue])

    async def _greet(self, queue: str) -> None:
        """Asks about no runs, so that a worker without the proof workflow gets only one to fail on."""
        await self._ask(queue, [])
        lack = self._failed.get(queue)
        if self._fallback and lack and lack.verdict == "unavailable":
            try:
                async with self._falling_back:
                    self._local = self._local or await self._fallback(self._target)
                del self._failed[queue]
            except PinwatchError as error:
                self._failed[queue] = Proof(
                    "unavailable", f"{lack.message}, and its image could not be run here: {error}"
                )

    async def _ask(self, queue: str, runs: list[Run]) -> dict[str, Proof]:
        if queue not in self._failed:
            try:
                if self._local:
                    ids = [(run.workflow_id, run.run_id) for run in runs]
                    return await self._local.prove(self._call.client, ids)
                proofs = await ask(self._call, self._target, queue, runs)
                self.heard_from_target = True
                return proofs
            except PinwatchError as error:
                # Once a build has answered, nothing that goes wrong later means that it has no proof to give.
                lacks = isinstance(error, CannotProve) and not runs
                self.heard_from_target |= lacks
                self._failed[queue] = Proof("unavailable" if lacks else "unknown", str(error))
        return {}
