"""Every entry point, over every world. Each world says what all of them must make of it."""

from dataclasses import dataclass, field

from pinwatch_renewal.domain.gates import FORCEABLE
from tests.pipeline.model import Fault, Scenario, do
from tests.pipeline.scenarios import states

DAY = 86400


@dataclass(frozen=True)
class World:
    """`approved` and `forced` are the verdicts under those postures, where they differ from `start`."""

    name: str
    verdict: str
    lease: dict = field(default_factory=dict)
    approved: str | None = None
    forced: str = "start"
    down: str | None = None


def occupancies(*emails):
    """One occupancy for each list of emails. The last is under renewal."""
    listed = [
        {"id": f"O-{number}", "signers": [{"name": "A signer", "email": email} for email in group]}
        for number, group in enumerate(emails)
    ]
    return {"occupancies": listed, "occupancy_id": listed[-1]["id"]}


GOOD = "tenant@example.com"
WORLDS = [
    World("a clean lease", "start"),
    World("outside the window", "refuse", {"ends_in": 200 * DAY}),
    World("already ended", "refuse", {"ends_in": -DAY}, forced="refuse"),
    World("an email of n/a", "hold", occupancies(["n/a"]), forced="hold"),
    World("a second signer with no email", "hold", occupancies([GOOD, None]), forced="hold"),
    World("no signers", "hold", occupancies([]), forced="hold"),
    World("a bad email on an earlier occupancy", "start", occupancies(["n/a"], [GOOD])),
    World("a good email only on an earlier occupancy", "hold", occupancies([GOOD], [""]), forced="hold"),
    World("a reason for non-renewal", "refuse", {"non_renewal_reason": "sale"}),
    World("a pending transfer", "hold", {"transfer": True}),
    World("a suppression hold", "hold", {"suppression": True}),
    World("human review", "hold", {"needs_review": True}, approved="start"),
    World("review and a transfer", "hold", {"needs_review": True, "transfer": True}),
    World("review and non-renewal", "refuse", {"needs_review": True, "non_renewal_reason": "sale"}),
    World("the transfer source down", "start", {"transfer": True}, down="pms.transfer"),
    World("the suppression source down", "error", down="pms.suppression", forced="error"),
    World("a lease that breaks the contract", "error", {"rent_cents": "a lot"}, forced="error"),
]
EVERYTHING = [gate.value for gate in FORCEABLE]


def scenarios():
    for world in WORLDS:
        faults = [Fault(world.down, times=20)] if world.down else []
        for entry, given, step, verdict in [
            ("outreach", [], do.outreach(), world.verdict),
            ("scanner", [], do.scan(), world.verdict),
            ("approve", [], do.approve(), world.approved or world.verdict),
            ("forced outreach", [], do.outreach(force=EVERYTHING), world.forced),
            ("retry sweep", states.PREPARE_FAILED, do.retry_sweep(), world.verdict),
            ("retry route", states.REJECTED, do.retry(), world.verdict),
            ("last check", states.AWAITING_REPORT, do.last_check(), world.verdict),
        ]:
            given = [*given, do.lease_is(**world.lease)]
            yield Scenario(f"gates: {entry}, {world.name}", [step], given, faults, verdict=verdict)
        if world.name in ("a clean lease", "human review", "a reason for non-renewal"):
            given = [do.lease_is(**world.lease)]
            yield Scenario(
                f"gates: command, {world.name}", [do.outreach_command()], given, verdict=world.verdict
            )

    moved = [*states.OFFER_SENT, do.lease_is(ends_in=60 * DAY)]
    for name, given in [
        ("a cycle already open", states.OFFER_SENT),
        ("a cycle open for the lease's former end date", moved),
        ("a finished cycle", states.FINISHED),
        ("a cycle that an early decision finished", [do.decide("declined")]),
    ]:
        for entry in ("outreach", "scan", "approve"):
            yield Scenario(f"gates: {entry}, {name}", [getattr(do, entry)()], given, verdict="refuse")
        verdict = "start" if "finished" in name else "refuse"
        yield Scenario(
            f"gates: forced outreach, {name}", [do.outreach(force=EVERYTHING)], given, verdict=verdict
        )

    review = [do.lease_is(needs_review=True)]
    for days in (0, 64, 66):
        when = [do.scan(), do.days_pass(days), do.scan(), do.outreach()]
        yield Scenario(f"holds: held again after {days} days", when, review, verdict="hold")
    when = [do.scan(), do.lease_is(needs_review=False, suppression=True, ends_in=60 * DAY), do.scan()]
    yield Scenario("holds: another reason and end date, the same lease", when, review, verdict="hold")
    when = [do.together(do.scan(), do.outreach(), do.outreach())]
    yield Scenario("holds: three entry points at once", when, review, verdict="hold")
    for times in (2, 3):
        when = [*[do.outreach()] * times, do.health_sweep(), do.health_sweep()]
        faults = [Fault("pms.transfer", times=times)]
        yield Scenario(f"holds: a gate fails open {times} times", when, review, faults)
