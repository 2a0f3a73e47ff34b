"""A private Temporal server on loopback, and the routing calls that a person or the controller makes."""

import contextlib
import json
import sys
import uuid
from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from temporalio.api.enums.v1 import RoutingConfigUpdateState
from temporalio.api.workflowservice import v1 as api
from temporalio.client import Client
from temporalio.service import RPCError

from pinwatch.local.processes import Process, eventually, free_port
from pinwatch_core.programs import tool
from pinwatch_worker.connection import describe_deployment
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.identity import BUILD_VARIABLE, DEPLOYMENT_VARIABLE
from pinwatch_worker.runtime import quiet_runtime

# Shrinks the waits of a stock server from minutes to seconds.
FAST: Mapping[str, Any] = {
    "matching.wv.VersionDrainageStatusVisibilityGracePeriod": "1s",
    "matching.wv.VersionDrainageStatusRefreshInterval": "4s",  # Each look costs the server about 70 ms.
    "matching.longPollExpirationInterval": "3s",
    "matching.queryPollerUnavailableWindow": "2s",
    "system.numConsecutiveWorkflowTaskProblemsToTriggerSearchAttribute": 2,
    # With polls this short, the server's own cleaners would take half of its CPU while it idles.
    "worker.taskQueueScannerEnabled": False,
    "worker.historyScannerEnabled": False,
}


class TemporalServer:
    def __init__(self, folder: Path, settings: Mapping[str, Any] = FAST) -> None:
        self.folder = folder
        port = free_port()
        self.address = f"127.0.0.1:{port}"
        self._runtime = quiet_runtime()
        self._command: list[str | Path] = [tool("temporal"), "server", "start-dev", "--headless"]
        self._command += ["--ip", "127.0.0.1", "--port", str(port), "--log-level", "error"]
        for name, value in settings.items():
            self._command += ["--dynamic-config-value", f"{name}={json.dumps(value)}"]

    async def start(self) -> None:
        variables = {"TEMPORAL_VERSION_CHECK_DISABLED": "1", "GOGC": "400"}  # Less CPU, for some memory.
        self.process = Process(self._command, self.folder / "temporal.log", env=variables)
        try:
            await self.process.wait_for(lambda: self._serves("default"), "the Temporal server to answer")
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        self.process.kill()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        self.stop()

    async def client(self, namespace: str = "default", **options: Any) -> Client:
        return await Client.connect(self.address, namespace=namespace, runtime=self._runtime, **options)

    async def _serves(self, namespace: str) -> bool:
        try:
            client = await self.client(namespace)
            await client.count_workflows(rpc_timeout=timedelta(seconds=2))
        except RuntimeError, RPCError:
            return False
        return True


def connection_variables(client: Client) -> dict[str, str]:
    return {
        "TEMPORAL_ADDRESS": client.service_client.config.target_host,
        "TEMPORAL_NAMESPACE": client.namespace,
    }


class WorkerProcess(Process):
    """`python -m pinwatch_worker run`, with the variables that the controller would inject."""

    def __init__(
        self,
        client: Client,
        app: str,
        deployment: str,
        build_id: str,
        folder: Path,
        *,
        env: Mapping[str, str] | None = None,
        flags: Sequence[str] = (),
        cwd: Path | None = None,
    ) -> None:
        variables = {
            **connection_variables(client),
            DEPLOYMENT_VARIABLE: deployment,
            BUILD_VARIABLE: build_id,
            "PINWATCH_LOG_LEVEL": "info",
            "PINWATCH_HEALTH_PORT": "0",
            "PINWATCH_METRICS_PORT": "0",
            "PINWATCH_SCHEDULE_SECONDS": "1",
            **(env or {}),
        }
        command = [sys.executable, "-m", "pinwatch_worker", "run", app, *flags]
        super().__init__(command, folder / f"worker-{uuid.uuid4().hex[:8]}.log", env=variables, cwd=cwd)

    async def ready(self) -> Self:
        await self.wait_for(lambda: "ready on" in self.output, "the worker to register")
        return self


async def set_current(client: Client, deployment: str, build_id: str, **fields: Any) -> None:
    request = api.SetWorkerDeploymentCurrentVersionRequest(build_id=build_id, **fields)
    await _route(client, deployment, client.workflow_service.set_worker_deployment_current_version, request)


async def set_ramp(client: Client, deployment: str, build_id: str, percentage: float) -> None:
    request = api.SetWorkerDeploymentRampingVersionRequest(build_id=build_id, percentage=percentage)
    await _route(client, deployment, client.workflow_service.set_worker_deployment_ramping_version, request)


async def _route(
    client: Client, deployment: str, send: Callable[[Any], Awaitable[object]], request: Any
) -> None:
    """Waits for the build to register, and for every task queue to learn of the change."""
    request.namespace, request.deployment_name = client.namespace, deployment
    request.identity = request.identity or "local"

    async def accepted() -> bool:
        try:
            await send(request)
        except RPCError:
            return False
        return True

    async def propagated() -> bool:
        state = (await describe_deployment(client, deployment)).routing_config_update_state
        return state != RoutingConfigUpdateState.ROUTING_CONFIG_UPDATE_STATE_IN_PROGRESS

    await eventually(accepted, f"Temporal to accept the routing change of {deployment}")
    # Spreading takes well under a second, but the server now and then never marks it as done.
    with contextlib.suppress(PinwatchError):
        await eventually(propagated, "the change to spread", seconds=10)
