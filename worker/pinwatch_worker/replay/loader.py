"""Read a history in any form that people save, and refuse those on which the SDK's replayer would hang.

Protobuf's own JSON parser is a quarter of a stock replay's time and accepts few of these forms. This one
builds a reader for each field once, from its descriptor, and hands plain values to the message constructor.
"""

from __future__ import annotations

import base64
import binascii
import contextlib
import functools
import json
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass
from temporalio.api.enums.v1 import EventType
from temporalio.api.history.v1 import History, HistoryEvent

from .fields import is_map, is_repeated
from .protocol import Refusal

Reader = Callable[[Any], Any]

_TIMESTAMP = re.compile(r"(.{19})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)")
_PAYLOAD_KEYS = {"metadata", "data", "externalPayloads", "external_payloads"}
_MALFORMED = (ValueError, TypeError, AttributeError, OverflowError, KeyError)


def load_history(data: bytes, *, binary: bool = False) -> History:
    try:
        history = History.FromString(data) if binary else _from_json(data)
    except (RecursionError, DecodeError) as error:
        raise Refusal("it is nested too deeply to be a history") from error
    if len(history.events) > 1 and history.events[0].event_id > history.events[-1].event_id:
        history = History(events=reversed(history.events))
    _check_structure(history)
    return history


def _from_json(data: bytes) -> History:
    history = History()
    read = _message_reader(HistoryEvent.DESCRIPTOR)
    for position, event in enumerate(_events(_document(data)), 1):
        try:
            history.events.add(**read(event))
        except _MALFORMED as error:
            raise Refusal(f"entry {position} is not a history event: {_malformed(event)}") from error
    return history


def _malformed(event: Any) -> str:
    """Names the field and not its value, which may be private."""
    if not isinstance(event, dict):
        return "it is not a JSON object"
    for name, value in event.items():
        try:
            HistoryEvent(**_message_reader(HistoryEvent.DESCRIPTOR)({name: value}))
        except _MALFORMED:
            return f"{name} is malformed"
    return "its fields contradict each other"


def _document(data: bytes) -> Any:
    try:
        return json.loads(data)
    except json.JSONDecodeError as error:
        text = error.doc.strip()
        if not text:
            raise Refusal("the file is empty") from error
        if text.startswith("version https://git-lfs"):
            raise Refusal("it is a Git LFS pointer; run `git lfs pull`") from error
        if error.msg == "Extra data":
            with contextlib.suppress(ValueError):
                return [json.loads(line) for line in text.split("\n") if line.strip()]
        if error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated"):
            raise Refusal(f"the JSON is truncated at line {error.lineno}; export it again") from error
        raise Refusal(f"it is not JSON: {error.msg} at line {error.lineno}, column {error.colno}") from error
    except ValueError as error:
        raise Refusal(f"it is not JSON text in UTF-8 or UTF-16: {error}") from error


def _events(document: Any) -> list[Any]:
    if isinstance(document, list):
        if not (document and isinstance(document[0], dict) and {"events", "history"} & document[0].keys()):
            return document
        if len(document) > 1:
            raise Refusal(f"it holds {len(document)} histories; save each in a file of its own")
        return _events(document[0])
    if isinstance(document, dict):
        if document.get("nextPageToken") or document.get("next_page_token"):
            raise Refusal("it is only one page of a history: it has a nextPageToken")
        for wrapper in ("events", "history"):
            if wrapper in document:
                return _events(document[wrapper] or [])
    raise Refusal('it is JSON but not a history: there is no "events" list')


def _check_structure(history: History) -> None:
    if not history.events:
        raise Refusal("it has no events")
    for expected, event in enumerate(history.events, 1):
        if event.event_id != expected:
            raise Refusal(f"event {expected} is missing: event {event.event_id} stands in its place")
        if not event.worker_may_ignore and not (event.event_type and event.WhichOneof("attributes")):
            raise Refusal(f"event {expected} has no attributes, or a type that this SDK does not know")
    first = history.events[0]
    if not first.HasField("workflow_execution_started_event_attributes"):
        raise Refusal(f"event 1 is {event_name(first)}, not WorkflowExecutionStarted")
    backoff = first.workflow_execution_started_event_attributes.first_workflow_task_backoff
    if len(history.events) == 1 and not backoff.ToNanoseconds():
        raise Refusal("every event after the first is missing")


def event_name(event: HistoryEvent) -> str:
    return _type_name(event.event_type)


@functools.cache
def _type_name(event_type: EventType.ValueType) -> str:
    return EventType.Name(event_type).removeprefix("EVENT_TYPE_").title().replace("_", "")


@functools.cache
def _message_reader(descriptor: Any) -> Reader:
    if special := _SPECIAL.get(descriptor.full_name):
        return special
    readers: dict[str, tuple[str, Reader | None]] = {}

    def read(value: dict[str, Any]) -> dict[str, Any]:
        if not readers:  # Filled on first use, because messages refer to themselves.
            for field in descriptor.fields:
                readers[field.name] = readers[field.json_name] = (field.name, _field_reader(field))
        fields = {}
        for key, item in value.items():
            # Like the SDK, skip fields that a newer server has added.
            if item is not None and key in readers:
                name, reader = readers[key]
                fields[name] = reader(item) if reader else item
        return fields

    return read


def _field_reader(field: Any) -> Reader | None:
    if is_map(field):
        return _map_reader(field.message_type.fields_by_name["value"])
    one = _value_reader(field)
    if one and is_repeated(field):
        return lambda items: [one(item) for item in items]
    return one


def _map_reader(values: Any) -> Reader | None:
    read = _value_reader(values)
    if read and values.message_type:  # Before protobuf 6, a constructor takes no plain values in a map.
        cls = GetMessageClass(values.message_type)
        return lambda entries: {key: cls(**read(value)) for key, value in entries.items()}
    return read and (lambda entries: {key: read(value) for key, value in entries.items()})


def _value_reader(field: Any) -> Reader | None:
    if field.message_type:
        return _message_reader(field.message_type)
    if field.enum_type:
        return _enum_reader(field.enum_type)
    if field.type == Field.TYPE_BYTES:
        return _base64
    if field.type in (Field.TYPE_STRING, Field.TYPE_BOOL):
        return None
    return float if field.type in (Field.TYPE_FLOAT, Field.TYPE_DOUBLE) else int


def _enum_reader(enum: Any) -> Reader:
    """Takes TASK_QUEUE_KIND_STICKY, the older Sticky, or 2. What it does not know is unspecified."""
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    numbers: dict[str | int, int] = {}
    for value in enum.values:
        old = value.name.removeprefix(prefix).title().replace("_", "")
        numbers |= {value.name: value.number, old: value.number, value.number: value.number}
    return lambda name: numbers.get(name, 0)


def _base64(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except binascii.Error:  # Protobuf's JSON also allows the URL alphabet and no padding.
        return base64.b64decode(text + "=" * (-len(text) % 4), b"-_", validate=True)


def _timestamp(text: str) -> dict[str, int]:
    whole, fraction, zone = _TIMESTAMP.fullmatch(text).groups("0")  # type: ignore[union-attr]
    return {"seconds": _seconds(whole, zone), "nanos": int(fraction.ljust(9, "0"))}


@functools.lru_cache(maxsize=1024)
def _seconds(whole: str, zone: str) -> int:
    return int(datetime.fromisoformat(whole + zone.replace("Z", "+00:00")).timestamp())


@functools.lru_cache(maxsize=1024)
def _duration(text: str) -> dict[str, int]:
    duration = Duration()
    duration.FromJsonString(text)
    return {"seconds": duration.seconds, "nanos": duration.nanos}


def _payloads(value: Any) -> dict[str, Any]:
    items = value if isinstance(value, list) else value.get("payloads") or ()
    return {"payloads": [_payload(item) for item in items]}


def _payload(value: Any) -> dict[str, Any]:
    metadata = value.get("metadata") if isinstance(value, dict) and value.keys() <= _PAYLOAD_KEYS else None
    if not isinstance(metadata, dict) or not all(isinstance(item, str) for item in metadata.values()):
        return _shorthand(value)
    data = value.get("data")
    if _is_base64(metadata.get("encoding", "")):
        with contextlib.suppress(ValueError, TypeError):
            return {"metadata": {k: _base64(v) for k, v in metadata.items()}, "data": _base64(data or "")}
        if "encoding" not in metadata:
            return _shorthand(value)
        if isinstance(data, str):
            raise ValueError("damaged base64")
        metadata = {key: _base64(item).decode() for key, item in metadata.items()}
    # The Web UI's decoded download: readable metadata, and JSON data in place.
    if metadata["encoding"].startswith("json/"):
        body = compact_json(data)
    else:
        body = _base64(data or "") if metadata["encoding"] != "binary/null" else b""
    return {"metadata": {key: item.encode() for key, item in metadata.items()}, "data": body}


@functools.lru_cache(maxsize=64)
def _is_base64(encoding: str) -> bool:
    try:
        return _base64(encoding).decode("ascii").isprintable()
    except ValueError:
        return False


def _shorthand(value: Any) -> dict[str, Any]:
    """The HTTP API writes a JSON payload as its bare value."""
    if value is None:
        return {"metadata": {"encoding": b"binary/null"}}
    metadata = {"encoding": b"json/plain"}
    if isinstance(value, dict) and "_protoMessageType" in value:
        value = dict(value)
        metadata = {"encoding": b"json/protobuf", "messageType": value.pop("_protoMessageType").encode()}
    return {"metadata": metadata, "data": compact_json(value)}


def compact_json(value: Any) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode()


_SPECIAL: dict[str, Reader] = {
    "google.protobuf.Timestamp": _timestamp,
    "google.protobuf.Duration": _duration,
    "temporal.api.common.v1.Payloads": _payloads,
    "temporal.api.common.v1.Payload": _payload,
}
