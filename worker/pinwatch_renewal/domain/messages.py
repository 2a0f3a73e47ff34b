"""What a cycle can be told, and the notices that it sends."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from pinwatch_renewal.domain.gates import Force, Verdict


class Choice(StrEnum):
    ACCEPTED = "accepted"
    DECLINED = "declined"
    NOTICE_TO_VACATE = "notice_to_vacate"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Decision:
    """`key` makes a repeated delivery count once. `offer` is the number of the offer that it answers."""

    key: str
    choice: Choice
    offer: int | None = None
    by: str = "tenant"


@dataclass(frozen=True)
class Terms:
    rent_cents: int
    months: int = 12


@dataclass(frozen=True)
class Supersede:
    key: str
    terms: Terms


@dataclass(frozen=True)
class Retry:
    """The preflight's verdict on a waiting cycle. It holds for that one attempt, so a repeat does nothing."""

    attempt: int
    verdict: Verdict
    force: Force


@dataclass(frozen=True)
class Prepared:
    """The PMS's word on an offer, given at once or reported later. `code` says why it was rejected."""

    offer: int
    status: Literal["ready", "pending", "rejected"]
    document: str = ""
    code: str = ""


@dataclass(frozen=True)
class Notice:
    """The notifier delivers each `key` once."""

    key: str
    to: Literal["tenant", "manager", "operations"]
    kind: str
    lease: str | None
    detail: dict[str, Any] = field(default_factory=dict)
