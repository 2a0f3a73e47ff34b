"""Findings, and what could not be told. Check ids and JSON field names are stable API."""

from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any


class Severity(StrEnum):
    """What a person must do: act now, queue it, or just know."""

    CRITICAL = "critical"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True, kw_only=True)
class Finding:
    check: str
    severity: Severity
    message: str
    remedy: str
    commands: tuple[str, ...] = ()
    cause: str | None = None
    namespace: str | None = None
    deployment: str | None = None
    build_id: str | None = None
    subject: str | None = None  # Tells apart two findings of one check on one build: a queue, a schedule.
    runs: int | None = None
    examples: tuple[str, ...] = ()
    file: str | None = None
    line: int | None = None

    def to_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if value is not None and value != ()}


@dataclass(frozen=True)
class Check:
    """What every finding of one id shares. A catalogue that also runs its checks extends this."""

    id: str
    severity: Severity
    summary: str
    remedy: str

    def found(self, message: str, **details: Any) -> Finding:
        return Finding(check=self.id, severity=self.severity, message=message, remedy=self.remedy, **details)


@dataclass(frozen=True)
class Unknown:
    """Something that could not be read. It is a result of its own, and never counts as fine."""

    subject: str
    cause: str
