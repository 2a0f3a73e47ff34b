"""The scanner and the two sweeps, a page at a time. A lease that fails is counted, and the rest go on."""

from __future__ import annotations

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from pinwatch_renewal.activities import heartbeating
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Notice
from pinwatch_renewal.domain.saga import OPEN, WAITING_FOR_RETRY
from pinwatch_renewal.domain.triage import triage
from pinwatch_renewal.ports import NotFound, Unavailable, Unreadable
from pinwatch_worker.errors import PinwatchError

if TYPE_CHECKING:
    from pinwatch_renewal.services import Services

PAGE_SIZE = 250
PAGE_ATTEMPTS = 8
ALARM_AFTER = 3  # Times that a gate failed open within a day, or leases skipped within a page.
_AT_ONCE = 20

Item = TypeVar("Item", str, Address)


@dataclass(frozen=True)
class Page:
    """How many leases ended each way, and where the next page starts, if there may be one."""

    counts: dict[str, int]
    last: str | None


class SweepActivities:
    def __init__(self, services: Callable[[], Services]) -> None:
        self._services = services

    @activity.defn
    async def scan_page(self, after: str) -> Page:
        services, now = self._services(), datetime.now(UTC)
        try:
            leases = await services.pms.leases_ending(now, now + services.spine.window, after, PAGE_SIZE)
        except PinwatchError as error:
            if isinstance(error, Unavailable) and activity.info().attempt < PAGE_ATTEMPTS:
                raise
            await self._tell_operations("scan_failed", None, what="listing", why=str(error))
            raise ApplicationError(str(error), type=type(error).__name__, non_retryable=True) from error
        # The PMS may cap a page below what was asked for, so only an empty one ends the scan.
        return Page(await self._each(leases, self._scan), leases[-1] if leases else None)

    @activity.defn
    async def retry_page(self, after: str) -> Page:
        addresses = await self._services().store.addresses(WAITING_FOR_RETRY, after, PAGE_SIZE)
        return Page(await self._each(addresses, self._retry), _last(addresses))

    @activity.defn
    async def recover_page(self, after: str) -> Page:
        addresses = await self._services().store.loose_ends(after, PAGE_SIZE)
        return Page(await self._each(addresses, self._recover), _last(addresses))

    @activity.defn
    async def health_page(self, after: str) -> Page:
        addresses = await self._services().store.addresses(OPEN, after, PAGE_SIZE)
        page = Page(await self._each(addresses, self._check_health), _last(addresses))
        if page.last is None:
            await self._alarm_on_fail_opens()
        return page

    async def _scan(self, lease_id: str) -> str:
        return (await self._services().intake.outreach(lease_id)).disposition.value

    async def _retry(self, address: Address) -> str:
        services = self._services()
        saga = await services.store.saga(address)
        if saga is None or saga.phase not in WAITING_FOR_RETRY:
            return "moved_on"
        plan = triage(saga)
        if plan.escalate_to and saga.failure:
            detail = {"cycle": address.cycle, "failure": saga.failure, "failures": saga.failures}
            notice = Notice(address.lease, plan.escalate_to, "prepare_failed", address.lease, detail)
            # Only a person retries a rejection, and should hear if that attempt is rejected too.
            attempt = saga.attempt if saga.failure.kind == "rejected" else ""
            await services.notices.once(
                notice, f"{saga.offer_key} {saga.failure.kind} {saga.failure.code} {attempt}"
            )
        if not plan.retry:
            return "escalated"
        try:
            return (await services.intake.resume(saga)).disposition.value
        except NotFound:
            if await services.intake.is_running(address):
                raise
            return "no_run"  # The health sweep's to report.

    async def _recover(self, address: Address) -> str:
        """Deliver again what the saga lacks, and what the cycle has yet to tell."""
        services = self._services()
        overdue = time.time() - services.settings.stall_seconds
        running = await services.intake.is_running(address)
        missed = await services.intake.recover(address)
        if running and missed and missed[0].received_at < overdue:
            await self._tell_operations("stalled", address.lease, cycle=address.cycle, why="unrecorded")
        left = await services.outbox.flush(address)
        for each in left:
            detail = {"cycle": address.cycle, "notice": each.notice.key, "why": each.why}
            if each.since < overdue and not await self._tell_operations(
                "undelivered", address.lease, **detail
            ):
                return "nobody_told"
        return "undelivered" if left else "recovered"

    async def _check_health(self, address: Address) -> str:
        services = self._services()
        running = await services.intake.is_running(address)
        # Read second: a run writes its end state before it closes, so a cycle that just ended looks it.
        saga = await services.store.saga(address)
        if saga is None or saga.finished:
            return "moved_on"
        if running and time.time() < saga.due_at + services.settings.stall_seconds:
            return "healthy"
        if not running and await services.intake.recover(address):
            return "recovered"
        why = "overdue" if running else "no_run"
        await self._tell_operations("stalled", address.lease, cycle=address.cycle, phase=saga.phase, why=why)
        return "stalled"

    async def _alarm_on_fail_opens(self) -> None:
        for gate, count in (await self._services().store.fail_opens(since=time.time() - 86400)).items():
            if count >= ALARM_AFTER:
                await self._tell_operations("gate_failing_open", None, what=gate, count=count)

    async def _each(self, items: Sequence[Item], handle: Callable[[Item], Awaitable[str]]) -> dict[str, int]:
        slots = asyncio.Semaphore(_AT_ONCE)

        async def guarded(item: Item) -> str:
            lease_id = item if isinstance(item, str) else item.lease
            async with slots:
                try:
                    return await handle(item)
                except Exception as error:
                    activity.logger.warning("lease %r skipped: %s", lease_id, error)
                    # An outage passes, and the next run catches up. Bad data stays until someone hears of it.
                    if isinstance(error, Unreadable | NotFound):
                        await self._tell_operations("unreadable", lease_id, why=str(error))
                    return "error"

        async with heartbeating():
            counts = Counter(await asyncio.gather(*map(guarded, items)))
        if counts["error"] >= ALARM_AFTER:
            job = activity.info().workflow_type
            await self._tell_operations("leases_skipped", None, what=job, count=counts["error"])
        return dict(counts)

    async def _tell_operations(self, kind: str, lease_id: str | None, **detail: object) -> bool:
        """Once a day for each `why` of each lease or `what`. The next run makes up for a failure."""
        notice = Notice(lease_id or str(detail["what"]), "operations", kind, lease_id, detail)
        try:
            await self._services().notices.once(notice, str(detail.get("why")))
        except PinwatchError as error:
            activity.logger.warning("operations not told of %s: %s", kind, error)
            return False
        return True


def _last(addresses: Sequence[Address]) -> str | None:
    return addresses[-1].workflow_id if len(addresses) == PAGE_SIZE else None
