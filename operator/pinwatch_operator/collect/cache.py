"""Slow-moving facts, remembered between scans and refreshed behind them, so that a scan stays quick."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from pinwatch_operator.temporal.calls import Unreadable, in_background

_PATIENCE_SECONDS = 1.0
_RETRY_SECONDS = 4


@dataclass
class _Entry:
    stamp: object
    done: asyncio.Task[Any] | None = None
    pending: asyncio.Task[Any] | None = None
    started: float = field(default_factory=time.monotonic)
    finished: float = 0.0
    wanted: bool = True


class Cache:
    def __init__(self, *, background: bool) -> None:
        self._background = background
        self._entries: dict[Hashable, _Entry] = {}

    async def get[T](
        self,
        key: Hashable,
        read: Callable[[], Awaitable[T]],
        *,
        max_age: float,
        stamp: object = None,
        urgent: bool = False,
    ) -> T:
        """The last answer of `read`, or its error. An answer given under another `stamp` is void.

        An old answer serves while a new one is fetched, unless the caller is `urgent`. So `read` may be kept
        and called much later: bind what it needs with `partial`, and no more.
        """
        entry = self._entries.get(key)
        if entry is None or entry.stamp != stamp:
            if entry:
                # What changed while it was being watched matters now.
                urgent = urgent or entry.done is not None
                self._drop(key)
            entry = self._entries[key] = _Entry(stamp)
        entry.wanted = True
        waits = urgent or not self._background
        failed = entry.done is not None and entry.done.exception() is not None
        expired = time.monotonic() - entry.finished > (min(max_age, _RETRY_SECONDS) if failed else max_age)
        if entry.pending is None and (entry.done is None or expired):
            entry.started = time.monotonic()
            entry.pending = asyncio.create_task(_read(read, background=not waits))
            entry.pending.add_done_callback(lambda task: _settle(entry, task))
        if entry.pending and waits:
            await asyncio.wait([entry.pending])
        elif entry.pending and (entry.done is None or failed):
            await asyncio.wait([entry.pending], timeout=entry.started + _PATIENCE_SECONDS - time.monotonic())
        if entry.done is None:
            raise Unreadable("not read yet")
        if isinstance(error := entry.done.exception(), Unreadable):
            # A copy, or the stored error's traceback would grow with every scan.
            raise Unreadable(str(error), error.status)
        result: T = entry.done.result()
        return result

    def sweep(self) -> None:
        """Forget whatever nobody has asked for since the last sweep."""
        for key, entry in list(self._entries.items()):
            if not entry.wanted:
                self._drop(key)
            entry.wanted = False

    def clear(self) -> None:
        for key in list(self._entries):
            self._drop(key)

    def _drop(self, key: Hashable) -> None:
        if pending := self._entries.pop(key).pending:
            pending.cancel()


async def _read[T](read: Callable[[], Awaitable[T]], *, background: bool) -> T:
    in_background.set(background)
    return await read()


def _settle(entry: _Entry, task: asyncio.Task[Any]) -> None:
    entry.pending = None
    if not task.cancelled():
        task.exception()  # Marks it as seen; `get` raises it.
        entry.done, entry.finished = task, time.monotonic()
