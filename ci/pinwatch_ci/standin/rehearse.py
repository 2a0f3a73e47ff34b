"""Replay an open run on an unmodified worker, and then give it the task that a move would give it.

This makes the same tries as the Python runner's rehearsal, and its answer is judged in the same way. It sees
only what the worker sends back, so it cannot check activities, or tell that a signal found no handler.
"""

from dataclasses import asdict, replace

from temporalio.api.enums.v1 import VersioningBehavior
from temporalio.api.history.v1 import History

from pinwatch_ci.standin.answers import NotUnderstood, TaskAnswer
from pinwatch_ci.standin.engine import StandInEngine
from pinwatch_ci.standin.reruns import local_work
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.history.facts import CLOSING, attributes
from pinwatch_worker.replay.history.timeline import Timeline
from pinwatch_worker.replay.protocol import WAKE_SIGNAL, HistoryFacts, Job, Problem, Result
from pinwatch_worker.replay.rehearsal import position
from pinwatch_worker.replay.rehearsal.judge import Action, Rehearsal, Task
from pinwatch_worker.replay.rehearsal.next_task import (
    action_of,
    with_clock_stopped,
    with_next_task,
    with_wake,
)


class StandInRehearser:
    def __init__(self, engine: StandInEngine) -> None:
        self._engine = engine

    async def run(self, history: History, facts: HistoryFacts, job: Job) -> Result:
        result = await self._engine.judge(history, facts)
        if result.verdict not in ("pass", "drift") or history.events[-1].event_type in CLOSING:
            return result
        try:
            return await self._with_next_task(result, history, facts)
        except NotUnderstood as error:
            summary = f"the worker sent {error} in the next task, which this pinwatch cannot judge"
            return Result("unknown", [Problem(summary)], facts)

    async def _with_next_task(self, result: Result, history: History, facts: HistoryFacts) -> Result:
        events = list(history.events)
        woken = await self._engine.rehearse(with_wake(events), facts) if position.is_idle(events) else None
        if woken and WAKE_SIGNAL not in woken.rejections:
            woken = None
        answer = woken or await self._engine.rehearse(with_next_task(events), facts)
        if answer.failure is not None:
            problem = answer.problem(facts.workflow_type)
            return Result("fail", [replace(problem, summary=f"in its next task, {problem.summary}")], facts)

        task = Task(
            waiting=position.waiting(events),
            actions=_actions(answer),
            skips_local=position.in_local_activity(events) and not local_work(answer),
            cancel_requested=position.cancel_requested(events),
        )
        # A local activity really runs here, so a task that has one is not tried a second time.
        if task.actions and position.time_is_no_reason(task.waiting) and not task.does("local"):
            stopped = with_clock_stopped(events, max(Timeline(history).tasks))
            task = replace(task, by_clock=not _actions(await self._engine.rehearse(stopped, facts)))
        in_flight = map(attributes, position.activities_in_flight(events))
        rehearsal = Rehearsal(
            task=task,
            wake_unseen=bool(woken),
            auto_upgrades=answer.behaviour == VersioningBehavior.VERSIONING_BEHAVIOR_AUTO_UPGRADE,
            unchecked={activity.task_queue.name: activity.activity_type.name for activity in in_flight},
            activity_queues=[s.body.task_queue.name for s in answer.steps if s.kind is kinds.ACTIVITY],
        )
        return replace(result, answer=asdict(rehearsal))


def _actions(answer: TaskAnswer) -> list[Action]:
    return [*(Action("local", phrase) for phrase in local_work(answer)), *map(action_of, answer.steps)]
