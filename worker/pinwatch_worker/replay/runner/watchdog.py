"""Tell code that hangs from a machine that is busy.

The SDK fails a task after two seconds on the wall clock, so its verdict depends on the load. Here a thread
looks ten times a second, and counts only the time in which the runner computed, or slept although the
machine had time for it. Imports, start-up and traced tasks get more. Code that never lets go of the
interpreter keeps that thread from looking, and is ended by faulthandler's, which is written in C.
"""

from __future__ import annotations

import faulthandler
import itertools
import sys
import threading
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Protocol

TASK_SECONDS = 2
START_SECONDS = 120
_TRACED_TASK_SECONDS = 120
_TICK = 0.1
_LATE = 1.25 * _TICK
_IDLE_SHARE = 0.05
_TICKS_PER_ALARM = 5
_SHORTEST_ALARM = 5

# Takes what happened, the task's event or 0, and the stack from the inside out. It must end the process.
GiveUp = Callable[[str, int, list[tuple[FrameType, int]]], None]


class Slowing(Protocol):
    """A tracer. Unless it is patient, it stops when asked, so that the code is timed without it."""

    patient: bool
    stopped: bool


@dataclass(slots=True)
class _Stretch:
    limit: float
    task: int = 0
    tracer: Slowing | None = None
    spent: float = 0
    importing: float = 0
    thread: int = 0


class Watchdog:
    """It does nothing until it is started."""

    def __init__(self, timeout: float = 0) -> None:
        self.timeout = timeout
        self._stretch: _Stretch | None = None
        self._is_started, self._alarm, self._arming = False, 0.0, threading.Lock()

    def _allow(self, seconds: float, task: int = 0, tracer: Slowing | None = None) -> None:
        self._stretch = _Stretch(seconds, task, tracer, thread=threading.get_ident())
        if self._is_started:
            self._arm()  # Now, since the code may seize the interpreter before the thread's next look.

    def _arm(self, *, renew: bool = False) -> None:
        with self._arming:
            stretch = self._stretch
            wanted = max(self.timeout, _SHORTEST_ALARM, stretch.limit) if stretch else 0
            if not wanted:
                faulthandler.cancel_dump_traceback_later()
            elif renew or wanted != self._alarm:
                faulthandler.dump_traceback_later(wanted + 1, exit=True)
            self._alarm = wanted

    def starting(self) -> None:
        self._allow(START_SECONDS)

    def progressed(self) -> None:
        self._allow(self.timeout)

    def in_task(self, task: int, tracer: Slowing | None) -> None:
        self._allow(_TRACED_TASK_SECONDS if tracer and tracer.patient else TASK_SECONDS, task, tracer)

    def rest(self) -> None:
        self._stretch = None

    def start(self, give_up: GiveUp) -> None:
        self._is_started = True
        self._arm()
        threading.Thread(target=self._watch, args=(give_up,), daemon=True).start()

    def _watch(self, give_up: GiveUp) -> None:
        for tick in itertools.count():
            stretch, wall, cpu = self._stretch, time.monotonic(), time.process_time()
            self._arm(renew=not tick % _TICKS_PER_ALARM)
            time.sleep(_TICK)
            if stretch and stretch is self._stretch:
                wall, cpu = time.monotonic() - wall, time.process_time() - cpu
                self._charge(stretch, wall if wall < _LATE and cpu < _IDLE_SHARE * wall else cpu, give_up)

    def _charge(self, stretch: _Stretch, seconds: float, give_up: GiveUp) -> None:
        stack = list(traceback.walk_stack(sys._current_frames()[stretch.thread]))
        if any(frame.f_code.co_filename.startswith("<frozen importlib") for frame, _ in stack):
            stretch.importing += seconds
        else:
            stretch.spent += seconds
        if stretch.importing > START_SECONDS:
            give_up(f"an import took over {START_SECONDS} s", stretch.task, stack)
        elif stretch.spent <= stretch.limit:
            return
        elif stretch.tracer and not (stretch.tracer.patient or stretch.tracer.stopped):
            stretch.tracer.stopped, stretch.spent = True, 0
        elif stretch.task:
            what = f"the code did not yield for {stretch.limit:g} s in the task at event {stretch.task}"
            give_up(what, stretch.task, stack)
        else:
            give_up(f"the replay made no progress for {stretch.limit:.0f} s and was killed", 0, stack)
