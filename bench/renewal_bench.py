"""The daily scan, and each `renewal` command, over 1,000 and 10,000 leases of which a tenth are due."""

import asyncio
import time

from bench.measure import Row, Timing, timed
from pinwatch.demo.processes import eventually
from pinwatch.demo.temporal import TemporalServer, connection_variables
from tests.support.renewal import RENEWAL, Renewals, run_schedule


async def run(folder):
    yield Row("renewal --help", timed([*RENEWAL, "--help"]))
    for leases in (1000, 10000):
        (home := folder / str(leases)).mkdir()
        async with TemporalServer(home) as temporal, Renewals(await temporal.client(), home) as renewals:
            async for row in measure(renewals, await temporal.new_namespace("new"), leases):
                yield row


async def measure(renewals, new, leases):
    due = leases // 10
    for number in range(leases):
        renewals.pms.put(f"L-{number}", (30 if number % 10 == 0 else 200) * 86400)
    await renewals.schedules_written(await renewals.worker())

    started = time.perf_counter()
    assert await run_schedule(renewals.client, "renewal-scan") == {"start": due}
    yield Row(f"renewal scan, {leases:,} leases: {due:,} started", Timing(time.perf_counter() - started))

    async def all_sent():
        return await renewals.services.store.count_by_phase() == {"offer_sent": due}

    await eventually(all_sent, "the offers", seconds=200)
    yield Row(f"the same, until all {due:,} offers are sent", Timing(time.perf_counter() - started))
    for name, schedule, result in [
        ("scan of the next day", "renewal-scan", {"refuse": due}),
        ("health sweep", "renewal-health-sweep", {"healthy": due}),
    ]:
        started = time.perf_counter()
        assert await run_schedule(renewals.client, schedule) == result
        yield Row(f"renewal {name}, {due:,} open cycles", Timing(time.perf_counter() - started))

    await renewals.worker(client=new)
    renewals.pms.put("another")
    renewals.pms.put("reviewed", needs_review=True)
    env = connection_variables(renewals.client) | renewals.env
    for name, *arguments in [
        ("outreach", "another"),
        ("approve", "reviewed"),
        ("supersede", "L-0", "--rent-cents", "160000"),
        ("decide", "L-10", "accepted"),
        ("wrap-up", "L-20", "cancelled"),
        ("status", "L-10"),
        ("namespace prepare", "new"),
        ("namespace route", "all", "new"),
        ("namespace status",),
    ]:
        timing = await asyncio.to_thread(timed, [*RENEWAL, *name.split(), *arguments], env=env)
        yield Row(f"renewal {name}, {due:,} open cycles", timing)
