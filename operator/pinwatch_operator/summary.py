"""An assessment as a report: the findings, and a table of versions."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

from pinwatch_core import visibility
from pinwatch_core.report import Report, Table, findings_report
from pinwatch_core.text import plural
from pinwatch_operator.assessment import Assessment
from pinwatch_operator.checks.releases import figures
from pinwatch_operator.evidence import ReleaseVerdict, verdict
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.releases import BuildComparison
from pinwatch_operator.snapshot.temporal import Status, Unread


@dataclass(frozen=True)
class VersionRow:
    """None means not known."""

    namespace: str
    deployment: str
    build_id: str
    status: Status
    ramp: float | None
    ready_pods: int | None
    wanted_pods: int | None
    pollers: int | None
    runs: int | None

    def cells(self) -> list[str]:
        def shown(value: int | None) -> str:
            return "?" if value is None else f"{value:,}"

        pods = "-" if self.ready_pods is None else f"{self.ready_pods}/{self.wanted_pods}"
        ramp = "-" if self.ramp is None else f"{self.ramp:g}%"
        return [
            self.namespace,
            self.deployment,
            self.build_id,
            self.status,
            ramp,
            pods,
            shown(self.pollers),
            shown(self.runs),
        ]


COLUMNS = ("Namespace", "Deployment", "Build", "Status", "Ramp", "Pods", "Pollers", "Pinned runs")


def version_rows(snapshot: Snapshot) -> Iterator[VersionRow]:
    limits = snapshot.thresholds
    for namespace in snapshot.namespaces:
        identities: dict[object, set[str]] = {}
        for poller in snapshot.polling(each for each in namespace.pollers if each.versioned):
            identities.setdefault(poller.version, set()).add(poller.identity)
        order = sorted(
            namespace.builds.values(), key=lambda b: (b.version.deployment_name, list(Status).index(b.status))
        )
        for build in order:
            verdict, workload = liveness(build, limits), build.workload
            unread = isinstance(build.pollers, Unread) and (build.routed or build.holds_runs)
            gone = verdict in (Liveness.DEAD, Liveness.ASLEEP)  # Dead workers stay on the list for a while.
            yield VersionRow(
                namespace.endpoint.namespace,
                build.version.deployment_name,
                build.version.build_id,
                build.status,
                build.ramp,
                workload.ready if workload else None,
                sum(child.replicas for child in workload.children) if workload else None,
                0 if gone else None if unread else len(identities.get(build.version, ())),
                build.runs.count if build.runs else None,
            )


def release_note(comparison: BuildComparison) -> str:
    opening = {
        ReleaseVerdict.WORSE: "does clearly worse than the build before",
        ReleaseVerdict.NO_WORSE: "shows no sign of doing worse than the build before",
        ReleaseVerdict.TOO_LITTLE_TRAFFIC: "has had too little traffic to tell whether it does worse",
    }[verdict(comparison)]
    return f"{visibility.version_value(comparison.new)} {opening}: {figures(comparison)}"


def check_report(assessment: Assessment) -> Report:
    snapshot = assessment.snapshot
    rows = list(version_rows(snapshot))
    comparisons = [
        (each, verdict(each)) for namespace in snapshot.namespaces for each in namespace.comparisons
    ]
    notices = snapshot.notices + [
        release_note(each)
        for each, told in comparisons
        if each.share and told is ReleaseVerdict.TOO_LITTLE_TRAFFIC
    ]
    report = findings_report(
        "check",
        assessment.findings,
        [gap.unknown for gap in assessment.gaps],
        looked_at=f"{plural(len(rows), 'version')} of "
        f"{plural(len(snapshot.namespaces), 'Temporal namespace')}",
        tables=[Table(COLUMNS, [row.cells() for row in rows])],
        data={
            "versions": [asdict(row) for row in rows],
            "notices": notices,
            "releases": [
                {
                    "deployment": each.new.deployment_name,
                    "build_id": each.new.build_id,
                    "compared_with": each.old.build_id,
                    "verdict": told,
                    "message": release_note(each),
                }
                for each, told in comparisons
            ],
            "waived": [{**finding.to_json(), "reason": reason} for finding, reason in assessment.waived],
        },
    )
    notes = [f"{len(assessment.waived)} waived."] if assessment.waived else []
    if snapshot.cluster is None:
        notes.append("Cluster checks skipped.")
    return replace(report, summary=" ".join([report.summary, *notes, *notices]))
