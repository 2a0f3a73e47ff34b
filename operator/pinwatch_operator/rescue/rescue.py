"""A whole rescue: select the runs, take each through its steps, and check at the end where they all are."""

from temporalio.client import Client

from pinwatch_core.progress import Progress
from pinwatch_core.report import Report
from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.outcomes import Outcome, rescue_report
from pinwatch_operator.rescue.proofs import Prover, StartCode
from pinwatch_operator.rescue.rescuer import Rescuer
from pinwatch_operator.rescue.selection import Selection
from pinwatch_operator.rescue.settings import RescueSettings
from pinwatch_operator.rescue.target import find_target
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_worker.concurrency import for_each
from pinwatch_worker.errors import PinwatchError

# Most of these only wait: for a proof, for their turn, or for a failing task's attempt to end.
_RUNS_IN_HAND = 1000


async def rescue(
    client: Client,
    selection: Selection,
    settings: RescueSettings,
    code: StartCode | None = None,
    fallback: StartCode | None = None,
) -> Report:
    """Without `code`, the target's workers give the proofs. If they have none, `fallback` is used."""
    call = Calls(client, patient=True)
    try:
        if why := (await call.learn_abilities()).rescue_obstacle:
            raise PinwatchError(why)
        target = await find_target(call, selection.deployment, settings.to)
        if selection.build == target.version.build_id:
            raise PinwatchError(f"build {selection.build} would be its own target; name another with --to")
        # In this order, a run that another rescue begins to move meanwhile is in one list or the other.
        asked = await selection.asked_for(client, target.version)
        workflow_ids = list(dict.fromkeys([*await selection.half_moved(client, target.version), *asked]))
    except Unreadable as error:
        raise PinwatchError(f"cannot read {selection.deployment} from Temporal: {error}") from error
    if not workflow_ids and selection.build and selection.build not in target.known_builds:
        raise PinwatchError(
            f"{selection.deployment} has no build {selection.build}, and no run is pinned to it"
        )

    prover = Prover(call, target.version, await code(target.version) if code else None, fallback)
    journal = Journal(settings.journal if settings.yes and workflow_ids else None)
    asked_with = {**vars(selection), **vars(settings), "journal": None, "to": target.version.build_id}
    journal.write(
        "begin", namespace=client.namespace, by=client.identity, runs=len(workflow_ids), **asked_with
    )
    rescuer = Rescuer(call, selection, settings, target, prover, journal)
    outcomes: dict[str, Outcome] = {}

    def record(workflow_id: str, outcome: Outcome) -> None:
        if outcome != outcomes.get(workflow_id):
            outcomes[workflow_id] = outcome
            journal.write("outcome", **vars(outcome))

    async def settle(workflow_id: str) -> None:
        record(workflow_id, await rescuer.settle(workflow_id))
        progress.advance()

    async def confirm(workflow_id: str) -> None:
        record(workflow_id, await rescuer.confirm(outcomes[workflow_id]))

    try:
        with Progress("Moving" if settings.yes else "Proving", len(workflow_ids)) as progress:
            await for_each(workflow_ids, settle, at_once=_RUNS_IN_HAND)
    finally:
        await rescuer.room.close()
    if settings.yes:
        await for_each(workflow_ids, confirm, at_once=settings.concurrency)
    journal.write("end")
    return rescue_report(
        list(outcomes.values()),
        target.version,
        acted=settings.yes,
        journal=journal.path,
        casualty=rescuer.pace.casualty,
    )
