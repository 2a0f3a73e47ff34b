"""Find the patches in a team's source, each with the retirement date written beside it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

_RETIRE = re.compile(r"#.*\bretire\b\D{0,12}(\d{4}-\d\d-\d\d)", re.IGNORECASE)
_CALLS = ("patched", "deprecate_patch")


@dataclass(frozen=True)
class Patch:
    id: str | None  # None where it is computed.
    file: str
    line: int
    deprecated: bool
    retire: date | None


def find_patches(sources: Mapping[str, str]) -> list[Patch]:
    trees = {file: ast.parse(text) for file, text in sorted(sources.items())}
    constants = {file: dict(_constants(tree)) for file, tree in trees.items()}
    imported = {name: value for names in constants.values() for name, value in names.items()}
    patches = []
    for file, tree in trees.items():
        renamed = {node.asname: node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        for call in ast.walk(tree):
            if (
                isinstance(call, ast.Call)
                and (called := renamed.get(_name(call.func), _name(call.func))) in _CALLS
            ):
                given = [*call.args[:1], *(keyword.value for keyword in call.keywords if keyword.arg == "id")]
                if given:
                    known = {**imported, **constants[file]}.get(_name(given[0]))
                    patch_id = str(given[0].value) if isinstance(given[0], ast.Constant) else known
                    retire = _retirement(sources[file].split("\n"), call)
                    patches.append(Patch(patch_id, file, call.lineno, called != "patched", retire))
    return sorted(patches, key=lambda patch: (patch.file, patch.line))


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _constants(tree: ast.AST) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Constant):
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                if _name(target):
                    yield _name(target), str(node.value.value)


def _retirement(lines: list[str], call: ast.Call) -> date | None:
    """From a comment on the call's lines, or in the comment block above them."""
    first = call.lineno - 1
    while first and lines[first - 1].lstrip().startswith("#"):
        first -= 1
    match = _RETIRE.search("\n".join(lines[first : call.end_lineno]))
    try:
        return date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None
