"""Read one Temporal namespace. A part that fails becomes a gap, and the rest goes on."""

import asyncio

from temporalio.client import Client
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCStatusCode

from pinwatch_operator.access import Endpoint
from pinwatch_operator.collect import deployments, pollers, progress
from pinwatch_operator.collect.builds import BuildReader
from pinwatch_operator.collect.cache import Cache
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.collect.memory import Memory
from pinwatch_operator.collect.moves import MoveReader
from pinwatch_operator.collect.pace import Cadence
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.collect.releases import ReleaseReader
from pinwatch_operator.collect.schedules import read_schedules
from pinwatch_operator.collect.waiting import Sampler, read_waited_on
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.snapshot.temporal import RECONNECT, Status
from pinwatch_operator.temporal.abilities import OLDEST_SUPPORTED
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.thresholds import Thresholds

_REFUSED = (RPCStatusCode.PERMISSION_DENIED, RPCStatusCode.RESOURCE_EXHAUSTED)


class NamespaceReader:
    """Lives as long as its namespace is watched."""

    def __init__(
        self, endpoint: Endpoint, client: Client, pace: Cadence, limits: Thresholds, only: str | None = None
    ) -> None:
        self.call = Calls(client, budgeted=pace.continuous)
        self._endpoint, self._pace, self._limits = endpoint, pace, limits
        self._cache = Cache(background=pace.continuous)
        self._memory = Memory()
        self._moves = MoveReader()
        self._sampler = Sampler()
        self._releases = ReleaseReader()
        self._only, self._was_down = only, False

    def close(self) -> None:
        self._cache.clear()

    async def read(self, cluster: ClusterState | None) -> tuple[NamespaceState | None, list[Gap]]:
        reading = Reading(
            self._endpoint, self.call, self._cache, self._pace, self._limits, cluster, self._only
        )
        stamps = await self._list_deployments(reading)
        if stamps is None:
            return None, reading.gaps
        (managers, versions), notices, _ = await asyncio.gather(
            _describe_deployments(reading, stamps), _server_notices(reading), pollers.set_clock(self.call)
        )
        builds = BuildReader(reading, self._memory, versions)
        recorded = [
            record.version
            for record in (cluster.records if cluster else ())
            if record.version and record.temporal_namespace == self._endpoint.namespace
        ]
        (
            (_, open_runs, comparisons),
            schedules,
            lulls,
            half_moved,
            gate_failures,
            failing,
        ) = await asyncio.gather(
            asyncio.gather(
                builds.read(), self._sampler.read(reading), self._releases.read(reading, versions)
            ),
            read_schedules(reading),
            progress.read_lulls(reading, list(builds.builds.values())),
            self._moves.read(reading, {*versions, *recorded}),
            progress.read_gate_failures(reading),
            progress.read_failing(reading),
        )
        queues, heartbeats = await read_waited_on(
            reading, builds.builds.values(), builds.queues, open_runs, schedules
        )
        back = self._memory.server_back
        state = NamespaceState(
            endpoint=self._endpoint,
            managers=managers,
            builds=builds.builds,
            queues=queues,
            heartbeats=heartbeats,
            server_just_back=bool(back and reading.now() - back < RECONNECT),
            open_runs=open_runs,
            notices=notices,
            schedules=schedules,
            failing=failing,
            comparisons=comparisons,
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
            self._was_down, self._memory.server_back = False, reading.now()
        return {name: stamp for name, stamp in stamps.items() if self._only in (None, name)}


async def _server_notices(reading: Reading) -> tuple[str, ...]:
    read = reading.cached(Calls.learn_abilities, max_age=60, urgent=True)
    if not (server := await reading.attempt(read, "the server's version", checks=())):
        return ()
    if not server.supported:
        oldest = ".".join(map(str, OLDEST_SUPPORTED))
        reading.note_gap(
            "the server", f"it is Temporal {server.version}, and pinwatch needs {oldest} or later"
        )
    lacks = {
        f"{CheckId.TASKS_FAILING} is skipped": server.reports_failing_tasks,
        f"{CheckId.RESCUE_INCOMPLETE} is skipped and rescue is refused": server.traces_moves,
        f"{CheckId.BUILD_FAILING} judges a build only while it ramps": server.remembers_former_builds,
        "pinned runs are not told of a new build, so they never upgrade": server.announces_new_builds,
    }
    effects = "; ".join(effect for effect, able in lacks.items() if not able)
    where = f"Temporal at {reading.endpoint.address} is {server.version}"
    return (f"{where}: {effects}. Upgrade it to 1.30.2 or later.",) if effects else ()


async def _describe_deployments(
    reading: Reading, stamps: dict[str, bytes]
) -> tuple[dict[str, str], dict[Version, VersionFacts]]:
    managers: dict[str, str] = {}
    versions: dict[Version, VersionFacts] = {}
    # Versions that the cluster knows of, whether or not Temporal does.
    expected = {managed.name: [managed.target] if managed.target else [] for managed in reading.managed}
    for version in reading.cluster.workloads if reading.cluster else ():
        if expected.get(version.deployment_name):
            expected[version.deployment_name].append(version)

    async def describe(name: str) -> None:
        max_age = 20 if name in stamps else 8
        read = reading.cached(deployments.describe_deployment, name, max_age=max_age, stamp=stamps.get(name))
        if facts := await reading.attempt(read, "the versions", name):
            if facts.versions:
                managers[name] = facts.manager
            versions.update(facts.versions)
            for version in expected.get(name, ()):
                versions.setdefault(version, VersionFacts(Status.NOT_REGISTERED))

    await asyncio.gather(*map(describe, {*stamps, *expected}))
    return managers, dict(sorted(versions.items(), key=lambda item: item[0].deployment_name))
