"""Temporal namespaces with workers, which many trials share at once."""

import asyncio
import contextlib
import dataclasses

from temporalio import activity
from temporalio.common import WorkerDeploymentVersion

from pinwatch.local.temporal import set_current
from pinwatch_renewal import app, search_attributes
from pinwatch_worker.workers import build_workers
from tests.support.renewal import DEPLOYMENT


@dataclasses.dataclass
class Site:
    """`clients` are by role, `east` and `west`. Each activity gets the services of its own trial."""

    clients: dict
    trials: dict = dataclasses.field(default_factory=dict)

    def services(self):
        return self.trials[activity.info().workflow_id.split("-")[1]].services


@contextlib.asynccontextmanager
async def open_site(temporal, roles=("east", "west")):
    site = Site({role: await temporal.new_namespace() for role in roles})
    declared = dataclasses.replace(app.app, activities=app.activities(site.services))
    version = WorkerDeploymentVersion(DEPLOYMENT, "v1")
    async with contextlib.AsyncExitStack() as stack:
        for client in site.clients.values():
            await search_attributes.register(client)
            for worker in build_workers(declared, client, version):
                await stack.enter_async_context(worker)
        await asyncio.gather(*(set_current(client, DEPLOYMENT, "v1") for client in site.clients.values()))
        yield site
