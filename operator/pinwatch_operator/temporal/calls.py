"""Calls to one Temporal namespace: each has a deadline, a place in the rate budget, and one error type."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from contextvars import ContextVar
from datetime import timedelta
from functools import partial
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice import v1 as api
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_core.pinning import once_queue_knows_build
from pinwatch_operator.access import Endpoint
from pinwatch_operator.temporal.abilities import Abilities
from pinwatch_operator.temporal.clock import ServerClock
from pinwatch_worker.connection import connection_failure
from pinwatch_worker.errors import PinwatchError

_DEADLINE = timedelta(seconds=5)
_PATIENT_DEADLINE = timedelta(seconds=60)
_REFUSALS_FORGIVEN = 12

# Set in tasks that refresh slow-moving facts, which must leave room for finding orphans.
in_background: ContextVar[bool] = ContextVar("in_background", default=False)


class Unreadable(PinwatchError):
    def __init__(self, cause: str, status: RPCStatusCode | None = None, details: Iterable[str] = ()) -> None:
        super().__init__(cause)
        self.status = status
        self.details = frozenset(details)  # The server's error types, such as QueryFailedFailure.

    @property
    def missing(self) -> bool:
        """An unknown namespace has the same status as an unknown object, and is another matter."""
        return self.status == RPCStatusCode.NOT_FOUND and not str(self).startswith("Namespace ")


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
    """A scan gives up on a call quickly, since another scan follows; the operator's are also `budgeted`.

    A command that acts is `patient`: it waits longer, and the SDK retries what a busy server turns away.
    """

    def __init__(self, client: Client, *, budgeted: bool = False, patient: bool = False) -> None:
        self.client, self._patient = client, patient
        self.abilities = Abilities()  # Until `learn_abilities` has asked.
        self.clock = ServerClock()
        self.made: Counter[str] = Counter()
        # Under a fifth of the stock limits per namespace: 10, 50 and 2,400 calls a second.
        budgets = {"visibility": Budget(1.6, 21), "deployment": Budget(8, 105), "general": Budget(100, 600)}
        self._budgets = budgets if budgeted else {}
        # The SDK starts a thread for each answer that waits for Python, so few calls go at once.
        self._in_flight = {name: asyncio.Semaphore(64 if patient else 6) for name in budgets}
        self._probing = asyncio.Semaphore(256)  # A probe of a dead build only waits.

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(self.client.service_client.config.target_host, self.client.namespace)

    async def __call__(self, method: str, request: Any, *, deadline: timedelta | None = None) -> Any:
        deadline = deadline or (_PATIENT_DEADLINE if self._patient else _DEADLINE)
        if hasattr(request, "namespace"):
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
            if error.missing:
                return None
            raise

    async def pages(self, method: str, request: Any) -> AsyncIterator[Any]:
        while True:
            page = await self(method, request)
            yield page
            request.next_page_token = page.next_page_token
            if not page.next_page_token:
                return

    async def learn_abilities(self) -> Abilities:
        self.abilities = Abilities((await self("get_system_info", api.GetSystemInfoRequest())).server_version)
        return self.abilities

    async def describe(self, workflow_id: str, run_id: str = "") -> Any:
        """None if the run is gone. Without a run id, the newest run."""
        execution = WorkflowExecution(workflow_id=workflow_id, run_id=run_id)
        return await self.unless_missing(
            "describe_workflow_execution", api.DescribeWorkflowExecutionRequest(execution=execution)
        )

    async def history(self, workflow_id: str, run_id: str) -> list[HistoryEvent]:
        request = api.GetWorkflowExecutionHistoryRequest(
            execution=WorkflowExecution(workflow_id=workflow_id, run_id=run_id)
        )
        pages = self.pages("get_workflow_execution_history", request)
        return [event async for page in pages for event in page.history.events]

    async def last_events(self, workflow_id: str, run_id: str, count: int) -> list[HistoryEvent]:
        """Newest first, and at least `count` if it has them. None of a run that is gone."""
        execution = WorkflowExecution(workflow_id=workflow_id, run_id=run_id)
        request = api.GetWorkflowExecutionHistoryReverseRequest(execution=execution, maximum_page_size=count)
        events: list[HistoryEvent] = []
        while page := await self.unless_missing("get_workflow_execution_history_reverse", request):
            events += page.history.events
            request.next_page_token = page.next_page_token
            if len(events) >= count or not page.next_page_token:
                break
        return events

    async def _once(self, method: str, request: Any, deadline: timedelta) -> Any:
        self.made[method] += 1
        send = partial(
            getattr(self.client.workflow_service, method), request, retry=self._patient, timeout=deadline
        )
        try:
            # The outer limit also covers connecting, which the call's own deadline does not.
            async with asyncio.timeout(deadline.total_seconds() + 0.5):
                return await (once_queue_knows_build(send) if self._patient else send())
        except RPCError as error:
            late = error.message == "Timeout expired"
            details = (detail.type_url.rpartition(".")[2] for detail in error.grpc_status.details)
            raise Unreadable(
                _no_answer(deadline) if late else error.message, error.status, details
            ) from error
        except TimeoutError as error:
            raise Unreadable(_no_answer(deadline), RPCStatusCode.DEADLINE_EXCEEDED) from error
        except (RuntimeError, ValueError) as error:
            raise Unreadable(
                f"cannot connect: {connection_failure(error)}", RPCStatusCode.UNAVAILABLE
            ) from error


def _no_answer(deadline: timedelta) -> str:
    return f"no answer within {deadline.total_seconds():g} s"
