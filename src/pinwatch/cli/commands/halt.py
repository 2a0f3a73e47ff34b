from typing import Any

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors
from pinwatch.cli.sight import with_sight
lazy from pinwatch_operator.halt.manual import halt


@click.command(name="halt")
@click.option("--deployment", required=True, help="The worker deployment's name in Temporal.")
@click.option("--build", help="The build to stop. Default: the ramping one, or else the current one.")
@click.option("--yes", is_flag=True, help="Do it. Without this, only the plan is printed.")
@options.connection
@options.kube
@options.context
@options.report_format
def command(deployment: str, build: str | None, yes: bool, output_format: str, **access: Any) -> None:
    """Stop new runs from reaching a bad build.

    It clears the ramp, or makes the previous build current again if that has live workers. The controller
    then changes no routing until `pinwatch resume`, or until the operator hands it back for a new target.
    """
    with clear_errors(output_format):
        with_sight(
            lambda sight: halt(sight, deployment, build, apply=yes), deployment, output_format, **access
        )
