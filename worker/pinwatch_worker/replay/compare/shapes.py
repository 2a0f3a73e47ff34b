"""What a payload's JSON does not say: whether an object was a class or a map, an array a list or a set."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Mapping, Set
from typing import Any

from google.protobuf.message import Message

from pinwatch_worker.replay.history.descriptors import is_map, is_repeated


@dataclasses.dataclass
class Shape:
    """The default is what is assumed where nothing is known: a map, or a list."""

    parts: dict[Any, Shape] = dataclasses.field(default_factory=dict)  # By field, key or position.
    is_class: bool = False
    is_set: bool = False

    def declares(self, key: str) -> bool:
        return self.is_class and _bare(key) in self.parts

    def part(self, key: Any) -> Shape:
        return self.parts.get(_bare(key) if self.is_class else key, UNKNOWN)


UNKNOWN = Shape()


def _bare(name: object) -> str:
    """Lets orderId match order_id, since converters often write one for the other."""
    return str(name).replace("_", "").replace("-", "").lower()


def shape_of(value: Any, written: Any) -> Shape:
    """`written` is the JSON that `value` became. Only what it holds is looked at."""
    if getattr(type(value), "__pydantic_root_model__", False):
        value = value.root
    if isinstance(written, list) and isinstance(value, Set | list | tuple):
        parts = {index: shape_of(*pair) for index, pair in enumerate(zip(value, written, strict=False))}
        return Shape(parts, is_set=isinstance(value, Set))
    if not isinstance(written, dict):
        return UNKNOWN
    if isinstance(value, Mapping):
        entries = {str(getattr(key, "value", key)): item for key, item in value.items()}
        return Shape({key: shape_of(entries.get(key), item) for key, item in written.items()})
    fields = {_bare(name): item for name, item in _fields(value)}
    declared = ((_bare(key), item) for key, item in written.items() if _bare(key) in fields)
    return Shape({name: shape_of(fields[name], item) for name, item in declared}, is_class=True)


def _fields(value: Any) -> Iterator[tuple[str, Any]]:
    """Only what the class declares. The extra keys that a model may allow are a map's."""
    cls = type(value)
    if isinstance(value, Message):
        for field, item in value.ListFields():
            yield field.name, list(item) if is_repeated(field) and not is_map(field) else item
    elif declared := getattr(cls, "model_fields", None) or getattr(cls, "__fields__", None):
        for name, field in {**declared, **getattr(cls, "model_computed_fields", {})}.items():
            aliases = (getattr(field, alias, None) for alias in ("alias", "serialization_alias"))
            yield from ((known, vars(value).get(name)) for known in (name, *aliases) if known)
    elif dataclasses.is_dataclass(value):
        yield from ((each.name, getattr(value, each.name, None)) for each in dataclasses.fields(value))
    else:
        slots = (name for base in cls.__mro__ for name in getattr(base, "__slots__", ()))
        yield from ((name, getattr(value, name, None)) for name in slots if not name.startswith("__"))
        yield from getattr(value, "__dict__", {}).items()
