"""One pass over one Temporal namespace: what its collectors share, and where they note what they missed."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.access import Endpoint
from pinwatch_operator.collect.cache import Cache
from pinwatch_operator.collect.pace import ONCE, Cadence
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import ClusterState, Managed
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.thresholds import Thresholds


@dataclass
class Reading:
    endpoint: Endpoint
    call: Calls
    cache: Cache
    pace: Cadence
    limits: Thresholds
    cluster: ClusterState | None
    only: str | None = None  # The one deployment that was asked about.
    gaps: list[Gap] = field(default_factory=list)

    def now(self) -> datetime:
        return self.call.clock.now()

    @property
    def managed(self) -> list[Managed]:
        everyone = self.cluster.managed.values() if self.cluster else ()
        return [
            managed
            for managed in everyone
            if managed.endpoint == self.endpoint and self.only in (None, managed.name)
        ]

    @property
    def for_later(self) -> Reading:
        """For a read that may outlast the scan, and must not keep the scan's cluster in memory."""
        return replace(self, cluster=None)

    async def cached[T](self, read: Callable[..., Awaitable[T]], *arguments: Any, **keeping: Any) -> T:
        """`read(call, *arguments)`, remembered as `Cache.get` is told by `keeping`."""
        return await self.cache.get((read, *arguments), partial(read, self.call, *arguments), **keeping)

    async def attempt[T](
        self,
        read: Awaitable[T],
        what: str,
        about: Version | str | None = None,
        checks: Iterable[str] | None = None,
    ) -> T | None:
        """None, and a gap, if it fails. `about` (a version or a deployment) and `checks` narrow the doubt."""
        try:
            return await read
        except Unreadable as error:
            self.note_gap(what, str(error), about, checks)
            return None

    def note_gap(
        self, what: str, cause: str, about: Version | str | None = None, checks: Iterable[str] | None = None
    ) -> None:
        deployment, build_id = (
            (about.deployment_name, about.build_id) if isinstance(about, Version) else (about, None)
        )
        owner = ":".join(filter(None, (deployment, build_id)))
        place = f"Temporal namespace {self.endpoint.namespace} at {self.endpoint.address}"
        self.gaps.append(
            Gap(
                subject=f"{what} of {owner} in {place}" if owner else f"{what} of {place}",
                cause=cause,
                namespace=self.endpoint.namespace,
                deployment=deployment,
                build_id=build_id,
                checks=None if checks is None else tuple(checks),
            )
        )


def one_look(call: Calls, pace: Cadence = ONCE, cluster: ClusterState | None = None) -> Reading:
    """For a command that reads one thing, outside any scan."""
    return Reading(call.endpoint, call, Cache(background=False), pace, Thresholds(), cluster)
