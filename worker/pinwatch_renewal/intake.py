"""Every way into a cycle. No other module starts, signals or updates one.

An entry point gates and makes one call to Temporal, in the namespace that the cycle's stamp names. All
else is the workflow's, so there is no start that can half-happen. A decision or new terms get a receipt
first, from which `recover` can make that call again.
"""

from __future__ import annotations

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from temporalio.client import (
    Client,
    WithStartWorkflowOperation,
    WorkflowExecutionStatus,
    WorkflowHandle,
    WorkflowUpdateFailedError,
    WorkflowUpdateRPCTimeoutOrCancelledError,
)
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_renewal import search_attributes
from pinwatch_renewal.domain.answers import opening_terms
from pinwatch_renewal.domain.gates import Disposition, Force, Reason, Verdict, known_and_later
from pinwatch_renewal.domain.lease import Address, Lease
from pinwatch_renewal.domain.messages import Decision, Prepared, Retry, Supersede
from pinwatch_renewal.domain.receipts import Receipt, objection, reused
from pinwatch_renewal.domain.saga import WAITING_FOR_RETRY, Phase, Saga, Start
from pinwatch_renewal.domain.timing import RUN_TIMEOUT
from pinwatch_renewal.history import receipts_in
from pinwatch_renewal.ports import NotFound, Pms, Refused, Store, Unavailable
from pinwatch_renewal.settings import Settings
from pinwatch_renewal.spine import Spine
from pinwatch_renewal.workflows.cycle import LeaseRenewal
from pinwatch_worker.routing import Router

# Retiring a namespace waits for longer than this, to be sure that no call is still on its way there.
CALL_SECONDS = 20
_UNFORCED = Force()


@dataclass(frozen=True)
class Answer:
    lease: str
    cycle: str
    workflow_id: str
    disposition: Disposition
    reasons: tuple[Reason, ...]
    forced: tuple[Reason, ...]

    @classmethod
    def of(cls, address: Address, verdict: Verdict) -> Answer:
        return cls(address.lease, address.cycle, address.workflow_id, **vars(verdict))


@dataclass(frozen=True)
class Intake:
    settings: Settings
    spine: Spine
    pms: Pms
    store: Store
    router: Router

    async def outreach(self, lease_id: str, force: Force = _UNFORCED) -> Answer:
        """Open the lease's cycle, if the gates allow it."""
        lease, verdict = await self.spine.check(lease_id, force.gates)
        if verdict.disposition is Disposition.START:
            try:
                await self._start(lease, force.narrowed_to(verdict))
            except WorkflowAlreadyStartedError:
                verdict = Verdict(Disposition.REFUSE, (Reason.CYCLE_OPEN,))
        return Answer.of(lease.address, verdict)

    async def approve(self, lease_id: str, by: str) -> Answer:
        """Pass human review and nothing else, whether it held the lease before its cycle or within it."""
        force = Force((Reason.HUMAN_REVIEW,), by)
        waiting = await self._waiting(lease_id)
        return await (self.resume(waiting, force) if waiting else self.outreach(lease_id, force))

    async def retry(self, lease_id: str, force: Force = _UNFORCED) -> Answer:
        if waiting := await self._waiting(lease_id):
            return await self.resume(waiting, force)
        raise Refused(f"no cycle of lease {lease_id} is waiting for a retry")

    async def resume(self, saga: Saga, force: Force = _UNFORCED) -> Answer:
        """The retry's preflight. A hold leaves the cycle waiting; a refusal ends it."""
        address = saga.address
        _, verdict = await self.spine.check(address.lease, (*saga.forced_gates, *force.gates), within=address)
        if verdict.disposition is not Disposition.HOLD:
            readable = Verdict(verdict.disposition, known_and_later(verdict.reasons)[0])
            async with self._running(address) as handle:
                await handle.signal(
                    LeaseRenewal.retry, Retry(saga.attempt, readable, force.narrowed_to(verdict))
                )
        return Answer.of(address, verdict)

    async def decide(self, address: Address, decision: Decision) -> None:
        """Returns once Temporal has the decision, which takes neither a run nor a live worker."""
        now = time.time()
        await self._claim(address)  # A cycle that does not exist must get no receipt.
        await self._refuse_if_pointless(address, decision)
        receipt = await self._receive(Receipt(address, now, replace(decision, received_at=now)))
        await self._deliver_in_order(receipt)

    async def wrap_up(self, address: Address, decision: Decision) -> Phase:
        """Like `decide`, but waits for the end state, so it needs a worker."""
        client = await self._claim(address)
        await self._refuse_if_pointless(address, decision)
        await self.recover(address)  # The tenant's answer came first, so it must count first.
        start = WithStartWorkflowOperation(
            LeaseRenewal.run,
            Start("record", Saga(address), self.settings.timing),
            id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
            **self._options(address),
        )
        try:
            async with _temporal():
                return await client.execute_update_with_start_workflow(
                    LeaseRenewal.wrap_up, decision, start_workflow_operation=start
                )
        finally:
            # The SDK puts an error into the start's own result too, and logs it unless that is looked at.
            await asyncio.gather(asyncio.wait_for(start.workflow_handle(), 0.1), return_exceptions=True)

    async def supersede(self, address: Address, message: Supersede) -> None:
        receipt, saga = Receipt(address, time.time(), supersede=message), await self.store.saga(address)
        if not await self.is_running(address):
            raise _not_running(address)
        # For a key that 0.1.0 took there is no receipt, and only the present terms can be compared.
        changed = saga and receipt.is_in(saga) and saga.terms != message.terms
        if changed and not await self.store.receipt(address, receipt.name):
            raise Refused(reused(message))
        # Should the cycle end meanwhile, the run that this starts tells the manager.
        await self._deliver_in_order(await self._receive(receipt))

    async def recover(self, address: Address) -> list[Receipt]:
        """Deliver again whatever was acknowledged and is not in the saga. Returns those, oldest first."""
        saga = await self.store.saga(address) or Saga(address)
        if saga.open and not await self.is_running(address):
            with contextlib.suppress(NotFound):
                async with self._running(address) as handle:
                    history = await handle.fetch_history()
                for receipt in receipts_in(history, address):
                    if not receipt.is_in(saga):
                        await self.store.receive(receipt)
        receipts = await self._unsettled(address)
        missed = [each for each in receipts if not each.is_in(saga)]
        if missed != receipts:
            await self.store.settle(saga)
        for receipt in missed:
            await self._deliver(receipt)
        return missed

    async def report(self, address: Address, message: Prepared) -> None:
        async with self._running(address) as handle:
            await handle.signal(LeaseRenewal.report, message)

    async def is_running(self, address: Address) -> bool:
        try:
            async with self._running(address) as handle:
                status = (await handle.describe()).status
        except NotFound:
            return False
        return status in (WorkflowExecutionStatus.RUNNING, WorkflowExecutionStatus.CONTINUED_AS_NEW)

    async def address(self, lease_id: str, cycle: str | None) -> Address:
        """The cycle that the caller means. An open one keeps its name when the lease's end date moves."""
        sagas = await self.store.sagas(lease_id)
        known = {saga.address.cycle for saga in sagas if saga.phase is not Phase.UNOPENED}
        open_cycle = next((saga.address for saga in reversed(sagas) if saga.open), None)
        if cycle and (cycle in known or not open_cycle):
            return Address(lease_id, cycle)
        if open_cycle and not cycle:
            return open_cycle
        present = (await self.pms.lease(lease_id)).address
        if open_cycle and cycle:
            return open_cycle if cycle == present.cycle else Address(lease_id, cycle)
        if known and present.cycle not in known:
            raise Refused(f"say which cycle of lease {lease_id}: {max(known)} or {present.cycle}")
        return present

    async def _refuse_if_pointless(self, address: Address, decision: Decision) -> None:
        if why := objection(await self.store.saga(address) or Saga(address), decision):
            raise Refused(why)

    async def _receive(self, receipt: Receipt) -> Receipt:
        """A repeat gets the first receipt, and so the time at which that was received."""
        first = await self.store.receive(receipt)
        if not receipt.repeats(first):
            raise Refused(reused(receipt.message))
        return first

    async def _unsettled(self, address: Address) -> list[Receipt]:
        return [each for each in await self.store.unsettled(address.lease) if each.address == address]

    async def _deliver_in_order(self, receipt: Receipt) -> None:
        """What a terminated run left unread goes first, or this message would count in its place."""
        for earlier in await self._unsettled(receipt.address):
            if earlier.received_at < receipt.received_at:
                await self._deliver(earlier)
        await self._deliver(receipt)

    async def _deliver(self, receipt: Receipt) -> None:
        client = await self._claim(receipt.address)
        signal = LeaseRenewal.decide if receipt.decision else LeaseRenewal.supersede
        async with _temporal():
            await client.start_workflow(
                LeaseRenewal.run,
                Start("record", Saga(receipt.address), self.settings.timing),
                start_signal=signal.__name__,
                start_signal_args=[receipt.message],
                **self._options(receipt.address),
            )

    async def _take_lease(self, address: Address) -> bool:
        """False if a cycle for another end date was started. The gates see one only once it has begun."""
        holder, since = await self.store.claim_lease(address, time.time(), None)
        if holder == address:
            return True
        if saga := await self.store.saga(holder):
            if saga.open:
                return False
        elif time.time() - since < CALL_SECONDS or await self.is_running(holder):
            return False
        return (await self.store.claim_lease(address, time.time(), holder.cycle))[0] == address

    async def _start(self, lease: Lease, force: Force) -> None:
        sagas = await self.store.sagas(lease.id)
        previous = next((saga for saga in sagas if saga.address == lease.address), None)
        # An unopened saga holds only an acceptance that came before any offer.
        reopening = bool(
            previous and (previous.phase is Phase.UNOPENED or Reason.CYCLE_FINISHED in force.gates)
        )
        if (previous and (previous.open or not reopening)) or not await self._take_lease(lease.address):
            raise WorkflowAlreadyStartedError(lease.address.workflow_id, LeaseRenewal.__name__)
        saga = (previous or Saga(lease.address)).with_force(force).with_new_offer(opening_terms(lease, sagas))
        saga = replace(saga, revision=1, ends_at=lease.ends_at.timestamp(), due_at=time.time())
        # A cycle that finished since the gates looked, on an early decision say, must not start again.
        reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE_FAILED_ONLY
        client = await self._claim(lease.address, lease)
        async with _temporal():
            await client.start_workflow(
                LeaseRenewal.run,
                Start("reopen" if reopening else "drive", saga, self.settings.timing),
                id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE if reopening else reuse,
                **self._options(lease.address, timedelta(seconds=saga.ends_at - saga.due_at)),
            )

    def _options(self, address: Address, until_lease_end: timedelta = timedelta(0)) -> dict[str, Any]:
        return {
            "id": address.workflow_id,
            "task_queue": self.settings.task_queue,
            "run_timeout": RUN_TIMEOUT,
            "execution_timeout": until_lease_end + RUN_TIMEOUT,
            "search_attributes": search_attributes.of(address),
        }

    async def _waiting(self, lease_id: str) -> Saga | None:
        sagas = await self.store.sagas(lease_id)
        return next((saga for saga in sagas if saga.phase in WAITING_FOR_RETRY), None)

    async def _claim(self, address: Address, lease: Lease | None = None) -> Client:
        async def cohorts() -> list[str]:
            found = lease or await self.pms.lease(address.lease)
            # A decision filed under a mistyped cycle would be as good as lost.
            if found.address != address and not await self.store.saga(address):
                raise NotFound(f"lease {found.id} is in cycle {found.address.cycle}, not {address.cycle}")
            return found.cohorts

        return await self.router.claim(address.workflow_id, cohorts)

    @contextlib.asynccontextmanager
    async def _running(self, address: Address) -> AsyncIterator[WorkflowHandle[Any, Any]]:
        client = await self.router.find(address.workflow_id)
        if client is None:
            raise _not_running(address)
        async with _temporal():
            try:
                yield client.get_workflow_handle(address.workflow_id)
            except RPCError as error:
                if error.status == RPCStatusCode.NOT_FOUND:
                    raise _not_running(address) from error
                raise


def _not_running(address: Address) -> NotFound:
    return NotFound(f"cycle {address.cycle} of lease {address.lease} is not running")


@contextlib.asynccontextmanager
async def _temporal() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(CALL_SECONDS):
            yield
    except (TimeoutError, WorkflowUpdateRPCTimeoutOrCancelledError) as error:
        raise Unavailable(f"no answer from Temporal in {CALL_SECONDS} s; it is safe to repeat") from error
    except (RPCError, WorkflowUpdateFailedError) as error:
        raise Unavailable(f"Temporal: {error}") from error
