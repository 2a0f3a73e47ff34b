"""The scan that `check` runs once and the operator runs for ever: observe everything, into one snapshot."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from temporalio.envconfig import ClientConfigProfile

from pinwatch_operator.access import Access, ClusterScope, Endpoint
from pinwatch_operator.collect.namespace import NamespaceReader
from pinwatch_operator.collect.pace import ONCE, Cadence
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.sight import Sight
from pinwatch_operator.snapshot import Gap, Snapshot
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.snapshot.namespace import NamespaceState
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.connection import connect_to
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.runtime import quiet_runtime
lazy from pinwatch_core.kube import open_cluster
lazy from pinwatch_operator.collect.cluster import ClusterReader

logger = logging.getLogger(__name__)


class Scanner:
    def __init__(
        self,
        access: Access,
        limits: Thresholds,
        pace: Cadence = ONCE,
        cluster: ClusterReader | None = None,
        only: str | None = None,
    ) -> None:
        self._access, self._limits, self._pace, self._cluster = access, limits, pace, cluster
        self._only = only
        self._runtime = quiet_runtime()
        self._last_cluster: ClusterState | None = None
        self._connected_with: dict[Endpoint, object] = {}
        self.readers: dict[Endpoint, NamespaceReader] = {}

    async def scan(self) -> Snapshot:
        cluster, gaps = await self._read_cluster()
        routes = self._routes(cluster)
        for endpoint in self.readers.keys() - routes.keys():
            self.readers.pop(endpoint).close()
            del self._connected_with[endpoint]
        results = await asyncio.gather(
            *(self._read(endpoint, ways, cluster) for endpoint, ways in routes.items())
        )
        return Snapshot(
            now=max((reader.call.clock.now() for reader in self.readers.values()), default=datetime.now(UTC)),
            only=self._only,
            thresholds=self._limits,
            access=self._printed_access,
            namespaces=tuple(state for state, _ in results if state),
            cluster=cluster,
            gaps=tuple(dict.fromkeys([*gaps, *(gap for _, missed in results for gap in missed)])),
        )

    async def sight(self) -> Sight:
        """The cluster and a way to each Temporal namespace, for a command that reads only a little."""
        cluster, gaps = await self._read_cluster()
        if self._cluster and not cluster:
            raise PinwatchError(gaps[0].cause)
        failures = []
        for endpoint, ways in self._routes(cluster).items():
            try:
                await self._connect(endpoint, await self._profile(endpoint, ways))
            except PinwatchError as error:
                failures.append(f"{endpoint.namespace}: {error}")
        return Sight(
            self._printed_access, cluster, [reader.call for reader in self.readers.values()], failures
        )

    @property
    def _printed_access(self) -> Access:
        """Spelled out, so that a printed command also works in a shell that lacks this one's variables."""
        return self._access if self._cluster else replace(self._access, address=self._access.local().address)

    async def _read_cluster(self) -> tuple[ClusterState | None, list[Gap]]:
        if self._cluster is None:
            return None, []
        try:
            state, gaps = await self._cluster.read()
        except PinwatchError as error:
            last = self._last_cluster and replace(self._last_cluster, stale=True)
            return last, [Gap(subject="the cluster", cause=str(error))]
        through = self._access.through
        self._last_cluster = state.reached_at(str(through.address)) if through else state
        return self._last_cluster, gaps

    def _routes(self, cluster: ClusterState | None) -> dict[Endpoint, list[tuple[str, Mapping[str, Any]]]]:
        """Each Temporal namespace to read, with the Connections that lead there, if any."""
        routes = defaultdict(list)
        wanted = self._access.namespaces
        for endpoint, kube_namespace, connection in cluster.connections(self._only) if cluster else ():
            if not wanted or endpoint.namespace in wanted:
                routes[endpoint].append((kube_namespace, connection))
        unnamed = [] if self._cluster and (routes or not self._access.through) else [None]
        for namespace in wanted or unnamed:
            if not any(endpoint.namespace == namespace for endpoint in routes):
                local = self._access.local(namespace)
                routes[Endpoint(str(local.address), str(local.namespace))] = []
        return routes

    async def _read(
        self, endpoint: Endpoint, ways: Sequence[tuple[str, Mapping[str, Any]]], cluster: ClusterState | None
    ) -> tuple[NamespaceState | None, list[Gap]]:
        subject = f"Temporal namespace {endpoint.namespace} at {endpoint.address}"
        try:
            # While the API server is away, so are its Secrets; the connection already made still works.
            if not (cluster and cluster.stale and endpoint in self.readers):
                await self._connect(endpoint, await self._profile(endpoint, ways))
            return await self.readers[endpoint].read(cluster)
        except (PinwatchError, OSError) as error:
            return None, [Gap(subject=subject, cause=str(error), namespace=endpoint.namespace)]
        except Exception as error:
            # One namespace with something unforeseen in it must not blind the scan to the others.
            logger.exception("cannot read %s", subject)
            return None, [Gap(subject=subject, cause=repr(error), namespace=endpoint.namespace)]

    async def _profile(
        self, endpoint: Endpoint, ways: Sequence[tuple[str, Mapping[str, Any]]]
    ) -> ClientConfigProfile:
        if self._cluster and ways:
            return await self._cluster.profile(ways, endpoint.namespace, self._access.through)
        return self._access.local(endpoint.namespace)

    async def _connect(self, endpoint: Endpoint, profile: ClientConfigProfile) -> None:
        """Credentials are read on every scan, and a rotation makes a new connection."""
        settings = profile.to_client_connect_config()
        if self._connected_with.get(endpoint) == settings:
            return
        client = await connect_to(profile, lazy=True, runtime=self._runtime)
        self._connected_with[endpoint] = settings
        if endpoint in self.readers:
            self.readers[endpoint].call.client = client
        else:
            self.readers[endpoint] = NamespaceReader(endpoint, client, self._pace, self._limits, self._only)


@contextlib.asynccontextmanager
async def one_scan(
    access: Access, limits: Thresholds, scope: ClusterScope | None, only: str | None
) -> AsyncIterator[Scanner]:
    """A scanner for a command. Without a `scope` it reads Temporal alone."""
    if scope is None:
        yield Scanner(access, limits, only=only)
        return
    if only and not scope.namespaces and (place := KubeName.parse(only)).name:
        scope = replace(scope, namespaces=(place.namespace,))
    async with open_cluster(access.context) as kube:
        yield Scanner(access, limits, cluster=ClusterReader(kube, scope, limits, continuous=False), only=only)
