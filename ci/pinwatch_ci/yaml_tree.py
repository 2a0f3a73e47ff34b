"""Read YAML as Kubernetes does, keeping line numbers.

The tree is built from libyaml's events. That is several times faster than PyYAML's own constructor, and it
lets depth and alias expansion be refused before they cost anything: the C composer overflows its stack.
"""

import functools
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from pinwatch_worker.errors import PinwatchError

MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 500_000

_RESOLVER = yaml.SafeLoader("")
_TYPED = {f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "int", "float")}


class Fields(dict[str, Any]):
    """A mapping that knows its lines. For a key with a scalar value, the line is that of the value."""

    __slots__ = ("line", "lines")
    line: int
    lines: dict[str, int]


class BadFile(PinwatchError):
    pass


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise BadFile(error.strerror) from error
    if len(content) > MAX_BYTES:
        raise BadFile(f"larger than the limit of {MAX_BYTES >> 20} MB")
    return content


def parse(content: bytes, *, literal: bool = False) -> list[Any]:
    """Every document in `content`. With `literal`, every scalar is text, and no value can hide another."""
    loader = yaml.CSafeLoader(content)
    try:
        return list(_Builder(loader, literal).documents())
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise BadFile(f"{line}not YAML: {error.problem}") from error
    except yaml.reader.ReaderError as error:
        raise BadFile(f"byte {error.position}: not UTF-8 or UTF-16 text: {error.reason}") from error
    finally:
        loader.dispose()


def walk(value: Any) -> Iterator[Fields]:
    """Every mapping in a tree, outermost first."""
    if isinstance(value, Fields):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from walk(item)


class _Builder:
    def __init__(self, loader: yaml.CSafeLoader, literal: bool) -> None:
        self._literal = literal
        self._next: Any = loader.get_event
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # The value, its size and its height.
        self._values = 0  # Counted as if every alias were written out.
        self._aliased = 0
        self._deepest = 0

    def documents(self) -> Iterator[Any]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors.clear()
                yield self._value(self._next(), 0)

    def _value(self, event: Any, depth: int) -> Any:
        kind = type(event)
        if kind is yaml.AliasEvent:
            return self._alias(event, depth)
        before, outer_deepest = self._values, self._deepest
        self._values += 1
        self._deepest = depth
        if kind is yaml.ScalarEvent:
            value = _plain(event.value) if event.implicit[0] and not self._literal else event.value
        elif depth >= MAX_DEPTH:
            raise _refusal(event, f"nested deeper than the limit of {MAX_DEPTH}")
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(event, depth + 1)
        else:
            value = []
            while type(item := self._next()) is not yaml.SequenceEndEvent:
                value.append(self._value(item, depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = (value, self._values - before, self._deepest - depth)
        if outer_deepest > self._deepest:
            self._deepest = outer_deepest
        return value

    def _mapping(self, start: Any, depth: int) -> Fields:
        fields = Fields()
        fields.line = start.start_mark.line + 1
        lines = fields.lines = {}
        while type(key := self._next()) is not yaml.MappingEndEvent:
            name = key.value if type(key) is yaml.ScalarEvent and not key.anchor else self._value(key, depth)
            if isinstance(name, dict | list):
                raise _refusal(key, "a key is not text. If this is a Helm template, give its chart's folder")
            name = sys.intern(str(name))
            if self._literal and name in fields:
                raise _refusal(key, f"it repeats a key, {name}")
            event = self._next()
            value = self._value(event, depth)
            if name == "<<":
                for merged in value if isinstance(value, list) else [value]:
                    if not isinstance(merged, Fields):
                        raise _refusal(key, "<< must name a mapping")
                    for inherited in merged.keys() - fields.keys():
                        fields[inherited], lines[inherited] = merged[inherited], merged.lines[inherited]
            else:
                fields[name] = value
                marked: Any = event if type(event) is yaml.ScalarEvent else key
                lines[name] = marked.start_mark.line + 1
        return fields

    def _alias(self, event: Any, depth: int) -> Any:
        if self._literal:
            raise _refusal(event, "this file may have no aliases")
        if event.anchor not in self._anchors:
            raise _refusal(event, f"*{event.anchor} has no complete anchor before it")
        value, size, height = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        self._deepest = max(self._deepest, depth + height)
        if self._aliased > MAX_ALIASED_VALUES:
            raise _refusal(event, f"aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
        if self._deepest > MAX_DEPTH:
            raise _refusal(event, f"nested deeper than the limit of {MAX_DEPTH}")
        return value


def _refusal(event: Any, problem: str) -> BadFile:
    return BadFile(f"line {event.start_mark.line + 1}: {problem}")


@functools.lru_cache(maxsize=4096)
def _plain(text: str) -> Any:
    """An unquoted scalar. To Kubernetes a date is text, and so is 22:22, which YAML 1.1 reads in base 60."""
    if ":" in text or len(text) > 40:
        return text
    tag = _RESOLVER.resolve(yaml.ScalarNode, text, (True, False))
    try:
        return (
            _RESOLVER.yaml_constructors[tag](_RESOLVER, yaml.ScalarNode(tag, text)) if tag in _TYPED else text
        )
    except ValueError:  # PyYAML takes 0x_ for a number, and then cannot convert it.
        return text
