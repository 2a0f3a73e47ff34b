"""The replay gate: a verdict for each history, and the rules that keep a corpus honest."""

from __future__ import annotations

import dataclasses
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pinwatch_ci.corpus.checks import FIXTURE_NOT_INDEXED, NO_HISTORIES, TYPE_NOT_COVERED
from pinwatch_ci.corpus.histories import Files, History, Runs
from pinwatch_ci.corpus.index import INDEX, Corpus, checksum, today
from pinwatch_ci.gate.fixtures import Base, broken_fixtures, read_base
from pinwatch_ci.gate.report import Outcome, gate_report
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_core.findings import Finding
from pinwatch_core.report import Report
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS, Result


async def run_gate(
    paths: Sequence[Path],
    candidate: Candidate,
    *,
    live: Runs | None = None,
    base: str | None = None,
    namespace: str | None = None,
    accept_drift: bool = False,
    coverage: bool = False,
) -> Report:
    """The gate has passed only if the report's `exit_code` is 0."""
    files = Files.under(paths, namespace)
    corpora = _corpora(files, base)
    if accept_drift and not any(files.found.values()):
        raise PinwatchError(f"--accept-drift records drift in {INDEX}; make a corpus with `pinwatch capture`")
    async with candidate.pool(None if live else len(files.found)) as pool:
        tally = _Tally(pool, accept_drift, coverage)
        unknown = await files.each(tally.file, pool, "Replaying")
        if live:
            unknown += await live.each(tally.run, pool, "Replaying open runs")
        reached = []
        if coverage:
            from pinwatch_ci.gate.reach import reach

            reached = reach(await pool.sources(), tally.arcs, pool.types.values())
    for folder in {Path(name).parent for name in tally.newly_accepted}:
        if corpus := files.corpus_of(folder):
            corpus.save()
    findings = [
        finding for corpus, then in corpora for finding in broken_fixtures(corpus, then, tally.checksums)
    ]
    findings += _gaps(files, tally, pool.types if corpora else {})
    bases = sorted({then.name for _, then in corpora if then})
    return gate_report(tally.outcomes, findings, unknown, reached, bases)


def _corpora(files: Files, revision: str | None) -> list[tuple[Corpus, Base | None]]:
    corpora = [(corpus, read_base(corpus.folder, revision)) for corpus in files.whole]
    for folder in files.folders:  # Deleting the index must not switch its rules off.
        if not (folder / INDEX).exists() and (base := read_base(folder, revision)):
            corpora.append((Corpus(folder), base))
    return corpora


def _gaps(files: Files, tally: _Tally, required: dict[str, str]) -> Iterator[Finding]:
    if not tally.proven and all(outcome.verdict == "pass" for outcome in tally.outcomes):
        yield NO_HISTORIES.found("No history with a completed task was found.")
    for name in sorted(required.keys() - tally.in_files):
        yield TYPE_NOT_COVERED.found(f"{name} has no history with a completed task.", subject=name)
    for name, fixture in files.found.items():
        if not fixture and files.corpus_of(Path(name).parent):
            yield FIXTURE_NOT_INDEXED.found(f"It is not in {INDEX}.", file=name)


class _Tally:
    """Keeps a few words for each history, so that memory hardly grows with the corpus."""

    def __init__(self, pool: Pool, accept_drift: bool, trace: bool) -> None:
        self._pool, self._accept_drift, self._trace = pool, accept_drift, trace
        self.outcomes: list[Outcome] = []
        self.checksums: dict[str, str] = {}
        self.arcs: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self.newly_accepted: list[str] = []
        self.in_files: set[str] = set()
        self.proven = False

    async def file(self, history: History) -> None:
        if history.fixture:
            self.checksums[os.path.abspath(history.name)] = checksum(history.data)  # noqa: PTH100
        facts = (result := await self._replay(history, is_file=True)).facts
        if facts.completed_tasks or result.verdict == "timeout":
            self.in_files.add(facts.workflow_type)

    async def run(self, history: History) -> None:
        await self._replay(history, is_file=False)

    async def _replay(self, history: History, *, is_file: bool) -> Result:
        result = await history.on(self._pool, dataclasses.replace(history.job, trace=self._trace))
        if result.facts.workflow_type in LIBRARY_WORKFLOWS:
            return result
        self.proven |= bool(result.facts.completed_tasks)
        for file, arcs in result.trace.arcs.items() if result.trace else ():
            self.arcs[file].update((start, end) for start, end in arcs)
        accepted = self._accepted(history, result) if result.verdict == "drift" else 0
        self.outcomes.append(Outcome.of(history.name, result, accepted, is_file=is_file))
        return result

    def _accepted(self, history: History, result: Result) -> int:
        """Takes accepted drift out of `result`, and returns how much there was."""
        if not (fixture := history.fixture):
            return 0
        accepted, total = fixture.accepted, len(result.problems)
        result.problems = [problem for problem in result.problems if problem.digest not in accepted]
        if self._accept_drift and result.problems:
            self.newly_accepted.append(history.name)
            fixture.accepted_drift += (
                {
                    "what": dataclasses.replace(problem, where="").text(),
                    "digest": problem.digest,
                    "date": today(),
                }
                for problem in result.problems
            )
            result.problems = []
        if not result.problems:
            result.verdict = "pass"
        return total - len(result.problems)
