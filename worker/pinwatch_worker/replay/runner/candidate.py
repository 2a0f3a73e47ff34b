"""The code under test, and which files are the team's own."""

from __future__ import annotations

import contextlib
import functools
import importlib.util
import re
import sys
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from temporalio.converter import DataConverter

from pinwatch_worker.replay.protocol import SENT
from pinwatch_worker.replay.sdk import workflow_definition

_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))


@dataclass
class LoadedCode:
    declared: Sequence[type]  # The team's own workflows.
    options: dict[str, Any] = field(default_factory=dict)  # For the SDK's Replayer, plugins among them.
    added: Sequence[type] = ()  # The workflows that its plugins bring.
    data_converter: DataConverter = DataConverter.default  # As its plugins leave it.
    # The SDK's definitions, by task queue and name. Plain modules name no queue, and have theirs under None.
    activities: dict[str | None, dict[str | None, Any]] = field(default_factory=dict)
    activities_unknown: str = ""  # Why a queue of the app is missing there, if one is.

    def __post_init__(self) -> None:
        self.workflows = [*self.declared, *self.added]
        # A dynamic workflow, which takes every type that has no class of its own, has the name None.
        self.types: dict[str | None, type] = {workflow_definition(cls).name: cls for cls in self.workflows}
        self._packages = {cls.__module__.partition(".")[0] for cls in self.declared}
        self.owns = functools.cache(self._owns)

    def _owns(self, module: str, file: str) -> bool:
        """Whether this is the team's own code. In an image that is installed beside the libraries."""
        package = module.partition(".")[0]
        if package in ("pinwatch_worker", "temporalio", SENT) or not file.endswith(".py"):
            return False
        return package in self._packages or not (file.startswith(_INSTALLED) or "-packages" in file)

    def modules(self) -> dict[str, Any]:
        """Each of the team's own modules that is loaded, by file."""
        files = {
            name: getattr(module, "__dict__", {}).get("__file__") for name, module in sys.modules.items()
        }
        return {
            file: sys.modules[name]
            for name, file in files.items()
            if isinstance(file, str) and self.owns(name, file)
        }

    def sources(self) -> dict[str, str]:
        """The text of each of those, by file."""
        found = {}
        for file in self.modules():
            with contextlib.suppress(OSError):
                found[shown(file)] = importlib.util.decode_source(Path(file).read_bytes())
        return found

    @functools.cached_property
    def words(self) -> set[str]:
        return {word for source in self.sources().values() for word in re.findall(r"[^\W\d]\w*", source)}

    def files(self) -> dict[str, str]:
        """The file that defines each named workflow type. A plugin's has none."""
        return {
            name: shown(sys.modules[cls.__module__].__file__ or "") if cls in self.declared else ""
            for name, cls in self.types.items()
            if name
        }

    def first_own(self, places: Iterable[tuple[str, int | str]]) -> str:
        """FILE:LINE of the first of these that is in the team's code."""
        own = self.modules()
        return next(
            (f"{shown(file)}:{line}" for file, line in places if file in own or self.owns("", file)), ""
        )


@functools.cache
def shown(file: str) -> str:
    path = Path(file)
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()
