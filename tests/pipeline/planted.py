"""One defect for each invariant, of the kind that such pipelines really have, to show that it can fire."""

import contextlib
import uuid
from dataclasses import replace

from pinwatch_renewal.domain.gates import Force, Reason
from pinwatch_renewal.domain.saga import Phase, Saga
from pinwatch_renewal.ports import NotFound, Unavailable
from tests.pipeline.model import Fault, Scenario, do


def patching(part, method):
    """The decorated function replaces a method, and is given the services and the real one first."""

    def decorator(defect):
        def plant(services):
            target = getattr(services, part)
            real = getattr(target, method)
            object.__setattr__(
                target, method, lambda *args, **fields: defect(services, real, *args, **fields)
            )

        return plant

    return decorator


@patching("intake", "_start")
async def swallows_a_failed_start(services, start, lease, force):
    with contextlib.suppress(Unavailable):
        await start(lease, force)


@patching("store", "save")
async def records_only_after_the_prepare(services, save, saga):
    if saga.phase is not Phase.PREPARING:
        await save(saga)


@patching("store", "save")
async def marks_as_sent_when_preparing(services, save, saga):
    await save(replace(saga, offer_sent=saga.offer))


@patching("intake", "_start")
async def claims_the_saga_before_the_start(services, start, lease, force):
    await services.store.save(Saga(lease.address, Phase.PREPARING))
    await start(lease, force)


@patching("intake", "outreach")
async def scanner_skips_review(services, outreach, lease_id, force=None):
    return await outreach(lease_id, force or Force((Reason.HUMAN_REVIEW,)))


@patching("notices", "once")
async def tells_nobody(services, once, notice):
    pass


@patching("intake", "decide")
async def signals_without_starting(services, decide, address, decision):
    with contextlib.suppress(NotFound):
        async with services.intake._running(address) as handle:
            await handle.signal("decide", decision)


@patching("notifier", "send")
async def makes_a_new_key_each_time(services, send, notice):
    return await send(replace(notice, key=uuid.uuid4().hex))


_START, _REVIEW = [do.outreach()], [do.lease_is(needs_review=True)]
_NO_START = [Fault("temporal.start")]
# Each is named after the invariant that it breaks.
PLANTED = [
    Scenario("half_start", _START, faults=_NO_START, plant=swallows_a_failed_start),
    Scenario("dispatch_with_no_record", _START, plant=records_only_after_the_prepare),
    Scenario("stamp_without_dispatch", _START, plant=marks_as_sent_when_preparing),
    Scenario("dangling_claim", _START, faults=_NO_START, plant=claims_the_saga_before_the_start),
    Scenario("divergent_verdict", [do.scan()], _REVIEW, verdict="hold", plant=scanner_skips_review),
    Scenario("silent_hold", _START, _REVIEW, plant=tells_nobody),
    Scenario("lost_decision", [do.decide()], plant=signals_without_starting),
    Scenario(
        "duplicate_offer", _START, faults=[Fault("notifier.tenant", "after")], plant=makes_a_new_key_each_time
    ),
]
