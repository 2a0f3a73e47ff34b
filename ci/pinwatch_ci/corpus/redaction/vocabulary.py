"""The words that the code itself spells out. They are no secret from whoever can read its repository."""

from __future__ import annotations

import ast
import enum
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pinwatch_worker.replay.runner.candidate import Candidate

WORD = re.compile(r"[^\W_]+")
# Keys that the SDK's failure converter writes.
_SDK_NAMES = ("message", "stack_trace")
_NOT_MODELS = {*sys.stdlib_module_names, "temporalio", "google", "nexusrpc", "pydantic", "pydantic_core"}


def _bare(name: str) -> str:
    """Lets orderId match order_id, since models often alias one as the other."""
    return name.replace("_", "").replace("-", "").lower()


@dataclass
class Vocabulary:
    names: set[str] = field(default_factory=set)
    words: set[str] = field(default_factory=set)
    enum_values: set[str] = field(default_factory=set)

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            self.names.add(_bare(text))
            self.words.update(WORD.findall(text.lower()))

    def knows(self, name: str) -> bool:
        return _bare(name) in self.names


def read_vocabulary(candidate: Candidate) -> Vocabulary:
    vocabulary = Vocabulary()
    vocabulary.add(_SDK_NAMES)
    for source in candidate.sources().values():
        vocabulary.add(_spelled(ast.parse(source)))
    # Models may come from an installed package, whose source is not the team's.
    for cls in _classes():
        module = str(cls.__module__)
        if module.partition(".")[0] in _NOT_MODELS:
            continue
        if issubclass(cls, enum.Enum):
            values = [member.value for member in cls if isinstance(member.value, str)]
            vocabulary.add(values)
            if candidate.owns(module, getattr(sys.modules.get(module), "__file__", None) or ""):
                vocabulary.enum_values.update(values)
        for listing in (
            "__dataclass_fields__",
            "__pydantic_fields__",
            "__required_keys__",
            "__optional_keys__",
        ):
            if isinstance(names := vars(cls).get(listing), dict | frozenset):
                vocabulary.add(names)
        vocabulary.add(_protobuf_names(vars(cls).get("DESCRIPTOR")))
    return vocabulary


def _spelled(tree: ast.AST) -> Iterator[str]:
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant):
            if isinstance(node.value, str) and node not in docstrings:
                yield node.value
        else:
            for part in ("id", "attr", "arg", "name"):
                if isinstance(name := getattr(node, part, None), str):
                    yield name


def _classes() -> set[type]:
    found: set[type] = set()
    waiting: list[type] = [object]
    while waiting:
        new: set[type] = set(type.__subclasses__(waiting.pop())) - found
        found |= new
        waiting += new
    return found


def _protobuf_names(descriptor: Any) -> Iterator[str]:
    for member in getattr(descriptor, "fields", ()) if hasattr(descriptor, "fields_by_name") else ():
        yield member.name
        yield from (value.name for value in (member.enum_type.values if member.enum_type else ()))
