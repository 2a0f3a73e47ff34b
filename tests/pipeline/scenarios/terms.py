"""Only real terms reach a tenant, and only an offer that was sent can be accepted."""

from tests.pipeline.model import OUTAGE, Fault, Scenario, do
from tests.pipeline.scenarios import states


def scenarios():
    def terms(name, when, given=(), faults=(), **expect):
        return Scenario(f"terms: {name}", when, list(given), list(faults), expect=expect)

    real = {"phase": "accepted", "decisions": ["accepted early", "accepted on_time"]}
    when = [do.decide(), do.health_sweep(), do.scan(), do.decide(key="decision-2")]
    yield terms("accepted before any offer, and again after it", when, **real)
    when = [do.outreach(), do.decide(offer=1)]
    down = [Fault("notifier.tenant", times=OUTAGE)]
    yield terms("accepted though the offer could not be sent", when, [], down, phase="prepare_failed")
    when = [do.decide(offer=99), do.decide("declined", offer=99)]
    yield terms("an answer to offer 99", when, states.OFFER_SENT, answers=["decision: 409"] * 2)
    when = [do.decide_as_released(offer=99)]
    yield terms("offer 99 is accepted past the routes", when, states.OFFER_SENT, phase="offer_sent")

    for rent in (0, -5, 10**30, True):
        expect = {"offers": None, "sent": ["operations: unreadable"]}
        yield terms(f"the PMS gives a rent of {rent}", [do.scan()], [do.lease_is(rent_cents=rent)], **expect)
    given = [do.lease_is(ends_at="9999-12-31T23:59:59-05:00")]
    when = [do.outreach(force=["outside_window"])]
    yield terms("the lease ends in the year 9999", when, given, answers=["outreach: error 502"])
    when, given = [do.outreach(), do.retry_sweep()], [do.lease_is(document="")]
    expect = {"failure": "rejected no_document", "sent": ["manager: prepare_failed"]}
    yield terms("the PMS gives no document", when, given, **expect)
    when = [do.report(document=" ")]
    yield terms("a report with no document", when, states.AWAITING_REPORT, answers=["report: 400"])
    when = [do.lease_is(rent_cents=0), do.decide("notice_to_vacate", cycle=None)]
    yield terms(
        "a notice on a lease that has turned to nonsense", when, states.OFFER_SENT, phase="notice_to_vacate"
    )
