"""The options of commands that run a team's workflow code, gathered into one `candidate` argument."""

import functools
from collections.abc import Callable
from typing import Any

import click

from pinwatch.cli import options
lazy from pinwatch_ci.runners.candidate import Candidate
lazy from pinwatch_worker.replay.protocol import Code

_DECLARED = options.stacked(
    options.code,
    click.option(
        "--python", metavar="PATH", help="Run the code in this interpreter. It needs only temporalio."
    ),
    click.option(
        "--image",
        help="Run the code in this image, with docker, podman or buildah. With no Python code named, its "
        "entry point is started as an unmodified worker.",
    ),
    click.option("--command", metavar="CMD", help="Start an unmodified worker, in any language, like this."),
    click.option(
        "--allow-network",
        is_flag=True,
        help="Let an unmodified worker use the network. A local activity that no history has really runs.",
    ),
    click.option(
        "--env",
        "variables",
        metavar="NAME",
        multiple=True,
        help="Pass this variable into the image. Repeatable.",
    ),
    click.option(
        "--jobs", type=click.IntRange(min=1), help="Processes to use. Default: one a core, up to 8."
    ),
    click.option(
        "--timeout",
        type=click.FloatRange(min=0, max=86400, min_open=True),
        default=20,
        show_default=True,
        help="Seconds without progress before a replay is killed. Large files get more.",
    ),
)


def candidate_options(command: Callable[..., None]) -> Callable[..., None]:
    @_DECLARED
    @functools.wraps(command)
    def gather(app: str | None, workflows: tuple[str, ...], **given: Any) -> None:
        names = ("python", "image", "variables", "jobs", "timeout", "command", "allow_network")
        where = {name: given.pop(name) for name in names}
        command(candidate=Candidate(Code(app, workflows), **where), **given)

    return gather
