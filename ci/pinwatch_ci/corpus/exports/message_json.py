"""Turn the JSON of a Temporal message, in each form that is exported, into its fields.

Protobuf's own JSON parser accepts few of these forms, and takes longer than the replay itself (see
docs/performance.md). This one builds a reader for each field once, from its descriptor, and hands plain
values to the message constructor. A test holds the two parsers equal on every field of every event.
"""

import base64
import binascii
import contextlib
import functools
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.duration_pb2 import Duration
from google.protobuf.json_format import ParseDict
from google.protobuf.message_factory import GetMessageClass
from temporalio.api.common.v1 import Payload

from pinwatch_worker.replay.history.descriptors import is_map, is_repeated
from pinwatch_worker.replay.history.payloads import compact_json

Reader = Callable[[Any], Any]

_TIMESTAMP = re.compile(r"(.{19})(?:\.(\d{1,9}))?(Z|[+-]\d\d:\d\d)")
_PLAIN_PAYLOAD = {"metadata", "data"}
_PAYLOAD_KEYS = {name for field in Payload.DESCRIPTOR.fields for name in (field.name, field.json_name)}


@functools.cache
def message_reader(descriptor: Any) -> Reader:
    return _SPECIAL.get(descriptor.full_name) or _plain_reader(descriptor)


@functools.cache
def _plain_reader(descriptor: Any) -> Reader:
    if descriptor.full_name.startswith("google.protobuf."):  # Each has a JSON form of its own, and is rare.
        cls = GetMessageClass(descriptor)
        return lambda value: {field.name: item for field, item in ParseDict(value, cls()).ListFields()}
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
        return message_reader(field.message_type)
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


_FROM_URL = str.maketrans("-_", "+/")


def _base64(text: str) -> bytes:
    try:
        return base64.b64decode(text, validate=True)
    except binascii.Error:  # Protobuf's JSON also allows the URL alphabet and no padding.
        return base64.b64decode(text.translate(_FROM_URL) + "=" * (-len(text) % 4), validate=True)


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
            fields = {"metadata": {k: _base64(v) for k, v in metadata.items()}, "data": _base64(data or "")}
            return fields if value.keys() <= _PLAIN_PAYLOAD else _plain_reader(Payload.DESCRIPTOR)(value)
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


_SPECIAL: dict[str, Reader] = {
    "google.protobuf.Timestamp": _timestamp,
    "google.protobuf.Duration": _duration,
    "temporal.api.common.v1.Payloads": _payloads,
    "temporal.api.common.v1.Payload": _payload,
}
