from pathlib import Path
lazy import asyncio

import click

from pinwatch.cli import options
from pinwatch.cli.manifest_options import loader, rendering
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_ci.plan.cluster import consult
lazy from pinwatch_ci.plan.compare import Comparison
lazy from pinwatch_ci.plan.report import plan_report


@click.command("plan")
@click.argument("old")
@click.argument("new", type=click.Path(path_type=Path))
@rendering
@click.option("--kube", is_flag=True, help="Also ask the cluster about rollouts under way and older builds.")
@click.option("--context", help="The kubeconfig context for --kube.")
@options.ci_format
def command(
    old: str,
    new: Path,
    chart: Path | None,
    values: tuple[Path, ...],
    kube: bool,
    context: str | None,
    output_format: str,
) -> None:
    """Say what the controller will do about a change to the manifests.

    OLD and NEW are files or folders, read as lint reads them. OLD may be a git revision, which stands for
    NEW at that revision: pinwatch plan origin/main manifests.

    The effects none, scale and new-version exit 0; config-only, restart-in-place, strands-work and the
    warnings exit 1. To accept a risk, add the annotation that the report names, with a reason.
    """
    with clear_errors(output_format, lists=("changes", "findings")):
        reader = loader(chart, values)
        if Path(old).exists():
            comparison = Comparison(reader.load([Path(old)]), reader.load([new]))
        else:
            comparison = Comparison(*reader.load_since(old, new))
        plans = comparison.plans()
        if kube or context:
            asyncio.run(consult(comparison, plans, context))
    finish(plan_report(comparison, plans), output_format)
