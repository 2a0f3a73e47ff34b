"""Build an image, see that it starts and polls, replay the corpus on it, and push it only on a pass."""

import asyncio
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from pinwatch_ci.gate.run import run_gate
from pinwatch_ci.release import registry
from pinwatch_ci.release.start_check import START_WAIVED, check_start
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_ci.runners.containers import find_engine
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_core.report import Entry, Report
from pinwatch_worker.errors import PinwatchError

_NOTHING_TO_REPLAY = Report(
    command="publish",
    summary="The image polls for no workflow tasks, so there is nothing to replay.",
    data={"results": [], "findings": [], "activities_only": True},
)


def publish(
    name: str,
    candidate: Candidate,
    *,
    histories: Sequence[Path],
    context: Path,
    dockerfile: Path | None,
    build_args: Sequence[str],
    base: str | None,
    skip_start: str | None = None,
    activities_only: bool = False,
) -> Report:
    """The gate's report. Its data has an "image" only if one was pushed.

    `skip_start` is the reason for not starting the image.
    """
    if skip_start is not None and not skip_start.strip():
        raise PinwatchError("--skip-start needs a reason")
    if activities_only and skip_start:
        raise PinwatchError(
            "only the start shows that an image has no workflows, so --activities-only needs it"
        )
    if not activities_only and (absent := [path for path in histories if not path.exists()]):
        raise PinwatchError(
            f"there is no corpus in {absent[0]}, and nothing is published without a replay. Make one with "
            f"`pinwatch capture --into {absent[0]}`, and commit it. A worker with no workflows needs "
            "--activities-only"
        )
    target = ImageReference.parse(name)
    if not target.well_formed or target.digest:
        raise PinwatchError(f"{name!r} is not of the form repository:tag")
    if target.tag_moves:
        raise PinwatchError(f"{target.tag} is a tag that people expect to move. Use a version or a commit.")
    engine = find_engine()
    registry.refuse_existing(engine, target)
    image = registry.build(engine, context, dockerfile, build_args)
    candidate = dataclasses.replace(candidate, image=image)
    if not skip_start and (faults := asyncio.run(check_start(candidate, activities_only=activities_only))):
        return Report(
            command="publish",
            summary="The image would not serve in a pod. Nothing was replayed or pushed.",
            entries=[Entry.of(fault) for fault in faults],
            data={"results": [], "findings": [fault.to_json() for fault in faults]},
        )
    if not candidate.unmodified:  # Its command only starts it: Python code is replayed in our runner.
        candidate = dataclasses.replace(candidate, command=None)
    gate = _NOTHING_TO_REPLAY if activities_only else asyncio.run(run_gate(histories, candidate, base=base))
    if skip_start:
        waiver = START_WAIVED.found(f"The reason given: {skip_start}")
        data = {**gate.data, "findings": [*gate.data["findings"], waiver.to_json()]}
        gate = dataclasses.replace(gate, entries=[*gate.entries, Entry.of(waiver)], data=data)
    if gate.exit_code:
        return dataclasses.replace(gate, command="publish", summary=f"{gate.summary} Nothing was pushed.")
    registry.refuse_existing(engine, target)  # Another pipeline may have taken the tag meanwhile.
    pushed = registry.push(engine, image, target)
    return dataclasses.replace(
        gate,
        command="publish",
        summary=f"{gate.summary} Pushed {pushed}",
        data={**gate.data, "image": str(pushed)},
    )
