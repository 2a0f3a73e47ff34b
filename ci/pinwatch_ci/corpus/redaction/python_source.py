"""Read the vocabulary of Python code: from the team's source, and from the models that are loaded."""

from __future__ import annotations

import ast
import enum
import os
import sys
import typing
from collections.abc import Iterator
from types import CodeType
from typing import Any

from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary
from pinwatch_worker.replay.runner.candidate import LoadedCode

# Keys that the SDK's failure converter writes.
_SDK_NAMES = ("message", "stack_trace")
_NOT_MODELS = {*sys.stdlib_module_names, "temporalio", "google", "nexusrpc", "pydantic", "pydantic_core"}
_FIELD_LISTS = ("__dataclass_fields__", "__pydantic_fields__", "__required_keys__", "__optional_keys__")


def read_vocabulary(candidate: LoadedCode) -> Vocabulary:
    vocabulary = Vocabulary()
    vocabulary.add_names(_SDK_NAMES)
    for source in candidate.sources().values():
        _read_source(source, vocabulary)
    variables = {literal.upper() for literal in vocabulary.literals if literal.isupper() or "_" in literal}
    for cls in _classes():
        module = str(cls.__module__)
        if issubclass(cls, BaseException):
            vocabulary.names.add(cls.__name__.lower())
        elif module.partition(".")[0] not in _NOT_MODELS or module.startswith("temporalio.contrib"):
            file = getattr(sys.modules.get(module), "__file__", None) or ""
            _read_model(cls, vocabulary, owned=candidate.owns(module, file))
            variables.update(_settings_variables(cls))
    vocabulary.environment = [value for name, value in os.environ.items() if name.upper() in variables]
    return vocabulary


def _settings_variables(cls: type) -> list[str]:
    """A pydantic settings class reads a variable for each of its fields."""
    config = vars(cls).get("model_config")
    prefix = config.get("env_prefix") if isinstance(config, dict) else None
    return (
        []
        if prefix is None
        else [f"{prefix}{name}".upper() for name in vars(cls).get("__pydantic_fields__", ())]
    )


def _read_source(source: str, vocabulary: Vocabulary) -> None:
    tree = ast.parse(source)
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if not isinstance(node, ast.Constant):
            names = (getattr(node, part, None) for part in ("id", "attr", "arg", "name"))
            vocabulary.add_names(name for name in names if isinstance(name, str))
        elif node not in docstrings:
            vocabulary.add_literals([node.value])
    vocabulary.add_literals(_folded_numbers(compile(tree, "<source>", "exec", dont_inherit=True)))


def _folded_numbers(code: CodeType) -> Iterator[float]:
    """The compiler works out a constant such as 60 * 60."""
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _folded_numbers(constant)
        elif isinstance(constant, int | float):
            yield constant


def _read_model(cls: type, vocabulary: Vocabulary, *, owned: bool) -> None:
    """Models may come from an installed package, whose source is not the team's."""
    if issubclass(cls, enum.Enum):
        values = tuple(member.value for member in cls if type(member.value) in (str, int))
        vocabulary.choices.append(values)
        vocabulary.add_names(value for value in values if isinstance(value, str))
        vocabulary.add_literals(values if owned else ())
    for listing in _FIELD_LISTS:
        if isinstance(fields := vars(cls).get(listing), dict | frozenset):
            vocabulary.add_names(fields)
            for member in fields.values() if isinstance(fields, dict) else ():
                _read_field(member, vocabulary)
    descriptor: Any = vars(cls).get("DESCRIPTOR")
    for member in descriptor.fields if hasattr(descriptor, "fields_by_name") else ():
        names = tuple(value.name for value in member.enum_type.values) if member.enum_type else ()
        vocabulary.add_names([member.name, *names])
        vocabulary.choices.append(names)


def _read_field(member: Any, vocabulary: Vocabulary) -> None:
    """A field of a pydantic model or of a dataclass."""
    if isinstance(alias := getattr(member, "alias", None), str):
        vocabulary.add_names([alias])
    for rule in getattr(member, "metadata", ()):
        if isinstance(pattern := getattr(rule, "pattern", None), str):
            vocabulary.model_patterns.add(pattern)
        vocabulary.add_literals(getattr(rule, bound, None) for bound in ("gt", "ge", "lt", "le"))
    waiting = [getattr(member, "annotation", None) or getattr(member, "type", None)]
    while waiting:
        hint = waiting.pop()
        if typing.get_origin(hint) is typing.Literal:
            values = tuple(value for value in typing.get_args(hint) if type(value) in (str, int))
            vocabulary.choices.append(values)
            vocabulary.add_names(value for value in values if isinstance(value, str))
        else:
            waiting += typing.get_args(hint)


def _classes() -> set[type]:
    found: set[type] = set()
    waiting: list[type] = [object]
    while waiting:
        new: set[type] = set(type.__subclasses__(waiting.pop())) - found
        found |= new
        waiting += new
    return found
