"""A decision at every moment of a cycle. Each is delivered twice, and must land once."""

from tests.pipeline.model import Fault, Scenario, do
from tests.pipeline.scenarios import states

MOMENTS = {
    "before any run": [],
    "while the PMS has yet to report": states.AWAITING_REPORT,
    "between a failed prepare and its retry": states.PREPARE_FAILED,
    "while held": states.HELD,
    "after the offer": states.OFFER_SENT,
    "after a supersede": states.SUPERSEDED,
    "after the cycle closed": states.FINISHED,
    "after the run was terminated": states.TERMINATED,
}
# Whatever could still cause an offer.
AFTERWARDS = [do.retry_sweep(), do.scan()]


def scenarios():
    for moment, given in MOMENTS.items():
        for choice in ("accepted", "declined", "notice_to_vacate"):
            when = [do.decide(choice), do.decide(choice), *(AFTERWARDS if choice == "accepted" else [])]
            yield Scenario(f"decision: {choice} {moment}", when, given)
        yield Scenario(f"decision: wrap-up {moment}", [do.wrap_up(), do.wrap_up()], given)

    for choice in ("accepted", "declined", "notice_to_vacate"):
        yield Scenario(
            f"decision: {choice} on the superseded offer", [do.decide(choice, offer=1)], states.SUPERSEDED
        )
    unsent = [*states.OFFER_SENT, do.lease_is(prepare="later"), do.supersede()]
    when = [do.decide(), do.wrap_up("accepted")]
    yield Scenario("decision: accepted before the new terms were sent", when, unsent)
    stale = do.decide(offer=1)
    when = [stale, do.supersede("terms-2"), stale, do.decide(key="decision-2", offer=3)]
    yield Scenario("decision: its key survives continue-as-new", when, states.SUPERSEDED)
    yield Scenario("decision: one key, two choices", [do.decide(), do.decide("declined")], states.OFFER_SENT)
    yield Scenario("decision: a cycle that the lease never had", [do.decide(cycle="19990101")])
    when = [do.lease_is(ends_in=400 * 86400), do.decide()]
    yield Scenario("decision: late, after the PMS extended the lease", when, states.FINISHED)

    for seam in ("pms.offers", "notifier.tenant"):
        faults = [Fault(seam, "after", meanwhile=do.decide())]
        yield Scenario(f"decision: during the call to {seam}", [do.outreach()], faults=faults)

    # Temporal's own Cancel button is no entry point of ours, but people press it.
    yield Scenario("decision: none, and the run is cancelled", [do.cancel(), *AFTERWARDS], states.OFFER_SENT)
    for name, seam, meanwhile, when, given in (
        ("cancelled while it is recorded", "store.save", do.cancel(), do.decide(), states.OFFER_SENT),
        (
            "cancelled while a late one is read",
            "temporal.decide",
            do.outage(Fault("store.saga", meanwhile=do.cancel())),
            do.decide(),
            states.FINISHED,
        ),
        (
            "waiting behind a cancelled send",
            "notifier.tenant",
            do.in_turn(do.cancel(), do.decide()),
            do.outreach(),
            [],
        ),
    ):
        yield Scenario(f"decision: {name}", [when], given, [Fault(seam, meanwhile=meanwhile)])

    def race(name, when, given=(), **settings):
        return Scenario(f"decision: {name}", when, list(given), settings=settings, racy=True)

    yield race("racing the start", [do.together(do.outreach(), do.decide("declined"))])
    yield race("racing a retry", [do.together(do.retry(), do.decide("declined"))], states.REJECTED)
    yield race(
        "as a retry continues as new", [do.in_turn(do.retry(), do.decide("declined"))], states.REJECTED
    )
    yield race(
        "a wrap-up as a retry continues as new", [do.in_turn(do.retry(), do.wrap_up())], states.REJECTED
    )
    yield race(
        "racing a supersede", [do.together(do.supersede(), do.decide("notice_to_vacate"))], states.OFFER_SENT
    )
    many = [do.decide(key=f"decision-{number % 4}") for number in range(8)]
    yield race("four at once, each twice", [do.together(*many)], states.OFFER_SENT)
    paced = [step for each in many[:6] for step in (do.decide(**each.fields, offer=1), do.next_run())]
    when = [do.in_turn(*paced, do.wrap_up())]
    yield race(
        "while the run keeps continuing as new",
        when,
        states.SUPERSEDED,
        upgrade_check_seconds=0.5,
        run_age_seconds=0.5,
    )
