"""The daily scan, each command and the routes, over 1,000 and 10,000 leases of which a tenth are due."""

import asyncio
import statistics
import time

import aiohttp

from bench.measure import Row, Timing, timed
from pinwatch.local.processes import eventually
from pinwatch.local.temporal import TemporalServer, connection_variables
from tests.support.renewal import RENEWAL, TOKEN, Renewals, run_schedule

_REQUESTS = 25


async def run(folder):
    yield Row("renewal --help", timed([*RENEWAL, "--help"]))
    for leases in (1000, 10000):
        (home := folder / str(leases)).mkdir()
        async with TemporalServer(home) as temporal, Renewals(await temporal.client(), home) as renewals:
            async for row in measure(renewals, temporal, leases):
                yield row


async def measure(renewals, temporal, leases):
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

    for name in ("new", "spare"):
        await renewals.worker(client=await temporal.new_namespace(name))
    renewals.pms.put("another")
    renewals.pms.put("reviewed", needs_review=True)
    renewals.pms.put("rejected", prepare="unit_not_priced")
    await renewals.services.intake.outreach("rejected")
    await renewals.until("rejected", phase="prepare_failed")
    env = connection_variables(renewals.client) | renewals.env
    for name, *arguments in [
        ("outreach", "another"),
        ("approve", "reviewed"),
        ("retry", "rejected"),
        ("supersede", "L-0", "--rent-cents", "160000"),
        ("decide", "L-10", "accepted"),
        ("wrap-up", "L-20", "cancelled"),
        ("status", "L-10"),
        ("namespace prepare", "new"),
        ("namespace route", "all", "new"),
        ("namespace status",),
        ("namespace prepare", "spare"),
        ("namespace retire", "spare", "--to", "new", "--settle-seconds", "0"),
    ]:
        timing = await asyncio.to_thread(timed, [*RENEWAL, *name.split(), *arguments], env=env)
        yield Row(f"renewal {name}, {due:,} open cycles", timing)
    async for row in routes(renewals, due):
        yield row


async def routes(renewals, due):
    url, leases = await renewals.routes(), [f"H-{number}" for number in range(_REQUESTS)]
    for lease in leases:
        renewals.pms.put(lease)
    async with aiohttp.ClientSession(
        url, headers={"Authorization": f"Bearer {TOKEN}"}, raise_for_status=True
    ) as http:
        for method, action, body in [
            ("POST", "outreach", {}),
            ("POST", "decision", {"key": "once", "choice": "accepted"}),
            ("GET", "status", None),
        ]:
            times = []
            for lease in leases:
                started = time.perf_counter()
                async with http.request(method, f"/leases/{lease}/{action}", json=body):
                    times.append(time.perf_counter() - started)
            yield Row(f"{method} {action}, {due:,} open cycles (median)", Timing(statistics.median(times)))
