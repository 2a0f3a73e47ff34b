import os
from pathlib import Path
lazy import asyncio

import click

from pinwatch.cli import options
from pinwatch.cli.candidate_options import candidate_options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.corpus.again import redact_again
lazy from pinwatch_ci.corpus.capture import capture, opened, redaction
lazy from pinwatch_ci.corpus.histories import Files, LiveRuns
lazy from pinwatch_ci.runners.candidate import Candidate
lazy from pinwatch_core.report import Report


@click.command("capture")
@click.argument("files", metavar="[FILE...]", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--into", required=True, type=click.Path(file_okay=False, path_type=Path), help="The corpus folder."
)
@candidate_options
@click.option(
    "--query", default="", help="Visibility query that selects runs. Default: all of the code's types."
)
@click.option(
    "--limit", type=click.IntRange(min=1), help="Look at no more than this many runs on the server."
)
@click.option(
    "--per-path",
    type=click.IntRange(min=1),
    default=3,
    show_default=True,
    help="Histories to keep for each path through the code.",
)
@click.option("--all", "keep_all", is_flag=True, help="Keep every history.")
@click.option(
    "--keep",
    metavar="FIELD",
    multiple=True,
    help="Leave this field's values as they are, such as country or customer.tier. Repeatable.",
)
@click.option(
    "--never-keep",
    metavar="FIELD",
    multiple=True,
    help="Keep nothing of this field, not even a boolean, an enum value or a small number. Repeatable.",
)
@click.option(
    "--save-fields", is_flag=True, help="Save --keep and --never-keep in the corpus, for every capture."
)
@click.option("--again", is_flag=True, help="Add nothing; redact the corpus's own histories again, in place.")
@click.option("--no-redact", is_flag=True, help="Write histories as they came. For invented data only.")
@options.connection
@options.ci_format
def command(
    files: tuple[Path, ...],
    into: Path,
    candidate: Candidate,
    query: str,
    limit: int | None,
    per_path: int,
    keep_all: bool,
    keep: tuple[str, ...],
    never_keep: tuple[str, ...],
    save_fields: bool,
    again: bool,
    no_redact: bool,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    output_format: str,
) -> None:
    """Add redacted histories to a corpus.

    Takes exported files and folders, or else runs from the server. Each is replayed before and after
    redaction and written only if its verdict held. The pseudonyms' key is PINWATCH_REDACTION_KEY, or else a
    random one that is discarded.
    """
    if files and (query or limit):
        raise click.UsageError("--query and --limit select runs on a server; give them or files, not both")
    if again and (files or query or limit or no_redact):
        raise click.UsageError("--again takes no files, --query, --limit or --no-redact")
    if again and not (into / "index.yaml").is_file():
        raise click.UsageError(f"--again needs a corpus, and {into} has no index.yaml")

    async def run() -> Report:
        how = redaction(os.environ.get("PINWATCH_REDACTION_KEY"), keep, never_keep, redact=not no_redact)
        if again:
            with opened(into, how, save_fields=save_fields) as (corpus, how):
                return await redact_again(corpus, candidate, how, namespace)
        source: Files | LiveRuns
        if files:
            source = Files.under(files, namespace)
        else:
            source = await LiveRuns.connect(
                address, namespace, profile, query=query, limit=limit, private=True
            )
        with opened(into, how, save_fields=save_fields) as (corpus, how):
            return await capture(source, corpus, candidate, how, per_path=None if keep_all else per_path)

    with clear_errors(output_format, lists=("histories", "findings")):
        finish(asyncio.run(run()), output_format)
