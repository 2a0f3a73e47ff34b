"""A healthy scan of five versions, against listing every open run and describing each."""

import asyncio
import time
from collections import Counter
from datetime import timedelta

from bench.estate import copy_rows
from bench.measure import PINWATCH, Row, Timing, timed
from bench.parcel_fleet import Versions
from pinwatch.local.temporal import connection_variables
from pinwatch_operator.access import Access
from pinwatch_operator.assessment import assess
from pinwatch_operator.collect.pace import CONTINUOUS
from pinwatch_operator.scan import Scanner
from pinwatch_operator.thresholds import Thresholds
from tests.support.limits import STOCK
from tests.support.server import TemporalServer

DEPLOYMENT = "shop/parcels"


async def list_and_describe(client):
    started, counts = time.perf_counter(), Counter()
    async for row in client.list_workflows("ExecutionStatus='Running'"):
        described = await client.get_workflow_handle(row.id, run_id=row.run_id).describe()
        counts[
            described.raw_description.workflow_execution_info.versioning_info.deployment_version.build_id
        ] += 1
    return Timing(time.perf_counter() - started), counts


def calls_of(scanner):
    return sum(reader.call.made.total() for reader in scanner.readers.values())


async def scan(scanner):
    await asyncio.sleep(3)  # Lets the server's rate limit refill between measurements.
    started, before = time.perf_counter(), calls_of(scanner)
    assessment = assess(await scanner.scan())
    seconds = time.perf_counter() - started
    assert not assessment.findings, assessment.findings
    if assessment.gaps:  # A scan that left something for later does not count.
        return await scan(scanner)
    counts = {build.version.build_id: build.runs.count for _, build in assessment.snapshot.builds()}
    return seconds, counts, calls_of(scanner) - before


async def run(folder):
    yield Row(
        "`pinwatch --help`",
        min((timed([*PINWATCH, "--help"]) for _ in range(5)), key=lambda t: t.seconds),
        target="0.2 s",
    )
    async with TemporalServer(folder, STOCK, persistent=True) as server:
        for total in (1000, 10_000):
            client = await server.new_namespace()
            async with Versions(client) as fleet:
                for version in await fleet.release(DEPLOYMENT, ["v1", "v2", "v3", "v4", "v5"], "parcels"):
                    await fleet.start_runs(version, "parcels", total // 5)
                await fleet.all_asleep(total)
                stock, expected = await list_and_describe(client)
                async for row in measure(server, client, stock, expected):
                    yield row
                if total == 10_000:
                    # Copies cannot be described, so the stock time is that of the real runs, times ten.
                    await asyncio.to_thread(copy_rows, folder / "temporal.db", 10)
                    tenfold = {build: 10 * count for build, count in expected.items()}
                    async for row in measure(server, client, Timing(10 * stock.seconds), tenfold):
                        yield row


async def measure(server, client, stock, expected):
    """The builds count as released long ago, but for one row."""
    size, settled = f"{sum(expected.values()):,} runs", Thresholds(new_build_for=timedelta(seconds=1))
    running = Scanner(Access(server.address, (client.namespace,)), settled, CONTINUOUS)
    for _ in range(4):  # Its first scans spend the burst of its rate budget.
        await running.scan()
        await asyncio.sleep(4)
    scans = [await scan(running) for _ in range(3)]
    assert all(counts == expected for _, counts, _ in scans)
    seconds, _, calls = sorted(scans, key=lambda each: each[0])[1]
    yield Row(f"Operator's scan of {size} ({calls} calls)", Timing(seconds), stock)

    async def median(*words):
        timings = []
        for _ in range(3):
            await asyncio.sleep(3)
            timings.append(
                await asyncio.to_thread(timed, [*PINWATCH, *words], env=connection_variables(client))
            )
        return sorted(timings, key=lambda each: each.seconds)[1]

    cold = await median("check", "--threshold", "new-build-for=1s")
    yield Row(f"A cold `check` of {size}", cold, stock, "2 s and 100x, at 100,000")
    yield Row("The same, just after a release", await median("check"), stock)
    yield Row(f"`why` of one of {size}", await median("why", f"{DEPLOYMENT}-v1-0"))
    yield Row(f"`why` of a build, {size}", await median("why", "--deployment", DEPLOYMENT, "--build", "v1"))
    yield Row(f"`halt`, its plan, {size}", await median("halt", "--deployment", DEPLOYMENT))
