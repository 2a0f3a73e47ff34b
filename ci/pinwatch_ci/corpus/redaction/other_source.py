"""Read the vocabulary of a worker in any language from the source files under a folder.

One pattern finds strings, numbers and identifiers in all of them. It is no parser: at worst a word of the
repository counts as known, or a literal is missed and is then replaced like any other value.
"""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from pinwatch_ci.corpus.redaction.vocabulary import Vocabulary

_SUFFIXES = {
    ".go",
    ".ts",
    ".mts",
    ".js",
    ".mjs",
    ".cjs",
    ".java",
    ".kt",
    ".scala",
    ".cs",
    ".rb",
    ".php",
    ".rs",
    ".py",
    ".proto",
}
# Dependencies, what a build made, and tests, whose data may have been copied from production.
_OTHER_FOLDERS = re.compile(r"\..*|node_modules|vendor|venv|target|build|dist|obj|tests?|testdata|__tests__")
_TESTS = re.compile(r"^test_|[._](test|spec)\.|Tests?\.|\.min\.|bundle")
_LARGEST_FILE, _MOST_FOLDERS = 2**19, 20_000
_TOKEN = re.compile(
    r"""//[^\n]*|/\*.*?\*/"""
    r"""|(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|`[^`]*`)"""
    r"""|(?P<name>[A-Za-z_]\w*)|(?P<number>\d[\d_]*(?:\.\d+)?)""",
    re.DOTALL,
)
_NAME = re.compile(r"[A-Za-z_][\w-]*")


def read_folder(folder: Path) -> Vocabulary:
    vocabulary = Vocabulary(is_complete=False)
    for file in _source_files(folder):
        with contextlib.suppress(OSError):
            if file.stat().st_size <= _LARGEST_FILE:
                _read(file.read_text("utf-8", errors="replace"), vocabulary)
    vocabulary.environment = [
        value
        for name, value in os.environ.items()
        if name in vocabulary.literals or (name.isupper() and "_" in name and vocabulary.knows(name))
    ]
    return vocabulary


def _source_files(top: Path) -> Iterator[Path]:
    for _, (folder, children, names) in zip(range(_MOST_FOLDERS), os.walk(top), strict=False):
        children[:] = [child for child in children if not _OTHER_FOLDERS.fullmatch(child)]
        files = (Path(folder, name) for name in names if not _TESTS.search(name))
        yield from (file for file in files if file.suffix in _SUFFIXES and file.is_file())


def _read(source: str, vocabulary: Vocabulary) -> None:
    for token in _TOKEN.finditer(source):
        if text := token["text"]:
            vocabulary.add_literals([re.sub(r"""\\(["'\\])""", r"\1", text[1:-1])])
            if text.startswith("`"):  # A Go struct tag holds the names of keys.
                vocabulary.add_names(_NAME.findall(text))
        elif name := token["name"]:
            # An enum's constants are written as their names, and Java's getTotal() as the key total.
            vocabulary.add_names([name, re.sub(r"^(get|is)(?=[A-Z])", "", name)])
            vocabulary.add_literals([name] if name.isupper() and len(name) > 1 else [])
        elif number := token["number"]:
            vocabulary.add_literals([float(number.replace("_", ""))] if len(number) < 30 else [])
