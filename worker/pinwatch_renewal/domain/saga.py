"""The state of one cycle. The workflow carries it across runs and copies it to the saga table.

Old builds read what new ones wrote, so a new field needs a default. Times are Unix seconds.
"""

from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Literal

from pinwatch_renewal.domain.gates import Force, Reason
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Choice, Decision, Terms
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
OPEN = frozenset(Phase) - FINISHED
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

    @property
    def finished(self) -> bool:
        return self.phase in FINISHED

    @property
    def offer_key(self) -> str:
        """The same for every attempt at one offer, so that the PMS and the notifier act on it once."""
        return f"{self.address.workflow_id}/offer-{self.offer}"

    @property
    def forced_gates(self) -> tuple[Reason, ...]:
        """What was forced before the cycle was reopened stays on record, but passes no gate."""
        gates: tuple[Reason, ...] = ()
        for force in self.forced:
            gates = force.gates if Reason.CYCLE_FINISHED in force.gates else gates + force.gates
        return gates

    def has(self, decision: Decision) -> bool:
        # A key reused for another choice is a caller's mistake, but dropping it would lose a decision.
        seen = (each.decision for each in self.decisions)
        return any((each.key, each.choice) == (decision.key, decision.choice) for each in seen)

    def arrival_of(self, decision: Decision) -> Arrival:
        if self.finished:
            return "late"
        about_terms = decision.by is None and decision.choice in (Choice.ACCEPTED, Choice.DECLINED)
        if about_terms and 0 < (decision.offer or self.offer_sent) < self.offer:
            return "superseded"
        return "on_time" if self.offer_sent else "early"

    def with_new_offer(self, terms: Terms | None) -> "Saga":
        fresh = replace(self, terms=terms, offer=self.offer + 1, document="", reminders=0, failures=0)
        return fresh.with_new_attempt()

    def with_new_attempt(self) -> "Saga":
        return replace(self, phase=Phase.PREPARING, attempt=self.attempt + 1, failure=None, reasons=())

    def with_force(self, force: Force) -> "Saga":
        return replace(self, forced=(*self.forced, force)) if force.gates else self

    def end_state(self, choice: Choice | None, now: float) -> Phase:
        """The one place that says how a cycle ends. With no choice, time or a gate ended it."""
        if choice is not None:
            return Phase(choice.value)
        return Phase.HOLDOVER if now >= self.ends_at else Phase.CANCELLED


@dataclass(frozen=True)
class Start:
    """Why a run exists: to drive `saga`, to reopen a finished cycle as `saga`, or to record decisions."""

    purpose: Literal["drive", "reopen", "record"]
    saga: Saga
    timing: Timing
