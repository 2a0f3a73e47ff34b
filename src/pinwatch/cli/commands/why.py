from __future__ import annotations

from typing import TYPE_CHECKING

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors, finish

if TYPE_CHECKING:
    from pinwatch_core.report import Report


@click.command(name="why")
@click.argument("workflow_id", required=False)
@click.option("--deployment", help="The worker deployment's name in Temporal.")
@click.option("--build", help="Say what keeps this build alive, instead of asking about one run.")
@options.connection
@options.kube
@options.context
@options.kube_namespaces
@options.report_format
def command(
    workflow_id: str | None,
    deployment: str | None,
    build: str | None,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    kube: bool,
    context: str | None,
    kube_namespaces: tuple[str, ...],
    output_format: str,
) -> None:
    """Say why a run is not moving, or what keeps a build alive. It changes nothing, and exits 1 if stuck."""
    if bool(workflow_id) == bool(build) or (build and not deployment):
        raise click.UsageError("give a WORKFLOW_ID, or --deployment with --build")
    options.only_with_kube(kube, context=context, kube_namespace=kube_namespaces)
    with clear_errors(output_format, lists=("commands",)):
        import asyncio

        from temporalio.common import WorkerDeploymentVersion

        from pinwatch_operator.access import Access, ClusterScope
        from pinwatch_operator.scan import one_scan
        from pinwatch_operator.thresholds import Thresholds
        from pinwatch_operator.why.answer import why_build, why_run

        access = Access(address, (namespace,) if namespace else (), profile, context)
        scope = ClusterScope(kube_namespaces, None, access.namespaces) if kube else None

        async def answer() -> Report:
            async with one_scan(access, Thresholds(), scope, deployment) as scanner:
                sight = await scanner.sight()
            if deployment and build:
                return await why_build(sight, WorkerDeploymentVersion(deployment, build))
            return await why_run(sight, workflow_id or "")

        finish(asyncio.run(answer()), output_format)
