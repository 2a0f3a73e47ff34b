"""Gather, for each version, the signs of life that `liveness` judges.

Cheap signs come first: a build's queues and their pollers. Only a build that is in use and has not polled
lately is probed, and only one that still does not look alive has its backlog and heartbeats read.
"""

import asyncio
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_operator.collect import deployments, pollers, runs
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.collect.memory import Memory
from pinwatch_operator.collect.pace import ONCE, Cadence
from pinwatch_operator.collect.pinned import pinned_runs
from pinwatch_operator.collect.reading import Reading, one_look
from pinwatch_operator.ids import CheckId
from pinwatch_operator.liveness import Liveness, liveness, queue_liveness, worth_probing
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.snapshot.namespace import QueueFacts
from pinwatch_operator.snapshot.temporal import (
    EXAMPLES,
    Build,
    QueueType,
    Runs,
    Status,
    TaskQueue,
    Unread,
)
from pinwatch_operator.temporal.calls import Calls, Unreadable


class BuildReader:
    def __init__(self, reading: Reading, memory: Memory, versions: Mapping[Version, VersionFacts]) -> None:
        self._reading, self._memory, self._limits = reading, memory, reading.limits
        self._targets = {managed.target for managed in reading.managed}
        self._polled: dict[TaskQueue, QueueFacts | None] = {}  # None where the read failed.
        self.builds = {version: self._build(version, facts) for version, facts in versions.items()}

    @property
    def queues(self) -> dict[TaskQueue, QueueFacts]:
        return {queue: facts for queue, facts in self._polled.items() if facts}

    async def read(self) -> None:
        await self._read_queues([build for build in self.builds.values() if self._in_use(build)])
        doubtful = {version for version, build in self.builds.items() if worth_probing(build)}
        held = await pinned_runs(
            self._reading, self._memory, doubtful=doubtful, alive=self.builds.keys() - doubtful
        )
        for version, pinned in held.items():
            self.builds.setdefault(version, self._build(version, VersionFacts(Status.UNKNOWN)))
            self._update(version, runs=pinned)
        # Runs can turn up on a version that looked retired, or that Temporal no longer lists.
        await self._read_queues(
            [b for b in self.builds.values() if b.holds_runs and isinstance(b.queues, Unread)]
        )
        await asyncio.gather(self._look_closer(), self._find_unregistered_workers())
        await asyncio.gather(
            *(self._find_oldest(build) for build in self.builds.values() if self._reported(build))
        )
        self._memory.note(self.builds.values())

    async def read_one(self, version: Version) -> None:
        await self._read_queues([self.builds[version]])
        sample = runs.newest(self._reading.call, visibility.pinned_to(version), EXAMPLES)
        if found := await self._reading.attempt(sample, "pinned runs", version):
            self._update(version, runs=Runs.of(found[0], complete=found[1]))
        await self._look_closer()

    def _build(self, version: Version, facts: VersionFacts) -> Build:
        cluster, pace = self._reading.cluster, self._reading.pace
        workload = cluster.workload(version) if cluster else None
        children = workload.children if workload else ()
        return Build(
            version=version,
            status=facts.status,
            seen=self._reading.now(),
            since=facts.since,
            ramp=facts.ramp,
            workload=None if cluster and cluster.stale else workload,
            patience=pace.probe_ready_pods_after if workload and workload.ready else pace.probe_after,
            scales_from_zero=any(child.scales_from_zero for child in children),
        )

    def _update(self, version: Version, **changes: Any) -> None:
        self.builds[version] = replace(self.builds[version], **changes)

    def _in_use(self, build: Build) -> bool:
        retired = build.status in (Status.DRAINED, Status.INACTIVE)
        return not retired or build.version in self._targets or bool(build.workload and build.workload.pods)

    def _reported(self, build: Build) -> bool:
        slow = build.draining_for(build.seen) > self._limits.draining_too_long_after
        return build.holds_runs and (slow or liveness(build, self._limits) is Liveness.DEAD)

    async def _read_queues(self, builds: Collection[Build]) -> None:
        async def describe(build: Build) -> None:
            settled = build.since is not None and build.seen - build.since > timedelta(minutes=2)
            # The server answers by querying a workflow of its own, so a large fleet is asked less often.
            max_age = max(60, len(self.builds)) if settled else 8
            read = self._reading.cached(
                deployments.describe_version, build.version, max_age=max_age, stamp=build.status
            )
            if facts := await self._reading.attempt(read, "task queues", build.version):
                self.builds[build.version] = as_described(self.builds[build.version], facts)
            else:
                self._update(build.version, queues=Unread.FAILED)

        await asyncio.gather(*map(describe, builds))
        await self._read_pollers(
            self._queues_of(self.builds[b.version] for b in builds) - self._polled.keys()
        )

    def _queues_of(self, builds: Iterable[Build]) -> set[TaskQueue]:
        return {queue for build in builds for queue in build.queues or ()}

    async def _read_pollers(self, queues: Collection[TaskQueue]) -> None:
        async def read(queue: TaskQueue) -> None:
            found = pollers.read_queue(self._reading.call, queue)
            checks = (CheckId.UNVERSIONED_POLLERS, CheckId.ROUTED_ELSEWHERE)
            self._polled[queue] = await self._reading.attempt(found, f"pollers of {queue}", checks=checks)

        await asyncio.gather(*map(read, queues))
        seen = self._reading.now()
        for version, build in self.builds.items():
            stale = isinstance(build.pollers, Unread) or any(q in queues for q in build.queues or ())
            if stale and not isinstance(build.queues, Unread):
                self._update(version, seen=seen, **self._polls_of(build, seen))

    def _polls_of(self, build: Build, seen: datetime) -> dict[str, Any]:
        lists = [self._polled.get(queue) for queue in build.queues or ()]
        if None in lists:
            return {"pollers": Unread.FAILED}
        listed = [poller for facts in lists if facts for poller in facts.pollers]
        own = tuple(poller for poller in listed if poller.versioned and poller.version == build.version)
        polled = replace(build, pollers=own, seen=seen)
        return {
            "pollers": own,
            "since_server_restart": self._memory.since_server_restart(polled, listed),
            "polled_without_pods": self._memory.polled_without_pods(polled),
        }

    async def _look_closer(self) -> None:
        needed = [v for v, b in self.builds.items() if (b.routed or b.holds_runs) and not self._can_wait(b)]
        await asyncio.gather(*(self._probe(self.builds[v]) for v in needed if worth_probing(self.builds[v])))
        unclear = [
            self.builds[version] for version in needed if not self._plainly_alive(self.builds[version])
        ]
        # A worker may have come back while the probe waited.
        await self._read_pollers(self._queues_of(unclear))
        # Where no pod runs and none is expected to start, there is nothing more to learn.
        unclear = [b for b in unclear if b.scales_from_zero or not b.pods_down]
        await asyncio.gather(*map(self._read_backlog_and_heartbeats, unclear))

    def _plainly_alive(self, build: Build) -> bool:
        verdicts = {queue_liveness(build, queue, self._limits) for queue in build.queues or ()}
        return verdicts == {Liveness.ALIVE}

    def _can_wait(self, build: Build) -> bool:
        """An operator that has just started would otherwise probe its whole fleet at once.

        Until its queues are read a build is unknown whatever a probe says, unless its pods are down.
        """
        return self._reading.pace.continuous and isinstance(build.queues, Unread) and not build.pods_down

    async def _probe(self, build: Build) -> None:
        pace = self._reading.pace
        if build.scales_from_zero and build.pods_down:
            return  # A query is work, and might wake it.
        if not (build.runs and build.runs.examples):
            if not pace.continuous and build.pollers == () and build.queues and not build.pods_down:
                # One look cannot tell an empty list from a server that has just restarted: look twice.
                await asyncio.sleep(pace.probe_deadline.total_seconds())
            return
        # Temporal knows no queues of a version that it has deleted.
        queues = build.workflow_queues or [TaskQueue(build.runs.examples[0].task_queue, QueueType.WORKFLOW)]
        held, answers = {}, {}

        async def probe(queue: TaskQueue) -> None:
            if not (found := build.runs if len(queues) == 1 else await self._runs_on(build, queue)):
                return
            held[queue.name] = found
            if found.examples:
                if not (answer := self._memory.standing_probe(build, queue)):
                    answer = await pollers.probe(self._reading.call, found, pace.probe_deadline)
                    self._memory.note_probe(build, queue, answer)
                answers[queue.name] = answer

        await asyncio.gather(*(probe(queue) for queue in queues if worth_probing(build, queue)))
        self._update(build.version, probes=answers, runs_by_queue=held)

    async def _runs_on(self, build: Build, queue: TaskQueue) -> Runs | None:
        if build.runs and (build.runs.by_queue or not visibility.searchable(build.version)):
            return build.runs.by_queue.get(queue.name, Runs(0))
        query = f"{visibility.pinned_to(build.version)} AND TaskQueue={visibility.literal(queue.name)}"
        read = self._reading.cached(runs.counted, query, max_age=30)
        return await self._reading.attempt(read, f"pinned runs on {queue}", build.version)

    async def _read_backlog_and_heartbeats(self, build: Build) -> None:
        reading, version = self._reading, build.version
        facts, beats = await asyncio.gather(
            reading.attempt(reading.cached(_with_backlog, version, max_age=8), "waiting work", version),
            reading.attempt(
                reading.cached(pollers.read_heartbeats, max_age=8, urgent=True), "heartbeats", version
            ),
        )
        own = tuple(beat for beat in beats or () if beat.version == version)
        if own:
            self._memory.heartbeating.add(version)
        self._update(
            version,
            backlog=facts.backlog if facts else Unread.FAILED,
            heartbeats=Unread.FAILED if beats is None else own,
            # Heartbeats that have stopped for every worker may have been switched off on the server.
            sends_heartbeats=bool(beats) and version in self._memory.heartbeating,
        )

    async def _find_unregistered_workers(self) -> None:
        """A target that never registered has no queues on record, but its heartbeats may name them."""
        waiting = {
            b.version.build_id for b in self.builds.values() if b.version in self._targets and b.queues == ()
        }
        if waiting:
            read = self._reading.cached(pollers.read_heartbeats, max_age=30)
            beats = await self._reading.attempt(read, "heartbeats", checks=()) or ()
            named = {
                TaskQueue(b.queue, kind)
                for b in beats
                if b.version and b.version.build_id in waiting
                for kind in QueueType
            }
            await self._read_pollers(named - self._polled.keys())

    async def _find_oldest(self, build: Build) -> None:
        if build.runs and not build.runs.has_oldest and visibility.searchable(build.version):
            read = self._reading.cached(runs.with_oldest, visibility.pinned_to(build.version), max_age=60)
            if found := await self._reading.attempt(read, "oldest run", build.version, checks=()):
                self._update(build.version, runs=replace(found, count=build.runs.count))


async def read_build(
    call: Calls, version: Version, pace: Cadence = ONCE, cluster: ClusterState | None = None
) -> Build:
    """One build as `check` would see it. Raises Unreadable if a part cannot be read."""
    await pollers.set_clock(call)
    reading = one_look(call, pace, cluster)
    reader = BuildReader(reading, Memory(), {version: await deployments.describe_version(call, version)})
    await reader.read_one(version)
    if reading.gaps:
        raise Unreadable(f"{reading.gaps[0].subject}: {reading.gaps[0].cause}")
    return reader.builds[version]


def as_described(build: Build, own: VersionFacts) -> Build:
    """Add what the version says of itself to what its deployment said of it."""
    if build.status is Status.DRAINING and own.status is Status.DRAINED:
        # Server 1.31 can lose this news on its way to the deployment, and the controller then waits for ever.
        return replace(build, queues=own.queues, status=own.status, since=own.since)
    unlisted = build.status in (Status.UNKNOWN, Status.NOT_REGISTERED)
    return replace(build, queues=own.queues, status=own.status if unlisted else build.status)


async def _with_backlog(call: Calls, version: Version) -> VersionFacts:
    return await deployments.describe_version(call, version, backlog=True)
