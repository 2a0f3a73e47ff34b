"""What the commands share: options, the connection, errors without a traceback, and output."""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any

import click

from pinwatch_worker.printable import printable

if TYPE_CHECKING:
    from temporalio.client import Client

format_option = click.option(
    "--format", "output", type=click.Choice(["text", "json"]), default="text", help="Form of the result."
)
address_option = click.option("--address", help="Temporal's host:port, in place of TEMPORAL_ADDRESS.")
by_option = click.option(
    "--by",
    default=lambda: os.environ.get("USER", "manager"),
    help="Who asks, for the record. Default: $USER.",
)


def asynchronous(command: Callable[..., Coroutine[Any, Any, int | None]]) -> Callable[..., None]:
    """Run a command that returns its exit code."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        import asyncio

        from pydantic import ValidationError
        from temporalio.service import RPCError

        from pinwatch_renewal.ports import Refused, explain
        from pinwatch_worker.errors import PinwatchError

        try:
            code = asyncio.run(command(**arguments))
        except ValidationError as error:
            raise click.UsageError(explain(error)) from error
        except (PinwatchError, RPCError) as error:
            click.echo(f"Error: {printable(str(error))}", err=True)
            code = 1 if isinstance(error, Refused) else 2
        click.get_current_context().exit(code or 0)

    return run


async def temporal(address: str | None) -> Client:
    from pinwatch_worker.connection import connect
    from pinwatch_worker.runtime import quiet_runtime

    return await connect(address, runtime=quiet_runtime())


def show(result: object, output: str) -> None:
    from pydantic_core import to_json, to_jsonable_python

    if output == "json":
        click.echo(to_json(result, indent=2))
    else:
        click.echo("\n".join(_lines(to_jsonable_python(result))))


def _lines(fields: dict[str, Any]) -> Iterator[str]:
    for name, value in fields.items():
        if value in (None, "", [], {}):
            continue
        if isinstance(value, dict) or (isinstance(value, list) and isinstance(value[0], dict)):
            yield f"{name}:"
            for each in value if isinstance(value, list) else [value]:
                for number, line in enumerate(_lines(each)):
                    yield f"{'- ' if isinstance(value, list) and not number else '  '}{line}"
        else:
            yield f"{name}: {printable(', '.join(value) if isinstance(value, list) else str(value))}"
