"""Read a Python project: how it lists its dependencies, and which of the repository's files it needs."""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinwatch_ci.release.init.draft import read_text
from pinwatch_ci.release.init.project import ROOT, inside
from pinwatch_core.lenient import mapping, mappings
from pinwatch_worker.errors import PinwatchError

UV, REQUIREMENTS, PYPROJECT = "uv.lock", "requirements.txt", "pyproject.toml"
OTHER_MANAGERS = {"poetry.lock": "poetry", "pdm.lock": "pdm", "Pipfile.lock": "pipenv"}
_INCLUDED = re.compile(r"^(?:-[rc]|--requirement|--constraint)[ =]*(\S+)", re.MULTILINE)
_LOCAL = re.compile(r"^(?:(?:-e|--editable)[ =]*)?(\.[\w./-]*|[\w-]+/[\w./-]*)(?![:+\w])", re.MULTILINE)


def read_toml(path: Path) -> Mapping[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise PinwatchError(f"{path} is not TOML: {error}") from error


def _normal(name: Any) -> str:
    return re.sub(r"[-_.]+", "-", str(name)).lower()


@dataclass(frozen=True)
class PythonProject:
    folder: Path
    listing: Path | None  # The file that decides what is installed.

    @classmethod
    def find(cls, folder: Path, dockerfile: str = "", top: Path = ROOT) -> PythonProject:
        """A worker's folder that lists no dependencies belongs to the nearest project above, up to `top`."""
        found = (cls._in(up, dockerfile) for up in (folder, *folder.parents) if up.is_relative_to(top))
        return next((each for each in found if each.listing), cls(folder, None))

    @classmethod
    def _in(cls, folder: Path, dockerfile: str) -> PythonProject:
        """Of several lists, the one that a Dockerfile names. A workspace has its lock above its members."""
        name = mapping(read_toml(folder / PYPROJECT), "project").get("name")
        shared = [up / UV for up in folder.parents if name and _normal(name) in _members(up / UV)]
        named = [
            folder / each for each in re.findall(r"[\w.-]*requirements[\w.-]*\.(?:txt|lock)", dockerfile)
        ]
        lists = [folder / UV, *shared, *(folder / each for each in OTHER_MANAGERS), folder / REQUIREMENTS]
        present = [path for path in (*named[:1], *lists) if path.is_file()]
        if name or mapping(read_toml(folder / PYPROJECT), "tool", "poetry"):
            present.append(folder / PYPROJECT)
        if re.search(r"\buv (sync|export)", dockerfile):
            present.sort(key=lambda path: path.name != UV)
        return cls(folder, next(iter(present), None))

    @property
    def kind(self) -> str | None:
        """The listing's usual name."""
        if not self.listing:
            return None
        return REQUIREMENTS if "requirements" in self.listing.name else self.listing.name

    @property
    def base(self) -> Path:
        """Where an installer runs."""
        return self.listing.parent if self.listing else self.folder

    @property
    def settings(self) -> Mapping[str, Any]:
        return read_toml(self.folder / PYPROJECT)

    @property
    def name(self) -> str:
        return _normal(mapping(self.settings, "project").get("name"))

    @property
    def is_package(self) -> bool:
        """One that can be built without git's history."""
        tools = str(mapping(self.settings, "build-system").get("requires") or "")
        is_wanted = mapping(self.settings, "tool", "uv").get("package", True) and "project" in self.settings
        return bool(tools and is_wanted) and not re.search("scm|vcs|versioning", tools)

    @property
    def version_file(self) -> Path:
        files = [up / ".python-version" for up in (self.folder, *self.folder.parents)]
        return next((file for file in files if file.is_file()), files[0])

    @property
    def python(self) -> int:
        """The lowest minor version of Python 3 that it accepts."""
        lowest = re.findall(
            r"[>~=]=\s*3\.(\d+)", str(mapping(self.settings, "project").get("requires-python"))
        )
        return max(map(int, [*lowest, *re.findall(r"3\.(\d+)", read_text(self.version_file))[:1]]), default=0)

    def locked(self) -> Iterator[Mapping[str, Any]]:
        """The packages in uv.lock that the project needs, itself included."""
        assert self.listing
        packages, wanted = mappings(read_toml(self.listing), "package"), [self.name]
        for name in wanted:
            for package in (each for each in packages if each.get("name") == name):
                yield package
                extras = mapping(package, "optional-dependencies")
                needs = [
                    *mappings(package, "dependencies"),
                    *(e for key in extras for e in mappings(extras, key)),
                ]
                wanted += {str(each.get("name")) for each in needs} - {*wanted}

    def inputs(self) -> list[Path]:
        """What an installer reads: the lists, and the dependencies that lie in this repository."""
        if not self.listing:
            return []
        found = [self.listing]
        if self.kind == UV:
            base = self.base
            found += [base / PYPROJECT, self.folder / PYPROJECT, *base.glob("uv.toml")]
            sources = [mapping(each, "source") for each in self.locked() if each["name"] != self.name]
            found += [
                base / each[key]
                for each in sources
                for key in ("editable", "directory", "path", "virtual")
                if key in each
            ]
        elif self.kind == REQUIREMENTS:
            for file in found:
                text = read_text(file) if file.suffix in (".txt", ".in", ".lock") else ""
                more = [file.parent / name for name in _INCLUDED.findall(text)]
                more += [self.folder / name for name in _LOCAL.findall(text)]
                found += sorted({Path(os.path.normpath(path)) for path in more} - {*found})
        else:
            sources = [mapping(each) for each in mapping(self.settings, "tool", "uv", "sources").values()]
            found += [self.folder / each["path"] for each in sources if "path" in each]
        return list(dict.fromkeys(inside(path) for path in found if path.exists()))


def _members(lock: Path) -> list[str]:
    return list(mapping(read_toml(lock), "manifest").get("members") or ())
