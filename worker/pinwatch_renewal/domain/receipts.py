"""What a caller was promised: a decision or new terms, written down before Temporal is called.

A run can be terminated or reset with a signal unread, so the signal alone is not enough. A receipt stays
unsettled until the saga has its message, and until then the health sweep delivers it again.
"""

from dataclasses import dataclass

from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Choice, Decision, Supersede
from pinwatch_renewal.domain.saga import Saga


@dataclass(frozen=True)
class Receipt:
    """Holds one of `decision` and `supersede`."""

    address: Address
    received_at: float
    decision: Decision | None = None
    supersede: Supersede | None = None

    @property
    def message(self) -> Decision | Supersede:
        message = self.decision or self.supersede
        assert message
        return message

    @property
    def name(self) -> str:
        """The same for every repeat of the request."""
        return _name(self.message)

    def is_in(self, saga: Saga) -> bool:
        return self.name in names_in(saga)

    def repeats(self, first: "Receipt") -> bool:
        if self.decision and first.decision:
            return _same_answer(self.decision, first.decision)
        return self.supersede == first.supersede

    def may_answer_the_offer_in_flight(self, saga: Saga) -> bool:
        if not self.decision or self.decision.choice is not Choice.ACCEPTED:
            return False
        return self.decision.offer == saga.offer or not (self.decision.offer or saga.offer_sent)


@dataclass(frozen=True)
class Standing:
    """Where a cycle really stands: the saga to go on from, and the messages that it lacks, oldest first."""

    saga: Saga
    missed: tuple[Receipt, ...]


def names_in(saga: Saga) -> set[str]:
    decisions = {_name(each.decision) for each in saga.decisions}
    return decisions | {f"supersede/{key}" for key in saga.supersede_keys}


def objection(saga: Saga, decision: Decision) -> str | None:
    """Why the decision cannot be acknowledged, if the cycle would make nothing of it."""
    if decision.about_terms and decision.offer and decision.offer > max(saga.offer, 1):
        return f"offer {decision.offer} was never made; the last one sent is {saga.offer_sent or 'none'}"
    for first in saga.decisions:
        if _name(first.decision) != _name(decision):
            continue
        # An offer has gone out since, so the same words may now be a real answer to that one.
        moved_on = not saga.finished and first.offer_sent not in (None, saga.offer_sent)
        meant_anew = moved_on and (not decision.offer or first.arrival == "early")
        if meant_anew or not _same_answer(decision, first.decision):
            return reused(decision)
    return None


def reused(message: Decision | Supersede) -> str:
    what = "another offer or by another party" if isinstance(message, Decision) else "other terms"
    return f"key {message.key} was already used for {what}; send this with a new key"


def _name(message: Decision | Supersede) -> str:
    if isinstance(message, Decision):
        return f"decision/{message.key}/{message.choice}"
    return f"supersede/{message.key}"


def _same_answer(one: Decision, other: Decision) -> bool:
    return (one.offer, one.by is None) == (other.offer, other.by is None)
