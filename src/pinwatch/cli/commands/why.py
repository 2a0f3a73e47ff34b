from typing import Any

import click
lazy from temporalio.common import WorkerDeploymentVersion

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors
from pinwatch.cli.sight import with_sight
lazy from pinwatch_operator.why.answer import why_build, why_run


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
    workflow_id: str | None, deployment: str | None, build: str | None, output_format: str, **access: Any
) -> None:
    """Say why a run is not moving, or what keeps a build alive. It changes nothing, and exits 1 if stuck."""
    if bool(workflow_id) == bool(build) or (build and not deployment):
        raise click.UsageError("give a WORKFLOW_ID, or --deployment with --build")
    with clear_errors(output_format, lists=("commands",)):
        if deployment and build:
            version = WorkerDeploymentVersion(deployment, build)
            with_sight(lambda sight: why_build(sight, version), deployment, output_format, **access)
        with_sight(lambda sight: why_run(sight, workflow_id or ""), deployment, output_format, **access)
