"""The scheduled jobs. One activity handles a page of leases, so that a history holds counts, not leases."""

from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ApplicationError

with workflow.unsafe.imports_passed_through():
    from pinwatch_renewal.domain.timing import PAGE_TIMEOUT
    from pinwatch_renewal.sweeps import ALARM_AFTER, PAGE_ATTEMPTS, Page, SweepActivities


async def _all_pages(handle_page: Callable[[SweepActivities, str], Awaitable[Page]]) -> Counter[str]:
    totals: Counter[str] = Counter()
    after: str | None = ""
    while after is not None:
        page: Page = await workflow.execute_activity_method(
            handle_page,
            after,
            start_to_close_timeout=PAGE_TIMEOUT,
            heartbeat_timeout=timedelta(seconds=30),
            retry_policy=RetryPolicy(maximum_attempts=PAGE_ATTEMPTS),
        )
        totals.update(page.counts)
        after = page.last
    return totals


def _sweeps_can_fail() -> bool:
    return workflow.patched("sweeps-can-fail")  # retire: 2027-07-01


def _result(totals: Counter[str], *, failures_allowed: int) -> dict[str, int]:
    """A job that got nothing done, or cannot tell anyone, fails: that is what `ScheduleFailing` sees."""
    counts = dict(totals)
    if totals["error"] == totals.total() > failures_allowed and _sweeps_can_fail():
        raise ApplicationError("every lease failed; the worker's log says why", counts, type="AllFailed")
    if totals["nobody_told"]:
        raise ApplicationError(
            "notices are overdue, and operations cannot be told", counts, type="NobodyTold"
        )
    return counts


@workflow.defn
class RenewalScan:
    @workflow.run
    async def run(self) -> dict[str, int]:
        return _result(await _all_pages(SweepActivities.scan_page), failures_allowed=0)


@workflow.defn
class RetrySweep:
    @workflow.run
    async def run(self) -> dict[str, int]:
        # A sweep often has a single cycle to look at, and one bad lease is no reason to wake anyone.
        return _result(await _all_pages(SweepActivities.retry_page), failures_allowed=ALARM_AFTER - 1)


@workflow.defn
class HealthSweep:
    @workflow.run
    async def run(self) -> dict[str, int]:
        totals: Counter[str] = Counter()
        if _sweeps_can_fail():
            totals += await _all_pages(SweepActivities.recover_page)
        totals += await _all_pages(SweepActivities.health_page)
        return _result(totals, failures_allowed=ALARM_AFTER - 1)
