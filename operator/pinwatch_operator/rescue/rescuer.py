"""One run's way through a rescue: look at it, prove it, plan, wait for its turn, move it.

Until its turn nothing is written to it. If it changes on the way, it starts again from the look.
"""

import asyncio
from dataclasses import dataclass, replace

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.liveness import Liveness
from pinwatch_operator.rescue.aftermath import trouble_since
from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.move import Mover, has_landed
from pinwatch_operator.rescue.outcomes import Ending, Outcome, ended
from pinwatch_operator.rescue.pace import Pace
from pinwatch_operator.rescue.plan import Declined, Plan, Planner
from pinwatch_operator.rescue.proofs import Prover
from pinwatch_operator.rescue.room import Room
from pinwatch_operator.rescue.selection import Selection
from pinwatch_operator.rescue.settings import RescueSettings
from pinwatch_operator.rescue.target import Target, activity_queues
from pinwatch_operator.rescue.watching import after_attempt, current, watch
from pinwatch_operator.snapshot.temporal import QueueType, TaskQueue
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import MarkedMove, override_text, standing_move
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.errors import PinwatchError

_PROOFS_PER_RUN = 5
# How long the first run of a kind is watched after its move, if it is busy, before others follow it.
_WATCH_SECONDS = 2
_HELD_EVENTS = (
    "its task is in flight, and events that the server holds back until that ends were not rehearsed"
)


@dataclass(frozen=True)
class _Candidate:
    """A run that needs only its proof."""

    run: Run
    earlier: MarkedMove | None  # A move of it that was begun and not finished.
    events_held: bool = False


class Rescuer:
    def __init__(
        self,
        call: Calls,
        selection: Selection,
        settings: RescueSettings,
        target: Target,
        prover: Prover,
        journal: Journal,
    ) -> None:
        self._call, self._selection, self._settings = call, selection, settings
        self._target, self._name, self._journal = target, target.version.build_id, journal
        self.pace, self.room = Pace(settings.concurrency), Room(call, settings.history_limit)
        self._prover = prover
        self._planner = Planner(settings, self._name, target.takes_all == self._name)
        self._mover = Mover(target.version, target.takes_all, settings, journal, self.pace)
        self._reading = asyncio.Semaphore(settings.concurrency)
        self._served: dict[Version, asyncio.Task[frozenset[str]]] = {}
        self._moved: dict[str, Run] = {}  # By run id, each as it was before.

    async def settle(self, workflow_id: str) -> Outcome:
        run_id = ""
        try:
            for _ in range(_PROOFS_PER_RUN):
                if isinstance(item := await self._look(workflow_id), Outcome):
                    return item
                run_id = item.run.run_id
                if outcome := await self._attempt(item):
                    return outcome
            if isinstance(item := await self._look(workflow_id), Outcome):
                return item
            return await self._leave(item, "refused", f"it advanced after each of {_PROOFS_PER_RUN} proofs")
        except PinwatchError as error:
            return Outcome(workflow_id, run_id, "unknown", f"{error}; run the rescue again to finish")

    async def _look(self, workflow_id: str) -> Outcome | _Candidate:
        """All that can be decided before a proof."""
        async with self._reading:
            run = await Run.describe(self._call, workflow_id)
        if not run:
            namespace = self._call.client.namespace
            return Outcome(workflow_id, "", "unknown", f"namespace {namespace} has no such workflow")
        started = run.task_started
        if self._settings.yes:  # Events that arrive during a task enter the history only when it ends.
            run = await after_attempt(run, self._settings.wait)
        async with self._reading:
            events = await run.events() if run.override else ()
            earlier = await standing_move(run, events)
        if earlier and earlier.held_back:
            if not self._settings.yes:
                why = (
                    f"an override for {earlier.target} waits for its task in flight to end; --yes finishes it"
                )
                return ended(run, "unknown", why)
            await self._mover.outwait(run)
            return await self._look(workflow_id)
        if earlier and has_landed(run, earlier, events):
            onward = run.open and earlier.target != self._name and not self._selection.build
            if self._settings.yes and not (onward and self._mover.would_stray(run, earlier)):
                outcome = await self._mover.finish(run, earlier, events)
                if onward and not outcome.alarming:
                    return await self._look(workflow_id)
                return self._counted(outcome) if run.open else outcome
            if not onward:
                if not run.open:
                    return ended(run, "closed", f"it {run.ending} on {earlier.target}")
                return ended(
                    run, "would-move", f"it is on {earlier.target}; only its override is left to clear"
                )
            earlier = None  # That move is over. This one starts from where it ended.
        if not run.open:
            there = f"on {self._name}" if run.base == self._target.version else "before it was moved"
            return ended(run, "closed", f"it {run.ending} {there}")
        if not earlier and (elsewhere := self._out_of_scope(run)):
            return elsewhere
        item = _Candidate(run, earlier, events_held=bool(started) and run.task_started == started)
        if run.status != "running":
            return await self._leave(item, "refused", f"it is {run.status}; let it run, then rescue it")
        if obstacle := self._target.obstacle([TaskQueue(run.queue, QueueType.WORKFLOW)]):
            return await self._leave(item, "refused", obstacle)
        return item

    def _out_of_scope(self, run: Run) -> Outcome | None:
        pinned = run.routed_to
        if pinned == self._target.version:
            if run.override:
                return ended(run, "moved", f"a person's override sends it to {self._name} already")
            return ended(run, "moved", f"it was on {self._name} already")
        if not pinned:
            return ended(
                run, "refused", "it is not pinned to a build, so it goes to the current one by itself"
            )
        if pinned.deployment_name != self._selection.deployment:
            return ended(run, "refused", f"it belongs to the deployment {pinned.deployment_name}")
        if self._selection.build not in (None, pinned.build_id):
            return ended(run, "refused", f"it is on {pinned.build_id}, not on {self._selection.build}")
        return None

    async def _attempt(self, item: _Candidate) -> Outcome | None:
        """None if the run has changed since it was looked at."""
        if self.pace.casualty:
            return await self._not_started(item, self.pace.casualty)
        plan = await self._plan(item)
        if isinstance(plan, Declined):
            now = await current(item.run)
            if now.status != item.run.status or now.base != item.run.base:
                return None
            return await self._leave(item, plan.ending, plan.why)
        gaps = "".join(f"; {gap}" for gap in (*plan.gaps, *[_HELD_EVENTS] * item.events_held))
        if not self._settings.yes:
            replaced = item.earlier.replaced if item.earlier else override_text(item.run.override)
            removal = f"; a person's override ({replaced}) would be removed" if replaced else ""
            return ended(item.run, "would-move", plan.text + gaps + removal)
        async with self.pace.turn(plan.kind) as first:
            if self.pace.casualty:
                return await self._not_started(item, self.pace.casualty)
            outcome = await self._move(item, plan, first)
        if outcome and outcome.outcome in ("moved", "redirected"):
            gaps = "; there was no proof" if plan.evidence == "none" else gaps
            return replace(outcome, message=outcome.message + gaps)
        return outcome

    async def _plan(self, item: _Candidate) -> Plan | Declined:
        run = item.run
        proof = await self._prover.prove(run)
        self._journal.note("proof", run, **vars(proof))
        async with self._reading:
            events = () if proof.rehearsal else await run.events()
        own_queues = await self._own_queues(run)
        plan = self._planner.plan(run, proof, events, own_queues)
        if isinstance(plan, Declined):
            return plan
        if self._target.liveness is not Liveness.ALIVE and not self._prover.heard_from_target:
            return Declined("unknown", f"cannot tell whether build {self._name} has live workers")
        needed = (TaskQueue(name, QueueType.ACTIVITY) for name in sorted(plan.activity_queues & own_queues))
        obstacle = self._target.obstacle(needed) or await self.room.lack(run)
        return Declined("refused", obstacle) if obstacle else plan

    async def _own_queues(self, run: Run) -> frozenset[str]:
        """The activity queues whose work moves with the run. Others belong to other workers."""
        versions = [self._target.version, *filter(None, [run.base])]
        for version in versions:
            if version not in self._served:
                self._served[version] = asyncio.create_task(activity_queues(self._call, version))
        target, *source = [await self._served[version] for version in versions]
        # Of a deleted version nothing is known, except that it served the run's own queue.
        return target.union(*(queues or {run.queue} for queues in source))

    async def _move(self, item: _Candidate, plan: Plan, first: bool) -> Outcome | None:
        try:
            if not (outcome := await self._mover.move(item.run, item.earlier, plan)):
                return None
            if outcome.outcome == "moved" and first and not outcome.alarming:
                async for now in watch(item.run, _WATCH_SECONDS):
                    outcome = _with_trouble(outcome, item.run, now, self._name)
                    if outcome.alarming or not (now.open and (now.task_attempt or now.activities)):
                        break
        except PinwatchError as error:
            outcome = ended(item.run, "unknown", f"{error}; run the rescue again to finish")
            if first:  # Nothing shows yet that runs of its kind come to no harm.
                self.pace.stop(outcome)
        if outcome.outcome == "moved":
            self._moved[item.run.run_id] = item.run
        # A person who names a run, and accepts that it will fail, has not lost it by surprise.
        if plan.task.does("fail") and self._selection.workflow_ids and outcome.outcome == "moved":
            return outcome
        if outcome.outcome == "moved" and not outcome.alarming:
            self.pace.succeeded(plan.kind)
        return self._counted(outcome)

    def _counted(self, outcome: Outcome) -> Outcome:
        if outcome.alarming or outcome.outcome == "rolled-back":
            self.pace.stop(outcome)
        return outcome

    async def _not_started(self, item: _Candidate, casualty: Outcome) -> Outcome:
        return await self._leave(
            item, "refused", f"not started: the rescue stopped at {casualty.workflow_id}"
        )

    async def _leave(self, item: _Candidate, ending: Ending, why: str) -> Outcome:
        """A run that may not go must not keep the override of an earlier attempt."""
        if item.earlier and self._settings.yes:
            return await self._mover.put_back(item.run, item.earlier, why)
        return ended(item.run, ending, why)

    async def confirm(self, outcome: Outcome) -> Outcome:
        """Looks once more at a run that was moved, since it may have failed or been moved again by now."""
        if outcome.alarming or not (before := self._moved.get(outcome.run_id)):
            return outcome
        try:
            # Another rescue to the same build may be about to clear an override of its own.
            async for now in watch(before, self._settings.wait):
                if not (now.open and now.override and now.routed_to == self._target.version):
                    break
        except PinwatchError as error:
            return ended(before, "unknown", f"it was moved to {self._name}, but then: {error}")
        if now.open and (now.override or now.routed_to not in (None, self._target.version)):
            place = override_text(now.override) or (now.base and now.base.build_id)
            return ended(
                now, "unknown", f"it was moved to {self._name}, but someone has since sent it to {place}"
            )
        return _with_trouble(outcome, before, now, self._name)


def _with_trouble(outcome: Outcome, before: Run, now: Run, target: str) -> Outcome:
    trouble = trouble_since(before, now, target)
    return replace(outcome, message=f"{outcome.message}; {trouble}", alarming=True) if trouble else outcome
