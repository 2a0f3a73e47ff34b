"""Watch what workflow code does during a replay."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

from temporalio.api.failure.v1 import Failure
from temporalio.worker import (
    HandleSignalInput,
    WorkflowInboundInterceptor,
    WorkflowRunner,
)

from pinwatch_worker.replay import sdk
from pinwatch_worker.replay.compare.kinds import LOCAL_ACTIVITY
from pinwatch_worker.replay.compare.shapes import Shape
from pinwatch_worker.replay.compare.steps import Emitted, emitted_steps
from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.runner.guesses import GUESSED, Guess
from pinwatch_worker.replay.runner.hints import Hints, noting_hints
from pinwatch_worker.replay.runner.tracer import Tracer
from pinwatch_worker.replay.runner.watchdog import Watchdog

_MOST_GUESSES = 20  # Code may poll with a local activity for ever.


@dataclass
class Observation:
    """One replay, as the code lived it."""

    info: dict[str, Any] = field(default_factory=dict)  # What `workflow.info()` must say, and replay omits.
    local_activities: Collection[int] = ()  # The numbers of those that the history has a result for.
    tracer: Tracer | None = None
    shapes: dict[bytes, Shape] | None = None  # None where they are not wanted.
    hints: Hints = field(default_factory=dict)  # Only noted with the shapes.
    guess: Guess | None = None  # With one, the code is taken past local activities that have no result.
    activation: Any = None  # The latest.
    commands: list[Emitted] = field(default_factory=list)
    signals: list[tuple[str, Sequence[Any]]] = field(default_factory=list)
    handled: Counter[str] = field(default_factory=Counter)
    undecoded: list[tuple[list[Any], Exception]] = field(default_factory=list)  # Payloads, with the error.
    seeds: list[int] = field(default_factory=list)
    task: int = 0
    turns: int = 0
    behaviour: int = 0  # The versioning behaviour that the code declares.
    failure: Exception | None = None  # The replayer's verdict.
    raised: Failure | None = None  # What failed a task.

    @property
    def delivered(self) -> Counter[str]:
        return Counter(name for name, _ in self.signals)

    def completed(self, completion: sdk.Completion) -> None:
        if completion.failure is not None and self.raised is None:
            self.raised = completion.copy().failure


class Watching:
    """Holds the replay that is going on. A process replays one history at a time."""

    current = Observation()


sdk.watch_completions(lambda completion: Watching.current.completed(completion))


class _CountSignals(WorkflowInboundInterceptor):
    async def handle_signal(self, input: HandleSignalInput) -> None:
        Watching.current.handled[input.signal] += 1
        await self.next.handle_signal(input)


class WatchedRunner(sdk.WrappedRunner):
    def __init__(self, inner: WorkflowRunner, watchdog: Watchdog, codec: Codec, prepared: set[str]) -> None:
        super().__init__(inner)
        self._watchdog, self._codec, self._prepared = watchdog, codec, prepared

    def prepare_workflow(self, defn: Any) -> None:
        """This imports the class's module in a sandbox, which tells the same for every class in it."""
        module = defn.cls.__module__
        is_named_there = getattr(sys.modules.get(module), defn.cls.__name__, None) is defn.cls
        if not (is_named_there and module in self._prepared):
            self._watchdog.starting()
            super().prepare_workflow(defn)
            self._prepared.add(module)

    def changes(self) -> tuple[dict[str, Any], list[type]]:
        seen = Watching.current
        return seen.info, [_CountSignals] if seen.shapes is None else [
            _CountSignals,
            noting_hints(seen.hints),
        ]

    def create_instance(self, det: Any) -> Any:
        instance = super().create_instance(det)
        if not self._codec.needs_context:
            sdk.without_contexts(instance)
        return instance

    def around(self, activation: Any, activate: sdk.Activate) -> sdk.Completion:
        seen, turn = Watching.current, sdk.read_turn(activation)
        if turn.is_eviction:
            if seen.guess:
                self._finish_local_activities(seen, activate)
            return activate(activation)
        seen.activation = activation
        seen.task, seen.turns = turn.length, seen.turns + 1
        seen.signals += turn.signals
        seen.seeds += turn.seeds
        self._watchdog.in_task(seen.task, seen.tracer)
        try:
            completion = (
                seen.tracer.follow(lambda: activate(activation)) if seen.tracer else activate(activation)
            )
        finally:
            self._watchdog.progressed()
        seen.completed(completion)
        seen.behaviour = completion.behaviour or seen.behaviour
        # A codec is about to encode the commands in place.
        commands = list((completion.copy() if self._codec.active else completion).commands)
        places = seen.tracer.commands if seen.tracer else []
        if len(places) != len(commands):
            places = [""] * len(commands)
        for command, place in zip(commands, places, strict=True):
            seen.commands.append(Emitted(command, seen.task, place, seen.turns, turn.local_results > 1))
        completion.drop_local_activities(keep=seen.local_activities)
        return completion

    def _finish_local_activities(self, seen: Observation, activate: sdk.Activate) -> None:
        """After the last event, gives each local activity that is left a guess for its result."""
        finished = set(seen.local_activities)
        for _ in range(_MOST_GUESSES):
            steps = emitted_steps(seen.commands, ())
            left = [s.body.seq for s in steps if s.kind is LOCAL_ACTIVITY and not s.cancelled]
            number = next((number for number in left if number not in finished), None)
            if number is None or seen.raised is not None or steps[-1].kind.closes:
                return
            finished.add(number)
            self.around(sdk.with_local_result(seen.activation, number, GUESSED), activate)
