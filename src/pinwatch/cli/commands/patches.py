from pathlib import Path
lazy import asyncio

import click

from pinwatch.cli import options
from pinwatch.cli.candidate_options import candidate_options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.corpus.histories import Files, LiveRuns
lazy from pinwatch_ci.gate.patches import audit_patches
lazy from pinwatch_ci.runners.candidate import Candidate
lazy from pinwatch_core.report import Report


@click.command("patches")
@click.argument("paths", metavar="[PATH...]", nargs=-1, type=click.Path(path_type=Path))
@candidate_options
@click.option("--live", is_flag=True, help="Ask the server what open runs still need. --address implies it.")
@options.connection
@options.ci_format
def command(
    paths: tuple[Path, ...],
    candidate: Candidate,
    live: bool,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    output_format: str,
) -> None:
    """Check that every patch has a retirement date and histories on both sides.

    The date is a comment at the call: `# retire: YYYY-MM-DD`. PATH holds the histories, by default
    ./histories. Given a server, it also says when each patch can move to deprecate_patch, and when it can go.
    """

    async def run() -> Report:
        files = Files.under(paths or [path for path in [Path("histories")] if path.is_dir()], namespace)
        runs = (
            await LiveRuns.connect(address, namespace, profile, open_only=True) if live or address else None
        )
        return await audit_patches(files, candidate, runs)

    with clear_errors(output_format, lists=("patches", "findings")):
        finish(asyncio.run(run()), output_format)
