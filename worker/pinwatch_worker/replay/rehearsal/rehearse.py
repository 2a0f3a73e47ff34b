"""Replay an open run in the Python runner, and then the task that a move would give it.

A run for which events wait is given those. If it acts, it is tried once more with the clock stopped, to see
whether the events were its reason. A run for which nothing waits is given rescue's wake. A task with a local
activity is tried again with guesses for its result: were the task to crash after the move, the server would
forget that the local activity had run, and every further attempt would repeat it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import NamedTuple

from temporalio.api.enums.v1 import VersioningBehavior
from temporalio.api.history.v1 import History, HistoryEvent

from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.steps import Step
from pinwatch_worker.replay.history.facts import CLOSING, attributes
from pinwatch_worker.replay.history.timeline import Timeline
from pinwatch_worker.replay.protocol import WAKE_SIGNAL, HistoryFacts, Job, Problem, Result
from pinwatch_worker.replay.rehearsal import position
from pinwatch_worker.replay.rehearsal.activities import argument_problem, find
from pinwatch_worker.replay.rehearsal.judge import Rehearsal, Task
from pinwatch_worker.replay.rehearsal.next_task import (
    action_of,
    with_clock_stopped,
    with_next_task,
    with_wake,
)
from pinwatch_worker.replay.runner.engine import Engine, Replay
from pinwatch_worker.replay.runner.guesses import TEXTS, Guess

# The SDK's words for an update that has no handler. With any other answer, the wake counts as seen.
_NO_HANDLER = b"expected but not found"
_MOST_BRANCHES = 32  # Each costs a replay.


class _Beyond(NamedTuple):
    """What a task does after its local activities."""

    steps: Sequence[Step] = ()  # Those of every branch.
    failure: Sequence[Step] = ()  # The workflow's failure, if each branch ends in one.
    crash: Problem | None = None


class Rehearser:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    async def run(self, history: History, facts: HistoryFacts, job: Job) -> Result:
        events, private = list(history.events), job.request["private"]
        if events[-1].event_type in CLOSING:
            return await self._engine.judge(history, facts)
        waiting = position.waiting(events)
        woken = await self._woken(events, facts) if position.is_idle(events) else None
        tried = with_wake(events) if woken else with_next_task(events)
        replay = woken or await self._engine.replay(tried, facts)
        result = replay.result
        if result.problems:
            result = await self._engine.judge(tried, facts)
        if result.verdict not in ("pass", "drift"):
            return result

        last_task = max(Timeline(history).tasks, default=0)
        steps = _new_steps(replay, last_task)
        by_clock = False
        if steps and position.time_is_no_reason(waiting):
            stopped = await self._engine.replay(with_clock_stopped(events, last_task), facts)
            by_clock = not _new_steps(stopped, last_task)
        beyond = _Beyond()
        if any(step.kind is kinds.LOCAL_ACTIVITY for step in steps):
            beyond = await self._beyond_local_activities(tried, facts, replay.seen.turns)
        task = Task(
            waiting=waiting,
            actions=[action_of(step) for step in (*steps, *beyond.failure)],
            by_clock=by_clock,
            skips_local=position.in_local_activity(events) and not _has_unfinished_local_activity(replay),
            cancel_requested=position.cancel_requested(events),
        )
        rehearsal = Rehearsal(
            task=task,
            wake_unseen=bool(woken),
            auto_upgrades=replay.seen.behaviour == VersioningBehavior.VERSIONING_BEHAVIOR_AUTO_UPGRADE,
            crash_on_guess=beyond.crash.text(private=private) if beyond.crash else "",
        )
        rehearsal = await self._with_activities(rehearsal, history, facts, [*steps, *beyond.steps], private)
        return replace(result, answer=asdict(rehearsal))

    async def _beyond_local_activities(self, tried: History, facts: HistoryFacts, turns: int) -> _Beyond:
        """`turns` is how many activations the task has without their results."""
        branches: list[list[Step]] = []
        untried: list[list[bool]] = [[]]
        while untried and len(branches) < _MOST_BRANCHES:
            told = untried.pop(0)
            crashes = []
            for text in TEXTS:
                guess = Guess(told, text)
                emitted, crash = await self._engine.with_guess(tried, facts, guess)
                if not crash:
                    break
                crashes.append(crash)
            else:
                return _Beyond(crash=crashes[0])
            branches.append([step for step in emitted if step.turn > turns])
            untried += guess.other_branches()
        # To fail on some results is the workflow's business. To fail on all of them is the target's doing.
        failures = [[step for step in branch if step.kind is kinds.FAILURE] for branch in branches]
        return _Beyond([step for branch in branches for step in branch], failures[0] if all(failures) else ())

    async def _woken(self, events: Sequence[HistoryEvent], facts: HistoryFacts) -> Replay | None:
        """None unless the SDK rejected the wake for want of a handler."""
        replay = await self._engine.replay(with_wake(events), facts)
        unseen = any(
            _is_wake(step) and _NO_HANDLER in step.body.SerializeToString() for step in replay.emitted
        )
        return replay if unseen else None

    async def _with_activities(
        self,
        rehearsal: Rehearsal,
        history: History,
        facts: HistoryFacts,
        steps: Sequence[Step],
        private: bool,
    ) -> Rehearsal:
        candidate = self._engine.candidate
        own_queue = attributes(history.events[0]).task_queue.name
        obstacles, unchecked = {}, {}
        # Activities are known by queue from a WorkerApp. From bare modules, only some are found, under None.
        found = candidate.activities.get(None)

        in_flight = position.activities_in_flight(history.events)
        await self._engine.codec.decode(history, facts, {event.event_id for event in in_flight})
        for activity in map(attributes, in_flight):
            queue, name = activity.task_queue.name, activity.activity_type.name
            if definition := find(candidate.activities.get(queue, found or {}), name):
                converter = candidate.data_converter.payload_converter
                if problem := argument_problem(definition, activity.input.payloads, converter):
                    obstacles[queue] = problem.text(private=private)
            elif queue in candidate.activities:
                obstacles[queue] = f"activity {name} is in flight, and is not registered on queue {queue}"
            else:
                unchecked[queue] = name

        queues = set()
        for step in steps:
            if step.kind.command in ("schedule_activity", "schedule_local_activity"):
                queue, name = getattr(step.body, "task_queue", "") or own_queue, step.body.activity_type
                if step.kind.command == "schedule_activity":
                    queues.add(queue)
                if queue in candidate.activities and not find(candidate.activities[queue], name):
                    obstacles[queue] = f"activity {name} comes next, and is not registered on queue {queue}"
        return replace(rehearsal, obstacles=obstacles, unchecked=unchecked, activity_queues=sorted(queues))


def _is_wake(step: Step) -> bool:
    return step.kind.command == "update_response" and step.body.protocol_instance_id == WAKE_SIGNAL


def _has_unfinished_local_activity(replay: Replay) -> bool:
    numbers = {step.body.seq for step in replay.emitted if step.kind is kinds.LOCAL_ACTIVITY}
    return not numbers.issubset(replay.seen.local_activities)


def _new_steps(replay: Replay, last_task: int) -> list[Step]:
    """The commands of the rehearsed task, and a local activity from before it that is still to finish."""
    recorded = {command for _, command in replay.faithful}
    return [
        step
        for step in replay.emitted
        if step not in recorded
        and not _is_wake(step)
        and (step.task > last_task or (step.kind is kinds.LOCAL_ACTIVITY and not step.cancelled))
    ]
