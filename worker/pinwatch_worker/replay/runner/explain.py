"""Say what is wrong with a replay, in words: which event, what was recorded, what the code did, and where."""

from __future__ import annotations

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from temporalio import workflow
from temporalio.api.failure.v1 import Failure
from temporalio.api.history.v1 import History

from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.matching import Matching
from pinwatch_worker.replay.compare.steps import Step
from pinwatch_worker.replay.history.facts import causes, digest, event_name, patch_of
from pinwatch_worker.replay.protocol import WAKE_SIGNAL, Problem
from pinwatch_worker.replay.runner.candidate import LoadedCode
from pinwatch_worker.replay.runner.observation import Observation

_LONGEST_DETAIL = 400
# The history has these in another order than the code gives them.
_OUT_OF_LINE = (kinds.LOCAL_ACTIVITY, kinds.CANCEL_LOCAL_ACTIVITY, kinds.UPDATE_START)


def failure(matching: Matching, seen: Observation, candidate: LoadedCode) -> Problem:
    if seen.raised is not None:
        return _exception(seen.raised, seen.task, candidate)
    history, words = matching.history, _core_words(str(seen.failure))
    if not isinstance(seen.failure, workflow.NondeterminismError):
        return Problem("the SDK could not replay it", words)
    named = re.search(r"HistoryEvent\(id: (\d+)", str(seen.failure))
    problem = (
        _patch(history, words)
        or _update(matching)
        or _local_activity(matching, seen, words)
        or _first_mismatch(matching, seen, int(named[1]) if named else len(history.events))
    )
    if problem:
        return problem
    event = history.events[int(named[1]) - 1] if named else None
    if event:
        what = event.marker_recorded_event_attributes.marker_name.replace("core_", "").replace("_", " ")
        start = f"non-determinism at event {event.event_id}: the history has {what or event_name(event)}"
        summary = f"{start}, but the code did not produce it"
        return Problem(summary, event=event.event_id, where=_last_place(seen))
    return Problem(f"non-determinism in the task at event {seen.task}", words, seen.task, _last_place(seen))


def unrecorded(phrase: str, task: int, where: str = "", detail: str = "") -> Problem:
    summary = f"non-determinism in the task at event {task}: the code produced {phrase}"
    return Problem(f"{summary}, which the history does not have", detail, task, where)


def unproduced(event: Step, seen: Observation) -> Problem:
    return instead(event, "did not produce it", _last_place(seen))


def instead(event: Step, what: str, where: str, detail: str = "") -> Problem:
    summary = f"non-determinism at event {event.event}: the history has {event.phrase}, but the code {what}"
    return Problem(summary, detail, event.event, where)


def not_understood(seen: Observation, unlisted: Sequence[str]) -> Problem | None:
    for emitted in seen.commands:
        for path in unlisted:
            if _is_set(emitted.command, path.split(".")):
                summary = (
                    f"the code uses {path} of its SDK, which this pinwatch cannot compare; upgrade pinwatch"
                )
                return Problem(summary, event=emitted.task, where=emitted.where)
    return None


def _is_set(message: Any, path: list[str]) -> bool:
    present = {field.name: value for field, value in message.ListFields()}
    return path[0] in present and (len(path) == 1 or _is_set(present[path[0]], path[1:]))


def dropped_signals(history: History, seen: Observation) -> Iterator[Problem]:
    """The SDK drops, without failing, a signal that has no handler or whose arguments do not decode."""
    delivered = seen.delivered
    for name, count in (delivered - seen.handled).items():
        if name == WAKE_SIGNAL:
            continue
        events = [
            event.event_id
            for event in history.events
            if event.workflow_execution_signaled_event_attributes.signal_name == name
        ]
        sent = [list(payloads) for signal, payloads in seen.signals if signal == name]
        error = next((error for payloads, error in seen.undecoded if payloads in sent), None)
        # Which of several was dropped is not known, unless all were.
        place = f"event {events[0]}" if count == delivered[name] else f"{count} of events {events[:9]}"
        reason = "its arguments no longer decode" if error else "the code has no handler for it"
        summary = f"{place}, signal {name} is not handled, because {reason}"
        cause = f"{type(error).__name__}: {error}" if error else ""
        yield Problem(summary, cause[:_LONGEST_DETAIL], events[0], digest=digest("signal", name, count))


def _last_place(seen: Observation) -> str:
    return seen.tracer.place if seen.tracer else ""


def _first_mismatch(matching: Matching, seen: Observation, latest: int) -> Problem | None:
    sides = (
        [s for s in steps if s.kind not in _OUT_OF_LINE] for steps in (matching.recorded, matching.emitted)
    )
    for event, command in zip_longest(*sides):
        differs = not (event and command) or (command.kind, command.key) != (event.kind, event.key)
        if event is None or (command and command.task < event.task and differs):
            return unrecorded(command.phrase, command.task, command.where)
        if event.event > latest or (command is None and event.task > max(seen.task, latest - 1)):
            return None
        if command is None:
            local = [step for step in matching.emitted[-1:] if step.kind is kinds.LOCAL_ACTIVITY]
            if local and local[0].body.seq not in seen.local_activities:
                return instead(event, f"produced {local[0].phrase}", local[0].where)
            return instead(event, "did not get there", _last_place(seen))
        if command.phrase != event.phrase:
            return instead(event, f"produced {command.phrase}", command.where)
        if differs:
            return instead(
                event, "gave it another id", command.where, f"was {event.key!r}, is now {command.key!r}"
            )
    return None


def _patch(history: History, words: str) -> Problem | None:
    if "patch" not in words.lower():
        return None
    for event in history.events:
        patch = patch_of(event.marker_recorded_event_attributes)
        if patch and re.search(rf"\b{re.escape(patch[0])}(?![\w-])", words):
            summary = f"non-determinism at event {event.event_id}: the history has patch {patch[0]}"
            return Problem(f"{summary}, but the code does not ask for it there", event=event.event_id)
    return None


def _local_activity(matching: Matching, seen: Observation, words: str) -> Problem | None:
    if not re.search("local ?activity|recorded marker", words, re.IGNORECASE):
        return None
    for event, command in matching.pairs:
        if event.kind is kinds.LOCAL_ACTIVITY and event.name != command.name:
            return instead(event, f"produced {command.phrase}", command.where)
    missing = matching.unproduced()
    return unproduced(missing, seen) if missing and missing.kind is kinds.LOCAL_ACTIVITY else None


def _update(matching: Matching) -> Problem | None:
    accepted = {step.key for step in matching.emitted if step.kind is kinds.UPDATE_START}
    rejected = {step.key: step for step in matching.emitted if step.kind is kinds.UPDATE_END}
    for event in matching.recorded:
        if event.kind is kinds.UPDATE_START and event.key in rejected.keys() - accepted:
            name, why = event.body.accepted_request.input.name, rejected[event.key].body.rejected.message
            summary = f"non-determinism at event {event.event}: the history accepts update {name}"
            return Problem(f"{summary}, but the code rejected it", why[:_LONGEST_DETAIL], event.event)
    return None


def _exception(raised: Failure, task: int, candidate: LoadedCode) -> Problem:
    converter, chain = candidate.data_converter, causes(copy.deepcopy(raised))
    with contextlib.suppress(Exception):  # A converter may have moved message and stack into a payload.
        chain = [
            converter.failure_converter.from_failure(each, converter.payload_converter).failure or each  # type: ignore[attr-defined]
            for each in chain
        ]
    name = chain[-1].application_failure_info.type or "an error"
    detail = ": ".join(" ".join(each.message.split()) for each in chain).partition(" If this is code from")[0]
    what = f"raised {name}"
    if name.startswith("Restricted"):
        what = "made a call that the sandbox restricts"
        if call := re.search(r"Cannot access ([\w.]+)", detail):
            what += f" ({call[1]})"
    elif detail.startswith("Failed decoding arguments"):
        what += " on recorded data that no longer decodes"
    summary = f"the code {what} in the task at event {task}" if task else f"starting the workflow {what}"
    frames = re.findall(r'File "(.+?)", line (\d+)', "".join(each.stack_trace for each in chain))
    return Problem(summary, detail[:_LONGEST_DETAIL], task, candidate.first_own(reversed(frames)))


def _core_words(message: str) -> str:
    """The sentence inside a debug dump of the SDK's Rust core."""
    if quoted := re.search(r'message: "((?:[^"\\]|\\.)+)"', message):
        message = quoted[1].replace('\\"', '"').replace("\\'", "'")
    message = re.sub(r"^\d+: |\[TMPRL\d+\] |Nondeterminism error: ", "", message)
    message = re.sub(r"HistoryEvent\(id: (\d+), (?:Some\()?(\w+)\)+", r"\1 (\2)", message)
    return re.split(r" \w+ \{|Some\(", message)[0][:_LONGEST_DETAIL]
