"""Time from a build's death to its finding, at stock server settings."""

import asyncio
import time
from pathlib import Path

from bench.measure import PINWATCH, Row, Timing, timed
from pinwatch.local.processes import eventually
from pinwatch.local.temporal import connection_variables
from pinwatch_operator.collect.pollers import read_queue
from pinwatch_operator.snapshot.temporal import QueueType, TaskQueue
from pinwatch_operator.temporal.calls import Calls
from tests.support.cluster import Cluster
from tests.support.kube import Site
from tests.support.limits import STOCK
from tests.support.operator import Operator
from tests.support.server import TemporalServer
from tests.support.workers import Fleet


def peak_mb(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


async def until_unlisted(client, since):
    """The stock sign of death: the build's pollers leave `task-queue describe`."""
    queue = TaskQueue("parcels", QueueType.WORKFLOW)
    while any(poller.version.build_id == "v1" for poller in (await read_queue(Calls(client), queue)).pollers):
        await asyncio.sleep(1)
    return Timing(time.perf_counter() - since)


async def until_reported(operator, since):
    await eventually(operator.findings, "the finding")
    return Timing(time.perf_counter() - since, peak_mb(operator.process))


async def one_deployment(server, cluster, folder):
    client, silent = await server.new_namespace(), await server.new_namespace()
    site = Site(cluster, client)
    with Fleet(client, folder, site.deployment) as fleet, Fleet(silent, folder) as unused:
        old, only = await fleet.release("v1"), await unused.release("v1")
        for _ in range(3):
            await fleet.sleeper()
        await fleet.release("v2")
        site.declare(current="v2")
        site.up("v1")
        site.up("v2")
        with Operator(cluster, folder, flags=(), watchNamespaces=[site.namespace]) as operator:
            await operator.reports()
            killed = time.perf_counter()
            old.kill()
            only.kill()
            site.scale_to_zero("v1")
            stock = asyncio.create_task(until_unlisted(client, killed))
            by_operator = await until_reported(operator, killed)

        async def check(after, target):
            await asyncio.sleep(killed + after - time.perf_counter())
            return await asyncio.to_thread(
                timed, [*PINWATCH, "check"], expect=1, env=connection_variables(target)
            )

        by_check, no_runs = await check(25, client), await check(91, silent)
        assert "OrphanedPinnedWorkflows" in by_check.output and "CurrentBuildNotPolling" in no_runs.output
        planned = [*PINWATCH, "restore", "--deployment", site.deployment, "--build", "v1"]
        return [
            Row("Pods gone to operator's finding", by_operator, await stock, "15 s"),
            Row(
                "Kill to finding, by a `check` started after 25 s",
                Timing(25 + by_check.seconds, by_check.peak_mb),
                await stock,
                "40 s",
            ),
            Row("`check` of a current build silent for 90 s, no runs", no_runs),
            Row("`restore` plan, 2 versions", await asyncio.to_thread(timed, planned, env=site.env)),
        ]


async def run(folder):
    async with TemporalServer(folder, STOCK) as server, Cluster(folder) as cluster:
        for row in await one_deployment(server, cluster, folder):
            yield row
