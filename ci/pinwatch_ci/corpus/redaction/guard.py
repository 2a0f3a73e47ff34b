"""Look for the original's values in what would be written.

Each value of the original, and each long word or group of digits in it, becomes a needle: its letters and
digits in lower case. Text is searched in the same form, so separators and letter case hide nothing. A part
that the code could have made by itself is no needle: a word of its source, a name in the history, a time
taken from the clock, or a UUID from the run's random seed.
"""

from __future__ import annotations

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from itertools import accumulate

from temporalio.api.history.v1 import History

from pinwatch_ci.corpus.redaction.draft import Draft
from pinwatch_ci.corpus.redaction.origins import Origins
from pinwatch_ci.corpus.redaction.texts import texts
from pinwatch_ci.corpus.redaction.vocabulary import words
from pinwatch_ci.corpus.redaction.walk import STICKY, Leaf, Value
from pinwatch_worker.replay.history.facts import event_name
from pinwatch_worker.replay.protocol import NOT_RECORDED

_SHORTEST = 6
_SHORTEST_WORD = 3  # Of what the code sent, where it can only have come from the environment.
_LONGEST = 64
_NEVER_BY_CHANCE = 10
_GROUPS = re.compile(r"\d[\d ./-]{4,40}\d", re.ASCII)
_RUNS = re.compile(r"\d+|\D+")


def _text(value: Value) -> str:
    text = value.decode(errors="replace") if isinstance(value, bytes) else str(value)
    return unicodedata.normalize("NFKC", text.removesuffix(".0") if isinstance(value, float) else text)


def _joined(value: Value) -> str:
    return "".join(words(_text(value)))[:_LONGEST]


def _among(few: set[str], value: Value) -> Iterator[str]:
    """A short one must be a whole word: "dev" is not in "device"."""
    parts = words(_text(value)) if few else []
    return (each for each in few if each in (parts if len(each) < _SHORTEST else "".join(parts)))


def needles(value: Value, origins: Origins, *, sent: bool = False) -> set[str]:
    text, found = _text(value), set()
    unexplained = origins.unexplained(text)
    if sum(map(len, unexplained)) >= _SHORTEST:
        found.add(_joined(text))
        for part in {*text.split(), *_GROUPS.findall(origins.without_own(text))}:
            if not part.isalnum() and sum(map(len, origins.unexplained(part))) >= _SHORTEST:
                found.add(_joined(part))
    for word in unexplained:
        if len(word) >= (_SHORTEST_WORD if sent and not word.isdigit() else _SHORTEST):
            found.add(word[:_LONGEST])
        if sent and len(word) > 16:  # A secret may be encoded together with a value that changes.
            ends = word[:200] + word[200:][-200:]
            found.update(ends[at : at + _NEVER_BY_CHANCE] for at in range(0, len(ends) - _NEVER_BY_CHANCE, 4))
    return found


class Guard:
    def __init__(self, draft: Draft, origins: Origins) -> None:
        rules = draft.rules
        self._origins, self._vocabulary = origins, rules.vocabulary
        self._banned = rules.banned
        self._names = {*origins.names, *draft.names}
        self._needles: dict[str, str] = {}  # With the field that each came from.
        self._inputs: dict[str, str] = {}  # Likewise, but only whole values that came in.
        self._swaps: list[tuple[Value, Value]] = []  # Each value, with its pseudonym.
        self._permitted = {_joined(value) for value in (*rules.named, *draft.names)}
        secrets = self._secrets()
        for leaf, new in draft.originals.values():
            if isinstance(leaf.value, bool) or leaf.value in draft.names:
                continue
            sent = leaf.sent or leaf.role == "command id"
            found = needles(leaf.value, origins, sent=sent)
            if sent and leaf.value not in self._vocabulary.literals:
                found.update(_among(secrets, leaf.value))
            if rules.redaction.keeps(leaf.field) or leaf.value in rules.named:
                self._permitted |= found
            elif not sent and self._is_data(leaf):
                self._inputs[_joined(leaf.value)] = leaf.field
            if leaf.value in rules.banned and len(_joined(leaf.value)) >= _SHORTEST:
                found.add(_joined(leaf.value))
            for needle in found:
                self._needles.setdefault(needle, leaf.field)
            if leaf.role != "command id":
                self._swaps.append((leaf.value, new))
        for units in draft.made_up.values():
            self._swaps += ((unit.value, new) for unit, new in units.items() if unit.field)
        self._made_up = {NOT_RECORDED, STICKY, *(new for old, new in self._swaps if self._differs(old, new))}
        self._needles = {needle: at for needle, at in self._needles.items() if needle not in self._permitted}
        # These count even in a text that is all words of the source.
        self._always = self._needles.keys() & {*secrets, *map(_joined, rules.banned)}
        self._lengths: dict[str, set[int]] = defaultdict(set)
        for needle in self._needles:
            self._lengths[needle[:_SHORTEST]].add(len(needle))

    def _secrets(self) -> set[str]:
        """Values of the variables that the code names. These count even if short or made of its words."""
        vocabulary = self._vocabulary
        public = {*vocabulary.literals, *self._origins.names}
        values = (
            value for value in vocabulary.environment if not (value in public or vocabulary.has_number(value))
        )
        return {needle for needle in map(_joined, values) if len(needle) >= _SHORTEST_WORD}

    def _is_data(self, leaf: Leaf) -> bool:
        """Workflow ids are left out: they are often named after the task queue."""
        is_code = self._vocabulary.words.issuperset(words(_text(leaf.value)))
        return leaf.role == "value" and not leaf.field.endswith("workflow_id") and not is_code

    def _differs(self, old: Value, new: Value) -> bool:
        """Whether each word was replaced, but for those of the source and the shortest."""
        before, after = words(_text(old)), words(_text(new))
        if before == after or len(before) != len(after):
            return False
        same = (word for word, other in zip(before, after, strict=True) if word == other)
        return not any(len(word) > 2 and self._origins.unexplained(word) for word in same)

    @functools.cached_property
    def _by_chance(self) -> set[str]:
        """Among many dates, numbers or words, the pseudonym of one may be the real value of another."""

        def parts(value: Value) -> set[str]:
            return {*needles(value, self._origins), *words(_text(value))}

        short = ((old, new) for old, new in self._swaps if len(_text(old)) <= _LONGEST)
        return {part for old, new in short for part in parts(new) - parts(old)}

    def source_of(self, value: Value) -> str | None:
        """The field of the original that some of this value stood in."""
        if value in self._made_up:
            return None
        if self._origins.unexplained(_text(value)):
            found = self._found_in(words(_text(value)))
        else:
            is_literal = value in self._vocabulary.literals and value not in self._banned
            found = _among(set() if is_literal else self._always, value)
        return next((self._needles[needle] for needle in found if needle not in self._by_chance), None)

    def _found_in(self, parts: list[str]) -> Iterator[str]:
        text, edges = "".join(parts), None
        yield from (part for part in (*parts, text) if part in self._needles)
        for start in range(len(text) - _SHORTEST + 1):
            for length in self._lengths.get(text[start : start + _SHORTEST], ()):
                if (needle := text[start : start + length]) in self._needles:
                    runs = (run for part in parts for run in _RUNS.findall(part))
                    edges = edges or {0, *accumulate(map(len, runs))}
                    if self._is_telling(needle, parts, whole_words={start, start + length} <= edges):
                        yield needle

    def _is_telling(self, needle: str, parts: list[str], *, whole_words: bool) -> bool:
        """A hit may be chance: "ending" is in "pending", and any six digits are in enough long numbers."""
        around = [part for part in parts if needle in part]
        if around and not any(map(self._origins.unexplained, around)):
            return False
        return whole_words or len(needle) >= _NEVER_BY_CHANCE or bool(around and not needle.isdigit())

    def hit(self, history: History) -> tuple[str, str] | None:
        """The first find in a finished history: the field that the value came from, and where it stands."""
        seen: set[Value] = set()
        for event in history.events:
            for place, value in texts(event, self._vocabulary):
                if value not in seen:
                    seen.add(value)
                    is_name = value in self._names
                    if source := self._in_name(str(value)) if is_name else self.source_of(value):
                        return source, f"{event_name(event)}{place and '.'}{place} of event {event.event_id}"
        return None

    def _in_name(self, name: str) -> str | None:
        """Names stay, but a task queue or an activity may be named after a customer."""
        text = "" if self._vocabulary.knows(name) else _joined(name)
        spans = (
            text[start:end] for start in range(len(text)) for end in range(start + _SHORTEST, len(text) + 1)
        )
        return next((self._inputs[span] for span in spans if span != text and span in self._inputs), None)


def shares_a_part(old: Value, new: Value, origins: Origins) -> bool:
    return not needles(old, origins).isdisjoint(needles(new, origins))
