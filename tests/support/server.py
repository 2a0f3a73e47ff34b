"""The local Temporal server, with what only tests and benchmarks ask of it."""

import uuid

from temporalio.api.workflowservice import v1 as api

from pinwatch.local import temporal as local
from pinwatch.local.processes import eventually

# For tests that judge no worker's liveness. An idle server then takes a tenth of the CPU.
CALM = {
    **local.FAST,
    "matching.longPollExpirationInterval": "60s",
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
}


class TemporalServer(local.TemporalServer):
    """With `persistent`, the data is in a file and survives `stop` and `start`."""

    def __init__(self, folder, settings=local.FAST, *, persistent=False):
        super().__init__(folder, settings)
        if persistent:
            self._command += ["--db-filename", folder / "temporal.db", "--sqlite-pragma", "journal_mode=wal"]

    async def new_namespace(self, name=None, **client_options):
        name = name or f"ns-{uuid.uuid4().hex[:8]}"
        client = await self.client(name, **client_options)
        await client.workflow_service.register_namespace(
            api.RegisterNamespaceRequest(
                namespace=name, workflow_execution_retention_period={"seconds": 86400}
            )
        )
        await eventually(lambda: self._serves(name), f"namespace {name}")
        return client
