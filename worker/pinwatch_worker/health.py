"""The probes. They are answered on the event loop, so a blocked loop fails them by timing out."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import time
from collections.abc import Sequence
from datetime import timedelta
from http import HTTPStatus

from temporalio.api.deployment.v1 import WorkerDeploymentVersion as VersionMessage
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.workflowservice.v1 import DescribeWorkerDeploymentVersionRequest
from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.service import RPCError, RPCStatusCode
from temporalio.worker import Worker

from pinwatch_worker.connection import describe_deployment

logger = logging.getLogger(__name__)

_POLLED = {
    "workflows": TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
    "activities": TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    "nexus_service_handlers": TaskQueueType.TASK_QUEUE_TYPE_NEXUS,
}
_FIRST_COMPLAINT_SECONDS = 10
_COMPLAINT_EVERY_SECONDS = 60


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


async def wait_until_registered(
    client: Client, workers: Sequence[Worker], version: WorkerDeploymentVersion
) -> None:
    """Return once Temporal lists every one of the app's queues under this version.

    Temporal refuses the polls of a version that it will not register, and the SDK retries them in silence.
    """
    configs = [worker.config(active_config=True) for worker in workers]  # With what plugins have added.
    wanted = {
        (each["task_queue"], kind) for each in configs for name, kind in _POLLED.items() if each.get(name)
    }
    request = DescribeWorkerDeploymentVersionRequest(
        namespace=client.namespace,
        deployment_version=VersionMessage(deployment_name=version.deployment_name, build_id=version.build_id),
    )
    pause, complain_at = 0.1, time.monotonic() + _FIRST_COMPLAINT_SECONDS
    while True:
        missing = wanted
        try:
            response = await client.workflow_service.describe_worker_deployment_version(
                request, retry=True, timeout=timedelta(seconds=10)
            )
            missing = wanted - {(queue.name, queue.type) for queue in response.version_task_queues}
            if not missing:
                return
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                logger.warning("cannot tell whether this version is registered: %s", error.message)
        if time.monotonic() > complain_at:
            complain_at = time.monotonic() + _COMPLAINT_EVERY_SECONDS
            logger.warning(
                "Temporal has not registered build %s on %s, so this worker is not ready: %s",
                version.build_id,
                ", ".join(sorted({name for name, _ in missing})),
                await _why_unregistered(client, version),
            )
        await asyncio.sleep(pause)
        pause = min(pause * 1.3, 5)


async def _why_unregistered(client: Client, version: WorkerDeploymentVersion) -> str:
    """The caps are settings of the server that no call shows, so this names the one that would apply."""
    name = version.deployment_name
    try:
        deployment = await describe_deployment(client, name)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            return f"cannot read deployment {name}: {error.message}"
        return (
            f"it has not created deployment {name}. The namespace is probably at the server's cap on "
            "deployments (matching.maxDeployments, 100 by default); delete one that is no longer used."
        )
    builds = [each.deployment_version.build_id for each in deployment.version_summaries]
    if version.build_id in builds:
        return (
            "the version exists without those queues. It is probably at the server's cap on task queues "
            "(matching.maxTaskQueuesInDeploymentVersion, 100 by default)."
        )
    return (
        f"deployment {name} has {len(builds)} other versions, which is probably the server's cap on versions "
        "(matching.maxVersionsInDeployment, 100 by default). Retire one, or raise the cap."
    )
