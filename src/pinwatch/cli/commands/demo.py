from __future__ import annotations

import sys

import click

from pinwatch.cli.output import clear_errors


@click.command(name="demo")
def command() -> None:
    """Tell the whole story on a private local Temporal server."""
    with clear_errors():
        import asyncio

        from pinwatch.demo.story import tell

        sys.exit(asyncio.run(tell()))
