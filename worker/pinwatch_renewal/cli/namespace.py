"""`renewal namespace ...`"""

from __future__ import annotations

import contextlib
import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import TYPE_CHECKING

import click

from pinwatch_renewal.cli.common import address_option, asynchronous, by_option, format_option, show, temporal

if TYPE_CHECKING:
    from pinwatch_renewal.move import Move


@contextlib.asynccontextmanager
async def _move(address: str | None) -> AsyncIterator[Move]:
    from pinwatch_renewal.adapters.sql.database import Database
    from pinwatch_renewal.adapters.sql.routing import SqlRouting
    from pinwatch_renewal.move import Move
    from pinwatch_renewal.settings import Settings

    settings = Settings.from_environment()
    async with Database.open(settings.database_url.get_secret_value()) as database:
        yield Move(settings, await temporal(address), SqlRouting(database))


@click.group("namespace")
def group() -> None:
    """Move or shard renewals across Temporal namespaces."""


@group.command()
@click.argument("namespace")
@click.option("--undo", is_flag=True, help="Delete the schedules of a namespace that is not in use.")
@address_option
@asynchronous
async def prepare(namespace: str, undo: bool, address: str | None) -> None:
    """Register and verify the search attributes, and create the schedules paused."""
    async with _move(address) as move:
        await (move.unprepare(namespace) if undo else move.prepare(namespace))
    click.echo(f"Namespace {namespace} {'has no schedules' if undo else 'is prepared'}.")


@group.command()
@click.argument("cohort")
@click.argument("namespace")
@click.option(
    "--at",
    type=click.DateTime(["%Y-%m-%dT%H:%M:%S%z", "%Y-%m-%dT%H:%M%z"]),
    metavar="TIME",
    help="When the rule takes effect, such as 2030-01-31T09:00Z. Default: now.",
)
@by_option
@address_option
@format_option
@asynchronous
async def route(
    cohort: str, namespace: str, at: datetime | None, by: str, address: str | None, output: str
) -> None:
    """Start COHORT's new cycles in NAMESPACE. COHORT is property:ID, customer:ID or all.

    The rule that took effect last wins, so `all` overrides the rules before it. To undo a rule, route the
    cohort back.
    """
    from pinwatch_worker.routing import EVERYONE

    if not re.fullmatch(r"all|(property|customer):\S.*", cohort):
        raise click.BadParameter("must be property:ID, customer:ID or all", param_hint="COHORT")
    async with _move(address) as move:
        show(await move.route(EVERYONE if cohort == "all" else cohort, namespace, by, at), output)


@group.command()
@address_option
@format_option
@asynchronous
async def status(address: str | None, output: str) -> int:
    """Show what is left in each namespace, and every rule ever written."""
    async with _move(address) as move:
        namespaces, rules = await move.status(), await move.routing.rules()
    show({"default": rules.default, "namespaces": namespaces, "rules": rules.history}, output)
    # A retired namespace may since have been deleted.
    return 2 if any(each.unknown and not each.retired for each in namespaces) else 0


@group.command()
@click.argument("namespace")
@click.option("--to", "successor", required=True, help="The namespace that takes over the schedules.")
@click.option(
    "--settle-seconds",
    type=click.FloatRange(min=0),
    default=60,
    show_default=True,
    help="How long it must go unused: more than a call to Temporal (20 s) plus the lag of its run count.",
)
@address_option
@asynchronous
async def retire(namespace: str, successor: str, settle_seconds: float, address: str | None) -> None:
    """Hand over the schedules and close an empty namespace to new runs. This cannot be undone."""
    async with _move(address) as move:
        click.echo(f"Checking that {namespace} is empty and stays so for {settle_seconds:g} s", err=True)
        await move.retire(namespace, successor, settle_seconds)
    click.echo(f"Namespace {namespace} is retired. Its histories stay readable until their retention ends.")
