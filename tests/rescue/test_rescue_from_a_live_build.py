"""A task that the old build finishes after the override is set ties the run to that worker again."""

import asyncio
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.common import VersioningBehavior
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.worker import UnsandboxedWorkflowRunner, Worker, WorkerDeploymentConfig

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.marks import mark
from pinwatch_operator.temporal.runs import Run, pin
from tests.support.cli import pinwatch_async

OLD, NEW = Version("shop", "v1"), Version("shop", "v2")
BEGUN, MAY_END = asyncio.Event(), asyncio.Event()
LONG = timedelta(minutes=2)


@activity.defn
async def hold() -> None:
    BEGUN.set()
    await MAY_END.wait()


@workflow.defn
class Slow:
    @workflow.run
    async def run(self) -> None:
        await workflow.execute_local_activity(hold, start_to_close_timeout=LONG)
        await workflow.wait_condition(lambda: False)


def worker(client, version):
    return Worker(
        client,
        task_queue="slow",
        workflows=[Slow],
        workflow_runner=UnsandboxedWorkflowRunner(),
        activities=[hold],
        deployment_config=WorkerDeploymentConfig(version, True, VersioningBehavior.PINNED),
    )


async def test_the_run_still_moves(client, tmp_path):
    async with worker(client, OLD), worker(client, NEW):
        await set_current(client, "shop", "v2")
        await set_current(client, "shop", "v1")
        await client.start_workflow(Slow.run, id="slow", task_queue="slow", task_timeout=LONG)
        await eventually(BEGUN.is_set, "its task to begin")
        run = await Run.describe(Calls(client, patient=True), "slow")
        await run.set_override(pin(NEW), mark("v1", ""))
        MAY_END.set()

        async def rests():
            now = await run.again()
            return now.base == OLD and not now.task_attempt

        await eventually(rests, "the old build to finish the task")
        flags = ["--deployment", "shop", "--to", "v2", "--workflow-id", "slow", "--unproven", "--yes"]
        result = await pinwatch_async("rescue", *flags, "--format", "json", client=client, cwd=tmp_path)

        assert [each["outcome"] for each in result.json["runs"]] == ["moved"], result.out
        now = await run.again()
        assert (now.base, now.override) == (NEW, None)
