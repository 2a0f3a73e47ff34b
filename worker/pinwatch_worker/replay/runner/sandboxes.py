"""Use a sandbox again when the last run left it exactly as it was.

The SDK imports a workflow's modules anew for each run, so that no run sees what another left behind. That can
be half the time of a short replay. Here every object that the import made is compared after each run, and any
change, or any object whose state cannot be seen, means a new sandbox as usual.
"""

from __future__ import annotations

import dataclasses
import functools
import gc
import operator
import re
import sys
import types
import weakref
from abc import ABC
from collections import Counter
from collections.abc import Iterable
from datetime import date, time, timedelta, timezone
from decimal import Decimal
from typing import Any

from temporalio.worker import UnsandboxedWorkflowRunner, WorkflowInstanceDetails, WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

# Code that spoils this many sandboxes is not worth checking any longer.
_SPOILED_BEFORE_GIVING_UP = 3

# Where an abstract class remembers the answers of isinstance. It changes, but nothing can tell.
_InstanceCache = type(vars(ABC)["_abc_impl"])
# Types written in C whose whole state is either fixed or made of references that the collector can list.
_TRANSPARENT = {
    *(object, type, dict, list, tuple, set, frozenset, str, bytes, int, float, complex, bool, range, slice),
    *(property, classmethod, staticmethod, functools.partial, weakref.ref, re.Pattern),
    *(date, time, timedelta, timezone, Decimal, _InstanceCache),
    *(value for value in vars(types).values() if isinstance(value, type)),
} - {types.GeneratorType, types.CoroutineType, types.AsyncGeneratorType, types.FrameType}
_TRANSPARENT_MODULES = ("typing", "datetime", "pydantic_core._pydantic_core")
_IMMUTABLE_TYPE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE, which no class written in Python has.


def _is_transparent(cls: type) -> bool:
    def written_in_python(base: type) -> bool:
        adds_nothing = base.__basicsize__ == getattr(base.__base__, "__basicsize__", 0)
        declared = vars(base).keys() & {"__dict__", "__slots__", "__weakref__"}
        return not base.__flags__ & _IMMUTABLE_TYPE and bool(adds_nothing or declared)

    return all(
        base in _TRANSPARENT or base.__module__ in _TRANSPARENT_MODULES or written_in_python(base)
        for base in cls.__mro__
    )


class _State:
    """What can be reached from some modules without passing through an object that was there before them."""

    def __init__(self, modules: Iterable[object], older: list[object]) -> None:
        new = set(map(id, gc.get_objects())) - set(map(id, older))
        found: dict[int, object] = {}
        waiting = list(modules)
        while waiting:
            item = waiting.pop()
            if id(item) not in found and (id(item) in new or not gc.is_tracked(item)):
                found[id(item)] = item
                if type(item) is not _InstanceCache:
                    waiting += gc.get_referents(item)
        self.visible = all(map(_is_transparent, set(map(type, found.values()))))
        self._objects = [item for item in found.values() if type(item) is not _InstanceCache]
        self._dicts: list[Any] = [item for item in self._objects if issubclass(type(item), dict)]
        self._then = self._now()

    def _now(self) -> list[object]:
        # The collector does not list a dict's text keys, nor say where one object's references end.
        keys: list[object] = [key for each in self._dicts for key in dict.keys(each)]
        return [*keys, *(item for each in self._objects for item in (each, *gc.get_referents(each)))]

    def unchanged(self) -> bool:
        now = self._now()
        return len(now) == len(self._then) and all(map(operator.is_, now, self._then))


class _Seat:
    """Lives in a sandbox, and holds one run after another."""

    made: _Seat

    def __init__(self, details: WorkflowInstanceDetails) -> None:
        self._first = details
        self._run = UnsandboxedWorkflowRunner().create_instance(details)
        self.next: WorkflowInstanceDetails | None = None
        self.modules = dict(sys.modules)
        _Seat.made = self

    def __getattr__(self, name: str) -> Any:
        return getattr(self._run, name)

    def get_serialization_context(self, command_info: Any) -> Any:
        """Also seats the next run: no other call enters a sandbox as the SDK does when it creates one."""
        if details := self.next:
            self.next = None
            # These two refer to classes, so they must be the sandbox's own.
            own = {
                name: getattr(self._first, name) for name in ("defn", "worker_level_failure_exception_types")
            }
            self._run = UnsandboxedWorkflowRunner().create_instance(dataclasses.replace(details, **own))
            return None
        return self._run.get_serialization_context(command_info)

    def activate(self, activation: Any) -> Any:
        completion = self._run.activate(activation)
        if len(sys.modules) != len(self.modules):
            self.modules = dict(sys.modules)
        return completion

    def imported(self) -> list[object]:
        """The modules that this sandbox has a copy of."""
        return [
            m
            for name, m in self.modules.items()
            if type(m) is types.ModuleType and m is not sys.modules.get(name)
        ]


class SeatRunner(UnsandboxedWorkflowRunner):
    def create_instance(self, det: WorkflowInstanceDetails) -> Any:
        return _Seat(det)


class _Sandbox:
    def __init__(self, runner: WorkflowRunner, details: WorkflowInstanceDetails) -> None:
        older = gc.get_objects()
        self.instance = runner.create_instance(details)
        self.seat = _Seat.made
        self._modules = self.seat.imported()
        self._state = _State(self._modules, older)

    def as_new(self) -> bool:
        can_seat = hasattr(self.instance, "get_serialization_context")  # Older SDKs lack it.
        return (
            can_seat
            and self._state.visible
            and self.seat.imported() == self._modules
            and self._state.unchanged()
        )


class Sandboxes:
    def __init__(self, runner: WorkflowRunner) -> None:
        self._runner = runner
        self._seated: WorkflowRunner | None = None
        if type(runner) is SandboxedWorkflowRunner and runner.runner_class is UnsandboxedWorkflowRunner:
            restrictions = runner.restrictions.with_passthrough_modules(__name__)
            self._seated = dataclasses.replace(runner, restrictions=restrictions, runner_class=SeatRunner)
        self._kept: dict[type, _Sandbox] = {}
        self._spoiled: Counter[type] = Counter()

    def instance(self, details: WorkflowInstanceDetails, *, fresh: bool) -> tuple[Any, bool]:
        """A workflow instance, and whether its sandbox has been used before."""
        cls = details.defn.cls
        if fresh or not self._seated or self._spoiled[cls] >= _SPOILED_BEFORE_GIVING_UP:
            return self._runner.create_instance(details), False
        if (sandbox := self._kept.get(cls)) and sandbox.as_new():
            sandbox.seat.next = details
            sandbox.instance.get_serialization_context(None)
            return sandbox.instance, True
        self._spoiled[cls] += bool(sandbox)
        self._kept[cls] = _Sandbox(self._seated, details)
        return self._kept[cls].instance, False
