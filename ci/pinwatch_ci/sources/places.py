"""The file and line that a person must edit. For a rendered object, that is in what it was rendered from."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pinwatch_ci.sources.documents import Document
from pinwatch_ci.sources.renderers import KUSTOMIZATION_NAMES
from pinwatch_ci.yaml_tree import BadFile, Fields, parse, read_bytes, walk
from pinwatch_core.lenient import mapping


class Places:
    def __init__(self) -> None:
        self._parsed: dict[Path, list[Any]] = {}

    def of(self, document: Document, parent: Mapping[str, Any], key: str) -> tuple[Path, int]:
        if not document.rendered_from:
            fields = parent if isinstance(parent, Fields) else document.body
            return document.file, fields.lines.get(key, fields.line)
        if key not in parent and document.file.name in KUSTOMIZATION_NAMES:
            key = next(iter(parent), key)
        written = [
            (file, fields)
            for file in document.rendered_from
            for source in self._documents(file)
            if _feeds(source, document)
            for fields in walk(source)
            if key in fields
        ]
        same = [(file, fields) for file, fields in written if fields[key] == parent.get(key)]
        # Half of all mappings have a name, so for that key only an equal value says anything.
        for file, fields in same or (written if key != "name" else []):
            return file, fields.lines[key]
        text = document.file.read_text(errors="replace") if document.file.is_file() else ""
        match = re.search(rf"\b{re.escape(key)}:", text)
        return document.file, text.count("\n", 0, match.start() if match else 0) + 1

    def _documents(self, file: Path) -> list[Any]:
        if file not in self._parsed:
            try:
                self._parsed[file] = parse(read_bytes(file))
            except BadFile:
                self._parsed[file] = []
        return self._parsed[file]


def _feeds(source: Any, document: Document) -> bool:
    """Values feed every object. A manifest or a patch feeds its own, whose name may have been extended."""
    kind = mapping(source).get("kind")
    if kind in (None, "Application", "ApplicationSet"):
        return True
    return kind == document.body["kind"] and str(mapping(source, "metadata").get("name")) in document.name
