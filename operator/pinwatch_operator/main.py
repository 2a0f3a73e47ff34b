"""`pinwatch operator`, and the only home of kopf.

WorkerDeployments belong to the controller. kopf's timers, daemons and change handlers would put a finalizer
or an annotation on them, so the one handler here is an event handler, which writes nothing. It only hastens
the next scan: kopf's index can keep an object that was deleted while the watch was down.
"""

import asyncio
import contextlib
import itertools
import logging
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, cast

import kopf
from yarl import URL

from pinwatch_core.kube import API_VERSION, Kube, KubeError, open_cluster
from pinwatch_operator.access import Access, ClusterScope
from pinwatch_operator.collect.cluster import ClusterReader
from pinwatch_operator.collect.pace import CONTINUOUS
from pinwatch_operator.scan import Scanner
from pinwatch_operator.sinks.page import Links
from pinwatch_operator.sinks.web import serving
from pinwatch_operator.thresholds import Thresholds
from pinwatch_operator.watcher import Watcher
from pinwatch_worker.errors import PinwatchError


@dataclass(frozen=True, kw_only=True)
class OperatorConfig:
    access: Access
    scope: ClusterScope
    limits: Thresholds
    interval_seconds: float
    stuck_seconds: float
    host: str
    metrics_port: int
    health_port: int
    status_port: int
    runbook_url: str
    temporal_ui_url: str


async def run(settings: OperatorConfig) -> None:
    """Until SIGTERM. If the scan loop dies, so does the operator."""
    for chatty in ("aiohttp.access", "kopf"):
        logging.getLogger(chatty).setLevel(logging.WARNING)
    async with open_cluster(settings.access.context) as kube:
        await _require_crd(kube, settings.scope)
        cluster = ClusterReader(kube, settings.scope, settings.limits, continuous=True)
        watcher = Watcher(
            Scanner(settings.access, settings.limits, CONTINUOUS, cluster), kube, settings.interval_seconds
        )
        links = Links(settings.runbook_url, settings.temporal_ui_url)
        async with serving(watcher.state, links, settings.host, settings.metrics_port, settings.status_port):
            stop = asyncio.Event()
            loop = asyncio.create_task(watcher.run())
            loop.add_done_callback(lambda _: stop.set())
            await _run_kopf(_handlers(watcher, loop, kube, settings), settings, stop)
            loop.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await loop


async def _require_crd(kube: Kube, scope: ClusterScope) -> None:
    """kopf would only warn of a missing CRD, look healthy, and never notice it being installed."""
    try:
        await kube.list("WorkerDeployment", scope.namespaces)
    except KubeError as error:
        if error.status == HTTPStatus.NOT_FOUND:
            raise PinwatchError(
                "the cluster has no WorkerDeployment CRD; install the controller's CRDs first"
            ) from error
        raise


def _handlers(
    watcher: Watcher, loop: asyncio.Task[None], kube: Kube, settings: OperatorConfig
) -> kopf.OperatorRegistry:
    registry, logins = kopf.OperatorRegistry(), itertools.count()

    @kopf.on.login(registry=registry)
    async def login(**_: Any) -> kopf.ConnectionInfo:
        # After one 401, kopf exits rather than use the same credentials again. A new priority makes them new.
        attempt = next(logins)
        await asyncio.sleep(min(attempt, 5))
        return kopf.ConnectionInfo(**vars(await kube.login()), priority=attempt)

    @kopf.on.event(API_VERSION["WorkerDeployment"], "workerdeployments", registry=registry)
    async def hasten(event: kopf.RawEvent, memo: kopf.Memo, meta: kopf.Meta, **_: Any) -> None:
        # The controller rewrites every status every few seconds; only a new spec or a deletion is news.
        if event["type"] == "DELETED" or memo.get("generation") != meta.get("generation"):
            memo["generation"] = meta.get("generation")
            watcher.wake.set()

    @kopf.on.probe(id="scans", registry=registry)
    async def scans(**_: Any) -> int:
        if watcher.overdue_seconds > settings.stuck_seconds:
            raise kopf.PermanentError(f"the scan loop is {watcher.overdue_seconds:.0f} s overdue")
        return watcher.state.scans

    @kopf.on.cleanup(registry=registry)
    async def stop_scanning(**_: Any) -> None:
        loop.cancel()

    return registry


async def _run_kopf(registry: kopf.OperatorRegistry, settings: OperatorConfig, stop: asyncio.Event) -> None:
    options = kopf.OperatorSettings()
    # Each of these would need rights beyond list and watch.
    options.scanning.disabled = True
    options.posting.enabled = False
    # An API server that has just started answers 403 for a moment, and kopf exits if that meets its last try.
    # A lasting refusal shows in the scan, as unknown.
    options.networking.error_backoffs = itertools.repeat(10)
    await kopf.operator(
        registry=registry,
        settings=options,
        standalone=True,
        # Otherwise kopf looks the user up, and a container's UID may have no name.
        identity=cast(Any, "pinwatch"),
        clusterwide=not settings.scope.namespaces,
        namespaces=settings.scope.namespaces,
        liveness_endpoint=str(
            URL.build(scheme="http", host=settings.host, port=settings.health_port, path="/healthz")
        ),
        stop_flag=stop,
    )
