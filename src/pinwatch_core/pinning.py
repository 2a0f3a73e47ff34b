"""Pin a run to a build that may have registered only a moment ago.

Temporal lists a queue under a version first, and tells the queue afterwards. In between it refuses a pinned
start or move, and no call that only reads shows when that is over.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

from temporalio.service import RPCError

_NOT_TOLD_YET = "is not present in task queue"
_PAUSE_SECONDS = 0.25


async def once_queue_knows_build[Answer](
    pin: Callable[[], Awaitable[Answer]], *, seconds: float = 30
) -> Answer:
    """Repeat `pin` while it gets that refusal, which changes nothing on the server."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return await pin()
        except RPCError as error:
            if _NOT_TOLD_YET not in error.message or time.monotonic() > deadline:
                raise
        await asyncio.sleep(_PAUSE_SECONDS)
