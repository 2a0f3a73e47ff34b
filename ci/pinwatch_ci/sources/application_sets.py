"""The Applications that an ApplicationSet makes from its list, git and matrix generators.

A placeholder that is more than a reference to a parameter, or whose generator needs a cluster, is left as it
is written. Whoever finds one in a field that matters must say that it could not be read.
"""

import itertools
import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from pinwatch_ci.sources.documents import Document
from pinwatch_ci.yaml_tree import BadFile, parse, read_bytes
from pinwatch_core.lenient import mapping, mappings

_PLACEHOLDER = re.compile(r"\{\{-?\s*(.*?)\s*-?\}\}")
_INDEX = re.compile(r"index\s+\.path\.segments\s+(\d+)")
_MOST_APPLICATIONS = 10_000

Parameters = dict[str, str]  # By dotted name, as either kind of template writes it.


def applications_of(application_set: Document) -> Iterator[Document]:
    spec = application_set.at("spec")
    file = application_set.file.absolute()
    root = next((folder for folder in file.parents if (folder / ".git").exists()), Path.cwd())
    generated = (each for generator in mappings(spec, "generators") for each in _generated(generator, root))
    for parameters in itertools.islice(generated, _MOST_APPLICATIONS):
        template = dict(_filled(mapping(spec, "template"), parameters))
        if re.search("source|destination", str(spec.get("templatePatch") or "")):
            template["spec"] = {
                **mapping(template, "spec"),
                "destination": {"namespace": "{{ templatePatch }}"},
            }
        body = parse(
            json.dumps({**template, "apiVersion": "argoproj.io/v1alpha1", "kind": "Application"}).encode()
        )
        yield Document(body[0], application_set.file, application_set.scope)


def unread_placeholder(value: Any) -> str:
    found = _PLACEHOLDER.search(json.dumps(value))
    return found[0] if found else ""


def _filled(value: Any, parameters: Parameters) -> Any:
    def fill(match: re.Match[str]) -> str:
        name = _INDEX.sub(r"path[\1]", match[1]).removeprefix(".")
        return parameters.get(name, match[0])

    if isinstance(value, Mapping):
        return {key: _filled(item, parameters) for key, item in value.items()}
    if isinstance(value, list):
        return [_filled(item, parameters) for item in value]
    return _PLACEHOLDER.sub(fill, value) if isinstance(value, str) else value


def _generated(generator: Mapping[str, Any], root: Path) -> Iterator[Parameters]:
    if "list" in generator:
        yield from (_flat(element) for element in mappings(mapping(generator, "list"), "elements"))
    elif git := mapping(generator, "git"):
        for found in _from_git(git, root):
            yield found | _flat({"values": _filled(mapping(git, "values"), found)})
    elif len(inner := mappings(mapping(generator, "matrix"), "generators")) == 2:
        for first in _generated(inner[0], root):
            yield from (first | second for second in _generated(_filled(inner[1], first), root))
    else:
        yield {}


def _from_git(git: Mapping[str, Any], root: Path) -> Iterator[Parameters]:
    for folder in _matching(mappings(git, "directories"), root):
        if (root / folder).is_dir():
            yield _of_path(folder)
    for file in _matching(mappings(git, "files"), root):
        try:
            content = next(iter(parse(read_bytes(root / file))), None)
        except BadFile:
            content = {}  # Its parameters stay unread.
        for each in content if isinstance(content, list) else [content]:
            yield _flat(mapping(each)) | _of_path(file.parent) | {"path.filename": file.name}


def _matching(entries: list[Mapping[str, Any]], root: Path) -> list[PurePosixPath]:
    found: dict[bool, set[Path]] = {False: set(), True: set()}
    for entry in entries:
        pattern = re.sub(r"\*\*+(?=[^/*])", "**/*", str(entry.get("path")).strip("/"))
        if pattern and ".." not in pattern and not re.search(r"[^/*]\*\*", pattern):
            found[bool(entry.get("exclude"))].update(root.glob(pattern))
    relative = (PurePosixPath(path.relative_to(root).as_posix()) for path in found[False] - found[True])
    return sorted(path for path in relative if not any(part.startswith(".") for part in path.parts))


def _of_path(path: PurePosixPath) -> Parameters:
    return {
        "path": str(path),
        "path.path": str(path),
        "path.basename": path.name,
        "path.basenameNormalized": re.sub(r"[^a-z0-9.-]", "-", path.name.lower()).strip("-."),
        **{f"path[{index}]": part for index, part in enumerate(path.parts)},
    }


def _flat(values: Mapping[str, Any], prefix: str = "") -> Parameters:
    flat: Parameters = {}
    for key, value in values.items():
        text = value if isinstance(value, str) else json.dumps(value)
        flat |= _flat(value, f"{prefix}{key}.") if isinstance(value, Mapping) else {prefix + key: text}
    return flat
