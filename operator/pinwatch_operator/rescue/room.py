"""Whether a run's history has room for a move. The server terminates a run that outgrows its limits.

No call tells what the limits are, and operators do lower them. So rescue tries: it grows an empty workflow of
its own, which no worker ever sees, to a little more than the run's length and size. Past what can be tried in
a few seconds, the limits are taken to be Temporal's defaults, or what the person on call says they are.
"""

import asyncio
import contextlib
import uuid
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import Payload, Payloads
from temporalio.api.workflowservice import v1 as api
from temporalio.service import RPCStatusCode

from pinwatch_operator.rescue.watching import current
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.marks import IDENTITY
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.protocol import PROOF_WORKFLOW

DEFAULT_EVENTS, DEFAULT_BYTES = 51_200, 50 * 2**20
# A move writes 6 to 9 events, and about 20 at worst. The rest is for the run to take its next step in.
SPARE_EVENTS, SPARE_BYTES = 30, 6 * 2**10
_TRIED_EVENTS, _TRIED_BYTES = 2000, 4 * 2**20
_PIECE_BYTES = 2**16
_LIFETIME = timedelta(minutes=10)


class Room:
    def __init__(self, call: Calls, event_limit: int = DEFAULT_EVENTS) -> None:
        self._events = _Limit(call, "events", event_limit, _TRIED_EVENTS)
        self._bytes = _Limit(call, "bytes", DEFAULT_BYTES, _TRIED_BYTES)

    async def lack(self, run: Run) -> str | None:
        for limit, spare in ((self._events, SPARE_EVENTS), (self._bytes, SPARE_BYTES)):
            if not await limit.allows(limit.used_by(run) + spare):
                return (
                    f"its history has {limit.used_by(run):,} {limit.unit}, and the server terminates a run "
                    f"at {limit.value:,} or fewer; a move could take it there, so restore its build instead"
                )
        return None

    async def close(self) -> None:
        await self._events.close()
        await self._bytes.close()


class _Limit:
    def __init__(self, call: Calls, unit: str, value: int, tried_up_to: int) -> None:
        self._call, self.unit, self.value, self._tried_up_to = call, unit, value, tried_up_to
        self._trial: Run | None = None
        self._reached = 0
        self._growing = asyncio.Lock()

    def used_by(self, run: Run) -> int:
        return run.length if self.unit == "events" else run.size

    async def allows(self, amount: int) -> bool:
        def untried() -> bool:
            return self._reached < min(amount, self._tried_up_to) and amount <= self.value

        if untried():
            async with self._growing:
                while untried():
                    await self._grow(min(amount, self._tried_up_to))
        return amount <= self.value

    async def _grow(self, to: int) -> None:
        try:
            trial = self._trial = self._trial or await self._start()
        except Unreadable as error:
            if error.status != RPCStatusCode.PERMISSION_DENIED:
                raise
            self._tried_up_to = 0  # Someone who may only read can still see a plan.
            return
        by = to - self.used_by(trial)
        # The server checks the size that a history had before a write, so an empty signal comes last.
        pieces = [0] * by if self.unit == "events" else [min(max(by, 0), _PIECE_BYTES), 0]
        refused = False
        try:
            for piece in pieces:
                request = api.SignalWorkflowExecutionRequest(
                    workflow_execution=trial.execution,
                    signal_name="grow",
                    input=Payloads(payloads=[Payload(data=bytes(piece))]) if piece else None,
                )
                await self._call("signal_workflow_execution", request)
        except Unreadable as error:
            if error.status not in (RPCStatusCode.INVALID_ARGUMENT, RPCStatusCode.NOT_FOUND):
                raise
            refused = True
        trial = self._trial = await current(trial)
        if trial.open:
            self._reached = max(self._reached, self.used_by(trial))
            if refused:  # It has met a limit on signals, which a move does not send.
                self._tried_up_to = 0
            return
        self._trial = None  # A smaller run gets a new trial.
        if trial.status == "terminated":
            self.value = min(to, self.used_by(trial)) - 1

    async def _start(self) -> Run:
        # The delay keeps it from ever having a task.
        delay = {"seconds": 2 * _LIFETIME.seconds}
        name = await start_own_workflow(
            self._call, "room", "pinwatch-room", _LIFETIME, workflow_start_delay=delay
        )
        if not (trial := await Run.describe(self._call, name)):
            raise PinwatchError(f"the workflow {name}, which tries the server's limits, was deleted")
        return trial

    async def close(self) -> None:
        if self._trial:
            with contextlib.suppress(Unreadable):
                await end_own_workflow(self._trial, "the server's limits have been tried")


async def start_own_workflow(call: Calls, purpose: str, queue: str, timeout: timedelta, **fields: Any) -> str:
    """Returns its id. The timeout ends it if this rescue is killed."""
    name = f"pinwatch-{purpose}-{uuid.uuid4()}"
    fields |= {"workflow_type": {"name": PROOF_WORKFLOW}, "task_queue": {"name": queue}, "identity": IDENTITY}
    request = api.StartWorkflowExecutionRequest(workflow_id=name, request_id=name, **fields)
    request.workflow_execution_timeout.FromTimedelta(timeout)
    await call("start_workflow_execution", request)
    return name


async def end_own_workflow(run: Run, reason: str) -> None:
    """Only for workflows that rescue has started itself."""
    request = api.TerminateWorkflowExecutionRequest(
        workflow_execution=run.execution, reason=reason, identity=IDENTITY
    )
    await run.call.unless_missing("terminate_workflow_execution", request)
