"""The one ordered list of gates that decides whether a lease may be sent an offer."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from pinwatch_renewal.domain.lease import Lease


class Disposition(StrEnum):
    START = "start"
    HOLD = "hold"  # Someone can clear the cause, so the manager is told.
    REFUSE = "refuse"


class Reason(StrEnum):
    LEASE_ENDED = "lease_ended"
    OUTSIDE_WINDOW = "outside_window"
    CYCLE_OPEN = "cycle_open"
    INVALID_EMAIL = "invalid_email"
    NON_RENEWAL = "non_renewal"
    PENDING_TRANSFER = "pending_transfer"
    SUPPRESSED = "suppressed"
    HUMAN_REVIEW = "human_review"
    CYCLE_FINISHED = "cycle_finished"
    ALREADY_ANSWERED = "already_answered"


# Builds of 0.1.0 cannot read a saga or a signal that has one of these in a field that they know.
_LATER_REASONS = frozenset({Reason.ALREADY_ANSWERED})


def known_and_later(reasons: tuple[Reason, ...]) -> tuple[tuple[Reason, ...], tuple[str, ...]]:
    known = tuple(each for each in reasons if each not in _LATER_REASONS)
    return known, tuple(each.value for each in reasons if each in _LATER_REASONS)


@dataclass(frozen=True)
class Facts:
    """Everything a gate may look at, read once."""

    now: datetime
    window: timedelta
    lease: Lease
    transfer_pending: bool
    suppressed: bool
    other_cycle_open: bool
    cycle_finished: bool
    already_answered: bool = False


@dataclass(frozen=True)
class Gate:
    reason: Reason
    disposition: Disposition
    blocks: Callable[[Facts], bool]
    forceable: bool = True


@dataclass(frozen=True)
class Force:
    """The gates that a person chose to pass, and who that was."""

    gates: tuple[Reason, ...] = ()
    by: str = ""
    later_gates: tuple[str, ...] = ()

    @property
    def all_gates(self) -> tuple[Reason, ...]:
        return (*self.gates, *(each for each in Reason if each in self.later_gates))

    def narrowed_to(self, verdict: "Verdict") -> "Force":
        """The gates that were really passed, in the form that every build can read."""
        known, later = known_and_later(tuple(gate for gate in verdict.forced if gate in self.gates))
        return Force(known, self.by, later)


@dataclass(frozen=True)
class Verdict:
    """`forced` lists the gates that would have blocked, had they not been forced."""

    disposition: Disposition
    reasons: tuple[Reason, ...] = ()
    forced: tuple[Reason, ...] = ()


def _unreachable_signer(facts: Facts) -> bool:
    return not facts.lease.signers or not all(signer.valid_email for signer in facts.lease.signers)


GATES = (
    Gate(Reason.LEASE_ENDED, Disposition.REFUSE, lambda f: f.lease.ends_at <= f.now, forceable=False),
    Gate(Reason.OUTSIDE_WINDOW, Disposition.REFUSE, lambda f: f.lease.ends_at > f.now + f.window),
    Gate(Reason.CYCLE_OPEN, Disposition.REFUSE, lambda f: f.other_cycle_open, forceable=False),
    Gate(Reason.INVALID_EMAIL, Disposition.HOLD, _unreachable_signer, forceable=False),
    Gate(Reason.NON_RENEWAL, Disposition.REFUSE, lambda f: bool(f.lease.non_renewal_reason)),
    Gate(Reason.PENDING_TRANSFER, Disposition.HOLD, lambda f: f.transfer_pending),
    Gate(Reason.SUPPRESSED, Disposition.HOLD, lambda f: f.suppressed),
    Gate(Reason.HUMAN_REVIEW, Disposition.HOLD, lambda f: f.lease.needs_review),
    Gate(Reason.CYCLE_FINISHED, Disposition.REFUSE, lambda f: f.cycle_finished),
    Gate(Reason.ALREADY_ANSWERED, Disposition.HOLD, lambda f: f.already_answered),
)
FORCEABLE = tuple(gate.reason for gate in GATES if gate.forceable)


def judge(facts: Facts, force: tuple[Reason, ...] = ()) -> Verdict:
    """Run every gate. A refusal outranks a hold, since clearing the hold would change nothing."""
    blocked = [gate for gate in GATES if gate.blocks(facts)]
    forced = tuple(gate.reason for gate in blocked if gate.forceable and gate.reason in force)
    standing = {gate.reason: gate.disposition for gate in blocked if gate.reason not in forced}
    if Disposition.REFUSE in standing.values():
        return Verdict(Disposition.REFUSE, tuple(standing), forced)
    return Verdict(Disposition.HOLD if standing else Disposition.START, tuple(standing), forced)
