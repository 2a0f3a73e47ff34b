"""What the retry sweep does about a cycle that waits for a retry."""

from dataclasses import dataclass
from typing import Literal

from pinwatch_renewal.domain.saga import Saga

ESCALATE_AFTER = 3


@dataclass(frozen=True)
class Triage:
    retry: bool
    escalate_to: Literal["manager", "operations"] | None = None


def triage(saga: Saga) -> Triage:
    if saga.failure and saga.failure.kind == "rejected":
        return Triage(retry=False, escalate_to="manager")
    if saga.failure is None or saga.failures < ESCALATE_AFTER:
        return Triage(retry=True)
    # A timeout says that this offer is slow, not that anything is down, so it wakes nobody.
    return Triage(retry=True, escalate_to="manager" if saga.failure.kind == "timeout" else "operations")
