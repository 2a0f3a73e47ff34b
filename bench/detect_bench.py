"""Time from a build's death to its finding, at stock server settings, and the operator's cost at scale."""

import asyncio
import time
from pathlib import Path

import yaml

from bench.measure import PINWATCH, Row, Timing, timed
from bench.parcel_fleet import Versions
from pinwatch.demo.processes import eventually
from pinwatch.demo.temporal import STOCK, TemporalServer, connection_variables
from pinwatch_operator.collect.calls import Calls
from pinwatch_operator.collect.pollers import read_pollers
from pinwatch_operator.snapshot.temporal import QueueType, TaskQueue
from tests.support.cluster import Cluster
from tests.support.kube import Site, settled
from tests.support.operator import Operator
from tests.support.workers import Fleet

DEPLOYMENTS, BUILDS = 50, ("v1", "v2", "v3", "v4")


def peak_mb(process):
    status = Path(f"/proc/{process.popen.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024


async def until_unlisted(client, since):
    """The stock sign of death: the build's pollers leave `task-queue describe`."""
    queue = TaskQueue("parcels", QueueType.WORKFLOW)
    while any(poller.version.build_id == "v1" for poller in await read_pollers(Calls(client), queue)):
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


async def populate(fleet, site):
    for version in await fleet.release(site.deployment, BUILDS, site.name):
        await fleet.start_runs(version, site.name, 3)


def describe_in_cluster(cluster, sites):
    """In two calls, since one each would take minutes."""
    objects, statuses = [], []
    for site in sites:
        connection, resource = site.resources()
        pods = [site.pod(build) for build in BUILDS]
        objects += [connection, resource, *map(site.child, BUILDS), *pods]
        statuses += [
            resource | {"status": settled(BUILDS[-1])},
            *(pod | {"status": site.pod_status()} for pod in pods),
        ]
    cluster.apply(*objects)
    cluster.kubectl(
        "apply",
        "--server-side",
        "--force-conflicts",
        "--subresource=status",
        "-f",
        "-",
        stdin=yaml.safe_dump_all(statuses),
    )


async def many_deployments(server, cluster, folder):
    client, namespace = await server.new_namespace(), cluster.new_namespace()
    sites = [Site(cluster, client, namespace, f"app-{number}") for number in range(DEPLOYMENTS)]
    size = f"{DEPLOYMENTS} deployments of {len(BUILDS)} versions"
    describe_in_cluster(cluster, sites)
    async with Versions(client) as fleet:
        for start in range(0, DEPLOYMENTS, 5):
            await asyncio.gather(*(populate(fleet, site) for site in sites[start : start + 5]))
        await fleet.all_asleep(3 * DEPLOYMENTS * len(BUILDS))
        with Operator(cluster, folder, flags=(), watchNamespaces=[namespace]) as operator:
            await operator.reports(seconds=300)
            before = {
                s.labels["limit"]: s.value for s in await operator.samples("pinwatch_temporal_calls_total")
            }
            await asyncio.sleep(60)
            after = {
                s.labels["limit"]: s.value for s in await operator.samples("pinwatch_temporal_calls_total")
            }
            rates = ", ".join(
                f"{limit} {(after[limit] - before.get(limit, 0)) / 60:.1f}" for limit in sorted(after)
            )
            scan = Timing(await operator.value("pinwatch_scan_duration_seconds"), peak_mb(operator.process))
            yield Row(
                f"Operator scan, {size} (calls a second: {rates})",
                scan,
                target="2, 10 and 480 calls a second",
            )

            healthy = await asyncio.to_thread(
                timed, [*PINWATCH, "check", "--kube", "-n", namespace], env=sites[0].env
            )
            yield Row(f"`check --kube`, {size}", healthy)

            site = sites[17]
            await next(
                w
                for v, w in fleet.workers.items()
                if (v.deployment_name, v.build_id) == (site.deployment, "v2")
            ).shutdown()
            await asyncio.to_thread(site.scale_to_zero, "v2")
            yield Row(
                f"Pods gone to operator's finding, {size}",
                await until_reported(operator, time.perf_counter()),
                target="15 s, 150 MB",
            )
        planned = [*PINWATCH, "restore", "--deployment", site.deployment, "--build", "v2"]
        yield Row(f"`restore` plan, {size}", await asyncio.to_thread(timed, planned, env=site.env))


async def run(folder):
    async with TemporalServer(folder, STOCK) as server, Cluster(folder) as cluster:
        for row in await one_deployment(server, cluster, folder):
            yield row
        async for row in many_deployments(server, cluster, folder):
            yield row
