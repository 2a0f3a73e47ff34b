"""How soon the operator halts a bad ramp, at two runs a second and a 50% share; and how seldom a good one."""

import asyncio
import statistics
import time

from bench.measure import Row, Timing
from pinwatch.local.temporal import set_current, set_ramp
from tests.apps.tolls import FAULTS
from tests.support.cluster import Cluster
from tests.support.kube import Site, condition
from tests.support.limits import STOCK
from tests.support.operator import Operator
from tests.support.server import TemporalServer
from tests.support.simulation import healthy_release_is_condemned, seconds_to_condemn_40_against_2
from tests.support.tolls import routing, start_build, traffic
from tests.support.workers import Fleet

HEALTHY_RELEASES = 20_000


async def seconds_to_halt(server, cluster, folder, fault):
    """From the first run of the ramp, which is no later than the first failure."""
    site = Site(cluster, await server.new_namespace())
    with Fleet(site.client, folder, site.deployment) as fleet:
        await asyncio.gather(start_build(fleet, "v1"), start_build(fleet, "v2", fault))
        await set_current(site.client, site.deployment, "v1")
        sleepers = await traffic(fleet, 50, "Pass") if fault == "auto-upgrade" else []
        site.declare(annotations={"pinwatch.io/auto-halt": "true"})
        site.up("v1")
        site.up("v2")
        conditions = [condition("Ready", "False", "Ramping"), condition("Progressing", "True", "Ramping")]
        site.status(targetVersion={"buildID": "v2", "status": "Ramping"}, conditions=conditions)
        with Operator(cluster, folder, flags=(), watchNamespaces=[site.namespace]) as operator:
            await operator.reports()
            await set_ramp(site.client, site.deployment, "v2", 50)
            began, number = time.monotonic(), 0
            while (await routing(fleet))[2]:
                if number > 240:
                    raise RuntimeError(f"no halt for the fault {fault}")
                await (sleepers[number % 50].signal("wake") if sleepers else traffic(fleet, 1))
                number += 1
                await asyncio.sleep(began + number / 2 - time.monotonic())
            return time.monotonic() - began


async def run(folder):
    async with TemporalServer(folder, STOCK) as server, Cluster(folder) as cluster:
        for fault in FAULTS:
            seconds = await seconds_to_halt(server, cluster, folder, fault)
            yield Row(f"Halt a build that fails every {fault}", Timing(seconds), target="30 s")
    times = statistics.quantiles(map(seconds_to_condemn_40_against_2, range(2000)), n=20)
    yield Row("Condemn 40% against 2%, simulated: median", Timing(times[9]), target="60 s")
    yield Row("The same, 95th percentile", Timing(times[18]), target="90 s")
    began = time.monotonic()
    halted = sum(map(healthy_release_is_condemned, range(HEALTHY_RELEASES)))
    yield Row(
        f"Simulate {HEALTHY_RELEASES:,} healthy releases: {halted} halted",
        Timing(time.monotonic() - began),
        target="at most 20 halted",
    )
