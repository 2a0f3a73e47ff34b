"""Judge each patch by its retirement date, the histories on each side, and what open runs need."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from pinwatch_ci.corpus import checks
from pinwatch_ci.corpus.histories import Files, History, LiveRuns
from pinwatch_ci.corpus.index import today
from pinwatch_ci.gate.patch_calls import Patch, find_patches
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_core.findings import Finding, Unknown
from pinwatch_core.report import Report, Table, findings_report
from pinwatch_core.text import plural
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import HistoryFacts


@dataclass
class Side:
    """The runs that took one side of a patch."""

    runs: int = 0
    unbounded: bool = False
    ends: date | None = None  # When the last of them reaches its run timeout.
    timeout_days: int = 0

    def add(self, facts: HistoryFacts) -> None:
        self.runs += 1
        self.unbounded |= not facts.run_timeout
        if facts.run_timeout:
            ends = datetime.fromtimestamp(min(facts.started + facts.run_timeout, 2**37), UTC).date()
            self.ends = max(ends, self.ends or ends)
            self.timeout_days = max(self.timeout_days, -int(-facts.run_timeout // 86400))

    def until(self) -> str:
        runs = plural(self.runs, "open run")
        return f"when {runs} end (no run timeout)" if self.unbounded else f"after {self.ends} ({runs})"


@dataclass
class Sides:
    """Found by replay, since a run without the marker may simply not have got that far."""

    old: dict[str, Side] = field(default_factory=lambda: defaultdict(Side))
    new: dict[str, Side] = field(default_factory=lambda: defaultdict(Side))
    marked: dict[str, Side] = field(default_factory=lambda: defaultdict(Side))  # Not yet as deprecated.
    asked: dict[str, str] = field(default_factory=dict)  # Each id that the code asked about, and where.
    unknown: list[Unknown] = field(default_factory=list)

    async def read(self, source: Files | LiveRuns, pool: Pool) -> Sides:
        async def one(history: History) -> None:
            if history.fixture and history.fixture.accepted_break:
                return  # Its runs stay on older builds, and never meet these patches.
            result = await history.on(pool, trace=True)
            facts = result.facts
            if facts.workflow_type and not pool.knows(facts.workflow_type):
                return
            if result.verdict not in ("pass", "drift"):
                self.unknown.append(
                    Unknown(history.name, f"it does not replay: {result.message(private=True)}")
                )
            for patch, deprecated in facts.patches.items():
                self.new[patch].add(facts)
                if not deprecated:
                    self.marked[patch].add(facts)
            asked = result.trace.patches if result.trace else {}
            self.asked |= {patch: where for patch, where in asked.items() if where}
            for patch in asked.keys() - facts.patches.keys():
                self.old[patch].add(facts)

        self.unknown += await source.each(one, pool, "Replaying")
        return self


async def audit_patches(files: Files, candidate: Candidate, live: LiveRuns | None) -> Report:
    if candidate.unmodified:
        raise PinwatchError("patches reads Python source, so it needs --app or --workflows")
    async with candidate.pool(None if live else len(files.found)) as pool:
        patches = find_patches(await pool.sources())
        corpus = await Sides().read(files, pool)
        open_runs = await Sides().read(live, pool) if live else None
    unknown = [*corpus.unknown, *(open_runs.unknown if open_runs else ())]
    unread = {
        f"{patch.file}:{patch.line}": "this patch's id is computed" for patch in patches if patch.id is None
    }
    known = {patch.id for patch in patches}
    for name, where in {**corpus.asked, **(open_runs.asked if open_runs else {})}.items():
        if name not in known:
            unread.setdefault(where, "replay met a patch here that cannot be read from the source")
    advice = "call workflow.patched() itself, with a literal or a constant, in a module that the app imports"
    unknown += (Unknown(where, f"{cause}; {advice}") for where, cause in sorted(unread.items()))
    # One date is enough for an id that one class asks about in several places.
    distinct: dict[tuple[str, str, str, bool], Patch] = {}
    for patch in patches:
        key = (patch.id or "", patch.file, patch.owner, patch.deprecated)
        if patch.id is not None and not (key in distinct and distinct[key].retire):
            distinct[key] = patch
    findings = [
        found for key, patch in distinct.items() for found in _findings(key[0], patch, corpus, open_runs)
    ]
    rows = [_row(key[0], patch, corpus, open_runs) for key, patch in distinct.items()]
    table = Table(
        [key.replace("_", " ") for key in rows[0]] if rows else [], [[*map(str, r.values())] for r in rows]
    )
    looked_at = plural(len(rows), "patch", "patches")
    return findings_report(
        "patches", findings, unknown, looked_at=looked_at, tables=[table], data={"patches": rows}
    )


def _findings(name: str, patch: Patch, corpus: Sides, live: Sides | None) -> Iterator[Finding]:
    place = {"file": patch.file, "line": patch.line, "subject": name}
    sides = [side[name] for seen in filter(None, (corpus, live)) for side in (seen.old, seen.new)]
    days = max(side.timeout_days for side in sides)
    # Before deprecation the date waits for runs on the old side, and after it for runs with the marker.
    waiting = [(seen.marked if patch.deprecated else seen.old)[name] for seen in filter(None, (corpus, live))]
    earliest = max((side.ends for side in waiting if side.ends), default=None)
    if patch.retire is None:
        suggested = date.fromordinal(min(today().toordinal() + days, date.max.toordinal()))
        hint = (
            f" Its runs time out after {plural(days, 'day')}: if released today, {suggested}." if days else ""
        )
        yield checks.PATCH_UNDATED.found(f"Patch {name} has no retirement date.{hint}", **place)
    elif earliest and patch.retire < earliest:
        message = (
            f"Patch {name} retires on {patch.retire}, but a run that needs it can be open until {earliest}."
        )
        yield checks.PATCH_DATE_TOO_EARLY.found(message, **place)
    if patch.retire and patch.retire < today():
        yield checks.PATCH_OVERDUE.found(f"Patch {name} was due to retire on {patch.retire}.", **place)
    if any(side.unbounded for side in sides):
        yield checks.PATCH_UNBOUNDED.found(f"Runs that reach patch {name} have no run timeout.", **place)
    for which, side in (("old", corpus.old), ("new", corpus.new)):
        if not side[name].runs and not (patch.deprecated and which == "old"):
            yield checks.PATCH_SIDE_NOT_COVERED.found(
                f"No history takes the {which} side of {name}.", **place
            )


def _row(name: str, patch: Patch, corpus: Sides, live: Sides | None) -> dict[str, Any]:
    row: dict[str, Any] = {
        "id": name,
        "where": f"{patch.file}:{patch.line}",
        "state": "deprecated" if patch.deprecated else "patched",
        "retire": str(patch.retire or ""),
        "old_histories": corpus.old[name].runs,
        "new_histories": corpus.new[name].runs,
    }
    if live:
        old, marked = live.old[name], live.marked[name]
        free = "unknown" if live.unknown else "now"
        row["can_deprecate"] = "done" if patch.deprecated else old.until() if old.runs else free
        row["can_remove"] = marked.until() if marked.runs else free
        if not patch.deprecated:  # Until then, every new run records the marker.
            row["can_remove"] = "once deprecated" + (f", and {marked.until()}" if marked.runs else "")
    return row
