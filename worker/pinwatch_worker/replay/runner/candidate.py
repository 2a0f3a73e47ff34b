"""Import the code under test, and tell its files from those of libraries."""

from __future__ import annotations

import contextlib
import functools
import importlib
import importlib.util
import pkgutil
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from temporalio.converter import DataConverter
from temporalio.worker import Interceptor, WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS, SENT, Code, Refusal

_DEFINITION = "__temporal_workflow_definition"
_INSTALLED = tuple(sysconfig.get_path(name) for name in ("stdlib", "platstdlib", "purelib", "platlib"))


@dataclass
class Candidate:
    workflows: Sequence[type]
    data_converter: DataConverter = DataConverter.default
    interceptors: Sequence[Interceptor] = ()
    workflow_runner: WorkflowRunner = field(default_factory=SandboxedWorkflowRunner)
    failure_types: Sequence[type[BaseException]] = ()

    def __post_init__(self) -> None:
        # A dynamic workflow, which takes every type that has no class of its own, has the name None.
        self.types: dict[str | None, type] = {vars(cls)[_DEFINITION].name: cls for cls in self.workflows}
        self._packages = {cls.__module__.partition(".")[0] for cls in self.workflows}
        self.owns = functools.cache(self._owns)

    def _owns(self, module: str, file: str) -> bool:
        """Whether this is the team's own code. In an image that is installed beside the libraries."""
        package = module.partition(".")[0]
        if package in ("pinwatch_worker", "temporalio", SENT) or not file.endswith(".py"):
            return False
        return package in self._packages or not (file.startswith(_INSTALLED) or "-packages" in file)

    def sources(self) -> dict[str, str]:
        """The text of each of the team's own modules that is loaded, by file."""
        found = {}
        for name, module in list(sys.modules.items()):
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and self.owns(name, file):
                with contextlib.suppress(OSError):
                    found[shown(file)] = importlib.util.decode_source(Path(file).read_bytes())
        return found

    def files(self) -> dict[str, str]:
        """The file that defines each named workflow type."""
        return {
            name: shown(sys.modules[cls.__module__].__file__ or "")
            for name, cls in self.types.items()
            if name
        }


@functools.cache
def shown(file: str) -> str:
    path = Path(file)
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def load_candidate(code: Code) -> Candidate:
    if code.app:
        candidate = _from_app(code.app)
    else:
        classes = (cls for name in code.modules for cls in _workflows_in(name))
        candidate = Candidate(list(dict.fromkeys(classes)))
    if not candidate.workflows:
        raise Refusal(f"{code.app or ', '.join(code.modules)} has no workflows")
    return candidate


def _from_app(reference: str) -> Candidate:
    module, _, attribute = reference.partition(":")
    if not (module and attribute):
        raise Refusal(f"{reference!r} is not of the form MODULE:ATTR, such as shop.app:app")
    # Known by its fields: the class belongs to whichever pinwatch_worker the candidate has.
    app: Any = getattr(_import(module), attribute, None)
    if not hasattr(app, "all_workflows"):
        raise Refusal(f"{module} has no WorkerApp named {attribute}")
    return Candidate(
        app.all_workflows,
        app.data_converter,
        app.interceptors,
        app.workflow_runner,
        app.workflow_failure_exception_types,
    )


def _workflows_in(name: str) -> list[type]:
    module = _import(name)
    found = list(_defined(module))
    if not found:  # A package that does not export its workflows.
        for child in pkgutil.iter_modules(getattr(module, "__path__", ())):
            if not child.name.startswith("_"):
                found += _defined(_import(f"{name}.{child.name}"))
    if not found:
        raise Refusal(f"{name} has no @workflow.defn class")
    return found


def _defined(module: ModuleType) -> Iterator[type]:
    for value in vars(module).values():
        definition = isinstance(value, type) and vars(value).get(_DEFINITION)
        if definition and definition.name not in LIBRARY_WORKFLOWS:
            yield value


def _import(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        hint = " (give a module, such as shop.flows, not a file)" if name.endswith(".py") else ""
        raise Refusal(f"cannot import {name}: {type(error).__name__}: {error}{hint}") from error
