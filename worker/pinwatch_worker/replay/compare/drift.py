"""Find data that the code now produces differently, although Temporal would let the run go on."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from google.protobuf.duration_pb2 import Duration
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure
from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_worker.replay.compare.steps import CHANGE_VERSION, Aspect, Step
from pinwatch_worker.replay.history.facts import LOCAL_ACTIVITY_MARKER, attributes, digest, event_name
from pinwatch_worker.replay.history.payloads import UNREADABLE, read_value
from pinwatch_worker.replay.protocol import WAKE_SIGNAL, Problem
from pinwatch_worker.replay.runner.probe import Observation

_SYSTEM_KEYS = (CHANGE_VERSION, "BuildIds", "BinaryChecksums")
_SHOWN_DIFFERENCES = 3
_SHOWN_CHARACTERS = 80


@dataclass(frozen=True)
class _Named:
    """A value that is compared and shown by its description."""

    text: str

    def __repr__(self) -> str:
        return self.text


_NOTHING = _Named("nothing")


class _Keys(dict[str, Any]):
    """Search attributes or a memo. Unlike a field of an object, a key added here is a change."""


def step_drift(recorded: Step, emitted: Step) -> Iterator[Problem]:
    for aspect in recorded.kind.aspects:
        if found := _aspect_differences(aspect, recorded, emitted):
            shown = [
                f"{path}{' ' if path else ''}was {_show(before)}, is now {_show(after)}"
                for path, before, after in found[:_SHOWN_DIFFERENCES]
            ]
            if len(found) > len(shown):
                shown.append(f"{len(found) - len(shown)} more")
            summary = f"event {recorded.event}, {recorded.phrase}: {aspect.label} changed"
            mark = digest(recorded.event, aspect.label, found)
            yield Problem(summary, "; ".join(shown), recorded.event, emitted.where, mark)


def _aspect_differences(aspect: Aspect, recorded: Step, emitted: Step) -> list[tuple[str, Any, Any]]:
    before, after = aspect.values(recorded.body, emitted.body)
    if before == after or (aspect.inherited and not after):
        return []
    if isinstance(after, Payload) and not isinstance(before, Payload):
        before = before[0] if before else Payload()
    if isinstance(after, Duration) and abs(after.ToTimedelta() - before.ToTimedelta()) <= timedelta(
        0, 0, 1000
    ):
        return []  # The server rounds up to a millisecond.
    return list(differences(_plain(before), _plain(after)))


def _plain(value: Any) -> Any:
    if isinstance(value, str):
        return value
    if isinstance(value, Payload):
        return _payload_value(value)
    if isinstance(value, Duration):
        return _Named(str(value.ToTimedelta()))
    if isinstance(value, Failure):
        return _Named(_failure_type(value) or "no failure")
    if isinstance(value, Mapping):
        return _Keys({key: _payload_value(value[key]) for key in sorted(value) if key not in _SYSTEM_KEYS})
    return [_payload_value(payload) for payload in value]


def _payload_value(payload: Payload) -> Any:
    encoding = payload.metadata.get("encoding", b"binary/null")
    if encoding == b"binary/null":
        return None
    with contextlib.suppress(*UNREADABLE):
        return read_value(payload)
    checksum = hashlib.sha256(payload.data).hexdigest()[:12]
    return _Named(f"{len(payload.data)} bytes of {encoding.decode(errors='replace')} ({checksum})")


def _failure_type(failure: Failure) -> str:
    """Messages and stack traces change with every refactor, so only the type counts."""
    kind = failure.WhichOneof("failure_info") or ""
    if kind == "application_failure_info":
        info = failure.application_failure_info
        return (info.type or "ApplicationError") + (" (not retryable)" if info.non_retryable else "")
    return kind.removesuffix("_info").replace("_", " ")


def differences(before: Any, after: Any, path: str = "") -> Iterator[tuple[str, Any, Any]]:
    """Where two decoded values differ. A field that only `after` has is no difference."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after} if isinstance(before, _Keys) else before:
            yield from differences(before.get(key, _NOTHING), after.get(key, _NOTHING), f"{path}.{key}")
    elif isinstance(before, list) and isinstance(after, list):
        for index in range(max(len(before), len(after))):
            old, new = (items[index] if index < len(items) else _NOTHING for items in (before, after))
            yield from differences(old, new, f"{path}[{index}]")
    elif isinstance(before, bool) != isinstance(after, bool) or (
        before != after and repr(before) != repr(after)
    ):
        yield path.removeprefix("."), before, after  # The comparison by repr lets NaN equal itself.


def _show(value: Any) -> str:
    text = value.text if isinstance(value, _Named) else json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."


def timing_drift(history: History, pairs: Iterable[tuple[Step, Step]]) -> Iterator[Problem]:
    """The SDK accepts a command that comes sooner than recorded, as when a wait for approval was dropped."""
    for recorded, emitted in pairs:
        if emitted.task < recorded.task and (awaited := _skipped_wait(history, recorded, emitted)):
            news = f"{event_name(awaited)} at event {awaited.event_id}"
            summary = f"event {recorded.event}, {recorded.phrase}: the code no longer waits for {news}"
            yield Problem(summary, "", recorded.event, emitted.where, digest(recorded.event, emitted.task))
            return  # All that follows is early for the same reason.


def _skipped_wait(history: History, recorded: Step, emitted: Step) -> HistoryEvent | None:
    tasks, awaited = [], None
    for event in history.events[emitted.task : recorded.event - 1]:
        if event.HasField("workflow_task_completed_event_attributes"):
            tasks.append(attributes(event).started_event_id)
        elif len(tasks) > 1 and event.marker_recorded_event_attributes.marker_name == LOCAL_ACTIVITY_MARKER:
            return None  # A slow local activity makes several tasks in the history one task in replay.
        elif event.event_id < recorded.task and _is_news(event):
            awaited = event
    return awaited if emitted.task in tasks else None


def _is_news(event: HistoryEvent) -> bool:
    """Whether it came from outside, and not from the run's own tasks."""
    name, body = event.WhichOneof("attributes") or "", attributes(event)
    return not (name.startswith("workflow_task") or hasattr(body, "workflow_task_completed_event_id"))


def signal_drift(history: History, seen: Observation) -> Iterator[Problem]:
    """The SDK drops, without failing, a signal that has no handler or whose arguments do not decode."""
    for name, count in (seen.delivered - seen.handled).items():
        if name == WAKE_SIGNAL:
            continue
        events = [
            event.event_id
            for event in history.events
            if event.workflow_execution_signaled_event_attributes.signal_name == name
        ]
        # Which of several was dropped is not known, unless all were.
        place = f"event {events[0]}" if count == seen.delivered[name] else f"{count} of events {events[:9]}"
        cause = f"{type(seen.undecoded).__name__}: {seen.undecoded}" if seen.undecoded else ""
        reason = "its arguments no longer decode" if cause else "the code has no handler for it"
        summary = f"{place}, signal {name} is not handled, because {reason}"
        yield Problem(summary, cause, events[0], digest=digest("signal", name, count))
