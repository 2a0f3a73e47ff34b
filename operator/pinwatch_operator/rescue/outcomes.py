"""How each run's rescue ended, and the report of them all."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.findings import Severity
from pinwatch_core.report import Entry, Report
from pinwatch_core.text import plural
from pinwatch_operator.temporal.runs import Run

Ending = Literal["would-move", "moved", "redirected", "refused", "rolled-back", "closed", "unknown"]
_STRANDED = ("refused", "rolled-back", "unknown")
_EXAMPLES = 5


@dataclass(frozen=True)
class Outcome:
    workflow_id: str
    run_id: str
    outcome: Ending
    message: str
    alarming: bool = False  # It is not stranded, but a person must look.


def ended(run: Run, ending: Ending, message: str, *, alarming: bool = False) -> Outcome:
    return Outcome(run.workflow_id, run.run_id, ending, message, alarming)


def rescue_report(
    outcomes: Sequence[Outcome],
    target: Version,
    *,
    acted: bool,
    journal: Path | None,
    casualty: Outcome | None = None,
) -> Report:
    outcomes = sorted(outcomes, key=lambda outcome: outcome.workflow_id)
    alike: dict[tuple[str, str, bool], list[str]] = defaultdict(list)
    for outcome in outcomes:
        alike[outcome.outcome, outcome.message, outcome.alarming].append(outcome.workflow_id)
    entries = [
        Entry(
            label=ending,
            severity=Severity.CRITICAL if alarming or ending in _STRANDED else Severity.INFO,
            subject=ids[0] if len(ids) == 1 else plural(len(ids), "run"),
            message=message,
            details=[_listed(ids)] if len(ids) > 1 else [],
        )
        for (ending, message, alarming), ids in sorted(
            alike.items(), key=lambda item: item[0][0] in _STRANDED
        )
    ]
    counts = Counter(outcome.outcome for outcome in outcomes)
    tally = ", ".join(f"{count:,} {ending}" for ending, count in counts.most_common())
    summary = (
        f"{plural(len(outcomes), 'run')} for build {target.build_id}: {tally}."
        if tally
        else "No run needs moving."
    )
    if counts["would-move"] and not acted:
        summary += " Nothing was changed; add --yes to move them."
    if casualty:
        summary += (
            f" The rescue stopped at {casualty.workflow_id}. Find out what happened to it before you run the"
            " rescue again, or the next run may go the same way."
        )
    if journal:
        summary += f" Journal: {journal}"
    runs = [{name: value for name, value in vars(o).items() if name != "alarming"} for o in outcomes]
    data: dict[str, object] = {"runs": runs, "target": target.build_id, "journal": journal and str(journal)}
    data["stopped_at"] = casualty and casualty.workflow_id
    return Report(command="rescue", summary=summary, entries=entries, data=data)


def _listed(ids: Sequence[str]) -> str:
    more = f", and {len(ids) - _EXAMPLES:,} more (--format json lists all)" if len(ids) > _EXAMPLES else ""
    return ", ".join(ids[:_EXAMPLES]) + more
