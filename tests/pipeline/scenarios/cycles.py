"""The life of a cycle, and who answers for each way in which it can stop."""

from tests.pipeline.model import OUTAGE, Fault, Scenario, do
from tests.pipeline.scenarios import states
from tests.pipeline.scenarios.gates import EVERYTHING

REOPEN = do.outreach(force=EVERYTHING)


def scenarios():
    def cycle(name, when, given=(), faults=(), **settings):
        return Scenario(f"cycle: {name}", when, list(given), list(faults), settings)

    quick = {"remind_seconds": 1}
    # In turn, since a cycle that wakes every second may never be seen idle before its decision.
    offered = do.in_turn(do.outreach(), do.reaches(phase="offer_sent"))
    yield cycle("reminders until the decision", [do.in_turn(offered, do.reminded(), do.decide())], **quick)
    when = [do.in_turn(offered, do.reminder_skipped(), do.decide())]
    suppress = Fault("notifier.tenant", "after", meanwhile=do.lease_is(suppression=True))
    yield cycle("no reminder under a suppression hold", when, faults=[suppress], **quick)
    outage = Fault("notifier.tenant", "after", meanwhile=do.outage(Fault("notifier.tenant", times=1000)))
    yield cycle("a reminder that cannot be sent", when, faults=[outage], **quick)

    when = [do.in_turn(offered, do.next_run(), do.decide())]
    yield cycle("an old run continues as new", when, upgrade_check_seconds=2, run_age_seconds=6)

    ending = [do.lease_is(ends_in=20), do.outreach()]
    yield cycle("holdover", [*ending, do.reaches(phase="holdover"), do.decide()])
    rejected = [do.lease_is(prepare="unit_not_priced")]
    yield cycle("holdover after a failed prepare", [*ending, do.reaches(phase="holdover")], rejected)

    yield cycle("a report of success, twice", [do.report(), do.report()], states.AWAITING_REPORT)
    when = [do.report(status="rejected", code="unit_not_priced"), do.retry_sweep(), do.retry()]
    yield cycle("a report of failure", when, states.AWAITING_REPORT)
    early = Fault("pms.offers", "after", meanwhile=do.report())
    yield cycle(
        "a report before the PMS's own answer", [do.outreach()], [do.lease_is(prepare="later")], [early]
    )
    when = [do.reaches(phase="prepare_failed"), do.report(), do.retry_sweep()]
    yield cycle("a report that comes too late", when, states.AWAITING_REPORT, report_seconds=0.1)
    given = [do.lease_is(prepare="later"), do.outreach(), do.supersede()]
    yield cycle("a report on a superseded offer", [do.report(offer=1)], given)
    yield cycle("a report with no cycle", [do.report()])

    sweeps = [do.retry_sweep(), do.health_sweep()] * 2
    yield cycle("a permanent error is escalated once, not retried", sweeps, states.REJECTED)
    yield cycle(
        "a bounced offer", [do.outreach(), *sweeps], [do.lease_is(bounce={"tenant": "no_such_mailbox"})]
    )
    nobody = do.lease_is(bounce={"manager": "no_manager"})
    yield cycle("a decision for a manager who cannot be reached", [do.decide()], [*states.OFFER_SENT, nobody])
    when = [do.outreach(), *[do.retry_sweep()] * 4]
    for name, status in [("an outage alerts operations once", 503), ("timeouts go to the manager", 504)]:
        yield cycle(name, when, faults=[Fault("pms.offers", times=4 * OUTAGE, status=status)])
    yield cycle(
        "a hold that clears",
        [do.retry_sweep(), do.lease_is(needs_review=False), do.retry_sweep()],
        states.HELD,
    )
    yield cycle("approval within a cycle", [do.approve()], states.HELD)
    yield cycle("a forced retry", [do.retry(force=["human_review", "suppressed"])], states.HELD)
    yield cycle("a retry with nothing to retry", [do.retry()], states.OFFER_SENT)
    twice = Fault("temporal.signal", meanwhile=do.retry())
    yield cycle("two retries of one failure", [do.retry_sweep()], states.PREPARE_FAILED, [twice])

    for name in ("OFFER_SENT", "AWAITING_REPORT", "REJECTED", "HELD", "FINISHED"):
        yield cycle(
            f"supersede, twice over, when {name.lower()}", [do.supersede()] * 2, getattr(states, name)
        )
    yield cycle("two supersedes", [do.supersede(), do.supersede("terms-2")], states.OFFER_SENT)
    closing = Fault("notifier.manager", meanwhile=do.supersede())
    yield cycle("a supersede as the cycle closes", [do.decide()], states.OFFER_SENT, [closing])

    yield cycle("a healthy cycle is not reported", [do.health_sweep()], states.OFFER_SENT)
    yield cycle("a terminated run is reported once", sweeps, states.TERMINATED)
    yield cycle("a terminated run that waited for a retry", sweeps, [*states.PREPARE_FAILED, do.terminate()])
    slow = Fault("pms.offers", meanwhile=do.health_sweep())
    yield cycle("an overdue step is reported", [do.outreach()], faults=[slow], stall_seconds=0.001)
    yield cycle("a terminated run is wrapped up and reopened", [do.wrap_up(), REOPEN], states.TERMINATED)

    yield cycle(
        "a reopened cycle knows the old keys", [REOPEN, do.decide("declined", "first")], states.FINISHED
    )
    overtaken = Fault("temporal.start", meanwhile=do.in_turn(REOPEN, do.settled(), do.decide(), do.settled()))
    yield cycle("a reopening overtaken by another", [REOPEN], states.FINISHED, [overtaken])
    late = Fault("temporal.start", meanwhile=do.in_turn(do.decide("declined"), do.settled()))
    yield cycle("a late decision just before a reopening", [REOPEN], states.FINISHED, [late])
    yield cycle("an early decision between the gates and the start", [do.outreach()], faults=[late])
