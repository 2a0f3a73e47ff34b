"""Ask the target's workers for proofs, through a workflow pinned to their build.

The workflow is watched while it works. If it fails, or its worker goes quiet, the cause is reported at once,
and the workflow is ended so that it does not go on failing on the team's workers.
"""

import contextlib
import time
from collections.abc import Sequence

from temporalio.api.failure.v1 import Failure
from temporalio.api.history.v1 import HistoryEvent
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.rescue.aftermath import task_failure
from pinwatch_operator.rescue.room import end_own_workflow, start_own_workflow
from pinwatch_operator.rescue.watching import pauses
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.runs import Run, pin
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.proof import ANSWER_SIGNAL, PROOF_ACTIVITY, PROOF_TIMEOUT, from_header, to_header
from pinwatch_worker.prover import Proof, proofs_in
from pinwatch_worker.replay.history.facts import attributes, causes, kind_of
from pinwatch_worker.replay.protocol import PROOF_WORKFLOW

# A worker that is proving shows it at least every 24 s: the SDK sends one heartbeat in 0.8 of their timeout.
SILENT_SECONDS = 45.0
_LONGEST_PAUSE = 0.2


class CannotProve(PinwatchError):
    """A worker of the build answered, and cannot give proofs."""


async def ask(call: Calls, target: Version, queue: str, runs: Sequence[Run]) -> dict[str, Proof]:
    """By run id."""
    header = to_header(runs=[(run.workflow_id, run.run_id) for run in runs])
    name = await start_own_workflow(
        call, "proof", queue, PROOF_TIMEOUT, versioning_override=pin(target), header=header
    )
    try:
        return await _answer(call, name, f"build {target.build_id}")
    except PinwatchError as error:
        with contextlib.suppress(Unreadable):
            if own := await Run.describe(call, name):
                await end_own_workflow(own, str(error))
        raise


async def _answer(call: Calls, name: str, build: str) -> dict[str, Proof]:
    length, beats, heard = 0, None, time.monotonic()
    async for _ in pauses(PROOF_TIMEOUT.total_seconds(), _LONGEST_PAUSE):
        if not (own := await Run.describe(call, name)):
            break
        if own.length != length:
            length, heard, events = own.length, time.monotonic(), await own.events()
            if (proofs := _read(events, build)) is not None:
                return proofs
        for activity in own.activities:
            if activity.HasField("last_failure"):
                raise PinwatchError(_activity_failed(build, activity.last_failure))
            if (latest := (activity.state, activity.last_heartbeat_time)) != beats:
                beats, heard = latest, time.monotonic()
        if time.monotonic() - heard > SILENT_SECONDS:
            stage = "took the proof's activity" if own.activities else "completed the proof's workflow task"
            raise PinwatchError(
                f"no worker of {build} {stage} within {SILENT_SECONDS:g} s; they have stopped, or are full"
            )
    raise PinwatchError(f"{build} did not finish the proof in time; see the workflow {name}")


def _read(events: Sequence[HistoryEvent], build: str) -> dict[str, Proof] | None:
    """None while the workflow is still at work."""
    for event in events:
        kind, body = kind_of(event), attributes(event)
        if kind == "workflow_execution_signaled" and body.signal_name == ANSWER_SIGNAL:
            answer = from_header(body.header)
            if "error" in answer:
                raise PinwatchError(f"{build} could not run the proof: {answer['error']}")
            return proofs_in(answer)
        if failure := task_failure([event]):
            if PROOF_WORKFLOW in failure:  # Each SDK names the type that it does not know.
                raise CannotProve(f"{build} has no proof workflow")
            raise CannotProve(f"pinwatch's proof workflow fails on {build}: {failure}")
        if kind == "workflow_execution_failed":
            raise CannotProve(
                f"pinwatch's proof workflow fails on {build}: {causes(body.failure)[-1].message[:300]}"
            )
        if kind in ("activity_task_failed", "activity_task_timed_out"):
            raise PinwatchError(_activity_failed(build, body.failure))
        if kind in ("workflow_execution_terminated", "workflow_execution_timed_out"):
            raise PinwatchError(f"the proof on {build} was {kind.removeprefix('workflow_execution_')}")
    asked = (event.activity_task_scheduled_event_attributes.activity_type.name for event in events)
    if "workflow_task_completed" in map(kind_of, events) and PROOF_ACTIVITY not in asked:
        raise CannotProve(f"on {build}, other code than pinwatch's answers to {PROOF_WORKFLOW}")
    return None


def _activity_failed(build: str, failure: Failure) -> str:
    if failure.HasField("timeout_failure_info"):
        return f"the worker of {build} stopped while it gave the proof; it may have run out of memory"
    return f"the proof's activity fails on {build}: {causes(failure)[-1].message[:300]}"
