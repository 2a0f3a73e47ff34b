"""Give a history its verdict on the candidate's code.

The SDK replays it while an `Observation` collects every command that the code gives. The verdict is `fail`
if the SDK objects, a task crashes, or an event or a command is left without its counterpart. Otherwise the
pairs are compared, in their data and in when they come, and any difference is `drift`.
"""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from temporalio.api.history.v1 import History

from pinwatch_worker.replay import sdk
from pinwatch_worker.replay.compare import kinds
from pinwatch_worker.replay.compare.drift import data_drift
from pinwatch_worker.replay.compare.matching import Matching
from pinwatch_worker.replay.compare.server import as_the_server_would
from pinwatch_worker.replay.compare.steps import Pair, Step
from pinwatch_worker.replay.compare.timing import timing_drift
from pinwatch_worker.replay.compare.values import Known
from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.history.facts import CLOSING, attributes, digest
from pinwatch_worker.replay.history.outline import Outline
from pinwatch_worker.replay.protocol import HistoryFacts, Problem, Result, Trace, Verdict
from pinwatch_worker.replay.runner import explain
from pinwatch_worker.replay.runner.candidate import LoadedCode, shown
from pinwatch_worker.replay.runner.guesses import Guess
from pinwatch_worker.replay.runner.observation import Observation
from pinwatch_worker.replay.runner.replayers import Replayers
from pinwatch_worker.replay.runner.tracer import Tracer
from pinwatch_worker.replay.runner.watchdog import Watchdog

_UNLISTED = kinds.unlisted(sdk.COMMAND)


@dataclass
class Replay:
    result: Result
    seen: Observation = field(default_factory=Observation)
    recorded: list[Step] = field(default_factory=list)
    emitted: list[Step] = field(default_factory=list)
    # Events with the commands that reproduce them, whatever their data.
    faithful: list[Pair] = field(default_factory=list)


class Engine:
    def __init__(self, candidate: LoadedCode, watchdog: Watchdog | None = None) -> None:
        watchdog = watchdog or Watchdog()
        self.candidate, self.on_progress = candidate, watchdog.progressed
        self.codec = Codec(candidate.data_converter)
        self._replayers = Replayers(candidate, self.codec, watchdog)
        self._places: dict[str, list[str]] = {}
        # Shapes cost time and matter only where data differs, so they are collected once some has.
        self._wants_shapes = False

    def hello(self) -> dict[str, Any]:
        code = self.candidate
        return {"types": code.files(), "dynamic": None in code.types, "unchecked": code.activities_unknown}

    async def describe(self) -> dict[str, Any]:
        return {"sources": self.candidate.sources()}

    async def judge(
        self, history: History, facts: HistoryFacts, *, trace: bool = False, registered: bool = False
    ) -> Result:
        """Like `replay`, with the lines at fault. With `registered`, the app must have the activities."""

        async def verdict(*, trace: bool) -> Result:
            replay = await self.replay(history, facts, trace=trace)
            if registered and (missing := list(self._unregistered(replay, history))):
                return dataclasses.replace(
                    replay.result, verdict="fail", problems=missing, lacks_activity=True
                )
            return replay.result

        result = await verdict(trace=trace)
        if trace or not result.problems:
            return result
        # Tracing is slow, so it is done once for histories that break alike. It changes no verdict.
        alike = digest(facts.workflow_type, facts.events, [problem.summary for problem in result.problems])
        if alike not in self._places:
            self._places[alike] = [problem.where for problem in (await verdict(trace=True)).problems]
        for problem, where in zip(result.problems, self._places[alike], strict=False):
            problem.where = problem.where or where
        return result

    def _unregistered(self, replay: Replay, history: History) -> Iterator[Problem]:
        if replay.result.verdict not in ("pass", "drift"):
            return
        named = set()
        for event, command in replay.faithful:
            if event.kind in (kinds.ACTIVITY, kinds.LOCAL_ACTIVITY):
                queue = (
                    getattr(command.body, "task_queue", "") or attributes(history.events[0]).task_queue.name
                )
                known = self.candidate.activities.get(queue)
                if not (known is None or None in known or event.name in known or event.name in named):
                    named.add(event.name)
                    summary = f"event {event.event}: the code calls {event.phrase}, which the app does not "
                    summary += f"register on task queue {queue}, so every such run would stop there"
                    yield Problem(summary, event=event.event, where=command.where)

    async def replay(self, history: History, facts: HistoryFacts, *, trace: bool = False) -> Replay:
        types = self.candidate.types
        if facts.workflow_type not in types and None not in types:
            summary = f"workflow type {facts.workflow_type} is not registered: the code has "
            return Replay(Result("fail", [Problem(summary + ", ".join(map(str, types)))], facts))
        outline = Outline.of(history)
        if not outline.has_task:  # The SDK would wait for one for ever.
            return Replay(Result("pass", [], facts))
        replay = await self._once(history, facts, outline, Tracer(self.candidate) if trace else None)
        if replay.seen.tracer and replay.seen.tracer.stopped:
            # A task was too slow to trace. Time it without the tracer, and then trace it at leisure.
            await self._once(history, facts, outline, None)
            replay = await self._once(history, facts, outline, Tracer(self.candidate, patient=True))
        if replay.result.verdict == "drift" and any(p.event < outline.reset for p in replay.result.problems):
            await self._judge_before_reset(replay, History(events=history.events[: outline.reset - 1]), trace)
        return replay

    async def _judge_before_reset(self, replay: Replay, earlier: History, trace: bool) -> None:
        """A worker replays a reset run under its new id, but its first part ran under the old one."""
        first, result = await self.replay(earlier, replay.result.facts, trace=trace), replay.result
        if first.result.verdict in ("pass", "drift"):
            later = [p for p in result.problems if p.event > len(earlier.events) or not p.aspect]
            result.problems = [problem for problem in first.result.problems if problem.aspect] + later
            result.verdict = "drift" if result.problems else "pass"
            replay.faithful = first.faithful + [
                p for p in replay.faithful if p[0].event > len(earlier.events)
            ]

    async def with_guess(
        self, history: History, facts: HistoryFacts, guess: Guess
    ) -> tuple[list[Step], Problem | None]:
        """All commands, and the crash if there is one, when unfinished local activities return `guess`."""
        seen = _observation(history, Outline.of(history), guess=guess)
        await self._replayers.run(history, facts, seen)
        matching = Matching(history, seen.commands)
        return matching.emitted, None if seen.raised is None else explain.failure(
            matching, seen, self.candidate
        )

    async def _once(
        self, history: History, facts: HistoryFacts, outline: Outline, tracer: Tracer | None
    ) -> Replay:
        seen = _observation(history, outline, tracer=tracer, shapes={} if self._wants_shapes else None)
        await self._replayers.run(history, facts, seen)
        matching = Matching(copy.deepcopy(history) if self.codec.active else history, seen.commands)
        verdict, problems = await self._verdict(matching, facts, seen)
        if seen.shapes is None and any(problem.aspect for problem in problems):
            self._wants_shapes = True
            again = tracer and Tracer(self.candidate, patient=tracer.patient)
            return await self._once(history, facts, outline, again)
        result = Result(
            verdict, problems, facts, _trace(tracer, history, matching.recorded) if tracer else None
        )
        return Replay(result, seen, matching.recorded, matching.emitted, matching.faithful)

    async def _verdict(
        self, matching: Matching, facts: HistoryFacts, seen: Observation
    ) -> tuple[Verdict, list[Problem]]:
        if _UNLISTED and (problem := explain.not_understood(seen, _UNLISTED)):
            return "unknown", [problem]
        if seen.failure or seen.raised is not None:
            return "fail", [explain.failure(matching, seen, self.candidate)]
        if extra := matching.unrecorded():
            return "fail", [explain.unrecorded(extra.phrase, extra.task, extra.where)]
        if missing := matching.unproduced():
            return "fail", [explain.unproduced(missing, seen)]
        history, pairs = matching.history, matching.pairs
        try:
            if self.codec.active:
                continues = bool(pairs) and pairs[-1][0].kind is kinds.CONTINUE_AS_NEW  # With event 1's memo.
                await self.codec.decode(
                    history, facts, {int(continues), *(event.event for event, _ in pairs)}
                )
        except Exception as error:
            return "fail", [
                Problem(f"the codec raised {type(error).__name__} on a recorded payload", str(error))
            ]
        as_the_server_would(pairs, matching.recorded, attributes(history.events[0]), facts.namespace)
        problems = [
            *data_drift(pairs, Known(seen.shapes, self.candidate.words) if seen.shapes else Known()),
            *explain.dropped_signals(history, seen),
            *timing_drift(matching),
        ]
        return "drift" if problems else "pass", sorted(problems, key=lambda problem: problem.event)


def _observation(history: History, outline: Outline, **options: Any) -> Observation:
    info = {"task_queue": attributes(history.events[0]).task_queue.name}
    info |= {"run_id": outline.run_id} if outline.run_id else {}
    return Observation(info, outline.local_activities, **options)


def _trace(tracer: Tracer, history: History, recorded: list[Step]) -> Trace:
    arcs = {shown(file): sorted(found) for file, found in tracer.arcs.items() if found}
    ending = history.events[-1].event_type
    start = attributes(history.events[0]).workflow_type.name
    path = digest(start, arcs, sorted({step.phrase for step in recorded}), ending in CLOSING and ending)
    return Trace(path, arcs, tracer.patches)
