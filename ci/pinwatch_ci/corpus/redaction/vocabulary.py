"""What the team's code spells out. It is no secret from whoever can read the repository."""

from __future__ import annotations

import contextlib
import functools
import math
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field

# A word has letters, digits and every character outside ASCII: emoji and combining marks are data too.
SEPARATOR = r"[\x00-/:-@\[-`{-\x7f]"
WORD = re.compile(f"[^{SEPARATOR[1:]}+")
SCHEMES = ("http", "https", "ws", "wss", "ftp", "file", "s3", "gs", "postgres", "postgresql", "redis", "amqp")

_LOOKS_LIKE_A_PATTERN = re.compile(r"\\[dws]|\[\^?\w-\w|\[\w+\]|^\^|\$$|\(.+\|.+\)")
_SECONDS_IN = (0.001, 1, 60, 3600, 86400, 7 * 86400)
# What the server fills in: a task's timeout, and a retry policy's first and longest interval.
_DEFAULT_SECONDS = (0, 1, 10, 100)


def words(text: str) -> list[str]:
    return WORD.findall(text.casefold())


@functools.lru_cache(maxsize=4096)
def _bare(name: str) -> str:
    """Lets orderId match order_id, since models often alias one as the other."""
    return name.replace("_", "").replace("-", "").lower()


@dataclass
class Vocabulary:
    literals: set[str] = field(default_factory=set)  # Strings of the team's source, enum values included.
    numbers: set[float] = field(default_factory=set)
    names: set[str] = field(default_factory=set)  # Literals, identifiers and fields of models, as `_bare`.
    words: set[str] = field(default_factory=lambda: set(SCHEMES))  # Of all these, in lower case.
    # The values of each enum and each `Literal` type that is loaded, also from installed packages.
    choices: list[tuple[str | int, ...]] = field(default_factory=list)
    model_patterns: set[str] = field(default_factory=set)
    environment: list[str] = field(default_factory=list)  # Values of the variables that the code names.

    # False where the source was only scanned, and the models of libraries are not known.
    is_complete: bool = True

    def add_names(self, names: Iterable[str]) -> None:
        for name in names:
            self.names.add(_bare(name))
            self.words.update(words(name))

    def add_literals(self, values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, bytes):
                value = value.decode(errors="replace")
            if isinstance(value, str):
                self.literals.add(value)
                self.add_names([value])
            elif isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
                self.numbers.update((value, -value))

    def knows(self, name: str) -> bool:
        return _bare(name) in self.names

    def has_number(self, value: object) -> bool:
        """Whether this number, or this text of one, is a literal."""
        try:
            return (float(value) if isinstance(value, str) else value) in self.numbers
        except ValueError:
            return False

    def has_duration(self, seconds: float) -> bool:
        return seconds in _DEFAULT_SECONDS or any(
            round(seconds / unit, 6) in self.numbers for unit in _SECONDS_IN
        )

    @functools.cached_property
    def pieces(self) -> set[str]:
        """What the code may look for inside a text: each literal, and each word of one."""
        whole = {literal.lower() for literal in self.literals if literal}
        parts = {word for literal in whole for word in WORD.findall(re.sub(r"\\\w", " ", literal))}
        return whole | parts | {str(number) for number in self.numbers if number >= 10}

    @functools.cached_property
    def patterns(self) -> list[re.Pattern[str]]:
        found = []
        for text in sorted({*filter(_LOOKS_LIKE_A_PATTERN.search, self.literals), *self.model_patterns}):
            with warnings.catch_warnings(), contextlib.suppress(re.error, OverflowError):
                warnings.simplefilter("ignore")
                found.append(re.compile(text))
        return found
