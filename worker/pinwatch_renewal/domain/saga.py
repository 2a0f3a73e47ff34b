"""The state of one cycle. The workflow carries it across runs and copies it to the saga table.

Old builds read what new ones wrote, so a new field needs a default. Times are Unix seconds.
"""

from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from typing import Literal

from pinwatch_renewal.domain.gates import Force, Reason, known_and_later
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Choice, Decision, Notice, Terms
from pinwatch_renewal.domain.timing import Timing


class Phase(StrEnum):
    UNOPENED = "unopened"
    PREPARING = "preparing"
    AWAITING_REPORT = "awaiting_report"
    PREPARED = "prepared"
    PREPARE_FAILED = "prepare_failed"
    HELD = "held"
    OFFER_SENT = "offer_sent"
    ACCEPTED = "accepted"
    DECLINED = "declined"
    NOTICE_TO_VACATE = "notice_to_vacate"
    HOLDOVER = "holdover"
    CANCELLED = "cancelled"


FINISHED = frozenset(
    {Phase.ACCEPTED, Phase.DECLINED, Phase.NOTICE_TO_VACATE, Phase.HOLDOVER, Phase.CANCELLED}
)
OPEN = frozenset(Phase) - FINISHED - {Phase.UNOPENED}
WAITING_FOR_RETRY = frozenset({Phase.PREPARE_FAILED, Phase.HELD})

Arrival = Literal["early", "on_time", "superseded", "late"]


@dataclass(frozen=True)
class Failure:
    """What happened, with no judgement: that is the retry sweep's."""

    kind: Literal["rejected", "timeout", "unavailable"]
    code: str = ""


@dataclass(frozen=True)
class Recorded:
    decision: Decision
    arrival: Arrival
    offer_sent: int | None = None  # The last one sent by then. 0.1.0 did not note it.


@dataclass(frozen=True)
class Saga:
    address: Address
    phase: Phase = Phase.UNOPENED
    revision: int = 0
    ends_at: float = 0.0
    # When the workflow next acts of its own accord. The health sweep holds it to that.
    due_at: float = 0.0
    terms: Terms | None = None
    offer: int = 0
    offer_sent: int = 0
    document: str = ""
    reminders: int = 0
    attempt: int = 0
    failures: int = 0
    failure: Failure | None = None
    reasons: tuple[Reason, ...] = ()
    forced: tuple[Force, ...] = ()
    decisions: tuple[Recorded, ...] = ()
    supersede_keys: tuple[str, ...] = ()
    later_reasons: tuple[str, ...] = ()

    @property
    def finished(self) -> bool:
        return self.phase in FINISHED

    @property
    def open(self) -> bool:
        return self.phase in OPEN

    @property
    def offer_key(self) -> str:
        """The same for every attempt at one offer, so that the PMS and the notifier act on it once."""
        return f"{self.address.workflow_id}/offer-{self.offer}"

    @property
    def forced_gates(self) -> tuple[Reason, ...]:
        """What was forced before the cycle was reopened stays on record, but passes no gate."""
        gates: tuple[Reason, ...] = ()
        for force in self.forced:
            gates = force.all_gates if Reason.CYCLE_FINISHED in force.gates else gates + force.all_gates
        return gates

    def has(self, decision: Decision) -> bool:
        # A key reused for another choice is a caller's mistake, but dropping it would lose a decision.
        seen = (each.decision for each in self.decisions)
        return any((each.key, each.choice) == (decision.key, decision.choice) for each in seen)

    def arrival_of(self, decision: Decision) -> Arrival:
        if self._is_late(decision):
            return "late"
        if decision.about_terms and 0 < (decision.offer or self.offer_sent) < self.offer:
            return "superseded"
        return "on_time" if self.offer_sent else "early"

    def _is_late(self, decision: Decision) -> bool:
        """Against the lease's end, what counts is when the answer was received, not when it is read."""
        ended_otherwise = self.finished and self.phase is not Phase.HOLDOVER
        if ended_otherwise or decision.received_at is None or not self.ends_at:
            return self.finished
        return decision.received_at >= self.ends_at

    def lacks_offer_for(self, decision: Decision) -> bool:
        """A tenant may decline what has yet to be sent, but cannot accept it."""
        if not decision.about_terms:
            return False
        if decision.choice is Choice.ACCEPTED:
            return not 0 < (decision.offer or self.offer_sent) <= self.offer_sent
        return (decision.offer or 0) > max(self.offer, 1)

    def with_new_offer(self, terms: Terms | None) -> "Saga":
        fresh = replace(self, terms=terms, offer=self.offer + 1, document="", reminders=0, failures=0)
        return fresh.with_new_attempt()

    def with_new_attempt(self) -> "Saga":
        return replace(self, phase=Phase.PREPARING, attempt=self.attempt + 1, failure=None).with_reasons(())

    def with_reasons(self, reasons: tuple[Reason, ...]) -> "Saga":
        known, later = known_and_later(reasons)
        return replace(self, reasons=known, later_reasons=later)

    def with_force(self, force: Force) -> "Saga":
        return replace(self, forced=(*self.forced, force)) if force.all_gates else self

    def end_state(self, choice: Choice | None, now: float) -> Phase:
        """The one place that says how a cycle ends. With no choice, time or a gate ended it."""
        if choice is not None:
            return Phase(choice.value)
        return Phase.HOLDOVER if now >= self.ends_at else Phase.CANCELLED

    def overtakes(self, other: "Saga") -> bool:
        """Whether this, the stored saga, knows something that a run's copy does not, as after a reset."""
        if not all(other.has(each.decision) for each in self.decisions):
            return True
        if self.revision != other.revision:
            return self.revision > other.revision
        if other.phase is Phase.PREPARED:  # The one step that a run takes without a new revision.
            other = replace(other, phase=self.phase, document=self.document)
        return self != other

    def outcome(self) -> Notice:
        """What the PMS is told of a finished cycle. It names terms only if the tenant was sent them."""
        sent = self.terms if self.offer_sent == self.offer else None
        detail = {
            "cycle": self.address.cycle,
            "outcome": self.phase.value,
            "offer": self.offer if sent else None,
            "terms": asdict(sent) if sent else None,
        }
        return Notice(f"{self.offer_key}/{self.phase}", "pms", "outcome", self.address.lease, detail)


@dataclass(frozen=True)
class Start:
    """Why a run exists: to drive `saga`, to reopen a finished cycle as `saga`, or to record decisions."""

    purpose: Literal["drive", "reopen", "record"]
    saga: Saga
    timing: Timing
