"""The files that init is about to write, and the edits that it will ask for in those that exist."""

import difflib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import jinja2

from pinwatch_worker.errors import PinwatchError

_END_OF_PATCH = "END_OF_PATCH"


def read_text(path: Path) -> str:
    """Empty if there is no such file."""
    try:
        text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    except UnicodeDecodeError as error:
        raise PinwatchError(f"{path} is not UTF-8 text. Save it in UTF-8") from error
    if "\0" in text:
        raise PinwatchError(f"{path} is not UTF-8 text. Save it in UTF-8")
    return text


def from_template(template: str, /, **facts: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pinwatch_ci", "templates/init"),
        trim_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["quoted"] = json.dumps
    return templates.get_template(f"{template}.j2").render(facts)


@dataclass
class Draft:
    """Paths are relative to the current folder, which is the repository's root."""

    files: dict[Path, bytes] = field(default_factory=dict)
    commands: list[str] = field(default_factory=list)  # Edits that a package manager must make.
    notes: list[str] = field(default_factory=list)  # What no command can do.
    # For each file that exists, what each of its lines must become. The key after the last line appends.
    _edits: dict[Path, dict[int, list[str]]] = field(default_factory=dict)

    def add(self, path: Path | str, text: str) -> None:
        self.files[Path(path)] = text.encode()

    def add_tree(self, folder: Path, target: str) -> None:
        for path in sorted(folder.rglob("*")):
            if path.is_file() and "__pycache__" not in path.parts:
                self.files[target / path.relative_to(folder)] = path.read_bytes()

    def insert(self, path: Path, before: int | None, *lines: str, first: bool = False) -> None:
        """Lines count from 0, and None is the end. `first` goes before what else was inserted there."""
        present = _lines(path)
        number = len(present) if before is None else min(before, len(present))
        becomes = self._edits.setdefault(path, {}).setdefault(number, present[number : number + 1])
        place = 0 if first else len(becomes) - (number < len(present))
        becomes[place:place] = (f"{line}\n" for line in lines)

    def replace(self, path: Path, number: int, old: str, new: str) -> None:
        becomes = self._edits.setdefault(path, {}).setdefault(number, [_lines(path)[number]])
        becomes[-1] = becomes[-1].replace(old, new, 1)

    @property
    def edited(self) -> list[Path]:
        return list(self._edits)

    def patch(self) -> str:
        """One command that makes every edit, and shows each."""
        lines = [line for path in self._edits for line in self._diff(path)]
        command = f"git apply --ignore-whitespace --unidiff-zero <<'{_END_OF_PATCH}'"
        return f"{command}\n{''.join(lines)}{_END_OF_PATCH}"

    def _diff(self, path: Path) -> Iterator[str]:
        before, edits = _lines(path), self._edits[path]
        after = [line for number in range(len(before) + 1) for line in edits.get(number, before[number:][:1])]
        after = [line.removesuffix("\n") + "\n" for line in after[:-1]] + after[-1:]
        for line in difflib.unified_diff(before, after, f"a/{path}", f"b/{path}", n=0):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"

    def write(self) -> tuple[list[Path], list[Path]]:
        """Returns the files written, and those kept because they exist with other contents."""
        for path in self.files:
            if blocked := next((up for up in path.parents if up.exists() and not up.is_dir()), None):
                raise PinwatchError(f"{path} cannot be written, because {blocked} is a file")
        written, kept = [], []
        for path, content in self.files.items():
            if not (path.exists() or path.is_symlink()):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
                written.append(path)
            elif not path.is_file() or path.read_bytes() != content:
                kept.append(path)
        return written, kept


def _lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8") as file:  # With its byte order mark, which a patch must match.
        return file.readlines()
