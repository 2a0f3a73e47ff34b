"""What capture asks of a runner. Importing this does not load the SDK."""

from __future__ import annotations

import fnmatch
import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

REDACTOR = "pinwatch_ci.corpus.redaction.job:Redactor"
# Recorded with each history. Raise it when histories that were redacted before should be redacted again.
RULES = 2
# In a field's name, it stands between a string and the parts of the JSON that the string holds.
EMBEDDED = "<json>"


class Withheld(Exception):
    """The history cannot be written. The message names fields and never values."""


@dataclass(frozen=True)
class Redaction:
    key: str | None  # None writes the history as it came.
    keep: Sequence[str] = ()
    never_keep: Sequence[str] = ()

    def keeps(self, field: str) -> bool:
        names = tuple(self.keep)
        return (_named(field, names) or _named(field.partition(EMBEDDED)[0], names)) and not self.bans(field)

    def bans(self, field: str) -> bool:
        """Unlike `keeps`, this covers all that lies inside a named field."""
        return _inside(field, tuple(self.never_keep))


@functools.lru_cache(maxsize=4096)
def _named(field: str, names: tuple[str, ...]) -> bool:
    """A name is the end of a field's full name, and may hold `*`."""
    patterns = ("*." + name.removesuffix("[]").replace("[", "[[]") for name in names)
    return any(fnmatch.fnmatchcase("." + field.removesuffix("[]"), pattern) for pattern in patterns)


@functools.lru_cache(maxsize=4096)
def _inside(field: str, names: tuple[str, ...]) -> bool:
    return any(_named(field[: end.start()], names) for end in re.finditer(r"[.\[<]|$", field))
