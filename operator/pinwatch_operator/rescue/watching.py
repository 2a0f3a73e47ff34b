"""Wait for a run to change, by describing it less and less often."""

import asyncio
import time
from collections.abc import AsyncIterator

from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.errors import PinwatchError

# The server gives an attempt of a task that keeps failing up to ten minutes more than the task's timeout.
LONGEST_ATTEMPT = 13 * 60


async def pauses(seconds: float, longest: float = 1.0) -> AsyncIterator[None]:
    """Yields at once, then after each pause until the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.03
    while True:
        yield
        if time.monotonic() > deadline:
            return
        await asyncio.sleep(pause)
        pause = min(longest, pause * 1.5)


async def current(run: Run) -> Run:
    if not (now := await run.again()):
        raise PinwatchError("it was deleted during the move")
    return now


async def watch(run: Run, seconds: float) -> AsyncIterator[Run]:
    async for _ in pauses(seconds):
        yield await current(run)


async def after_attempt(run: Run, seconds: float) -> Run:
    """The run once the attempt that it has in flight has ended, or as it is when the time is up."""
    now = run
    if run.task_in_flight:
        async for now in watch(run, seconds):
            if now.task_started != run.task_started:
                break
    return now
