"""Read the cluster, listing afresh each time: an index can miss a deletion while its watch is down."""

import asyncio
import contextlib
import itertools
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from http import HTTPStatus
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.envconfig import ClientConfigProfile

from pinwatch_core.kube import Kube, KubeError, Object
from pinwatch_core.manifests import RENAMED_KINDS, ConnectionSpec, WorkerDeployment
from pinwatch_core.pod_template import ConfigReference
from pinwatch_operator.access import ClusterScope, Endpoint
from pinwatch_operator.collect.cache import Cache
from pinwatch_operator.collect.credentials import profile_for
from pinwatch_operator.collect.listing import Listing
from pinwatch_operator.collect.workloads import VERSIONED, child_of, pod_of, version_of, workloads
from pinwatch_operator.ids import CheckId
from pinwatch_operator.kube_name import KubeName
from pinwatch_operator.manager_identity import controller_namespace
from pinwatch_operator.records import RECORD_LABEL, Record
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import (
    ClusterState,
    Managed,
    OldObject,
    PodState,
    Workload,
    known_manifests,
)
from pinwatch_operator.temporal.calls import Unreadable
from pinwatch_operator.thresholds import Thresholds
from pinwatch_worker.errors import PinwatchError


class ClusterReader:
    def __init__(self, kube: Kube, scope: ClusterScope, limits: Thresholds, *, continuous: bool) -> None:
        self._kube, self._scope = kube, scope
        self._cache = Cache(background=continuous)
        self._gaps: list[Gap] = []
        self._autoscalers: list[Object] = []
        self._autoscalers_due = 0.0
        self._children = Listing("Deployment", VERSIONED, lambda each: (version_of(each), child_of(each)))
        self._pods = Listing(
            "Pod",
            VERSIONED,
            lambda pod: (version_of(pod), pod_of(pod, kube.now(), limits.start_grace)),
            lasting=lambda made: not made[1] or made[1].state is not PodState.STARTING,
        )
        self._revisions = Listing("ControllerRevision", RECORD_LABEL, _dated_record)

    async def profile(
        self,
        ways: Sequence[tuple[str, Mapping[str, Any]]],
        namespace: str,
        through: ClientConfigProfile | None,
    ) -> ClientConfigProfile:
        """From the first of these Connections whose Secrets may be read."""
        for kube_namespace, connection in ways[:-1]:
            with contextlib.suppress(PinwatchError):
                return await profile_for(self._kube, kube_namespace, connection, namespace, through)
        return await profile_for(self._kube, *ways[-1], namespace, through)

    async def read(self) -> tuple[ClusterState, list[Gap]]:
        """Raises KubeError if the essentials cannot be listed."""
        self._gaps = []
        # One after another, since each answer is held whole while it is read.
        resources, connections = await self._list("WorkerDeployment"), await self._list("Connection")
        records = await self._records()
        children, pods = await self._by_version(self._children), await self._by_version(self._pods)
        managed, passed_over = await self._managed(resources, connections)
        # An autoscaler's floor matters at once for a Deployment at zero, and otherwise hardly changes.
        idle = any(child.replicas == 0 for each in children.values() for child in each)
        if idle or time.monotonic() > self._autoscalers_due:
            self._autoscalers = await self._read_autoscalers()
        running = workloads(children, pods, self._autoscalers)
        running, old_objects, uids = await asyncio.gather(
            self._with_missing_config(running, records),
            self._old_objects(),
            self._controller_uids(managed.values()),
        )
        self._cache.sweep()
        state = ClusterState(
            scope=self._scope.namespaces,
            managed=managed,
            passed_over=frozenset(passed_over),
            workloads=running,
            records=records,
            old_objects=old_objects,
            controller=self._scope.controller,
            namespace_uids=uids,
        )
        return state, self._gaps

    def _note_gap(self, subject: str, cause: object, **reach: Any) -> None:
        self._gaps.append(Gap(subject=subject, cause=str(cause), **reach))

    async def _list(self, kind: str) -> list[Object]:
        return await self._kube.list(kind, self._scope.namespaces)

    async def _by_version[T](self, listing: Listing[tuple[Version, T | None]]) -> dict[Version, list[T]]:
        found = defaultdict(list)
        for version, kept in await listing.read(self._kube, self._scope.namespaces):
            if kept:
                found[version].append(kept)
        return found

    async def _list_if_installed(self, kind: str, checks: Iterable[str]) -> list[Object]:
        try:
            return await self._list(kind)
        except KubeError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                self._note_gap(f"{kind} objects", error, checks=tuple(checks))
            return []

    async def _read_autoscalers(self) -> list[Object]:
        kinds, gaps = ("HorizontalPodAutoscaler", "ScaledObject"), len(self._gaps)
        found = [
            i for kind in kinds for i in await self._list_if_installed(kind, [CheckId.AUTOSCALER_CONFLICT])
        ]
        self._autoscalers_due = time.monotonic() + (30 if len(self._gaps) == gaps else 0)
        return found

    async def _old_objects(self) -> tuple[OldObject, ...]:
        listed = {k: await self._list_if_installed(k, [CheckId.DEPRECATED_KIND]) for k in RENAMED_KINDS}
        return tuple(
            OldObject(kind, KubeName.of(item), item["metadata"].get("annotations") or {})
            for kind, items in listed.items()
            for item in items
        )

    async def _records(self) -> tuple[Record, ...]:
        """Oldest first."""
        dated = sorted(
            await self._revisions.read(self._kube, self._scope.namespaces), key=lambda each: each[0]
        )
        self._gaps += [gap for _, gap in dated if isinstance(gap, Gap)]
        return tuple(record for _, record in dated if isinstance(record, Record))

    async def _managed(
        self, resources: list[Object], connections: list[Object]
    ) -> tuple[dict[str, Managed], set[str]]:
        specs = {KubeName.of(each): each.get("spec") or {} for each in connections}
        managed, passed_over = {}, set()
        for item in resources:
            name = str(KubeName.of(item))
            try:
                variants = WorkerDeployment.by_group(item)
            except PinwatchError as error:
                passed_over.add(name)
                self._note_gap(f"WorkerDeployment {name}", f"unknown shape: {error}", deployment=name)
                continue
            resource = next(iter(variants.values()))
            groups = {group: each.spec for group, each in variants.items() if group}
            wanted = self._scope.temporal_namespaces
            if wanted and resource.spec.worker_options.temporal_namespace not in wanted:
                passed_over.add(name)
                continue
            try:
                spec = await self._connection(resource, specs)
                endpoint = Endpoint(
                    ConnectionSpec.parse(spec).host_port, resource.spec.worker_options.temporal_namespace
                )
                managed[name] = Managed(resource, endpoint, spec, groups)
            except PinwatchError as error:
                managed[name] = Managed(resource, groups=groups)
                self._note_gap(f"the Connection of {name}", error, deployment=name)
        return managed, passed_over

    async def _connection(self, resource: WorkerDeployment, specs: dict[KubeName, Object]) -> Object:
        reference = resource.spec.worker_options.connection_ref
        if reference.kind == "ClusterConnection":
            found = await self._kube.get(reference.kind, "", reference.name)
            spec = found and found.get("spec")
        else:
            name = KubeName(resource.metadata.namespace, reference.name)
            spec = specs.get(name) if reference.kind == "Connection" else None
        if spec is None:
            raise PinwatchError(f"there is no {reference.kind} named {reference.name}")
        return spec

    async def _with_missing_config(
        self, running: dict[Version, Workload], records: tuple[Record, ...]
    ) -> dict[Version, Workload]:
        needs = {
            version: sorted({reference for manifest in by_group.values() for reference in manifest.needs})
            for version, by_group in known_manifests(records, running).items()
        }

        async def check(version: Version) -> None:
            gone = await asyncio.gather(*(self._is_gone(version, reference) for reference in needs[version]))
            missing = tuple(itertools.compress(needs[version], gone))
            running[version] = replace(running[version], missing_config=missing)

        running |= {version: Workload() for version in needs if version not in running}
        await asyncio.gather(*map(check, filter(needs.get, needs)))
        return running

    async def _is_gone(self, version: Version, reference: ConfigReference) -> bool:
        key = (reference.kind, KubeName.parse(version.deployment_name).namespace, reference.name)

        async def look() -> bool:
            try:
                return await self._kube.get(*key) is None
            except KubeError as error:
                # Secrets are checked only where they were granted.
                if reference.kind == "Secret" and error.status == HTTPStatus.FORBIDDEN:
                    return False
                raise Unreadable(str(error)) from error

        try:
            return await self._cache.get(key, look, max_age=20)
        except Unreadable as error:
            subject = f"{reference.kind} {key[1]}/{reference.name}"
            self._note_gap(
                subject, error, deployment=version.deployment_name, checks=(CheckId.CANNOT_RESTART,)
            )
            return False

    async def _controller_uids(self, managed: Iterable[Managed]) -> dict[str, str | None]:
        identities = {item.resource.status.manager_identity for item in managed}
        uids: dict[str, str | None] = {}
        for name in {controller_namespace(identity, self._scope.controller) for identity in identities}:
            if name:
                try:
                    found = await self._kube.get("Namespace", "", name)
                    uids[name] = found["metadata"]["uid"] if found else None
                except KubeError as error:
                    subject = f"the controller's namespace {name}"
                    self._note_gap(subject, error, checks=(CheckId.IDENTITY_MISMATCH,))
        return uids


def _dated_record(revision: Object) -> tuple[str, Record | Gap]:
    created = revision["metadata"]["creationTimestamp"]
    try:
        return created, Record.from_revision(revision)
    except PinwatchError as error:
        return created, Gap(subject=f"record {KubeName.of(revision)}", cause=str(error), checks=())
