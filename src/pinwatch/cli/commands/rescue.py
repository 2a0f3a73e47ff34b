from pathlib import Path
from typing import Any
lazy import asyncio
lazy import contextlib

import click

from pinwatch.cli import options
from pinwatch.cli.candidate_options import candidate_options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch.cli.target_code import TargetCode
lazy from pinwatch_ci.runners.candidate import Candidate
lazy from pinwatch_core.report import Report
lazy from pinwatch_operator.access import Access
lazy from pinwatch_operator.locate import locate
lazy from pinwatch_operator.rescue.journal import default_path
lazy from pinwatch_operator.rescue.rescue import rescue
lazy from pinwatch_operator.rescue.selection import Selection
lazy from pinwatch_operator.rescue.settings import RescueSettings
lazy from pinwatch_worker.connection import connect_to
lazy from pinwatch_worker.runtime import quiet_runtime


@click.command("rescue")
@click.option("--deployment", required=True, help="The worker deployment's name in Temporal.")
@click.option("--build", help="Move the runs that are pinned to this build.")
@click.option("--workflow-id", "workflow_ids", multiple=True, help="Move this workflow. Repeatable.")
@click.option("--query", help="Move the pinned runs that match this visibility query.")
@click.option("--to", metavar="BUILD", help="The build to move them to. Default: the current one.")
@click.option("--yes", is_flag=True, help="Move them. Without it, only prove them and print the plan.")
@click.option(
    "--unproven",
    is_flag=True,
    help="Move runs for which no proof is available. That can lose a run. A failed proof still refuses.",
)
@click.option(
    "--allow-drift",
    is_flag=True,
    help="Move runs that replay but produce other data on the target, or whose next task fails them.",
)
@click.option(
    "--wait",
    type=click.FloatRange(min=1),
    default=60,
    show_default=True,
    help="Seconds for a run to complete a task on the target before it is put back.",
)
@click.option(
    "--concurrency",
    type=click.IntRange(1, 200),
    default=16,
    show_default=True,
    help="The most runs to move at once.",
)
@click.option(
    "--history-limit",
    type=click.IntRange(min=1),
    default=51_200,
    show_default=True,
    help="Events at which the server terminates a run. Rescue finds a limit under 2,000 by itself.",
)
@click.option(
    "--journal",
    type=click.Path(dir_okay=False, path_type=Path),
    help="File to append each step to. Default: pinwatch-rescue-TIME.jsonl.",
)
@candidate_options
@options.connection
@click.option(
    "--kube",
    is_flag=True,
    help="Take Temporal's address and credentials, and the target's image, from the cluster.",
)
@options.context
@options.report_format
def command(
    deployment: str,
    build: str | None,
    workflow_ids: tuple[str, ...],
    query: str | None,
    journal: Path | None,
    candidate: Candidate,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    kube: bool,
    context: str | None,
    output_format: str,
    **settings: Any,
) -> None:
    """Move pinned runs to a live build, each after a proof.

    A target on pinwatch_worker proves each run itself. For any other, give its image with --image, its worker
    with --command, or its Python code; with --kube, the image is found in the cluster. A run whose task fails
    on the target is put back, and the rescue stops there. If it is interrupted, run it again, from any
    machine. Exits 1 if a run stays stranded or comes to harm.
    """
    if context and not kube:
        raise click.UsageError("--context needs --kube")

    async def run() -> Report:
        selection = Selection(deployment, build, workflow_ids, query)
        access = Access(address, (namespace,) if namespace else (), profile, context)
        if kube:
            way = await locate(access, deployment, build)
        else:
            way = access.local(namespace)
        client = await connect_to(way, runtime=quiet_runtime())
        async with contextlib.AsyncExitStack() as stack:
            code = TargetCode(candidate, access if kube else None, client.namespace, stack)
            return await rescue(
                client,
                selection,
                RescueSettings(journal=journal or default_path(), **settings),
                code=code.start if code.is_named else None,
                fallback=code.start if kube else None,
            )

    with clear_errors(output_format, lists=("runs",)):
        try:
            finish(asyncio.run(run()), output_format)
        except KeyboardInterrupt:
            click.echo(
                "Interrupted. Run the same command again to finish the moves that were begun.", err=True
            )
            raise
