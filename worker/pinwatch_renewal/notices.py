"""Telling staff: once of a lasting condition that many callers see, and without fail of what a cycle did."""

from __future__ import annotations

import hashlib
import logging
import time
from dataclasses import dataclass, replace
from datetime import timedelta

from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Notice
from pinwatch_renewal.ports import Notifier, Pms, Store, Unavailable
from pinwatch_worker.errors import PinwatchError

logger = logging.getLogger(__name__)

QUIET_FOR = {"manager": timedelta(days=65), "operations": timedelta(days=1)}


async def deliver(notifier: Notifier, notice: Notice) -> None:
    """For staff. What a manager cannot be sent goes to operations, who have nobody behind them."""
    code = await notifier.send(notice)
    if code and notice.to == "manager":
        detail = {**notice.detail, "manager_unreachable": code}
        code = await notifier.send(
            replace(notice, key=f"{notice.key}/forwarded", to="operations", detail=detail)
        )
    if code:
        raise Unavailable(f"the notifier rejected {notice.key}: {code}")


@dataclass(frozen=True)
class Notices:
    store: Store
    notifier: Notifier

    async def once(self, notice: Notice, problem: str) -> None:
        """Send, unless one with this key and about this `problem` went out lately.

        Nothing is claimed beforehand, so a crash cannot silence the notice. Callers that race, or repeat
        after a crash, work out the same serial number, and the notifier delivers that key once.
        """
        topic = f"{notice.to}/{notice.kind}/{notice.key}/{hashlib.sha256(problem.encode()).hexdigest()[:12]}"
        serial, sent_at = await self.store.last_notice(topic)
        if time.time() - sent_at >= QUIET_FOR[notice.to].total_seconds():
            await deliver(self.notifier, replace(notice, key=f"{topic}/{serial + 1}"))
            await self.store.note_sent(topic, serial + 1, time.time())


@dataclass(frozen=True)
class Undelivered:
    notice: Notice
    since: float
    why: str


@dataclass(frozen=True)
class Outbox:
    """A transactional outbox: a cycle's notices are stored with its saga, so no outage holds up the saga."""

    store: Store
    notifier: Notifier
    pms: Pms

    async def flush(self, address: Address) -> list[Undelivered]:
        """Try each notice that the cycle owes, once. Returns those that it still owes."""
        left = []
        for notice, since in await self.store.owed(address):
            try:
                await self._deliver(notice)
                await self.store.note_delivered(notice.key)
            except PinwatchError as error:
                logger.warning("notice %s is not delivered yet: %s", notice.key, error)
                left.append(Undelivered(notice, since, str(error)))
        return left

    async def _deliver(self, notice: Notice) -> None:
        if notice.to != "pms":
            await deliver(self.notifier, notice)
        elif code := await self.pms.tell_outcome(notice):
            detail = {**notice.detail, "code": code}
            await deliver(
                self.notifier, replace(notice, to="operations", kind="outcome_rejected", detail=detail)
            )
