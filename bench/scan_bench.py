"""A healthy scan of five versions, against listing every open run and describing each."""

import asyncio
import statistics
import time
from collections import Counter

from bench.measure import PINWATCH, Row, Timing, timed
from bench.parcel_fleet import Versions
from pinwatch.demo.temporal import STOCK, TemporalServer, connection_variables
from pinwatch_operator.assessment import assess
from pinwatch_operator.scan import Access, Scanner
from pinwatch_operator.thresholds import Thresholds


async def list_and_describe(client):
    started, counts = time.perf_counter(), Counter()
    async for row in client.list_workflows("ExecutionStatus='Running'"):
        described = await client.get_workflow_handle(row.id, run_id=row.run_id).describe()
        counts[
            described.raw_description.workflow_execution_info.versioning_info.deployment_version.build_id
        ] += 1
    return Timing(time.perf_counter() - started), counts


async def scan(server, namespace):
    await asyncio.sleep(3)  # Lets the server's rate limit refill between measurements.
    started = time.perf_counter()
    scanner = Scanner(Access(server.address, (namespace,)), Thresholds())
    assessment = assess(await scanner.scan())
    seconds = time.perf_counter() - started
    assert not assessment.findings and not assessment.gaps, assessment
    counts = {build.version.build_id: build.runs.count for _, build in assessment.snapshot.builds()}
    return seconds, counts, sum(reader.call.made.total() for reader in scanner.readers.values())


async def run(folder):
    yield Row(
        "`pinwatch --help`",
        min((timed([*PINWATCH, "--help"]) for _ in range(5)), key=lambda t: t.seconds),
        target="0.2 s",
    )
    async with TemporalServer(folder, STOCK) as server:
        for total in (1000, 10_000):
            client = await server.new_namespace()
            async with Versions(client) as fleet:
                for version in await fleet.release("shop/parcels", ["v1", "v2", "v3", "v4", "v5"], "parcels"):
                    await fleet.start_runs(version, "parcels", total // 5)
                await fleet.all_asleep(total)
                stock, expected = await list_and_describe(client)
                scans = [await scan(server, client.namespace) for _ in range(5)]
                assert all(counts == expected for _, counts, _ in scans)
                ours = Timing(statistics.median(seconds for seconds, _, _ in scans))
                name = f"Scan of {total:,} runs ({scans[-1][2]} calls)"
                yield Row(name, ours, stock, "100x" if total == 10_000 else "")
                await asyncio.sleep(3)
                whole = await asyncio.to_thread(timed, [*PINWATCH, "check"], env=connection_variables(client))
                yield Row(f"`check` of {total:,} runs, start-up included", whole, stock)
