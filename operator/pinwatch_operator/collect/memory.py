"""What only watching a namespace over time can tell."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.snapshot.temporal import Build, Poller, Probe, TaskQueue

# A pod that is being deleted may poll for a moment longer.
_LAST_POLL = timedelta(seconds=10)
# The server keeps a poller for five minutes, so one that vanishes sooner was lost in a restart.
_SURELY_LISTED = timedelta(minutes=4)
_PROBE_STANDS = timedelta(seconds=20)


class _Probed(NamedTuple):
    answer: Probe
    build: Build


@dataclass
class Memory:
    server_back: datetime | None = None  # When it first answered after failing to.
    crowded: set[Version] = field(default_factory=set)  # Doubtful builds with more runs than a page holds.
    heartbeating: set[Version] = field(default_factory=set)
    _last_scan: datetime | None = None
    _last_polls: dict[Version, datetime] = field(default_factory=dict)
    _vanished: dict[Version, datetime] = field(default_factory=dict)
    _podless_since: dict[Version, datetime] = field(default_factory=dict)
    _probes: dict[tuple[Version, TaskQueue], _Probed] = field(default_factory=dict)

    def since_server_restart(self, build: Build, listed: Iterable[Poller] = ()) -> timedelta:
        """`listed` is everyone on the build's queues. If an earlier poll is still there, nothing was lost."""
        last_poll = self._last_polls.get(build.version)
        list_survived = any(self._last_scan and poller.last_poll < self._last_scan for poller in listed)
        if not (build.pollers or list_survived) and last_poll and build.seen - last_poll < _SURELY_LISTED:
            self._vanished[build.version] = build.seen
        restarts = filter(None, (self.server_back, self._vanished.get(build.version)))
        return min((build.seen - moment for moment in restarts), default=timedelta.max)

    def polled_without_pods(self, build: Build) -> bool:
        last_poll, since = build.last_poll(), self._podless_since.get(build.version)
        return bool(last_poll and since and last_poll > since + _LAST_POLL)

    def note_probe(self, build: Build, queue: TaskQueue, answer: Probe) -> None:
        self._probes[build.version, queue] = _Probed(answer, build)

    def standing_probe(self, build: Build, queue: TaskQueue) -> Probe | None:
        """The last probe's answer, while it holds. A failed probe is slow, and would slow every scan."""
        if (build.version, queue) not in self._probes:
            return None
        answer, then = self._probes[build.version, queue]
        if build.last_poll(queue) != then.last_poll(queue) or build.pods_down != then.pods_down:
            return None
        # A worker that comes back polls first, so silence needs no second probe until it is broken.
        settled = answer is Probe.NO_POLLER or (answer is Probe.NO_ANSWER and build.pods_down)
        return answer if settled or build.seen - then.seen < _PROBE_STANDS else None

    def note(self, builds: Collection[Build]) -> None:
        versions = {build.version for build in builds}
        self._vanished = {version: when for version, when in self._vanished.items() if version in versions}
        self._probes = {key: probed for key, probed in self._probes.items() if key[0] in versions}
        self.heartbeating &= versions
        self._last_scan = min((build.seen for build in builds), default=None)
        self._last_polls = {build.version: last for build in builds if (last := build.last_poll())}
        self._podless_since = {
            build.version: self._podless_since.get(build.version, build.seen)
            for build in builds
            if build.workload and not build.workload.pods
        }
