"""How lint, plan and bump are told to render a chart."""

from collections.abc import Sequence
from pathlib import Path
lazy import gc

import click

from pinwatch.cli.options import stacked
lazy from pinwatch_ci.sources.loading import Loader
lazy from pinwatch_core.programs import tool

rendering = stacked(
    click.option(
        "--chart",
        type=click.Path(exists=True, file_okay=False, path_type=Path),
        help="Take the given files as values for this Helm chart.",
    ),
    click.option(
        "--values",
        "-f",
        multiple=True,
        type=click.Path(exists=True, dir_okay=False, path_type=Path),
        help="Values for each chart that no Argo CD Application deploys. Repeatable.",
    ),
)


def loader(chart: Path | None, values: Sequence[Path]) -> Loader:
    gc.disable()  # Manifests are millions of small objects with no cycles, and the command is short-lived.
    return Loader(program, chart, values)


def program(name: str) -> Path:
    return tool(name)
