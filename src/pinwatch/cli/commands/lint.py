from pathlib import Path

import click

from pinwatch.cli import options
from pinwatch.cli.manifest_options import loader, rendering
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.lint.run import lint


@click.command("lint")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path))
@click.option(
    "--base",
    metavar="REVISION",
    help="A placeholder image is only a note, unless its worker had a real one at this git revision.",
)
@rendering
@options.ci_format
def command(
    paths: tuple[Path, ...],
    base: str | None,
    chart: Path | None,
    values: tuple[Path, ...],
    output_format: str,
) -> None:
    """Find mistakes in worker manifests, with file and line.

    Takes files and folders. Kustomizations and Helm charts are rendered, a chart with the values of each
    Argo CD Application that deploys it. The annotation pinwatch.io/waive-RULE, with a reason, waives a
    rule for one object. Finding nothing to lint is exit code 2.
    """
    if base and len(paths) > 1:
        raise click.UsageError("--base takes one PATH")
    with clear_errors(output_format, lists=("findings",)):
        reader = loader(chart, values)
        before, now = reader.load_since(base, paths[0]) if base else (None, reader.load(paths))
        report = lint(now, before)
    finish(report, output_format)
