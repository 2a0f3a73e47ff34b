"""Replace what may be private in a decoded history, one word, number or date at a time.

A text field is replaced unless it is listed here as structure, so a field that Temporal adds is safe.
"""

from __future__ import annotations

import copy
import math
import re
from collections.abc import Callable, Collection
from datetime import date
from typing import Any, Literal, NamedTuple

from google.protobuf.descriptor import FieldDescriptor as Field
from temporalio.api.common.v1 import Payload, Payloads
from temporalio.api.enums.v1 import TaskQueueKind
from temporalio.api.history.v1 import History, HistoryEvent
from temporalio.api.taskqueue.v1 import TaskQueue

from pinwatch_ci.corpus.redaction.pseudonyms import Pseudonyms
from pinwatch_ci.corpus.redaction.vocabulary import WORD, Vocabulary
from pinwatch_worker.replay.compare.steps import CHANGE_VERSION
from pinwatch_worker.replay.history.descriptors import is_map, is_repeated, leads_to
from pinwatch_worker.replay.history.facts import LOCAL_ACTIVITY_MARKER, PATCH_MARKER, attributes, event_name
from pinwatch_worker.replay.history.payloads import UNREADABLE, read_value, write_value

_STRUCTURE = re.compile(
    r".*run_id|.*namespace(_id)?|.*build_id|.*deployment_(name|version)|pinned_version|series_name"
    r"|binary_checksum|sdk_name|sdk_version|source|marker_name|cron_schedule|non_retryable_error_types"
    r"|endpoint|service|operation"
)
_STRUCTURE_MESSAGES = ("WorkflowType", "ActivityType")
_PAYLOAD_STRUCTURE = ("encoding", "messageType", "type")
_may_be_private = leads_to(
    lambda field: (
        field.type == Field.TYPE_BYTES
        or (field.type == Field.TYPE_STRING and not _STRUCTURE.fullmatch(field.name))
    ),
    closed=lambda field: bool(field.message_type and field.message_type.name in _STRUCTURE_MESSAGES),
)

_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_TOKEN = re.compile(
    r"(?P<uuid>(?a:[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12})(?![^\W_]))"
    rf"|(?a:(?P<date>\d{{4}}-\d\d-\d\d)(?!\d)(?:(?P<gap>[T ])(?P<clock>{_CLOCK})(?P<zone>Z|[+-]\d\d:\d\d)?)?)"
    rf"|(?a:(?P<time>{_CLOCK})(?!\d))"
    r"|(?P<duration>(?a:P(?=T?\d)(?:\d+[YMWD])*(?:T(?:\d+(?:\.\d+)?[HMS])+)?)(?![^\W_]))"
    r"|[^\W_]+"
)
_AMOUNT = re.compile(r"-?\d{1,9}(\.\d+)?")
_COUNTER_DIGITS = 3

Sort = Literal["code word", "number", "date", "text"]


class Atom(NamedTuple):
    """One replaceable piece, where it stood."""

    event: int
    field: str
    sort: Sort
    value: str  # In lower case.


class Scrubber:
    """Values in `keep` stay wherever they occur, since code compares and joins them across fields."""

    def __init__(
        self,
        pseudonyms: Pseudonyms,
        vocabulary: Vocabulary,
        keep: Collection[str] = (),
        on_progress: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_progress = on_progress
        self._pseudonyms, self._vocabulary, self._keep = pseudonyms, vocabulary, keep
        self.atoms: list[Atom] = []
        self.unread: list[str] = []  # Fields whose payloads could not be read, and became noise.
        self._event = 0
        self._own_queue = ""

    def history(self, original: History) -> History:
        history = copy.deepcopy(original)
        history.DiscardUnknownFields()
        self._own_queue = attributes(history.events[0]).task_queue.name
        for event in history.events:
            self._event = event.event_id
            self._message(event, self._label(event, original))
        return history

    def _label(self, event: HistoryEvent, history: History) -> str:
        body = attributes(event)
        if event_name(event).startswith("ActivityTask"):
            scheduled = getattr(body, "scheduled_event_id", 0)
            source = attributes(history.events[scheduled - 1]) if 0 < scheduled < event.event_id else body
            return f"{event_name(event)}({getattr(getattr(source, 'activity_type', None), 'name', '')})"
        name = getattr(body, "signal_name", "")
        return f"{event_name(event)}({name})" if name and self._vocabulary.knows(name) else event_name(event)

    def _message(self, message: Any, path: str) -> None:
        kind = type(message)
        if kind is Payload:
            self._payload(message, path)
        elif kind is Payloads:
            for index, payload in enumerate(message.payloads):
                self._payload(payload, f"{path}[{index}]")
        elif kind is TaskQueue:
            self._queue(message, path)
        else:
            for field, value in message.ListFields():
                if _may_be_private(field):
                    inner = path if field.name.endswith(("_attributes", "fields")) else f"{path}.{field.name}"
                    self._field(message, field, value, inner)

    def _field(self, message: Any, field: Any, value: Any, path: str) -> None:
        if is_map(field):
            self._map(message, field.name, value, path)
        elif field.message_type:
            for child in value if is_repeated(field) else [value]:
                self._message(child, path)
        elif field.type == Field.TYPE_BYTES or field.name == "stack_trace":
            message.ClearField(field.name)
        elif is_repeated(field):
            value[:] = [self.text(item, path) for item in value]
        else:
            setattr(message, field.name, self._string(message, field.name, value, path))

    def _string(self, message: Any, name: str, value: str, path: str) -> str:
        if name == "identity":
            return self._blindly(value)
        if name in ("activity_id", "timer_id") and value.isdigit() and len(value) < 7:
            return value  # The SDK's own sequence numbers.
        if name == "type" and message.DESCRIPTOR.name.endswith("FailureInfo") and value.isidentifier():
            return value
        if name in ("signal_name", "name", "type") and self._vocabulary.knows(value):
            return value
        if name == "signal_name" and value.startswith("pinwatch."):
            return value
        return self.text(value, path)

    def _queue(self, queue: Any, path: str) -> None:
        if queue.kind == TaskQueueKind.TASK_QUEUE_KIND_STICKY:  # Named after the worker's host.
            queue.name = self._blindly(queue.name)
        elif queue.name != self._own_queue and not self._vocabulary.knows(queue.name):
            queue.name = self.text(queue.name, path)
        if queue.normal_name != self._own_queue:
            queue.normal_name = self.text(queue.normal_name, path)

    def _map(self, message: Any, name: str, entries: Any, path: str) -> None:
        marker = getattr(message, "marker_name", None)
        for key in sorted(entries):
            if marker == PATCH_MARKER or (name == "indexed_fields" and key == CHANGE_VERSION):
                continue
            if marker == LOCAL_ACTIVITY_MARKER and key == "data":
                self._local_activity(entries[key].payloads[0], path)
                continue
            new, inner = (
                (key, f"{path}.{key}") if marker or name == "indexed_fields" else self._key(key, path)
            )
            if isinstance(entries[key], str):
                entries[new] = self.text(entries[key], inner)
            else:
                self._message(entries[key], inner)
                if new != key:
                    entries[new].CopyFrom(entries[key])
            if new != key:
                del entries[key]

    def _local_activity(self, payload: Payload, path: str) -> None:
        """All bookkeeping, except for an id that the code chose."""
        data = read_value(payload)
        data["activity_id"] = self._string(payload, "activity_id", data["activity_id"], f"{path}.activity_id")
        write_value(payload, data)

    def _key(self, key: str, path: str) -> tuple[str, str]:
        """A key that the code does not name is data: maps are keyed by e-mail addresses too."""
        if self._vocabulary.knows(key):
            return key, f"{path}.{key}"
        return self.text(key, f"{path}.(key)"), f"{path}.*"

    def _payload(self, payload: Payload, path: str) -> None:
        for key in sorted(payload.metadata.keys() - _PAYLOAD_STRUCTURE):
            value = payload.metadata.pop(key).decode(errors="replace")
            new, inner = self._key(key, f"{path}.metadata")
            payload.metadata[new] = self.text(value, inner).encode()
        if not payload.data:
            return
        try:
            write_value(payload, self._json(read_value(payload), path))
        except UNREADABLE:
            self.unread.append(path)
            payload.data = self._pseudonyms.noise(payload.data, len(payload.data))

    def _json(self, value: Any, path: str) -> Any:
        if isinstance(value, str):
            if value in self._vocabulary.enum_values:
                self.atoms.append(Atom(self._event, path, "code word", value.lower()))
                return value
            return self.text(value, path)
        if isinstance(value, list):
            return [self._json(item, f"{path}[]") for item in value]
        if isinstance(value, dict):
            keys = [self._key(key, path) for key in value]
            return {
                new: self._json(item, inner) for (new, inner), item in zip(keys, value.values(), strict=True)
            }
        if (
            value is None
            or isinstance(value, bool)
            or (isinstance(value, float) and not math.isfinite(value))
        ):
            return value
        digits, mark, exponent = repr(value).partition("e")
        new = type(value)(self._digits(digits, path) + mark + exponent)
        return new if isinstance(new, int) or math.isfinite(new) else 0.0

    def _digits(self, text: str, path: str) -> str:
        return re.sub(r"\d+", lambda run: self._swap(run[0], path, "number", self._pseudonyms.word), text)

    def text(self, text: str, path: str) -> str:
        self._on_progress()
        if _AMOUNT.fullmatch(text):
            return self._digits(text, path)
        return _TOKEN.sub(lambda token: self._token(token, path), text)

    def _token(self, token: re.Match[str], path: str) -> str:
        names = self._pseudonyms
        if not token.lastgroup:
            return self._swap(token[0], path, self._sort(token[0]), names.word)
        if token["uuid"]:
            return self._swap(token[0], path, "text", names.uuid)
        if token["time"]:
            return self._swap(token[0], path, "date", names.time)
        if token["duration"]:
            return self._digits(token[0], path)
        if token["date"] and _is_date(token["date"]):
            clock = token["clock"] and token["gap"] + self._swap(token["clock"], path, "date", names.time)
            return self._swap(token["date"], path, "date", names.date) + (clock or "") + (token["zone"] or "")
        return WORD.sub(lambda word: self._swap(word[0], path, self._sort(word[0]), names.word), token[0])

    def _sort(self, word: str) -> Sort:
        if word.isdigit():
            return "number" if len(word) <= _COUNTER_DIGITS else "text"
        return "code word" if word.lower() in self._vocabulary.words else "text"

    def _swap(self, value: str, path: str, sort: Sort, replace: Callable[[str], str]) -> str:
        self.atoms.append(Atom(self._event, path, sort, value.lower()))
        return value if value.lower() in self._keep else replace(value)

    def _blindly(self, text: str) -> str:
        """For fields that replay never reads, where nothing needs to stay."""
        return WORD.sub(lambda word: self._pseudonyms.word(word[0]), text)


def _is_date(text: str) -> bool:
    try:
        date.fromisoformat(text)
    except ValueError:
        return False
    return True
