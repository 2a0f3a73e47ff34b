"""Progress on standard error: a bar on a terminal, a line now and then in a log, nothing for a short job."""

import sys
import time
from typing import Self

_QUIET_SECONDS = 1.0
_WIDTH = 30


class Progress:
    def __init__(self, doing: str, total: int | None = None) -> None:
        self._doing, self._total, self._done = doing, total, 0
        self._terminal = sys.stderr.isatty()
        self._interval = 0.1 if self._terminal else 10.0
        self._due = time.monotonic() + max(_QUIET_SECONDS, self._interval)
        self._drawn = False

    def advance(self) -> None:
        self._done += 1
        if time.monotonic() < self._due:
            return
        self._due = time.monotonic() + self._interval
        count = f"{self._done:,}" + (f" of {self._total:,}" if self._total else "")
        if self._terminal:
            filled = min(_WIDTH, _WIDTH * self._done // self._total) if self._total else 0
            bar = f" [{'#' * filled:-<{_WIDTH}}]" if self._total else ""
            print(f"\r{self._doing}{bar} {count}", end="", file=sys.stderr, flush=True)
            self._drawn = True
        else:
            print(f"{self._doing}: {count}", file=sys.stderr, flush=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._drawn:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
