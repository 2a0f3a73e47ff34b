"""Keyed replacements that keep the shape of what they replace, so that it still decodes."""

from __future__ import annotations

import functools
import hashlib
import math
import string
from datetime import date

_FEISTEL_ROUNDS = 6
_TOO_MANY_TO_COLLIDE = 2**32  # Words of one shape. Above this, one hash does.
_DATE_SPREAD_DAYS = 3650
_HEX = "0123456789abcdef"


class Pseudonyms:
    def __init__(self, key: str) -> None:
        self._key = hashlib.sha256(key.encode(errors="surrogateescape")).digest()
        self.word = functools.lru_cache(maxsize=2**16)(self._word)

    def noise(self, label: str | bytes, size: int) -> bytes:
        """SHAKE with the key in front is a keyed function of any output length."""
        data = label if isinstance(label, bytes) else label.encode(errors="surrogatepass")
        return hashlib.shake_256(self._key + data).digest(size)

    def _word(self, word: str) -> str:
        """Same length, case and pattern of digits. It commutes with lower() and upper()."""
        lower = "".join(char.lower()[0] for char in word)
        letters = "abcdef" if len(word) >= 8 and not lower.strip(_HEX) else string.ascii_lowercase
        alphabets = [string.digits if char in string.digits else letters for char in lower]
        if lower.isascii() and lower.isdigit():  # A number must neither gain nor lose a leading zero.
            alphabets[0] = "0" if lower[0] == "0" else string.digits[1:]
        new = self._permute(lower, alphabets)
        return "".join(char.upper() if old.isupper() else char for old, char in zip(word, new, strict=True))

    def uuid(self, text: str) -> str:
        """The dashes, the version and the variant stay."""
        lower = text.lower()
        new = self._permute(lower, [c if c == "-" or i in (14, 19) else _HEX for i, c in enumerate(lower)])
        return new.upper() if text.isupper() else new

    def date(self, text: str) -> str:
        """Each date moves by its own amount: one shift for all could be read off the events' times."""
        chance = int.from_bytes(self.noise(text, 4), "big")
        days = (chance // 2 % _DATE_SPREAD_DAYS + 1) * (1 if chance % 2 else -1)
        day = date.fromisoformat(text).toordinal()
        return date.fromordinal(
            day + days if 0 < day + days <= date.max.toordinal() else day - days
        ).isoformat()

    def time(self, text: str) -> str:
        """HH:MM or HH:MM:SS, with any fraction."""
        clock, dot, fraction = text.partition(".")
        parts = zip(self.noise(clock, clock.count(":") + 1), (24, 60, 60), strict=False)
        return (
            ":".join(f"{byte % size:02}" for byte, size in parts) + dot + (fraction and self.word(fraction))
        )

    def _permute(self, text: str, alphabets: list[str]) -> str:
        """A Feistel network, so that two short ids never get one pseudonym, as they would under a hash."""
        if math.prod(map(len, alphabets[:32])) > _TOO_MANY_TO_COLLIDE:
            picks = zip(self.noise(text, len(text)), alphabets, strict=True)
            return "".join([alphabet[byte % len(alphabet)] for byte, alphabet in picks])
        foreign = "".join(char for char in text if not char.isascii())
        shape = f"{[len(alphabet) for alphabet in alphabets]}{foreign}"
        values = [max(alphabet.find(char), 0) for char, alphabet in zip(text, alphabets, strict=True)]
        if len(text) == 1:
            size = len(alphabets[0])
            return alphabets[0][(values[0] + 1 + self.noise(shape, 1)[0] % max(size - 1, 1)) % size]
        for turn in range(_FEISTEL_ROUNDS):
            changing = range(turn % 2, len(text), 2)
            steps = self.noise(f"{turn}{shape}{values[1 - turn % 2 :: 2]}", len(changing))
            for index, step in zip(changing, steps, strict=True):
                values[index] = (values[index] + step) % len(alphabets[index])
        return "".join(alphabet[value] for value, alphabet in zip(values, alphabets, strict=True))
