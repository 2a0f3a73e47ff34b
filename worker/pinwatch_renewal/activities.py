"""The effects of a cycle. Only the workflow calls them, and each is safe to repeat."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Protocol

from temporalio import activity
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from pinwatch_renewal.domain.gates import Disposition
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Delivery, Notice, Prepared
from pinwatch_renewal.domain.receipts import Receipt, Standing
from pinwatch_renewal.domain.saga import Saga
from pinwatch_renewal.notices import Outbox
from pinwatch_renewal.ports import Notifier, Pms, Store, Unavailable
from pinwatch_renewal.spine import Spine

# The type of the error with which an activity tells its run to catch up before it does anything else.
OVERTAKEN = "Overtaken"


class Surroundings(Protocol):
    """What a cycle acts on. The way into a cycle is not among them."""

    pms: Pms
    notifier: Notifier
    store: Store
    spine: Spine
    outbox: Outbox


@contextlib.asynccontextmanager
async def heartbeating() -> AsyncIterator[None]:
    """Lets Temporal tell a slow call from a dead worker."""
    timeout = activity.info().heartbeat_timeout
    assert timeout

    async def beat() -> None:
        while True:
            activity.heartbeat()
            await asyncio.sleep(timeout.total_seconds() / 3)

    task = asyncio.create_task(beat())
    try:
        yield
    finally:
        task.cancel()


class CycleActivities:
    def __init__(self, services: Callable[[], Surroundings]) -> None:
        self._services = services

    @activity.defn
    async def prepare_offer(self, saga: Saga) -> Prepared:
        services = self._services()
        async with heartbeating():
            # On record first, so that the PMS never holds an offer that the saga table has not heard of.
            if not await services.store.save(saga):
                raise _overtaken()
            return await services.pms.prepare(saga)

    @activity.defn
    async def send_offer(self, saga: Saga) -> Delivery:
        return await self._write_to_signers(saga, "offer", saga.offer_key)

    @activity.defn
    async def send_reminder(self, saga: Saga) -> Delivery:
        key = f"{saga.offer_key}/reminder-{saga.reminders + 1}"
        return await self._write_to_signers(saga, "reminder", key)

    @activity.defn
    async def read_saga(self, address: Address) -> Saga:
        return await self._services().store.saga(address) or Saga(address)

    @activity.defn
    async def catch_up(self, saga: Saga) -> Standing:
        return await self._standing(saga)

    @activity.defn
    async def record(self, saga: Saga, notice: Notice | None) -> bool | None:
        """Whether a notice is still owed. In histories of 0.1.0, which owed none, it is None."""
        services = self._services()
        if not await services.store.save(saga, notice):
            raise _overtaken()
        if not notice:
            return False
        timeout = activity.info().start_to_close_timeout
        assert timeout
        try:
            # A notifier that hangs must not time this activity out, since the run waits for it.
            async with asyncio.timeout(timeout.total_seconds() / 2):
                return bool(await services.outbox.flush(saga.address))
        except TimeoutError:
            return True

    @activity.defn
    async def deliver_owed(self, address: Address) -> None:
        if left := await self._services().outbox.flush(address):
            raise Unavailable(left[0].why)

    async def _standing(self, saga: Saga) -> Standing:
        store, address = self._services().store, saga.address
        receipts = [each for each in await store.unsettled(address.lease) if each.address == address]
        stored = await store.saga(address)
        if stored and stored.overtakes(saga):
            # After a reset, 0.1.0 went on taking decisions whose writes the store dropped.
            own = [Receipt(address, 0, each.decision) for each in saga.decisions]
            saga, receipts = stored, [*own, *receipts]
        return Standing(saga, tuple(each for each in receipts if not each.is_in(saga)))

    async def _write_to_signers(self, saga: Saga, kind: str, key: str) -> Delivery:
        services, address = self._services(), saga.address
        lease, verdict = await services.spine.check(address.lease, saga.forced_gates, within=address)
        # The run cannot read its signals while this is being retried, so each attempt looks for itself.
        standing = await self._standing(saga)
        # An earlier attempt may have got through. Sending again settles that, and the acceptance then counts.
        resending = kind == "offer" and activity.info().attempt > 1
        news = [m for m in standing.missed if not (resending and m.may_answer_the_offer_in_flight(saga))]
        if news or standing.saga != saga:
            raise _overtaken()
        if verdict.disposition is not Disposition.START:
            return Delivery(verdict)
        # Both are refused on the way in, but 0.1.0 let them into cycles that may still be open.
        if not saga.document.strip():
            return Delivery(verdict, "no_document")
        if not (saga.terms and saga.terms.make_sense):
            return Delivery(verdict, "bad_terms")
        detail = {
            "cycle": address.cycle,
            "offer": saga.offer,
            "terms": saga.terms,
            "document": saga.document,
            "emails": [signer.valid_email for signer in lease.signers],
        }
        return Delivery(verdict, await services.notifier.send(Notice(key, "tenant", kind, lease.id, detail)))


def _overtaken() -> ApplicationError:
    return ApplicationError(
        "the database knows more of this cycle than the run does, so the run will catch up",
        type=OVERTAKEN,
        non_retryable=True,
        category=ApplicationErrorCategory.BENIGN,
    )
