"""A lease as the property-management system (PMS) describes it, and the address of its renewal."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime

# Lease ids and idempotency keys end up in URL paths and workflow ids.
IDENTIFIER = r"^[A-Za-z0-9][A-Za-z0-9_.:@+=-]{0,127}$"
_YEARS = range(2000, 2200)
_EMAIL = re.compile(r"[^@\s,;<>]+@[^@\s,;<>.]+(\.[^@\s,;<>.]+)+")


@dataclass(frozen=True)
class Address:
    """One cycle of one lease. The cycle is the UTC day on which the lease ends, as YYYYMMDD."""

    lease: str
    cycle: str

    @property
    def workflow_id(self) -> str:
        return f"renewal-{self.lease}-{self.cycle}"

    @property
    def day(self) -> date:
        return date.fromisoformat(self.cycle)


@dataclass(frozen=True)
class Signer:
    name: str
    email: str | None = None

    @property
    def valid_email(self) -> str | None:
        email = (self.email or "").strip()
        return email if _EMAIL.fullmatch(email) else None


@dataclass(frozen=True)
class Occupancy:
    id: str
    signers: tuple[Signer, ...]


@dataclass(frozen=True)
class Lease:
    """`occupancies` are all that the tenant has had; `occupancy_id` names the one under renewal."""

    id: str
    property_id: str
    ends_at: datetime
    rent_cents: int
    occupancy_id: str
    occupancies: tuple[Occupancy, ...]
    customer_id: str | None = None
    non_renewal_reason: str | None = None
    needs_review: bool = False

    def __post_init__(self) -> None:
        if self.ends_at.tzinfo is None:
            raise ValueError("ends_at needs a time zone")
        # Many systems write the year 1 or 9999 for "no end date".
        if self.ends_at.year not in _YEARS:
            raise ValueError(f"ends_at must be in the years {_YEARS[0]} to {_YEARS[-1]}")

    @property
    def address(self) -> Address:
        return Address(self.id, f"{self.ends_at.astimezone(UTC):%Y%m%d}")

    @property
    def signers(self) -> tuple[Signer, ...]:
        return next((each.signers for each in self.occupancies if each.id == self.occupancy_id), ())

    @property
    def cohorts(self) -> list[str]:
        """The routing key: what a namespace rule can select this lease by."""
        customer = [f"customer:{self.customer_id}"] if self.customer_id else []
        return [f"property:{self.property_id}", *customer]
