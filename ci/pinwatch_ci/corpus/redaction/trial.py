"""The attempts to redact one history: write a draft, have it judged, and finish the one that holds.

What came into the run is made up. What the run sent out is then recorded afresh from the replay, so that
sums, slices and hashes of private data stay consistent without giving it away. Each value recorded in this
way is first shown to the guard, because the code may also send what it read from its environment.
"""

from __future__ import annotations

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_ci.corpus.redaction.draft import FROM_THE_RUN, Draft, Plan, Policy, Unit
from pinwatch_ci.corpus.redaction.guard import Guard, needles
from pinwatch_ci.corpus.redaction.origins import Origins
from pinwatch_ci.corpus.redaction.request import Withheld
from pinwatch_ci.corpus.redaction.walk import Leaf, Value, Walker
from pinwatch_worker.replay.history.facts import attributes
from pinwatch_worker.replay.protocol import NOT_RECORDED, Result, Trace

_MOST_REPLAYS, _FEWEST_REPLAYS, _MOST_EVENTS = 2500, 60, 1_000_000
_SHORTEST_ECHO = 3


@dataclass
class Observed:
    """One replay of a decoded history."""

    result: Result
    ids: Mapping[int, str]  # By event: the id that the code gave that child or activity.
    sent: Mapping[int, Callable[[Any], None]]  # By event: writes what the code sent into its attributes.
    seeds: Collection[int] = ()
    # Events of updates that now fail where they had succeeded, or the reverse. The branch may be a library's.
    reversed_updates: Collection[int] = ()


class Judge(Protocol):
    """Runs the team's code. This is all that redaction knows of it."""

    async def observe(self, history: History) -> Observed: ...

    def progress(self) -> None:
        """Called during long work that is not a replay."""


@dataclass
class Redacted:
    history: History
    result: Result
    kept: dict[str, str]  # Why each field's values stayed.
    not_compared: list[str]


def course(result: Result) -> object:
    """What redaction must not change. Changed data is left out, because recording afresh removes it."""
    problems = [problem.event for problem in result.problems if not problem.aspect]
    return result.trace and result.trace.path, result.verdict in ("pass", "drift") or result.verdict, problems


class Trial:
    def __init__(
        self, history: History, before: Result, rules: Policy, origins: Origins, walker: Walker, judge: Judge
    ) -> None:
        self.rules, self.origins = rules, origins
        self.made_up: Mapping[str, Collection[Unit]] = {}  # What came in, by field. Known after a first try.
        self._history, self._before, self._walker, self._judge = history, before, walker, judge
        self._replays = 0
        self._most_replays = max(_FEWEST_REPLAYS, min(_MOST_REPLAYS, _MOST_EVENTS // len(history.events)))
        self._tried: dict[frozenset[tuple[Unit, Value]], bool] = {}
        self._counting: set[str] = set()
        self._held: tuple[Draft, History, Observed] | None = None
        if rules.redaction.keep or rules.redaction.never_keep:
            self._rewritten(rules.notice)

    def _rewritten(self, replace: Callable[[Leaf], Value]) -> History:
        history = copy.deepcopy(self._history)
        for event in history.events:
            self._judge.progress()
            self._walker.rewrite(event, replace)
        return history

    async def holds(self, plan: Plan) -> bool:
        if (key := _key(plan)) not in self._tried:
            self._held = None
            draft, history, seen = await self._attempt(plan)
            self._tried[key] = self._is_on_course(seen)
            self._held = (draft, history, seen) if self._tried[key] else None
        return self._tried[key]

    def _is_on_course(self, seen: Observed) -> bool:
        known = {problem.event for problem in self._before.problems}
        return course(seen.result) == course(self._before) and known.issuperset(seen.reversed_updates)

    async def _attempt(self, plan: Plan) -> tuple[Draft, History, Observed]:
        """Echoes are learnt anew each time: those of another plan may have been made from real values."""
        echoes: dict[Value, Value] = {}
        while True:
            self._replays += 1
            if self._replays > self._most_replays:
                raise Withheld(
                    f"too many of its values decide its path: {self._most_replays} replays did not find a "
                    "substitute for each. Capture a shorter run, or name harmless fields with --keep"
                )
            draft = Draft(self.rules, plan, dict(echoes), frozenset(self._counting))
            history = self._rewritten(draft.replace)
            self.made_up = self.made_up or draft.made_up
            seen = await self._judge.observe(history)
            self.origins.seeds = seen.seeds or self.origins.seeds
            if self._is_on_course(seen):
                echoes.update(self._unconfirmed_ids(draft, seen))
            else:
                echoes.update(self._corrected_ids(draft, seen) or self._returning(draft, history, seen))
            if echoes == draft.echoes and self._counting == draft.counting:
                return draft, history, seen

    def _corrected_ids(self, draft: Draft, seen: Observed) -> dict[Value, Value]:
        corrected: dict[Value, Value] = {}
        for old, (leaf, guess, other) in draft.ids.items():
            if (made := seen.ids.get(leaf.event, guess)) != guess:
                corrected[old] = made
                if made == other:
                    self._counting.add(leaf.field)
        return corrected

    def _unconfirmed_ids(self, draft: Draft, seen: Observed) -> dict[Value, Value]:
        """A guess holds parts of the real id, so it may stand only if the code gave that very id."""
        return {
            old: self.rules.usual(Unit.of(leaf), "value")
            for old, (leaf, guess, _) in draft.ids.items()
            if seen.ids.get(leaf.event) != guess
        }

    def _returning(self, draft: Draft, history: History, seen: Observed) -> dict[Value, Value]:
        """What the code now sends in place of values that it sent before and that came back later."""
        wanted: dict[int, dict[Value, Value]] = defaultdict(dict)
        for units in draft.made_up.values():
            for unit, given in units.items():
                first = draft.originals.get((unit.kind, unit.value), (None,))[0]
                if first and first.sent and first.event in seen.sent and unit not in draft.plan:
                    wanted[first.event][unit.value] = given
        found: dict[Value, Value] = {}
        for number, given_for in wanted.items():
            after = self._sent_values(history, seen, number)
            for name, values in self._values(copy.deepcopy(self._history.events[number - 1])).items():
                for old, new in zip(values, after[name], strict=False):
                    is_news = old in given_for and new != given_for[old] and len(str(old)) >= _SHORTEST_ECHO
                    if (
                        is_news
                        and old not in draft.echoes
                        and not (new == old and needles(old, self.origins, sent=True))
                    ):
                        found.setdefault(old, new)
        return found

    def _sent_values(self, history: History, seen: Observed, number: int) -> dict[str, list[Value]]:
        fresh = copy.deepcopy(history.events[number - 1])
        seen.sent[number](attributes(fresh))
        return self._values(fresh)

    async def keys_sent(self, plan: Plan) -> set[str]:
        """Keys of the original that the code sends although it was not given them. So it spells them out."""
        draft, history, seen = await self._outcome(plan)
        changed = {problem.event for problem in seen.result.problems} & seen.sent.keys()
        fields = (item for number in changed for item in self._sent_values(history, seen, number).items())
        keys = {str(key) for name, values in fields if name.endswith("(key)") for key in values}
        return {
            key
            for key in keys
            if (str, key) in draft.originals
            and key.isidentifier()
            and key not in self.rules.vocabulary.environment
        }

    def _values(self, event: HistoryEvent) -> dict[str, list[Value]]:
        values: dict[str, list[Value]] = defaultdict(list)

        def note(leaf: Leaf) -> Value:
            values[leaf.field].append(leaf.value)
            return leaf.value

        self._walker.rewrite(event, note)
        return values

    async def what_changes(self, plan: Plan) -> str:
        """Why a plan does not hold, for the person who reads the report."""
        after, before = (await self._attempt(plan))[2].result, self._before
        known = {problem.event for problem in before.problems}
        problem = next((p for p in after.problems if not p.aspect and p.event not in known), None)
        if after.trace and before.trace and (place := _fork(before.trace, after.trace)):
            return f"the code takes another branch at {place}"
        return f"the replay stops: {problem.text(private=True)}" if problem else "the code takes another path"

    async def _outcome(self, plan: Plan) -> tuple[Draft, History, Observed]:
        if not (self._held and self._held[0].plan == plan):
            self._held = None
            self._held = await self._attempt(plan)
        return self._held

    async def finish(self, plan: Plan) -> Redacted:
        draft, history, seen = await self._outcome(plan)
        self._held, result = None, seen.result
        guard = Guard(draft, self.origins)
        kept = {name: why for (_, name), why in draft.kept.items()}
        not_compared: set[str] = set()

        def vet(leaf: Leaf) -> Value:
            if leaf.role not in ("value", "key", "name") or leaf.value in draft.names:
                return leaf.value
            is_named = self.rules.redaction.keeps(leaf.field)
            if self.rules.bans(leaf) or (not is_named and guard.source_of(leaf.value)):
                not_compared.add(leaf.field)
                return NOT_RECORDED
            first = draft.originals.get((type(leaf.value), leaf.value), (None,))[0]
            if first == leaf and not self.rules.fixed(leaf):
                kept.setdefault(leaf.field, FROM_THE_RUN)
            return leaf.value

        # Drift that the original had must remain, and a history that fails gives nothing to record.
        drifting = {problem.event for problem in self._before.problems}
        if stale := {problem.event for problem in result.problems if problem.aspect} - drifting:
            for number in stale & seen.sent.keys():
                self._judge.progress()
                seen.sent[number](attributes(history.events[number - 1]))
                self._walker.rewrite(history.events[number - 1], vet)
            del seen
            result = (await self._judge.observe(history)).result
        if (result.verdict, course(result)) != (self._before.verdict, course(self._before)):
            raise Withheld(
                f"its verdict was {self._before.verdict}, but once redacted: {result.message(private=True)}"
            )
        if found := guard.hit(history):
            raise Withheld(
                f"a value from {found[0]} would still stand in {found[1]}. "
                "If it is not private, name its field with --keep"
            )
        return Redacted(history, result, kept, sorted(not_compared))


def _fork(before: Trace, after: Trace) -> str | None:
    """A line that both replays reached, and that the second left another way."""
    for file, arcs in after.arcs.items():
        taken = {(start, end) for start, end in before.arcs.get(file, ())}
        reached = {start for start, _ in taken}
        if line := next((start for start, end in arcs if start in reached and (start, end) not in taken), 0):
            return f"{file}:{abs(line)}"
    return None


def _key(plan: Plan) -> frozenset[tuple[Unit, Value]]:
    return frozenset((unit, choice.value) for unit, choice in plan.items())
