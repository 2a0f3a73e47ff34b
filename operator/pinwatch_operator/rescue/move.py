"""Move one proven run: set the override, wake it, see a task complete on the target, clear the override.

Cleared too early, the override would send the run back to its old build. Left in place, it would pass to
children and later runs and block their upgrades. Each step can be repeated, so a killed rescue can be rerun.
"""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from dataclasses import dataclass

from temporalio.api.enums.v1 import WorkflowTaskFailedCause
from temporalio.api.history.v1 import HistoryEvent
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.outcomes import Ending, Outcome
from pinwatch_operator.temporal.marks import IDENTITY, Move, mark, override_from, override_text, standing_move
from pinwatch_operator.temporal.runs import Run, pin
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.history.facts import last_change

# The server retries the task at once after these, and they say nothing about the code.
_HARMLESS_FAILURES = {
    WorkflowTaskFailedCause.Value(f"WORKFLOW_TASK_FAILED_CAUSE_{name}")
    for name in (
        "UNHANDLED_COMMAND",
        "RESET_STICKY_TASK_QUEUE",
        "FORCE_CLOSE_COMMAND",
        "FAILOVER_CLOSE_COMMAND",
    )
}


def ended(run: Run, ending: Ending, message: str, *, alarming: bool = False) -> Outcome:
    return Outcome(run.workflow_id, run.run_id, ending, message, alarming)


def has_landed(run: Run, move: Move) -> bool:
    """A run that inherited the override was born on the target."""
    return move.inherited or run.base == Version(move.deployment, move.target)


@dataclass(frozen=True)
class Mover:
    target: Version
    journal: Journal
    patience: float  # Seconds to wait for each thing that the server or a worker must do.

    async def move(self, run: Run, earlier: Move | None, proven: int | None) -> Outcome | None:
        """None if the run has advanced past event `proven`, or has become another, and needs a new look."""
        now = await run.again()
        if not now or not now.open or now.override != run.override:
            return None
        if proven and now.length != run.length and last_change(await run.events()) > proven:
            return None
        source = earlier.source if earlier else (run.routed_to or self.target).build_id
        replaced = earlier.replaced if earlier else override_text(run.override)
        self._note("set-override", run, source=source, target=self.target.build_id, replaced=replaced)
        await run.set_override(pin(self.target), mark(source, replaced))

        woken, seen_length, move = False, 0, None
        async for now in self._watch(run):
            if now.length != seen_length:
                seen_length, events = now.length, await run.events()
                move = await standing_move(now, events)
            if not move or move.target != self.target.build_id:
                if not now.open:
                    return None
                continue  # While a task is in flight, the server holds the override's event back.
            if has_landed(now, move):
                return await self.finish(now, move, events)
            if not now.open:
                await self._release(now)
                return None
            if failure := _failure(events[move.event :]):
                return await self.put_back(now, move, f"its task failed on {move.target}: {failure}")
            if not woken:
                if proven and last_change(events[: move.event]) > proven:
                    return None
                self._note("wake", run)
                await run.wake(IDENTITY)
                woken = True
        if not move:
            raise PinwatchError("the override did not reach its history in time, or someone else changed it")
        return await self.put_back(
            run, move, f"no task completed on {move.target} within {self.patience:g} s"
        )

    async def finish(self, run: Run, move: Move, events: Sequence[HistoryEvent] | None = None) -> Outcome:
        await self._release(run, events)
        message = f"moved to {move.target}" + ("" if run.open else f", where it then {run.ending}")
        if move.replaced:
            message += f"; a person's override ({move.replaced}) was removed"
        return ended(run, "moved", message, alarming=run.status == "failed")

    async def put_back(self, run: Run, move: Move, why: str) -> Outcome:
        self._note("put-back", run, why=why, restored=move.replaced)
        await run.set_override(override_from(move.replaced), IDENTITY)
        now = run
        async for now in self._watch(run):  # A task that the target has begun may yet complete there.
            if not now.task_in_flight:
                break
        if has_landed(now, move):
            if move.replaced:
                await run.set_override(None, IDENTITY)
            return await self.finish(now, move)
        if not now.open:
            return ended(run, "closed", f"it {now.ending} during the move, after {why}", alarming=True)
        restored = f", with its earlier override ({move.replaced})" if move.replaced else ""
        return ended(run, "rolled-back", f"{why}; it is back on {move.source}{restored}")

    async def _release(self, run: Run, events: Sequence[HistoryEvent] | None = None) -> None:
        """Heirs go first, so that after a crash the run that leads to them is still marked."""
        released: set[tuple[str, str]] = set()
        await self._release_heirs(run, events or await run.events(), released)
        if run.open and run.override:
            self._note("clear-override", run)
            await run.set_override(None, IDENTITY)
        async for _ in self._pauses():
            events = await run.events()
            await self._release_heirs(run, events, released)
            if not (run.open and _child_is_starting(events)):
                return

    async def _release_heirs(
        self, run: Run, events: Sequence[HistoryEvent], done: set[tuple[str, str]]
    ) -> None:
        for ids in set(_heirs(run.workflow_id, events)) - done:
            done.add(ids)
            heir = await Run.describe(run.call, *ids)
            if heir and (move := await standing_move(heir)) and move.inherited:
                await self._release(heir)

    async def _watch(self, run: Run) -> AsyncIterator[Run]:
        async for _ in self._pauses():
            if not (now := await run.again()):
                raise PinwatchError("it was deleted during the move")
            yield now

    async def _pauses(self) -> AsyncIterator[None]:
        deadline, pause = time.monotonic() + self.patience, 0.05
        while True:
            yield
            if time.monotonic() > deadline:
                return
            await asyncio.sleep(pause)
            pause = min(1.0, pause * 1.5)

    def _note(self, step: str, run: Run, **fields: str) -> None:
        self.journal.write(step, workflow_id=run.workflow_id, run_id=run.run_id, **fields)


def _failure(events: Sequence[HistoryEvent]) -> str | None:
    for event in events:
        failed = event.workflow_task_failed_event_attributes
        if event.HasField("workflow_task_failed_event_attributes") and failed.cause not in _HARMLESS_FAILURES:
            cause = WorkflowTaskFailedCause.Name(failed.cause).removeprefix("WORKFLOW_TASK_FAILED_CAUSE_")
            return failed.failure.message[:300] or cause.lower().replace("_", " ")
    return None


def _heirs(workflow_id: str, events: Sequence[HistoryEvent]) -> Iterator[tuple[str, str]]:
    """Children and the next run, from the first time that the run had an override."""
    overridden = False
    for event in events:
        body = getattr(event, event.WhichOneof("attributes") or "event_id")
        if event.HasField("child_workflow_execution_started_event_attributes"):
            if overridden:
                yield body.workflow_execution.workflow_id, body.workflow_execution.run_id
        elif next_run := getattr(body, "new_execution_run_id", ""):
            yield workflow_id, next_run
        elif hasattr(body, "versioning_override"):
            overridden |= body.HasField("versioning_override")


def _child_is_starting(events: Sequence[HistoryEvent]) -> bool:
    asked = sum(
        event.HasField("start_child_workflow_execution_initiated_event_attributes") for event in events
    )
    answered = sum(
        event.HasField("child_workflow_execution_started_event_attributes")
        or event.HasField("start_child_workflow_execution_failed_event_attributes")
        for event in events
    )
    return asked > answered
