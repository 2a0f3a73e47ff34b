"""The scheduled jobs. One activity handles a page of leases, so that a history holds counts, not leases."""

from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

with workflow.unsafe.imports_passed_through():
    from pinwatch_renewal.sweeps import Page, SweepActivities


async def _all_pages(handle_page: Callable[[SweepActivities, str], Awaitable[Page]]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    after: str | None = ""
    while after is not None:
        page: Page = await workflow.execute_activity_method(
            handle_page,
            after,
            start_to_close_timeout=timedelta(minutes=15),
            heartbeat_timeout=timedelta(seconds=30),
            retry_policy=RetryPolicy(maximum_attempts=8),
        )
        totals.update(page.counts)
        after = page.last
    return dict(totals)


@workflow.defn
class RenewalScan:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return await _all_pages(SweepActivities.scan_page)


@workflow.defn
class RetrySweep:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return await _all_pages(SweepActivities.retry_page)


@workflow.defn
class HealthSweep:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return await _all_pages(SweepActivities.health_page)
