"""The replay gate's results, as a report."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.report import Entry, Report, Table
from pinwatch_core.text import plural
from pinwatch_worker.replay.protocol import Result

if TYPE_CHECKING:
    from pinwatch_ci.gate.reach import Reach

_DETAILS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Outcome:
    name: str
    verdict: str
    message: str
    details: tuple[str, ...] = ()
    where: str = ""
    is_file: bool = True

    @classmethod
    def of(cls, name: str, result: Result, accepted: int, *, is_file: bool) -> Outcome:
        message = result.message()
        if accepted and not result.problems:
            message += f", with {plural(accepted, 'accepted difference')}"
        details = tuple(problem.text() for problem in result.problems[1 : 1 + _DETAILS_SHOWN])
        where = result.problems[0].where if result.problems else ""
        return cls(name, sys.intern(result.verdict), sys.intern(message), details, where, is_file)

    def entry(self) -> Entry:
        file, _, line = self.where.rpartition(":")
        return Entry(
            label=self.verdict,
            severity=None if self.verdict == "pass" else Severity.CRITICAL,
            subject=self.name,
            message=self.message,
            details=self.details,
            file=file or (self.name if self.is_file else None),
            line=int(line) if line else None,
        )


def gate_report(
    outcomes: Sequence[Outcome],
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
    if findings:
        summary += f"; {plural(len(findings), 'finding')}"
    if bases:
        summary += f"; fixtures compared with {', '.join(bases)}"
    summary += ". If the drift is intended, record it with --accept-drift." if counts["drift"] else "."
    results = [
        {
            "file": o.name,
            "verdict": o.verdict,
            "message": o.message,
            **({"more": o.details} if o.details else {}),
        }
        for o in outcomes
    ]
    return Report(
        command="replay",
        summary=summary,
        entries=[*(outcome.entry() for outcome in outcomes), *map(Entry.of, findings)],
        tables=[_coverage_table(reached)] if reached else [],
        unknown=unknown,
        data={
            "results": results,
            "findings": [finding.to_json() for finding in findings],
            **({"coverage": [asdict(file) for file in reached]} if reached else {}),
        },
    )


def _coverage_table(reached: Sequence[Reach]) -> Table:
    from pinwatch_ci.gate.reach import line_ranges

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
