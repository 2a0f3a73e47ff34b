"""Read all that bears on one run: its description, the end of its history, its queues and its children."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from temporalio.api.history.v1 import HistoryEvent
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_operator.collect import deployments, pollers, runs
from pinwatch_operator.collect.builds import read_build
from pinwatch_operator.collect.deployments import moment
from pinwatch_operator.collect.reading import one_look
from pinwatch_operator.collect.waiting import Sampler
from pinwatch_operator.snapshot.cluster import ClusterState
from pinwatch_operator.snapshot.namespace import DescribedRun, NamespaceState, Sample
from pinwatch_operator.snapshot.temporal import Build, QueueType, TaskQueue
from pinwatch_operator.temporal.calls import Calls

_EVENTS_READ = 2000
_CHILDREN_FOLLOWED = 10
_GENERATIONS_FOLLOWED = 4


@dataclass(frozen=True, kw_only=True)
class Story:
    described: DescribedRun
    begins: datetime  # Later than its start, if it has a start delay or waits to be retried.
    times_out: datetime | None = None  # None: it has no timeout.
    timers: tuple[datetime, ...] = ()
    task_failure: str = ""  # Of its workflow task, if none has completed since.
    ending: str = ""  # The failure that closed it, or the reason for which it was terminated.
    whole_history: bool = True
    operations: tuple[str, ...] = ()  # Nexus operations under way.
    children: tuple[Story, ...] = ()
    other_children: int = 0  # Too many or too deep to follow, or in another namespace.

    def family(self) -> Iterator[Story]:
        yield self
        for child in self.children:
            yield from child.family()


def timeout_of(described: Any) -> datetime | None:
    names = ("execution_expiration_time", "run_expiration_time")
    return min(filter(None, (moment(described.workflow_extended_info, name) for name in names)), default=None)


async def read_story(call: Calls, workflow_id: str, run_id: str = "", generation: int = 0) -> Story | None:
    if not (found := await call.describe(workflow_id, run_id)):
        return None
    described, info = runs.described_run(found), found.workflow_execution_info
    story = Story(described=described, begins=moment(info, "execution_time") or described.run.started)
    if described.run.closed:
        return replace(story, ending=_ending(await call.last_events(workflow_id, described.run.run_id, 1)))
    # Each generation follows fewer, so that a wide tree costs a bounded number of calls.
    followed = (
        found.pending_children[: _CHILDREN_FOLLOWED >> generation]
        if generation < _GENERATIONS_FOLLOWED
        else []
    )
    events, read = await asyncio.gather(
        call.last_events(workflow_id, described.run.run_id, _EVENTS_READ),
        asyncio.gather(
            *(read_story(call, each.workflow_id, each.run_id, generation + 1) for each in followed)
        ),
    )
    children = [child for child in read if child]
    # A child that has continued as new is still awaited, under another run id.
    for index, child in enumerate(children):
        if child.described.run.closed:
            children[index] = (
                await read_story(call, child.described.run.workflow_id, "", generation + 1) or child
            )
    return replace(
        story,
        times_out=timeout_of(found),
        timers=_timers(events),
        task_failure=_task_failure(events),
        whole_history=len(events) >= info.history_length,
        operations=tuple(
            f"{each.service}/{each.operation} at endpoint {each.endpoint}"
            for each in found.pending_nexus_operations
        ),
        children=tuple(children),
        other_children=len(found.pending_children) - len(children),
    )


def _timers(events: Sequence[HistoryEvent]) -> tuple[datetime, ...]:
    over = {event.timer_fired_event_attributes.started_event_id for event in events}
    over |= {event.timer_canceled_event_attributes.started_event_id for event in events}
    due = (
        event.event_time.ToDatetime(UTC)
        + event.timer_started_event_attributes.start_to_fire_timeout.ToTimedelta()
        for event in events
        if event.HasField("timer_started_event_attributes") and event.event_id not in over
    )
    return tuple(sorted(due))


def _ending(events: Sequence[HistoryEvent]) -> str:
    last = events[0] if events else HistoryEvent()
    reason = last.workflow_execution_terminated_event_attributes.reason[:300]
    return reason or runs.failure_text(last.workflow_execution_failed_event_attributes.failure)


def _task_failure(events: Sequence[HistoryEvent]) -> str:
    for event in events:
        if event.HasField("workflow_task_completed_event_attributes"):
            break
        if event.HasField("workflow_task_failed_event_attributes"):
            return event.workflow_task_failed_event_attributes.failure.message[:300] or "no message"
    return ""


async def read_surroundings(call: Calls, story: Story, cluster: ClusterState | None) -> NamespaceState:
    """The queues that these runs use, and the builds that those lead to."""
    family = [each.described for each in story.family() if not each.described.run.closed]
    wanted = {TaskQueue(each.run.task_queue, QueueType.WORKFLOW) for each in family}
    wanted |= {task.queue for each in family for task in each.tasks}
    facts = await asyncio.gather(*(pollers.read_queue(call, queue) for queue in wanted))
    versions = {each.pinned_to for each in family} | {each.current for each in facts}
    versions |= {task.last_on for each in family for task in each.tasks if task.started}
    unpinned = {each.run.version for each in family if each.run.version and not each.pinned_to}
    state = await read_deployments(call, {each for each in versions if each}, cluster, also=unpinned)
    state = replace(state, queues=dict(zip(wanted, facts, strict=True)), open_runs=Sample(total=1))
    cut = call.clock.now() - timedelta(seconds=5)
    if any(task.activity and not task.started and task.since < cut for each in family for task in each.tasks):
        # Whether its workers are busy or gone shows in what other runs have under way.
        sample, beats = await asyncio.gather(Sampler().read(one_look(call)), pollers.read_heartbeats(call))
        state = replace(state, open_runs=replace(sample, total=sample.total + 1), heartbeats=tuple(beats))
    return state


async def read_deployments(
    call: Calls, versions: Collection[Version], cluster: ClusterState | None, also: Iterable[Version] = ()
) -> NamespaceState:
    """The deployments of these versions and of `also`, with signs of life for `versions` alone."""
    names = list({version.deployment_name for version in (*versions, *also)})
    described, builds = await asyncio.gather(
        asyncio.gather(*(deployments.describe_deployment(call, name) for name in names)),
        asyncio.gather(*(read_build(call, version, cluster=cluster) for version in versions)),
    )
    listed = {
        version: Build(version=version, status=facts.status, seen=call.clock.now(), ramp=facts.ramp)
        for deployment in described
        for version, facts in deployment.versions.items()
    }
    return NamespaceState(
        endpoint=call.endpoint,
        managers={name: each.manager for name, each in zip(names, described, strict=True)},
        builds=listed | {build.version: build for build in builds},
    )
