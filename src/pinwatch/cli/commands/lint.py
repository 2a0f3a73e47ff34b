from __future__ import annotations

from pathlib import Path

import click

from pinwatch.cli import options
from pinwatch.cli.manifest_options import loader, rendering
from pinwatch.cli.output import clear_errors, finish


@click.command("lint")
@click.argument("paths", nargs=-1, required=True, metavar="PATH...", type=click.Path(path_type=Path))
@rendering
@options.ci_format
def command(
    paths: tuple[Path, ...], chart: Path | None, values: tuple[Path, ...], output_format: str
) -> None:
    """Find mistakes in worker manifests, with file and line.

    Takes files and folders. Kustomizations and Helm charts are rendered, a chart with the values of each
    Argo CD Application that deploys it. The annotation pinwatch.io/waive-RULE, with a reason, waives a
    rule for one object. Finding nothing to lint is exit code 2.
    """
    with clear_errors(output_format, lists=("findings",)):
        from pinwatch_ci.lint.run import lint

        report = lint(loader(chart, values).load(paths))
    finish(report, output_format)
