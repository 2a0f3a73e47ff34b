"""`pinwatch rescue`, proofs included, against the four stock commands for each run, which prove nothing."""

import json
import time

from temporalio.common import WorkerDeploymentVersion as Version

from bench.ledger import app, runs
from bench.measure import PINWATCH, Row, Timing, timed
from pinwatch.local.processes import eventually
from pinwatch.local.temporal import (
    WorkerProcess,
    connection_variables,
    set_current,
)
from pinwatch_core import visibility
from pinwatch_core.programs import tool
from pinwatch_worker.concurrency import for_each
from tests.support.limits import STOCK
from tests.support.server import TemporalServer

DEPLOYMENT = "books/ledger"
STOCK_RUNS = 30  # The stock way takes the same time for each run, so a sample is enough.
GROUPS = {"stock": STOCK_RUNS, "small": 100, "large": 1000, "huge": 10_000}


def stock_move(workflow_id, env):
    def temporal(command, *flags):
        return timed([tool("temporal"), "workflow", command, "-w", workflow_id, *flags], env=env).output

    target = ["--versioning-override-deployment-name", DEPLOYMENT, "--versioning-override-build-id", "v2"]
    temporal("update-options", "--versioning-override-behavior", "pinned", *target)
    temporal("signal", "--name", "wake")
    temporal("describe")
    temporal("update-options", "--versioning-override-behavior", "unspecified")


async def strand(client):
    async def start(name):
        handle = await client.start_workflow("Settle", runs.invoice(1), id=name, task_queue="ledger")

        async def waiting():
            return len((await handle.fetch_history()).events) >= 10

        await eventually(waiting, f"{name} to wait for approval", seconds=300)

    async def listed():
        query = visibility.pinned_to(Version(DEPLOYMENT, "v1"))
        return (await client.count_workflows(query)).count == sum(GROUPS.values())

    await for_each(
        (f"{group}-{n}" for group, count in GROUPS.items() for n in range(count)), start, at_once=16
    )
    await eventually(listed, "the runs to be listed")


async def run(folder):
    async with TemporalServer(folder, STOCK) as server:
        client = await server.new_namespace(data_converter=app.packed.data_converter)
        env = connection_variables(client)

        def worker(build):
            return WorkerProcess(
                client, "bench.ledger.app:packed", DEPLOYMENT, build, folder, env=runs.ENVIRONMENT
            )

        with worker("v1") as old, worker("v2") as new:
            await old.ready()
            await set_current(client, DEPLOYMENT, "v1")
            await strand(client)
            await new.ready()
            await set_current(client, DEPLOYMENT, "v2")
            old.kill()

            started = time.perf_counter()
            for number in range(STOCK_RUNS):
                stock_move(f"stock-{number}", env)
            stock = Timing((time.perf_counter() - started) / STOCK_RUNS)
            for group, target in (("small", ""), ("large", "8x"), ("huge", "10x, flat memory")):
                selected = ["--build", "v1", "--query", f"WorkflowId STARTS_WITH '{group}'"]
                command = [
                    *PINWATCH,
                    "rescue",
                    "--deployment",
                    DEPLOYMENT,
                    *selected,
                    "--yes",
                    "--format",
                    "json",
                ]
                ours = timed(command, env=env, cwd=folder)
                assert [run["outcome"] for run in json.loads(ours.output)["runs"]] == ["moved"] * GROUPS[
                    group
                ]
                each = Timing(ours.seconds / GROUPS[group], ours.peak_mb)
                yield Row(f"rescue: each of {GROUPS[group]:,} runs", each, stock, target)
