"""What capture asks of a runner. Importing this does not load the SDK."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

REDACTOR = "pinwatch_ci.corpus.redaction.redact:Redactor"


@dataclass(frozen=True)
class Redaction:
    key: str | None  # None writes the history as it came.
    keep: Sequence[str] = ()
