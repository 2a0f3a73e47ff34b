"""Say where a recorded value and the one that the code gives now differ."""

from __future__ import annotations

import contextlib
import hashlib
import json
from collections import Counter
from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple

from google.protobuf.duration_pb2 import Duration
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload
from temporalio.api.failure.v1 import Failure

from pinwatch_worker.replay.compare.shapes import UNKNOWN, Shape
from pinwatch_worker.replay.compare.steps import CHANGE_VERSION
from pinwatch_worker.replay.history.payloads import UNREADABLE, read_value
from pinwatch_worker.replay.protocol import NOT_RECORDED

_SYSTEM_KEYS = (CHANGE_VERSION, "BuildIds", "BinaryChecksums")
_ROUNDING = timedelta(milliseconds=1)  # The server rounds a duration up.
_SHOWN_CHARACTERS = 80


class Known(NamedTuple):
    """What is known of the code's values besides their JSON. With no shape, a payload has maps and lists."""

    shapes: Mapping[bytes, Shape] = {}  # By a payload's data.
    words: Container[str] = ()  # What the code's source spells out, and so is not private.
    # False where the code cannot be looked into. An added key then counts as a new field if it is empty.
    has_shapes: bool = True


@dataclass(frozen=True)
class _Named:
    """A value that is compared and shown by its description."""

    text: str

    def __repr__(self) -> str:
        return self.text


_NOTHING = _Named("nothing")


class _Keys(dict[str, Any]):
    """Search attributes or a memo."""


class Mismatch(NamedTuple):
    path: str
    before: Any
    after: Any
    place: str  # The path with * for the keys of maps, which may be private.
    added: bool = False  # A key that an object has gained, or a payload's other encoding.

    def text(self) -> str:
        return f"{self.path} was {_show(self.before)}, is now {_show(self.after)}".lstrip()


def differences(before: Any, after: Any, known: Known) -> list[Mismatch]:
    """Takes the two values of an aspect."""
    if isinstance(after, Payload) and not isinstance(before, Payload):
        before = before[0] if before else Payload()
    if before == after or (_is_empty(before) and _is_empty(after)):
        return []
    if isinstance(after, Duration) and abs(after.ToTimedelta() - before.ToTimedelta()) <= _ROUNDING:
        return []
    found = _differences(_plain(before), _plain(after), _shape(after, known.shapes), "", "", known)
    return [*found, *_other_encodings(before, after)]


def is_reordering(before: Any, after: Any) -> bool:
    """Whether one is the other in another order, as a list or a text made from a set would be."""
    if isinstance(after, Payload) and not isinstance(before, Payload):
        after = [after]
    return Counter(_canonical(_plain(before))) == Counter(_canonical(_plain(after)))


def _is_empty(value: Any) -> bool:
    return not (value.ListFields() if isinstance(value, Message) else value)


def payloads_in(value: Any) -> dict[Any, Payload]:
    if isinstance(value, Payload):
        return {"": value}
    if value is None or isinstance(value, str | int | Message):
        return {}
    return dict(value.items() if isinstance(value, Mapping) else enumerate(value))


def _shape(value: Any, shapes: Mapping[bytes, Shape]) -> Shape:
    parts = {key: shapes.get(payload.data, UNKNOWN) for key, payload in payloads_in(value).items()}
    return parts[""] if isinstance(value, Payload) else Shape(parts)


def _other_encodings(before: Any, after: Any) -> Iterator[Mismatch]:
    """The same JSON as bytes, or as another message type, is another value to whoever receives it."""
    recorded = payloads_in(before)
    for key, payload in payloads_in(after).items():
        if key in recorded and _plain(payload) is not None and _plain(payload) == _plain(recorded[key]):
            old, new = (_encoding(each) for each in (recorded[key], payload))
            if old != new:
                yield Mismatch(f"[{key}] encoding".removeprefix("[] "), old, new, "encoding", added=True)


def _encoding(payload: Payload) -> str:
    return b" ".join(payload.metadata.get(key, b"") for key in ("encoding", "messageType")).decode().strip()


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Payload):
        return _payload_value(value)
    if isinstance(value, Duration):
        return _Named(str(value.ToTimedelta()))
    if isinstance(value, Failure):
        return _Named(_failure_type(value) or "no failure")
    if isinstance(value, Message):
        return MessageToDict(value)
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
    """Messages, stack traces and causes change with every refactor, so they do not count."""
    kind = failure.WhichOneof("failure_info") or ""
    if kind == "application_failure_info":
        info = failure.application_failure_info
        return (info.type or "ApplicationError") + (" (not retryable)" if info.non_retryable else "")
    return kind.removesuffix("_info").replace("_", " ")


def _differences(
    before: Any, after: Any, shape: Shape, path: str, place: str, known: Known
) -> Iterator[Mismatch]:
    if before == NOT_RECORDED:
        return
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            inner = f"{path}.{key}", f"{place}.{key if shape.declares(key) or key in known.words else '*'}"
            if key in before or isinstance(before, _Keys):
                old, new = before.get(key, _NOTHING), after.get(key, _NOTHING)
                yield from _differences(old, new, shape.part(key), *inner, known)
            elif not (shape.may_gain(key) if known.has_shapes else not after[key]):
                yield Mismatch(inner[0].removeprefix("."), _NOTHING, after[key], inner[1], added=True)
    elif isinstance(before, list) and isinstance(after, list):
        if shape.is_set:
            before, after = _only_in(before, after), _only_in(after, before)
        for index in range(max(len(before), len(after))):
            old, new = (items[index] if index < len(items) else _NOTHING for items in (before, after))
            part = shape.part(0 if shape.is_set else index)
            yield from _differences(old, new, part, f"{path}[{index}]", f"{place}[{index}]", known)
    elif isinstance(before, bool) != isinstance(after, bool) or (
        before != after and repr(before) != repr(after)  # The comparison by repr lets NaN equal itself.
    ):
        yield Mismatch(path.removeprefix("."), before, after, place)


def _only_in(members: list[Any], others: list[Any]) -> list[Any]:
    """In an order that no hash seed affects."""
    texts = {_canonical(member): member for member in members}
    left = Counter(map(_canonical, members)) - Counter(map(_canonical, others))
    return [texts[text] for text in sorted(left.elements())]


def _canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, default=repr)


def _show(value: Any) -> str:
    text = value.text if isinstance(value, _Named) else json.dumps(value, ensure_ascii=False, default=repr)
    return text if len(text) <= _SHOWN_CHARACTERS else text[: _SHOWN_CHARACTERS - 3] + "..."
