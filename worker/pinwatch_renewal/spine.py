"""The decision spine: read each fact once, run the gates, and see that no hold is silent."""

from __future__ import annotations

import asyncio
import logging
import time
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from pinwatch_renewal.domain.answers import standing_answer
from pinwatch_renewal.domain.gates import Disposition, Facts, Reason, Verdict, judge
from pinwatch_renewal.domain.lease import Address, Lease
from pinwatch_renewal.domain.messages import Notice
from pinwatch_renewal.notices import Notices
from pinwatch_renewal.ports import Pms, Store
from pinwatch_worker.errors import PinwatchError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Spine:
    pms: Pms
    store: Store
    notices: Notices
    window: timedelta

    async def check(
        self, lease_id: str, force: tuple[Reason, ...] = (), *, within: Address | None = None
    ) -> tuple[Lease, Verdict]:
        """`within` is the open cycle that asks, which must not count against itself."""
        lease = await self.pms.lease(lease_id)
        # Receipts before sagas: one that is settled in between is then in the saga.
        unsettled = await self.store.unsettled(lease_id)
        transfer_pending, suppressed, sagas = await asyncio.gather(
            self._transfer_pending(lease_id), self.pms.suppressed(lease_id), self.store.sagas(lease_id)
        )
        others = [saga for saga in sagas if saga.address != within]
        reopening = not within and Reason.CYCLE_FINISHED in force
        answer = standing_answer(within or lease.address, sagas, unsettled, reopening=reopening)
        facts = Facts(
            now=datetime.now(UTC),
            window=self.window,
            lease=lease,
            transfer_pending=transfer_pending,
            suppressed=suppressed,
            other_cycle_open=any(saga.open for saga in others),
            cycle_finished=any(saga.finished and saga.address == lease.address for saga in others),
            already_answered=answer is not None,
        )
        verdict = judge(facts, force)
        if verdict.disposition is Disposition.HOLD:
            detail: dict[str, object] = {"why": [reason.value for reason in verdict.reasons]}
            if answer and Reason.ALREADY_ANSWERED in verdict.reasons:
                detail["answer"] = {"cycle": answer.cycle, "choice": answer.choice.value}
            await self.notices.once(Notice(lease_id, "manager", "held", lease_id, detail), str(detail))
        return lease, verdict

    async def _transfer_pending(self, lease_id: str) -> bool:
        """The one gate that fails open: a needless offer to a tenant who is moving harms nobody."""
        try:
            return await self.pms.transfer_pending(lease_id)
        except PinwatchError as error:
            logger.warning("gate %s fails open for %s: %s", Reason.PENDING_TRANSFER, lease_id, error)
            await self.store.note_fail_open(Reason.PENDING_TRANSFER, lease_id, time.time())
            return False
