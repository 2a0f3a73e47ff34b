"""How every command ends: a report or a clear error, and the exit code that goes with it."""

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from typing import NoReturn

import click

lazy from pinwatch_core.findings import Unknown
lazy from pinwatch_core.formats import render
lazy from pinwatch_core.report import Report
lazy from pinwatch_worker.errors import PinwatchError
lazy from pinwatch_worker.printable import printable

_DEBUG = "PINWATCH_TRACEBACK"


def finish(report: Report, output_format: str) -> NoReturn:
    click.echo(_inert(render(report, output_format), output_format))
    sys.exit(report.exit_code)


def _inert(text: str, output_format: str) -> str:
    """CI runners obey `::` at the start of a line, even after spaces, and `##[` anywhere in it."""
    if output_format != "github":
        text = re.sub(r"(?m)^(\s*)::", r"\1:\\:", text)
    escaped = {"json": r"\u0023", "junit": "&#35;"}.get(output_format, r"\#")
    return re.sub(r"(?<=#)#(?=(vso)?\[)", lambda _: escaped, text)


def _cause(error: Exception) -> str:
    if isinstance(error, PinwatchError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "pinwatch ran out of memory; give it more, or less input at a time"
    if any(re.search("[\udc80-\udcff]", argument) for argument in sys.argv):
        return "an argument is not valid UTF-8 text"
    return f"pinwatch itself failed with {type(error).__name__}. Set {_DEBUG}=1 to see where"


@contextlib.contextmanager
def clear_errors(output_format: str = "text", *, lists: tuple[str, ...] = ()) -> Iterator[None]:
    """Turn bad input into a message and exit code 2.

    A machine format still gets a report, with the cause under `unknown` and each of `lists` empty.
    """
    try:
        yield
    except click.ClickException, click.Abort, click.exceptions.Exit:
        raise
    except Exception as error:
        if os.environ.get(_DEBUG):
            raise
        cause = _cause(error)
        click.echo(_inert("Error: " + "\n  ".join(map(printable, cause.splitlines())), "text"), err=True)
        if output_format == "text":
            sys.exit(2)
        command = click.get_current_context().info_name or "pinwatch"
        unknown = [Unknown(command, cause)]
        data: dict[str, list[None]] = {name: [] for name in lists}
        finish(Report(command=command, summary="Did not run.", unknown=unknown, data=data), output_format)
