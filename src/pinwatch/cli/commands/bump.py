from pathlib import Path

import click

from pinwatch.cli.manifest_options import loader, rendering
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.plan.compare import Comparison
lazy from pinwatch_ci.plan.report import plan_report
lazy from pinwatch_ci.release.bump import prepare
lazy from pinwatch_ci.release.pull_request import passed_histories, pull_request_text


@click.command("bump")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("image")
@click.option("--worker", help="Change only the WorkerDeployment of this name.")
@click.option(
    "--pull-request",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write the pull request's text here. The exit code is then the plan's.",
)
@click.option(
    "--replay",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The JSON report of publish or replay. Unless it passed, nothing is changed.",
)
@click.option(
    "--manifests",
    type=click.Path(exists=True, path_type=Path),
    help="What to plan over. Default: FILE if it is a manifest or --chart is given, else the current folder.",
)
@rendering
def command(
    file: Path,
    image: str,
    worker: str | None,
    pull_request: Path | None,
    replay: Path | None,
    manifests: Path | None,
    chart: Path | None,
    values: tuple[Path, ...],
) -> None:
    """Set the image in a values file or a manifest, and change nothing else.

    IMAGE is repository:tag@digest, as publish prints it. Every image of that repository in FILE is changed.
    """
    with clear_errors():
        bump = prepare(file, image, worker)
        passed = passed_histories(replay, bump.new) if replay else None
        if bump.after == bump.before:
            click.echo(f"{file} has this image already.")
            return
        if not pull_request:
            bump.write()
            click.echo(f"{file}: {bump.new}")
            return
        reader, paths = loader(chart, values), [manifests or (file if chart or bump.is_manifest else Path())]
        with pull_request.open("w", encoding="utf-8") as text:
            old = reader.load(paths)
            bump.write()
            comparison = Comparison(old, reader.load(paths))
            plans = comparison.plans()
            report = plan_report(comparison, plans, changed_file=file)
            text.write(pull_request_text(bump, plans, report, passed))
    finish(report, "text")
