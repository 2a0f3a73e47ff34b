"""The daily scan and the sweeps over 10,000 and 100,000 leases, of which a tenth are due; each command and
the routes; and what an idle cycle costs."""

import asyncio
import os
import statistics
import time
from pathlib import Path

import aiohttp
from temporalio.api.enums.v1 import EventType
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from bench.measure import Row, Timing, timed
from pinwatch.local.processes import eventually
from pinwatch.local.temporal import connection_variables
from pinwatch_renewal.domain.timing import Timing as Durations
from pinwatch_renewal.workflows.cycle import LeaseRenewal
from tests.pipeline.harness import SETTINGS
from tests.support.renewal import RENEWAL, TOKEN, Renewals, run_schedule
from tests.support.server import TemporalServer

_REQUESTS = 25
_REPLAYS = 10
_SIZES = (10_000, 100_000)


async def run(folder):
    yield Row("renewal --help", timed([*RENEWAL, "--help"]))
    async with (
        TemporalServer(folder, SETTINGS) as temporal,
        Renewals(await temporal.client(), folder, upgrade_check_seconds=0.02) as renewals,
    ):
        async for row in idle(renewals):
            yield row
    for leases in _SIZES:
        (home := folder / str(leases)).mkdir()
        async with TemporalServer(home) as temporal, Renewals(await temporal.client(), home) as renewals:
            async for row in schedules(renewals, temporal, leases):
                yield row
            if leases == _SIZES[0]:
                async for row in commands(renewals, temporal, leases // 10):
                    yield row


async def idle(renewals):
    """A run outside the worker's cache is replayed at each wake, at half its greatest age on average."""
    await renewals.worker()
    renewals.pms.put("idle")
    handle = renewals.client.get_workflow_handle(
        (await renewals.services.intake.outreach("idle")).workflow_id
    )
    wakes = {
        every: int(Durations.run_age_seconds / 2 / every) for every in (3600, Durations.upgrade_check_seconds)
    }

    async def old_enough():
        return (await handle.describe()).history_length > 5 * wakes[3600] + 50

    await eventually(old_enough, "the run to age", seconds=900)
    events = (await handle.fetch_history()).events
    await handle.terminate()
    naps = [event.event_id for event in events if event.event_type == EventType.EVENT_TYPE_TIMER_STARTED]
    for every, count in wakes.items():
        started = time.process_time()
        await Replayer(workflows=[LeaseRenewal]).replay_workflows(
            copies(WorkflowHistory(handle.id, events[: naps[count]]))
        )
        daily = (time.process_time() - started) / _REPLAYS * 86400 / every
        yield Row(f"an idle cycle that wakes every {every / 3600:g} h: CPU a day", Timing(daily))


async def copies(history):
    for _ in range(_REPLAYS):
        yield history


def cpu_seconds(process):
    user, system = Path(f"/proc/{process.popen.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


async def schedules(renewals, temporal, leases):
    due, client = leases // 10, renewals.client
    for number in range(leases):
        renewals.pms.put(f"L-{number}", (30 if number % 10 == 0 else 200) * 86400)
    await renewals.schedules_written(worker := await renewals.worker())

    def clocks():
        return time.perf_counter(), cpu_seconds(worker), cpu_seconds(temporal.process)

    def row(name, since):
        wall, ours, server = (now - then for now, then in zip(clocks(), since, strict=True))
        return Row(
            f"{leases:,} leases: {name}; CPU {ours:.1f} s worker, {server:.1f} s Temporal", Timing(wall)
        )

    started = clocks()
    # A busy machine times some calls out, and the schedules make up for that as they would in production.
    scans = [await run_schedule(client, "renewal-scan")]
    while "error" in scans[-1]:
        scans.append(await run_schedule(client, "renewal-scan"))
    yield row(f"scan {scans}", started)
    while (phases := await renewals.services.store.count_by_phase()) != {"offer_sent": due}:
        await (
            run_schedule(client, "renewal-retry-sweep") if "prepare_failed" in phases else asyncio.sleep(0.5)
        )
    assert len(renewals.sent("offer")) == due
    yield row(f"the same, until all {due:,} offers are sent", started)
    for name, schedule in [("the next day's scan", "renewal-scan"), ("health sweep", "renewal-health-sweep")]:
        started = clocks()
        yield row(f"{name} {await run_schedule(client, schedule)}", started)


async def commands(renewals, temporal, due):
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
            ("POST", "decision", {"key": "once", "choice": "declined"}),
            ("GET", "status", None),
        ]:
            times = []
            for lease in leases:
                started = time.perf_counter()
                async with http.request(method, f"/leases/{lease}/{action}", json=body):
                    times.append(time.perf_counter() - started)
            yield Row(f"{method} {action}, {due:,} open cycles (median)", Timing(statistics.median(times)))
