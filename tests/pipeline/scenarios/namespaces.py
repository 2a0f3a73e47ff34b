"""A rule changes at each moment of a cycle. New work follows the rule, and all else follows the stamp."""

from tests.pipeline.model import Fault, Scenario, do
from tests.pipeline.scenarios import states

WEST, EAST = do.route("west"), do.route("east")


def scenarios():
    def case(name, when, given=(), faults=(), **options):
        return Scenario(f"namespaces: {name}", when, list(given), list(faults), **options)

    closed = [*states.FINISHED, WEST]
    yield case("a late decision after retirement", [do.retire(), do.decide()], closed, site="private")
    when = [do.retire(), do.decide(), do.retire()]
    yield case("retirement waits for an open run", when, [*states.OFFER_SENT, WEST], site="private")

    yield case("no rule", [do.outreach()])
    yield case(
        "a rule for the lease's property", [do.route("west", "property:P-1"), do.outreach(), do.decide()]
    )
    yield case(
        "a rule for its customer",
        [do.route("west", "customer:C-1"), do.scan()],
        [do.lease_is(customer_id="C-1")],
    )
    yield case("a rule for another property", [do.route("west", "property:P-2"), do.outreach()])
    yield case("flipped and flipped back", [WEST, EAST, do.outreach()])
    yield case("started between a flip and its undoing", [WEST, do.outreach(), EAST, do.decide()])

    for name, given, step in [
        ("a decision", states.OFFER_SENT, do.decide()),
        ("a wrap-up", states.OFFER_SENT, do.wrap_up()),
        ("a supersede", states.OFFER_SENT, do.supersede()),
        ("a second outreach", states.OFFER_SENT, do.outreach()),
        ("the health sweep", states.OFFER_SENT, do.health_sweep()),
        ("a report", states.AWAITING_REPORT, do.report()),
        ("the retry sweep", states.PREPARE_FAILED, do.retry_sweep()),
        ("a late decision", states.FINISHED, do.decide()),
        ("a reopening", states.FINISHED, do.outreach(force=["cycle_finished"])),
    ]:
        yield case(f"{name} after a flip", [step], [*given, WEST])
        yield case(f"{name} after a flip back", [step], [WEST, *given, EAST])

    for seam in ("store.swap_stamp", "temporal.start"):
        for name, other in [("starter", do.outreach()), ("decision", do.decide("declined"))]:
            fault = Fault(seam, meanwhile=do.in_turn(WEST, other, do.settled()))
            yield case(f"a flip and a {name} just before {seam}", [do.outreach()], faults=[fault])
    yield case(
        "starters and a decision racing a flip",
        [do.together(do.outreach(), WEST, do.scan(), do.decide("declined"))],
        racy=True,
    )
    yield case("a claim with no run", [do.scan(), WEST, do.scan()], faults=[Fault("temporal.start")])
    yield case("rules that cannot be read", [do.scan()], [WEST], [Fault("store.rules")])
    yield case(
        "a stamp that cannot be read", [do.decide()], [*states.OFFER_SENT, WEST], [Fault("store.stamp")]
    )
