from typing import Any
lazy import asyncio

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors
lazy from pinwatch_operator.access import Access, ClusterScope
lazy from pinwatch_operator.main import OperatorConfig, run
lazy from pinwatch_operator.thresholds import Thresholds
lazy from pinwatch_worker.logs import configure_logs

_SECONDS = click.FloatRange(min=0, min_open=True)
_PORT = click.IntRange(1, 65535)


@click.command(name="operator", context_settings={"show_default": True})
@click.option("--kube", is_flag=True, expose_value=False, help="The operator always reads the cluster.")
@options.scan
@click.option("--interval-seconds", type=_SECONDS, default=5, help="Time from one scan to the next.")
@click.option("--stuck-seconds", type=_SECONDS, default=180, help="Delay of a scan at which liveness fails.")
@click.option(
    "--host", default="127.0.0.1", help="Address for metrics and liveness. The chart sets it to the pod's."
)
@click.option("--metrics-port", type=_PORT, default=9090, help="Serves /metrics.")
@click.option("--health-port", type=_PORT, default=8080, help="Serves /healthz.")
@click.option("--status-port", type=_PORT, default=8081, help="Serves the status page, on loopback only.")
@click.option("--runbook-url", default="RUNBOOK.md", help="Where the status page's runbook links lead.")
@click.option("--temporal-ui-url", default="", help="Temporal's web UI, for the status page's links.")
@click.option("--log-format", type=click.Choice(["text", "json"]), default="text", help="How to write logs.")
def command(
    address: str | None,
    namespaces: tuple[str, ...],
    profile: str | None,
    context: str | None,
    kube_namespaces: tuple[str, ...],
    controller: str | None,
    thresholds: tuple[str, ...],
    log_format: str,
    **settings: Any,
) -> None:
    """Scan continuously, and publish metrics, Events and a status page."""
    with clear_errors():
        configure_logs(log_format)
        access, scope = (
            Access(address, namespaces, profile, context),
            ClusterScope(kube_namespaces, controller, namespaces),
        )
        asyncio.run(
            run(OperatorConfig(access=access, scope=scope, limits=Thresholds.parse(thresholds), **settings))
        )
