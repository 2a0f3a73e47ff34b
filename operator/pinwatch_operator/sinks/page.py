"""The status page: findings, with links, and each deployment's versions and rollout."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import groupby
from urllib.parse import quote

import jinja2

from pinwatch_core.findings import Finding, Severity
from pinwatch_core.text import span
from pinwatch_operator.access import Endpoint
from pinwatch_operator.assessment import identity
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.sinks.published import Published
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Managed
from pinwatch_operator.snapshot.temporal import Build, Status
from pinwatch_operator.summary import COLUMNS, release_note, version_rows

_TEMPLATES = jinja2.Environment(loader=jinja2.PackageLoader("pinwatch_operator.sinks", "."), autoescape=True)
_CLOUD_HOSTS = (".tmprl.cloud", ".api.temporal.io")


@dataclass(frozen=True)
class Links:
    runbook_url: str = "RUNBOOK.md"
    temporal_ui_url: str = ""

    def runbook(self, check: str) -> str:
        return f"{self.runbook_url}#{check.lower()}"

    def temporal(self, endpoint: Endpoint, *path: str) -> str:
        """Empty where the UI's address is not known."""
        host = endpoint.address.rpartition(":")[0]
        base = self.temporal_ui_url.rstrip("/")
        if not base and host.endswith(_CLOUD_HOSTS):
            base = "https://cloud.temporal.io"
        elif not base and host in ("localhost", "127.0.0.1"):
            base = "http://localhost:8233"  # The development server's.
        return base and "/".join(
            [base, "namespaces", *(quote(part, safe="") for part in (endpoint.namespace, *path))]
        )


def status_page(state: Published, links: Links) -> str:
    template, assessment = _TEMPLATES.get_template("status.html"), state.latest
    if assessment is None:
        return template.render(assessment=None)
    snapshot = assessment.snapshot
    namespaces = {each.endpoint.namespace: each for each in snapshot.namespaces}
    findings = sorted(assessment.findings, key=lambda finding: list(Severity).index(finding.severity))
    rows = groupby(version_rows(snapshot), key=lambda row: (row.namespace, row.deployment))

    def in_temporal(namespace: str | None, *path: str) -> str:
        return links.temporal(namespaces[namespace].endpoint, *path) if namespace in namespaces else ""

    def standing(finding: Finding) -> str:
        since = state.first_seen.get(identity(finding), snapshot.now)
        return f"since {since:%Y-%m-%d %H:%M:%S} UTC ({span(snapshot.now - since)})"

    return template.render(
        assessment=assessment,
        findings=findings,
        flagged={(finding.namespace, finding.deployment, finding.build_id) for finding in findings},
        columns=COLUMNS[2:],
        deployments=[(place, list(versions)) for place, versions in rows],
        runbook=links.runbook,
        in_temporal=in_temporal,
        standing=standing,
        releases=[
            ((namespace.endpoint.namespace, each.new.deployment_name), release_note(each))
            for namespace in snapshot.namespaces
            for each in namespace.comparisons
        ],
        rollouts={each.name: rollout_progress(each, snapshot) for each in snapshot.worker_deployments()},
        at_zero={
            (
                namespace.endpoint.namespace,
                build.version.deployment_name,
                build.version.build_id,
            ): why_zero_is_fine(build, snapshot)
            for namespace, build in snapshot.builds()
        },
    )


def rollout_progress(managed: Managed, snapshot: Snapshot) -> str:
    """Empty if no rollout is under way."""
    target, rollout = managed.resource.status.target_version, managed.resource.spec.rollout
    if not managed.resource.rolling_out:
        return ""
    gates = [gate for gate in target.test_workflows if gate.status != "Completed"]
    if snapshot.halted(managed):
        stage = "it is halted"
    elif target.status == "Ramping":
        share = target.ramp_percentage or 0
        done = [step for step in rollout.steps if step.ramp_percentage <= share]
        stage = f"it takes {share:g}% of new runs" + f", step {len(done)} of {len(rollout.steps)}" * bool(
            done
        )
        if done and target.ramp_last_modified_at:
            left = target.ramp_last_modified_at + done[-1].pause_duration - snapshot.now
            stage += (
                f"; the next step is due in {span(left)}" if left > timedelta() else "; the next step is due"
            )
    elif target.status == "NotRegistered":
        stage = "its workers have not registered yet"
    elif gates:
        stage = f"its gate on queue {gates[0].task_queue} is {gates[0].status}"
    else:
        stage = "it waits to be promoted" + " by hand" * (rollout.strategy == "Manual")
    return f"Rolling out {target.build_id}: {stage}."


def why_zero_is_fine(build: Build, snapshot: Snapshot) -> str:
    """Empty if the build has pods, or if having none is not known to be fine."""
    if not build.workload or build.workload.pods:
        return ""
    if build.scales_from_zero and liveness(build, snapshot.thresholds) is Liveness.ASLEEP:
        return "Zero pods is fine: no work waits, and its autoscaler starts one when some does."
    if build.polled_without_pods or build.answered:
        return "Zero pods is fine: workers outside this cluster serve it."
    if build.runs and not (build.runs.count or build.routed or build.status is Status.NOT_REGISTERED):
        return "Zero pods is fine: it holds no pinned runs and takes no new ones."
    return ""
