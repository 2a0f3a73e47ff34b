"""All the text in an event, for the guard. It shares no walk with redaction, so as to catch its faults."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from typing import Any

from google.protobuf.duration_pb2 import Duration
from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload

from pinwatch_ci.corpus.redaction.event_fields import (
    BOOKKEEPING,
    MARKER_BOOKKEEPING,
    MARKER_VALUES,
    PAYLOAD_FORMAT,
)
from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary
from pinwatch_ci.corpus.redaction.walk import Value
from pinwatch_worker.replay.history.descriptors import is_map, is_repeated
from pinwatch_worker.replay.history.facts import local_activity_of


def texts(message: Any, vocabulary: Vocabulary, place: str = "") -> Iterator[tuple[str, Value]]:
    """Each string, number and blob, with the name of the field that holds it."""
    if isinstance(message, Payload):
        yield from ((place, value) for value in _in_payload(message, vocabulary))
    elif isinstance(message, Duration):
        # A timer's length is plain from the times of its events.
        if place != "start_to_fire_timeout" and not vocabulary.has_duration(message.ToNanoseconds() / 1e9):
            yield place, message.seconds
    else:
        for field, value in message.ListFields():
            inner = place if field.name in ("payloads", "name") else field.name
            for item in () if _is_bookkeeping(field) else _items(message, field, value):
                if isinstance(item, Message):
                    yield from texts(item, vocabulary, inner)
                else:
                    yield inner, item


def _items(message: Any, field: Any, value: Any) -> list[Any]:
    if not is_map(field):
        return list(value) if is_repeated(field) else [value]
    if field.name == "details" and (local := local_activity_of(message)):
        return [local.activity_id, *(value[key] for key in value if key != "data")]
    if field.name == "indexed_fields":  # Their names are registered on the server.
        return list(value.values())
    own = {*MARKER_BOOKKEEPING.get(getattr(message, "marker_name", ""), ()), *MARKER_VALUES}
    return [*value.values(), *(key for key in value if key not in own)]


@functools.cache
def _is_bookkeeping(field: Any) -> bool:
    return bool(field.enum_type or field.type == field.TYPE_BOOL or BOOKKEEPING.fullmatch(field.name))


def _in_payload(payload: Payload, vocabulary: Vocabulary) -> Iterator[Value]:
    for key in payload.metadata.keys() - PAYLOAD_FORMAT:
        yield from (key, payload.metadata[key])
    try:
        waiting = [json.loads(payload.data)]
    except (ValueError, RecursionError):
        waiting = [payload.data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict):
            waiting += (*value.values(), *(key for key in value if not vocabulary.knows(key)))
        elif isinstance(value, list):
            waiting += value
        elif value is not None and not isinstance(value, bool):
            yield value
