import asyncio
import inspect

from pinwatch.local.processes import eventually

PATIENCE = 300


async def until(condition, what, seconds=PATIENCE):
    """`eventually`, at a pace that leaves the machine to the cluster."""

    async def paced():
        result = condition()
        return (await result if inspect.isawaitable(result) else result) or await asyncio.sleep(1)

    return await eventually(paced, what, seconds=seconds)
