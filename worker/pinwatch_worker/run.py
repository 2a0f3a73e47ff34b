"""The life of a worker process: connect, poll, become ready, drain."""

from __future__ import annotations

import asyncio
import contextlib
import logging
import os
import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from enum import Enum

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion
from temporalio.worker import Worker

from pinwatch_worker.app import WorkerApp, load_app
from pinwatch_worker.connection import connect_to, load_profile
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.health import Probes, wait_until_registered
from pinwatch_worker.identity import NO_LIFESPAN_VARIABLE, version_from
from pinwatch_worker.rotation import wait_for_new_credentials
from pinwatch_worker.runtime import worker_runtime
from pinwatch_worker.schedules import keep_schedules
from pinwatch_worker.workers import build_workers

logger = logging.getLogger("pinwatch_worker")

# After the drain, activities are cancelled. One that ignores this must not hold the process for ever.
_CANCEL_GRACE_SECONDS = 5


@dataclass(frozen=True)
class RunOptions:
    unversioned: bool
    host: str
    health_port: int | None
    metrics_port: int | None
    drain: timedelta
    schedule_interval: timedelta


class Ending(Enum):
    STOPPED = "stopped"
    WORKER_DIED = "worker died"
    NEW_CREDENTIALS = "new credentials"


async def run(reference: str, settings: RunOptions) -> Ending:
    """Serve the app at MODULE:ATTR, and drain when there is a reason to end."""
    version = version_from(os.environ, unversioned=settings.unversioned)
    app = load_app(reference)
    if os.environ.get(NO_LIFESPAN_VARIABLE):
        logger.warning("%s is set, so the app's lifespan is left out", NO_LIFESPAN_VARIABLE)
        app = replace(app, lifespan=contextlib.nullcontext)
    probes = Probes()
    try:
        if settings.health_port:
            await asyncio.start_server(probes.answer, settings.host, settings.health_port)
        runtime = app.runtime or worker_runtime(
            f"{settings.host}:{settings.metrics_port}" if settings.metrics_port else None
        )
    except (OSError, ValueError, RuntimeError) as error:
        raise PinwatchError(f"cannot serve probes and metrics on {settings.host}: {error}") from error
    profile = load_profile()
    client = await connect_to(
        profile, data_converter=app.data_converter, runtime=runtime, plugins=app.client_plugins
    )
    rotated = asyncio.create_task(wait_for_new_credentials(profile, runtime))

    # A failed SDK worker can hang in its own shutdown, so its task ending is not enough to go by.
    errors: asyncio.Queue[BaseException] = asyncio.Queue()
    failed = asyncio.create_task(errors.get())

    async with app.lifespan(client):
        workers = build_workers(
            app, client, version, drain=settings.drain, reference=reference, on_fatal_error=errors.put
        )
        if version:
            logger.info("versioning ON, build %s, deployment %s", version.build_id, version.deployment_name)
        else:
            logger.warning("versioning OFF: runs will not be pinned, and schedules are not written")
        polling = [asyncio.create_task(worker.run()) for worker in workers]
        upkeep = asyncio.create_task(_become_ready(client, app, workers, version, probes, settings))
        stopped = _stop_requested()
        await asyncio.wait([*polling, failed, stopped, rotated], return_when=asyncio.FIRST_COMPLETED)

        probes.ready = False
        upkeep.cancel()
        errors_so_far = [task.exception() for task in polling if task.done()]
        if died := [failed.result()] if failed.done() else errors_so_far:
            logger.error("a worker died; exiting: %s", died[0])
        await _drain([w for w, task in zip(workers, polling, strict=True) if not task.done()], settings.drain)
        return Ending.WORKER_DIED if died else Ending.STOPPED if stopped.done() else Ending.NEW_CREDENTIALS


async def _become_ready(
    client: Client,
    app: WorkerApp,
    workers: Sequence[Worker],
    version: WorkerDeploymentVersion | None,
    probes: Probes,
    settings: RunOptions,
) -> None:
    if version:
        await wait_until_registered(client, workers, version)
    probes.ready = True
    logger.info("ready on %s", ", ".join(queue.name for queue in app.queues))
    if version and app.schedules:
        await keep_schedules(client, app.schedules, version, settings.schedule_interval)


def _stop_requested() -> asyncio.Task[bool]:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return asyncio.create_task(stop.wait())


async def _drain(workers: Sequence[Worker], drain: timedelta) -> None:
    logger.info("polling stopped; activities have %g s to finish", drain.total_seconds())
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(drain.total_seconds() + _CANCEL_GRACE_SECONDS):
            await asyncio.gather(*(worker.shutdown() for worker in workers))
            return
    logger.warning("activities ignored cancellation and are abandoned; Temporal will retry them")
