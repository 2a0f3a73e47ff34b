"""Say why a run is, or is not, moving. Pure: it judges a `Story` by the same rules as the checks."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from enum import StrEnum

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.text import plural, span
from pinwatch_operator.checks import commands
from pinwatch_operator.checks.workers import why_no_workers
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.routing import destination, served
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.namespace import DescribedRun, PendingTask
from pinwatch_operator.snapshot.temporal import QueueType, TaskQueue
from pinwatch_operator.why.story import Story

# How the SDKs word the failure of an activity that the worker does not have.
_NOT_REGISTERED = re.compile(r"is not registered|unable to find activityType", re.IGNORECASE)


class RunState(StrEnum):
    """A run has the first of these that one of its parts has."""

    CLOSED = "closed"
    STUCK = "stuck"
    MOVING = "moving"
    WAITING = "waiting"


@dataclass(frozen=True)
class Reason:
    state: RunState
    text: str
    commands: tuple[str, ...] = ()
    doubt: bool = False


@dataclass(frozen=True)
class Explanation:
    version: Version | None
    reasons: tuple[Reason, ...]

    @property
    def state(self) -> RunState:
        return min((reason.state for reason in self.reasons), key=list(RunState).index)


def explain(story: Story, snapshot: Snapshot) -> Explanation:
    (namespace,), run = snapshot.namespaces, story.described.run
    if run.closed:
        ended = f"was {run.status}" if run.status in ("terminated", "canceled") else run.status
        where = f" on build {run.version.build_id}" if run.version else ""
        look = () if run.status == "completed" else (commands.show_run(namespace.endpoint, run.workflow_id),)
        cause = f": {story.ending}" if story.ending else "."
        text = f"It {ended}{where} {span(snapshot.now - run.closed)} ago{cause}"
        return Explanation(run.version, (Reason(RunState.CLOSED, text, look),))
    queue = TaskQueue(run.task_queue, QueueType.WORKFLOW)
    version = story.described.arriving_at or destination(namespace, story.described, queue)
    waits = list(_waits(story, snapshot, version))
    if not waits:
        maybe = "" if story.whole_history else ", or for a timer that it set long ago"
        look = (commands.show_run(namespace.endpoint, run.workflow_id),)
        waits = [Reason(RunState.WAITING, f"It waits for a signal or an update{maybe}.", look)]
    ends = (
        [Reason(RunState.WAITING, f"It times out {_when(story.times_out, snapshot)}.")]
        if story.times_out
        else []
    )
    return Explanation(version, (_holder(story.described, queue, version, snapshot), *waits, *ends))


def _when(moment: datetime, snapshot: Snapshot) -> str:
    relative = (
        f"in {span(moment - snapshot.now)}" if moment > snapshot.now else f"{span(snapshot.now - moment)} ago"
    )
    return f"{relative} ({moment:%Y-%m-%d %H:%M:%S} UTC)"


def _holder(run: DescribedRun, queue: TaskQueue, version: Version | None, snapshot: Snapshot) -> Reason:
    (namespace,) = snapshot.namespaces
    if version is None:
        holds = "It is on no build"
    else:
        build = namespace.builds.get(version)
        name = f"build {version.build_id} of {version.deployment_name}" + (
            f" ({build.status})" if build else ""
        )
        how = "by an override" if run.overridden else "because its workflow type is pinned"
        holds = (
            f"It is pinned to {name}, {how}"
            if run.pinned_to
            else f"It is not pinned, so its next task goes to {name}"
        )
    service = _service(run, queue, version, snapshot)
    return replace(service, text=f"{holds}. {service.text}")


def _service(run: DescribedRun, queue: TaskQueue, version: Version | None, snapshot: Snapshot) -> Reason:
    """Whether a task of this run on this queue would be taken."""
    (namespace,), limits = snapshot.namespaces, snapshot.thresholds
    endpoint, build = namespace.endpoint, namespace.builds.get(version) if version else None
    who = f"Build {version.build_id}" if version else "An unversioned worker"
    look = (commands.describe_queue(endpoint, queue.name, version),)
    match served(namespace, queue, version, snapshot.now, limits):
        case Liveness.ALIVE:
            return Reason(RunState.WAITING, f"{who} is alive on {queue}.")
        case Liveness.ASLEEP:
            return Reason(
                RunState.WAITING, f"{who} is at zero pods, and its autoscaler wakes it when work waits."
            )
        case Liveness.UNSURE | Liveness.BUSY_OR_DEAD:
            return Reason(
                RunState.WAITING,
                f"Nobody is seen on {queue}; its workers may be starting, busy or gone.",
                look,
                doubt=True,
            )
    if not build:
        return Reason(
            RunState.STUCK,
            f"Nobody serves {queue}: no current build has it, and no unversioned worker polls it.",
            look,
        )
    own = build.version == run.pinned_to
    move = commands.rescue(namespace, build.version, "--workflow-id", run.run.workflow_id) if own else ()
    if liveness(build, limits) is not Liveness.DEAD:
        return Reason(RunState.STUCK, f"{who} runs, but nothing polls its {queue}.", (*look, *move))
    fixes = (*commands.restore(endpoint, build.version), *move)
    return Reason(
        RunState.STUCK,
        f"{who} has no workers for {queue}: {why_no_workers(snapshot, build)[1]}.",
        fixes or look,
    )


def _waits(story: Story, snapshot: Snapshot, version: Version | None) -> Iterator[Reason]:
    (namespace,), run = snapshot.namespaces, story.described.run
    if run.status == "paused":
        unpause = commands.temporal(
            namespace.endpoint, "workflow", "unpause", "--workflow-id", run.workflow_id
        )
        yield Reason(RunState.WAITING, "Somebody has paused it.", (unpause,))
        return
    if story.begins > snapshot.now:
        yield Reason(RunState.WAITING, f"Its first task is due {_when(story.begins, snapshot)}.")
    # Activities of one type that fare alike are told once.
    alike = Counter(
        _activity(story.described, task, snapshot) for task in story.described.tasks if task.activity
    )
    for task in story.described.tasks:
        if not task.activity:
            yield _workflow_task(story, task, version, snapshot)
    for reason, count in sorted(alike.items(), key=lambda item: list(RunState).index(item[0].state))[:5]:
        yield replace(reason, text=reason.text + f" The same goes for {count - 1} more." * (count > 1))
    for child in story.children:
        told, name = explain(child, snapshot), child.described.run.workflow_id
        chief = [reason for reason in told.reasons if reason.state is told.state]
        if told.state is RunState.STUCK:
            yield Reason(
                RunState.STUCK,
                f"It waits for child {name}, which is stuck. {chief[0].text}",
                chief[0].commands,
            )
        else:
            state = RunState.WAITING if told.state is RunState.WAITING else RunState.MOVING
            doubt = any(reason.doubt for reason in told.reasons)
            yield Reason(
                state,
                f"It waits for child {name}, which is {told.state}.",
                (commands.why_run(namespace.endpoint, name),),
                doubt,
            )
    if story.other_children:
        yield Reason(
            RunState.WAITING,
            f"It waits for {plural(story.other_children, 'child', 'children')} that pinwatch did not follow.",
        )
    for operation in story.operations:
        yield Reason(RunState.WAITING, f"It waits for the Nexus operation {operation}.")
    if story.timers:
        first = "a timer" if len(story.timers) == 1 else f"the first of {len(story.timers)} timers"
        yield Reason(
            RunState.WAITING,
            f"It waits for {first}, due {_when(story.timers[0], snapshot)}. A signal may wake it sooner.",
        )


def _workflow_task(story: Story, task: PendingTask, version: Version | None, snapshot: Snapshot) -> Reason:
    (namespace,), run = snapshot.namespaces, story.described
    # A task that timed out once, as when a pod restarts, is simply tried again.
    if task.attempt > (1 if story.task_failure else 2):
        where = f" on build {version.build_id}" if version else ""
        one = ("--workflow-id", run.run.workflow_id)
        mend = commands.mend_failing(namespace, version, one if run.pinned_to else None) if version else ()
        return Reason(
            RunState.STUCK,
            f"Its workflow task keeps failing{where}, now at attempt {task.attempt}: "
            f"{story.task_failure or 'it times out'}",
            (commands.show_run(namespace.endpoint, run.run.workflow_id), *mend),
        )
    what = "has run" if task.started else "has waited for a worker"
    return Reason(RunState.MOVING, f"Its workflow task {what} for {span(snapshot.now - task.since)}.")


def _activity(run: DescribedRun, task: PendingTask, snapshot: Snapshot) -> Reason:
    (namespace,) = snapshot.namespaces
    look = (commands.describe_run(namespace.endpoint, run.run.workflow_id),)
    waits = f"It waits for activity {task.activity}"
    failure = f" This is attempt {task.attempt}; the last failed with: {task.failure or 'no message'}" * (
        task.attempt > 1
    )
    if task.paused:
        return Reason(RunState.WAITING, f"{waits}, which somebody has paused.{failure}", look)
    service = _service(
        run, task.queue, task.last_on if task.started else destination(namespace, run, task.queue), snapshot
    )
    holder = namespace.builds.get(task.last_on) if task.started and task.last_on else None
    if (
        holder
        and holder.pods_down
        and service.state is not RunState.STUCK
        and liveness(holder, snapshot.thresholds) is Liveness.ASLEEP
    ):
        return Reason(
            RunState.STUCK,
            f"{waits}, which build {holder.version.build_id} began before it was scaled to zero. It is "
            "not tried again until it times out.",
            look,
        )
    # An unversioned worker that has begun a task may be too busy to poll.
    if (service.state is RunState.STUCK or service.doubt) and (holder or not task.started):
        return replace(service, text=f"{waits}. {service.text}{failure}")
    if _NOT_REGISTERED.search(task.failure):
        return Reason(
            RunState.STUCK, f"{waits}, which the workers of {task.queue} do not have.{failure}", look
        )
    if task.since > snapshot.now:
        return Reason(
            RunState.WAITING, f"{waits}, to be tried again {_when(task.since, snapshot)}.{failure}", look
        )
    doing = "is running" if task.started else f"is next on {task.queue}"
    return Reason(RunState.WAITING if failure else RunState.MOVING, f"{waits}, which {doing}.{failure}", look)
