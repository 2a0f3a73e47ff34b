import sys
import time
from pathlib import Path
lazy import asyncio
lazy import gc

import click

from pinwatch.cli import options
from pinwatch.cli.manifest_options import loader
from pinwatch.cli.output import clear_errors
lazy from pinwatch_ci.release.staged import releases_in
lazy from pinwatch_core.formats import render
lazy from pinwatch_operator.access import Access
lazy from pinwatch_operator.check import check
lazy from pinwatch_operator.summary import check_report
lazy from pinwatch_operator.thresholds import Thresholds

_SECONDS_BETWEEN_SCANS = 15


@click.command("wait")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--manifests",
    default=".",
    type=click.Path(exists=True, path_type=Path),
    help="Where the Application that uses FILE is. Default: the current folder.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    default=3600,
    show_default=True,
    help="Seconds to wait. 0 looks once.",
)
@options.server
def command(file: Path, manifests: Path, timeout: float, address: str | None, profile: str | None) -> None:
    """Wait until a stage has taken the image in FILE, and is healthy with it.

    FILE is a stage's values or manifest. In each of its Temporal namespaces, the build of that image's tag
    must be current, and check must find nothing. Prints the image, and nothing else on standard output.
    Exits 1 at the timeout, or as soon as the build is failing or halted; 2 if something could not be read.
    """
    with clear_errors():
        releases = releases_in(file, loader(None, ()).load([manifests]))
        gc.enable()  # The loader turns it off, for commands that end at once.
        deadline, said = time.monotonic() + timeout, ""
        while True:
            for release in releases:
                access = Access(address, (release.namespace,), profile)
                report = check_report(asyncio.run(check(access, Thresholds(), only=release.deployment)))
                if obstacle := release.obstacle(report):
                    break
            else:
                return click.echo(releases[0].image)
            if obstacle != said:
                click.echo(said := obstacle, err=True)
            if release.has_failed(report) or (left := deadline - time.monotonic()) <= 0:
                click.echo(render(report, "text"), err=True)
                sys.exit(report.exit_code or 1)
            time.sleep(min(_SECONDS_BETWEEN_SCANS, left))
