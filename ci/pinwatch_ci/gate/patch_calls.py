"""Find the patches in a team's source, each with the retirement date written beside it.

An id may be a literal or a constant. A constant is looked up as Python would: in the function, the class and
its relatives, the module, or the module that it is imported from. Whatever is less plain than that is
reported with no id, and never guessed.
"""

import ast
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date

_RETIRE = re.compile(r"#.*\bretire\b\D{0,12}(\d{4}-\d\d-\d\d)", re.IGNORECASE)
_CALLS = ("patched", "deprecate_patch")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
_DEEPEST = 10

# What a name stands for: a text, a module or a class. None is anything else.
Meaning = str | ast.Module | ast.ClassDef | None


@dataclass(frozen=True)
class Patch:
    id: str | None  # None where it is computed.
    file: str
    line: int
    deprecated: bool
    retire: date | None
    owner: str = ""  # The class that the call is in.


def find_patches(sources: Mapping[str, str]) -> list[Patch]:
    names = _Names({file: ast.parse(text) for file, text in sources.items()})
    patches: list[Patch] = []
    for file, tree in names.trees.items():
        renamed = {node.asname: node.name for node in ast.walk(tree) if isinstance(node, ast.alias)}
        for call in ast.walk(tree):
            if (
                isinstance(call, ast.Call)
                and (called := renamed.get(_name(call.func), _name(call.func))) in _CALLS
            ):
                retire = _retirement(sources[file].split("\n"), call)
                given = [
                    *call.args,
                    *(keyword.value for keyword in call.keywords if keyword.arg in ("id", None)),
                ]
                ids = {each if isinstance(each, str) else None for arg in given[:1] for each in names.of(arg)}
                owner = next((s.name for s in names.scopes(call) if isinstance(s, ast.ClassDef)), "")
                patches += (
                    Patch(each, file, call.lineno, called != "patched", retire, owner) for each in ids
                )
    return sorted(patches, key=lambda patch: (patch.file, patch.line, patch.id or ""))


def _name(node: ast.expr) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


class _Names:
    def __init__(self, trees: Mapping[str, ast.Module]) -> None:
        self.trees = trees
        nodes = [node for tree in trees.values() for node in ast.walk(tree)]
        self._parents = {child: node for node in nodes for child in ast.iter_child_nodes(node)}
        self._classes = [node for node in nodes if isinstance(node, ast.ClassDef)]

    def scopes(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self._parents:
            node = self._parents[node]
            if isinstance(node, (*_FUNCTIONS, ast.ClassDef, ast.Module)):
                yield node

    def of(self, node: ast.AST | None, depth: int = 0) -> list[Meaning]:
        """All that the expression may stand for."""
        found: list[Meaning] = []
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            found = [node.value]
        elif depth > _DEEPEST:
            pass
        elif isinstance(node, ast.Name):
            scopes = (scope for scope in self.scopes(node) if not isinstance(scope, ast.ClassDef))
            found = next(filter(None, (self._bound(scope, node.id, depth) for scope in scopes)), [])
        elif isinstance(node, ast.Attribute):
            if _name(node.value) in ("self", "cls"):
                owners = [s for s in self.scopes(node) if isinstance(s, ast.ClassDef)][:1]
                found = [each for cls in owners for each in self._member(cls, node.attr, depth)]
                found += (each for cls in self._heirs(owners) for each in self._bound(cls, node.attr, depth))
            else:
                found = [
                    each
                    for of in self.of(node.value, depth + 1)
                    for each in self._member(of, node.attr, depth)
                ]
        return found or [None]

    def _member(self, owner: Meaning, name: str, depth: int) -> list[Meaning]:
        if owner is None or isinstance(owner, str) or depth > _DEEPEST:
            return [owner if isinstance(owner, str) and name == "value" else None]  # Of an enum's member.
        bases = (each for base in getattr(owner, "bases", ()) for each in self.of(base, depth + 1) if each)
        return self._bound(owner, name, depth) or [
            m for base in bases for m in self._member(base, name, depth + 1)
        ]

    def _heirs(self, classes: list[ast.ClassDef]) -> list[ast.ClassDef]:
        heirs: list[ast.ClassDef] = []
        for parent in (waiting := list(classes)):
            for cls in self._classes:
                if cls not in waiting and parent.name in [_name(base) for base in cls.bases]:
                    waiting.append(cls)
                    heirs.append(cls)
        return heirs

    def _bound(self, scope: ast.AST, name: str, depth: int) -> list[Meaning]:
        """What this scope binds the name to. For a class, that takes in what its methods set on `self`."""
        found: list[Meaning] = []
        for node in ast.walk(scope):
            if isinstance(node, ast.Attribute) and isinstance(scope, ast.ClassDef):
                is_binding = node.attr == name and isinstance(node.ctx, ast.Store)
            else:
                is_binding = _binds(node) == name and next(self.scopes(node), None) is scope
            if not is_binding:
                continue
            parent = self._parents[node]
            if isinstance(node, ast.ClassDef):
                found.append(node)
            elif isinstance(node, ast.alias):
                found += self._imported(parent, node.name, depth + 1)
            elif not isinstance(parent, ast.Assign | ast.AnnAssign):
                found.append(None)
            elif parent.value:
                found += self.of(parent.value, depth + 1)
        return found

    def _imported(self, statement: ast.AST, name: str, depth: int) -> list[Meaning]:
        package = getattr(statement, "module", None) or ""
        if modules := self._modules(f"{package}.{name}".lstrip(".")):
            return list(modules) if len(modules) == 1 else [None]
        modules = self._modules(package)
        return self._member(modules[0], name, depth) or [None] if len(modules) == 1 else [None]

    def _modules(self, dotted: str) -> list[ast.Module]:
        endings = tuple(f"/{dotted.replace('.', '/')}{tail}.py" for tail in ("", "/__init__"))
        return [tree for file, tree in self.trees.items() if f"/{file}".endswith(endings)]


def _binds(node: ast.AST) -> str | None:
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    if isinstance(node, ast.alias):
        return node.asname or node.name
    return node.arg if isinstance(node, ast.arg) else getattr(node, "name", None)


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
