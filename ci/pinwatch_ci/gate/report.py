"""The replay gate's results, as a report."""

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from pinwatch_ci.corpus.index import Fixture
from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.report import Entry, Report, Table
from pinwatch_core.text import plural
from pinwatch_worker.replay.protocol import Result
lazy from pinwatch_ci.gate.reach import Reach, line_ranges

_DETAILS_SHOWN = 5


def can_break(result: Result) -> bool:
    """Only a pinned run is sure never to meet this code. A missing activity would stop new runs too."""
    return result.verdict == "fail" and result.facts.pinned and not result.lacks_activity


@dataclass(frozen=True, slots=True)
class Judged:
    name: str
    verdict: str
    message: str
    details: tuple[str, ...] = ()
    where: str = ""
    is_file: bool = True
    hides_values: bool = False
    tasks: int = 0
    uncompared: int = 0
    may_break: bool = False
    accepted_break: tuple[str, str] | None = None  # The build that made the history, and the reason.

    @classmethod
    def of(cls, name: str, result: Result, fixture: Fixture | None, *, is_file: bool, values: bool) -> Judged:
        """Leaves out drift that the fixture accepts. Only with `values` does it quote the run's data."""
        if fixture and fixture.accepted_break and can_break(result):
            message = f"does not replay, as was accepted on {fixture.accepted_break.date}"
            return cls(
                name, "broken", message, accepted_break=(result.facts.build, fixture.accepted_break.reason)
            )
        accepted = fixture.accepted if fixture and result.verdict == "drift" else set()
        left = [problem for problem in result.problems if not problem.is_among(accepted)]
        message = replace(result, problems=left).message(private=not values)
        if result.problems and not left:
            message += f", with {plural(len(result.problems), 'accepted difference')}"
        details = tuple(problem.text(private=not values) for problem in left[1 : 1 + _DETAILS_SHOWN])
        hidden = not values and any(problem.detail for problem in left)
        verdict, where = (result.verdict, left[0].where) if left else ("pass", "")
        return cls(
            name,
            verdict,
            sys.intern(message),
            details,
            where,
            is_file,
            hidden,
            result.facts.completed_tasks,
            result.uncompared,
            bool(fixture) and can_break(result),
        )

    def entry(self) -> Entry:
        file, _, line = self.where.rpartition(":")
        return Entry(
            label=self.verdict,
            severity=None if self.verdict in ("pass", "broken") else Severity.CRITICAL,
            subject=self.name,
            message=self.message,
            details=self.details,
            file=file or (self.name if self.is_file else None),
            line=int(line) if line else None,
        )


def gate_report(
    outcomes: Sequence[Judged],
    findings: Sequence[Finding],
    unknown: Sequence[Unknown],
    reached: Sequence[Reach],
    bases: Sequence[str],
) -> Report:
    outcomes = sorted(outcomes, key=lambda outcome: outcome.name)
    counts = Counter(outcome.verdict for outcome in outcomes)
    summary = plural(len(outcomes), "history", "histories")
    if outcomes:
        summary += ": " + ", ".join(f"{count:,} {verdict}" for verdict, count in counts.most_common())
    if uncompared := sum(outcome.uncompared for outcome in outcomes):
        summary += (
            f"; {uncompared:,} of {sum(o.tasks for o in outcomes):,} tasks could not be compared for drift"
        )
    if findings:
        summary += f"; {plural(len(findings), 'finding')}"
    if bases:
        summary += f"; fixtures compared with {', '.join(bases)}"
    summary += ". If the drift is intended, record it with --accept-drift." if counts["drift"] else "."
    if any(outcome.may_break for outcome in outcomes):
        summary += (
            " If pinned runs are meant to stay on their builds, record that with --accept-break REASON."
        )
    breaks = Counter(outcome.accepted_break for outcome in outcomes if outcome.accepted_break)
    if builds := ", ".join(sorted({build for build, _ in breaks})):
        summary += f" Runs of {builds} cannot all be rescued onto this code."
    if any(outcome.hides_values for outcome in outcomes):
        summary += " `pinwatch replay --show-values` also prints the values and error messages."
    results = [
        {
            "file": o.name,
            "verdict": o.verdict,
            "message": o.message,
            **({"tasks_not_compared": o.uncompared} if o.uncompared else {}),
            **({"more": o.details} if o.details else {}),
        }
        for o in outcomes
    ]
    return Report(
        command="replay",
        summary=summary,
        entries=[
            *(outcome.entry() for outcome in outcomes if outcome.verdict != "unknown"),
            *map(Entry.of, findings),
        ],
        tables=[_coverage_table(reached)] if reached else [],
        unknown=[*unknown, *(Unknown(o.name, o.message) for o in outcomes if o.verdict == "unknown")],
        data={
            "results": results,
            "findings": [finding.to_json() for finding in findings],
            **({"breaks": _breaks(breaks)} if breaks else {}),
            **({"coverage": [asdict(file) for file in reached]} if reached else {}),
        },
    )


def _breaks(counts: Counter[tuple[str, str]]) -> list[dict[str, object]]:
    return [
        {"build": build, "reason": why, "histories": count} for (build, why), count in sorted(counts.items())
    ]


def _coverage_table(reached: Sequence[Reach]) -> Table:
    rows = [
        (
            file.file,
            f"{file.lines - len(file.missing_lines)}/{file.lines}",
            f"{file.branches - len(file.missing_branches)}/{file.branches}",
            line_ranges(file.missing_lines),
            ", ".join(
                f"{start}->{end if end > 0 else 'exit'}"
                for start, end in file.missing_branches
                if start not in file.missing_lines
            ),
        )
        for file in reached
    ]
    return Table(("file", "lines", "branches", "lines not reached", "branches not taken"), rows)
