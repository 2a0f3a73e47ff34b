"""Signs of life: polls, heartbeats, and the answer to a probe."""

import asyncio
import contextlib
import time
from collections.abc import Sequence
from datetime import UTC, timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import WorkerStatus, WorkerVersioningMode
from temporalio.api.query.v1 import WorkflowQuery
from temporalio.api.taskqueue.v1 import TaskQueue as TaskQueueMessage
from temporalio.api.workflowservice import v1 as api
from temporalio.service import RPCStatusCode

from pinwatch_operator.collect.deployments import QUEUE_TYPES, moment
from pinwatch_operator.snapshot.namespace import QueueFacts
from pinwatch_operator.snapshot.temporal import (
    Backlog,
    Heartbeat,
    ListedRun,
    Poller,
    Probe,
    QueueType,
    Runs,
    TaskQueue,
    Unread,
)
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.runs import version_in

_TYPE_NUMBERS = {kind: number for number, kind in QUEUE_TYPES.items()}
# The server's own worker polls this queue in every namespace.
_SERVERS_QUEUE = "temporal-sys-per-ns-tq"
_WORKERS_DESCRIBED = 500
_RUNS_PROBED = 3
_HEAD_START_SECONDS = 0.3
# A long workflow task is renewed before its time-out, which is 10 s by default.
_TASK_HEARTBEAT = timedelta(seconds=10)


async def read_queue(call: Calls, queue: TaskQueue, backlog: bool = False) -> QueueFacts:
    """The "enhanced" mode, which the CLI uses, would leave versioned pollers out."""
    request = api.DescribeTaskQueueRequest(
        task_queue=TaskQueueMessage(name=queue.name),
        task_queue_type=_TYPE_NUMBERS[queue.type],
        report_stats=backlog,
    )
    found = await call("describe_task_queue", request)
    versioned = WorkerVersioningMode.WORKER_VERSIONING_MODE_VERSIONED
    pollers = tuple(
        Poller(
            queue,
            poller.identity,
            poller.last_access_time.ToDatetime(UTC),
            version_in(poller.deployment_options),
            poller.deployment_options.worker_versioning_mode == versioned,
        )
        for poller in found.pollers
    )
    for poller in pollers:
        call.clock.saw_poll(poller.last_poll)
    waiting = Backlog(
        found.stats.approximate_backlog_count, found.stats.approximate_backlog_age.ToTimedelta()
    )
    return QueueFacts(
        pollers=pollers,
        current=version_in(found.versioning_info.current_deployment_version),
        backlog=waiting if backlog else Unread.SKIPPED,
    )


async def set_clock(call: Calls) -> None:
    """A server that hides its own queue leaves the clock with what other polls show."""
    asked = time.time()
    with contextlib.suppress(Unreadable):
        if polls := (await read_queue(call, TaskQueue(_SERVERS_QUEUE, QueueType.WORKFLOW))).pollers:
            call.clock.saw_servers_own_poll(max(poller.last_poll for poller in polls), asked)


async def read_heartbeats(call: Calls) -> list[Heartbeat]:
    """Older servers and SDKs have none, which the rules allow for."""
    try:
        pages = [page async for page in call.pages("list_workers", api.ListWorkersRequest(page_size=1000))]
    except Unreadable as error:
        if error.status in (RPCStatusCode.UNIMPLEMENTED, RPCStatusCode.PERMISSION_DENIED):
            return []
        raise
    workers = [worker for page in pages for worker in page.workers_info]
    if not workers:  # That field is deprecated, and its successor lists workers without their heartbeats.
        keys = [worker.worker_instance_key for page in pages for worker in page.workers]
        if len(keys) > _WORKERS_DESCRIBED:
            return []  # With only some, a missing heartbeat would pass for a dead worker.
        requests = (api.DescribeWorkerRequest(worker_instance_key=key) for key in keys)
        described = await asyncio.gather(*(call.unless_missing("describe_worker", each) for each in requests))
        workers = [each.worker_info for each in described if each]
    return [heartbeat_of(worker.worker_heartbeat) for worker in workers]


def heartbeat_of(beat: Any) -> Heartbeat:
    slots = {
        QueueType.WORKFLOW: beat.workflow_task_slots_info,
        QueueType.ACTIVITY: beat.activity_task_slots_info,
        QueueType.NEXUS: beat.nexus_task_slots_info,
    }
    # A worker that sizes itself by its resources reports -1 slots available.
    full = [
        k
        for k, s in slots.items()
        if s.current_used_slots and 0 <= s.current_available_slots <= s.current_used_slots
    ]
    return Heartbeat(
        queue=beat.task_queue,
        version=version_in(beat.deployment_version),
        time=beat.heartbeat_time.ToDatetime(UTC),
        full=frozenset(full),
        serves=frozenset(k for k, s in slots.items() if s.current_used_slots or s.total_processed_tasks),
        running=beat.status == WorkerStatus.WORKER_STATUS_RUNNING,
    )


async def probe(call: Calls, runs: Runs, deadline: timedelta) -> Probe:
    """Query a few runs of one build and queue. This needs no workflow code and writes no history."""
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
        return bool(started and call.clock.now() - started < _TASK_HEARTBEAT)
    return False


async def _first_answer(call: Calls, runs: Sequence[ListedRun], deadline: timedelta) -> Probe:
    attempts = [
        asyncio.create_task(_query(call, run, deadline, after=index * _HEAD_START_SECONDS))
        for index, run in enumerate(sorted(runs, key=lambda run: run.status != "running")[:_RUNS_PROBED])
    ]
    try:
        results = []
        for attempt in asyncio.as_completed(attempts):
            results.append(await attempt)
            if results[-1] in (Probe.ANSWERED, Probe.NO_POLLER):
                return results[-1]
        return Probe.NO_ANSWER if Probe.NO_ANSWER in results else Probe.REFUSED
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
        response = await call("query_workflow", request, deadline=deadline - timedelta(seconds=after))
    except Unreadable as error:
        if error.status == RPCStatusCode.FAILED_PRECONDITION and "no poller" in str(error):
            return Probe.NO_POLLER
        if "QueryFailedFailure" in error.details:
            return Probe.ANSWERED  # A worker's own refusal: it could not replay the run, but it is there.
        refused = error.status in (RPCStatusCode.INVALID_ARGUMENT, RPCStatusCode.PERMISSION_DENIED)
        return Probe.REFUSED if refused else Probe.NO_ANSWER
    # The server itself turns away the query of a paused run.
    return Probe.REFUSED if response.HasField("query_rejected") else Probe.ANSWERED
