"""Work that has a worker and still gets nowhere: failing tasks, runs that never end, failed gates."""

import asyncio
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import timedelta

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.visibility import literal
from pinwatch_operator.collect import runs
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.namespace import Lull, Sample
from pinwatch_operator.snapshot.temporal import Build, ListedRun, Status
from pinwatch_operator.temporal.calls import Calls

_FAILING = f"{visibility.RUNNING} AND {visibility.PROBLEMS} IS NOT NULL AND {visibility.NOT_OURS}"
_FINISHED = "ExecutionStatus IN ('Completed', 'ContinuedAsNew')"
_ROWS = 200
_DESCRIBED_PER_BUILD = 20
_STEPS_TO_THE_LAST = 4


async def read_failing(reading: Reading) -> tuple[Sample, ...]:
    if not reading.call.abilities.reports_failing_tasks:
        return ()
    read = reading.cached(_failing, max_age=15)
    return await reading.attempt(read, "failing tasks", checks=[CheckId.TASKS_FAILING]) or ()


async def _failing(call: Calls) -> tuple[Sample, ...]:
    """Visibility lists a run under the build of its last good task. A description shows where it fails."""
    page, complete = await runs.newest(call, _FAILING, _ROWS)
    groups: list[tuple[int, Sequence[ListedRun]]] = []
    if complete:
        kinds = defaultdict(list)
        for run in page:
            kinds[run.version, run.task_queue].append(run)
        groups = [(len(group), group) for group in kinds.values()]
    else:
        queries = [f"{_FAILING} AND {visibility.VERSION} IS NULL"]
        for version, found in (await runs.census(call, _FAILING, excluding=(), rows=_ROWS)).items():
            if visibility.searchable(version):
                queries.append(f"{_FAILING} AND {visibility.on_version(version)}")
            else:
                groups.append((found.count, found.examples))
        groups += [(await runs.count(call, q), (await runs.newest(call, q, _ROWS))[0]) for q in queries]

    async def sample(total: int, group: Sequence[ListedRun]) -> Sample:
        ordered = sorted(group, key=lambda run: run.started)
        spread = ordered[:: max(1, math.ceil(len(ordered) / _DESCRIBED_PER_BUILD))]
        return Sample(total, await runs.describe_all(call, spread))

    return tuple(await asyncio.gather(*(sample(total, group) for total, group in groups)))


async def read_lulls(reading: Reading, builds: Iterable[Build]) -> dict[Version, Lull]:
    patience = reading.limits.not_completing_after

    async def read(version: Version) -> Lull | None:
        cached = reading.cached(_lull, version, patience, max_age=patience.total_seconds() / 6)
        return await reading.attempt(cached, "completions", version, [CheckId.NOT_COMPLETING])

    due = [
        b.version
        for b in builds
        if b.status is Status.CURRENT and b.since and reading.now() - b.since > patience
    ]
    found = {version: read(version) for version in due if visibility.searchable(version)}
    return {v: lull for v, lull in zip(found, await asyncio.gather(*found.values()), strict=True) if lull}


async def _lull(call: Calls, version: Version, patience: timedelta) -> Lull | None:
    on_build = visibility.on_version(version)
    # The controller's gate and pinwatch's own workflows complete even on a build that does no real work.
    gate_id = literal(f"test-{visibility.version_value(version)}-")
    own_work = f"{on_build} AND WorkflowId NOT STARTS_WITH {gate_id} AND {visibility.NOT_OURS}"
    finished_here, cut = f"{_FINISHED} AND {own_work}", call.clock.now() - patience
    if (await runs.newest(call, f"{finished_here} AND CloseTime > '{cut.isoformat()}'", 1))[0]:
        return None
    finished_anywhere = f"{_FINISHED} AND {visibility.in_deployment(version.deployment_name)}"
    if not (await runs.newest(call, finished_anywhere, 1))[0]:
        return None  # Its runs may be meant to last for ever.
    last = None
    for _ in range(_STEPS_TO_THE_LAST):  # A list has no promised order, so ask for later ones until all fit.
        later = f" AND CloseTime > '{last.isoformat()}'" if last else ""
        page, complete = await runs.newest(call, finished_here + later, 50)
        last = max((run.closed for run in page if run.closed), default=last)
        if complete:
            break
    since = f" AND StartTime > '{last.isoformat()}'" if last else ""
    open_runs = f"{visibility.RUNNING} AND {own_work}{since} AND {runs.started_before(cut)}"
    waiting, _ = await runs.newest(call, open_runs, 50)
    if not waiting:
        return None
    of_type = f"WorkflowType={literal(Counter(run.workflow_type for run in waiting).most_common(1)[0][0])}"
    finished, _ = await runs.newest(call, f"{finished_anywhere} AND {of_type}", 50)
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
    events = await call.last_events(workflow_id, run_id, 1)
    return "".join(event.workflow_execution_failed_event_attributes.failure.message for event in events)[:500]
