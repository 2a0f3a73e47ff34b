"""The code that `rescue` proves runs on: what the options name, or the target's image from the cluster."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_ci.runners.candidate import Candidate
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_core.lenient import mapping, mappings
from pinwatch_operator.access import Access
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.prover import REHEARSER, Rehearsals
lazy from pinwatch_core.kube import open_cluster
lazy from pinwatch_operator.locate import reader_for
lazy from pinwatch_operator.snapshot.cluster import known_manifests

_STAND_IN_REHEARSER = "pinwatch_ci.standin.rehearse:StandInRehearser"


@dataclass(frozen=True)
class TargetCode:
    candidate: Candidate
    cluster: Access | None  # None without --kube.
    namespace: str
    stack: AsyncExitStack  # Ends the runners.

    @property
    def is_named(self) -> bool:
        named = self.candidate
        return bool(named.code.app or named.code.modules or named.image or named.python or named.command)

    async def start(self, target: Version) -> Rehearsals:
        candidate = self.candidate
        if self.cluster and (candidate.image or not self.is_named):
            candidate = as_the_cluster_runs_it(candidate, await _containers(self.cluster, target), target)
        # One unmodified worker proves runs faster than they can be moved.
        runners = candidate.pool(1 if candidate.unmodified else None, self.namespace)
        pool = await self.stack.enter_async_context(runners)
        return Rehearsals(pool, handler=_STAND_IN_REHEARSER if candidate.unmodified else REHEARSER)


async def _containers(access: Access, target: Version) -> list[Mapping[str, Any]]:
    async with open_cluster(access.context) as kube:
        cluster, _ = await reader_for(kube, target.deployment_name).read()
    manifests = known_manifests(cluster.records, cluster.workloads).get(target, {}).values()
    return [
        each for manifest in manifests for each in mappings(mapping(manifest.template, "spec"), "containers")
    ]


def as_the_cluster_runs_it(
    candidate: Candidate, containers: Sequence[Mapping[str, Any]], target: Version
) -> Candidate:
    """With the image, command and literal variables of the target's container."""
    build, images = f"build {target.build_id}", sorted({container["image"] for container in containers})
    if not images:
        raise PinwatchError(f"the cluster has no Deployment of {build}, so its image is not known")
    if candidate.image:
        containers = [each for each in containers if _is_same(candidate.image, each["image"])]
        if not containers:
            raise PinwatchError(f"{build} runs {' and '.join(images)}, not {candidate.image}")
    elif len(images) > 1:
        raise PinwatchError(f"{build} runs {' and '.join(images)}; name the worker's with --image")
    container = containers[0]
    literal = [
        f"{variable['name']}={variable['value']}"
        for variable in mappings(container, "env")
        if "value" in variable and not variable["name"].startswith("TEMPORAL_")
    ]
    candidate = replace(candidate, image=container["image"], variables=(*literal, *candidate.variables))
    if not candidate.unmodified or candidate.command:
        return candidate
    commands = {(tuple(each.get("command", ())), tuple(each.get("args", ()))) for each in containers}
    command, arguments = commands.pop()
    if commands or (arguments and not command):
        raise PinwatchError(
            f"cannot tell the whole command that starts the worker of {build}; give --command"
        )
    return replace(candidate, command=shlex.join([*command, *arguments]) or None)


def _is_same(given: str, running: str) -> bool:
    one, other = ImageReference.parse(given), ImageReference.parse(running)
    if one.digest and other.digest:
        return one.digest == other.digest
    return (one.repository, one.tag) == (other.repository, other.tag)
