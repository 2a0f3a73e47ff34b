"""Add histories to a corpus: a few for each path through the code, redacted, and only ever added."""

import asyncio
import contextlib
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from filelock import FileLock, Timeout

from pinwatch_ci.corpus.capture_report import NOT_REDACTED, Captured, capture_report
from pinwatch_ci.corpus.histories import Files, History, LiveRuns
from pinwatch_ci.corpus.index import Corpus, Fixture, checksum, today
from pinwatch_ci.corpus.redaction.request import REDACTOR, RULES, Redaction
from pinwatch_ci.files import write_whole
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_core.report import Report
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS, Result

# Anyone can try keys against a word that they know is in a history, such as the workflow id's prefix.
_SHORTEST_KEY = 16


def redaction(key: str | None, keep: Sequence[str], never_keep: Sequence[str], *, redact: bool) -> Redaction:
    if redact and key and len(key) < _SHORTEST_KEY:
        raise PinwatchError(f"the redaction key must have at least {_SHORTEST_KEY} characters")
    return Redaction((key or secrets.token_hex(32)) if redact else None, keep, never_keep)


@contextlib.contextmanager
def opened(folder: Path, how: Redaction, *, save_fields: bool) -> Iterator[tuple[Corpus, Redaction]]:
    """The corpus, locked, and `how` with the fields that are saved in it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / ".capture.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout as error:
        raise PinwatchError(f"another capture is writing to {folder}") from error
    try:
        corpus = Corpus.load(folder)
        keep, never_keep = sorted({*corpus.keep, *how.keep}), sorted({*corpus.never_keep, *how.never_keep})
        if both := set(keep) & set(never_keep):
            raise PinwatchError(
                f"{min(both)} is named both to keep and never to keep; see the flags and {corpus.index}"
            )
        if never_keep and how.key is None:
            raise PinwatchError(f"--no-redact would keep {never_keep[0]}, which is a field never to keep")
        if save_fields:
            corpus.keep, corpus.never_keep = keep, never_keep
            corpus.save()
        yield corpus, Redaction(how.key, keep, never_keep)
    finally:
        Path(lock.lock_file).unlink(missing_ok=True)
        lock.release()


async def redacted(history: History, pool: Pool, how: Redaction, traced: Result | None) -> Result:
    """`traced` is the history's own result, with a trace, if it is known. It saves a replay."""
    request = {"redaction": how, "traced": traced}
    return await history.on(pool, handler=REDACTOR, request=request)


async def capture(
    source: Files | LiveRuns, corpus: Corpus, candidate: Candidate, how: Redaction, *, per_path: int | None
) -> Report:
    """With `per_path` None, every history is kept."""
    count = len(source.found) + len(corpus.fixtures) if isinstance(source, Files) else None
    namespace = source.usual_namespace if isinstance(source, Files) else source.client.namespace
    async with candidate.pool(count and 4 * count, namespace) as pool:
        collector = _Collector(corpus, pool, how, per_path)
        if per_path:
            await Files.under([corpus.folder]).each(collector.count_existing, pool, "Reading the corpus")
        try:
            unknown = await source.each(collector.consider, pool, "Capturing")
        finally:
            if any(item.outcome == "added" for item in collector.captured):
                corpus.save()
    return capture_report(collector.captured, corpus, how, unknown)


class _Collector:
    def __init__(self, corpus: Corpus, pool: Pool, how: Redaction, per_path: int | None) -> None:
        self.corpus, self.how, self._pool, self._per_path = corpus, how, pool, per_path
        self._has_breaks = any(fixture.accepted_break for fixture in corpus.fixtures.values())
        self.captured: list[Captured] = []
        self._on_path: Counter[str] = Counter()
        self._deciding: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def _trace(self, history: History) -> tuple[Result, str]:
        result = await history.on(self._pool, trace=True)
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
        if result.verdict not in ("pass", "drift", "fail") or not result.facts.events:
            return Captured.withheld(history.name, result)
        # An unmodified worker tells which types it has only by refusing the others.
        is_refused = any(problem.summary.endswith(" is not registered") for problem in result.problems)
        if name in LIBRARY_WORKFLOWS or not self._pool.knows(name) or is_refused:
            return Captured(history.name, "other-type", name)
        if not result.facts.completed_tasks:
            return Captured(history.name, "not-started")
        if _file_name(result) in self.corpus.fixtures:
            return Captured(history.name, "present", file=str(self.corpus.folder / _file_name(result)))
        if self._has_breaks and result.verdict != "pass":  # Older builds go on making such runs for a while.
            is_expected = result.facts.pinned
            return (
                Captured(history.name, "older-build")
                if is_expected
                else Captured.withheld(history.name, result)
            )
        return None

    async def _add(self, history: History, traced: Result | None = None) -> Captured:
        result = await redacted(history, self._pool, self.how, traced)
        if outcome := self._set_aside(history, result):
            return outcome
        if "export" not in result.answer:
            return Captured.withheld(history.name, result)
        facts, name = result.facts, _file_name(result)
        file = self.corpus.folder / name
        write_whole(file, result.answer["export"].encode())
        self.corpus.fixtures[name] = Fixture(
            file=name,
            sha256=checksum(result.answer["export"].encode()),
            workflow_id=facts.workflow_id,
            namespace=facts.namespace,
            build=facts.build,
            captured=today(),
            redaction=RULES if self.how.key else 0,
            kept=sorted(result.answer["kept"]) if self.how.key else [NOT_REDACTED],
        )
        return Captured.written(history.name, "added", file, result)


def _file_name(result: Result) -> str:
    folder = re.sub(r"[^\w-]", "_", result.facts.workflow_type, flags=re.ASCII)[:100]
    return f"{folder}/{result.facts.fingerprint}.json"
