"""The worker of most drills. Its image sets DRILL_FAULT, so that a fault is released as a real one is."""

import asyncio
import os
from datetime import timedelta

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import Worker

from pinwatch_worker import WorkerApp

with workflow.unsafe.sandbox_unrestricted():
    FAULT = os.environ.get("DRILL_FAULT")
QUEUE = "drill"


@activity.defn
async def work(seconds: int) -> str:
    if FAULT == "activity":
        raise ConnectionError("the bank is not there")
    for _ in range(seconds):
        activity.heartbeat()
        await asyncio.sleep(1)
    return os.environ.get("TEMPORAL_WORKER_BUILD_ID", "")


@workflow.defn
class Job:
    """Works, sleeps, waits to be released if it is held, and returns the build that finished it."""

    released = False

    @workflow.run
    async def run(self, work_seconds: int, sleep_seconds: int, held: bool) -> str:
        await self._work(work_seconds)
        if sleep_seconds:
            await workflow.sleep(sleep_seconds)
        await workflow.wait_condition(lambda: self.released or not held)
        return await self._work(0)

    async def _work(self, seconds: int) -> str:
        return await workflow.execute_activity(
            work,
            seconds,
            start_to_close_timeout=timedelta(minutes=5),
            heartbeat_timeout=timedelta(seconds=15),
        )

    @workflow.signal
    def release(self) -> None:
        self.released = True


def dependencies_answer() -> bool:
    return FAULT != "gate"


app = WorkerApp(task_queue=QUEUE, workflows=[Job], activities=[work], gate_checks=[dependencies_answer])


async def unversioned() -> None:
    """What a team has before it adopts versioning, and pinwatch_worker refuses to be."""
    client = await Client.connect(os.environ["TEMPORAL_ADDRESS"], namespace=os.environ["TEMPORAL_NAMESPACE"])
    await Worker(client, task_queue=QUEUE, workflows=[Job], activities=[work]).run()
