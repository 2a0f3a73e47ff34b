"""Work that has a worker and still gets nowhere: failing tasks, runs that never end, failed gates."""

from __future__ import annotations

import asyncio
from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import HistoryEventFilterType
from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.visibility import literal
from pinwatch_operator.collect import runs
from pinwatch_operator.collect.reading import Reading, now
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.namespace import Lull
from pinwatch_operator.snapshot.temporal import Build, ListedRun, Runs, Status
from pinwatch_operator.temporal.calls import Calls

# The gate has its own check, and a proof is meant to fail on a worker that does not know it.
_NOT_OURS = "WorkflowType NOT STARTS_WITH 'Pinwatch'"
_FAILING = f"{visibility.RUNNING} AND {runs.PROBLEMS} IS NOT NULL AND {_NOT_OURS}"
_FINISHED = "ExecutionStatus IN ('Completed', 'ContinuedAsNew')"
_ROWS = 200


class Failing(NamedTuple):
    by_version: dict[Version, Runs]
    first_task: tuple[ListedRun, ...]  # These have no version yet.


async def read_failing(reading: Reading) -> Failing:
    read = reading.cached(_failing, max_age=15)
    return await reading.attempt(read, "failing tasks", checks=[CheckId.TASKS_FAILING]) or Failing({}, ())


async def _failing(call: Calls) -> Failing:
    page, complete = await runs.newest(call, _FAILING, _ROWS)
    if complete:
        groups = {version: Runs.of(group) for version, group in runs.by_version(page).items()}
        return Failing(groups, tuple(run for run in page if run.version is None))
    groups = await runs.census(call, _FAILING, excluding=(), rows=_ROWS)
    for version in filter(visibility.searchable, groups):
        groups[version] = await runs.with_oldest(call, f"{_FAILING} AND {visibility.on_version(version)}")
    unplaced, _ = await runs.newest(call, f"{_FAILING} AND {visibility.VERSION} IS NULL", 5 * _ROWS)
    return Failing(groups, tuple(unplaced))


async def read_lulls(reading: Reading, builds: Iterable[Build]) -> dict[Version, Lull]:
    patience = reading.limits.not_completing_after

    async def read(version: Version) -> Lull | None:
        cached = reading.cached(_lull, version, patience, max_age=patience.total_seconds() / 6)
        return await reading.attempt(cached, "completions", version, [CheckId.NOT_COMPLETING])

    due = [b.version for b in builds if b.status is Status.CURRENT and b.since and now() - b.since > patience]
    found = {version: read(version) for version in due if visibility.searchable(version)}
    return {v: lull for v, lull in zip(found, await asyncio.gather(*found.values()), strict=True) if lull}


async def _lull(call: Calls, version: Version, patience: timedelta) -> Lull | None:
    on_build = visibility.on_version(version)
    # The controller's gate and pinwatch's own workflows complete even on a build that does no real work.
    gate_id = literal(f"test-{visibility.version_value(version)}-")
    own_work = f"{on_build} AND WorkflowId NOT STARTS_WITH {gate_id} AND {_NOT_OURS}"
    latest, _ = await runs.newest(call, f"{_FINISHED} AND {own_work}", 1)
    last_completion = latest[0].closed if latest else None
    if last_completion and now() - last_completion < patience:
        return None
    since = f" AND StartTime > '{last_completion.isoformat()}'" if last_completion else ""
    open_runs = f"{visibility.RUNNING} AND {own_work}{since} AND {runs.started_before(now() - patience)}"
    waiting, _ = await runs.newest(call, open_runs, 50)
    if not waiting:
        return None
    of_type = f"WorkflowType={literal(Counter(run.workflow_type for run in waiting).most_common(1)[0][0])}"
    in_deployment = f"TemporalWorkerDeployment={literal(version.deployment_name)}"
    finished, _ = await runs.newest(call, f"{_FINISHED} AND {in_deployment} AND {of_type}", 50)
    return Lull(await runs.with_oldest(call, f"{open_runs} AND {of_type}"), tuple(finished))


async def read_gate_failures(reading: Reading) -> dict[str, str]:
    """Why each failed gate failed. The controller's status only says that it did."""
    failures = {}
    for managed in reading.managed:
        for gate in managed.resource.status.target_version.test_workflows:
            if gate.status == "Failed":
                read = reading.cached(_failure_message, gate.workflow_id, gate.run_id, max_age=600)
                if message := await reading.attempt(read, "gate result", managed.name, checks=()):
                    failures[gate.workflow_id] = message
    return failures


async def _failure_message(call: Calls, workflow_id: str, run_id: str) -> str:
    request = api.GetWorkflowExecutionHistoryRequest(
        execution=WorkflowExecution(workflow_id=workflow_id, run_id=run_id),
        history_event_filter_type=HistoryEventFilterType.HISTORY_EVENT_FILTER_TYPE_CLOSE_EVENT,
    )
    response = await call.unless_missing("get_workflow_execution_history", request)
    events = response.history.events if response else ()
    return "".join(event.workflow_execution_failed_event_attributes.failure.message for event in events)[:500]
