"""The steps that bring a cycle into each state."""

from tests.pipeline.model import OUTAGE, Fault, do

OFFER_SENT = [do.outreach()]
AWAITING_REPORT = [do.lease_is(prepare="later"), do.outreach(), do.lease_is(prepare="ready")]
REJECTED = [do.lease_is(prepare="unit_not_priced"), do.outreach(), do.lease_is(prepare="ready")]
PREPARE_FAILED = [do.outage(Fault("pms.offers", times=OUTAGE)), do.outreach()]
HELD = [*AWAITING_REPORT, do.lease_is(needs_review=True), do.report()]
SUPERSEDED = [*OFFER_SENT, do.supersede()]
FINISHED = [*OFFER_SENT, do.decide("declined", key="first")]
TERMINATED = [*OFFER_SENT, do.terminate()]
