"""A tenant's answer is final: whatever the PMS does to the end date, or a person to the run."""

from tests.pipeline.model import Fault, Scenario, do
from tests.pipeline.scenarios import states

DAY = 86400
ONE_OFFER = {"offers": [150000]}
RECOVERY = [do.wrap_up(), do.outreach(force=["cycle_finished"])]
# The run has the signal, and is terminated before it can write anything.
LOST = Fault("store.save", meanwhile=do.cut_after(do.terminate()))


def scenarios():
    yield from _moved_dates()
    yield from _meddling()
    yield from _keys()
    yield from _times()


def answer(name, when, given=(), faults=(), **expect):
    return Scenario(f"answers: {name}", when, list(given), list(faults), expect=expect)


def _moved_dates():
    moves = {
        "three days earlier": do.end_moves(seconds=-3 * DAY),
        "a second over midnight": do.end_moves(seconds=1),
        "a time zone": do.end_moves(zone="-08:00"),
    }
    at_midnight = [do.lease_ends_at_midnight(), do.outreach()]
    held = ["scan: hold", "outreach: hold already_answered"]
    for choice, (name, move) in zip(("notice_to_vacate", "declined", "accepted"), moves.items(), strict=True):
        given = [*at_midnight, do.decide(choice), move]
        yield answer(f"{choice}, then {name}", [do.scan(), do.outreach()], given, answers=held, **ONE_OFFER)

    moved, hold = do.end_moves(seconds=3 * DAY), ["outreach: hold already_answered"]
    given = [*states.OFFER_SENT, do.wrap_up(), do.decide("notice_to_vacate"), moved]
    yield answer("a late notice, then a moved date", [do.outreach()], given, answers=hold)
    when = [do.decide("notice_to_vacate"), moved, do.outreach(), do.health_sweep()]
    yield answer("a notice not yet recorded, then a moved date", when, states.OFFER_SENT, [LOST], **ONE_OFFER)
    when = [do.decide("notice_to_vacate"), moved, do.outreach(), do.health_sweep()]
    yield answer("an early notice not yet recorded, then a moved date", when, [], [LOST], offers=None)
    when = [do.outreach(force=["already_answered"])]
    yield answer("a person passes the hold", when, [*states.FINISHED, moved], offers=[150000] * 2)
    given = [*states.OFFER_SENT, do.decide(), do.end_moves(seconds=365 * DAY)]
    when = [do.outreach(force=["outside_window"])]
    yield answer("a whole term later is the next cycle", when, given, offers=[150000] * 2)
    given = [*states.SUPERSEDED, do.wrap_up(), moved]
    yield answer("a moved date keeps a manager's terms", [do.scan()], given, offers=[150000, 160000, 160000])

    refused = ["outreach: refuse cycle_open", "outreach: start"]
    for seam in ("temporal.start", "store.save"):
        rival = Fault(seam, meanwhile=do.in_turn(moved, do.outreach()))
        when = [do.in_turn(do.outreach(), do.reaches(phase="offer_sent"), do.sort_answers())]
        yield answer(f"the date moves just before {seam}", when, [], [rival], answers=refused, **ONE_OFFER)
    for name, cycle in [("no cycle", None), ("the new date", "present")]:
        when = [do.decide("notice_to_vacate", cycle=cycle), do.scan()]
        given = [*states.OFFER_SENT, moved]
        yield answer(f"a notice names {name} after a move", when, given, phase="notice_to_vacate")


def _meddling():
    sweep, offered = do.health_sweep(), states.OFFER_SENT
    accepted = {"phase": "accepted", "decisions": ["accepted on_time"]}
    yield answer("terminated with a decision unread", [do.decide(), sweep], offered, [LOST], **accepted)
    when = [do.decide_as_released(), sweep]
    yield answer("terminated with a decision that has no receipt", when, offered, [LOST], **accepted)
    when = [do.decide(), sweep]
    yield answer("terminated with a late decision unread", when, states.FINISHED, [LOST], phase="declined")
    when = [do.decide("notice_to_vacate"), do.decide(key="decision-2")]
    yield answer("an unread decision counts before the next", when, offered, [LOST], phase="notice_to_vacate")
    for choice in ("accepted", "notice_to_vacate"):
        name = f"the recovery of a stalled cycle that was {choice}"
        yield answer(name, [do.decide(choice), *RECOVERY], offered, [LOST], phase=choice, **ONE_OFFER)
    given = [*states.SUPERSEDED, do.terminate()]
    yield answer("the recovery after a supersede", RECOVERY, given, offers=[150000, 160000, 160000])
    when = [do.supersede(), *RECOVERY]
    yield answer("the recovery with a supersede unread", when, offered, [LOST], offers=[150000, 160000])

    when = [do.reset(first_run=True), do.decide()]
    yield answer("a reset to the start, then a decision", when, states.SUPERSEDED, **accepted)
    when = [do.reset(reapply=False), do.health_sweep()]
    yield answer("a reset that forgets the decision", when, [*offered, do.decide()], **accepted, **ONE_OFFER)
    idle = do.reset(first_run=True, last_idle=True, reapply=False)
    when = [idle, do.decide(offer=2)]
    yield answer("a reset to the old offer, then a decision", when, states.SUPERSEDED, **accepted)
    when = [idle, do.supersede("terms-2", 170000)]
    terms = [150000, 160000, 170000]
    yield answer("a reset to the old offer, then new terms", when, states.SUPERSEDED, offers=terms)
    given = [do.lease_is(prepare="unit_not_priced"), do.outreach(), do.retry(), do.lease_is(prepare="ready")]
    yield answer("a reset to an old attempt, then a retry", [idle, do.retry()], given, **ONE_OFFER)
    forget = Fault("store.save", meanwhile=do.cut_after(do.reset(last_idle=True, reapply=False)))
    yield answer("a reset with a decision unread", [do.decide(), sweep], offered, [forget], **accepted)

    for name, step, expect in [
        ("a notice", do.decide("notice_to_vacate"), {"phase": "notice_to_vacate", "offers": None}),
        ("new terms", do.supersede(), {"offers": [160000]}),
    ]:
        down = Fault("notifier.tenant", meanwhile=do.cut_after(step))
        yield answer(f"{name} while the notifier is down", [do.outreach()], [], [down], **expect)
    lost = Fault("notifier.tenant", "after", meanwhile=do.cut_after(do.decide(offer=1)))
    yield answer("accepted though the notifier's answer was lost", [do.outreach()], [], [lost], **accepted)
    vacate = Fault("pms.suppression", meanwhile=do.decide("notice_to_vacate"))
    when = [do.in_turn(do.outreach(), do.reaches(phase="notice_to_vacate"))]
    arm = Fault("notifier.tenant", "after", meanwhile=do.outage(vacate))
    name, expect = "answers: a notice as a reminder falls due", {"reminded": None}
    yield Scenario(name, when, [], [arm], {"remind_seconds": 1}, expect=expect)


def _keys():
    when = [do.decide(offer=1), do.decide(offer=2)]
    refused = ["decision: delivered", "decision: 409"]
    yield answer("one key, two offers", when, states.SUPERSEDED, answers=refused)
    when = [do.decide(), do.report(), do.decide()]
    refused = ["decision: delivered", "report: delivered", "decision: 409"]
    yield answer("one key, before and after the offer", when, states.AWAITING_REPORT, answers=refused)
    when = [do.supersede(rent=170000), do.supersede("terms-2", 170000), do.supersede()]
    answers = ["supersede: 409", "supersede: delivered", "supersede: delivered"]
    yield answer(
        "one key, two rents", when, states.SUPERSEDED, answers=answers, offers=[150000, 160000, 170000]
    )
    ends = Fault("store.receive", meanwhile=do.in_turn(do.decide(), do.settled()))
    told = ["manager: decision", "manager: terms_not_offered", "tenant: offer"]
    yield answer(
        "a supersede just after the cycle closed", [do.supersede()], states.OFFER_SENT, [ends], sent=told
    )


def _times():
    ending = [do.lease_is(ends_in=20), do.outreach()]
    slow = Fault("temporal.decide", meanwhile=do.reaches(phase="holdover"))
    expect = {"phase": "accepted", "decisions": ["accepted on_time"], "outcomes": ["holdover", "accepted"]}
    yield answer("received before the lease ends, read after", [do.decide()], ending, [slow], **expect)
    when = [do.terminate(), do.lease_ends(), do.decide(), do.health_sweep()]
    yield answer(
        "received after the lease ends, with no run to notice", when, ending, decisions=["accepted late"]
    )
