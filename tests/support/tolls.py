"""Builds of the toll worker, and traffic for them."""

import asyncio
import uuid

from pinwatch.local.temporal import WorkerProcess, set_current, set_ramp
from pinwatch_operator.collect import deployments
from pinwatch_operator.halts import Halt
from pinwatch_operator.temporal.calls import Calls
from tests.support import ROOT


async def start_build(fleet, build, fault=""):
    env = {"TOLLS_FAULT": fault}
    worker = WorkerProcess(
        fleet.client, "tests.apps.tolls:app", fleet.deployment, build, fleet.folder, env=env, cwd=ROOT
    )
    fleet.processes.append(worker)
    return await worker.ready()


async def ramp(fleet, fault, percentage=50):
    """v1 is good and current, and v2 ramps. Returns v1's worker."""
    good, _ = await asyncio.gather(start_build(fleet, "v1"), start_build(fleet, "v2", fault))
    await set_current(fleet.client, fleet.deployment, "v1")
    await set_ramp(fleet.client, fleet.deployment, "v2", percentage)
    return good


async def traffic(fleet, count, workflow="Toll"):
    return [
        await fleet.run(workflow, id=f"toll-{uuid.uuid4().hex[:8]}", task_queue="tolls") for _ in range(count)
    ]


async def routing(fleet):
    """The halt that stands, if any, and the current and the ramping build."""
    seen = await deployments.describe_deployment(Calls(fleet.client, patient=True), fleet.deployment)
    return Halt.of(seen.manager), *(version and version.build_id for version in (seen.current, seen.ramping))
