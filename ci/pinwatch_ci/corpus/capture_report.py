"""What capture did with each history, and why each field that stayed did. It quotes no value."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pinwatch_ci.corpus.checks import NO_HISTORIES
from pinwatch_ci.corpus.index import Corpus
from pinwatch_ci.corpus.redaction.request import RULES, Redaction
from pinwatch_core.findings import Severity, Unknown
from pinwatch_core.report import Entry, Report, Table
from pinwatch_core.text import plural
from pinwatch_worker.replay.protocol import Result

NOT_REDACTED = "everything: it is not redacted"

_LEFT_OUT = {
    "present": "already there",
    "alike": "left out, since their paths through the code have enough histories",
    "other-type": "of other workflow types",
    "not-started": "with no completed task",
    "older-build": "pinned to older builds, which this code is not meant to replay",
    "withheld": "withheld",
}
_STOPS_THE_GATE = "It was added, and will stop the gate. Capture with the code that the runs were made by."
_STUCK = (
    "The real run is stuck too: its last task failed. It was added, and will stop the gate until the code "
    "gets past that task. To release before then, delete the file and its entry in index.yaml."
)


@dataclass(frozen=True, slots=True)
class Captured:
    source: str
    outcome: str  # added, redacted (again), or one of _LEFT_OUT.
    message: str = ""
    file: str = ""
    verdict: str = ""
    kept: Mapping[str, str] = field(default_factory=dict)  # Why, for each field.
    not_compared: Sequence[str] = ()
    stuck: bool = False

    @classmethod
    def written(cls, source: str, outcome: str, file: Path, result: Result) -> Captured:
        kept, not_compared = result.answer["kept"], result.answer["not_compared"]
        message, stuck = result.message(private=True), result.facts.failing and result.verdict == "fail"
        return cls(source, outcome, message, str(file), result.verdict, kept, not_compared, stuck)

    @classmethod
    def withheld(cls, source: str, result: Result) -> Captured:
        reason = result.answer.get("withheld") or f"{result.verdict}: {result.message(private=True)}"
        return cls(source, "withheld", reason)

    def to_json(self) -> dict[str, str]:
        names = ("source", "outcome", "message", "file", "verdict")
        return {name: getattr(self, name) for name in names if getattr(self, name)}


def capture_report(
    captured: Sequence[Captured],
    corpus: Corpus,
    how: Redaction,
    unknown: Sequence[Unknown],
    *,
    again: bool = False,
) -> Report:
    captured = sorted(captured, key=lambda item: item.source)
    counts = Counter(item.outcome for item in captured)
    entries = [
        Entry(label="withheld", severity=Severity.WARNING, subject=item.source, message=item.message)
        for item in captured
        if item.outcome == "withheld"
    ]
    entries += (
        Entry.saying(item.verdict, item.file, [item.message, _STUCK if item.stuck else _STOPS_THE_GATE])
        for item in captured
        if item.outcome == "added" and item.verdict != "pass"
    )
    findings = []
    if again:
        summary = f"Redacted {plural(counts['redacted'], 'history', 'histories')} in {corpus.folder} again"
    else:
        summary = f"Added {plural(counts['added'], 'history', 'histories')} to {corpus.folder}"
        entries += _outdated(corpus)
        if counts.keys() <= {"other-type", "not-started"} and not unknown:
            findings.append(
                NO_HISTORIES.found("No history of this code's workflow types has a completed task.")
            )
    summary += "" if how.key else ", NOT redacted"
    summary += "".join(
        f"; {counts[outcome]:,} {why}" for outcome, why in _LEFT_OUT.items() if counts[outcome]
    )
    kept = Counter(pair for item in captured for pair in item.kept.items())
    reasons = defaultdict(list)
    for name, why in sorted(kept):
        reasons[name].append(why)
    by_reason = sorted(kept, key=lambda pair: pair[::-1])
    not_compared = Counter(name for item in captured for name in item.not_compared)
    return Report(
        command="capture",
        summary=summary + (". Git's history still holds the old files." if counts["redacted"] else "."),
        entries=[*entries, *map(Entry.of, findings)],
        tables=[
            Table(
                ("field that stayed", "histories", "why"),
                [(name, f"{kept[name, why]:,}", why) for name, why in by_reason],
            ),
            Table(
                ("field left out, which replay will not compare", "histories"),
                [(name, f"{count:,}") for name, count in sorted(not_compared.items())],
            ),
        ],
        unknown=unknown,
        data={
            "histories": [item.to_json() for item in captured],
            "kept": list(reasons),
            "kept_because": dict(reasons),
            "not_compared": sorted(not_compared),
            "findings": [finding.to_json() for finding in findings],
        },
    )


def _outdated(corpus: Corpus) -> list[Entry]:
    count = sum(
        fixture.redaction < RULES and not fixture.is_retired and NOT_REDACTED not in fixture.kept
        for fixture in corpus.fixtures.values()
    )
    histories = plural(count, "history", "histories")
    message = f"An earlier pinwatch, which let private values through, redacted {histories}."
    fix = "Fix: run this command with --again, and with no files, --query or --limit."
    return [Entry.saying("outdated", str(corpus.folder), [message, fix])] * bool(count)
