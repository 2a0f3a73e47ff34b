from pathlib import Path
from typing import Any

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors
lazy from pinwatch_ci.release.init.home import Home
lazy from pinwatch_ci.release.init.project import Project, Repository, inside
lazy from pinwatch_ci.release.init.run import init


@click.command("init")
@click.argument("name", required=False)
@click.option(
    "--platform",
    is_flag=True,
    help="Add the controller, the operator and Argo CD's settings. Once a cluster.",
)
@options.code
@click.option("--command", help="Without --app: what starts your worker, if not its image's entry point.")
@click.option("--image", help="An image of the worker that is built already, for the first capture.")
@click.option("--gate", help="Without --app: the type of the workflow that tests a new build.")
@click.option(
    "--activities-only", is_flag=True, help="The worker runs no workflows, so it has no gate and no corpus."
)
@click.option(
    "--context",
    "folder",
    metavar="DIR",
    default=".",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The worker's project is in this folder of the repository.",
)
@click.option(
    "--file",
    "dockerfile",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Its Dockerfile. Default: the one in that folder, or for Python a new one.",
)
@click.option(
    "--build-arg", "build_args", metavar="NAME=VALUE", multiple=True, help="For the build. Repeatable."
)
@click.option("--repository", help="Where images are pushed. Default: registry.example.com/NAME.")
@click.option(
    "--address",
    default="temporal-frontend.temporal.svc:7233",
    show_default=True,
    help="Temporal's host:port, as pods reach it.",
)
@click.option(
    "--git-url", help="This repository, as Argo CD reaches it. Default: its origin, or a placeholder."
)
@click.option(
    "--pinwatch",
    help="What CI passes to pip to install pinwatch, as git+URL@VERSION. The charts, the pipelines and the "
    "worker library come from there too. Default: where this one came from.",
)
@click.option("--charts", help="Take the charts from a registry, oci://HOST/PATH, or `copy` them in here.")
@click.option(
    "--library", help="Take the worker library by this requirement, or `copy` it in here as a wheel."
)
def command(
    name: str | None,
    platform: bool,
    repository: str | None,
    git_url: str | None,
    pinwatch: str | None,
    charts: str | None,
    library: str | None,
    folder: Path,
    dockerfile: Path | None,
    **given: Any,
) -> None:
    """Add a worker's Argo CD manifests, pipeline and Dockerfile to the repository in this folder.

    NAME names the worker, its Helm release and its namespaces. No file that exists is changed: the edits that
    one needs are printed as commands. With neither --app nor --workflows, the worker may be in any language,
    and its own Dockerfile builds it.
    """
    if name:
        _check_usage(**given)
    elif not platform or any(given[key] for key in given if key != "address"):
        raise click.UsageError("give the worker's NAME, or --platform alone")
    with clear_errors():
        project = None
        if name:
            project = Project(
                name=name,
                repository=repository or f"registry.example.com/{name}",
                folder=inside(folder),
                dockerfile=dockerfile and inside(dockerfile),
                **given,
            )
        said = init(project, Repository.here(git_url), Home.of(pinwatch, charts, library), platform=platform)
    click.echo(said)


def _check_usage(
    app: str | None,
    workflows: tuple[str, ...],
    command: str | None,
    gate: str | None,
    activities_only: bool,
    **_: Any,
) -> None:
    if app and (workflows or command or gate):
        raise click.UsageError(
            "--app goes without --workflows, --command and --gate: pinwatch_worker is all three"
        )
    if activities_only and gate:
        raise click.UsageError("a worker with activities only can pass no gate; leave out --gate")
    if not (app or gate or activities_only):
        together = "--workflows and --gate go together: " if workflows else ""
        raise click.UsageError(
            f"{together}give --gate with the workflow that tests a new build, --app for a WorkerApp, or "
            "--activities-only"
        )
