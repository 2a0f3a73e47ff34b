"""Find commands that no longer wait for what they used to, as when a wait for approval was dropped.

The SDK checks the order of commands, but not the task that gives them. So each command must come in the task
that recorded it, unless nothing reached the code between the two tasks, or a local activity ran across them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.matching import Matching
from pinwatch_worker.replay.compare.steps import Pair, Step
from pinwatch_worker.replay.history.facts import attributes, digest, event_name
from pinwatch_worker.replay.protocol import Problem


def timing_drift(matching: Matching) -> Iterator[Problem]:
    yield from _in_other_tasks(matching)
    if any(event.kind is kinds.LOCAL_ACTIVITY for event, _ in matching.pairs):
        yield from _before_local_results(matching)
        yield from _local_cancellations(matching)


def _problem(pair: Pair, what: str, *identity: object) -> Problem:
    event, command = pair
    summary = f"event {event.event}, {event.phrase}: {what}"
    return Problem(summary, "", event.event, command.where, digest("timing", event.event, *identity))


def _in_other_tasks(matching: Matching) -> Iterator[Problem]:
    """One problem for each wait that is gone, so that accepting one leaves the next to be seen."""
    moved: dict[tuple[int, int], list[Pair]] = defaultdict(list)
    updates = [pair for pair in matching.pairs if pair[0].kind is kinds.UPDATE_START]
    for event, command in matching.pairs:
        if event.task != command.task and event.kind is not kinds.UPDATE_START:
            task = event.task
            if event.kind is kinds.LOCAL_ACTIVITY:  # Its marker is written when it ends.
                task = max(matching.timeline.chain_start(task), min(command.task, task))
            moved[command.task, task].append((event, command))
    previous: dict[int, tuple[int, list[str]]] = {}
    for (now, then), pairs in sorted(moved.items()):
        since, earlier_digests = previous.get(now, (now, []))
        awaited = matching.timeline.news_between(min(since, then), max(since, then))
        if now < then:  # An update leaves no event before the task that takes it.
            awaited += [
                update.event for update, taken in updates if update.task <= then and taken.task > since
            ]
        if not awaited and since == now:
            continue
        news = [matching.history.events[number - 1] for number in awaited]
        waited_for = f"{event_name(news[-1])} at event {news[-1].event_id}" if news else "what came before"
        verb = "no longer waits" if now < then else "now waits"
        problem = _problem(pairs[0], f"the code {verb} for {waited_for}", now, [e.event for e, _ in pairs])
        # Format 1 of the index noted only the first of several calls that were made concurrent.
        if not all({"scheduled_event_id", "initiated_event_id"} & _fields(event) for event in news):
            earlier_digests = []
        problem.earlier_digests = [*earlier_digests[:1], *(digest(event.event, now) for event, _ in pairs)]
        previous[now] = then, problem.earlier_digests
        yield problem


def _fields(event: object) -> set[str]:
    return set(attributes(event).DESCRIPTOR.fields_by_name)  # type: ignore[arg-type]


def _was_cancelled(marker: Step) -> bool:
    failure = marker.body.failure
    return bool(failure.HasField("canceled_failure_info") or failure.cause.HasField("canceled_failure_info"))


def _before_local_results(matching: Matching) -> Iterator[Problem]:
    """A local activity is recorded when it ends, so all that is given together with it is recorded before."""
    started: dict[int, Step] = {}
    for event, command in matching.pairs:
        if event.kind is kinds.LOCAL_ACTIVITY:
            if not command.cancelled:
                started[command.turn] = event
        elif (
            (marker := started.get(command.turn))
            and marker.task == event.task == matching.timeline.chain_start(event.task)
            and not (command.crowded or event.kind is kinds.UPDATE_START)
        ):
            what = f"the code no longer waits for {marker.phrase} at event {marker.event}"
            yield _problem((event, command), what, "local", marker.event)


def _local_cancellations(matching: Matching) -> Iterator[Problem]:
    """Replay hands the code the recorded outcome, whether or not it still cancels the local activity."""
    for event, command in matching.pairs:
        if event.kind is kinds.LOCAL_ACTIVITY:
            cancel = command.cancelled
            if _was_cancelled(event) and not cancel:
                yield _problem((event, command), "the code no longer cancels it", "kept")
            elif cancel and cancel.turn == command.turn and not _was_cancelled(event):
                yield _problem((event, cancel), "the code now cancels it", "cancelled")
