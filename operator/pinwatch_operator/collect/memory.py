"""What only watching a namespace over time can tell."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.snapshot.temporal import Build, Probe

# How long workers get to reconnect once the server is back.
_RECONNECT = timedelta(seconds=30)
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
    _last_polls: dict[Version, datetime] = field(default_factory=dict)
    _vanished: dict[Version, datetime] = field(default_factory=dict)
    _podless_since: dict[Version, datetime] = field(default_factory=dict)
    _probes: dict[Version, _Probed] = field(default_factory=dict)

    def server_just_back(self, build: Build) -> bool:
        last_poll = self._last_polls.get(build.version)
        if build.pollers:
            self._vanished.pop(build.version, None)
        elif last_poll and build.seen - last_poll < _SURELY_LISTED:
            self._vanished.setdefault(build.version, build.seen)
        restarts = (self.server_back, self._vanished.get(build.version))
        return any(moment and build.seen - moment < _RECONNECT for moment in restarts)

    def polled_without_pods(self, build: Build) -> bool:
        last_poll, since = build.last_poll(), self._podless_since.get(build.version)
        return bool(last_poll and since and last_poll > since + _LAST_POLL)

    def note_probe(self, build: Build, answer: Probe) -> None:
        self._probes[build.version] = _Probed(answer, build)

    def standing_probe(self, build: Build) -> Probe | None:
        """The last probe's answer, while it holds. A failed probe is slow, and would slow every scan."""
        if build.version not in self._probes:
            return None
        answer, then = self._probes[build.version]
        if build.last_poll() != then.last_poll() or build.pods_down != then.pods_down:
            return None
        # A worker that comes back polls first, so silence needs no second probe until it is broken.
        settled = answer is Probe.NO_POLLER or (answer is Probe.NO_ANSWER and build.pods_down)
        return answer if settled or build.seen - then.seen < _PROBE_STANDS else None

    def note(self, builds: Collection[Build]) -> None:
        versions = {build.version for build in builds}
        self._vanished = {version: when for version, when in self._vanished.items() if version in versions}
        self._probes = {version: probed for version, probed in self._probes.items() if version in versions}
        self._last_polls = {build.version: last for build in builds if (last := build.last_poll())}
        self._podless_since = {
            build.version: self._podless_since.get(build.version, build.seen)
            for build in builds
            if build.workload and not build.workload.pods
        }
