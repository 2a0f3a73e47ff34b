"""Read one Temporal namespace. A part that fails becomes a gap, and the rest goes on."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCStatusCode

from pinwatch_operator.access import Endpoint
from pinwatch_operator.collect import deployments, progress
from pinwatch_operator.collect.builds import BuildReader
from pinwatch_operator.collect.cache import Cache
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.collect.memory import Memory
from pinwatch_operator.collect.moves import MoveReader
from pinwatch_operator.collect.pace import Pace
from pinwatch_operator.collect.reading import Reading, now
from pinwatch_operator.collect.schedules import read_schedules
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import Status
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.thresholds import Thresholds

_REFUSED = (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.RESOURCE_EXHAUSTED)


class NamespaceReader:
    """Lives as long as its namespace is watched."""

    def __init__(self, endpoint: Endpoint, client: Client, pace: Pace, limits: Thresholds) -> None:
        self.call = Calls(client, budgeted=pace.continuous)
        self._endpoint, self._pace, self._limits = endpoint, pace, limits
        self._cache = Cache(background=pace.continuous)
        self._memory = Memory()
        self._moves = MoveReader()
        self._was_down = False

    def close(self) -> None:
        self._cache.clear()

    async def read(self, cluster: ClusterState | None) -> tuple[NamespaceState | None, list[Gap]]:
        reading = Reading(self._endpoint, self.call, self._cache, self._pace, self._limits, cluster)
        stamps = await self._list_deployments(reading)
        if stamps is None:
            return None, reading.gaps
        managers, versions = await _describe_deployments(reading, stamps)
        builds = BuildReader(reading, self._memory, versions)
        recorded = [record.version for record in (cluster.records if cluster else ()) if record.version]
        _, schedules, lulls, half_moved, gate_failures, failing = await asyncio.gather(
            builds.read(),
            read_schedules(reading),
            progress.read_lulls(reading, list(builds.builds.values())),
            self._moves.read(reading, {*versions, *recorded}),
            progress.read_gate_failures(reading),
            progress.read_failing(reading),
        )
        state = NamespaceState(
            endpoint=self._endpoint,
            managers=managers,
            builds=builds.builds,
            pollers=builds.pollers,
            schedules=schedules,
            failing=failing.by_version,
            failing_first_task=failing.first_task,
            lulls=lulls,
            half_moved=half_moved,
            gate_failures=gate_failures,
        )
        self._cache.sweep()
        return state, reading.gaps

    async def _list_deployments(self, reading: Reading) -> dict[str, bytes] | None:
        """This call doubles as the test of whether the namespace answers at all."""
        try:
            stamps = await deployments.list_deployments(self.call)
        except Unreadable as error:
            reading.note_gap("the deployments", str(error))
            if error.status in _REFUSED:
                return {}
            self._was_down = True
            return None
        if self._was_down:
            self._was_down, self._memory.server_back = False, now()
        return stamps


async def _describe_deployments(
    reading: Reading, stamps: dict[str, bytes]
) -> tuple[dict[str, str], dict[Version, VersionFacts]]:
    managers: dict[str, str] = {}
    versions: dict[Version, VersionFacts] = {}
    targets = {managed.name: managed.target for managed in reading.managed}

    async def describe(name: str) -> None:
        max_age = 20 if name in stamps else 8
        read = reading.cached(deployments.describe_deployment, name, max_age=max_age, stamp=stamps.get(name))
        if facts := await reading.attempt(read, "the versions", name):
            if facts.versions:
                managers[name] = facts.manager
            versions.update(facts.versions)
            for version in _expected(reading, name, targets.get(name)):
                versions.setdefault(version, VersionFacts(Status.NOT_REGISTERED))

    await asyncio.gather(*map(describe, {*stamps, *targets}))
    return managers, dict(sorted(versions.items(), key=lambda item: item[0].deployment_name))


def _expected(reading: Reading, deployment: str, target: Version | None) -> Iterable[Version]:
    """Versions that the cluster knows of, whether or not Temporal does."""
    running = reading.cluster.workloads if reading.cluster and target else ()
    return [
        *filter(None, [target]),
        *(version for version in running if version.deployment_name == deployment),
    ]
