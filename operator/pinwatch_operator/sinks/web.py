"""The operator's two HTTP servers: metrics, and the read-only status page."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable
from itertools import groupby

import jinja2
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from pinwatch_core.findings import Severity
from pinwatch_operator.assessment import Assessment
from pinwatch_operator.sinks.metrics import registry_for
from pinwatch_operator.sinks.published import Published
from pinwatch_operator.summary import COLUMNS, version_rows
from pinwatch_worker.errors import PinwatchError

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("pinwatch_operator.sinks", "."), autoescape=True)
_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Cache-Control": "no-store",
}


def status_page(assessment: Assessment | None) -> str:
    template = _TEMPLATES.get_template("status.html")
    if assessment is None:
        return template.render(assessment=None)
    rows = groupby(version_rows(assessment.snapshot), key=lambda row: (row.namespace, row.deployment))
    return template.render(
        assessment=assessment,
        findings=sorted(assessment.findings, key=lambda finding: list(Severity).index(finding.severity)),
        flagged={
            (finding.namespace, finding.deployment, finding.build_id) for finding in assessment.findings
        },
        columns=COLUMNS[2:],
        deployments=[(place, list(versions)) for place, versions in rows],
    )


@contextlib.asynccontextmanager
async def serving(state: Published, host: str, metrics_port: int, status_port: int) -> AsyncIterator[None]:
    async def status(request: web.Request) -> web.Response:
        # A web page elsewhere could otherwise read a forwarded port by pointing its own name at loopback.
        if request.url.host not in _LOCAL_NAMES:
            raise web.HTTPForbidden(text="Open this page as localhost, through kubectl port-forward.")
        return web.Response(text=status_page(state.latest), content_type="text/html", headers=_HEADERS)

    # The page shows workflow ids, so it never listens beyond loopback.
    async with (
        _site("/metrics", make_aiohttp_handler(registry_for(state)), host, metrics_port),
        _site("/", status, "127.0.0.1", status_port),
    ):
        yield


@contextlib.asynccontextmanager
async def _site(
    path: str, handler: Callable[[web.Request], Awaitable[web.StreamResponse]], host: str, port: int
) -> AsyncIterator[None]:
    application = web.Application()
    application.router.add_get(path, handler)
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            raise PinwatchError(f"cannot listen on {host}:{port}: {error.strerror}") from error
        yield
    finally:
        await runner.cleanup()
