"""Headroom to the caps at which a release silently fails to start."""

from collections.abc import Iterator
from dataclasses import replace

from pinwatch_operator.checks import commands
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Managed
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Status

_LOW = 0.8


def versions_in_use(namespace: NamespaceState, deployment: str) -> int:
    """At its cap the server deletes a version that is neither routed, draining nor polled."""
    kept = (Status.CURRENT, Status.RAMPING, Status.DRAINING)
    # A retired build's own queues are not read, but it shows on those that it shares with the others.
    polled = {poller.version for poller in namespace.pollers if poller.versioned}
    return sum(build.status in kept or build.version in polled for build in namespace.builds_of(deployment))


def ineligible_versions(managed: Managed) -> int:
    return sum(not old.eligible_for_deletion for old in managed.resource.status.deprecated_versions)


def budget_low(snapshot: Snapshot) -> Iterator[Symptom]:
    limits = snapshot.thresholds
    for namespace in snapshot.namespaces:
        endpoint = namespace.endpoint
        place = Symptom(message="", namespace=endpoint.namespace)
        listing = (commands.temporal(endpoint, "worker", "deployment", "list"),)
        yield from _low(
            len(namespace.managers), limits.max_deployments, "deployments", replace(place, commands=listing)
        )
        for name in namespace.managers:
            here = replace(place, about=name, commands=(commands.describe_deployment(endpoint, name),))
            yield from _low(versions_in_use(namespace, name), limits.max_versions, "versions", here)
            for build in namespace.builds_of(name):
                if build.routed:
                    queues = len({queue.name for queue in build.queues or ()})
                    yield from _low(
                        queues, limits.max_queues, "task queues", replace(here, about=build.version)
                    )
    for managed in snapshot.worker_deployments():
        here = Symptom(
            message="",
            about=managed.name,
            namespace=managed.namespace,
            commands=(commands.describe_resource(managed.name),),
        )
        yield from _low(
            ineligible_versions(managed), limits.max_ineligible, "old versions", here, "controller"
        )


def _low(used: int, cap: int, what: str, place: Symptom, whose: str = "server") -> Iterator[Symptom]:
    if used >= _LOW * cap:
        message = (
            f"{used} of the {whose}'s {cap} {what} are in use; there is room for {max(0, cap - used)} more."
        )
        yield replace(place, message=message, subject=what, cause=what.replace(" ", "-"))
