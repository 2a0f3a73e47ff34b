"""Runs, from visibility. The number of calls depends on the number of versions, never on that of runs."""

import asyncio
import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from temporalio.api.enums.v1 import PendingActivityState, VersioningBehavior
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_operator.collect.deployments import moment
from pinwatch_operator.snapshot.namespace import DescribedRun, PendingTask
from pinwatch_operator.snapshot.temporal import EXAMPLES, ListedRun, QueueType, Runs, TaskQueue
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.runs import STATUSES, version_in
from pinwatch_worker.replay.history.facts import causes

_LARGEST_PAGE = 1000
_FEW = 200
_SEARCH_STEPS = 12


def run_of(info: Any) -> ListedRun:
    """From a list row or a description."""
    fields = info.search_attributes.indexed_fields

    def attribute(name: str) -> Any:
        return json.loads(fields[name].data or b"null") if name in fields else None

    version = attribute(visibility.VERSION)
    return ListedRun(
        info.execution.workflow_id,
        info.execution.run_id,
        info.type.name,
        info.task_queue,
        info.start_time.ToDatetime(UTC),
        visibility.parse_version(version) if version else None,
        moment(info, "close_time"),
        tuple(attribute(visibility.PROBLEMS) or ()),
        STATUSES.get(info.status, "in an unknown state"),
        info.root_execution.workflow_id,
    )


def described_run(described: Any) -> DescribedRun:
    info, task = described.workflow_execution_info, described.pending_workflow_task
    versioning, override = info.versioning_info, info.versioning_info.versioning_override
    tasks = [_pending_activity(activity, info.task_queue) for activity in described.pending_activities]
    if scheduled := moment(task, "scheduled_time"):
        started = moment(task, "started_time")
        queue = TaskQueue(info.task_queue, QueueType.WORKFLOW)
        tasks.insert(
            0,
            PendingTask(queue=queue, since=started or scheduled, started=bool(started), attempt=task.attempt),
        )
    pinned = (
        versioning.behavior == VersioningBehavior.VERSIONING_BEHAVIOR_PINNED and not override.auto_upgrade
    )
    return DescribedRun(
        run=run_of(info),
        pinned_to=version_in(override.pinned.version)
        or (version_in(versioning.deployment_version) if pinned else None),
        overridden=override.HasField("pinned"),
        arriving_at=version_in(versioning.version_transition.deployment_version),
        tasks=tuple(tasks),
    )


def _pending_activity(activity: Any, own_queue: str) -> PendingTask:
    state = PendingActivityState.Name(activity.state)
    started = not state.endswith(("SCHEDULED", "PAUSED"))
    times = ("last_started_time", "last_heartbeat_time") if started else ("next_attempt_schedule_time",)
    return PendingTask(
        queue=TaskQueue(activity.activity_options.task_queue.name or own_queue, QueueType.ACTIVITY),
        since=max(getattr(activity, name).ToDatetime(UTC) for name in ("scheduled_time", *times)),
        started=started,
        attempt=activity.attempt,
        activity=activity.activity_type.name,
        last_on=version_in(activity.last_deployment_version),
        failure=failure_text(activity.last_failure),
        paused=activity.paused,
    )


def failure_text(failure: Any) -> str:
    """The innermost cause, since the outer ones only say that an activity or a child failed."""
    failure = causes(failure)[-1]
    return ": ".join(filter(None, (failure.application_failure_info.type, failure.message)))[:300]


async def describe_all(call: Calls, runs: Iterable[ListedRun]) -> tuple[DescribedRun, ...]:
    """Those that are still open."""
    found = await asyncio.gather(*(call.describe(run.workflow_id, run.run_id) for run in runs))
    return tuple(run for run in map(described_run, filter(None, found)) if not run.run.closed)


def _for_server(call: Calls, query: str) -> str:
    """The same query, spelled so that a database takes the index that narrows it most."""
    if f"{visibility.VERSION}=" in query:
        query = query.replace(visibility.PINNED_BEHAVIOUR, visibility.PINNED_BY_PREFIX)
    return query.replace(visibility.OPEN, call.abilities.open_runs)


async def count(call: Calls, query: str) -> int:
    request = api.CountWorkflowExecutionsRequest(query=_for_server(call, query))
    return int((await call("count_workflow_executions", request)).count)


async def newest(call: Calls, query: str, limit: int) -> tuple[list[ListedRun], bool]:
    """Up to `limit` runs, and whether that is all. They are usually the newest, but no order is promised."""
    runs: list[ListedRun] = []
    request = api.ListWorkflowExecutionsRequest(query=_for_server(call, query))
    while len(runs) < limit:
        request.page_size = min(limit - len(runs), _LARGEST_PAGE)
        page = await call("list_workflow_executions", request)
        runs += map(run_of, page.executions)
        request.next_page_token = page.next_page_token
        if not page.next_page_token:
            return runs, True
    return runs, False


async def counted(call: Calls, query: str) -> Runs:
    """The count, and any few of the runs."""
    total, (sample, complete) = await asyncio.gather(count(call, query), newest(call, query, EXAMPLES))
    return replace(Runs.of(sample, complete=complete), count=max(total, len(sample)))


def by_version(runs: Iterable[ListedRun]) -> dict[Version, list[ListedRun]]:
    groups = defaultdict(list)
    for run in runs:
        if run.version:
            groups[run.version].append(run)
    return groups


async def census(
    call: Calls, query: str, *, excluding: Collection[Version], rows: int, likely: Collection[Version] = ()
) -> dict[Version, Runs]:
    """Every version that has runs matching `query`, including versions that Temporal has deleted.

    The server cannot group by version, so each full page rules its versions out of the next. For those the
    count is a lower bound and `has_oldest` is False. The same goes for the `likely` ones once a page is full,
    since asking for each at once is quicker than finding them a page at a time.
    """
    found: dict[Version, Runs] = {}
    while True:
        known = {*excluding, *found}
        listed = list(filter(visibility.searchable, known))
        # Elasticsearch's NOT IN keeps the rows that have no value.
        others = f"{visibility.VERSION} IS NOT NULL"
        others += f" AND {visibility.VERSION} NOT IN {visibility.version_list(listed)}" if listed else ""
        page, complete = await newest(call, f"{query} AND {others}", rows)
        groups = {version: runs for version, runs in by_version(page).items() if version not in known}
        found |= {version: Runs.of(runs, complete=complete) for version, runs in groups.items()}
        if complete:
            return found
        found = dict.fromkeys(set(likely) - known, Runs(0, has_oldest=False)) | found
        if not groups:
            raise Unreadable("runs of a version that Temporal cannot search for hide the others")


async def with_oldest(call: Calls, query: str) -> Runs:
    """The count, and the oldest runs. There is no ORDER BY, so this narrows the query until all fit."""
    total = await count(call, query)
    runs, complete = await newest(call, query, _FEW if total <= _FEW else 1)
    if runs and not complete:
        # Bisect on the logarithm of age, from a millisecond to decades, for a cut with only a few before it.
        newest_start, low, high, narrowed = (
            max(runs[0].started, call.clock.now()),
            math.log(1e-3),
            math.log(1e9),
            query,
        )
        for _ in range(_SEARCH_STEPS):
            middle = (low + high) / 2
            candidate = f"{query} AND {started_before(newest_start - timedelta(seconds=math.exp(middle)))}"
            if not (before := await count(call, candidate)):
                high = middle
                continue
            low, narrowed = middle, candidate
            if before <= _FEW:
                break
        runs, complete = await newest(call, narrowed, _LARGEST_PAGE)
    return Runs(max(total, len(runs)), Runs.of(runs).examples, complete)


def started_before(time: datetime) -> str:
    return f"StartTime < '{time.isoformat()}'"
