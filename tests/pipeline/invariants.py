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
    # Read at its end. `runs` says, of each namespace that has run the cycle, whether it still does.
    saga: Saga | None = None
    stamp: str | None = None
    runs: dict = field(default_factory=dict)
    retired: set = field(default_factory=set)
    offers: list = field(default_factory=list)
    messages: list = field(default_factory=list)

    def sent(self, kind):
        return [message for message in self.messages if message["kind"] == kind]


def half_start(seen):
    """Of the answer `start`, the run and the saga, some exist and some do not."""
    return bool(seen.starts or seen.runs) and not (seen.runs and seen.saga)


def dispatch_with_no_record(seen):
    """The PMS was called before the saga existed, or the tenant has an offer that the saga does not show."""
    last_sent = max((message["detail"]["offer"] for message in seen.sent("offer")), default=0)
    return bool(seen.unrecorded_dispatches) or last_sent > (seen.saga.offer_sent if seen.saga else 0)


def stamp_without_dispatch(seen):
    """An offer or a notice was marked as sent before the notifier had it."""
    return bool(seen.premature_stamps)


def dangling_claim(seen):
    """A saga blocks the lease with no run behind it and nobody told, or a run is not where its stamp says."""
    blocks = seen.saga and not seen.saga.finished and not any(seen.runs.values()) and not seen.sent("stalled")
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
    prepared = [offer["offer"] for offer in seen.offers]
    sent = [message["detail"]["offer"] for message in seen.sent("offer")]
    return any(
        len(set(numbers)) < len(numbers) or len(numbers) > 1 + len(seen.new_offers)
        for numbers in (prepared, sent)
    )


INVARIANTS = (
    half_start,
    dispatch_with_no_record,
    stamp_without_dispatch,
    dangling_claim,
    divergent_verdict,
    silent_hold,
    lost_decision,
    duplicate_offer,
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
            "reminded": bool(seen.sent("reminder")),
            "failure": saga and saga.failure and f"{saga.failure.kind} {saga.failure.code}",
            "forced": saga and [gate.value for force in saga.forced for gate in force.gates],
            "decisions": saga and [f"{each.decision.choice} {each.arrival}" for each in saga.decisions],
        }
    found["violations"] = [check.__name__ for check in INVARIANTS if check(seen)]
    return {name: value for name, value in found.items() if value}
