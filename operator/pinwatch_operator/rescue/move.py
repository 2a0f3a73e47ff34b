"""Move one run: set the override, wake it if idle, see a task complete on the target, clear the override.

Cleared too early, the override would send the run back to its old build. Left in place, it would pass to
children and later runs and block their upgrades. Each step can be repeated, so a killed rescue can be rerun,
and two rescues to one target can work on the same run.
"""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from temporalio.api.history.v1 import HistoryEvent
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCStatusCode

from pinwatch_operator.rescue.aftermath import surprise, task_failure
from pinwatch_operator.rescue.heirs import release
from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.outcomes import Outcome, ended
from pinwatch_operator.rescue.pace import Pace
from pinwatch_operator.rescue.plan import Plan
from pinwatch_operator.rescue.settings import RescueSettings
from pinwatch_operator.rescue.wake import MOST_WAKES, DoesNotReplay, takes_any_update, wake
from pinwatch_operator.rescue.watching import LONGEST_ATTEMPT, after_attempt, current, watch
from pinwatch_operator.temporal.calls import Unreadable
from pinwatch_operator.temporal.marks import (
    IDENTITY,
    MarkedMove,
    mark,
    override_from,
    override_text,
    standing_move,
)
from pinwatch_operator.temporal.runs import Run, pin, pinned_version
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.history.facts import last_change
from pinwatch_worker.replay.rehearsal.recorded import first_task_after, has_news

# Trying again would get the same answer.
_FOR_GOOD = (
    RPCStatusCode.INVALID_ARGUMENT,
    RPCStatusCode.FAILED_PRECONDITION,
    RPCStatusCode.PERMISSION_DENIED,
    RPCStatusCode.UNIMPLEMENTED,
)


def has_landed(run: Run, move: MarkedMove, events: Sequence[HistoryEvent]) -> bool:
    """An heir was born on the target. A run that a worker has failed may have no build on record."""
    if move.inherited or run.base == Version(move.deployment, move.target):
        return True
    return not run.open and first_task_after(events, move.event) is not None


@dataclass
class Mover:
    target: Version
    takes_all: str | None  # The build that runs go to if they are not pinned.
    settings: RescueSettings
    journal: Journal
    pace: Pace
    _said_why_it_waits: bool = False

    async def move(self, run: Run, earlier: MarkedMove | None, plan: Plan) -> Outcome | None:
        """None if the run is no longer as it was planned for, and needs a new look."""
        now = await current(run)
        if (now.status, now.override, now.base) != (run.status, run.override, run.base):
            return None
        if now.length != run.length and last_change(await run.events()) > plan.proven:
            return None
        source = earlier.source if earlier else (run.routed_to or self.target).build_id
        replaced = earlier.replaced if earlier else override_text(run.override)
        move = MarkedMove(self.target.deployment_name, source, self.target.build_id, now.length + 1, replaced)
        self.journal.note("set-override", run, source=source, target=move.target, replaced=replaced)
        try:
            await run.set_override(pin(self.target), mark(source, replaced))
            if earlier:
                # An old worker that has finished a task since the override would get all the rest too.
                await run.leave_worker()
            return await self._see_through(now, move, plan)
        except DoesNotReplay as error:
            why = f"it does not replay on {move.target}: {error}"
        except Unreadable as error:
            if error.status not in _FOR_GOOD:
                raise
            why = f"the server refused a step of the move: {error}"
        now = await current(run)
        if now.open and not earlier and now.override == run.override:
            return ended(run, "refused", why)
        return await self.put_back(now, move, why)

    async def _see_through(self, before: Run, move: MarkedMove, plan: Plan) -> Outcome | None:
        now = await current(before)
        events: Sequence[HistoryEvent] = ()
        if now.task_in_flight and (standing := await standing_move(now)) and standing.held_back:
            async with self.pace.aside():
                await self.outwait(now)
        # If nothing has happened but the override, there is no need to read the history before the wake.
        untouched = not now.task_attempt and now.length == move.event and now.routed_to == self.target
        if untouched and now.base != self.target and not await self._wake(now, move, plan, 0):
            return self._redirected(now, move)
        wakes = 1
        async for now in watch(before, self.settings.wait):
            if pinned_version(now.override) != self.target:
                return await self._taken_over(now, move, plan)
            # A history also lists a task that the server may yet forget, so it can get shorter.
            if now.length != len(events):
                events = await now.events()
            if not (standing := await standing_move(now, events)) or standing.held_back:
                if now.open:
                    continue
                return None
            if has_landed(now, standing, events):
                # A local activity that the rehearsal did not rule out carries on in the next task.
                if (
                    plan.evidence != "rehearsal"
                    and now.task_attempt == 1
                    and not has_news(events, standing.event)
                ):
                    continue
                return await self.finish(now, standing, events, plan)
            if not now.open:
                await release(now, events, self.journal, self.settings.wait)
                by_itself = last_change(events[: standing.event]) > plan.proven
                return (
                    None
                    if by_itself
                    else ended(now, "closed", f"it {now.ending} during the move", alarming=True)
                )
            if failure := task_failure(events[standing.event :]):
                return await self.put_back(now, standing, f"its task failed on {move.target}: {failure}")
            if not now.task_attempt and len(events) == now.length:
                if last_change(events) > plan.proven:
                    return None
                if not await self._wake(now, standing, plan, wakes):
                    return self._redirected(now, standing)
                wakes += 1
        why = f"no task completed on {move.target} within {self.settings.wait:g} s"
        return await self.put_back(now, await standing_move(now) or move, why)

    async def outwait(self, run: Run) -> Run:
        """Waits for the attempt in flight to end, since the server holds new events back until then."""
        now = await after_attempt(run, 2)
        if now.task_started == run.task_started and not self._said_why_it_waits:
            self._said_why_it_waits = True
            print(
                f"A task is in flight on the old build (attempt {run.task_attempt}). The move goes on when "
                "that attempt ends, which for a task that keeps failing can take 12 minutes.",
                file=sys.stderr,
            )
        now = await after_attempt(run, LONGEST_ATTEMPT)
        if now.task_started == run.task_started:
            raise PinwatchError(
                "its task in flight has not ended, so the server still holds the override back"
            )
        return now

    async def _wake(self, run: Run, move: MarkedMove, plan: Plan, earlier_wakes: int) -> bool:
        """Whether it was woken."""
        if plan.wake == "no" or earlier_wakes >= MOST_WAKES:
            return False
        if plan.wake != "yes":
            seen = await takes_any_update(run)
            if seen or (seen is None and plan.wake == "if told"):
                return False
        self.journal.note("wake", run)
        try:
            await wake(run, self.target, mark(move.source, move.replaced))
        except Unreadable:
            # The server also turns the update away when its task fails. The history will say why.
            if (now := await current(run)).open and not now.task_attempt:
                raise
        return True

    def _redirected(self, run: Run, move: MarkedMove) -> Outcome:
        return ended(
            run,
            "redirected",
            f"an override sends it to {move.target}; it was not woken, because its code might notice, so run "
            f"the rescue again after its next task to clear the override{_replaced(move)}",
        )

    async def _taken_over(self, run: Run, move: MarkedMove, plan: Plan) -> Outcome | None:
        """Someone else has changed the override. Changing it back would start a fight."""
        if run.override:
            return ended(
                run, "unknown", f"another rescue or a person has sent it to {override_text(run.override)}"
            )
        if run.base == self.target:
            return await self.finish(run, move, await run.events(), plan)
        return None

    async def finish(
        self, run: Run, move: MarkedMove, events: Sequence[HistoryEvent], plan: Plan | None = None
    ) -> Outcome:
        if self.would_stray(run, move):
            return ended(
                run,
                "redirected",
                f"it is on {move.target}, which declares it auto-upgrading; the override stays, or it would "
                f"follow the current build; run the rescue again once {move.target} is current, with no ramp",
                alarming=True,
            )
        await release(run, events, self.journal, self.settings.wait)
        task = None if move.inherited else first_task_after(events, move.event)
        wrong = task and surprise(task, plan, allow_drift=self.settings.allow_drift)
        message = f"moved to {move.target}" + ("" if run.open else f", where it then {run.ending}")
        message += (f"; {wrong}" if wrong else "") + _replaced(move)
        return ended(run, "moved", message, alarming=bool(wrong) or run.status in ("failed", "terminated"))

    def would_stray(self, run: Run, move: MarkedMove) -> bool:
        return run.open and run.auto_upgrades and not move.inherited and self.takes_all != move.target

    async def put_back(self, run: Run, move: MarkedMove, why: str) -> Outcome:
        self.journal.note("put-back", run, why=why, restored=move.replaced)
        await run.set_override(override_from(move.replaced), IDENTITY)
        # A task that the target has begun may yet complete there.
        now = await after_attempt(await current(run), self.settings.wait)
        events = await now.events()
        if not move.held_back and has_landed(now, move, events):
            # The override is set again, so that finishing clears it from the heirs too, or keeps it.
            await now.set_override(
                pin(Version(move.deployment, move.target)), mark(move.source, move.replaced)
            )
            return await self.finish(await current(run), move, events)
        if not now.open:
            return ended(run, "closed", f"it {now.ending} during the move, after {why}", alarming=True)
        restored = f", with its earlier override ({move.replaced})" if move.replaced else ""
        home = now.routed_to.build_id if now.routed_to else "no pinned build"
        return ended(run, "rolled-back", f"{why}; it is back on {home}{restored}")


def _replaced(move: MarkedMove) -> str:
    return f"; a person's override ({move.replaced}) was removed" if move.replaced else ""
