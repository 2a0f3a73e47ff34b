"""What a lease's earlier cycles mean for a new offer.

A cycle is named by the day on which the lease ends, so a corrected date looks like a new cycle. It is one
only if the lease now runs a whole term longer. Short of that, the tenant's answer and the manager's terms
still hold.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from pinwatch_renewal.domain.lease import Address, Lease
from pinwatch_renewal.domain.messages import Choice, Terms
from pinwatch_renewal.domain.receipts import Receipt
from pinwatch_renewal.domain.saga import Phase, Saga

_SHORTEST_MONTH = timedelta(days=28)
_ANSWERED = (Phase.ACCEPTED, Phase.DECLINED, Phase.NOTICE_TO_VACATE)


@dataclass(frozen=True)
class TenantAnswer:
    cycle: str
    choice: Choice


def standing_answer(
    address: Address, sagas: Sequence[Saga], unsettled: Sequence[Receipt], *, reopening: bool
) -> TenantAnswer | None:
    """The answer that an offer in the cycle at `address` would go against, recorded yet or not."""
    known = {saga.address: saga for saga in sagas}
    for other in sorted({*known, *(each.address for each in unsettled)}, key=lambda each: each.cycle)[::-1]:
        saga = known.get(other, Saga(other))
        unread = [
            each.decision.choice
            for each in unsettled
            if each.decision and each.address == other and not each.is_in(saga)
        ]
        choices = [*_answers(saga), *unread]
        if other != address:
            stands = _same_term(saga, address)
        else:
            stands = reopening and saga.finished and bool(unread or not _plainly_turned_down(saga))
        if choices and stands:
            return TenantAnswer(other.cycle, choices[-1])
    return None


def opening_terms(lease: Lease, sagas: Sequence[Saga]) -> Terms:
    """Terms that a manager set outlive a reopening and a moved date. Otherwise, the present rent."""
    own_last = sorted(sagas, key=lambda saga: saga.address == lease.address)
    for saga in reversed(own_last):
        if saga.supersede_keys and saga.terms and _same_term(saga, lease.address):
            return saga.terms
    return Terms(lease.rent_cents)


def _same_term(saga: Saga, address: Address) -> bool:
    months = saga.terms.months if saga.terms and saga.phase is Phase.ACCEPTED else Terms.months
    return (address.day - saga.address.day) / _SHORTEST_MONTH < months


def _answers(saga: Saga) -> list[Choice]:
    """The answer that ended the cycle and those that came after its end, oldest first."""
    late: list[Choice] = []
    for each in reversed(saga.decisions if saga.finished else ()):
        if each.arrival != "late":
            break
        if each.decision.choice is not Choice.CANCELLED:
            late.insert(0, each.decision.choice)
    return [Choice(saga.phase.value), *late] if saga.phase in _ANSWERED else late


def _plainly_turned_down(saga: Saga) -> bool:
    """Whoever reopens such a cycle knows of the answer. One who has just cancelled it may not."""
    refusals = (Choice.DECLINED, Choice.NOTICE_TO_VACATE)
    return saga.phase.value in refusals and all(
        each.decision.choice in refusals for each in saga.decisions[-1:]
    )
