lazy import asyncio

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_operator.access import Access, ClusterScope
lazy from pinwatch_operator.check import check
lazy from pinwatch_operator.summary import check_report
lazy from pinwatch_operator.thresholds import Thresholds


@click.command(name="check")
@options.kube
@click.option("--deployment", help="Check only this worker deployment, by its name in Temporal.")
@options.scan
@options.report_format
def command(
    kube: bool,
    deployment: str | None,
    address: str | None,
    namespaces: tuple[str, ...],
    profile: str | None,
    context: str | None,
    kube_namespaces: tuple[str, ...],
    controller: str | None,
    thresholds: tuple[str, ...],
    output_format: str,
) -> None:
    """Scan once for stranded work, and say why it stopped and what to type."""
    options.only_with_kube(kube, context=context, kube_namespace=kube_namespaces, controller=controller)
    with clear_errors(output_format, lists=("findings",)):
        access, limits = Access(address, namespaces, profile, context), Thresholds.parse(thresholds)
        scope = ClusterScope(kube_namespaces, controller, namespaces) if kube else None
        finish(check_report(asyncio.run(check(access, limits, scope, deployment))), output_format)
