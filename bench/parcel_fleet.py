"""Many versions at little cost: real SDK workers that share the benchmark's process."""

import asyncio
import contextlib
import functools

from temporalio.api.workflowservice.v1 import SetWorkerDeploymentCurrentVersionRequest
from temporalio.common import PinnedVersioningOverride, VersioningBehavior, WorkerDeploymentVersion
from temporalio.service import RPCError
from temporalio.worker import (
    PollerBehaviorSimpleMaximum,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerDeploymentConfig,
)

from pinwatch.local.processes import eventually
from pinwatch_core import visibility
from pinwatch_core.pinning import once_queue_knows_build
from tests.apps.parcel_workflows import Parcel


class Versions(contextlib.AsyncExitStack):
    def __init__(self, client):
        super().__init__()
        self.client, self.workers = client, {}

    async def release(self, deployment, builds, queue):
        """Make each build current in turn."""
        versions = [WorkerDeploymentVersion(deployment, build) for build in builds]
        for version in versions:
            self.workers[version] = Worker(
                self.client,
                task_queue=queue,
                workflows=[Parcel],
                workflow_runner=UnsandboxedWorkflowRunner(),
                workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(4),
                deployment_config=WorkerDeploymentConfig(version, True, VersioningBehavior.PINNED),
            )
            self.callback(asyncio.create_task(self.workers[version].run()).cancel)
        for version in versions:
            await eventually(
                functools.partial(self._promoted, version), f"{version} to become current", seconds=300
            )
        return versions

    async def _promoted(self, version):
        request = SetWorkerDeploymentCurrentVersionRequest(
            namespace=self.client.namespace,
            deployment_name=version.deployment_name,
            build_id=version.build_id,
            identity="bench",
        )
        try:
            return (
                await self.client.workflow_service.set_worker_deployment_current_version(request) is not None
            )
        except RPCError:
            await asyncio.sleep(1)  # Each attempt is a write, and many would starve the registrations.
            return False

    async def start_runs(self, version, queue, count):
        places = asyncio.Semaphore(16)

        async def start(number):
            async with places:
                await once_queue_knows_build(
                    lambda: self.client.start_workflow(
                        "Parcel",
                        id=f"{version.deployment_name}-{version.build_id}-{number}",
                        task_queue=queue,
                        versioning_override=PinnedVersioningOverride(version),
                    )
                )

        await asyncio.gather(*map(start, range(count)))

    async def all_asleep(self, total):
        async def counted():
            await asyncio.sleep(1)  # Stays inside the stock rate limit.
            query = f"{visibility.PINNED} AND {visibility.USED_VERSIONS} IS NOT NULL"
            return (await self.client.count_workflows(query)).count == total

        await eventually(counted, f"{total} runs to finish their first task", seconds=900)
