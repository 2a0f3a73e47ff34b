"""Runs, from visibility. The number of calls depends on the number of versions, never on that of runs."""

from __future__ import annotations

import json
import math
from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timedelta
from typing import Any

from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_operator.collect.deployments import moment
from pinwatch_operator.snapshot.temporal import ListedRun, Runs
from pinwatch_operator.temporal.calls import Calls, Unreadable

PROBLEMS = "TemporalReportedProblems"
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
        tuple(attribute(PROBLEMS) or ()),
    )


async def count(call: Calls, query: str) -> int:
    total: int = (
        await call("count_workflow_executions", api.CountWorkflowExecutionsRequest(query=query))
    ).count
    return total


async def newest(call: Calls, query: str, limit: int) -> tuple[list[ListedRun], bool]:
    """Up to `limit` runs, newest first, and whether that is all of them."""
    runs: list[ListedRun] = []
    request = api.ListWorkflowExecutionsRequest(query=query)
    while len(runs) < limit:
        request.page_size = min(limit - len(runs), _LARGEST_PAGE)
        page = await call("list_workflow_executions", request)
        runs += map(run_of, page.executions)
        request.next_page_token = page.next_page_token
        if not page.next_page_token:
            return runs, True
    return runs, False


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
        others = f"NOT IN {visibility.version_list(listed)}" if listed else "IS NOT NULL"
        page, complete = await newest(call, f"{query} AND {visibility.VERSION} {others}", rows)
        groups = {version: runs for version, runs in by_version(page).items() if version not in known}
        found |= {version: Runs.of(runs, complete=complete) for version, runs in groups.items()}
        if complete:
            return found
        found = dict.fromkeys(set(likely) - known, Runs(0, has_oldest=False)) | found
        if not groups:
            raise Unreadable("runs of a version that Temporal cannot search for hide the others")


async def with_oldest(call: Calls, query: str) -> Runs:
    """The count, and the oldest runs. The server lists newest first and refuses ORDER BY."""
    total = await count(call, query)
    runs, complete = await newest(call, query, _FEW if total <= _FEW else 1)
    if runs and not complete:
        # Bisect on the logarithm of age, from a millisecond to decades, for a cut with only a few before it.
        newest_start, low, high, narrowed = runs[0].started, math.log(1e-3), math.log(1e9), query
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
