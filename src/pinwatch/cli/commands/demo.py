import sys
lazy import asyncio

import click

from pinwatch.cli.output import clear_errors
lazy from pinwatch.demo.story import tell


@click.command(name="demo")
def command() -> None:
    """Tell the whole story on a private local Temporal server."""
    with clear_errors():
        sys.exit(asyncio.run(tell()))
