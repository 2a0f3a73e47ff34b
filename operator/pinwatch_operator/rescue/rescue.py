"""A whole rescue: select runs, decide about each, prove them in batches, and move those that may go."""

from __future__ import annotations

import asyncio
from dataclasses import dataclass
from pathlib import Path

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCError

from pinwatch_core.progress import Progress
from pinwatch_core.report import Report
from pinwatch_operator.liveness import Liveness
from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.move import Mover, ended, has_landed
from pinwatch_operator.rescue.outcomes import Ending, Outcome, rescue_report
from pinwatch_operator.rescue.proofs import Prover
from pinwatch_operator.rescue.selection import Selection
from pinwatch_operator.rescue.target import Target, activity_queues, find_target
from pinwatch_operator.snapshot.temporal import QueueType, TaskQueue
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.marks import Move, override_text, standing_move
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.concurrency import for_each
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.prover import Proof
from pinwatch_worker.replay.pool import Pool

_BATCH = 100
_PROOFS_PER_RUN = 5
_TROUBLE = (RPCError, Unreadable, PinwatchError)


@dataclass(frozen=True, kw_only=True)
class Settings:
    to: str | None = None
    yes: bool = False
    unproven: bool = False
    allow_drift: bool = False
    wait: float = 60
    concurrency: int = 16
    journal: Path | None = None


@dataclass(frozen=True)
class _Waiting:
    """A run that needs only its proof."""

    run: Run
    earlier: Move | None  # A move of it that was begun and not finished.


async def rescue(
    client: Client, selection: Selection, settings: Settings, local: Pool | None = None
) -> Report:
    """`local` holds the target's code. Without it, the target's workers are asked for the proofs."""
    try:
        target = await find_target(client, selection.deployment, settings.to)
        if selection.build == target.version.build_id:
            raise PinwatchError(f"build {selection.build} would be its own target; name another with --to")
        asked = await selection.asked_for(client, target.version)
        workflow_ids = list(dict.fromkeys([*await selection.half_moved(client, target.version), *asked]))
    except (RPCError, Unreadable) as error:
        raise PinwatchError(f"cannot read {selection.deployment} from Temporal: {error}") from error
    if not workflow_ids and selection.build and selection.build not in target.known_builds:
        raise PinwatchError(
            f"{selection.deployment} has no build {selection.build}, and no run is pinned to it"
        )

    journal = Journal(settings.journal if settings.yes and workflow_ids else None)
    asked_with = {**vars(selection), **vars(settings), "journal": None, "to": target.version.build_id}
    journal.write(
        "begin", namespace=client.namespace, by=client.identity, runs=len(workflow_ids), **asked_with
    )
    with Progress("Moving" if settings.yes else "Proving", len(workflow_ids)) as progress:
        rescuer = _Rescuer(
            client, selection, settings, target, Prover(client, target.version, local), journal, progress
        )
        batches = (workflow_ids[start : start + _BATCH] for start in range(0, len(workflow_ids), _BATCH))
        await for_each(batches, rescuer.batch, at_once=2)  # One is proven while the other moves.
    journal.write("end")
    return rescue_report(rescuer.outcomes, target.version, acted=settings.yes, journal=journal.path)


class _Rescuer:
    def __init__(
        self,
        client: Client,
        selection: Selection,
        settings: Settings,
        target: Target,
        prover: Prover,
        journal: Journal,
        progress: Progress,
    ) -> None:
        self._client, self._selection, self._settings = client, selection, settings
        self._target, self._prover, self._journal, self._progress = target, prover, journal, progress
        self._call = Calls(client, patient=True)
        self._name = target.version.build_id
        self._mover = Mover(target.version, journal, settings.wait)
        self._room = asyncio.Semaphore(settings.concurrency)
        self._served: dict[Version, asyncio.Task[frozenset[str]]] = {}
        self.outcomes: list[Outcome] = []

    async def batch(self, workflow_ids: list[str]) -> None:
        waiting: list[_Waiting] = []

        async def look(workflow_id: str) -> None:
            async with self._room:
                try:
                    found = await self._look(workflow_id)
                except _TROUBLE as error:
                    found = _trouble(workflow_id, "", error)
            if isinstance(found, _Waiting):
                waiting.append(found)
            else:
                self._record(found)

        async def move(item: _Waiting) -> None:
            async with self._room:
                try:
                    self._record(await self._until_settled(item, proofs[item.run.run_id]))
                except _TROUBLE as error:
                    self._record(_trouble(item.run.workflow_id, item.run.run_id, error))

        await for_each(workflow_ids, look, at_once=_BATCH)
        proofs = await self._prover.prove([item.run for item in waiting])
        await for_each(waiting, move, at_once=_BATCH)

    def _record(self, outcome: Outcome) -> None:
        self.outcomes.append(outcome)
        self._journal.write("outcome", **vars(outcome))
        self._progress.advance()

    async def _look(self, workflow_id: str) -> Outcome | _Waiting:
        """All that can be decided before a proof."""
        if not (run := await Run.describe(self._call, workflow_id)):
            return Outcome(
                workflow_id, "", "unknown", f"namespace {self._client.namespace} has no such workflow"
            )
        if not run.open:
            return ended(run, "closed", f"it {run.ending} before it was moved")
        earlier = await standing_move(run)
        if earlier and has_landed(run, earlier):
            if self._settings.yes:
                return await self._mover.finish(run, earlier)
            return ended(run, "would-move", f"it is on {earlier.target}; only its override is left to clear")
        if not earlier and (outcome := self._out_of_scope(run)):
            return outcome
        if obstacle := self._target.obstacle([TaskQueue(run.queue, QueueType.WORKFLOW)]):
            return await self._leave(_Waiting(run, earlier), "refused", obstacle)
        return _Waiting(run, earlier)

    def _out_of_scope(self, run: Run) -> Outcome | None:
        pinned = run.routed_to
        if pinned == self._target.version:
            return ended(run, "moved", f"it was on {self._name} already")
        if not pinned:
            return ended(
                run, "refused", "it is not pinned to a build, so it goes to the current one by itself"
            )
        if pinned.deployment_name != self._selection.deployment:
            return ended(run, "refused", f"it belongs to the deployment {pinned.deployment_name}")
        if self._selection.build not in (None, pinned.build_id):
            return ended(run, "refused", f"it is on {pinned.build_id}, not on {self._selection.build}")
        if run.auto_upgrades and not self._target.is_current:
            return ended(
                run, "refused", f"without its override it would go on from {self._name} to the current build"
            )
        return None

    async def _until_settled(self, item: _Waiting, proof: Proof) -> Outcome:
        for attempt in range(_PROOFS_PER_RUN):
            if attempt:
                proof = (await self._prover.prove([item.run]))[item.run.run_id]
            self._journal.write(
                "proof", workflow_id=item.run.workflow_id, run_id=item.run.run_id, **vars(proof)
            )
            if objection := await self._objection(item, proof):
                return await self._leave(item, *objection)
            if not self._settings.yes:
                return ended(item.run, "would-move", self._plan(item, proof))
            if outcome := await self._mover.move(item.run, item.earlier, proof.last_change or None):
                return outcome
            found = await self._look(item.run.workflow_id)
            if isinstance(found, Outcome):
                return found
            item = found
        return await self._leave(item, "refused", f"it advanced after each of {_PROOFS_PER_RUN} proofs")

    async def _objection(self, item: _Waiting, proof: Proof) -> tuple[Ending, str] | None:
        if proof.verdict == "unknown":
            return "unknown", f"no proof: {proof.message}"
        if proof.verdict == "unavailable" and not self._settings.unproven:
            return "refused", f"{proof.message}; give its code with --workflows or --app, or pass --unproven"
        if proof.verdict == "drift" and not self._settings.allow_drift:
            return (
                "refused",
                f"drift on {self._name}: {proof.message}; if that is intended, pass --allow-drift",
            )
        if proof.verdict not in ("pass", "drift", "unavailable"):
            return "refused", f"it does not replay on {self._name}: {proof.message}"
        if self._target.liveness is not Liveness.ALIVE and not self._prover.heard_from_target:
            return "unknown", f"cannot tell whether build {self._name} has live workers"
        needed = await self._activity_queues(item, proof)
        obstacle = self._target.obstacle(TaskQueue(name, QueueType.ACTIVITY) for name in sorted(needed))
        return ("refused", obstacle) if obstacle else None

    async def _activity_queues(self, item: _Waiting, proof: Proof) -> set[str]:
        used = set(proof.activity_queues)
        if proof.verdict == "unavailable":
            scheduled = (event.activity_task_scheduled_event_attributes for event in await item.run.events())
            used = {activity.task_queue.name for activity in scheduled}
        if not (source := item.run.base):
            return set()
        if source not in self._served:
            self._served[source] = asyncio.create_task(activity_queues(self._client, source))
        # Of a deleted version nothing is known, except that it served the run's own queue.
        return used & (await self._served[source] or {item.run.queue})

    def _plan(self, item: _Waiting, proof: Proof) -> str:
        plan = {
            "pass": f"it replays on {self._name}",
            "drift": f"it replays on {self._name} with drift: {proof.message}",
            "unavailable": f"it would go to {self._name} unproven",
        }[proof.verdict]
        replaced = item.earlier.replaced if item.earlier else override_text(item.run.override)
        return plan + (f"; a person's override ({replaced}) would be removed" if replaced else "")

    async def _leave(self, item: _Waiting, ending: Ending, why: str) -> Outcome:
        """A run that may not go must not keep the override of an earlier attempt."""
        now = await item.run.again() or item.run
        if item.earlier and self._settings.yes:
            return await self._mover.put_back(now, item.earlier, why)
        if not now.open and now.status != "continued as new":
            return ended(now, "closed", f"it {now.ending} before it was moved")
        return ended(item.run, ending, why)


def _trouble(workflow_id: str, run_id: str, error: Exception) -> Outcome:
    return Outcome(workflow_id, run_id, "unknown", f"{error}; run the rescue again to finish")
