"""What the pipeline needs from the outside, and the ways in which that can fail."""

from __future__ import annotations

from collections.abc import Collection
from datetime import datetime
from typing import Protocol

from pydantic import ValidationError

from pinwatch_renewal.domain.lease import Address, Lease
from pinwatch_renewal.domain.messages import Notice, Prepared
from pinwatch_renewal.domain.receipts import Receipt
from pinwatch_renewal.domain.saga import Phase, Saga
from pinwatch_worker.errors import PinwatchError


class Unavailable(PinwatchError):
    """The call may or may not have taken effect. Repeating it is safe."""


class TimedOut(Unavailable):
    """No answer came in time, which is not evidence that the other side is down."""


class Unreadable(PinwatchError):
    """The answer breaks the contract. Repeating the call will not help."""


class NotFound(PinwatchError):
    """No such lease or cycle."""


class Refused(PinwatchError):
    """The request is understood, but the present state does not allow it."""


def explain(error: ValidationError) -> str:
    """Names the fields and leaves out their values, which may be a tenant's."""
    return "; ".join(
        f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors()[:5]
    )


class Pms(Protocol):
    async def leases_ending(self, start: datetime, end: datetime, after: str, limit: int) -> list[str]: ...

    async def lease(self, lease_id: str) -> Lease: ...

    async def transfer_pending(self, lease_id: str) -> bool: ...

    async def suppressed(self, lease_id: str) -> bool: ...

    async def prepare(self, saga: Saga) -> Prepared: ...

    async def tell_outcome(self, outcome: Notice) -> str | None:
        """Returns None once the PMS has it or turns out not to want outcomes, or its code for a refusal."""


class Notifier(Protocol):
    async def send(self, notice: Notice) -> str | None:
        """Returns None once the notice is accepted, or the notifier's code for why it never will be."""


class Store(Protocol):
    async def save(self, saga: Saga, notice: Notice | None = None) -> bool:
        """Writes the saga, settles its receipts, and owes the notice and any new outcome, all or nothing.

        False, with nothing written, if the stored saga overtakes this one.
        """

    async def saga(self, address: Address) -> Saga | None: ...

    async def sagas(self, lease_id: str) -> list[Saga]: ...

    async def addresses(self, phases: Collection[Phase], after: str, limit: int) -> list[Address]: ...

    async def claim_lease(self, address: Address, at: float, instead_of: str | None) -> tuple[Address, float]:
        """Take the lease, unless a cycle other than `instead_of` has it. Returns who has it, since when."""

    async def receive(self, receipt: Receipt) -> Receipt:
        """Keeps the receipt, unless there is one of its name. Returns the one that is kept."""

    async def receipt(self, address: Address, name: str) -> Receipt | None: ...

    async def unsettled(self, lease_id: str) -> list[Receipt]:
        """Oldest first. Builds of 0.1.0 settle nothing, so the saga may have some of these."""

    async def settle(self, saga: Saga) -> None: ...

    async def owed(self, address: Address) -> list[tuple[Notice, float]]:
        """The cycle's undelivered notices, and since when each has waited."""

    async def note_delivered(self, key: str) -> None: ...

    async def loose_ends(self, after: str, limit: int) -> list[Address]:
        """The cycles that have an unsettled receipt or owe a notice."""

    async def count_by_phase(self) -> dict[str, int]: ...

    async def last_notice(self, topic: str) -> tuple[int, float]:
        """How many notices on this topic were sent, and when the last was."""

    async def note_sent(self, topic: str, serial: int, at: float) -> None: ...

    async def note_fail_open(self, gate: str, lease_id: str, at: float) -> None: ...

    async def fail_opens(self, since: float) -> dict[str, int]: ...
