"""Commands that set up and serve."""

from __future__ import annotations

import logging
import os
import signal
from typing import TYPE_CHECKING

import click

from pinwatch_renewal.cli.common import address_option, asynchronous, temporal

if TYPE_CHECKING:
    from aiohttp import web

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="Address to listen on.")
_PORT = click.IntRange(1, 65535)


@click.command()
@asynchronous
async def migrate() -> None:
    """Create or extend the tables. The worker and the routes also do this as they start."""
    from pinwatch_renewal.adapters.sql.database import Database
    from pinwatch_renewal.settings import Settings

    async with Database.open(Settings.from_environment().database_url.get_secret_value(), migrate=True):
        click.echo("The database is up to date.")


@click.command()
@host_option
@click.option("--port", type=_PORT, default=8700, show_default=True, help="Port to listen on.")
@address_option
@asynchronous
async def serve(host: str, port: int, address: str | None) -> None:
    """Serve the HTTP routes. The portal presents RENEWAL_TOKEN, and staff RENEWAL_STAFF_TOKEN."""
    from pinwatch_renewal.access import Access
    from pinwatch_renewal.routes import build_routes
    from pinwatch_renewal.services import open_services
    from pinwatch_renewal.settings import Settings
    from pinwatch_worker.logs import configure_logs

    settings = Settings.from_environment()
    access = Access.of(settings)
    configure_logs(os.environ.get("PINWATCH_LOG_FORMAT", "text"))
    logging.getLogger("aiohttp.server").addFilter(_without_the_request)
    if not settings.staff_token:
        logging.getLogger(__name__).warning("RENEWAL_STAFF_TOKEN is not set, so the staff routes are closed")
    async with open_services(settings, await temporal(address), migrate=True) as services:
        await _serve(build_routes(services, access), host, port)


@click.command("local-pms")
@host_option
@click.option("--port", type=_PORT, default=8710, show_default=True, help="Port to listen on.")
@click.option("--leases", default=10, show_default=True, help="Leases to start with: L-1, L-2 and so on.")
@click.option("--report-to", metavar="URL", help="The routes, for offers that are reported later.")
@asynchronous
async def local_pms(host: str, port: int, leases: int, report_to: str | None) -> None:
    """Serve a PMS and a notifier from memory, for trying things out. Its leases end in 30 days."""
    from pinwatch_renewal.local_pms import LocalPms
    from pinwatch_renewal.settings import Settings

    settings = Settings.from_environment()
    token = settings.report_token or settings.staff_token
    pms = LocalPms(report_to, token.get_secret_value() if token else "")
    for number in range(1, leases + 1):
        pms.put(f"L-{number}")
    await _serve(pms.application(), host, port)


def _without_the_request(record: logging.LogRecord) -> bool:
    """aiohttp's error for a malformed request quotes the bad line, which may be the one with the token."""
    from aiohttp.http import HttpProcessingError

    if record.exc_info and isinstance(record.exc_info[1], HttpProcessingError):
        record.exc_info = None
    return True


async def _serve(application: web.Application, host: str, port: int) -> None:
    import asyncio

    from aiohttp import web

    from pinwatch_worker.errors import PinwatchError

    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
        click.echo(f"serving on http://{host}:{port}", err=True)
        await stop.wait()
    except OSError as error:
        raise PinwatchError(f"cannot listen on {host}:{port}: {error.strerror}") from error
    finally:
        await runner.cleanup()


COMMANDS = [migrate, serve, local_pms]
