"""`make soak`: the operator at stock settings, while everything around it is killed, frozen and restarted.

Each build suffers faults of its own while Temporal and the API server suffer theirs, all from one seed. It
exits 1 if a real orphan goes unreported, a finding clears early, or anything else pages.
"""

import argparse
import asyncio
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from pinwatch.local.temporal import set_current
from tests.support.cluster import Cluster
from tests.support.courier import launch_courier, registered
from tests.support.kube import Site
from tests.support.limits import STOCK
from tests.support.operator import Operator
from tests.support.server import TemporalServer
from tests.support.workers import Fleet

BUILDS = ("v1", "go", "v2", "v3")
# Seconds with both servers up, by which a fault must be reported, and a repair noticed.
DEADLINES = {"pods gone": 30, "killed, pod ready": 150, "frozen": 240, "repair": 90}


def launch(fleet, build):
    return launch_courier(fleet, build) if build == "go" else fleet.launch(build)


class Soak:
    def __init__(self, server, cluster, fleet, site, operator, seed, minutes):
        self.server, self.cluster, self.fleet, self.site, self.operator = (
            server,
            cluster,
            fleet,
            site,
            operator,
        )
        self.seed, self.ends = seed, time.monotonic() + 60 * minutes
        self.workers, self.paged, self.may_page = {}, set(), set()
        self.servers_up, self.up_seconds = True, 0
        self.faults, self.errors, self.memory = Counter(), [], []

    def note(self, text, error=False):
        print(time.strftime("%H:%M:%S"), "ERROR" * error, text, file=sys.stderr, flush=True)
        self.errors += [text] * error

    async def in_cluster(self, change, *arguments, **options):
        """As a kubelet would: again and again, until the API server takes it."""
        while True:
            try:
                return await asyncio.to_thread(change, *arguments, **options)
            except AssertionError:
                await asyncio.sleep(1)

    async def within(self, kind, condition, what):
        began = self.up_seconds
        while not condition():
            if self.up_seconds - began > DEADLINES[kind]:
                return self.note(f"{what}: not within {DEADLINES[kind]} s", error=True)
            await asyncio.sleep(0.5)
        return self.note(f"{what} after {self.up_seconds - began} s")

    async def watch(self):
        while self.operator.process.popen.poll() is None:
            samples = await self.operator.samples("pinwatch_findings")
            self.paged = {
                sample.labels["build_id"] for sample in samples if sample.labels["severity"] == "critical"
            }
            if false := self.paged - self.may_page:
                self.note(
                    f"false page: {[s.labels for s in samples if s.labels['build_id'] in false]}", error=True
                )
            self.memory.append(await self.operator.value("process_resident_memory_bytes") / 2**20)
            self.up_seconds += self.servers_up
            await asyncio.sleep(1)
        raise RuntimeError("the operator died")

    async def start_worker(self, build):
        # A worker exits if Temporal is down when it starts, and its pod would start it again.
        while build not in self.workers or "ready on" not in self.workers[build].output:
            if build not in self.workers or self.workers[build].popen.poll() is not None:
                self.workers[build] = launch(self.fleet, build)
            await asyncio.sleep(0.5)
        await self.in_cluster(self.site.up, build)

    async def torment_build(self, build):
        dice = random.Random(f"{self.seed} {build}")
        while await self.rest(dice.uniform(20, 90)):
            fault = dice.choice(
                ["pods gone", "pods gone", "killed, pod ready", "frozen", "restart", "short freeze"]
            )
            self.faults[f"worker: {fault}"] += 1
            self.note(f"{build}: {fault}")
            if fault == "short freeze":
                await self.freeze(self.workers[build], dice.uniform(2, 10))
            elif fault == "restart":
                await self.in_cluster(self.site.run_pod, build, ready=False)
                self.workers.pop(build).kill()
                await asyncio.sleep(dice.uniform(1, 10))
                await self.start_worker(build)
            else:
                await self.orphan(build, fault, linger=dice.uniform(5, 60))

    async def orphan(self, build, fault, linger):
        self.may_page.add(build)
        worker = self.workers.pop(build)
        worker.signal(signal.SIGSTOP if fault == "frozen" else signal.SIGKILL)
        if fault == "pods gone":
            await self.in_cluster(self.site.scale_to_zero, build)
        await self.within(fault, lambda: build in self.paged, f"{build} reported")
        until = time.monotonic() + linger
        while time.monotonic() < until and build in self.paged:
            await asyncio.sleep(0.5)
        if build not in self.paged:
            self.note(f"{build}: the finding cleared while it was still orphaned", error=True)
        worker.kill()
        await self.start_worker(build)
        await self.within("repair", lambda: build not in self.paged, f"{build} cleared")
        self.may_page.discard(build)

    async def torment_servers(self):
        dice = random.Random(f"{self.seed} servers")
        while await self.rest(dice.uniform(60, 150)):
            target, how, seconds = (
                dice.choice(["Temporal", "API server"]),
                dice.choice(["killed", "frozen"]),
                dice.uniform(1, 100),
            )
            self.faults[f"{target}: {how}"] += 1
            self.note(f"{target} {how} for {seconds:.0f} s")
            self.servers_up = False
            process = self.server.process if target == "Temporal" else self.cluster.apiserver
            if how == "frozen":
                await self.freeze(process, seconds)
            else:
                process.kill()
                await asyncio.sleep(seconds)
                await (self.server.start() if target == "Temporal" else self.cluster.start_apiserver())
            self.servers_up = True

    async def freeze(self, process, seconds):
        process.signal(signal.SIGSTOP)
        await asyncio.sleep(seconds)
        process.signal(signal.SIGCONT)

    async def rest(self, seconds):
        await asyncio.sleep(min(seconds, max(0, self.ends - time.monotonic())))
        return time.monotonic() < self.ends


async def main(folder, seed, minutes):
    async with TemporalServer(folder, STOCK, persistent=True) as server, Cluster(folder) as cluster:
        site = Site(cluster, await server.client())
        with Fleet(site.client, folder, site.deployment) as fleet:
            operator = Operator(cluster, folder, flags=(), watchNamespaces=[site.namespace])
            soak = Soak(server, cluster, fleet, site, operator, seed, minutes)
            for build in BUILDS:
                soak.workers[build] = launch(fleet, build)
                await registered(fleet, build, 2)
                await set_current(site.client, site.deployment, build)
                await fleet.sleeper()
                site.up(build)
            site.declare(current=BUILDS[-1])
            with operator:
                await operator.reports()
                async with asyncio.TaskGroup() as tasks:
                    watching = tasks.create_task(soak.watch())
                    await asyncio.gather(soak.torment_servers(), *map(soak.torment_build, BUILDS))
                    watching.cancel()
                await operator.reports(seconds=120)
    sixth = len(soak.memory) // 6
    print("Faults:", dict(sorted(soak.faults.items())))
    print(
        "Operator memory by sixth of the run, MB:",
        [round(max(soak.memory[n * sixth : (n + 1) * sixth])) for n in range(6)],
    )
    print("Errors:", soak.errors or "none")
    return bool(soak.errors)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=30)
    with tempfile.TemporaryDirectory(prefix="pinwatch-soak-") as scratch:
        sys.exit(asyncio.run(main(Path(scratch), **vars(parser.parse_args()))))
