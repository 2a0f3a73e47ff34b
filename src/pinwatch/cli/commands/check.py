from __future__ import annotations

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors, finish


@click.command(name="check")
@click.option(
    "--kube", is_flag=True, help="Read the cluster too, and every Temporal namespace that it names."
)
@options.scan
@options.report_format
def command(
    kube: bool,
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
    if not kube and (context or kube_namespaces or controller):
        raise click.UsageError("--context, --kube-namespace and --controller need --kube")
    with clear_errors(output_format, lists=("findings",)):
        import asyncio

        from pinwatch_operator.access import Access
        from pinwatch_operator.check import check_cluster, check_temporal
        from pinwatch_operator.summary import check_report
        from pinwatch_operator.thresholds import Thresholds

        access, limits = Access(address, namespaces, profile, context), Thresholds.parse(thresholds)
        scan = (
            check_cluster(access, limits, kube_namespaces, controller)
            if kube
            else check_temporal(access, limits)
        )
        finish(check_report(asyncio.run(scan)), output_format)
