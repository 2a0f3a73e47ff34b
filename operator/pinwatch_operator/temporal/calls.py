"""Calls to one Temporal namespace: each has a deadline, a place in the rate budget, and one error type."""

from __future__ import annotations

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator
from contextvars import ContextVar
from datetime import timedelta
from typing import Any

from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_worker.connection import connection_failure

DEADLINE = timedelta(seconds=5)
_REFUSALS_FORGIVEN = 12

# Set in tasks that refresh slow-moving facts, which must leave room for finding orphans.
in_background: ContextVar[bool] = ContextVar("in_background", default=False)


class Unreadable(Exception):
    def __init__(self, cause: str, status: RPCStatusCode | None = None) -> None:
        super().__init__(cause)
        self.status = status


class Budget:
    """A token bucket. A minute's calls never exceed `burst + 60 * rate`."""

    def __init__(self, rate: float, burst: float) -> None:
        self._rate, self._burst = rate, burst
        self._tokens, self._filled = burst, time.monotonic()
        self._turns = {False: asyncio.Lock(), True: asyncio.Lock()}

    async def take(self) -> None:
        background = in_background.get()
        needed = 1 + (self._burst / 3 if background else 0)
        async with self._turns[background]:
            while (short := needed - self._refill()) > 0:
                await asyncio.sleep(short / self._rate)
            self._tokens -= 1

    def _refill(self) -> float:
        now = time.monotonic()
        self._tokens = min(self._burst, self._tokens + (now - self._filled) * self._rate)
        self._filled = now
        return self._tokens


def limit_of(method: str) -> str:
    """Which of the server's rate limits a call counts against."""
    if method.startswith(("list_", "count_")) and method != "list_schedule_matching_times":
        return "visibility"
    return "deployment" if method.startswith("describe_worker_deployment") else "general"


class Calls:
    def __init__(self, client: Client, *, budgeted: bool = False) -> None:
        self.client = client
        self.made: Counter[str] = Counter()
        # Under a fifth of the stock limits per namespace: 10, 50 and 2,400 calls a second.
        budgets = {"visibility": Budget(1.6, 21), "deployment": Budget(8, 105), "general": Budget(100, 600)}
        self._budgets = budgets if budgeted else {}
        # The SDK starts a thread for each answer that waits for Python, so few calls go at once.
        self._in_flight = {name: asyncio.Semaphore(6) for name in budgets}
        self._probing = asyncio.Semaphore(256)  # A probe of a dead build only waits.

    async def __call__(self, method: str, request: Any, *, deadline: timedelta = DEADLINE) -> Any:
        request.namespace = self.client.namespace
        limit = limit_of(method)
        refusals = 0
        while True:
            if self._budgets:
                await self._budgets[limit].take()
            async with self._probing if method == "query_workflow" else self._in_flight[limit]:
                try:
                    return await self._once(method, request, deadline)
                except Unreadable as error:
                    refusals += 1
                    if error.status != RPCStatusCode.RESOURCE_EXHAUSTED or refusals > _REFUSALS_FORGIVEN:
                        raise
                    await asyncio.sleep(random.uniform(0.05, 0.15) * refusals)

    async def unless_missing(self, method: str, request: Any) -> Any:
        """None where the object does not exist."""
        try:
            return await self(method, request)
        except Unreadable as error:
            # An unknown namespace has the same status as an unknown object, and is another matter.
            if error.status == RPCStatusCode.NOT_FOUND and not str(error).startswith("Namespace "):
                return None
            raise

    async def pages(self, method: str, request: Any) -> AsyncIterator[Any]:
        while True:
            page = await self(method, request)
            yield page
            request.next_page_token = page.next_page_token
            if not page.next_page_token:
                return

    async def _once(self, method: str, request: Any, deadline: timedelta) -> Any:
        self.made[method] += 1
        try:
            # The outer limit also covers connecting, which the call's own deadline does not.
            async with asyncio.timeout(deadline.total_seconds() + 0.5):
                return await getattr(self.client.workflow_service, method)(request, timeout=deadline)
        except RPCError as error:
            late = error.message == "Timeout expired"
            raise Unreadable(_no_answer(deadline) if late else error.message, error.status) from error
        except TimeoutError as error:
            raise Unreadable(_no_answer(deadline), RPCStatusCode.DEADLINE_EXCEEDED) from error
        except (RuntimeError, ValueError) as error:
            raise Unreadable(
                f"cannot connect: {connection_failure(error)}", RPCStatusCode.UNAVAILABLE
            ) from error


def _no_answer(deadline: timedelta) -> str:
    return f"no answer within {deadline.total_seconds():g} s"
