"""The probes. They are answered on the event loop, so a blocked loop fails them by timing out."""

from __future__ import annotations

import asyncio
import contextlib
import logging
from datetime import timedelta
from http import HTTPStatus

from temporalio.api.deployment.v1 import WorkerDeploymentVersion as VersionMessage
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.workflowservice.v1 import DescribeWorkerDeploymentVersionRequest
from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.service import RPCError, RPCStatusCode

from pinwatch_worker.app import WorkerApp

logger = logging.getLogger(__name__)


class Probes:
    """Serves `/livez` and `/readyz`."""

    def __init__(self) -> None:
        self.ready = False

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        broken_request = (OSError, EOFError, IndexError, asyncio.LimitOverrunError)
        with contextlib.closing(writer), contextlib.suppress(*broken_request):
            request = await asyncio.wait_for(reader.readuntil(b"\r\n\r\n"), timeout=5)
            status = {
                b"/livez": HTTPStatus.OK,
                b"/readyz": HTTPStatus.OK if self.ready else HTTPStatus.SERVICE_UNAVAILABLE,
            }.get(request.split()[1], HTTPStatus.NOT_FOUND)
            writer.write(f"HTTP/1.0 {status.value} {status.phrase}\r\nContent-Length: 0\r\n\r\n".encode())
            await writer.drain()


async def wait_until_registered(client: Client, app: WorkerApp, version: WorkerDeploymentVersion) -> None:
    """Return once Temporal lists every one of the app's queues under this version."""
    # Every queue has activities: a workflow queue carries the gate's.
    wanted = {(queue.name, TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY) for queue in app.queues}
    wanted |= {
        (queue.name, TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW) for queue in app.queues if queue.workflows
    }
    request = DescribeWorkerDeploymentVersionRequest(
        namespace=client.namespace,
        deployment_version=VersionMessage(deployment_name=version.deployment_name, build_id=version.build_id),
    )
    pause = 0.1
    while True:
        try:
            response = await client.workflow_service.describe_worker_deployment_version(
                request, retry=True, timeout=timedelta(seconds=10)
            )
            if wanted <= {(queue.name, queue.type) for queue in response.version_task_queues}:
                return
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                logger.warning("cannot tell whether this version is registered: %s", error.message)
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 5)
