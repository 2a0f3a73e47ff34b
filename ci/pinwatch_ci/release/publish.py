"""Build an image, replay the corpus inside it, and push it only on a pass."""

from __future__ import annotations

import asyncio
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from pinwatch_ci.gate.run import run_gate
from pinwatch_ci.release import registry
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_ci.runners.containers import find_engine
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_core.report import Report
from pinwatch_worker.errors import PinwatchError


def publish(
    name: str,
    candidate: Candidate,
    *,
    histories: Sequence[Path],
    context: Path,
    dockerfile: Path | None,
    build_args: Sequence[str],
    base: str | None,
) -> Report:
    """The gate's report. Its data has an "image" only if one was pushed."""
    target = ImageReference.parse(name)
    if not target.well_formed or target.digest:
        raise PinwatchError(f"{name!r} is not of the form repository:tag")
    if target.tag_moves:
        raise PinwatchError(f"{target.tag} is a tag that people expect to move. Use a version or a commit.")
    engine = find_engine()
    registry.refuse_existing(engine, target)
    image = registry.build(engine, context, dockerfile, build_args)
    gate = asyncio.run(run_gate(histories, dataclasses.replace(candidate, image=image), base=base))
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
