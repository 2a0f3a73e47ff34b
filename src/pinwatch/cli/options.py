"""Options that several commands share."""

from collections.abc import Callable
from typing import Any

import click


def stacked[Command: Callable[..., Any]](*decorators: Callable[[Any], Any]) -> Callable[[Command], Command]:
    def apply(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def _format[Command: Callable[..., Any]](*choices: str) -> Callable[[Command], Command]:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(choices),
        default="text",
        help="How to write the report.",
    )


report_format = _format("text", "json", "markdown")
ci_format = _format("text", "json", "markdown", "github", "junit")

_address = click.option(
    "--address", help="Temporal's host:port. Default: TEMPORAL_ADDRESS, the profile, or localhost."
)
_profile = click.option("--profile", help="Profile in Temporal's own configuration file.")
kube = click.option(
    "--kube", is_flag=True, help="Read the cluster too, and take Temporal's address and credentials from it."
)
context = click.option("--context", help="Context in the kubeconfig.")

server = stacked(_address, _profile)
connection = stacked(
    _address,
    click.option(
        "--namespace", help="Temporal namespace. Default: TEMPORAL_NAMESPACE, the profile, or default."
    ),
    _profile,
)

kube_namespaces = click.option(
    "--kube-namespace",
    "-n",
    "kube_namespaces",
    multiple=True,
    help="Kubernetes namespace to read. Repeatable. Default: all.",
)

scan = stacked(
    _address,
    click.option("--namespace", "namespaces", multiple=True, help="Temporal namespace to read. Repeatable."),
    _profile,
    context,
    kube_namespaces,
    click.option(
        "--controller",
        metavar="RELEASE/NAMESPACE",
        help="The controller's Helm release, to notice that it was renamed or moved.",
    ),
    click.option(
        "--threshold",
        "thresholds",
        metavar="NAME=VALUE",
        multiple=True,
        help="Change a threshold, such as unregistered-after=5m. Repeatable.",
    ),
)


def only_with_kube(kube: bool, **flags: object) -> None:
    if not kube and (given := [name.replace("_", "-") for name, value in flags.items() if value]):
        raise click.UsageError(f"--{given[0]} needs --kube")


code = stacked(
    click.option("--app", metavar="MODULE:ATTR", help="A pinwatch_worker WorkerApp."),
    click.option(
        "--workflows", metavar="MODULE", multiple=True, help="A module of plain SDK workflows. Repeatable."
    ),
)
