"""Decide: run every check over a snapshot, and keep what a failed read may not clear."""

import contextlib
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.findings import Check, Finding
from pinwatch_core.waivers import waiver
from pinwatch_operator.checks.catalogue import CHECKS
from pinwatch_operator.checks.commands import with_access
from pinwatch_operator.checks.symptom import Symptom
from pinwatch_operator.ids import CheckId
from pinwatch_operator.liveness import Liveness, liveness, queues_that_are, work_waits
from pinwatch_operator.snapshot import Gap, Snapshot
from pinwatch_operator.snapshot.temporal import Build, Status, Unread

_RESTS_ON_LIVENESS = (
    CheckId.ORPHANED,
    CheckId.CURRENT_NOT_POLLING,
    CheckId.SCHEDULE_BLOCKED,
    CheckId.QUEUE_NOT_SERVED,
    CheckId.BUSY_OR_DEAD,
)


@dataclass(frozen=True)
class Assessment:
    snapshot: Snapshot
    findings: tuple[Finding, ...]
    waived: tuple[tuple[Finding, str], ...]  # With the reason given.
    gaps: tuple[Gap, ...]


def identity(finding: Finding) -> tuple[str | None, ...]:
    """What stays the same while a finding lasts."""
    return finding.check, finding.namespace, finding.deployment, finding.build_id, finding.subject


def assess(snapshot: Snapshot, previous: Iterable[Finding] = ()) -> Assessment:
    gaps, fresh = list(snapshot.gaps), []
    with _as_unknown(gaps, "whether builds have workers", _RESTS_ON_LIVENESS):
        gaps += _doubts(snapshot)
    for check in CHECKS:
        with _as_unknown(gaps, f"the check {check.id}", (check.id,)):
            for symptom in check.find(snapshot):
                fresh.append(_finding(snapshot, check, symptom))
    kept = [finding for finding in previous if any(gap.covers(finding) for gap in gaps)]
    found = {
        identity(finding): finding
        for finding in (*kept, *fresh)
        if snapshot.only in (None, finding.deployment)
    }
    reasons = [(finding, _waiver(snapshot, finding)) for finding in found.values()]
    return Assessment(
        snapshot,
        findings=tuple(finding for finding, reason in reasons if reason is None),
        waived=tuple((finding, reason) for finding, reason in reasons if reason),
        gaps=tuple(gap for gap in gaps if snapshot.only is None or gap.deployment in (None, snapshot.only)),
    )


@contextlib.contextmanager
def _as_unknown(gaps: list[Gap], subject: str, checks: tuple[str, ...]) -> Iterator[None]:
    """A fault in one check must not hide what the others find."""
    try:
        yield
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        cause = f"a fault in pinwatch, which you may report: {error!r} in {place.name}, line {place.lineno}"
        gaps.append(Gap(subject=subject, cause=cause, checks=checks))


def _finding(snapshot: Snapshot, check: Check, symptom: Symptom) -> Finding:
    about, runs = symptom.about, symptom.runs
    finding = check.found(
        symptom.message,
        commands=tuple(
            with_access(command, snapshot.access, kube=bool(snapshot.cluster)) for command in symptom.commands
        ),
        cause=symptom.cause,
        namespace=symptom.namespace,
        subject=symptom.subject,
        runs=runs.count if runs else None,
        examples=tuple(run.workflow_id for run in runs.examples) if runs else (),
    )
    if isinstance(about, Version):
        return replace(finding, deployment=about.deployment_name, build_id=about.build_id)
    return replace(finding, deployment=about)


def _doubts(snapshot: Snapshot) -> Iterator[Gap]:
    """Builds that matter, and of which the signs say neither alive nor dead."""
    for namespace, build in snapshot.builds():
        matters = build.routed or build.holds_runs or build.status is Status.UNKNOWN
        unsure = queues_that_are(Liveness.UNSURE, build, snapshot.thresholds)
        waits = any(work_waits(build, queue) for queue in unsure)
        if matters and (waits or liveness(build, snapshot.thresholds) is Liveness.UNSURE):
            version = build.version
            yield Gap(
                subject=f"whether {version.deployment_name}:{version.build_id} has workers",
                cause=why_unsure(build),
                namespace=namespace.endpoint.namespace,
                deployment=version.deployment_name,
                build_id=version.build_id,
                checks=_RESTS_ON_LIVENESS,
            )


def why_unsure(build: Build) -> str:
    if isinstance(build.pollers, Unread) or (build.scales_from_zero and isinstance(build.backlog, Unread)):
        return "its task queues could not be read"
    if build.pods_starting:
        return "its pods are starting"
    if build.server_just_back:
        return "Temporal has just restarted, and workers may still be reconnecting"
    if build.heartbeats is Unread.FAILED:
        return "its heartbeats could not be read"
    return "it polled recently but did not answer a probe; look again in half a minute"


def _waiver(snapshot: Snapshot, finding: Finding) -> str | None:
    """On the WorkerDeployment for all its builds, on one build's Deployment, or on the deprecated object."""
    cluster, name = snapshot.cluster, finding.deployment
    if cluster is None or name is None:
        return None
    places: list[Mapping[str, str]] = [
        old.annotations
        for old in cluster.old_objects
        if (str(old.place), old.kind) == (name, finding.subject)
    ]
    if managed := cluster.managed.get(name):
        places.append(managed.resource.metadata.annotations)
    if finding.build_id and (workload := cluster.workloads.get(Version(name, finding.build_id))):
        places += [child.annotations for child in workload.children]
    return next(filter(None, (waiver(annotations, finding.check) for annotations in places)), None)
