"""Open a payload of any encoding as plain values, and write changed ones back."""

from __future__ import annotations

import contextlib
import copy
import enum
from collections.abc import Callable
from datetime import date, time
from decimal import Decimal
from typing import Any
from uuid import UUID

from temporalio.api.common.v1 import Payload
from temporalio.converter import PayloadConverter

from pinwatch_worker.replay.history.payloads import UNREADABLE, read_value, write_value

# The value, and the function that turns a changed one into the payload's data.
Opened = tuple[Any, Callable[[Any], bytes]]
_SCALARS = (type(None), bool, int, float, str, bytes)


def open_payload(payload: Payload, converter: PayloadConverter | None) -> Opened | None:
    """As JSON or protobuf, or else as the team's converter reads it. None if neither can."""
    if not payload.data:
        return None, lambda _: b""
    with contextlib.suppress(*UNREADABLE):
        return read_value(payload), lambda value: _written(payload, value)
    if payload.metadata.get("encoding") == b"binary/plain":
        return open_raw(payload)
    if converter:
        with contextlib.suppress(Exception):  # The team's code may raise anything.
            return _converted(payload, converter)
    return None


def open_raw(payload: Payload) -> Opened:
    """As text, or else as bytes."""
    with contextlib.suppress(UnicodeDecodeError):
        return payload.data.decode(), str.encode
    return payload.data, bytes


def _written(payload: Payload, value: Any) -> bytes:
    write_value(payload, value)
    return payload.data


def _converted(payload: Payload, converter: Any) -> Opened:
    if hasattr(converter, "to_plain"):
        return converter.to_plain(payload), lambda value: converter.from_plain(value, payload)
    decoded = converter.from_payloads([payload])[0]

    def write(value: Any) -> bytes:
        return bytes(converter.to_payloads([_refilled(decoded, value)])[0].data)

    plain = _plain(decoded)
    write(plain)  # It raises if the converter cannot write what it has read.
    return plain, write


def _plain(value: Any) -> Any:
    """Raises TypeError on an object whose state is not all in its attributes."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Decimal | UUID):
        return str(value)
    if type(value) in (list, tuple, set, frozenset):
        return [_plain(item) for item in value]
    if type(value) is dict:
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (*_SCALARS, list, tuple, set, dict)) or hasattr(value, "__slots__"):
        raise TypeError(type(value).__name__)
    return _plain(vars(value))


def _refilled(old: Any, plain: Any) -> Any:
    """An object like `old`, with the values of `plain`."""
    if type(old) in _SCALARS:
        return plain
    if isinstance(old, enum.Enum | Decimal | UUID):
        return type(old)(plain)
    if isinstance(old, date | time):
        return type(old).fromisoformat(plain)
    if isinstance(old, dict):
        pairs = zip(old.items(), plain.items(), strict=True)
        return {_refilled(key, name): _refilled(item, value) for (key, item), (name, value) in pairs}
    if isinstance(old, list | tuple | set | frozenset):
        return type(old)(map(_refilled, old, plain))
    new = copy.copy(old)
    vars(new).update(zip(vars(old), map(_refilled, vars(old).values(), plain.values()), strict=True))
    return new
