"""Work through more items than would fit in memory as tasks."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterable, Callable, Coroutine, Iterable
from typing import Any, TypeVar

Item = TypeVar("Item")


async def for_each(
    items: Iterable[Item] | AsyncIterable[Item],
    work: Callable[[Item], Coroutine[Any, Any, None]],
    *,
    at_once: int,
) -> None:
    """Do `work` on each item, holding only `at_once` of them at a time. The first error ends all."""
    room = asyncio.Semaphore(at_once)

    async def begin(item: Item) -> None:
        await room.acquire()
        group.create_task(work(item)).add_done_callback(lambda _: room.release())

    try:
        async with asyncio.TaskGroup() as group:
            if isinstance(items, AsyncIterable):
                async for item in items:
                    await begin(item)
            else:
                for item in items:
                    await begin(item)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
