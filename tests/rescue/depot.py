"""Builds of a test application in a namespace of their own, and what tests ask about their runs."""

import asyncio
import contextlib
import sys

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.local.processes import Process, eventually
from pinwatch.local.temporal import WorkerProcess, connection_variables, set_current
from pinwatch_core import visibility
from pinwatch_operator.rescue.journal import Journal
from pinwatch_operator.rescue.move import Mover
from pinwatch_operator.rescue.pace import Pace
from pinwatch_operator.rescue.plan import Plan
from pinwatch_operator.rescue.settings import RescueSettings
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import IDENTITY
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.replay.rehearsal.judge import Task
from tests.rescue.parcels import QUEUE
from tests.support import ROOT
from tests.support.cli import pinwatch_async

DEPLOYMENT = "depot/parcels"


async def move_directly(run, target, wait=60):
    """The move alone, as if the run had just been proven."""
    plan = Plan(
        evidence="rehearsal",
        proven=run.length,
        kind="",
        task=Task(),
        wake="yes",
        activity_queues=frozenset(),
        text="",
    )
    return await Mover(target, None, RescueSettings(wait=wait), Journal(None), Pace(1)).move(run, None, plan)


class Depot(contextlib.ExitStack):
    def __init__(self, client, folder, app="parcels_app:app"):
        super().__init__()
        self.client, self.folder, self.app = client, folder, f"tests.rescue.{app}"
        self.workers = {}

    def launch(self, build, flavour="first", *, plain=False, **env):
        if plain:
            variables = {
                "TEMPORAL_DEPLOYMENT_NAME": DEPLOYMENT,
                "TEMPORAL_WORKER_BUILD_ID": build,
                "FLAVOUR": flavour,
            }
            command = [sys.executable, "-m", "tests.rescue.parcels_app"]
            env = connection_variables(self.client) | variables
            worker = Process(command, self.folder / "plain.log", env=env, cwd=ROOT)
        else:
            worker = WorkerProcess(
                self.client,
                self.app,
                DEPLOYMENT,
                build,
                self.folder,
                env={"FLAVOUR": flavour, **env},
                cwd=ROOT,
            )
        self.workers[build] = self.enter_context(worker)

    async def promote(self, build):
        if isinstance(self.workers[build], WorkerProcess):
            await self.workers[build].ready()
        await set_current(self.client, DEPLOYMENT, build, ignore_missing_task_queues=True)

    async def start(self, kinds, build="v1", **options):
        """Starts a run for each id, and waits until all are idle and listed on the build."""
        room = asyncio.Semaphore(16)

        async def one(name, kind):
            async def idle():
                events = (await handle.fetch_history()).events
                return len(events) >= 10 and events[-1].HasField("workflow_task_completed_event_attributes")

            async with room:
                handle = await self.client.start_workflow(
                    "Parcel", kind, id=name, task_queue=QUEUE, **options
                )
                await eventually(idle, f"{name} to wait")

        before = await self.count(build)
        await asyncio.gather(*(one(name, kind) for name, kind in kinds.items()))
        await self.listed(before + len(kinds), build)

    async def begin(self, types, **options):
        """Starts a run of the given workflow type for each id, and waits until each has completed a task."""
        for name, workflow_type in types.items():
            await self.client.start_workflow(workflow_type, id=name, task_queue=QUEUE, **options)
        await self.listed(len(types), "v1", among=types)

        async def at_rest():
            runs = [await self.describe(name) for name in types]
            return all(run.task_attempt != 1 for run in runs)

        await eventually(at_rest, "the runs to come to rest")

    async def describe(self, name):
        return await Run.describe(Calls(self.client, patient=True), name)

    async def untouched(self, name):
        events = await (await self.describe(name)).events()
        return IDENTITY not in str(events) and await self.place(name) == ("v1", None)

    async def approve(self, name):
        await self.client.get_workflow_handle(name).signal("approve")

    async def approved(self, name):
        await self.approve(name)
        return await self.client.get_workflow_handle(name).result()

    async def count(self, build, among=()):
        ids = f" AND WorkflowId IN ({', '.join(map(visibility.literal, among))})" if among else ""
        query = visibility.pinned_to(Version(DEPLOYMENT, build)) + ids
        return (await self.client.count_workflows(query)).count

    async def listed(self, count, build, among=()):
        async def enough():
            return await self.count(build, among) == count

        await eventually(enough, f"{count} runs to be listed on {build}")

    async def order(self, name, what):
        await self.client.get_workflow_handle(name).signal("order", what)

    async def place(self, name):
        """The build that an open run belongs to, and the build of its override."""
        run = await Run.describe(Calls(self.client, patient=True), name)
        assert run.open, f"{name} {run.ending}"
        return run.base and run.base.build_id, run.override and run.routed_to.build_id

    async def finishes_on(self, name):
        await self.order(name, "finish")
        return await self.client.get_workflow_handle(name).result()

    async def rescue(self, *arguments, env=None):
        result = await pinwatch_async(
            *("rescue", "--deployment", DEPLOYMENT, "--format", "json", *arguments),
            client=self.client,
            cwd=self.folder,
            env={"PYTHONPATH": str(ROOT), **(env or {})},
        )
        result.outcomes = {run["workflow_id"]: run["outcome"] for run in result.json["runs"]}
        result.messages = {run["workflow_id"]: run["message"] for run in result.json["runs"]}
        return result
