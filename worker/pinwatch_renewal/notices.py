"""Notices about a lasting condition, which many callers may see and a person should hear of once."""

from __future__ import annotations

import time
from dataclasses import dataclass, replace
from datetime import timedelta

from pinwatch_renewal.domain.messages import Notice
from pinwatch_renewal.ports import Notifier, Store, Unavailable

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

    async def once(self, notice: Notice) -> None:
        """Send, unless one with this key went out lately.

        Nothing is claimed beforehand, so a crash cannot silence the notice. Callers that race, or repeat
        after a crash, work out the same serial number, and the notifier delivers that key once.
        """
        topic = f"{notice.to}/{notice.kind}/{notice.key}"
        serial, sent_at = await self.store.last_notice(topic)
        if time.time() - sent_at >= QUIET_FOR[notice.to].total_seconds():
            await deliver(self.notifier, replace(notice, key=f"{topic}/{serial + 1}"))
            await self.store.note_sent(topic, serial + 1, time.time())
