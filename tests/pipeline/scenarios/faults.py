"""A fault at each seam, before and after its effect; a killed worker; two starters at once."""

from itertools import product

from tests.pipeline.model import OUTAGE, Fault, Scenario, do
from tests.pipeline.scenarios import states

MOMENTS = ("before", "after")


def scenarios():
    for (seam, when), moment in product(
        [
            ("pms.offers", [do.outreach()]),
            ("notifier.tenant", [do.outreach()]),
            ("notifier.manager", [do.outreach(), do.decide()]),
        ],
        MOMENTS,
    ):
        faults = [Fault(seam, moment, meanwhile=do.kill_worker())]
        name = f"killed worker: {moment} {seam}"
        yield Scenario(name, when, faults=faults, settings={"step_seconds": 6}, site="process")

    def each(flow, seams, when, given=(), times=1):
        for seam, moment in product(seams, MOMENTS):
            name = f"fault: {flow}, {'an outage' if times > 1 else 'an error'} {moment} {seam}"
            yield Scenario(name, when, list(given), [Fault(seam, moment, times)])

    gate_and_start = [
        "pms.lease",
        "store.sagas",
        "store.rules",
        "store.swap_stamp",
        "store.enter",
        "store.claim_lease",
        "temporal.start",
    ]
    dispatch = ["store.save", "pms.offers", "notifier.tenant"]
    yield from each("outreach", gate_and_start + dispatch, [do.outreach()])
    yield from each("outreach", dispatch, [do.outreach(), do.retry_sweep()], times=OUTAGE)
    yield from each("scan", ["pms.list", "pms.lease", "store.swap_stamp", "temporal.start"], [do.scan()] * 2)
    yield from each("approve", ["temporal.start"], [do.approve()], [do.lease_is(needs_review=True)])
    hold = ["store.last_notice", "notifier.manager", "store.note_sent"]
    yield from each("hold", hold, [do.scan()] * 2, [do.lease_is(suppression=True)])
    yield from each(
        "retry", ["store.addresses", "temporal.signal"], [do.retry_sweep()] * 2, states.PREPARE_FAILED
    )
    yield from each("escalation", ["notifier.manager"], [do.retry_sweep()] * 2, states.REJECTED)
    yield from each("supersede", ["temporal.supersede", "pms.offers"], [do.supersede()], states.OFFER_SENT)
    yield from each("report", ["temporal.signal"], [do.report()], states.AWAITING_REPORT)
    deciding = ["temporal.decide", "store.save", "notifier.manager"]
    yield from each(
        "decision", [*deciding, "store.receive", "pms.outcomes"], [do.decide()], states.OFFER_SENT
    )
    yield from each("decision", deciding[1:], [do.decide()], states.OFFER_SENT, times=OUTAGE + 1)
    yield from each(
        "early decision", [*deciding, "store.saga", "store.swap_stamp"], [do.decide("declined"), do.scan()]
    )
    yield from each("late decision", deciding, [do.decide()], states.FINISHED)
    yield from each("wrap-up", ["temporal.wrap_up"], [do.wrap_up()], states.OFFER_SENT)

    for first, second in [
        ("outreach", "outreach"),
        ("outreach", "scan"),
        ("scan", "scan"),
        ("scan", "approve"),
    ]:
        steps = [getattr(do, first)(), getattr(do, second)()]
        yield Scenario(f"two starters: {first} and {second} at once", [do.together(*steps)], racy=True)
        between = Fault("temporal.start", meanwhile=steps[1])
        yield Scenario(
            f"two starters: {second} between the gates and the start of {first}", steps[:1], faults=[between]
        )
