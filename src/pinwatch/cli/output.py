"""How every command ends: a report or a clear error, and the exit code that goes with it."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn

import click

if TYPE_CHECKING:
    from pinwatch_core.report import Report


def finish(report: Report, output_format: str) -> NoReturn:
    from pinwatch_core.formats import render

    click.echo(render(report, output_format))
    sys.exit(report.exit_code)


@contextlib.contextmanager
def clear_errors(output_format: str = "text", *, lists: tuple[str, ...] = ()) -> Iterator[None]:
    """Turn bad input into a message and exit code 2.

    A machine format still gets a report, with the cause under `unknown` and each of `lists` empty.
    """
    from pinwatch_core.findings import Unknown
    from pinwatch_core.report import Report
    from pinwatch_worker.errors import PinwatchError
    from pinwatch_worker.printable import printable

    try:
        yield
    except (PinwatchError, OSError) as error:
        click.echo("Error: " + "\n".join(map(printable, str(error).splitlines())), err=True)
        if output_format == "text":
            sys.exit(2)
        command = click.get_current_context().info_name or "pinwatch"
        unknown = [Unknown(command, str(error))]
        data: dict[str, list[None]] = {name: [] for name in lists}
        finish(Report(command=command, summary="Did not run.", unknown=unknown, data=data), output_format)
