"""Follow the team's own lines during a replay: for coverage, for paths, and to place each command."""

from __future__ import annotations

import dis
import sys
from collections import defaultdict
from collections.abc import Callable
from types import FrameType
from typing import Any, TypeVar

from pinwatch_worker.replay.runner.candidate import LoadedCode, shown
from pinwatch_worker.replay.sdk import ADD_COMMAND

_RETURNS = {number for name, number in dis.opmap.items() if name in ("RETURN_VALUE", "RETURN_CONST")}
T = TypeVar("T")
_HOOKS = {ADD_COMMAND, "patched", "deprecate_patch"}
_IS_FUNCTION = 0x1  # CO_OPTIMIZED: not a module or class body, which the sandbox runs again for each run.


class Tracer:
    """Arcs are written as coverage.py writes them: a function is entered from, and left to, -FIRST_LINE."""

    def __init__(self, candidate: LoadedCode, *, patient: bool = False) -> None:
        self.patient, self.stopped = patient, False  # For the watchdog.
        self._owns = candidate.owns
        self.arcs: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self.patches: dict[str, str] = {}  # Each id that was asked about, with the team's line, if it asked.
        self.commands: list[str] = []  # Where each command of the current activation came from.
        self._last = ("", 0)
        self._foreign: set[str] = set()

    @property
    def place(self) -> str:
        """The team's line that ran last."""
        file, line = self._last
        return file and f"{shown(file)}:{line}"

    def follow(self, call: Callable[[], T]) -> T:
        self.commands = []
        previous = sys.gettrace()
        sys.settrace(None if self.stopped else self._call)
        try:
            return call()
        finally:
            sys.settrace(previous)

    def _call(self, frame: FrameType, _event: str, _argument: Any) -> Any:
        """Runs on every call in the SDK too, so the usual case comes first."""
        if self.stopped:
            return sys.settrace(None)
        code = frame.f_code
        if code.co_filename in self._foreign and code.co_name not in _HOOKS:
            return None
        if frame.f_trace:  # A coroutine goes on.
            self._last = (code.co_filename, frame.f_lineno)
            return frame.f_trace
        if self._owns(frame.f_globals.get("__name__") or "", code.co_filename):
            is_function = code.co_flags & _IS_FUNCTION
            return self._lines(code.co_filename, code.co_firstlineno) if is_function else None
        self._foreign.add(code.co_filename)
        if code.co_name == ADD_COMMAND:
            self.commands.append(self.place)
        elif code.co_name in _HOOKS and "id" in frame.f_locals:
            is_own = frame.f_back and frame.f_back.f_trace
            self.patches.setdefault(frame.f_locals["id"], self.place if is_own else "")
        return None

    def _lines(self, file: str, first_line: int) -> Any:
        arcs, previous = self.arcs[file], -first_line

        def follow(frame: FrameType, event: str, _argument: Any) -> Any:
            nonlocal previous
            if self.stopped:
                sys.settrace(None)
            elif event == "line":
                arcs.add((previous, frame.f_lineno))
                previous = frame.f_lineno
                self._last = (file, previous)
            elif event == "return" and frame.f_code.co_code[frame.f_lasti] in _RETURNS:
                arcs.add((previous, -first_line))
                caller = frame.f_back
                if caller and caller.f_trace:
                    self._last = (caller.f_code.co_filename, caller.f_lineno)
            return follow

        return follow
