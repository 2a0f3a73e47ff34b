"""Visit every value in a decoded history that could be the user's, and put another in its place."""

from __future__ import annotations

import contextlib
import json
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

from temporalio.api.common.v1 import Payload, Payloads
from temporalio.api.enums.v1 import TaskQueueKind
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.converter import PayloadConverter

from pinwatch_ci.corpus.redaction.contents import open_payload, open_raw
from pinwatch_ci.corpus.redaction.event_fields import (
    GO_LOCAL_ACTIVITY_DATA,
    MARKER_BOOKKEEPING,
    MARKER_VALUES,
    PAYLOAD_FORMAT,
    Role,
    treatment,
)
from pinwatch_ci.corpus.redaction.request import EMBEDDED
from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary
from pinwatch_worker.replay.compare.steps import CHANGE_VERSION
from pinwatch_worker.replay.history.descriptors import is_repeated
from pinwatch_worker.replay.history.facts import LOCAL_ACTIVITY_MARKER, attributes, event_name
from pinwatch_worker.replay.history.payloads import UNREADABLE, read_value, write_value
from pinwatch_worker.replay.protocol import NOT_RECORDED

Value = str | int | float | bool | bytes
STICKY = "sticky"  # For the queue of one worker, which is named after its host.


class Leaf(NamedTuple):
    event: int
    sent: bool  # The run's own code made it. Otherwise it came from outside.
    field: str
    role: Role
    value: Value


Replace = Callable[[Leaf], Value]


class Walker:
    """`history` is the original, which is only read: it gives the fields their names."""

    def __init__(self, history: History, vocabulary: Vocabulary, converter: PayloadConverter | None) -> None:
        self._history, self._vocabulary, self._converter = history, vocabulary, converter
        self._event, self._sent = 0, False
        self.unread = ""  # The first field whose payload was in a format that nothing here knows.
        self._left_out = 0  # How often `replace` has answered NOT_RECORDED.

    def rewrite(self, event: HistoryEvent, replace: Replace) -> None:
        original = self._history.events[event.event_id - 1]
        body, name = attributes(original), event_name(original)
        self._event, self._replace = event.event_id, replace
        self._sent = name == "WorkflowExecutionUpdateCompleted" or (
            hasattr(body, "workflow_task_completed_event_id") and name != "MarkerRecorded"
        )
        event.DiscardUnknownFields()
        self._message(event, self._label(name, body))

    def _label(self, name: str, body: Any) -> str:
        if name.startswith("ActivityTask"):
            scheduled = getattr(body, "scheduled_event_id", 0)
            source = attributes(self._history.events[scheduled - 1]) if 0 < scheduled < self._event else body
            return f"{name}({getattr(getattr(source, 'activity_type', None), 'name', '')})"
        signal = getattr(body, "signal_name", "")
        return f"{name}({signal})" if signal and self._vocabulary.knows(signal) else name

    def _leaf(self, value: Value, path: str, role: Role = "value") -> Any:
        new = self._replace(Leaf(self._event, self._sent, sys.intern(path), role, value))
        self._left_out += new is NOT_RECORDED
        return new

    def _message(self, message: Any, path: str) -> None:
        kind = type(message)
        if kind is Payload:
            self._payload(message, path)
        elif kind is Payloads:
            for index, payload in enumerate(message.payloads):
                self._payload(payload, f"{path}[{index}]")
        elif kind is TaskQueue and message.kind == TaskQueueKind.TASK_QUEUE_KIND_STICKY:
            message.name = STICKY
            message.normal_name = self._leaf(message.normal_name, path, "name")
        else:
            for field, value in message.ListFields():
                if (how := treatment(field)) != "stays":
                    inner = path if field.name.endswith(("_attributes", "fields")) else f"{path}.{field.name}"
                    self._field(message, field, how, value, path if kind is TaskQueue else inner)

    def _field(self, message: Any, field: Any, how: Any, value: Any, path: str) -> None:
        if how == "message":
            for child in value if is_repeated(field) else [value]:
                self._message(child, path)
        elif how == "dropped":
            message.ClearField(field.name)
        elif how == "map":
            self._map(message, field.name, value, path)
        elif how in ("seconds", "limit"):
            seconds = value.ToNanoseconds() / 1e9
            if (new := self._leaf(seconds, path, how)) != seconds:
                value.FromMilliseconds(round(new * 1000))
        elif is_repeated(field):
            value[:] = [self._leaf(item, path, how) for item in value]
        elif not self._is_sequence_number(field.name, value):
            setattr(message, field.name, self._leaf(value, path, how))

    def _is_sequence_number(self, name: str, value: Any) -> bool:
        """The SDK numbers timers, and activities that the code gives no id."""
        if name not in ("activity_id", "timer_id") or not (value.isdecimal() and len(value) < 7):
            return False
        return name == "timer_id" or int(value) <= self._event

    def _map(self, message: Any, name: str, entries: Any, path: str) -> None:
        marker = getattr(message, "marker_name", "")
        for key in sorted(entries):
            if key in MARKER_BOOKKEEPING.get(marker, ()) or (name, key) == ("indexed_fields", CHANGE_VERSION):
                continue
            if key == "data" and self._local_activity(marker, entries[key], path):
                continue
            registered = name == "indexed_fields" or (marker and key in MARKER_VALUES)
            new, inner = (key, f"{path}.{key}") if registered else self._key(key, path)
            if isinstance(entries[key], str):
                entries[new] = self._leaf(entries[key], inner)
            else:
                self._message(entries[key], inner)
                if new != key:
                    entries[new].CopyFrom(entries[key])
            if new != key:
                del entries[key]

    def _local_activity(self, marker: str, details: Any, path: str) -> bool:
        """All bookkeeping, except for an id that the code chose and the pause before a retry."""
        with contextlib.suppress(*UNREADABLE, LookupError, TypeError, AttributeError):
            data = read_value(details.payloads[0])
            if marker != LOCAL_ACTIVITY_MARKER:
                return marker == "LocalActivity" and data.keys() == GO_LOCAL_ACTIVITY_DATA
            if data["activity_id"] != str(data["seq"]):
                data["activity_id"] = self._leaf(data["activity_id"], f"{path}.activity_id", "command id")
            if pause := data.get("backoff"):
                seconds = self._leaf(pause["seconds"] + pause["nanos"] / 1e9, f"{path}.backoff", "seconds")
                pause.update(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))
            write_value(details.payloads[0], data)
            return True
        return False

    def _key(self, key: Any, path: str) -> tuple[Any, str]:
        """A key that the code does not name is data: maps are keyed by e-mail addresses too."""
        if isinstance(key, str) and self._vocabulary.knows(key):
            return key, f"{path}.{key}"
        return self._leaf(key, f"{path}.(key)", "key"), f"{path}.*"

    def _payload(self, payload: Payload, path: str) -> None:
        before = self._left_out
        if not (opened := open_payload(payload, self._converter)):
            self.unread = self.unread or path
        value, write = opened or open_raw(payload)
        for key in sorted(payload.metadata.keys() - PAYLOAD_FORMAT):
            text = payload.metadata.pop(key).decode(errors="replace")
            name, inner = self._key(key, f"{path}.metadata")
            payload.metadata[name] = self._leaf(text, inner).encode()
        in_metadata = self._left_out > before
        try:
            new = self._json(value, path)
            if self._left_out == before or (
                payload.metadata.get("encoding") == b"json/plain" and not in_metadata
            ):
                payload.data = write(new)
                return
        except Exception:  # Too deep, or the format refuses the new values. Replay tells whether it matters.
            pass
        payload.CopyFrom(
            Payload(metadata={"encoding": b"json/plain"}, data=json.dumps(NOT_RECORDED).encode())
        )

    def _json(self, value: Any, path: str) -> Any:
        if isinstance(value, list):
            return [self._json(item, f"{path}[]") for item in value]
        if isinstance(value, dict):
            keys = [self._key(key, path) for key in value]
            items = zip(keys, value.values(), strict=True)
            new = {key: self._json(item, inner) for (key, inner), item in items}
            return NOT_RECORDED if NOT_RECORDED in new else new
        if value is None or (isinstance(value, float) and not math.isfinite(value)):
            return value
        if isinstance(value, str) and value.startswith(("{", "[")) and value not in self._vocabulary.literals:
            return self._embedded(value, path)
        return self._leaf(value, path)

    def _embedded(self, text: str, path: str) -> Any:
        """JSON inside a string must still parse."""
        try:
            value = json.loads(text)
        except ValueError:
            return self._leaf(text, path)
        before = self._left_out
        new = self._json(value, path + EMBEDDED)
        if self._left_out > before:
            return NOT_RECORDED
        spaced = '": ' in text or ", " in text
        return text if new == value else json.dumps(new, separators=None if spaced else (",", ":"))
