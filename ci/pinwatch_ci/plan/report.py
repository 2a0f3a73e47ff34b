"""A plan as a report: one change for each effect on each worker, and a finding for each risk."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pinwatch_ci.plan.changes import Effect, Note, WorkerPlan
from pinwatch_ci.plan.compare import Comparison
from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.report import Entry, Report
from pinwatch_core.text import plural
from pinwatch_core.waivers import WAIVER_PREFIX


def plan_report(
    comparison: Comparison, plans: Sequence[WorkerPlan], changed_file: Path | None = None
) -> Report:
    """`changed_file` is one that is known to have changed, so that no effect means it was not looked at."""
    unknown = [Unknown(f"before: {found.subject}", found.cause) for found in comparison.old.unknown]
    unknown += comparison.new.unknown
    if not plans and not unknown:
        unknown.append(Unknown("plan", "found no WorkerDeployment on either side"))
    elif changed_file and not any(plan.notes for plan in plans):
        unknown.append(
            Unknown(str(changed_file), "no worker is rendered from it; give --manifests or --chart")
        )
    entries: list[Entry] = []
    changes, findings = [], []
    for plan in plans:
        for effect, notes in _by_effect(plan):
            message = " ".join(note.message for note in notes)
            risks = [_finding(plan, note) for note in notes if note.risk]
            findings += risks
            if effect is None:
                entries += map(Entry.of, risks)
                continue
            changes.append({"object": plan.title, "effect": effect, "message": message})
            if effect is Effect.UNKNOWN:
                unknown.append(Unknown(plan.title, message))
                continue
            severity = min((risk.severity for risk in risks), key=list(Severity).index, default=Severity.INFO)
            entries.append(
                Entry(
                    label=effect,
                    severity=severity if plan.notes else None,
                    subject=plan.title,
                    message=message,
                    details=list(dict.fromkeys(risk.remedy for risk in risks)),
                )
            )
    open_risks = sum(finding.severity is not Severity.INFO for finding in findings)
    summary = f"{sum(bool(plan.notes) for plan in plans):,} of {plural(len(plans), 'worker')} changed"
    summary += f"; {plural(open_risks, 'risk')} to settle" if open_risks else ""
    summary += f"; {len(unknown):,} marked unknown above, so this plan is incomplete" if unknown else ""
    data = {"changes": changes, "findings": [finding.to_json() for finding in findings]}
    return Report(command="plan", summary=summary + ".", entries=entries, unknown=unknown, data=data)


def _by_effect(plan: WorkerPlan) -> Iterator[tuple[Effect | None, list[Note]]]:
    """Worst first. What has no effect is left out beside something that has one."""
    notes = list(dict.fromkeys(plan.notes))
    effects = [effect for effect in Effect if effect is not Effect.NONE and plan.will(effect)]
    for effect in effects:
        yield effect, [note for note in notes if note.effect is effect]
    if not effects:
        idle = [note for note in notes if note.effect is Effect.NONE]
        yield Effect.NONE, idle or [Note(Effect.NONE, "The controller sees no difference.")]
    yield None, [note for note in notes if note.effect is None]


def _finding(plan: WorkerPlan, note: Note) -> Finding:
    assert note.risk
    remedy = (
        f"{note.risk.remedy} Or accept the risk: annotate {WAIVER_PREFIX}{note.risk.id} with a new reason."
    )
    return Finding(
        check=note.risk.id,
        severity=Severity.INFO if note.acknowledged else note.risk.severity,
        message=note.message,
        remedy=f"Accepted: {note.acknowledged}" if note.acknowledged else remedy,
        deployment=plan.title,
    )
