"""Commands about one lease. Each makes the same request as the route of its name."""

from __future__ import annotations

import time
import uuid
from typing import Any

import click

from pinwatch_renewal.cli.common import address_option, asynchronous, by_option, format_option, show, temporal
from pinwatch_renewal.domain.gates import FORCEABLE, Disposition
from pinwatch_renewal.domain.messages import Choice

lease_argument = click.argument("lease")
force_option = click.option(
    "--force",
    multiple=True,
    type=click.Choice([gate.value for gate in FORCEABLE]),
    help="A gate to pass. Repeatable, and recorded with the cycle.",
)
cycle_option = click.option(
    "--cycle", help="The lease's end date as YYYYMMDD. Default: the open cycle, or else the present date."
)
key_option = click.option(
    "--key", default=lambda: uuid.uuid4().hex, help="Idempotency key: repeats count once. Default: a new one."
)


def _request(name: str, action: str, summary: str, *parameters: Any) -> click.Command:
    @asynchronous
    async def send(address: str | None, output: str, **fields: Any) -> int:
        from pinwatch_renewal.intake import Answer
        from pinwatch_renewal.requests import REQUESTS
        from pinwatch_renewal.services import open_services
        from pinwatch_renewal.settings import Settings

        request = REQUESTS[action].model_validate(fields)
        async with open_services(Settings.from_environment(), await temporal(address)) as services:
            result = await request.send(services.intake)
        show(result, output)
        return int(isinstance(result, Answer) and result.disposition is not Disposition.START)

    for parameter in reversed((lease_argument, *parameters, address_option, format_option)):
        send = parameter(send)
    return click.command(name, help=summary)(send)


@click.command()
@click.argument("lease", required=False)
@format_option
@asynchronous
async def status(lease: str | None, output: str) -> None:
    """Show a lease's cycle or, with no lease, how many cycles are in each phase."""
    from pinwatch_renewal.adapters.sql.database import Database
    from pinwatch_renewal.adapters.sql.routing import SqlRouting
    from pinwatch_renewal.adapters.sql.store import SqlStore
    from pinwatch_renewal.settings import Settings
    from pinwatch_renewal.status import lease_status

    async with Database.open(Settings.from_environment().database_url.get_secret_value()) as database:
        store = SqlStore(database)
        if lease:
            show(await lease_status(store, SqlRouting(database), lease), output)
        else:
            phases, failed_open = await store.count_by_phase(), await store.fail_opens(time.time() - 86400)
            show({"cycles": sum(phases.values()), "phases": phases, "failed_open": failed_open}, output)


COMMANDS = [
    _request("outreach", "outreach", "Start a lease's renewal, if the gates allow.", force_option, by_option),
    _request("approve", "approve", "Pass a lease through human review.", by_option),
    _request("retry", "retry", "Retry a cycle that failed or is held, now.", force_option, by_option),
    _request(
        "decide",
        "decision",
        "Deliver the tenant's decision. It lands even when no run or worker is there.",
        click.argument("choice", type=click.Choice([c.value for c in Choice if c is not Choice.CANCELLED])),
        click.option("--offer", type=int, help="The number of the offer that it answers."),
        cycle_option,
        key_option,
    ),
    _request(
        "supersede",
        "supersede",
        "Replace the offer of a running cycle with one on new terms.",
        click.option("--rent-cents", type=int, required=True, help="The monthly rent."),
        click.option("--months", type=int, default=12, show_default=True, help="The length of the lease."),
        cycle_option,
        key_option,
    ),
    _request(
        "wrap-up",
        "wrap-up",
        "End a cycle as the manager, and wait for its end state.",
        click.argument("choice", type=click.Choice([choice.value for choice in Choice])),
        cycle_option,
        key_option,
        by_option,
    ),
    status,
]
