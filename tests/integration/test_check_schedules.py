"""Schedules that should have fired, on a server that really misses a tick."""

from datetime import UTC, datetime, timedelta

import pytest
from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleCalendarSpec,
    SchedulePolicy,
    ScheduleRange,
    ScheduleSpec,
    ScheduleState,
)

from pinwatch.local.processes import eventually
from tests.support.checking import check, found, run_printed, until_found
from tests.support.server import TemporalServer
from tests.support.workers import Fleet

IMPATIENT = ("--threshold", "schedule-overdue-after=1s")
SHORTEST_CATCH_UP = timedelta(seconds=10)


def daily(at, **state):
    calendar = ScheduleCalendarSpec(
        **{unit: [ScheduleRange(getattr(at, unit))] for unit in ("hour", "minute", "second")}
    )
    action = ScheduleActionStartWorkflow(
        "Parcel", id="daily", task_queue="parcels", execution_timeout=timedelta(hours=1)
    )
    policy = SchedulePolicy(catchup_window=SHORTEST_CATCH_UP)
    return Schedule(
        action=action, spec=ScheduleSpec(calendars=[calendar]), policy=policy, state=ScheduleState(**state)
    )


@pytest.mark.slow
async def test_a_missed_tick_is_overdue_and_one_passed_in_a_pause_is_not(tmp_path):
    async with TemporalServer(tmp_path, persistent=True) as server:
        client = await server.client()
        with Fleet(client, tmp_path) as fleet:
            await fleet.release("v1")
            tick = datetime.now(UTC) + timedelta(seconds=10)
            missed = await client.create_schedule("missed", daily(tick))
            paused = await client.create_schedule("paused", daily(tick, paused=True))
            await missed.describe()
            server.stop()
            await eventually(
                lambda: datetime.now(UTC) > tick + SHORTEST_CATCH_UP + timedelta(seconds=1),
                "the window to pass",
            )
            await server.start()
            await paused.describe()
            await paused.unpause()

            result = await until_found(client, "ScheduleOverdue", *IMPATIENT)
            (finding,) = (f for f in result.json["findings"] if f["check"] == "ScheduleOverdue")
            assert (finding["subject"], finding["deployment"]) == ("schedule missed", fleet.deployment)
            for command in finding["commands"]:
                await run_printed(command)

            async def quiet():
                return not found(await check(client, *IMPATIENT))

            await eventually(quiet, "the triggered run to clear the finding")
