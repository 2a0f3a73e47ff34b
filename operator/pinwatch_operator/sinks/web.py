"""The operator's two HTTP servers: metrics, and the read-only status page."""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from pinwatch_operator.sinks.metrics import registry_for
from pinwatch_operator.sinks.page import Links, status_page
from pinwatch_operator.sinks.published import Published
from pinwatch_worker.errors import PinwatchError

_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


@contextlib.asynccontextmanager
async def serving(
    state: Published, links: Links, host: str, metrics_port: int, status_port: int
) -> AsyncIterator[None]:
    async def status(request: web.Request) -> web.Response:
        # A web page elsewhere could otherwise read a forwarded port by pointing its own name at loopback.
        if request.url.host not in _LOCAL_NAMES:
            raise web.HTTPForbidden(text="Open this page as localhost, through kubectl port-forward.")
        return web.Response(text=status_page(state, links), content_type="text/html", headers=_HEADERS)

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
