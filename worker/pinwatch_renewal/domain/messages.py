"""What a cycle can be told, and the notices that it sends."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal

from pinwatch_renewal.domain.gates import Disposition, Force, Verdict

MAX_RENT_CENTS = 2**31 - 1
MAX_MONTHS = 120


class Choice(StrEnum):
    ACCEPTED = "accepted"
    DECLINED = "declined"
    NOTICE_TO_VACATE = "notice_to_vacate"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class Decision:
    """The tenant's, or with `by` a manager's. `key` makes a repeated delivery count once."""

    key: str
    choice: Choice
    offer: int | None = None  # The one that it answers; by default, the last that was sent.
    by: str | None = None
    received_at: float | None = None  # None from the routes of 0.1.0.

    @property
    def about_terms(self) -> bool:
        return self.by is None and self.choice in (Choice.ACCEPTED, Choice.DECLINED)


@dataclass(frozen=True)
class Terms:
    rent_cents: int
    months: int = 12

    @property
    def make_sense(self) -> bool:
        return 0 < self.rent_cents <= MAX_RENT_CENTS and 0 < self.months <= MAX_MONTHS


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
class Delivery:
    """The last check's verdict and, where the notifier refused the message for good, its code."""

    verdict: Verdict
    rejected: str | None = None

    @property
    def sent(self) -> bool:
        return self.verdict.disposition is Disposition.START and not self.rejected


@dataclass(frozen=True)
class Notice:
    """The notifier, or for an outcome the PMS, takes each `key` once."""

    key: str
    to: Literal["tenant", "manager", "operations", "pms"]
    kind: str
    lease: str | None
    detail: dict[str, Any] = field(default_factory=dict)
