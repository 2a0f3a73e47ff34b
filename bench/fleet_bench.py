"""The operator, `check` and `restore` on 50 WorkerDeployments of 4 versions, at stock server settings.

The pod template is the chart's, since a smaller one would flatter the memory figures.
"""

import asyncio
import time

import yaml

from bench.detect_bench import peak_mb, until_reported
from bench.measure import PINWATCH, Row, Timing, timed
from bench.parcel_fleet import Versions
from tests.support.cluster import Cluster
from tests.support.helm import of_kind, render
from tests.support.kube import Site, settled
from tests.support.limits import STOCK
from tests.support.operator import Operator
from tests.support.server import TemporalServer

DEPLOYMENTS, BUILDS, PODS = 50, ("v1", "v2", "v3", "v4"), 3
VALUES = {
    "image": "example.invalid/parcels:1@sha256:" + "1" * 64,
    "temporal": {"address": "temporal:7233", "namespaces": ["shop"]},
    "env": {f"SETTING_{number}": f"https://service-{number}.example.com" for number in range(10)},
}


async def populate(fleet, site):
    for version in await fleet.release(site.deployment, BUILDS, site.name):
        await fleet.start_runs(version, site.name, 3)


def describe_in_cluster(cluster, sites):
    """In two calls, since one each would take minutes."""
    template = of_kind(render(VALUES), "WorkerDeployment")[0]["spec"]["template"]
    objects, statuses = [], []
    for site in sites:
        connection, resource = site.resources(template=template)
        pods = [site.pod(build, number, template) for build in BUILDS for number in range(PODS)]
        objects += [connection, resource, *(site.child(build, PODS, template) for build in BUILDS), *pods]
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


def scale_to_zero(site, build):
    site.cluster.kubectl("scale", "deployment", f"{site.name}-{build}", "-n", site.namespace, "--replicas=0")
    selector = ",".join(map("=".join, site.labels(build).items()))
    site.cluster.kubectl("delete", "pods", "-l", selector, "-n", site.namespace, "--wait=false")


async def call_rates(operator):
    """Over a minute, for each rate limit, in the Temporal namespace that is called most."""

    async def counts():
        samples = await operator.samples("pinwatch_temporal_calls_total")
        return {(s.labels["limit"], s.labels["temporal_namespace"]): s.value for s in samples}

    before = await counts()
    await asyncio.sleep(60)
    rates = sorted((key[0], (count - before.get(key, 0)) / 60) for key, count in (await counts()).items())
    return ", ".join(f"{limit} {rate:.1f}" for limit, rate in dict(rates).items())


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
            rates = await call_rates(operator)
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
            await asyncio.to_thread(scale_to_zero, site, "v2")
            yield Row(
                f"Pods gone to operator's finding, {size}",
                await until_reported(operator, time.perf_counter()),
                target="15 s, 150 MB",
            )
        planned = [*PINWATCH, "restore", "--deployment", site.deployment, "--build", "v2"]
        yield Row(f"`restore` plan, {size}", await asyncio.to_thread(timed, planned, env=site.env))


async def run(folder):
    async with TemporalServer(folder, STOCK) as server, Cluster(folder) as cluster:
        async for row in many_deployments(server, cluster, folder):
            yield row
