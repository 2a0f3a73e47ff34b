"""Many versions at little cost: real SDK workers that share the benchmark's process."""

import asyncio
import contextlib

from temporalio.common import PinnedVersioningOverride, VersioningBehavior, WorkerDeploymentVersion
from temporalio.worker import (
    PollerBehaviorSimpleMaximum,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerDeploymentConfig,
)

from pinwatch.demo.processes import eventually
from pinwatch.demo.temporal import set_current
from pinwatch_core import visibility
from tests.apps.parcel_workflows import Parcel


class Versions(contextlib.AsyncExitStack):
    def __init__(self, client):
        super().__init__()
        self.client, self.workers = client, {}

    async def release(self, deployment, build, queue):
        version = WorkerDeploymentVersion(deployment, build)
        worker = Worker(
            self.client,
            task_queue=queue,
            workflows=[Parcel],
            workflow_runner=UnsandboxedWorkflowRunner(),
            workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(4),
            deployment_config=WorkerDeploymentConfig(version, True, VersioningBehavior.PINNED),
        )
        self.workers[version] = worker
        self.callback(asyncio.create_task(worker.run()).cancel)
        await set_current(self.client, deployment, build)
        return version

    async def start_runs(self, version, queue, count):
        places = asyncio.Semaphore(16)

        async def start(number):
            async with places:
                await self.client.start_workflow(
                    "Parcel",
                    id=f"{version.deployment_name}-{version.build_id}-{number}",
                    task_queue=queue,
                    versioning_override=PinnedVersioningOverride(version),
                )

        await asyncio.gather(*map(start, range(count)))

    async def all_asleep(self, total):
        async def counted():
            await asyncio.sleep(1)  # Stays inside the stock rate limit.
            query = f"{visibility.PINNED} AND {visibility.USED_VERSIONS} IS NOT NULL"
            return (await self.client.count_workflows(query)).count == total

        await eventually(counted, f"{total} runs to finish their first task", seconds=900)
