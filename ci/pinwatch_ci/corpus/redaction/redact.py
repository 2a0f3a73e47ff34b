"""Redact a history as far as replay allows.

Everything that came into the run gets pseudonyms. What the run sent out is then recorded afresh from a replay
on those, so sums, slices and hashes of private data stay consistent without revealing it. Only if the run
then takes another path through the code does a search find the fewest fields that must stay.
"""

from __future__ import annotations

import copy
import dataclasses
import fnmatch
import json
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Sequence

from google.protobuf.json_format import MessageToDict
from temporalio.api.history.v1 import History

from pinwatch_ci.corpus.exports.loader import load_history
from pinwatch_ci.corpus.redaction.pseudonyms import Pseudonyms
from pinwatch_ci.corpus.redaction.request import Redaction
from pinwatch_ci.corpus.redaction.scrub import Atom, Scrubber
from pinwatch_ci.corpus.redaction.vocabulary import read_vocabulary
from pinwatch_worker.replay.compare.rewrite import record_afresh
from pinwatch_worker.replay.compare.steps import recorded_steps
from pinwatch_worker.replay.history.facts import attributes, read_facts
from pinwatch_worker.replay.protocol import Facts, Job, Result
from pinwatch_worker.replay.runner.engine import Engine

# What is kept or replaced as one: a word of the code, or the values of one sort in one field. The sort
# "generated" is what the run made up itself, such as a UUID.
Group = tuple[str, str]
Holds = Callable[[Sequence[Group]], Awaitable[bool]]

_TOO_SHORT_TO_TELL = 3  # Values this short can equal a neighbour's pseudonym by chance.


class Redactor:
    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.vocabulary = read_vocabulary(engine.candidate)
        # What earlier histories needed, by path and by workflow type. It saves most of the search.
        self._needed: dict[str, list[Group]] = defaultdict(list)

    async def run(self, history: History, facts: Facts, job: Job) -> Result:
        redaction = Redaction(**job.request["redaction"])
        traced = job.request["traced"] and Result.from_json(job.request["traced"])
        attributes(history.events[0]).workflow_id = facts.workflow_id
        self.vocabulary.add(name for field in redaction.keep for name in field.split("."))
        before = traced or (await self.engine.replay(history, facts, trace=True)).result
        if redaction.key is None:
            return dataclasses.replace(before, answer={"export": _as_file(history), "kept": []})
        try:
            encoded = await self.engine.codec.decode(history, facts)
        except Exception as error:
            return dataclasses.replace(
                before, answer={"withheld": f"the codec raised {type(error).__name__} on it"}
            )
        trial = _Trial(self, history, before, encoded, redaction)
        if before.verdict == "fail" and trial.unread:
            reason = f"it does not replay, and {trial.unread[0]} cannot be read; give --app, with the codec"
            return dataclasses.replace(before, answer={"withheld": reason})
        needed = await self._search(trial, before)
        after = await trial.finish(needed) if needed is not None else None
        return after or dataclasses.replace(before, answer={"withheld": await trial.obstacle()})

    async def _search(self, trial: _Trial, before: Result) -> list[Group] | None:
        if await trial.holds([]):
            return []
        path, workflow_type = before.trace.path if before.trace else "", before.facts.workflow_type
        on_this_path = [group for group in self._needed[path] if group in trial.allowed]
        if await trial.holds(on_this_path):
            return on_this_path
        for offer in ([g for g in trial.allowed if g in self._needed[workflow_type]], trial.allowed):
            if await trial.holds(offer):
                self._needed[path] = needed = await _fewest(trial.holds, [], offer)
                self._needed[workflow_type] += needed
                return needed
        return None


async def _fewest(holds: Holds, given: list[Group], offer: list[Group]) -> list[Group]:
    """A minimal part of `offer` that holds together with `given`, as all of it does. Earlier ones win."""
    if await holds(given):
        return []
    if len(offer) == 1:
        return offer
    first, second = offer[: len(offer) // 2], offer[len(offer) // 2 :]
    second = await _fewest(holds, given + first, second)
    return await _fewest(holds, given + second, first) + second


class _Trial:
    """One decoded history, and the attempts to redact it."""

    def __init__(
        self, redactor: Redactor, history: History, before: Result, encoded: set[int], redaction: Redaction
    ) -> None:
        self._engine, self._vocabulary = redactor.engine, redactor.vocabulary
        self._history, self._before, self._encoded = history, before, encoded
        self._pseudonyms = Pseudonyms(redaction.key or "")
        self._tried: dict[frozenset[Group], bool] = {}
        self._last_held: tuple[frozenset[Group], History] | None = None

        self._always: set[str] = set()
        survey = self._scrubber()
        self._bare: History | None = survey.history(history)
        self._atoms, self.unread = survey.atoms, survey.unread
        self._groups = _groups(self._atoms, {step.event for step in recorded_steps(history)})
        self._always = {
            atom.value
            for atom in self._atoms
            # What a broken history sent out cannot be recorded afresh, so its constants must stay.
            if (atom.sort == "code word" and before.verdict != "pass") or _matches(atom.field, redaction.keep)
        }
        order = ["code word", "generated", "date", "number"]
        self.allowed = sorted((g for g in self._groups if g[1] != "text"), key=lambda g: order.index(g[1]))

    def _scrubber(self, groups: Collection[Group] = ()) -> Scrubber:
        keep = self._always.union(*(self._groups[group] for group in groups))
        return Scrubber(self._pseudonyms, self._vocabulary, keep, self._engine.on_progress)

    async def _stored(self, plain: History) -> tuple[History, Facts]:
        history = copy.deepcopy(plain)
        facts = read_facts(history, Job(namespace=self._before.facts.namespace))
        await self._engine.codec.encode(history, facts, self._encoded)
        return history, facts

    async def holds(self, groups: Sequence[Group]) -> bool:
        if frozenset(groups) not in self._tried:
            self._tried[frozenset(groups)] = await self._redacted(groups) is not None
        return self._tried[frozenset(groups)]

    async def _redacted(self, groups: Sequence[Group]) -> History | None:
        """The history with only these groups kept, if it still goes the same way through the code."""
        if self._last_held and self._last_held[0] == frozenset(groups):
            return self._last_held[1]
        # The survey kept nothing, so it has already done the first attempt's work.
        bare, self._bare = self._bare, None
        plain = (
            bare if bare and not (groups or self._always) else self._scrubber(groups).history(self._history)
        )
        replay = await self._engine.replay(*await self._stored(plain), trace=True)
        if _course(replay.result) != _course(self._before):
            return None
        if self._before.verdict != "fail":
            drifting = {problem.event for problem in self._before.problems}
            for event, command in replay.faithful:
                if event.event not in drifting:
                    record_afresh(attributes(plain.events[event.event - 1]), command)
        self._last_held = frozenset(groups), plain
        return plain

    async def finish(self, groups: Sequence[Group]) -> Result | None:
        """Replays the very text that would be written."""
        if not (plain := await self._redacted(groups)):
            return None
        stored, facts = await self._stored(plain)
        text = _as_file(stored)
        after = await self._engine.judge(load_history(text.encode()), facts)
        if after.verdict != self._before.verdict:
            return None
        survey = self._scrubber()
        survey.history(plain)
        return dataclasses.replace(
            after, answer={"export": text, "kept": _unchanged(self._atoms, survey.atoms)}
        )

    async def obstacle(self) -> str:
        text = [group for group in self._groups if group[1] == "text"]
        if await self.holds(self.allowed + text) and (
            needed := await _fewest(self.holds, self.allowed, text)
        ):
            fields = ", ".join(field for field, _ in needed)
            return (
                f"the code's path depends on the text in {fields}; if that is not private, pass --keep FIELD"
            )
        if self.unread:
            return f"replay needs {self.unread[0]}, which is not JSON and so cannot be redacted"
        return "its verdict changes when it is redacted"


def _course(result: Result) -> object:
    """Drift in data, which alone has a detail, is left out, because recording afresh removes it."""
    problems = [
        problem.event for problem in result.problems if result.verdict == "fail" or not problem.detail
    ]
    return result.trace and result.trace.path, result.verdict == "fail", problems


def _groups(atoms: Sequence[Atom], sent_out: Collection[int]) -> dict[Group, set[str]]:
    groups: dict[Group, set[str]] = defaultdict(set)
    seen = set()
    for event, field, sort, value in atoms:
        generated = sort == "text" and event in sent_out and value not in seen
        groups[value if sort == "code word" else field, "generated" if generated else sort].add(value)
        seen.add(value)
    return dict(groups)


def _matches(field: str, patterns: Sequence[str]) -> bool:
    literal = (pattern.replace("[", "[[]") for pattern in patterns)
    return any(
        fnmatch.fnmatchcase(f".{field.removesuffix('[]')}", f"*.{p.removesuffix('[[]]')}") for p in literal
    )


def _unchanged(before: Sequence[Atom], after: Sequence[Atom]) -> list[str]:
    """Read off the result, not the plan, so that the list is true whatever put a value there."""
    values: dict[tuple[int, str], tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for side, atoms in enumerate((before, after)):
        for atom in atoms:
            values[atom.event, atom.field][side].append(atom.value)
    return sorted(
        {
            field
            for (_, field), (old, new) in values.items()
            if any(a == b for a, b in zip(old, new, strict=False))
            or any(len(value) > _TOO_SHORT_TO_TELL for value in set(old) & set(new))
        }
    )


def _as_file(history: History) -> str:
    """The form that `temporal workflow show -o json` writes, with one event on each line."""
    return (
        '{"events": [\n' + ",\n".join(json.dumps(MessageToDict(event)) for event in history.events) + "\n]}\n"
    )
