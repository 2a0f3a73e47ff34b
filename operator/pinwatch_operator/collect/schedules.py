"""Schedules. The list looks healthy whatever happens, so each one is described."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import pairwise
from typing import Any

from temporalio.api.enums.v1 import ScheduleOverlapPolicy
from temporalio.api.workflowservice import v1 as api

from pinwatch_core import visibility
from pinwatch_operator.collect import runs
from pinwatch_operator.collect.deployments import moment
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.collect.runs import run_of
from pinwatch_operator.ids import SCHEDULE_CHECKS, CheckId
from pinwatch_operator.snapshot.namespace import ScheduleFacts
from pinwatch_operator.snapshot.temporal import ListedRun
from pinwatch_operator.temporal.calls import Calls, Unreadable

_SKIPPING = (
    ScheduleOverlapPolicy.SCHEDULE_OVERLAP_POLICY_SKIP,
    ScheduleOverlapPolicy.SCHEDULE_OVERLAP_POLICY_UNSPECIFIED,
)
# Enough to tell a stuck schedule from a late one, and a bound on the answer for one that fires every second.
_TICKS_LOOKED_AT = 50
_IDS_PER_QUERY = 250
# How the server's note begins when the policy pause-on-failure has acted.
_PAUSED_BY_FAILURE = "paused due to workflow"


async def read_schedules(reading: Reading) -> tuple[ScheduleFacts, ...]:
    entries = await reading.attempt(reading.cached(_list, max_age=15), "schedules", checks=SCHEDULE_CHECKS)
    active = [entry for entry in entries or () if not entry.info.paused]
    stopped = [e for e in entries or () if e.info.paused and e.info.notes.startswith(_PAUSED_BY_FAILURE)]
    started = {
        entry.schedule_id: [action.start_workflow_result.workflow_id for action in entry.info.recent_actions]
        for entry in (*active, *stopped)
    }
    read = reading.cache.get("scheduled runs", partial(_last_runs, reading.call, started), max_age=20)
    checks = (CheckId.SCHEDULE_FAILING, CheckId.QUEUE_NOT_SERVED)
    recent = await reading.attempt(read, "scheduled runs", checks=checks) or {}
    states = [
        *await asyncio.gather(*(_read(reading, entry) for entry in active)),
        *(ScheduleFacts(id=entry.schedule_id, paused_by_failure=True) for entry in stopped),
    ]
    return tuple(replace(state, recent=recent.get(state.id, ())) for state in states if state)


async def _last_runs(call: Calls, started: Mapping[str, Sequence[str]]) -> dict[str, tuple[ListedRun, ...]]:
    """By schedule. The scheduler itself learns how a run ended only at its next tick, if at all."""
    ids = [workflow_id for each in started.values() for workflow_id in each]
    last: dict[str, ListedRun] = {}
    for start in range(0, len(ids), _IDS_PER_QUERY):
        listed = ", ".join(map(visibility.literal, ids[start : start + _IDS_PER_QUERY]))
        page, _ = await runs.newest(
            call, f"WorkflowId IN ({listed}) AND ExecutionStatus!='ContinuedAsNew'", 1000
        )
        # Of a run that was retried, the last attempt counts.
        last |= {run.workflow_id: run for run in sorted(page, key=lambda run: run.started)}
    return {name: tuple(last[each] for each in own if each in last) for name, own in started.items()}


async def _list(call: Calls) -> list[Any]:
    pages = call.pages("list_schedules", api.ListSchedulesRequest(maximum_page_size=1000))
    return [entry async for page in pages for entry in page.schedules]


async def _read(reading: Reading, entry: Any) -> ScheduleFacts | None:
    upcoming, recent = _times(entry.info.future_action_times), entry.info.recent_actions
    quiet = not recent or reading.now() - recent[-1].actual_time.ToDatetime(UTC) > _shortest_gap(upcoming)
    read = reading.cached(_describe, entry.schedule_id, quiet, max_age=15 if quiet else 600)
    try:
        state = await read
    except Unreadable as error:
        reading.note_gap(f"schedule {entry.schedule_id}", str(error), checks=SCHEDULE_CHECKS)
        state = ScheduleFacts(id=entry.schedule_id, described=False)
    return state and replace(state, next_tick=min(upcoming, default=None))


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
        created=moment(info, "create_time"),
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
    since, until = max(filter(None, marks)) + timedelta(seconds=1), call.clock.now()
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
