"""What a payload's JSON does not say: whether an object was a class or a map, an array a list or a set."""

from __future__ import annotations

import dataclasses
import types
import typing
from collections.abc import Iterator, Mapping, Set
from typing import Any

from google.protobuf.message import Message

from pinwatch_worker.replay.history.descriptors import is_map, is_repeated

_WRAPPERS = ("Annotated", "Required", "NotRequired", "ReadOnly")
_SCALARS = (str, int, float, bool)


@dataclasses.dataclass
class Shape:
    """The default is what is assumed where nothing is known: a map, or a list."""

    parts: dict[Any, Shape] = dataclasses.field(default_factory=dict)  # By field, key or position.
    is_class: bool = False
    is_set: bool = False
    # A TypedDict's keys that need not be there, and have a value. The old code may have left them out.
    optional: Set[str] = frozenset()

    def declares(self, key: str) -> bool:
        return self.is_class and _bare(key) in self.parts

    def may_gain(self, key: str) -> bool:
        """Whether this key is harmless where the recorded value lacks it."""
        return self.declares(key) and key not in self.optional

    def part(self, key: Any) -> Shape:
        return self.parts.get(_bare(key) if self.is_class else key, UNKNOWN)


UNKNOWN = Shape()


def _bare(name: object) -> str:
    """Lets orderId match order_id, since converters often write one for the other."""
    return str(name).replace("_", "").replace("-", "").lower()


def shape_of(value: Any, written: Any, hint: Any = None) -> Shape:
    """`written` is the JSON that `value` became. Only what it holds is looked at."""
    if getattr(type(value), "__pydantic_root_model__", False):
        value = value.root
    if isinstance(written, list) and isinstance(value, Set | list | tuple):
        inner = _hint_of_items(hint)
        parts = {
            index: shape_of(*pair, inner) for index, pair in enumerate(zip(value, written, strict=False))
        }
        return Shape(parts, is_set=isinstance(value, Set))
    if not isinstance(written, dict):
        return UNKNOWN
    if isinstance(value, Mapping):
        entries = {str(getattr(key, "value", key)): item for key, item in value.items()}
        if typed := _typed_dict(hint, entries):
            return _shape_of_typed_dict(typed, entries, written)
        inner = _hint_of_items(hint)
        return Shape({key: shape_of(entries.get(key), item, inner) for key, item in written.items()})
    fields = {_bare(name): item for name, item in _fields(value)}
    nested = any(isinstance(item, dict | list) for item in written.values())  # Annotations are slow to read.
    hints = {_bare(name): each for name, each in annotations_of(type(value)).items()} if nested else {}
    declared = ((_bare(key), item) for key, item in written.items() if _bare(key) in fields)
    return Shape(
        {name: shape_of(fields[name], item, hints.get(name)) for name, item in declared}, is_class=True
    )


def annotations_of(owner: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except Exception:  # An annotation can be any expression. Without it, a dict is a map, which is stricter.
        return {}


def _choices(hint: Any) -> list[Any]:
    """The members of a union, without None and without wrappers such as NotRequired."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        return [choice for each in arguments if each is not types.NoneType for choice in _choices(each)]
    return _choices(arguments[0]) if _wrapper(hint) in _WRAPPERS else [hint]


def _wrapper(hint: Any) -> str:
    return str(getattr(typing.get_origin(hint), "__name__", ""))


def _hint_of_items(hint: Any) -> Any:
    """What a list, a set or a map is declared to hold."""
    containers = [choice for choice in _choices(hint) if choice not in _SCALARS]
    if len(containers) != 1 or typing.get_origin(containers[0]) is tuple:
        return None
    return (typing.get_args(containers[0]) or [None])[-1]


def _typed_dict(hint: Any, entries: Mapping[str, Any]) -> Any:
    """The one TypedDict that has these keys, unless the hint also allows what may be a map."""
    choices = [choice for choice in _choices(hint) if choice not in _SCALARS]
    if not all(hasattr(choice, "__required_keys__") for choice in choices):
        return None
    fitting = [choice for choice in choices if entries.keys() <= choice.__annotations__.keys()]
    return fitting[0] if len(fitting) == 1 else None


def _shape_of_typed_dict(typed: Any, entries: Mapping[str, Any], written: dict[str, Any]) -> Shape:
    hints = annotations_of(typed)
    # Under `from __future__ import annotations`, the class itself does not see these wrappers.
    required = {
        key for key in typed.__required_keys__ if key in hints and _wrapper(hints[key]) != "NotRequired"
    }
    required |= {key for key, hint in hints.items() if _wrapper(hint) == "Required"}
    parts = {_bare(key): shape_of(entries.get(key), item, hints.get(key)) for key, item in written.items()}
    now_set = {key for key, item in written.items() if key not in required and item is not None}
    return Shape(parts, is_class=True, optional=now_set)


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
