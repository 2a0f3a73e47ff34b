"""Made-up values of the same form as the real ones, so that they still decode.

Each word is drawn at random, from a generator that is seeded with the key and the word. A short word has so
few possible pseudonyms that a known one would give others away, so its seed also holds a scope, such as the
history and the field. What is learnt in one scope says nothing about another.
"""

from __future__ import annotations

import hashlib
import math
import re
import string
from collections import defaultdict
from collections.abc import Callable
from random import Random
from typing import Any

from pinwatch_ci.corpus.redaction.vocabulary import SCHEMES, SEPARATOR, WORD

SHORT = 4  # Letters and digits.
NUMBER = re.compile(r"(-?)(\d+)(?:\.(\d+))?([eE][+-]?\d{1,3})?", re.ASCII)

_LONG = re.compile(rf"(?:{SEPARATOR}*{WORD.pattern[:-1]}){{{SHORT + 1}}}")
_HEX = "0123456789abcdef"
_SYMBOLS = "!$*~"
_DRAWS = 50
_CLOCK = r"(?:[01]\d|2[0-3]):[0-5]\d(?::[0-5]\d(?:\.\d+)?)?"
_FORMS = {
    "uuid": r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    "date": r"\d{4}-(?:0[1-9]|1[0-2])-[0-3]\d(?!\d)",
    "clock": rf"(?:(?<=\d)T)?{_CLOCK}(?![\d:])(?:Z|[+-]\d\d:\d\d)?",
    "duration": r"(?-i:P(?=T?\d)(?:\d+[YMWD])*(?:T(?:\d+(?:\.\d+)?[HMS])+)?)\b",
    "ip": r"\d{1,3}(?:\.\d{1,3}){3}(?!\w)",
    # An IPv6 address may end as an IPv4 one, which is then the next token.
    "hex_groups": r"(?:[0-9a-f]{0,4}:){2,7}(?:[0-9a-f]{1,4}\b(?!\.\d)|(?=\d{1,3}\.\d))",
    "scheme": rf"(?:{'|'.join(SCHEMES)})://",
    "word": WORD.pattern,
    # One or two separators give a value its form. Other symbols, and longer runs, may be a password.
    "symbols": r"""[!-/:-@\[-`{-~]{3,}|[^\w\s.,:;/@+=?&#()'"-]""",
}
_TOKEN = re.compile(
    "|".join(f"(?P<{name}>{form})" for name, form in _FORMS.items()), re.ASCII | re.IGNORECASE
)

Draw = Callable[[Random, str], str]


def is_short(value: object) -> bool:
    text = str(value)
    return len(text) <= SHORT or (len(text) < 40 and not _LONG.match(text))


def as_text(value: Any, change: Callable[[str], str]) -> Any:
    """Applies `change` to a string, or to the digits of a number."""
    if isinstance(value, str):
        return change(value)
    new = type(value)(change(repr(value)))
    return new if isinstance(new, int) or math.isfinite(new) else 1.0


class Pseudonyms:
    """For one history. Within a scope, two words never share a pseudonym while others are free."""

    def __init__(self, key: str) -> None:
        self._key = hashlib.sha256(key.encode(errors="surrogateescape")).digest()
        self._given: dict[tuple[str, str], str] = {}
        self._taken: dict[str, set[str]] = defaultdict(set)

    def chance(self, *labels: object) -> Random:
        return Random(hashlib.sha256(self._key + ascii(labels).encode()).digest())

    def value(self, value: Any, scope: str, salt: int = 0) -> Any:
        """Another `salt` gives another pseudonym."""
        if isinstance(value, bytes):
            return self.chance(hashlib.sha256(value).digest(), salt).randbytes(len(value))
        return as_text(value, lambda text: self.text(text, scope, salt))

    def text(self, text: str, scope: str, salt: int = 0) -> str:
        def swap(token: str, draw: Draw) -> str:
            lower = "".join([char.lower()[0] for char in token])
            new = self._pseudonym(lower, f"{salt} {scope if len(token) <= SHORT else ''}", draw)
            if lower == token:
                return new
            return "".join(
                [char.upper() if old.isupper() else char for old, char in zip(token, new, strict=True)]
            )

        def replace(token: re.Match[str]) -> str:
            if token.lastgroup == "duration":
                return re.sub(r"\d+", lambda digits: swap(digits[0], _word), token[0])
            if token.lastgroup == "scheme":
                return token[0]
            new = swap(token[0], _DRAW[str(token.lastgroup)])
            return new.upper() if token[0].isupper() else new

        if number := NUMBER.fullmatch(text):
            sign, whole, fraction, exponent = number.groups("")
            fraction = fraction if fraction in ("", "0") else swap(fraction, _word)
            return f"{sign}{swap(whole, _word)}{fraction and '.'}{fraction}{exponent}"
        if not WORD.search(text):
            return re.sub(r"\S+", lambda symbols: swap(symbols[0], _symbols), text)
        return _TOKEN.sub(replace, text)

    def _pseudonym(self, word: str, scope: str, draw: Draw) -> str:
        label = f"{scope} {draw.__name__}"
        if (label, word) not in self._given:
            chance, taken = self.chance(label, word), self._taken[label]
            draws = (new for _ in range(_DRAWS) if (new := draw(chance, word)) != word)
            new = next(draws)
            if new in taken:
                new = next((other for other in draws if other not in taken), new)
            self._given[label, word] = new
            taken.add(new)
        return self._given[label, word]


def _word(chance: Random, word: str) -> str:
    """The same length and pattern of digits. A number gains no leading zero."""
    letters = "abcdef" if len(word) >= 8 and not word.strip(_HEX) else string.ascii_lowercase
    new = [chance.choice(string.digits if char.isdigit() else letters) for char in word]
    if word.isdigit() and (word[0] != "0" or len(word) == 1):
        new[0] = chance.choice(string.digits[1:])
    return "".join(new)


def _hex_groups(chance: Random, text: str) -> str:
    return "".join([chance.choice(_HEX) if char in _HEX else char for char in text])


def _uuid(chance: Random, text: str) -> str:
    """The version stays, and the variant is the usual one."""
    new = _hex_groups(chance, text)
    return f"{new[:14]}{text[14]}{new[15:19]}{chance.choice('89ab')}{new[20:]}"


def _date(chance: Random, _: str) -> str:
    return f"{chance.randint(1971, 2037)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"


def _clock(chance: Random, text: str) -> str:
    clock, zone = re.fullmatch(r"(.*?)([+-]\d\d:\d\d)?", text).groups("")  # type: ignore[union-attr]
    sizes = iter((24, 60, 60))

    def part(digits: re.Match[str]) -> str:
        size = next(sizes, 0)
        return f"{chance.randrange(size):02}" if size else _word(chance, "0" + digits[0])[1:]

    if zone[1:] not in ("", "00:00"):  # An offset says where someone is.
        zone = f"{chance.choice('+-')}{chance.randint(1, 11):02}:00"
    return re.sub(r"\d+", part, clock) + zone


def _ip(chance: Random, text: str) -> str:
    ranges = {1: (1, 9), 2: (10, 99), 3: (100, 223)}
    return ".".join(str(chance.randint(*ranges[len(part)])) for part in text.split("."))


def _symbols(chance: Random, text: str) -> str:
    return "".join(chance.choices(_SYMBOLS, k=len(text)))


_DRAW: dict[str, Draw] = {
    draw.__name__[1:]: draw for draw in (_word, _hex_groups, _uuid, _date, _clock, _ip, _symbols)
}
