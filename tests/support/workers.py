"""Real worker processes of the parcel application, and runs on them."""

import contextlib
import uuid

from temporalio.api.deployment.v1 import WorkerDeploymentVersion as VersionMessage
from temporalio.api.workflowservice.v1 import DeleteWorkerDeploymentVersionRequest
from temporalio.service import RPCError

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import WorkerProcess, set_current
from pinwatch_core import visibility
from pinwatch_core.pinning import once_queue_knows_build
from tests.support import ROOT


class Fleet:
    def __init__(self, client, folder, deployment="shop/parcels"):
        self.client, self.folder, self.deployment = client, folder, deployment
        self.processes = []

    def launch(self, build, app="app", **options):
        worker = WorkerProcess(
            self.client, f"tests.apps.parcels:{app}", self.deployment, build, self.folder, cwd=ROOT, **options
        )
        self.processes.append(worker)
        return worker

    async def start(self, build, app="app", **options):
        return await self.launch(build, app, **options).ready()

    async def release(self, build, app="app", **options):
        worker = await self.start(build, app, **options)
        await set_current(self.client, self.deployment, build)
        return worker

    async def run(self, workflow="Parcel", *args, id=None, task_queue="parcels", **options):
        return await once_queue_knows_build(
            lambda: self.client.start_workflow(
                workflow,
                args=args,
                id=id or f"parcel-{uuid.uuid4().hex[:8]}",
                task_queue=task_queue,
                **options,
            )
        )

    async def sleeper(self, workflow="Parcel", *args, **options):
        """A run that has completed its first task, and that visibility shows on its build."""
        handle = await self.run(workflow, *args, **options)

        async def began():
            info = (await handle.describe()).raw_description.workflow_execution_info
            return info.versioning_info.deployment_version.build_id

        await eventually(began, f"the first task of {handle.id}")
        await self.visible(f"RunId='{handle.first_execution_run_id}' AND {visibility.VERSION} IS NOT NULL")
        return handle

    async def visible(self, query, count=1):
        async def counted():
            return (await self.client.count_workflows(query)).count == count

        await eventually(counted, f"{count} of {query}")

    async def delete_version(self, build):
        """Temporal refuses while it lists a poller of the build, so the server must forget those soon."""
        request = DeleteWorkerDeploymentVersionRequest(
            namespace=self.client.namespace,
            deployment_version=VersionMessage(deployment_name=self.deployment, build_id=build),
            skip_drainage=True,
            identity="local",
        )

        async def deleted():
            with contextlib.suppress(RPCError):
                await self.client.workflow_service.delete_worker_deployment_version(request)
                return True

        await eventually(deleted, "the version to be deleted")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self.processes:
            process.kill()
