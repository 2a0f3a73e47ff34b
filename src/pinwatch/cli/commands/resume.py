from typing import Any

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors
from pinwatch.cli.sight import with_sight
lazy from pinwatch_operator.halt.manual import resume


@click.command(name="resume")
@click.option("--deployment", required=True, help="The worker deployment's name in Temporal.")
@click.option("--yes", is_flag=True, help="Do it. Without this, only the plan is printed.")
@options.connection
@options.kube
@options.context
@options.report_format
def command(deployment: str, yes: bool, output_format: str, **access: Any) -> None:
    """End a halt: hand routing back to the controller, and let the halted build ramp again."""
    with clear_errors(output_format):
        with_sight(lambda sight: resume(sight, deployment, apply=yes), deployment, output_format, **access)
