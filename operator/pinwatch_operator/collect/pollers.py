"""Signs of life: polls, heartbeats, and the answer to a probe."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Sequence
from datetime import UTC, timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import WorkerStatus, WorkerVersioningMode
from temporalio.api.query.v1 import WorkflowQuery
from temporalio.api.taskqueue.v1 import TaskQueue as TaskQueueMessage
from temporalio.api.workflowservice import v1 as api
from temporalio.service import RPCStatusCode

from pinwatch_operator.collect.deployments import QUEUE_TYPES, moment, version_in
from pinwatch_operator.collect.reading import now
from pinwatch_operator.snapshot.temporal import (
    Heartbeat,
    ListedRun,
    Poller,
    Probe,
    QueueType,
    Runs,
    TaskQueue,
)
from pinwatch_operator.temporal.calls import Calls, Unreadable

_TYPE_NUMBERS = {kind: number for number, kind in QUEUE_TYPES.items()}
_RUNS_PROBED = 3
_HEAD_START_SECONDS = 0.3
# A long workflow task is renewed before its time-out, which is 10 s by default.
_TASK_HEARTBEAT = timedelta(seconds=10)


async def read_pollers(call: Calls, queue: TaskQueue) -> list[Poller]:
    """Of every build. The "enhanced" mode, which the CLI uses, leaves versioned pollers out."""
    request = api.DescribeTaskQueueRequest(
        task_queue=TaskQueueMessage(name=queue.name), task_queue_type=_TYPE_NUMBERS[queue.type]
    )
    return [
        Poller(
            queue,
            poller.identity,
            poller.last_access_time.ToDatetime(UTC),
            version_in(poller.deployment_options),
            poller.deployment_options.worker_versioning_mode
            == WorkerVersioningMode.WORKER_VERSIONING_MODE_VERSIONED,
        )
        for poller in (await call("describe_task_queue", request)).pollers
    ]


async def read_heartbeats(call: Calls) -> list[Heartbeat]:
    """Older servers and SDKs have none, which the rules allow for."""
    pages = call.pages("list_workers", api.ListWorkersRequest(page_size=1000))
    try:
        beats = [_heartbeat(worker.worker_heartbeat) async for page in pages for worker in page.workers_info]
    except Unreadable as error:
        if error.status in (RPCStatusCode.UNIMPLEMENTED, RPCStatusCode.PERMISSION_DENIED):
            return []
        raise
    return list(filter(None, beats))


def _heartbeat(beat: Any) -> Heartbeat | None:
    version = version_in(beat.deployment_version)
    if version is None or beat.status != WorkerStatus.WORKER_STATUS_RUNNING:
        return None
    slots = {
        QueueType.WORKFLOW: beat.workflow_task_slots_info,
        QueueType.ACTIVITY: beat.activity_task_slots_info,
    }
    full = frozenset(
        k for k, info in slots.items() if info.current_used_slots >= max(1, info.current_available_slots)
    )
    return Heartbeat(beat.task_queue, version, beat.heartbeat_time.ToDatetime(UTC), full)


async def probe(call: Calls, runs: Runs, deadline: timedelta) -> Probe:
    """Query a few runs of one build. This needs no workflow code and writes no history."""
    answer = await _first_answer(call, runs.examples, deadline)
    # A worker whose slots are all taken does not poll, but keeps starting tasks on the runs that hold them.
    if answer is not Probe.ANSWERED and any(
        await asyncio.gather(*(_working(call, run) for run in runs.newest))
    ):
        return Probe.ANSWERED
    return answer


async def _working(call: Calls, run: ListedRun) -> bool:
    with contextlib.suppress(Unreadable):
        described = await call.describe(run.workflow_id, run.run_id)
        started = described and moment(described.pending_workflow_task, "started_time")
        return bool(started and now() - started < _TASK_HEARTBEAT)
    return False


async def _first_answer(call: Calls, runs: Sequence[ListedRun], deadline: timedelta) -> Probe:
    attempts = [
        asyncio.create_task(_query(call, run, deadline, after=index * _HEAD_START_SECONDS))
        for index, run in enumerate(runs[:_RUNS_PROBED])
    ]
    try:
        for attempt in asyncio.as_completed(attempts):
            if (result := await attempt) is not Probe.NO_ANSWER:
                return result
        return Probe.NO_ANSWER
    finally:
        for pending in attempts:
            pending.cancel()


async def _query(call: Calls, run: ListedRun, deadline: timedelta, *, after: float) -> Probe:
    await asyncio.sleep(after)
    request = api.QueryWorkflowRequest(
        execution=WorkflowExecution(workflow_id=run.workflow_id, run_id=run.run_id),
        query=WorkflowQuery(query_type="__temporal_workflow_metadata"),
    )
    try:
        await call("query_workflow", request, deadline=deadline - timedelta(seconds=after))
    except Unreadable as error:
        if error.status == RPCStatusCode.FAILED_PRECONDITION and "no poller" in str(error):
            return Probe.NO_POLLER
        # INVALID_ARGUMENT is a worker's own refusal: it could not replay the run, but it is there.
        return Probe.ANSWERED if error.status == RPCStatusCode.INVALID_ARGUMENT else Probe.NO_ANSWER
    return Probe.ANSWERED
