"""Find data that the code now produces differently, although Temporal would let the run go on."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from pinwatch_worker.replay.compare.kinds import Aspect
from pinwatch_worker.replay.compare.steps import Pair
from pinwatch_worker.replay.compare.values import Known, differences, is_reordering
from pinwatch_worker.replay.history.facts import digest
from pinwatch_worker.replay.protocol import Problem

_SHOWN_DIFFERENCES = 3


def data_drift(pairs: Iterable[Pair], known: Known) -> Iterator[Problem]:
    for pair in pairs:
        for aspect in pair[0].kind.aspects:
            if problem := _changed(pair, aspect, known):
                yield problem


def _changed(pair: Pair, aspect: Aspect, known: Known) -> Problem | None:
    event, command = pair
    before, after = event.value(aspect), command.value(aspect)
    if not (found := differences(before, after, known)):
        return None
    shown, more = found[:_SHOWN_DIFFERENCES], len(found[_SHOWN_DIFFERENCES:])
    places = ", ".join(filter(None, dict.fromkeys(each.place.removeprefix(".") for each in shown)))
    problem = Problem(
        f"event {event.event}, {event.phrase}: {aspect.label} changed" + (places and f" at {places}"),
        "; ".join([each.text() for each in shown] + [f"{more} more"] * bool(more)),
        event.event,
        command.where,
        digest=digest("values", event.event, aspect.label, [each[:3] for each in found]),
        aspect=aspect.label,
        reordered=is_reordering(before, after),
    )
    if not any(each.added for each in found):
        # Format 1 of the index was written without shapes, and passed over whatever was added.
        then = [each[:3] for each in differences(before, after, Known()) if not each.added]
        problem.earlier_digests = [digest(event.event, aspect.label, then)]
    return problem
