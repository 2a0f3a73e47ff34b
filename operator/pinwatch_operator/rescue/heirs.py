"""Clear rescue's override from a run, and from the children and later runs that inherited it."""

from collections import Counter
from collections.abc import Iterator, Sequence

from temporalio.api.history.v1 import HistoryEvent

from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.watching import pauses
from pinwatch_operator.temporal.marks import IDENTITY, standing_move
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.replay.history.facts import attributes, kind_of


async def release(run: Run, events: Sequence[HistoryEvent], journal: Journal, patience: float) -> None:
    """Heirs are cleared first, so that after a crash the run that leads to them is still marked."""
    done: set[tuple[str, str]] = set()

    async def release_heirs() -> None:
        for ids in set(_heirs(run.workflow_id, events)) - done:
            done.add(ids)
            if (heir := await Run.describe(run.call, *ids)) and heir.override:
                own = await heir.events()
                if (move := await standing_move(heir, own)) and move.inherited:
                    await release(heir, own, journal, patience)

    await release_heirs()
    if run.open and run.override:
        journal.note("clear-override", run)
        await run.set_override(None, IDENTITY)
    async for _ in pauses(patience):  # The run may have had more heirs since its events were read.
        events = await run.events()
        await release_heirs()
        if not (run.open and _child_is_starting(events)):
            return


def _heirs(workflow_id: str, events: Sequence[HistoryEvent]) -> Iterator[tuple[str, str]]:
    """Children and the next run, from the first time that the run had an override."""
    overridden = False
    for event in events:
        body = attributes(event)
        if event.HasField("child_workflow_execution_started_event_attributes"):
            if overridden:
                yield body.workflow_execution.workflow_id, body.workflow_execution.run_id
        elif next_run := getattr(body, "new_execution_run_id", ""):
            yield workflow_id, next_run
        elif hasattr(body, "versioning_override"):
            overridden |= body.HasField("versioning_override")


def _child_is_starting(events: Sequence[HistoryEvent]) -> bool:
    seen = Counter(map(kind_of, events))
    answered = seen["child_workflow_execution_started"] + seen["start_child_workflow_execution_failed"]
    return seen["start_child_workflow_execution_initiated"] > answered
