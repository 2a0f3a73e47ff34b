"""What must never happen, as pure functions of what a trial saw."""

from collections import Counter
from dataclasses import dataclass, field

from pinwatch_renewal.domain.saga import Saga


@dataclass
class Evidence:
    expected_verdict: str | None
    # Noted as the trial went.
    answers: list = field(default_factory=list)
    verdicts: list = field(default_factory=list)
    starts: int = 0
    held: bool = False
    new_offers: set = field(default_factory=set)
    acknowledged: set = field(default_factory=set)
    unrecorded_dispatches: int = 0
    premature_stamps: int = 0
    new_terms: set = field(default_factory=set)
    # The tenant has given notice, and nobody has forced an offer since.
    turned_down: bool = False
    unwanted_messages: int = 0
    takes_outcomes: bool = True
    # Read at its end. `runs` says, of each namespace that has run the cycle, whether it still does.
    saga: Saga | None = None
    stamp: str | None = None
    runs: dict = field(default_factory=dict)
    retired: set = field(default_factory=set)
    offers: list = field(default_factory=list)
    messages: list = field(default_factory=list)
    outcomes: list = field(default_factory=list)
    all_sagas: list = field(default_factory=list)

    def sent(self, kind):
        return [message for message in self.messages if message["kind"] == kind]


def half_start(seen):
    """Of the answer `start`, the run and the saga, some exist and some do not."""
    return bool(seen.starts or seen.runs) and not (seen.runs and seen.saga)


def dispatch_with_no_record(seen):
    """The PMS was called before the saga existed, or the tenant has an offer that the saga does not show."""
    shown = {saga.address.cycle: saga.offer_sent for saga in seen.all_sagas}
    sent = [message["detail"] for message in seen.sent("offer")]
    return bool(seen.unrecorded_dispatches) or any(m["offer"] > shown.get(m["cycle"], 0) for m in sent)


def stamp_without_dispatch(seen):
    """An offer or a notice was marked as sent before the notifier had it."""
    return bool(seen.premature_stamps)


def dangling_claim(seen):
    """A saga blocks the lease with no run behind it and nobody told, or a run is not where its stamp says."""
    blocks = seen.saga and seen.saga.open and not any(seen.runs.values()) and not seen.sent("stalled")
    strays = [
        role for role, live in seen.runs.items() if role != seen.stamp and (live or role not in seen.retired)
    ]
    return bool(blocks or strays)


def divergent_verdict(seen):
    """An entry point judged the world otherwise than the world's declaration says they all must."""
    return seen.expected_verdict is not None and set(seen.verdicts) != {seen.expected_verdict}


def silent_hold(seen):
    """The lease waits on a person who was not told."""
    waits = seen.held or (seen.saga and seen.saga.phase == "held")
    return bool(waits) and not (seen.sent("held") or seen.sent("prepare_failed"))


def lost_decision(seen):
    """An acknowledged decision is not in the saga once, or did not reach the manager once."""
    recorded = (
        [(each.decision.key, each.decision.choice) for each in seen.saga.decisions] if seen.saga else []
    )
    return Counter(recorded) != Counter(seen.acknowledged) or len(seen.sent("decision")) != len(recorded)


def duplicate_offer(seen):
    """An offer was made or sent twice, or there are more offers than a manager asked for."""
    prepared = [(offer["cycle"], offer["offer"]) for offer in seen.offers]
    sent = [(message["detail"]["cycle"], message["detail"]["offer"]) for message in seen.sent("offer")]
    # A manager who cancels a cycle lets the scanner open one for a new end date.
    cancelled = sum(saga.phase == "cancelled" for saga in seen.all_sagas[:-1])
    return any(
        len(set(numbers)) < len(numbers) or len(numbers) > 1 + len(seen.new_offers) + cancelled
        for numbers in (prepared, sent)
    )


def answer_ignored(seen):
    """A tenant was written to after a notice to vacate had been acknowledged."""
    return bool(seen.unwanted_messages)


def unreal_terms(seen):
    """A tenant got nonsense, or the cycle ended on a tenant's acceptance of an offer that never went out."""
    sent = [message["detail"] for message in seen.sent("offer")]
    nonsense = any(not each["document"] or not 1 < each["terms"]["rent_cents"] < 10**9 for each in sent)
    saga = seen.saga
    by_tenant = saga and saga.phase == "accepted" and not any(each.decision.by for each in saga.decisions)
    return nonsense or bool(by_tenant and saga.offer not in [each["offer"] for each in sent])


def lost_terms(seen):
    """Acknowledged terms were neither taken up by the cycle nor reported to the manager as too late."""
    taken = {offer["terms"]["rent_cents"] for offer in seen.offers}
    taken |= {saga.terms.rent_cents for saga in seen.all_sagas if saga.terms}
    taken |= {message["detail"]["terms"]["rent_cents"] for message in seen.sent("terms_not_offered")}
    return not seen.new_terms <= taken


def untold_outcome(seen):
    """The cycle has ended, and the PMS, which takes outcomes, has not heard how."""
    heard = [(each["cycle"], each["outcome"]) for each in seen.outcomes]
    ended = [(saga.address.cycle, saga.phase) for saga in seen.all_sagas if saga.finished]
    return seen.takes_outcomes and not seen.sent("outcome_rejected") and not set(ended) <= set(heard)


INVARIANTS = (
    half_start,
    dispatch_with_no_record,
    stamp_without_dispatch,
    dangling_claim,
    divergent_verdict,
    silent_hold,
    lost_decision,
    duplicate_offer,
    answer_ignored,
    unreal_terms,
    lost_terms,
    untold_outcome,
)


def outcome(seen, *, racy=False):
    """What the golden file keeps of a trial. Empty values are left out."""
    saga = seen.saga
    found = {"phase": saga and saga.phase.value}
    if racy:
        found["decisions"] = sorted(each.decision.choice.value for each in saga.decisions)
    else:
        found |= {
            "answers": seen.answers,
            "namespace": seen.stamp,
            "prepared": len(seen.offers),
            # How many reminders fit into a trial depends on the machine.
            "sent": sorted(f"{m['to']}: {m['kind']}" for m in seen.messages if m["kind"] != "reminder"),
            "offers": [message["detail"]["terms"]["rent_cents"] for message in seen.sent("offer")],
            "outcomes": [each["outcome"] for each in seen.outcomes],
            "reminded": bool(seen.sent("reminder")),
            "failure": saga and saga.failure and f"{saga.failure.kind} {saga.failure.code}",
            "forced": saga and [gate.value for force in saga.forced for gate in force.all_gates],
            "decisions": saga and [f"{each.decision.choice} {each.arrival}" for each in saga.decisions],
        }
    found["violations"] = [check.__name__ for check in INVARIANTS if check(seen)]
    return {name: value for name, value in found.items() if value}
