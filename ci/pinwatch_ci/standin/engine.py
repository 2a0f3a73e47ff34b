"""Give a history its verdict on an unmodified worker.

The worker replays the history, followed by a made-up task in which nothing has happened. It passes if the
worker completes that task with no command, or for a closed run with just the one that closed it. Go checks
nothing once the workflow function has returned, so a closed run is also replayed without its last task.
"""

from dataclasses import asdict
from typing import Any

from temporalio.api.history.v1 import History
from temporalio.converter import DataConverter

from pinwatch_ci.standin.answers import NotUnderstood, TaskAnswer
from pinwatch_ci.standin.codecs import Codecs
from pinwatch_ci.standin.conversation import Conversation
from pinwatch_ci.standin.reruns import Departure, Reruns, local_work, matched, rerun_tasks
from pinwatch_ci.standin.tasks import Script
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.drift import data_drift
from pinwatch_worker.replay.compare.server import as_the_server_would
from pinwatch_worker.replay.compare.steps import Pair
from pinwatch_worker.replay.compare.values import Known
from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.history.facts import digest
from pinwatch_worker.replay.protocol import HistoryFacts, Problem, Result, Trace
from pinwatch_worker.replay.runner import explain
from pinwatch_worker.replay.runner.engine import Replay
from pinwatch_worker.replay.runner.watchdog import Watchdog

# These check a run to its end, whenever its function returns.
_THOROUGH_SDKS = {"temporal-java", "temporal-python", "temporal-typescript"}
_GO = "temporal-go"
_NOT_SENT_AGAIN = (kinds.LOCAL_ACTIVITY, kinds.UPDATE_START, kinds.UPDATE_END)


class StandInEngine:
    def __init__(self, conversation: Conversation, watchdog: Watchdog) -> None:
        self._conversation, self._frontend, self._codecs = conversation, conversation.frontend, Codecs()
        self.on_progress = watchdog.progressed
        self.codec = Codec(DataConverter.default)  # The worker's own is out of reach.

    def hello(self) -> dict[str, Any]:
        return {
            "types": {},
            "dynamic": True,
            "polls": [asdict(poll) for poll in self._frontend.polls.values()],
        }

    async def describe(self) -> dict[str, Any]:
        await self._conversation.settled()
        return {"sources": {}, **self.hello()}

    async def judge(self, history: History, facts: HistoryFacts, *, trace: bool = False, **_: bool) -> Result:
        return (await self.replay(history, facts, trace=trace)).result

    async def rehearse(self, history: History, facts: HistoryFacts) -> TaskAnswer:
        """Have the worker do the task that `history` ends in."""
        script = Script(history, facts)
        try:
            return await self._conversation.begin(script, script.next_task())
        finally:
            self._frontend.drop()

    async def replay(self, history: History, facts: HistoryFacts, *, trace: bool = False) -> Replay:
        script = Script(history, facts)
        replay = Replay(Result("pass", [], facts), recorded=script.recorded)
        replay.result.trace = Trace(facts.route, {}, {}) if trace else None
        self._conversation.worker.forget_log()
        try:
            await self._judge(script, replay)
        except NotUnderstood as error:
            summary = f"the worker sent {error}, which this pinwatch cannot compare; upgrade pinwatch"
            replay.result.verdict, replay.result.problems = "unknown", [Problem(summary)]
        finally:
            self._frontend.drop()
        return replay

    async def _judge(self, script: Script, replay: Replay) -> None:
        result = replay.result
        problem, closing = await self._replayed(script)
        reruns = await rerun_tasks(self._conversation, script, stop_early=bool(problem))
        replay.emitted, replay.faithful = reruns.emitted, reruns.pairs
        if problem:
            if reruns.departures and problem.summary.startswith("non-determinism"):
                # Go goes on with a dump of the event, which adds nothing to our sentence.
                problem = _explained(reruns.departures[0], problem.detail.partition(": (")[0])
            result.verdict, result.problems = "fail", [problem]
            return
        _add_closing(reruns, closing)

        async def again() -> list[Pair]:
            second = await rerun_tasks(self._conversation, script)
            return _add_closing(second, (await self._replayed(script))[1])

        result.uncompared = len(reruns.passed_over | await self._codecs.pass_over(reruns.pairs, again))
        namespace = next(iter(self._frontend.polls.values())).namespace
        as_the_server_would(reruns.pairs, script.recorded, script.start, namespace)
        problems = [*data_drift(reruns.pairs, Known(has_shapes=False)), *map(_early, reruns.departures)]
        result.problems = sorted(problems, key=lambda problem: problem.event)
        result.verdict = "drift" if problems else "pass"

    async def _replayed(self, script: Script) -> tuple[Problem | None, list[Pair]]:
        """What is wrong with a replay, or else the commands that it gave in closing the run."""
        sdks = {poll.sdk for poll in self._frontend.polls.values()}
        closing, quiet = script.closing, script.last_quiet_task()
        if quiet and not (closing and sdks <= _THOROUGH_SDKS):
            answer = await self._conversation.begin(script, script.replay_through(quiet))
            if answer.failure is not None:
                return answer.problem(script.facts.workflow_type), []
            if (added := _phrases(answer)) and not script.has_news_within(quiet):
                return _explained(Departure(quiet, [], added)), []
        if not closing:
            return None, []
        answer = await self._conversation.begin(script, script.replay_through(closing.task))
        if answer.failure is not None:
            return answer.problem(script.facts.workflow_type), []
        # Go sends all the commands of the closing task again, and not only the last.
        expected = [step for step in script.steps[closing.task] if step is closing or _GO in sdks]
        pairs, departure = matched(closing.task, expected, answer.steps)
        departure.missing[:] = [step for step in departure.missing if step.kind not in _NOT_SENT_AGAIN]
        if answer.runs_local_activity:
            departure.added += local_work(answer)
        return (_explained(departure), []) if departure else (None, pairs)


def _add_closing(reruns: Reruns, closing: list[Pair]) -> list[Pair]:
    """A replay gives the closing command even where its task cannot be rerun."""
    if closing and closing[0][0].task in reruns.passed_over:
        reruns.pairs += closing
        reruns.emitted += (command for _, command in closing)
    return reruns.pairs


def _phrases(answer: TaskAnswer) -> list[str]:
    return [*local_work(answer), *(step.phrase for step in answer.steps)]


def _explained(departure: Departure, detail: str = "") -> Problem:
    if not departure.missing:
        return explain.unrecorded(departure.added[0], departure.task, detail=detail)
    event = departure.missing[0]
    instead = f"produced {departure.added[0]}" if departure.added else "did not get there"
    if departure.added[:1] == [event.phrase]:
        instead = "gave it another id"
    return explain.instead(event, instead, "", detail)


def _early(departure: Departure) -> Problem:
    """The SDK has accepted the order of the commands, so it is their time that differs."""
    if departure.added:
        what = f"the code no longer waits for what came before {departure.added[0]}"
    else:
        what = f"the code does not produce {departure.missing[0].phrase} there any more"
    identity = digest("task", departure.task, departure.added, [step.event for step in departure.missing])
    return Problem(f"in the task at event {departure.task}, {what}", event=departure.task, digest=identity)
