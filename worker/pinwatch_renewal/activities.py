"""The effects of a cycle. Only the workflow calls them, and each is safe to repeat."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable
from typing import Protocol

from temporalio import activity

from pinwatch_renewal.domain.gates import Disposition
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Delivery, Notice, Prepared
from pinwatch_renewal.domain.saga import Saga
from pinwatch_renewal.notices import deliver
from pinwatch_renewal.ports import Notifier, Pms, Store
from pinwatch_renewal.spine import Spine


class Surroundings(Protocol):
    """What a cycle acts on. The way into a cycle is not among them."""

    pms: Pms
    notifier: Notifier
    store: Store
    spine: Spine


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
            await services.store.save(saga)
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
    async def record(self, saga: Saga, notice: Notice | None) -> None:
        services = self._services()
        await services.store.save(saga)
        if notice:
            await deliver(services.notifier, notice)

    async def _write_to_signers(self, saga: Saga, kind: str, key: str) -> Delivery:
        services, address = self._services(), saga.address
        lease, verdict = await services.spine.check(address.lease, saga.forced_gates, within=address)
        if verdict.disposition is not Disposition.START:
            return Delivery(verdict)
        detail = {
            "cycle": address.cycle,
            "offer": saga.offer,
            "terms": saga.terms,
            "document": saga.document,
            "emails": [signer.valid_email for signer in lease.signers],
        }
        return Delivery(verdict, await services.notifier.send(Notice(key, "tenant", kind, lease.id, detail)))
