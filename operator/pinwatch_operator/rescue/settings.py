"""How a rescue was asked to act."""

from dataclasses import dataclass
from pathlib import Path

from pinwatch_operator.rescue.room import DEFAULT_EVENTS


@dataclass(frozen=True, kw_only=True)
class RescueSettings:
    to: str | None = None
    yes: bool = False
    unproven: bool = False
    allow_drift: bool = False
    wait: float = 60
    concurrency: int = 16
    history_limit: int = DEFAULT_EVENTS
    journal: Path | None = None
