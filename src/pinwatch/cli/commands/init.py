from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from pinwatch.cli import options
from pinwatch.cli.output import clear_errors


@click.command("init")
@click.argument("name")
@options.code
@click.option("--command", help="With --workflows: the command that starts your worker.")
@click.option("--gate", help="Without --app: the type of the workflow that tests a new build.")
@click.option("--repository", help="Where images are pushed. Default: registry.example.com/NAME.")
@click.option(
    "--address",
    default="temporal-frontend.temporal.svc:7233",
    show_default=True,
    help="Temporal's host:port, as pods reach it.",
)
@click.option("--git-url", help="This repository, as Argo CD reaches it. Default: a placeholder.")
@click.option(
    "--pinwatch", help="What CI passes to pip to install pinwatch. Default: the git URL it came from."
)
def command(
    name: str, repository: str | None, git_url: str | None, pinwatch: str | None, **given: Any
) -> None:
    """Add charts, Argo CD manifests, a Dockerfile and pipelines to the repository in this folder.

    NAME names the worker, its Helm release and its namespaces. No file that exists is changed. With neither
    --app nor --workflows, the worker may be in any language, and the repository's own Dockerfile builds it.
    """
    if given["app"] and given["workflows"]:
        raise click.UsageError("give --app or --workflows, not both")
    if not (given["app"] or given["workflows"]):
        if given["command"] or not given["gate"]:
            raise click.UsageError(
                "give --app or --workflows for Python code; for a worker with its own Dockerfile, give "
                "--gate and no --command"
            )
    elif not bool(given["workflows"]) == bool(given["command"]) == bool(given["gate"]):
        raise click.UsageError(
            "--workflows, --command and --gate go together; with --app, pinwatch_worker is all three"
        )
    with clear_errors():
        from pinwatch_ci.release.init import EXAMPLE_GIT_URL, Project, installed_from, write_kit

        project = Project(
            name=name,
            repository=repository or f"registry.example.com/{name}",
            git_url=git_url or EXAMPLE_GIT_URL,
            pinwatch=pinwatch or installed_from(),
            **given,
        )
        written, kept = write_kit(project, Path())
    click.echo(f"Wrote {len(written)} files.")
    for file in kept:
        click.echo(f"Kept your {file}, which differs from the kit's.")
    build = "" if project.code else f"  docker build --tag {name} .\n"
    click.echo(
        "\nNext:\n"
        "  grep -rn example.com manifests .github    # placeholders to fill in\n"
        f"{build}"
        f"  pinwatch capture --into histories {project.code or '--image ' + name}\n"
        "  pinwatch lint manifests"
    )
