"""Options that several commands share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _format(*choices: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(choices),
        default="text",
        help="How to write the report.",
    )


report_format = _format("text", "json", "markdown")
ci_format = _format("text", "json", "markdown", "github", "junit")

connection = stacked(
    click.option(
        "--address", help="Temporal's host:port. Default: TEMPORAL_ADDRESS, the profile, or localhost."
    ),
    click.option(
        "--namespace", help="Temporal namespace. Default: TEMPORAL_NAMESPACE, the profile, or default."
    ),
    click.option("--profile", help="Profile in Temporal's own configuration file."),
)

code = stacked(
    click.option("--app", metavar="MODULE:ATTR", help="A pinwatch_worker WorkerApp."),
    click.option(
        "--workflows", metavar="MODULE", multiple=True, help="A module of plain SDK workflows. Repeatable."
    ),
)
