"""How many runs move at once: one of each kind first, more after each success, and none after a casualty."""

import asyncio
import contextlib
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Hashable

from pinwatch_operator.rescue.outcomes import Outcome


class Pace:
    """Each kind has a window that grows like TCP's slow start: a success makes room for one run more."""

    def __init__(self, concurrency: int) -> None:
        self._places = asyncio.Semaphore(concurrency)
        self._windows: dict[Hashable, asyncio.Semaphore] = defaultdict(asyncio.Semaphore)
        self._successes: Counter[Hashable] = Counter()
        self._first_of_a_kind = asyncio.Lock()
        self.casualty: Outcome | None = None

    @contextlib.asynccontextmanager
    async def turn(self, kind: Hashable) -> AsyncIterator[bool]:
        """Yields whether no run of this kind has moved yet. Check `casualty` before writing anything."""
        async with self._windows[kind]:
            first = not self._successes[kind]
            async with self._first_of_a_kind if first else contextlib.nullcontext(), self._places:
                yield first

    @contextlib.asynccontextmanager
    async def aside(self) -> AsyncIterator[None]:
        """Within a turn, lends its place to another run while this one only waits for the server."""
        self._places.release()
        try:
            yield
        finally:
            await self._places.acquire()

    def succeeded(self, kind: Hashable) -> None:
        self._successes[kind] += 1
        self._windows[kind].release()

    def stop(self, casualty: Outcome) -> None:
        self.casualty = self.casualty or casualty
