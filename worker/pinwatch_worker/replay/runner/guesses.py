"""Made-up results for local activities, so that a rehearsal can follow a task to its end.

A local activity must not really run in a rehearsal, but the task goes on with its result. A `Guess` builds a
value of the type that the code expects. Nobody knows what is in it, so its flags, texts and numbers give
each comparison the answer that the guess was told to give, or else yes. Guessing again with one answer
turned round takes the code down the other branch.
"""

from __future__ import annotations

import dataclasses
import enum
import types
import typing
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from google.protobuf.message import Message
from temporalio.api.common.v1 import Payload

# Stands for the result until the converter, which learns the type, puts the guess in its place.
GUESSED = Payload(metadata={"encoding": b"binary/null", "pinwatch": b"guess"})
# Code may parse a text, so a crash counts only if it comes with each of these.
TEXTS = ("1", str(UUID(int=1)), "2000-01-01T00:00:00+00:00", "{}")
_LOOPING = 100  # After this many answers they alternate, which ends a loop that waits for either.
# By name, since the sandbox has classes of its own for some.
_SAMPLES = {
    "datetime": datetime(2000, 1, 1, tzinfo=UTC),
    "date": date(2000, 1, 1),
    "timedelta": timedelta(1),
    "Decimal": Decimal(1),
    "UUID": UUID(int=1),
    "bytes": b"1",
    "NoneType": None,
}


class Guess:
    def __init__(self, told: Sequence[bool], text: str) -> None:
        self._told, self._text = told, text
        self._answers: list[bool] = []
        self._anything = _anything(self._undecided(dict))

    def other_branches(self) -> list[list[bool]]:
        """What to tell further guesses, so that each parts from this one at an answer of its own."""
        return [
            [*self._answers[:n], not self._answers[n]] for n in range(len(self._told), len(self._answers))
        ]

    def _answer(self) -> bool:
        asked = len(self._answers)
        self._answers.append(
            self._told[asked] if asked < len(self._told) else asked < _LOOPING or asked % 2 == 0
        )
        return self._answers[-1]

    def _undecided(self, base: type) -> type:
        questions = ("lt", "le", "gt", "ge", "bool", "contains")
        methods: dict[str, Any] = {f"__{name}__": lambda *_: self._answer() for name in questions}
        methods["__eq__"] = lambda _, other: other is not None and self._answer()
        methods["__ne__"] = lambda _, other: other is None or self._answer()
        methods["__hash__"] = object.__hash__ if base is dict else base.__hash__
        return type(base.__name__, (base,), methods)

    def value(self, hint: Any, within: tuple[Any, ...] = ()) -> Any:
        if hint in within:  # A type that holds itself, as a tree does, has to end.
            raise RecursionError
        try:
            return self._built(hint, lambda inner: self.value(inner, (*within, hint)))
        except RecursionError:
            if types.NoneType in typing.get_args(hint):
                return None
            if typing.get_origin(hint) is list:
                return []
        except Exception:  # A class may be of any kind, and what cannot be built is as good as unknown.
            pass
        return self._anything

    def _built(self, hint: Any, value: Callable[[Any], Any]) -> Any:
        kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint) or (Any,)
        if kind in (typing.Union, types.UnionType, typing.Annotated):
            return value(next(part for part in parts if part is not types.NoneType))
        if kind is typing.Literal:
            return self._one_of(parts)
        if hasattr(kind, "__supertype__"):
            return value(kind.__supertype__)
        if kind.__name__ in _SAMPLES:
            return _SAMPLES[kind.__name__]
        if kind in (str, int, float, bool):
            return self._undecided(int if kind is bool else kind)(self._text if kind is str else 1)
        if issubclass(kind, enum.Enum):
            return self._one_of(list(kind))
        if issubclass(kind, Message):
            return kind()
        if fields := getattr(kind, "model_fields", None):
            return kind.model_construct(**{name: value(field.annotation) for name, field in fields.items()})
        if dataclasses.is_dataclass(kind):
            made, hints = object.__new__(kind), typing.get_type_hints(kind)  # type: ignore[arg-type]
            for field in dataclasses.fields(kind):
                object.__setattr__(made, field.name, value(hints[field.name]))
            return made
        if kind is tuple:
            return tuple(value(part) for part in parts if part is not ...)
        if issubclass(kind, Collection) and not issubclass(kind, Mapping):
            return (kind if kind in (set, frozenset) else list)([value(parts[0])])
        return self._anything

    def _one_of(self, choices: Sequence[Any]) -> Any:
        return next((choice for choice in choices[:-1] if self._answer()), choices[-1])


def _anything(base: type) -> Any:
    """A map, or a value of no declared type. Whatever the code takes from it is as unknown as it is."""

    class Anything(base):  # type: ignore[misc]
        def _same(self, *_: Any, **__: Any) -> Any:
            return self

        __missing__ = __call__ = __round__ = __abs__ = __neg__ = get = pop = _same
        __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = _same
        __truediv__ = __rtruediv__ = __floordiv__ = __mod__ = _same

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            return self

        def __index__(self) -> int:
            return 1

        def __format__(self, _: str) -> str:
            return "1"

    return Anything()
