"""Nobody is left uninformed: staff of each problem, and the PMS of each outcome."""

from tests.pipeline.model import Fault, Scenario, do
from tests.pipeline.scenarios import states

FOR_GOOD = 1000


def scenarios():
    def notices(name, when, given=(), faults=(), settings=None, **expect):
        return Scenario(f"notices: {name}", when, list(given), list(faults), settings or {}, expect=expect)

    failed = {"answers": ["scan: error failed"], "sent": ["operations: scan_failed"]}
    yield notices("the listing is garbage", [do.scan()], [], [Fault("pms.list", status=200)], **failed)
    yield notices("every lease fails", [do.scan()], [], [Fault("pms.lease")], answers=["scan: error failed"])

    when = [do.scan(), do.lease_is(needs_review=False, suppression=True), do.scan(), do.scan()]
    yield notices(
        "a second reason to hold", when, [do.lease_is(needs_review=True)], sent=["manager: held"] * 2
    )
    when = [do.retry_sweep(), do.lease_is(prepare="no_template"), do.retry(), *[do.retry_sweep()] * 2]
    yield notices("a second rejection", when, states.REJECTED, sent=["manager: prepare_failed"] * 2)

    quick = {"backoff_seconds": 0.001, "stall_seconds": 0.001}
    down, sweep = Fault("notifier.manager", times=FOR_GOOD), do.health_sweep()
    two = do.in_turn(do.decide(offer=1), do.decide("notice_to_vacate", "decision-2"))
    expect = {
        "phase": "notice_to_vacate",
        "answers": [*["decision: delivered"] * 2, "health_sweep: undelivered", "health_sweep: recovered"],
        "sent": [*["manager: decision"] * 2, "operations: undelivered", *["tenant: offer"] * 2],
    }
    when = [two, sweep, do.outage_ends(), sweep]
    yield notices(
        "decisions go on while the manager cannot be told", when, states.SUPERSEDED, [down], quick, **expect
    )
    given = [*states.OFFER_SENT, do.lease_is(bounce={"manager": "no_manager", "operations": "no_pager"})]
    when = [do.decide(), sweep, do.lease_is(bounce={}), sweep]
    answers = ["decision: delivered", "health_sweep: nobody_told failed", "health_sweep: recovered"]
    yield notices("the sweep fails when nobody can be told", when, given, [], quick, answers=answers)

    told, offered = {"outcomes": ["accepted"]}, states.OFFER_SENT
    when = [do.decide(), do.decide("declined", "decision-2")]
    yield notices("the PMS hears of the outcome, not of a late answer", when, offered, **told)
    down = Fault("pms.outcomes", times=FOR_GOOD)
    when = [do.decide(), do.outage_ends(), sweep]
    yield notices("the PMS is down for the outcome", when, offered, [down], quick, **told)
    untold = {"answers": ["decision: delivered", "health_sweep: idle"], "outcomes": None}
    when, lacks = [do.pms_takes_no_outcomes(), do.decide(), sweep], [Fault("pms.outcomes", status=404)]
    yield notices("the PMS has no call for outcomes", when, offered, lacks, **untold)
    yield notices("outcomes are turned off", when, offered, [], {"pms_outcomes": False}, **untold)
    given = [*offered, do.lease_is(bounce={"pms": "lease_locked"})]
    sent = ["manager: decision", "operations: outcome_rejected", "tenant: offer"]
    yield notices("the PMS rejects the outcome", [do.decide()], given, sent=sent)
