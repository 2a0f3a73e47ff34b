"""Keep a cancellation through Temporal from cutting a workflow's step in half."""

import asyncio
from collections.abc import Coroutine
from typing import Any

from temporalio import workflow


def cancellation_requested() -> bool:
    return workflow.cancellation_reason() is not None


async def uninterrupted(step: Coroutine[Any, Any, None]) -> None:
    """Let the step's activities finish. A step that only waits should end on `cancellation_requested`."""
    task = asyncio.create_task(step)
    while not task.done():
        try:
            await asyncio.shield(task)
        except asyncio.CancelledError:
            if not cancellation_requested():
                raise  # The worker is dropping the run from its cache.
