"""Say why a replay failed, in words: which event, what was recorded, what the code did, and where."""

from __future__ import annotations

import re
import traceback
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from temporalio import workflow
from temporalio.api.history.v1 import History

from pinwatch_worker.replay.compare.steps import Step
from pinwatch_worker.replay.history.facts import event_name, patch_of
from pinwatch_worker.replay.protocol import Problem
from pinwatch_worker.replay.runner.candidate import Candidate, shown
from pinwatch_worker.replay.runner.probe import Observation

_LONGEST_DETAIL = 400


def explain(
    history: History,
    seen: Observation,
    recorded: Sequence[Step],
    emitted: Sequence[Step],
    candidate: Candidate,
) -> Problem:
    if seen.raised:
        return _exception(seen.raised, seen.task, candidate)
    words = _core_words(str(seen.failure))
    if not isinstance(seen.failure, workflow.NondeterminismError):
        return Problem("the SDK could not replay it", words)
    named = re.search(r"HistoryEvent\(id: (\d+)", str(seen.failure))
    problem = (
        _patch(history, words)
        or _update(history, seen)
        or _local_activity(history, words)
        or _first_mismatch(seen, recorded, emitted, int(named[1]) if named else len(history.events))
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


def unrecorded(step: Step) -> Problem:
    summary = f"non-determinism in the task at event {step.task}: the code produced {step.phrase}"
    return Problem(f"{summary}, which the history does not have", event=step.task, where=step.where)


def _last_place(seen: Observation) -> str:
    return seen.tracer.place if seen.tracer else ""


def _first_mismatch(
    seen: Observation, recorded: Sequence[Step], emitted: Sequence[Step], latest: int
) -> Problem | None:
    for event, command in zip_longest(recorded, emitted):
        if event is None or (command and command.task < event.task and command.key != event.key):
            return unrecorded(command)
        if event.event > latest or (command is None and event.task > max(seen.task, latest - 1)):
            return None
        start = f"non-determinism at event {event.event}: the history has {event.phrase}"
        if command is None:
            return Problem(f"{start}, but the code did not get there", "", event.event, _last_place(seen))
        if command.phrase != event.phrase:
            return Problem(f"{start}, but the code produced {command.phrase}", "", event.event, command.where)
        if command.key != event.key:
            detail = f"was {event.key[1]!r}, is now {command.key[1]!r}"
            return Problem(f"{start}, but the code gave it another id", detail, event.event, command.where)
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


def _local_activity(history: History, words: str) -> Problem | None:
    if not re.search("local ?activity|recorded marker", words, re.IGNORECASE):
        return None
    names = re.findall(r"'([^']*)'", words)
    for event in history.events:
        details = event.marker_recorded_event_attributes.details
        if len(names) == 2 and "data" in details and f'"{names[0]}"' in str(details["data"].payloads[0].data):
            summary = f"non-determinism at event {event.event_id}: the history has local activity {names[0]}"
            return Problem(f"{summary}, but the code produced {names[1]}", event=event.event_id)
    return None


def _update(history: History, seen: Observation) -> Problem | None:
    answers = [emitted.command.update_response for emitted in seen.commands]
    accepted = {answer.protocol_instance_id for answer in answers if answer.HasField("accepted")}
    rejected = {
        answer.protocol_instance_id: answer.rejected for answer in answers if answer.HasField("rejected")
    }
    for event in history.events:
        update = event.workflow_execution_update_accepted_event_attributes
        if update.protocol_instance_id in rejected.keys() - accepted:
            name, why = update.accepted_request.input.name, rejected[update.protocol_instance_id].message
            summary = f"non-determinism at event {event.event_id}: the history accepts update {name}"
            return Problem(f"{summary}, but the code rejected it", why[:_LONGEST_DETAIL], event.event_id)
    return None


def _exception(error: BaseException, task: int, candidate: Candidate) -> Problem:
    chain = list(_causes(error))
    name = type(chain[-1]).__name__
    what = "made a call that the sandbox restricts" if name.startswith("Restricted") else f"raised {name}"
    detail = ": ".join(" ".join(str(cause).split()) for cause in chain).partition(" If this is code from")[0]
    summary = f"the code {what} in the task at event {task}" if task else f"starting the workflow {what}"
    return Problem(summary, detail[:_LONGEST_DETAIL], task, raised_at(error, candidate))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(10):
        if error:
            yield error
            error = error.__cause__


def raised_at(error: BaseException, candidate: Candidate) -> str:
    """The team's innermost line in the traceback."""
    place = ""
    for cause in _causes(error):
        for frame, line in traceback.walk_tb(cause.__traceback__):
            if candidate.owns(frame.f_globals.get("__name__") or "", frame.f_code.co_filename):
                place = f"{shown(frame.f_code.co_filename)}:{line}"
    return place


def _core_words(message: str) -> str:
    """The sentence inside a debug dump of the SDK's Rust core."""
    if quoted := re.search(r'message: "((?:[^"\\]|\\.)+)"', message):
        message = quoted[1].replace('\\"', '"').replace("\\'", "'")
    message = re.sub(r"^\d+: |\[TMPRL\d+\] |Nondeterminism error: ", "", message)
    message = re.sub(r"HistoryEvent\(id: (\d+), (?:Some\()?(\w+)\)+", r"\1 (\2)", message)
    return re.split(r" \w+ \{|Some\(", message)[0][:_LONGEST_DETAIL]
