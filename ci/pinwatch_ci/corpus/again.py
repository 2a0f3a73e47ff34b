"""Redact the histories of a corpus again, in place, by today's rules.

Each file keeps its name, and its entry lists the checksum that it replaces, which is what lets the gate
accept the change. Drift that was accepted is accepted again under its new digest.
"""

import dataclasses
from pathlib import Path
from typing import Any

from pinwatch_ci.corpus.capture import redacted
from pinwatch_ci.corpus.capture_report import Captured, capture_report
from pinwatch_ci.corpus.histories import Files, History
from pinwatch_ci.corpus.index import INDEX, Corpus, Fixture, checksum, today
from pinwatch_ci.corpus.redaction.request import RULES, Redaction
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_core.report import Report
from pinwatch_worker.replay.protocol import Result

_STILL_THERE = "The file is as it was, and may hold private values"

# What the first rules recorded afresh.
_FIRST_ASPECTS = {
    *("arguments", "input", "result", "failure", "type", "length", "task queue", "workflow type"),
    *("search attributes", "memo", "values", "name", "recipient", "endpoint", "service", "operation"),
}


async def redact_again(corpus: Corpus, candidate: Candidate, how: Redaction, namespace: str | None) -> Report:
    files = Files.under([corpus.folder], namespace)
    done = _retired(corpus)
    staged: dict[Path, Fixture] = {}

    async def one(history: History) -> None:
        if not (old := history.fixture) or corpus.fixtures.get(old.file) != old:
            done.append(_left(history.name, f"it is not in this corpus's {INDEX}"))
        elif checksum(history.data) != old.sha256:  # Or an edit would get a checksum of its own.
            done.append(
                _left(history.name, f"it does not match its checksum in {INDEX}; restore it from git")
            )
        else:
            before = await history.on(pool, trace=True)
            before = before if old.redaction else without_first_rules_drift(before)
            after = await redacted(history, pool, how, before)
            if "export" not in after.answer:
                done.append(_left(history.name, Captured.withheld(history.name, after).message))
                return
            file, data = corpus.folder / old.file, after.answer["export"].encode()
            staged[stage := file.with_name(f".{file.name}.again")] = _replacement(old, data, before, after)
            stage.write_bytes(data)
            done.append(Captured.written(history.name, "redacted", file, after))

    # The files change only at the end, together with the index, so that an interrupted run changes nothing.
    try:
        async with candidate.pool(4 * len(files.found), files.usual_namespace) as pool:
            await files.each(one, pool, "Redacting")
        for stage, fixture in staged.items():
            stage.replace(corpus.folder / fixture.file)
            corpus.fixtures[fixture.file] = fixture
        corpus.save()
    finally:
        for stage in staged:
            stage.unlink(missing_ok=True)
    return capture_report(done, corpus, how, (), again=True)


def without_first_rules_drift(result: Result) -> Result:
    """Those rules left a field such as a cron schedule as it was, beside the pseudonyms it is made from.

    That shows as drift though the code has not changed, and goes when the field is recorded afresh.
    """
    if result.verdict != "drift":
        return result
    problems = [p for p in result.problems if not p.aspect or p.aspect in _FIRST_ASPECTS]
    return dataclasses.replace(result, verdict="drift" if problems else "pass", problems=problems)


def _left(name: str, reason: str) -> Captured:
    return Captured(name, "withheld", f"{reason}. {_STILL_THERE}")


def _retired(corpus: Corpus) -> list[Captured]:
    """Clears the values from their entries, and names those whose files were never deleted."""
    left = []
    for fixture in corpus.fixtures.values():
        if fixture.is_retired:
            fixture.workflow_id, fixture.accepted_drift = "", []
            if (file := corpus.folder / fixture.file).exists():
                left.append(_left(str(file), "it is retired, so delete it"))
    return left


def _replacement(old: Fixture, data: bytes, before: Result, after: Result) -> Fixture:
    sha256 = checksum(data)
    return dataclasses.replace(
        old,
        sha256=sha256,
        replaces=[*old.replaces, old.sha256] if sha256 != old.sha256 else old.replaces,
        workflow_id=after.facts.workflow_id,
        redaction=RULES,
        kept=sorted(after.answer["kept"]),
        accepted_drift=_accepted_again(old, before, after),
    )


def _accepted_again(old: Fixture, before: Result, after: Result) -> list[dict[str, Any]]:
    """An event that drifts is not recorded afresh, so more of its fields may differ than did before."""
    dates = {str(drift.get("digest")): drift.get("date") or today() for drift in old.accepted_drift}
    accepted: dict[int, Any] = {}
    blocking: set[tuple[int, str]] = set()
    for problem in before.problems if before.verdict == "drift" else ():
        if digests := dates.keys() & {problem.digest, *problem.earlier_digests}:
            accepted[problem.event] = dates[digests.pop()]
        else:
            blocking.add((problem.event, problem.aspect))
    return [
        {"what": problem.summary, "digest": problem.digest, "date": accepted[problem.event]}
        for problem in after.problems
        if problem.event in accepted and (problem.event, problem.aspect) not in blocking
    ]
