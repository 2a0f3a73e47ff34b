"""Schedules. The list looks healthy whatever happens, so each one is described."""

from __future__ import annotations

import asyncio
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import Any

from temporalio.api.enums.v1 import ScheduleOverlapPolicy
from temporalio.api.workflowservice import v1 as api

from pinwatch_operator.collect.deployments import moment
from pinwatch_operator.collect.reading import Reading, now
from pinwatch_operator.collect.runs import run_of
from pinwatch_operator.ids import SCHEDULE_CHECKS
from pinwatch_operator.snapshot.namespace import ScheduleFacts
from pinwatch_operator.snapshot.temporal import ListedRun
from pinwatch_operator.temporal.calls import Calls, Unreadable

_SKIPPING = (
    ScheduleOverlapPolicy.SCHEDULE_OVERLAP_POLICY_SKIP,
    ScheduleOverlapPolicy.SCHEDULE_OVERLAP_POLICY_UNSPECIFIED,
)
# Enough to tell a stuck schedule from a late one, and a bound on the answer for one that fires every second.
_TICKS_LOOKED_AT = 50


async def read_schedules(reading: Reading) -> tuple[ScheduleFacts, ...]:
    entries = await reading.attempt(reading.cached(_list, max_age=15), "schedules", checks=SCHEDULE_CHECKS)
    states = await asyncio.gather(
        *(_read(reading, entry) for entry in entries or () if not entry.info.paused)
    )
    return tuple(filter(None, states))


async def _list(call: Calls) -> list[Any]:
    pages = call.pages("list_schedules", api.ListSchedulesRequest(maximum_page_size=1000))
    return [entry async for page in pages for entry in page.schedules]


async def _read(reading: Reading, entry: Any) -> ScheduleFacts | None:
    upcoming, recent = _times(entry.info.future_action_times), entry.info.recent_actions
    quiet = not recent or now() - recent[-1].actual_time.ToDatetime(UTC) > _shortest_gap(upcoming)
    read = reading.cached(_describe, entry.schedule_id, quiet, max_age=15 if quiet else 600)
    try:
        return await read
    except Unreadable as error:
        reading.note_gap(f"schedule {entry.schedule_id}", str(error), checks=SCHEDULE_CHECKS)
        return ScheduleFacts(id=entry.schedule_id, next_tick=min(upcoming, default=None))


async def _describe(call: Calls, schedule_id: str, quiet: bool) -> ScheduleFacts | None:
    described = await call.unless_missing(
        "describe_schedule", api.DescribeScheduleRequest(schedule_id=schedule_id)
    )
    if described is None:
        return None
    schedule, info = described.schedule, described.info
    if schedule.state.paused or (schedule.state.limited_actions and not schedule.state.remaining_actions):
        return None
    action = schedule.action.start_workflow
    running, missed = await _missed(call, schedule_id, described) if quiet else (None, ())
    return ScheduleFacts(
        id=schedule_id,
        task_queue=action.task_queue.name,
        skips_overlap=schedule.policies.overlap_policy in _SKIPPING,
        has_timeout=action.workflow_execution_timeout.ToTimedelta() > timedelta(0),
        running=running,
        missed=missed,
        has_note=bool(schedule.state.notes),
        ticks_lost=info.missed_catchup_window,
    )


async def _missed(
    call: Calls, schedule_id: str, described: Any
) -> tuple[ListedRun | None, tuple[datetime, ...]]:
    """The run that is still open, if any, and the ticks since at which nothing started."""
    info = described.info
    marks = [moment(info, "create_time")]
    running = None
    if info.recent_actions:
        latest = info.recent_actions[-1]
        found = await call.describe(latest.start_workflow_result.workflow_id)
        run = run_of(found.workflow_execution_info) if found else None
        marks += [moment(latest, "actual_time"), run.closed if run else None]
        running = run if run and not run.closed else None
    if not running:
        marks.append(moment(info, "update_time"))
    since, until = max(filter(None, marks)) + timedelta(seconds=1), now()
    if since >= until:
        return running, ()
    request = api.ListScheduleMatchingTimesRequest(schedule_id=schedule_id)
    request.start_time.FromDatetime(since)
    gap = _shortest_gap(_times(info.future_action_times))
    request.end_time.FromDatetime(min(until, since + _TICKS_LOOKED_AT * gap) if gap else until)
    return running, tuple(_times((await call("list_schedule_matching_times", request)).start_time))


def _times(stamps: Any) -> list[datetime]:
    return [stamp.ToDatetime(UTC) for stamp in stamps]


def _shortest_gap(times: list[datetime]) -> timedelta:
    return min((later - earlier for earlier, later in pairwise(times)), default=timedelta(0))
