import sys
from pathlib import Path
from typing import Any

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.release.publish import publish
lazy from pinwatch_ci.runners.candidate import Candidate
lazy from pinwatch_core.formats import render
lazy from pinwatch_worker.replay.protocol import Code


@click.command("publish")
@click.argument("name", metavar="REPOSITORY:TAG")
@options.code
@click.option(
    "--histories",
    multiple=True,
    default=["histories"],
    show_default=True,
    type=click.Path(path_type=Path),
    help="The corpus to replay. Repeatable.",
)
@click.option(
    "--context",
    default=".",
    show_default=True,
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder to build.",
)
@click.option(
    "--file",
    "dockerfile",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Default: the Dockerfile in the context.",
)
@click.option(
    "--build-arg", "build_args", metavar="NAME=VALUE", multiple=True, help="For the build. Repeatable."
)
@click.option("--python", metavar="PATH", help="The interpreter inside the image. Default: python3.")
@click.option("--env", metavar="NAME", multiple=True, help="Pass this variable into the image. Repeatable.")
@click.option("--command", "start", metavar="CMD", help="What pods run, if not the image's entry point.")
@click.option("--skip-start", metavar="REASON", help="Push an image that cannot start without a network.")
@click.option(
    "--activities-only", is_flag=True, help="Replay nothing. The image must poll for no workflow tasks."
)
@click.option("--allow-network", is_flag=True, help="Let an unmodified worker use the network in the replay.")
@click.option(
    "--base", metavar="REVISION", help="Git revision whose fixtures must still be there, as for replay."
)
@click.option(
    "--report",
    "report_file",
    type=click.File("w"),
    help="Also write the JSON report here, for bump --replay.",
)
@options.ci_format
def command(
    name: str,
    app: str | None,
    workflows: tuple[str, ...],
    python: str | None,
    env: tuple[str, ...],
    start: str | None,
    allow_network: bool,
    report_file: Any,
    output_format: str,
    **settings: Any,
) -> None:
    """Build an image, start it, replay the corpus on it, and push it only on a pass.

    The image must poll, versioned, with no network but a stand-in for Temporal. With neither --app nor
    --workflows it is replayed as an unmodified worker, in any language.

    Uses docker, podman or buildah, and their logins. Prints repository:tag@digest, and in the text format
    nothing else on standard output. A tag that exists is never moved.
    """
    if app and workflows:
        raise click.UsageError("give --app or --workflows, not both")
    with clear_errors(output_format, lists=("results", "findings")):
        candidate = Candidate(
            Code(app, workflows), python=python, variables=env, command=start, allow_network=allow_network
        )
        report = publish(name, candidate, **settings)
    if report_file:
        click.echo(render(report, "json"), file=report_file)
    if output_format != "text":
        finish(report, output_format)
    click.echo(render(report, "text"), err=True)
    if "image" in report.data:
        click.echo(report.data["image"])
    sys.exit(report.exit_code)
