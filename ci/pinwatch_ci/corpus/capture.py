"""Add histories to a corpus: a few for each path through the code, redacted, and only ever added."""

from __future__ import annotations

import asyncio
import dataclasses
import re
import secrets
from collections import Counter, defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from pinwatch_ci.corpus.checks import NO_HISTORIES
from pinwatch_ci.corpus.histories import Files, History, Runs
from pinwatch_ci.corpus.index import Corpus, Fixture, checksum, today, write_whole
from pinwatch_ci.corpus.redaction.request import REDACTOR, Redaction
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_core.findings import Severity, Unknown
from pinwatch_core.report import Entry, Report, Table
from pinwatch_core.text import plural
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS, Result

# Anyone can try keys against a word that they know is in a history, such as the workflow id's prefix.
_SHORTEST_KEY = 16


def redaction(key: str | None, keep: tuple[str, ...], *, redact: bool) -> Redaction:
    if redact and key and len(key) < _SHORTEST_KEY:
        raise PinwatchError(f"the redaction key must have at least {_SHORTEST_KEY} characters")
    return Redaction((key or secrets.token_hex(32)) if redact else None, keep)


@dataclass(frozen=True, slots=True)
class Captured:
    source: str
    outcome: str  # added, present, alike, other-type, withheld
    message: str = ""
    file: str = ""
    verdict: str = ""


async def capture(
    source: Files | Runs, into: Path, candidate: Candidate, how: Redaction, *, per_path: int | None
) -> Report:
    """With `per_path` None, every history is kept."""
    into.mkdir(parents=True, exist_ok=True)
    lock = FileLock(into / ".capture.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise PinwatchError(f"another capture is writing to {into}") from error
    try:
        corpus = Corpus.load(into)
        count = len(source.found) + len(corpus.fixtures) if isinstance(source, Files) else None
        async with candidate.pool(count and 4 * count) as pool:
            collector = _Collector(corpus, pool, how, per_path)
            if per_path:
                await Files.under([into]).each(collector.count_existing, pool, "Reading the corpus")
            try:
                unknown = await source.each(collector.consider, pool, "Capturing")
            finally:
                if any(item.outcome == "added" for item in collector.captured):
                    corpus.save()
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()
    return _report(collector, unknown)


class _Collector:
    def __init__(self, corpus: Corpus, pool: Pool, how: Redaction, per_path: int | None) -> None:
        self.corpus, self.how, self._pool, self._per_path = corpus, how, pool, per_path
        self.captured: list[Captured] = []
        self.kept: Counter[str] = Counter()
        self._on_path: Counter[str] = Counter()
        self._deciding: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def _trace(self, history: History) -> tuple[Result, str]:
        result = await history.on(self._pool, dataclasses.replace(history.job, trace=True))
        return result, f"{result.facts.workflow_type} {result.verdict} {result.trace and result.trace.path}"

    async def count_existing(self, history: History) -> None:
        """Paths are worked out afresh, because they change with the code."""
        _, path = await self._trace(history)
        self._on_path[path] += 1

    async def consider(self, history: History) -> None:
        outcome: Captured | None
        if not self._per_path:
            outcome = await self._add(history)
        else:
            result, path = await self._trace(history)
            if not (outcome := self._set_aside(history, result)):
                async with self._deciding[path]:  # One that is withheld leaves its place to the next.
                    full = self._on_path[path] >= self._per_path
                    outcome = Captured(history.name, "alike") if full else await self._add(history, result)
                    self._on_path[path] += outcome.outcome == "added"
        self.captured.append(outcome)

    def _set_aside(self, history: History, result: Result) -> Captured | None:
        name = result.facts.workflow_type
        if result.verdict in ("unreadable", "timeout") or not result.facts.events:  # Or its process died.
            return Captured(history.name, "withheld", f"{result.verdict}: {result.message(private=True)}")
        if name in LIBRARY_WORKFLOWS or not self._pool.knows(name):
            return Captured(history.name, "other-type", name)
        if not result.facts.completed_tasks:
            return Captured(history.name, "not-started")
        if _file_name(result) in self.corpus.fixtures:
            return Captured(history.name, "present", file=str(self.corpus.folder / _file_name(result)))
        return None

    async def _add(self, history: History, traced: Result | None = None) -> Captured:
        result = await history.on(
            self._pool,
            dataclasses.replace(
                history.job, handler=REDACTOR, request={"redaction": self.how, "traced": traced}
            ),
        )
        if outcome := self._set_aside(history, result):
            return outcome
        if "export" not in result.answer:
            return Captured(
                history.name, "withheld", result.answer.get("withheld") or result.message(private=True)
            )
        facts, name = result.facts, _file_name(result)
        file = self.corpus.folder / name
        write_whole(file, result.answer["export"])
        self.corpus.fixtures[name] = Fixture(
            file=name,
            sha256=checksum(result.answer["export"].encode()),
            workflow_id=facts.workflow_id,
            namespace=facts.namespace,
            build=facts.build,
            captured=today(),
            kept=result.answer["kept"] if self.how.key else ["everything: it is not redacted"],
        )
        self.kept.update(result.answer["kept"])
        return Captured(history.name, "added", result.message(private=True), str(file), result.verdict)


def _file_name(result: Result) -> str:
    folder = re.sub(r"[^\w-]", "_", result.facts.workflow_type, flags=re.ASCII)[:100]
    return f"{folder}/{result.facts.fingerprint}.json"


def _report(collector: _Collector, unknown: list[Unknown]) -> Report:
    captured = sorted(collector.captured, key=lambda item: item.source)
    counts = Counter(item.outcome for item in captured)
    entries = [
        Entry(label="withheld", severity=Severity.WARNING, subject=item.source, message=item.message)
        for item in captured
        if item.outcome == "withheld"
    ]
    advice = ["It was added, and will stop the gate. Capture with the code that the runs were made by."]
    entries += (
        Entry(
            label=item.verdict,
            severity=Severity.INFO,
            subject=item.file,
            message=item.message,
            details=advice,
        )
        for item in captured
        if item.verdict not in ("", "pass")
    )
    findings = []
    if counts.keys() <= {"other-type", "not-started"} and not unknown:
        findings.append(NO_HISTORIES.found("No history of this code's workflow types has a completed task."))
    left_out = {
        "present": "already there",
        "alike": "on paths that have enough",
        "other-type": "of other workflow types",
        "not-started": "with no completed task",
        "withheld": "withheld",
    }
    summary = f"Added {plural(counts['added'], 'history', 'histories')} to {collector.corpus.folder}"
    summary += "" if collector.how.key else ", NOT redacted"
    summary += "".join(f"; {counts[outcome]:,} {why}" for outcome, why in left_out.items() if counts[outcome])
    kept = [(field, f"{count:,}") for field, count in sorted(collector.kept.items())]
    return Report(
        command="capture",
        summary=summary + ".",
        entries=[*entries, *map(Entry.of, findings)],
        tables=[Table(("field with values kept as they were", "histories"), kept)],
        unknown=unknown,
        data={
            "histories": [
                {name: value for name, value in asdict(item).items() if value} for item in captured
            ],
            "kept": sorted(collector.kept),
            "findings": [finding.to_json() for finding in findings],
        },
    )
