from pathlib import Path
from typing import Any
lazy import asyncio

import click

from pinwatch.cli import options
from pinwatch.cli.candidate_options import candidate_options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.corpus.histories import LiveRuns
lazy from pinwatch_ci.gate.run import run_gate
lazy from pinwatch_ci.runners.candidate import Candidate
lazy from pinwatch_core.report import Report


@click.command("replay")
@click.argument("paths", metavar="PATH...", nargs=-1, type=click.Path(path_type=Path))
@candidate_options
@click.option("--live", metavar="QUERY", help="Also replay the open runs that match, storing nothing.")
@click.option(
    "--base",
    metavar="REVISION",
    help="Git revision whose fixtures must still be there, or `none`. Default: where the branch left main.",
)
@click.option(
    "--accept-drift", is_flag=True, help="Record each present drift in the corpus index as intended."
)
@click.option(
    "--accept-break",
    metavar="REASON",
    help="Record in the corpus index that this code is not meant to replay the pinned histories that fail.",
)
@click.option("--coverage", is_flag=True, help="Show the lines and branches that no history reaches.")
@click.option(
    "--show-values",
    is_flag=True,
    help="Print differing values, error messages and live runs' workflow ids. They may be private.",
)
@options.connection
@options.ci_format
def command(
    paths: tuple[Path, ...],
    candidate: Candidate,
    live: str | None,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    output_format: str,
    **settings: Any,
) -> None:
    """Replay saved histories on new code.

    Each file in the given files and folders gets a verdict: pass, drift (it replays, but the code now
    produces other data), fail, timeout, unreadable or unknown. Anything but pass stops the gate, and so
    does an empty folder. A folder with an index.yaml must also keep its fixtures and cover every type.
    """
    if not paths and live is None:
        raise click.UsageError("give files or folders of histories, or --live QUERY")

    async def replay() -> Report:
        runs = None
        if live is not None:
            runs = await LiveRuns.connect(
                address, namespace, profile, query=live, open_only=True, private=not settings["show_values"]
            )
        return await run_gate(paths, candidate, live=runs, namespace=namespace, **settings)

    with clear_errors(output_format, lists=("results", "findings")):
        finish(asyncio.run(replay()), output_format)
