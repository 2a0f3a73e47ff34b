lazy import asyncio

import click
lazy from temporalio.common import WorkerDeploymentVersion

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors, finish
lazy from pinwatch_operator.access import Access
lazy from pinwatch_operator.restore.plan import RestorePlan
lazy from pinwatch_operator.restore.report import plan_lines, restore_report
lazy from pinwatch_operator.restore.run import RestoreRequest, restore
lazy from pinwatch_worker.printable import printable


@click.command(name="restore")
@click.option("--deployment", required=True, metavar="NAMESPACE/NAME", help="The Temporal deployment.")
@click.option("--build", required=True, help="The Build ID to bring back.")
@click.option("--replicas", type=click.IntRange(min=1), help="Default: the WorkerDeployment's, or 1.")
@click.option(
    "--wait-seconds",
    type=click.FloatRange(min=0),
    default=300,
    show_default=True,
    help="Time for the build to serve.",
)
@click.option("--yes", is_flag=True, help="Do it. Without this, only the plan is printed.")
@options.connection
@click.option("--kube", is_flag=True, expose_value=False, help="Restore always reads the cluster.")
@options.context
@options.report_format
def command(
    deployment: str,
    build: str,
    replicas: int | None,
    wait_seconds: float,
    yes: bool,
    address: str | None,
    namespace: str | None,
    profile: str | None,
    context: str | None,
    output_format: str,
) -> None:
    """Bring a build's own workers back, by scaling up or recreating its Deployment.

    It acts with your Kubernetes rights, and finds Temporal through the cluster unless --address is given.
    """
    with clear_errors(output_format):

        def announce(plans: list[RestorePlan]) -> None:
            for line in (
                *(line for plan in plans for line in plan_lines(plan)),
                "Waiting for the build to serve...",
            ):
                click.echo(printable(line), err=True)

        version = WorkerDeploymentVersion(deployment, build)
        access = Access(address, (namespace,) if namespace else (), profile, context)
        request = RestoreRequest(
            version=version,
            access=access,
            replicas=replicas,
            apply=yes,
            wait_seconds=wait_seconds,
        )
        finish(restore_report(request, asyncio.run(restore(request, announce))), output_format)
