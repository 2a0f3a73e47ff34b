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
async def records_only_after_the_prepare(services, save, saga, notice=None):
    return saga.phase is Phase.PREPARING or await save(saga, notice)


@patching("notices", "once")
async def marks_as_sent_before_sending(services, once, notice, problem):
    await services.store.note_sent(notice.key, 1, 0.0)
    await once(notice, problem)


@patching("intake", "_take_lease")
async def claims_the_saga_before_the_start(services, take_lease, address):
    await services.store.save(Saga(address, Phase.PREPARING, revision=1))
    return await take_lease(address)


@patching("intake", "outreach")
async def scanner_skips_review(services, outreach, lease_id, force=None):
    return await outreach(lease_id, force or Force((Reason.HUMAN_REVIEW,)))


@patching("notices", "once")
async def tells_nobody(services, once, notice, problem):
    pass


@patching("intake", "decide")
async def signals_without_starting(services, decide, address, decision):
    with contextlib.suppress(NotFound):
        async with services.intake._running(address) as handle:
            await handle.signal("decide", decision)


@patching("notifier", "send")
async def makes_a_new_key_each_time(services, send, notice):
    return await send(replace(notice, key=uuid.uuid4().hex))


@patching("store", "unsettled")
async def reads_no_receipts(services, unsettled, lease_id):
    return []


@patching("notifier", "send")
async def drops_the_document(services, send, notice):
    return await send(replace(notice, detail={**notice.detail, "document": ""}))


@patching("intake", "supersede")
async def acknowledges_and_forgets(services, supersede, address, message):
    pass


@patching("pms", "tell_outcome")
async def keeps_the_outcome_to_itself(services, tell_outcome, outcome):
    pass


_VACATE_IN_AN_OUTAGE = [Fault("notifier.tenant", meanwhile=do.cut_after(do.decide("notice_to_vacate")))]
_START, _REVIEW = [do.outreach()], [do.lease_is(needs_review=True)]
_NO_START = [Fault("temporal.start")]
# Each is named after the invariant that it breaks.
PLANTED = [
    Scenario("half_start", _START, faults=_NO_START, plant=swallows_a_failed_start),
    Scenario("dispatch_with_no_record", _START, plant=records_only_after_the_prepare),
    Scenario("stamp_without_dispatch", _START, _REVIEW, plant=marks_as_sent_before_sending),
    Scenario("dangling_claim", _START, faults=_NO_START, plant=claims_the_saga_before_the_start),
    Scenario("divergent_verdict", [do.scan()], _REVIEW, verdict="hold", plant=scanner_skips_review),
    Scenario("silent_hold", _START, _REVIEW, plant=tells_nobody),
    Scenario("lost_decision", [do.decide()], plant=signals_without_starting),
    Scenario(
        "duplicate_offer", _START, faults=[Fault("notifier.tenant", "after")], plant=makes_a_new_key_each_time
    ),
    Scenario("answer_ignored", _START, faults=_VACATE_IN_AN_OUTAGE, plant=reads_no_receipts),
    Scenario("unreal_terms", _START, plant=drops_the_document),
    Scenario("lost_terms", [do.supersede()], _START, plant=acknowledges_and_forgets),
    Scenario("untold_outcome", [do.decide()], _START, plant=keeps_the_outcome_to_itself),
]
