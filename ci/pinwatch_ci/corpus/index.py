"""A corpus's index.yaml: what was captured, what drift was accepted, and what was retired."""

import datetime
import hashlib
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

import yaml
lazy from pydantic import TypeAdapter, ValidationError

from pinwatch_ci.files import write_whole
from pinwatch_ci.yaml_tree import BadFile, parse
from pinwatch_worker.errors import PinwatchError

INDEX = "index.yaml"
FORMAT = 2  # Format 1 lacks some optional fields, so one reader serves both.
_MAX_INDEX_BYTES = 64 * 2**20
_HEADER = """\
# Written by pinwatch, which does not keep comments. To remove a history, leave its entry here and add:
#   retired: {date: YYYY-MM-DD, reason: why no run like it can still be open}
"""


class NotAnIndex(PinwatchError):
    """Other programs, Helm for one, also write an index.yaml."""


def today() -> datetime.date:
    return datetime.datetime.now(datetime.UTC).date()


def checksum(data: bytes) -> str:
    """Git may check a file out with Windows line endings, which is no edit."""
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()


class _Checked:
    """A dataclass that pydantic fills from the file. Importing pydantic waits until there is one to read."""

    __slots__ = ()
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}


@dataclass(slots=True)
class Ruling(_Checked):
    """What a person decided about a history, for a reviewer to see."""

    date: datetime.date
    reason: str

    def __post_init__(self) -> None:
        if not self.reason.strip():
            raise ValueError("it needs a `date` and a `reason`")


@dataclass(slots=True)
class Fixture(_Checked):
    file: str
    sha256: str
    workflow_id: str = ""
    namespace: str = ""
    build: str = ""
    captured: datetime.date | None = None
    redaction: int = 0  # Which rules redacted it. 0: none, or the first ones, which let values through.
    replaces: list[str] = field(default_factory=list)  # Its checksums before it was redacted again.
    kept: list[str] = field(default_factory=list)
    accepted_drift: list[dict[str, Any]] = field(default_factory=list)
    accepted_break: Ruling | None = None  # The code is not meant to replay it any more.
    retired: Ruling | None = None

    def __post_init__(self) -> None:
        if not (self.file and self.sha256):
            raise ValueError("it needs `file` and `sha256`")
        path = PurePosixPath(self.file)
        if path.is_absolute() or ".." in path.parts:
            raise ValueError(f"{self.file} is outside the corpus")
        if len(path.parts) > 2:
            raise ValueError(f"{self.file} is more than one folder below the index")

    @property
    def is_retired(self) -> bool:
        # A day of slack, for whoever writes the date east of UTC.
        return self.retired is not None and (self.retired.date - today()).days <= 1

    @property
    def accepted(self) -> set[str]:
        return {str(drift.get("digest")) for drift in self.accepted_drift}


@dataclass(slots=True)
class _Document(_Checked):
    format: int
    keep: list[str] = field(default_factory=list)
    never_keep: list[str] = field(default_factory=list)
    histories: list[Fixture] = field(default_factory=list)


@dataclass
class Corpus:
    folder: Path
    fixtures: dict[str, Fixture] = field(default_factory=dict)
    # Fields whose values every capture into this corpus keeps, and never keeps.
    keep: list[str] = field(default_factory=list)
    never_keep: list[str] = field(default_factory=list)

    @property
    def index(self) -> Path:
        return self.folder / INDEX

    @classmethod
    def load(cls, folder: Path) -> Corpus:
        """An empty corpus where the folder has no index."""
        if not (folder / INDEX).exists():
            return cls(folder)
        with (folder / INDEX).open("rb") as file:
            document = _parse(file.read(_MAX_INDEX_BYTES + 1), str(folder / INDEX))
        return cls(folder, _by_file(document), document.keep, document.never_keep)

    def save(self) -> None:
        fixtures = [fixture for _, fixture in sorted(self.fixtures.items())]
        filled = asdict(
            _Document(FORMAT, self.keep, self.never_keep, fixtures),
            dict_factory=lambda items: {name: value for name, value in items if value},
        )
        write_whole(
            self.index, (_HEADER + yaml.dump(filled, Dumper=_Dumper, sort_keys=False, width=2**20)).encode()
        )


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def parse_index(data: bytes, name: str) -> dict[str, Fixture]:
    return _by_file(_parse(data, name))


def _by_file(document: _Document) -> dict[str, Fixture]:
    return {fixture.file: fixture for fixture in document.histories}


def _parse(data: bytes, name: str) -> _Document:
    if len(data) > _MAX_INDEX_BYTES:
        raise PinwatchError(f"{name} is larger than the limit of {_MAX_INDEX_BYTES // 2**20} MB")
    try:
        document, *others = parse(data, literal=True) or [None]
    except BadFile as error:
        raise PinwatchError(f"cannot read {name}: {error}") from error
    if others:
        raise PinwatchError(f"cannot read {name}: it holds more than one YAML document")
    version = document.get("format") if isinstance(document, dict) else None
    if not (isinstance(version, str) and version.isdecimal()):
        raise NotAnIndex(f"{name} is not a corpus index: it has no `format: {FORMAT}`")
    if int(version) > FORMAT:
        raise PinwatchError(
            f"{name} has format {version}, but this pinwatch reads {FORMAT}; upgrade pinwatch"
        )
    try:
        parsed = TypeAdapter(_Document).validate_python({key: item for key, item in document.items() if item})
    except ValidationError as error:
        raise PinwatchError(f"{name}{_complaint(error.errors()[0])}") from error
    if twice := [
        file for file, count in Counter(each.file for each in parsed.histories).items() if count > 1
    ]:
        raise PinwatchError(f"{name}: {twice[0]} is listed twice")
    return parsed


def _complaint(error: Any) -> str:
    place, text = error["loc"], error["msg"].removeprefix("Value error, ")
    entry = f", history {place[1] + 1}" if place[0] == "histories" and len(place) > 1 else ""
    if error["type"].startswith("date"):
        text = "write it as YYYY-MM-DD"
    elif error["type"] == "unexpected_keyword_argument":
        text = "an index has no such field"
    elif {"retired", "accepted_break"} & {*place}:
        text = "it needs a `date` and a `reason`"
    path = ".".join(map(str, place[2:] if entry else place))
    return f"{entry}: {path and f'`{path}`: '}{text}"
