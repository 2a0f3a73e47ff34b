"""The replay gate: a verdict for each history, and the rules that keep a corpus honest."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from pinwatch_ci.corpus.checks import (
    ACTIVITIES_NOT_CHECKED,
    FIXTURE_NOT_INDEXED,
    NO_HISTORIES,
    ONLY_BROKEN_HISTORIES,
    TYPE_NOT_COVERED,
)
from pinwatch_ci.corpus.histories import Files, History, LiveRuns
from pinwatch_ci.corpus.index import INDEX, Fixture, Ruling, checksum, today
from pinwatch_ci.gate.fixtures import Guarded
from pinwatch_ci.gate.report import Judged, can_break, gate_report
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_core.findings import Finding
from pinwatch_core.report import Report
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import LIBRARY_WORKFLOWS, HistoryFacts, Result
from pinwatch_worker.replay.seeds import OtherSeeds
lazy from pinwatch_ci.gate.reach import reach


async def run_gate(
    paths: Sequence[Path],
    candidate: Candidate,
    *,
    live: LiveRuns | None = None,
    base: str | None = None,
    namespace: str | None = None,
    accept_drift: bool = False,
    accept_break: str | None = None,
    coverage: bool = False,
    show_values: bool = False,
) -> Report:
    """The gate has passed only if the report's `exit_code` is 0."""
    files = Files.under(paths, namespace)
    if coverage and candidate.unmodified:
        raise PinwatchError("--coverage follows Python code, so it needs --app or --workflows")
    if (accept_drift or accept_break) and not any(files.found.values()):
        raise PinwatchError(f"what is accepted is recorded in {INDEX}; make a corpus with `pinwatch capture`")
    if accept_break is not None and not accept_break.strip():
        raise PinwatchError("--accept-break needs a reason, which the reviewer will read")
    namespace = live.client.namespace if live else files.usual_namespace
    async with candidate.pool(None if live else len(files.found), namespace, seeds=True) as pool:
        guarded = Guarded.of(files, base)
        tally = _Tally(pool, OtherSeeds(pool, at_once=candidate.most_runners), files, coverage)
        unknown = await files.each(tally.replay, pool, "Replaying")
        if live:
            unknown += await live.each(tally.replay, pool, "Replaying open runs")
        tally.results |= await tally.seeds.differences()
        reached = []
        if coverage:
            reached = reach(await pool.sources(), tally.arcs, filter(None, pool.types.values()))
    outcomes, changed = [], set()
    for name, result in tally.results.items():
        fixture = files.found.get(name)
        if accept_drift and fixture and _accept(result, fixture):
            changed.add(Path(name).parent)
        if accept_break and fixture and can_break(result) and not fixture.accepted_break:
            fixture.accepted_break = Ruling(today(), accept_break)
            changed.add(Path(name).parent)
        outcomes.append(Judged.of(name, result, fixture, is_file=name in files.found, values=show_values))
    for corpus in {id(each): each for folder in changed if (each := files.corpus_of(folder))}.values():
        corpus.save()
    findings = [
        *guarded.findings(tally.checksums),
        *_gaps(files, tally, pool),
        *_unprotected(outcomes, tally),
    ]
    bases = sorted({then.name for _, then in guarded.corpora if then})
    return gate_report(outcomes, findings, [*guarded.unknown, *unknown], reached, bases)


def _accept(result: Result, fixture: Fixture) -> bool:
    """The index says what differs and where, but quotes no value: it is not encrypted, as payloads may be."""
    accepted = fixture.accepted
    new = [
        problem for problem in result.problems if result.verdict == "drift" and not problem.is_among(accepted)
    ]
    fixture.accepted_drift += ({"what": each.summary, "digest": each.digest, "date": today()} for each in new)
    return bool(new)


def _gaps(files: Files, tally: _Tally, pool: Pool) -> Iterator[Finding]:
    verdicts = {result.verdict for result in tally.results.values()}
    if not tally.proven and verdicts <= {"pass"}:
        yield NO_HISTORIES.found("No history with a completed task was found.")
    if cause := pool.activities_unknown:
        yield ACTIVITIES_NOT_CHECKED.found(f"The app's activities were not checked: {cause}.")
    # A type without a file is a plugin's, which the team may never run.
    required = {
        name for name, file in pool.types.items() if file and files.whole and "unknown" not in verdicts
    }
    for name in sorted(required - tally.in_files):
        yield TYPE_NOT_COVERED.found(f"{name} has no history with a completed task.", subject=name)
    for name, fixture in files.found.items():
        if not fixture and files.corpus_of(Path(name).parent):
            yield FIXTURE_NOT_INDEXED.found(f"It is not in {INDEX}.", file=name)


def _unprotected(outcomes: Sequence[Judged], tally: _Tally) -> Iterator[Finding]:
    broken = {tally.results[each.name].facts.workflow_type for each in outcomes if each.accepted_break}
    for name in sorted(broken - tally.replaying):
        yield ONLY_BROKEN_HISTORIES.found(f"No history of {name} replays on this code.", subject=name)


@functools.cache
def _passed(tasks: int, uncompared: int) -> Result:
    return Result("pass", facts=HistoryFacts(completed_tasks=tasks), uncompared=uncompared)


class _Tally:
    """Keeps next to nothing of a history that passes, so that memory hardly grows with the corpus."""

    def __init__(self, pool: Pool, seeds: OtherSeeds, files: Files, trace: bool) -> None:
        self._pool, self.seeds, self._files, self._trace = pool, seeds, files, trace
        self.results: dict[str, Result] = {}
        self.checksums: dict[str, str] = {}
        self.arcs: dict[str, set[tuple[int, int]]] = defaultdict(set)
        self.in_files: set[str] = set()
        self.replaying: set[str] = set()  # The types of which some history does not fail.
        self.proven = False

    async def replay(self, history: History) -> None:
        if history.fixture:
            self.checksums[os.path.realpath(history.name)] = checksum(history.data)
        facts = (result := await history.on(self._pool, trace=self._trace, registered=True)).facts
        if facts.workflow_type in LIBRARY_WORKFLOWS:
            return
        self.proven |= bool(facts.completed_tasks)
        if history.name in self._files.found and (facts.completed_tasks or result.verdict == "timeout"):
            self.in_files.add(facts.workflow_type)
        if facts.completed_tasks and result.verdict != "fail":
            self.replaying.add(facts.workflow_type)
        for file, arcs in result.trace.arcs.items() if result.trace else ():
            self.arcs[file].update((start, end) for start, end in arcs)
        result.trace = None
        self.seeds.note(history.name, result, history.again)
        self.results[history.name] = (
            result if result.problems else _passed(facts.completed_tasks, result.uncompared)
        )
