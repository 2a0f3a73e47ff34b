"""Write records as Deployments and WorkerDeployments appear, and drop each once no run can need it."""

import contextlib
from collections.abc import Iterator
from datetime import datetime
from http import HTTPStatus

from pinwatch_core.kube import Kube, KubeError
from pinwatch_operator.assessment import Assessment
from pinwatch_operator.ids import CheckId
from pinwatch_operator.records import Record
from pinwatch_operator.snapshot import Gap
from pinwatch_operator.snapshot.cluster import ClusterState


def wanted_records(cluster: ClusterState) -> Iterator[Record]:
    for managed in cluster.managed.values():
        if managed.connection:
            yield Record(
                deployment=managed.name, temporal_namespace=managed.namespace, connection=managed.connection
            )
    for version, workload in cluster.workloads.items():
        owner = cluster.managed.get(version.deployment_name)
        # A Deployment may be deleted at any moment, so it is recorded before it holds any run.
        for child in workload.children:
            if not child.restored and (
                namespace := child.manifest.temporal_namespace or (owner and owner.namespace)
            ):
                yield Record(
                    deployment=version.deployment_name,
                    temporal_namespace=namespace,
                    build_id=version.build_id,
                    manifest=child.manifest,
                )


def is_needed(record: Record, assessment: Assessment, cluster: ClusterState) -> bool:
    """For a record whose object is gone. Any doubt keeps it."""
    namespaces = [
        n for n in assessment.snapshot.namespaces if n.endpoint.namespace == record.temporal_namespace
    ]
    doubted = any(
        gap.reaches(CheckId.ORPHANED, record.temporal_namespace, record.deployment) for gap in assessment.gaps
    )
    if doubted or not namespaces:
        return True
    builds = [
        b for n in namespaces for b in n.builds_of(record.deployment) if record.version in (None, b.version)
    ]
    if any(b.routed or not b.runs or b.holds_runs or (b.workload and b.workload.children) for b in builds):
        return True
    # A version's record can only be judged while its namespace is watched.
    place = (record.deployment, record.temporal_namespace)
    return record.version is None and any(
        other.version and other.subject[:2] == place for other in cluster.records
    )


class Recorder:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._unneeded_since: dict[str, datetime] = {}
        self.gaps: tuple[Gap, ...] = ()  # A record that cannot be written is a restore that cannot be made.

    async def publish(self, assessment: Assessment) -> None:
        snapshot, cluster = assessment.snapshot, assessment.snapshot.cluster
        if cluster is None or cluster.stale:
            return
        wanted = {record.subject: record for record in wanted_records(cluster)}
        stored = {record.subject for record in cluster.records if wanted.get(record.subject) == record}
        failures = {}
        for record in wanted.values():
            if record.subject not in stored and (cause := await self._write(record)):
                failures[record.deployment] = cause
        self.gaps = tuple(
            Gap(subject=f"the records of {name}", cause=why, checks=()) for name, why in failures.items()
        )

        unneeded = [
            r for r in cluster.records if r.subject not in wanted and not is_needed(r, assessment, cluster)
        ]
        self._unneeded_since = {r.name: self._unneeded_since.get(r.name, snapshot.now) for r in unneeded}
        expired = [
            r
            for r in unneeded
            if snapshot.now - self._unneeded_since[r.name] > snapshot.thresholds.record_kept_for
        ]
        # An old record goes only once a scan has seen its replacement stored.
        replaced = [r for r in cluster.records if r.subject in stored and wanted[r.subject] != r]
        for record in (*expired, *replaced):
            with contextlib.suppress(KubeError):  # The next scan tries again.
                await self._kube.delete("ControllerRevision", record.kube_namespace, record.name)

    async def _write(self, record: Record) -> str | None:
        try:
            await self._kube.create(record.to_revision())
        except KubeError as error:
            return None if error.status == HTTPStatus.CONFLICT else str(error)
        return None
