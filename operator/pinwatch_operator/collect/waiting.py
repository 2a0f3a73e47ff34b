"""Work that waits, and the queues that it waits on.

Temporal cannot list task queues, and only a run's description names the queue of its activities. So a scan
describes a bounded sample of the open runs that are old enough to have waited long: the oldest and the newest
few of each kind, where a kind is one workflow type on one queue and build. A rare kind is found by asking
for runs unlike those seen so far. The operator also walks through all open runs, a page at a time, and
keeps describing those that it found waiting.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import partial
from itertools import zip_longest

from pinwatch_core import visibility
from pinwatch_operator.collect import pollers, runs
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.namespace import QueueFacts, Sample, ScheduleFacts
from pinwatch_operator.snapshot.temporal import Build, Heartbeat, ListedRun, QueueType, Runs, TaskQueue
from pinwatch_operator.temporal.calls import Calls

_ROWS = 200
_PAGES = 4
_ALL_UP_TO = 40
_PER_END = 5  # Of a kind's oldest runs, and of its newest.
_DESCRIBED = 100
_OLDEST_KEPT_SECONDS = 120
_CHECKS = (CheckId.QUEUE_NOT_SERVED, CheckId.BUSY_OR_DEAD)


class Sampler:
    def __init__(self) -> None:
        self._walked_to: datetime | None = None
        self._waiting: list[ListedRun] = []
        self._oldest: dict[str, tuple[float, Runs]] = {}  # Finding these takes a dozen calls.

    async def read(self, reading: Reading) -> Sample:
        max_age = min(30, reading.limits.unserved_after.total_seconds() / 4)
        read = reading.cache.get("open runs", partial(self._read, reading.for_later), max_age=max_age)
        return await reading.attempt(read, "waiting runs", checks=_CHECKS) or Sample()

    async def _read(self, reading: Reading) -> Sample:
        call, cut = reading.call, reading.now() - reading.limits.unserved_after
        query = f"{visibility.RUNNING} AND {visibility.NOT_OURS} AND {runs.started_before(cut)}"
        listed, complete = await _of_each_kind(call, query)
        if complete and len(listed) <= _ALL_UP_TO:
            described = await runs.describe_all(call, listed)
            return Sample(len(described), described)
        chosen = [
            *self._waiting,
            *_spread(listed),
            *(await self._walk(call, query) if reading.pace.continuous else ()),
        ]
        described = await runs.describe_all(call, {run.run_id: run for run in chosen}.values())
        waits = [(each.run, task) for each in described for task in each.tasks if task.since < cut]
        stuck = next((run for run, task in waits if task.activity and not task.started), None)
        if stuck and not complete:
            # If the queue's workers are only busy, it is with the oldest runs of this type.
            if (
                self._oldest.get(stuck.workflow_type, (-math.inf,))[0]
                < time.monotonic() - _OLDEST_KEPT_SECONDS
            ):
                of_type = f"{query} AND WorkflowType={visibility.literal(stuck.workflow_type)}"
                self._oldest = {
                    stuck.workflow_type: (time.monotonic(), await runs.with_oldest(call, of_type))
                }
            oldest = self._oldest[stuck.workflow_type][1].examples
            described += await runs.describe_all(call, set(oldest) - set(chosen))
        by_queue = defaultdict(list)
        for run, task in waits:
            by_queue[task.queue, task.started].append(run)
        self._waiting = [run for group in by_queue.values() for run in group[:_PER_END]][:_DESCRIBED]
        # Only whether there are more matters, and counting them would have the server read every run.
        return Sample(len(listed) if complete else max(len(listed), len(described)) + 1, described)

    async def _walk(self, call: Calls, query: str) -> list[ListedRun]:
        older = f" AND {runs.started_before(self._walked_to)}" if self._walked_to else ""
        page, complete = await runs.newest(call, query + older, _DESCRIBED)
        self._walked_to = None if complete else min((run.started for run in page), default=None)
        return page


async def _of_each_kind(call: Calls, query: str) -> tuple[list[ListedRun], bool]:
    """And whether those are all the runs."""
    listed, complete = await runs.newest(call, query, _ROWS)
    exhausted = complete
    for _ in range(_PAGES - 1):
        if exhausted:
            break
        seen = {
            "WorkflowType": {run.workflow_type for run in listed},
            "TaskQueue": {run.task_queue for run in listed},
            visibility.VERSION: {visibility.version_value(run.version) for run in listed if run.version}
            or {""},
        }
        unlike = [
            f"({name} IS NOT NULL AND {name} NOT IN ({', '.join(map(visibility.literal, sorted(values)))}))"
            for name, values in seen.items()
        ]
        if all(run.version for run in listed):
            unlike.append(f"{visibility.VERSION} IS NULL")
        page, exhausted = await runs.newest(call, f"{query} AND ({' OR '.join(unlike)})", _ROWS)
        listed += page
    return listed, complete


def _spread(listed: Iterable[ListedRun]) -> list[ListedRun]:
    """One run of every kind before a second of any. Those with no build, which may not have begun, lead."""
    kinds = defaultdict(list)
    for run in sorted(listed, key=lambda run: (run.version is not None, run.started)):
        kinds[run.version, run.workflow_type, run.task_queue].append(run)
    ends = [
        [run for pair in zip(kind[:_PER_END], kind[::-1], strict=False) for run in pair]
        for kind in kinds.values()
    ]
    return list(dict.fromkeys(run for turn in zip_longest(*ends) for run in turn if run))[:_DESCRIBED]


async def read_waited_on(
    reading: Reading,
    builds: Collection[Build],
    known: Mapping[TaskQueue, QueueFacts],
    sample: Sample,
    schedules: Iterable[ScheduleFacts],
) -> tuple[dict[TaskQueue, QueueFacts], tuple[Heartbeat, ...]]:
    """Adds to `known` the queues on which work may be waiting, with their backlogs."""
    cut = reading.now() - reading.limits.unserved_after
    waited_on = {t.queue for run in sample.described for t in run.tasks if t.since < cut and not t.started}
    scheduled = {
        TaskQueue(each.task_queue, QueueType.WORKFLOW)
        for each in schedules
        if each.task_queue and each.recent
    }
    dropped = {
        queue
        for build in builds
        for queue in build.queues or ()
        if queue in known and not known[queue].current
    }
    queues = dict(known)

    async def read(queue: TaskQueue) -> None:
        found = pollers.read_queue(reading.call, queue, backlog=True)
        if facts := await reading.attempt(found, str(queue), checks=_CHECKS):
            queues[queue] = facts

    await asyncio.gather(*map(read, waited_on | (scheduled - known.keys()) | dropped))
    if all(queue.type is QueueType.WORKFLOW for queue in waited_on):
        return queues, ()
    heartbeats = reading.cached(pollers.read_heartbeats, max_age=8, urgent=True)
    return queues, tuple(await reading.attempt(heartbeats, "heartbeats", checks=_CHECKS) or ())
