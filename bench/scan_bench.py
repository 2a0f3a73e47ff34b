"""A healthy scan of five versions, against listing every open run and describing each."""

import asyncio
import time
from collections import Counter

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
    async with TemporalServer(folder, STOCK) as server:
        for total in (10_000, 1000):
            client = await server.new_namespace()
            async with Versions(client) as fleet:
                for version in await fleet.release("shop/parcels", ["v1", "v2", "v3", "v4", "v5"], "parcels"):
                    await fleet.start_runs(version, "parcels", total // 5)
                await fleet.all_asleep(total)
                stock, expected = await list_and_describe(client)
                access = Access(server.address, (client.namespace,))
                running = Scanner(access, Thresholds(), CONTINUOUS)
                for _ in range(4):  # Its first scans spend the burst of its rate budget.
                    await running.scan()
                    await asyncio.sleep(4)
                cold = [Scanner(access, Thresholds()) for _ in range(5)]
                for name, scanners in (
                    ("Operator's scan", [running] * 5),
                    ("First scan, every build probed,", cold),
                ):
                    scans = [await scan(scanner) for scanner in scanners]
                    assert all(counts == expected for _, counts, _ in scans)
                    seconds, _, calls = sorted(scans, key=lambda each: each[0])[2]
                    target = "100x" if total == 10_000 else ""
                    yield Row(f"{name} of {total:,} runs ({calls} calls)", Timing(seconds), stock, target)
                await asyncio.sleep(3)
                whole = await asyncio.to_thread(timed, [*PINWATCH, "check"], env=connection_variables(client))
                yield Row(f"`check` of {total:,} runs, start-up included", whole, stock)
