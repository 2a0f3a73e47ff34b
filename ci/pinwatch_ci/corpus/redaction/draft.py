"""Decide what each value of a history becomes, in one attempt to redact it."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pinwatch_ci.corpus.redaction.pseudonyms import SHORT, Pseudonyms, is_short
from pinwatch_ci.corpus.redaction.request import Redaction
from pinwatch_ci.corpus.redaction.vocabulary import WORD, Vocabulary
from pinwatch_ci.corpus.redaction.walk import Leaf, Value
from pinwatch_worker.replay.protocol import NOT_RECORDED

NAMED = "it was named as a field to keep"
LITERAL = "it is a literal or an enum value of the code"
FROM_THE_RUN = "the code made it from its literals, the clock or the run's random seed"

_LIBRARY_NAME = re.compile(r"pinwatch\.\w+|__temporal_\w+|[A-Za-z]+(Error|Exception|Failure|SDK)|Server")
_CLASS_NAME = re.compile(r"([A-Z][a-z]+){2,}")  # The type of a failure that a library raised in the run.
_LIMITS = tuple(86400.0 * days for days in (1, 7, 30, 90, 365, 3650, 36500))
_WORDS_IN_A_VALUE = 12


class Unit(NamedTuple):
    """What is replaced as one: a long value wherever it stands, or a short one in one field."""

    field: str
    kind: type  # 1, 1.0 and True are equal as keys.
    value: Value

    @classmethod
    def of(cls, leaf: Leaf) -> Unit:
        alone = (
            leaf.role not in ("value", "key", "name") or isinstance(leaf.value, bool) or is_short(leaf.value)
        )
        return cls(leaf.field if alone else "", type(leaf.value), leaf.value)


class Replacement(NamedTuple):
    value: Value
    why: str = ""  # Why all or part of the original stays. Empty if nothing does.


Plan = Mapping[Unit, Replacement]


@dataclass
class Policy:
    """What is the same in every attempt on one history."""

    vocabulary: Vocabulary
    redaction: Redaction
    pseudonyms: Pseudonyms
    run: str  # Differs from one history to the next.
    own_queue: str
    # The long values of fields that a person named. They are treated alike wherever else they stand.
    named: set[Value] = field(default_factory=set)
    banned: set[Value] = field(default_factory=set)
    _usual: dict[Unit, Value] = field(default_factory=dict)
    _taken: set[Value] = field(default_factory=set)

    def notice(self, leaf: Leaf) -> Value:
        if leaf.role in ("value", "key") and not Unit.of(leaf).field:
            if self.redaction.bans(leaf.field):
                self.banned.add(leaf.value)
            elif self.redaction.keeps(leaf.field):
                self.named.add(leaf.value)
        return leaf.value

    def bans(self, leaf: Leaf) -> bool:
        return bool(self.redaction.never_keep) and (
            self.redaction.bans(leaf.field) or leaf.value in self.banned
        )

    def fixed(self, leaf: Leaf) -> Replacement | None:
        """What a value becomes whatever the path, or None if it is to be made up."""
        value, role, vocabulary = leaf.value, leaf.role, self.vocabulary
        if role == "identity":
            return Replacement("")
        if value in ("", b"", NOT_RECORDED) or (role == "name" and value == self.own_queue):
            return Replacement(value)
        if self.bans(leaf):
            return None
        if self.redaction.keep and (self.redaction.keeps(leaf.field) or value in self.named):
            return Replacement(value, NAMED)
        if isinstance(value, str):
            is_raised = leaf.sent and leaf.field.endswith("_info.type") and _CLASS_NAME.fullmatch(value)
            if role == "name" and (vocabulary.knows(value) or _LIBRARY_NAME.fullmatch(value) or is_raised):
                return Replacement(value)
            return Replacement(value, LITERAL) if value in vocabulary.literals else None
        if role == "setting" and (value in (1, 2) or vocabulary.has_number(value)):
            return Replacement(value)
        if role in ("seconds", "limit") and vocabulary.has_duration(float(value)):
            return Replacement(value)
        return Replacement(value) if isinstance(value, bool) else None

    def usual(self, unit: Unit, role: str) -> Value:
        """The pseudonym. A long value gets the same in every history."""
        value: Any = unit.value
        if unit.kind is bool:
            return False
        if role == "limit":
            return next((limit for limit in _LIMITS if limit > value), _LIMITS[-1])
        if role in ("seconds", "setting"):  # A larger one might not fit its field.
            number = self.pseudonyms.chance(self.run, value).randint(101, 999)
            return number if unit.kind is int else float(number)
        if unit not in self._usual:
            # A workflow id counts as long, since the runs of a chain must share it.
            short = unit.field and not unit.field.endswith("workflow_id")
            scope = f"{self.run} {unit.field}" if short else str(value)[:200].lower()
            offers = (self.pseudonyms.value(value, scope, salt) for salt in range(1 if short else 10))
            new = next(offers)
            if new in self._taken:
                new = next((other for other in offers if other not in self._taken), new)
            self._usual[unit] = new
            self._taken.add(new)
        return self._usual[unit]


@dataclass
class Draft:
    """`replace` is called on each leaf, in the order of the history."""

    rules: Policy
    plan: Plan
    # What the code now sends in place of a value, so that the same goes wherever that value comes back.
    echoes: Mapping[Value, Value]
    # Fields of ids in which a short word counts something, and is not a value that happens to equal it.
    counting: Collection[str] = ()
    made_up: dict[str, dict[Unit, Value]] = field(default_factory=dict)  # What came in, by field.
    originals: dict[tuple[type, Value], tuple[Leaf, Value]] = field(default_factory=dict)  # At first sight.
    kept: dict[tuple[int, str], str] = field(default_factory=dict)  # By event and field: why.
    ids: dict[Value, tuple[Leaf, Value, Value]] = field(default_factory=dict)  # The guess, and the other one.
    names: set[Value] = field(default_factory=set)  # Of handlers, queues and failure types that stay.
    _came_in: list[tuple[str, str]] = field(default_factory=list)
    _pseudonyms: dict[str, str] = field(default_factory=dict)

    def replace(self, leaf: Leaf) -> Value:
        choice = self.rules.fixed(leaf)
        if choice and leaf.role == "name":
            self.names.add(leaf.value)
        choice = choice or self._choose(leaf)
        if choice.why:
            self.kept[leaf.event, leaf.field] = choice.why
        key = type(leaf.value), leaf.value
        if leaf.role in ("value", "key", "name", "command id", "identity") and key not in self.originals:
            self.originals[key] = leaf, choice.value
        return choice.value

    def _choose(self, leaf: Leaf) -> Replacement:
        value, unit = leaf.value, Unit.of(leaf)
        if leaf.role == "command id":
            if value not in self.ids:
                guesses = [self._carry(str(value), short=short) for short in (True, False)]
                guess, other = reversed(guesses) if leaf.field in self.counting else guesses
                self.ids[value] = leaf, self.echoes.get(value, guess), other
            return Replacement(self.ids[value][1])
        if leaf.sent and leaf.role in ("value", "key", "name") and not self.rules.bans(leaf):
            return Replacement(self._sent(leaf, unit))
        choice = (
            self.plan.get(unit) or self._echo(leaf, unit) or Replacement(self.rules.usual(unit, leaf.role))
        )
        if not leaf.sent and unit not in (units := self.made_up.setdefault(leaf.field, {})):
            units[unit] = choice.value
            if leaf.role in ("value", "key") and (type(value), value) not in self.originals:
                self._came_in.append((str(value), str(choice.value)))
        return choice

    def _echo(self, leaf: Leaf, unit: Unit) -> Replacement | None:
        if leaf.value in self.ids and (not unit.field or leaf.field.endswith("_id")):
            return Replacement(self.ids[leaf.value][1])
        if (new := self.echoes.get(leaf.value)) is None or self.rules.bans(leaf):
            return None
        return Replacement(new, FROM_THE_RUN if new == leaf.value else "")

    @property
    def _carried(self) -> dict[str, str]:
        """The pseudonym of each value that has come in so far, and of each word in one."""
        for old, new in self._came_in:
            if len(old) == len(new) <= 200:
                self._pseudonyms[old.lower()] = new
                for word in WORD.finditer(old):
                    self._pseudonyms.setdefault(word[0].lower(), new[word.start() : word.end()])
        self._came_in.clear()
        return self._pseudonyms

    def _sent(self, leaf: Leaf, unit: Unit) -> Value:
        """A likely guess at what the code will send. It stands where the event is not recorded afresh."""
        rules, value = self.rules, leaf.value
        first, new = self.originals.get((type(value), value), (leaf, value))
        if not first.sent:
            return rules.usual(unit, leaf.role) if unit.field else new
        if rules.vocabulary.has_number(value) and str(value) not in self._carried:
            return value
        if not isinstance(value, str) or not WORD.search(value):
            return rules.usual(unit, leaf.role)
        made_up = str(rules.usual(unit, leaf.role))
        return self._carry(value, short=False, base=made_up)

    def _carry(self, text: str, *, short: bool, base: str = "") -> str:
        """`text` with the pseudonym of each value in it that came in before, on `base` or else on itself."""
        new, found, index = list(base or text), list(WORD.finditer(text)), 0
        while index < len(found):
            start = found[index].start()
            for last in reversed(range(index, min(index + _WORDS_IN_A_VALUE, len(found)))):
                old = text[start : found[last].end()]
                known = self._carried.get(old.lower())
                if known and len(known) == len(old) and (short or len(old) > SHORT):
                    new[start : start + len(old)] = (
                        char.upper() if was.isupper() else char.lower()
                        for was, char in zip(old, known, strict=True)
                    )
                    index = last
                    break
            else:
                if self._is_source_word(word := found[index][0]):
                    new[start : start + len(word)] = word
            index += 1
        return "".join(new)

    def _is_source_word(self, word: str) -> bool:
        vocabulary, word = self.rules.vocabulary, word.lower()
        is_data = word in self._carried or any(word in value.lower() for value in vocabulary.environment)
        return word in vocabulary.pieces and not (is_data or word.isdigit())
