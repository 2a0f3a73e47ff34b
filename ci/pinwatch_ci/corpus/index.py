"""A corpus's index.yaml: what was captured, what drift was accepted, and what was retired."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from pinwatch_worker.errors import PinwatchError

INDEX = "index.yaml"
FORMAT = 1
_MAX_INDEX_BYTES = 64 * 2**20
_HEADER = """\
# Written by pinwatch, which does not keep comments. To remove a history, leave its entry here and add:
#   retired: {date: YYYY-MM-DD, reason: why no run like it can still be open}
"""


class NotAnIndex(PinwatchError):
    """Other programs, Helm for one, also write an index.yaml."""


def today() -> date:
    return datetime.now(UTC).date()


def checksum(data: bytes) -> str:
    """Git may check a file out with Windows line endings, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


@dataclass(slots=True)
class Fixture:
    file: str
    sha256: str
    workflow_id: str = ""
    namespace: str = ""
    build: str = ""
    captured: date | str = ""
    kept: list[str] = field(default_factory=list)
    accepted_drift: list[dict[str, Any]] = field(default_factory=list)
    retired: dict[str, Any] = field(default_factory=dict)

    @property
    def is_retired(self) -> bool:
        # A day of slack, for whoever writes the date east of UTC.
        return bool(self.retired) and (self.retired["date"] - today()).days <= 1

    @property
    def accepted(self) -> set[str]:
        return {str(drift.get("digest")) for drift in self.accepted_drift}


@dataclass
class Corpus:
    folder: Path
    fixtures: dict[str, Fixture] = field(default_factory=dict)

    @property
    def index(self) -> Path:
        return self.folder / INDEX

    @classmethod
    def load(cls, folder: Path) -> Corpus:
        """An empty corpus where the folder has no index."""
        if not (folder / INDEX).exists():
            return cls(folder)
        with (folder / INDEX).open("rb") as file:
            return cls(folder, parse_index(file.read(_MAX_INDEX_BYTES + 1), str(folder / INDEX)))

    def save(self) -> None:
        entries = [
            {name: value for name in Fixture.__slots__ if (value := getattr(fixture, name))}
            for _, fixture in sorted(self.fixtures.items())
        ]
        text = yaml.dump(
            {"format": FORMAT, "histories": entries}, Dumper=_Dumper, sort_keys=False, width=2**20
        )
        write_whole(self.index, _HEADER + text)


def write_whole(path: Path, text: str) -> None:
    """So that an interrupted write leaves no half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(text.encode())
    partial.replace(path)


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def parse_index(data: bytes, name: str) -> dict[str, Fixture]:
    if len(data) > _MAX_INDEX_BYTES:
        raise PinwatchError(f"{name} is larger than the limit of {_MAX_INDEX_BYTES // 2**20} MB")
    try:
        document = _read_yaml(data)
    except (yaml.YAMLError, ValueError) as error:
        raise PinwatchError(f"cannot read {name}: {' '.join(str(error).split())}") from error
    version = document.get("format") if isinstance(document, dict) else None
    if not (isinstance(version, str) and version.isdecimal()):
        raise NotAnIndex(f"{name} is not a corpus index: it has no `format: {FORMAT}`")
    if int(version) > FORMAT:
        raise PinwatchError(
            f"{name} has format {version}, but this pinwatch reads {FORMAT}; upgrade pinwatch"
        )
    entries = document.get("histories") or []
    if document.keys() - {"format", "histories"} or not isinstance(entries, list):
        raise PinwatchError(f"{name} must have only `format` and a list, `histories`")
    fixtures: dict[str, Fixture] = {}
    for number, entry in enumerate(entries, 1):
        try:
            fixture = _fixture(entry)
            if fixtures.setdefault(fixture.file, fixture) is not fixture:
                raise ValueError(f"{fixture.file} is listed twice")
        except ValueError as error:
            raise PinwatchError(f"{name}, history {number}: {error}") from error
    return fixtures


def _read_yaml(data: bytes) -> Any:
    """Every scalar as text, so that an all-digit checksum stays one.

    Built from the parser's events: a full load takes a hundred times the file's size, and expands aliases.
    """
    stack: list[list[Any]] = [[]]
    for event in yaml.parse(data, Loader=yaml.CSafeLoader):
        line = getattr(event.start_mark, "line", 0) + 1
        if isinstance(event, yaml.ScalarEvent):
            stack[-1].append(event.value)
        elif isinstance(event, yaml.AliasEvent) or len(stack) > 8:
            raise ValueError(f"line {line}: an index has no aliases and no deep nesting")
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append([])
        elif isinstance(event, yaml.SequenceEndEvent):
            items = stack.pop()
            stack[-1].append(items)
        elif isinstance(event, yaml.MappingEndEvent):
            items = stack.pop()
            stack[-1].append(dict(zip(map(str, items[::2]), items[1::2], strict=True)))
            if len(stack[-1][-1]) * 2 < len(items):
                raise ValueError(f"line {line}: the entry that ends here repeats a key")
    if len(stack[0]) > 1:
        raise ValueError("it holds more than one YAML document")
    return stack[0][0] if stack[0] else None


def _fixture(entry: Any) -> Fixture:
    if not (isinstance(entry, dict) and entry.get("file") and entry.get("sha256")):
        raise ValueError("it needs `file` and `sha256`")
    blank = Fixture("", "")
    for name, value in entry.items():
        if name not in Fixture.__slots__:
            raise ValueError(f"`{name}` is not one of {', '.join(Fixture.__slots__)}")
        if not isinstance(value, type(getattr(blank, name))) and name != "retired":
            raise ValueError(f"`{name}` must be a {type(getattr(blank, name)).__name__}")
    fixture = Fixture(**entry)
    path = PurePosixPath(fixture.file)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"{fixture.file} is outside the corpus")
    if len(path.parts) > 2:
        raise ValueError(f"{fixture.file} is more than one folder below the index")
    if not all(isinstance(drift, dict) for drift in fixture.accepted_drift):
        raise ValueError("each `accepted_drift` needs `what` and `digest`")
    if fixture.captured:
        fixture.captured = _date(fixture.captured, "captured")
    if "retired" in entry:
        retired = fixture.retired if isinstance(fixture.retired, dict) else {}
        if not (retired.get("date") and isinstance(retired.get("reason"), str) and retired["reason"].strip()):
            raise ValueError(f"the retirement of {fixture.file} needs a `date` and a `reason`")
        retired["date"] = _date(retired["date"], "date")
    return fixture


def _date(value: Any, name: str) -> date:
    try:
        return date.fromisoformat(str(value))
    except ValueError:
        raise ValueError(f"`{name}` is {value}; write it as YYYY-MM-DD") from None
