"""The operator on 2,000 versions in 10 Temporal namespaces, with 100,000 open runs and 20,000 unrelated pods.

PINWATCH_BENCH_NAMESPACES makes all of that smaller in proportion.
"""

import asyncio
import contextlib
import os
import time

import aiohttp
import yaml
from temporalio.common import WorkerDeploymentVersion

from bench.detect_bench import peak_mb, until_reported
from bench.estate import BareVersions, copy_rows
from bench.fleet_bench import BUILDS, DEPLOYMENTS, call_rates, describe_in_cluster, scale_to_zero
from bench.measure import Row, Timing
from pinwatch_worker.concurrency import for_each
from tests.support.cluster import Cluster
from tests.support.kube import Site
from tests.support.limits import STOCK
from tests.support.operator import Operator
from tests.support.server import TemporalServer

NAMESPACES = int(os.environ.get("PINWATCH_BENCH_NAMESPACES", 10))
RUNS_PER_VERSION, UNRELATED_PODS = 50, 2000 * NAMESPACES
SETTINGS = STOCK | {
    # A worker has several polls open. One alone would miss tasks on the other three partitions.
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
    # Looking at 1,500 draining versions every three minutes would take both cores.
    "matching.wv.VersionDrainageStatusVisibilityGracePeriod": "24h",
}


async def add_unrelated_pods(cluster):
    site, login = Site(cluster, None), yaml.safe_load(cluster.kubeconfig.read_text())["users"][0]["user"]
    url = f"https://127.0.0.1:{cluster.port}/api/v1/namespaces/{site.namespace}/pods"
    spec = {"containers": [{"name": "web", "image": "example.invalid/web"}]}
    headers = {"Authorization": f"Bearer {login['token']}"}
    async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:

        async def add(number):
            pod = site.object("v1", "Pod", f"web-{number}", {"app": "web"}, spec=spec)
            async with session.post(url, json=pod, ssl=False) as response:
                await response.read()

        await for_each(range(UNRELATED_PODS), add, at_once=16)


async def populate(fleet, sites):
    async def release(site):
        for build in BUILDS:
            (version,) = await fleet.release(site.deployment, [build], site.name)
            await fleet.start_runs(version, site.name, 1)

    await for_each(sites, release, at_once=8)
    await fleet.all_asleep(len(sites) * len(BUILDS))


@contextlib.asynccontextmanager
async def estate(folder):
    """The cluster, with the workers and the WorkerDeployments of the last namespace."""
    server = TemporalServer(folder, SETTINGS, persistent=True)
    async with server, Cluster(folder) as cluster, contextlib.AsyncExitStack() as stack:
        await add_unrelated_pods(cluster)
        for _ in range(NAMESPACES):
            client, namespace = await server.new_namespace(), cluster.new_namespace()
            sites = [Site(cluster, client, namespace, f"app-{number}") for number in range(DEPLOYMENTS)]
            await asyncio.to_thread(describe_in_cluster, cluster, sites)
            fleet = await stack.enter_async_context(BareVersions(client))
            await populate(fleet, sites)
        await asyncio.to_thread(copy_rows, folder / "temporal.db", RUNS_PER_VERSION)
        yield cluster, fleet, sites


async def measure(folder, cluster, fleet, doomed):
    versions = NAMESPACES * DEPLOYMENTS * len(BUILDS)
    with Operator(cluster, folder, flags=()) as operator:
        started = time.perf_counter()
        await operator.reports(seconds=1500)
        size = f"{versions:,} versions and {await operator.value('pinwatch_version_pinned_runs'):,.0f} runs"
        yield Row(f"Start to a scan with nothing unknown, {size}", Timing(time.perf_counter() - started))
        rates = await call_rates(operator)
        scan = Timing(await operator.value("pinwatch_scan_duration_seconds"), peak_mb(operator.process))
        yield Row(f"Operator scan (calls a second: {rates})", scan, target="2, 10 and 480 calls a second")

        fleet.workers[WorkerDeploymentVersion(doomed.deployment, "v2")].cancel()
        await asyncio.to_thread(scale_to_zero, doomed, "v2")
        found = await until_reported(operator, time.perf_counter())
        yield Row("Pods gone to operator's finding", found, target="15 s, 300 MB")
    reads = [
        e for e in cluster.audit_events(operator.user) if e.get("objectRef", {}).get("resource") == "pods"
    ]
    assert reads and all("labelSelector=temporal.io" in event["requestURI"] for event in reads)


async def run(folder):
    async with estate(folder) as (cluster, fleet, sites):
        async for row in measure(folder, cluster, fleet, sites[17]):
            yield row
