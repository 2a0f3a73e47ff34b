"""Whatever reads fail, the real collectors give a snapshot that every check and report can take."""

import asyncio
import random
from datetime import UTC, datetime, timedelta

from google.protobuf.text_format import MessageToString
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec
from temporalio.service import RPCStatusCode

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import set_current, set_ramp
from pinwatch_core import visibility
from pinwatch_core.formats import render
from pinwatch_operator.access import Access
from pinwatch_operator.assessment import assess, identity
from pinwatch_operator.collect.pace import Cadence
from pinwatch_operator.scan import Scanner
from pinwatch_operator.sinks.page import Links, status_page
from pinwatch_operator.sinks.published import Published
from pinwatch_operator.summary import check_report
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.clock import ServerClock
from pinwatch_operator.thresholds import Thresholds
from tests.support.courier import launch_courier

HURRIED = Cadence(False, timedelta(seconds=2), timedelta(seconds=2), timedelta(seconds=1))
LIMITS = Thresholds.parse(["silent-after=8s", "unserved-after=1s", "not-completing-after=1s"])


async def test_no_mix_of_failed_reads_breaks_a_check_or_passes_for_clean(fleet, temporal, monkeypatch):
    doomed = [launch_courier(fleet, build) for build in ("v1", "v3")]
    launch_courier(fleet, "v2")
    await set_current(fleet.client, fleet.deployment, "v1")
    await fleet.sleeper()
    await set_current(fleet.client, fleet.deployment, "v2")
    await fleet.sleeper()
    await fleet.run("Unknown")
    await fleet.run(task_queue="nowhere")
    action = ScheduleActionStartWorkflow("Parcel", id="sweep", task_queue="parcels")
    await fleet.client.create_schedule(
        "sweep",
        Schedule(action=action, spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(timedelta(seconds=1))])),
    )
    await fleet.visible(f"{visibility.PROBLEMS} IS NOT NULL")
    await set_ramp(fleet.client, fleet.deployment, "v3", 0.001)
    for worker in doomed:
        worker.kill()

    async def scan():
        access = Access(temporal.address, (fleet.client.namespace,))
        return assess(await Scanner(access, LIMITS, HURRIED).scan())

    async def both_dead():
        return {"v1", "v3"} <= {finding.build_id for finding in (await scan()).findings}

    await eventually(both_dead, "the dead builds")

    # The server's real answers, given again at a standing clock, so that many scans take little time.
    ask, answers, frozen = Calls._once, {}, datetime.now(UTC)
    dice, chance = random.Random(1), 0

    async def once(self, method, request, deadline):
        key = method, MessageToString(request)
        if dice.random() < chance:
            raise Unreadable(
                "planted", dice.choice([RPCStatusCode.INTERNAL, RPCStatusCode.DEADLINE_EXCEEDED])
            )
        if key not in answers:
            answers[key] = asyncio.ensure_future(ask(self, method, request, deadline))
        return await asyncio.shield(answers[key])

    monkeypatch.setattr(Calls, "_once", once)
    monkeypatch.setattr(ServerClock, "now", lambda _: frozen)
    whole = await scan()
    for chance in (0.03, 0.1, 0.3):
        for assessment in await asyncio.gather(*(scan() for _ in range(50))):
            assert not [gap for gap in assessment.gaps if "planted" not in gap.cause and "Error" in gap.cause]
            assert not [
                f
                for f in assessment.findings
                if f.build_id == "v2" and f.check in ("OrphanedPinnedWorkflows", "CurrentBuildNotPolling")
            ]
            lost = {identity(f) for f in whole.findings} - {identity(f) for f in assessment.findings}
            assert assessment.gaps or not lost, f"at {chance}"
            assert render(check_report(assessment), "text")
            assert status_page(Published(assessment), Links())
