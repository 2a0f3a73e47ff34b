"""Ways to make up a value where the usual pseudonym will not do, from those that keep least to the most."""

from __future__ import annotations

import base64
import dataclasses
import functools
import re
import unicodedata
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from random import Random
from typing import Any

from pinwatch_ci.corpus.redaction.draft import LITERAL, Policy, Unit
from pinwatch_ci.corpus.redaction.forms import low_digits, specimen, with_check_digits
from pinwatch_ci.corpus.redaction.origins import Origins
from pinwatch_ci.corpus.redaction.pseudonyms import as_text
from pinwatch_ci.corpus.redaction.quantities import near, quantity
from pinwatch_ci.corpus.redaction.vocabulary import WORD, words

PIECES = "only a part that is a literal of the code stays; the rest is made up"
RANGE = "only its side of a threshold stays; the value is made up"
PATTERN = "only what a pattern in the code demands stays; the rest is made up"
SMALL = "it is a whole number under 100 that decides the path, and no other does"
NAME = "it is the name of an activity, a workflow, a queue or a handler, and decides the path"
KEY = "it is a key or a handler's name that the worker looks up"
LIBRARY = "it is one of the values that a library's type allows, and the code needs it"

_LONGEST_MATCHED = 300
_NEAR_NOW = 30 * 365 * 86400


@dataclass(frozen=True)
class Way:
    make: Callable[[Substitutes, Any, Way], Any]  # Gives None for a value that it does not apply to.
    salt: int = 0
    why: str = ""
    digits: int | None = None
    # The literals that stay where they occur in the value. None stands for all, before the search narrows it.
    pieces: frozenset[str] | None = frozenset()

    def keeping(self, pieces: Any) -> Way:
        return dataclasses.replace(self, pieces=frozenset(pieces))


class Substitutes:
    """For one history. Equal values get equal substitutes, whichever fields they stand in."""

    def __init__(self, rules: Policy, origins: Origins) -> None:
        self._rules, self._origins, self._vocabulary = rules, origins, rules.vocabulary

    def offer(self, value: Any, way: Way) -> Any:
        if isinstance(value, bool) or (isinstance(value, bytes) and way.make is not Substitutes.shared):
            return None
        try:
            return way.make(self, value, way)
        except (ValueError, OverflowError):  # What was made is no number, or no date.
            return None

    def may_stay(self, unit: Unit) -> str | None:
        """Why this value may stay if nothing else will do."""
        value, point = unit.value, quantity(unit.value)
        if point and point.amount.denominator == 1 and abs(point.amount) < 100 and not point.is_date:
            return SMALL
        vocabulary = self._vocabulary
        if any(value in values for values in vocabulary.choices) and not vocabulary.has_number(value):
            return LIBRARY
        if value in self._origins.names:
            return NAME
        parts = words(value) if isinstance(value, str) else []
        is_spelled = parts and all(part in vocabulary.pieces and not part.isdigit() for part in parts)
        if is_spelled or vocabulary.has_number(value) or parts in (["true"], ["false"]):
            return LITERAL
        return NAME if isinstance(value, str) and vocabulary.knows(value) else None

    def pieces_in(self, value: Any) -> list[str]:
        """Longest first."""
        text = str(value).lower()
        found = (piece for piece in self._vocabulary.pieces if piece in text)
        return sorted(
            (piece for piece in found if len(piece) > 1 or piece in (text[0], text[-1])),
            key=lambda piece: (-len(piece), piece),
        )

    def _chance(self, value: Any, way: Way) -> Random:
        return self._rules.pseudonyms.chance(self._rules.run, str(value).lower(), way.salt, way.digits)

    def _pinned(self, text: str, way: Way) -> set[int]:
        """The positions at which a piece stands."""
        return {
            position
            for piece in way.pieces or ()
            for found in re.finditer(re.escape(piece), text, re.IGNORECASE)
            if len(piece) > 1 or found.start() in (0, len(text) - 1)
            for position in range(*found.span())
        }

    def _laid_over(self, text: str, new: str, way: Way) -> str:
        pinned = self._pinned(text, way)
        mixed = (
            old if at in pinned or not WORD.match(old) else char
            for at, (old, char) in enumerate(zip(text, new, strict=True))
        )
        return with_check_digits(text, "".join(mixed))

    def shared(self, value: Any, way: Way) -> Any:
        return self._rules.pseudonyms.value(value, self._rules.run, way.salt)

    def punctuated(self, value: Any, way: Way) -> Any:
        """With all its punctuation, and valid check digits."""
        return as_text(value, lambda text: self._laid_over(text, self.shared(text, way), way))

    def low(self, value: Any, way: Way) -> Any:
        chance = self._chance(value, way)
        return as_text(
            value, lambda text: self._laid_over(text, low_digits(text, self.shared(text, way), chance), way)
        )

    def same_script(self, value: Any, way: Way) -> Any:
        if str(value).isascii():
            return None
        chance = self._chance(value, way)
        pairs = zip(value, self.punctuated(value, way), strict=True)
        return "".join(new if old.isascii() else chance.choice(_kin(old) or [new]) for old, new in pairs)

    def specimen(self, value: Any, way: Way) -> Any:
        return specimen(value, self._chance(value, way)) if isinstance(value, str) else None

    def encoded(self, value: Any, way: Way) -> Any:
        """Text in base64."""
        if not isinstance(value, str) or len(value) < 8:
            return None
        text = base64.b64decode(value, validate=True).decode()
        inner = way.keeping(self._vocabulary.pieces.intersection(WORD.findall(text.lower())))
        return base64.b64encode(self.punctuated(text, inner).encode()).decode()

    def sibling(self, value: Any, way: Way) -> Any:
        others = {other for values in self._vocabulary.choices if value in values for other in values}
        others -= {value, *self._rules.banned}
        return (
            self._chance(value, way).choice(sorted(others, key=str))
            if others and isinstance(value, str)
            else None
        )

    def matching(self, value: Any, way: Way) -> Any:
        """Changes one character after another, as far as every pattern that matched the value still does."""
        if not isinstance(value, str) or len(value) > _LONGEST_MATCHED:
            return None
        tests = [
            pattern.fullmatch if pattern.fullmatch(value) else pattern.search
            for pattern in self._vocabulary.patterns
            if pattern.search(value)
        ]
        chance, pinned, new = self._chance(value, way), self._pinned(value, way), value
        for at, old in enumerate(value if tests else ""):
            others = [] if at in pinned else _kin(old)
            tries = (new[:at] + char + new[at + 1 :] for char in chance.sample(others, len(others)))
            new = next((text for text in tries if all(test(text) for test in tests)), new)
        return with_check_digits(value, new) if tests else None

    def between(self, value: Any, way: Way) -> Any:
        """On the same side of each number in the source and, for a time, of each of the run's tasks."""
        if not (point := quantity(value)):
            return None
        times = self._task_times
        scale = next(
            (s for s in (1, 1000) if point.is_date or abs(point.amount / s - times[0]) < _NEAR_NOW), 0
        )
        if not scale:
            marks, origin = self._numbers, Fraction(0)
        else:
            marks = sorted(scale * time for time in (*times, *self._dates))
            origin = scale * min(times, key=lambda time: abs(scale * time - point.amount))
        if way.digits is None and not scale:
            return None
        return near(point, self._chance(value, way), marks=marks, origin=origin, digits=way.digits)

    def small(self, value: Any, way: Way) -> Any:
        """One of the whole numbers around a small one. The salt says which."""
        point = quantity(value)
        if not point or point.is_date or point.amount.denominator > 1 or abs(point.amount) >= 100:
            return None
        step = self._chance(value, Way(way.make)).sample((-2, -1, 1, 2), 4)[way.salt]
        return point.write(point.amount + step) if point.amount + step >= 0 or point.amount < 0 else None

    @functools.cached_property
    def _task_times(self) -> list[Fraction]:
        return [Fraction(time) for time in self._origins.task_times]

    @functools.cached_property
    def _numbers(self) -> list[Fraction]:
        points = filter(None, map(quantity, (0, *self._vocabulary.numbers, *self._vocabulary.literals)))
        return sorted({point.amount for point in points if not point.is_date})

    @functools.cached_property
    def _dates(self) -> list[Fraction]:
        years = (
            int(number) + later for number in self._numbers if 1900 <= number <= 2100 for later in (0, 1)
        )
        points = map(quantity, (*self._vocabulary.literals, *(f"{year}-01-01" for year in years)))
        return [point.amount for point in points if point and point.is_date]


@functools.lru_cache(maxsize=1024)
def _kin(char: str) -> list[str]:
    """Other characters of the same class and script."""
    if not WORD.match(char):
        return []
    block = map(chr, range(ord(char) & ~127, (ord(char) | 127) + 1))
    return [
        other
        for other in block
        if other != char and unicodedata.category(other) == unicodedata.category(char)
    ]


def ways_for(may_stay: set[str | None]) -> Iterator[Way]:
    """`may_stay` has what `Substitutes.may_stay` says of each value. Each way that applies costs a replay."""
    make = Substitutes
    yield Way(make.shared)
    if may_stay <= {NAME, KEY}:  # No look-alike will do for those.
        return
    yield from (Way(make.shared, salt) for salt in (1, 2))
    if may_stay != {SMALL}:
        yield from (Way(each, 1) for each in (make.punctuated, make.low, make.specimen, make.same_script))
    yield from (Way(make.sibling, salt) for salt in range(4))
    yield from (Way(make.matching, salt, PATTERN) for salt in range(2))
    for digits in (None, 0):
        yield from (Way(make.between, salt, RANGE, digits) for salt in range(4))
    if may_stay != {SMALL}:
        for salt in range(2):
            yield from (
                Way(each, salt, PIECES, pieces=None) for each in (make.punctuated, make.low, make.matching)
            )
        yield Way(make.encoded, 1, PIECES)
        # For a test that no literal tells of, such as a remainder or the day of the week.
        yield from (Way(make.punctuated, salt) for salt in range(3, 24))
        yield from (Way(make.low, salt) for salt in range(2, 6))
        for digits in (1, 2):
            yield from (Way(make.between, salt, RANGE, digits) for salt in range(4))
    yield from (Way(make.small, salt, RANGE) for salt in range(4))


BROAD_WAYS = (Way(Substitutes.shared), *(Way(Substitutes.between, 0, RANGE, digits) for digits in (0, 1, 2)))
