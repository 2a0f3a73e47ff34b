"""Replay one history after another on long-lived SDK replayers, and judge each."""

from __future__ import annotations

import copy
import dataclasses
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import dataclass

from temporalio.api.history.v1 import History
from temporalio.client import WorkflowHistory
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner, WorkflowReplayResult

from pinwatch_worker.replay.compare.drift import signal_drift, step_drift, timing_drift
from pinwatch_worker.replay.compare.steps import Step, emitted_steps, paired, recorded_steps
from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.history.facts import CLOSING, attributes, digest
from pinwatch_worker.replay.protocol import Facts, Problem, Refusal, Result, Trace
from pinwatch_worker.replay.runner.candidate import Candidate, shown
from pinwatch_worker.replay.runner.explain import explain, raised_at, unrecorded
from pinwatch_worker.replay.runner.probe import Observation, Probe, ProbedRunner
from pinwatch_worker.replay.runner.tracer import Tracer


@dataclass
class Replay:
    result: Result
    faithful: list[tuple[Step, Step]]  # Events with the commands that reproduce them, whatever their data.


class Engine:
    """`on_deadlock` must end the process: the SDK waits for ever on a thread that it cannot interrupt."""

    def __init__(
        self, candidate: Candidate, on_deadlock: Callable[[Problem], None], on_progress: Callable[[], None]
    ) -> None:
        self.candidate = candidate
        self.codec = Codec(candidate.data_converter)
        self._on_deadlock, self.on_progress = on_deadlock, on_progress
        self._probe = Probe(on_progress, self.codec)
        self._runtime = Runtime(telemetry=TelemetryConfig(logging=None))
        self._executor = ThreadPoolExecutor(1)
        self._open = AsyncExitStack()
        self._replayers: dict[str, AsyncIterator[WorkflowReplayResult]] = {}
        self._next: WorkflowHistory
        self._places: dict[str, list[str]] = {}
        # The replayer reports a failed task as a Rust dump. The exception itself is only in the SDK's log.
        listener = logging.Handler()
        listener.emit = self._logged  # type: ignore[method-assign]
        logging.disable(logging.NOTSET)
        for name in ("temporalio.worker._workflow", "temporalio.worker._workflow_instance"):
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate, logger.disabled = [listener], False, False
            logger.setLevel(logging.WARNING)

    def _logged(self, record: logging.LogRecord) -> None:
        error, seen = record.exc_info and record.exc_info[1], self._probe.current
        if not error:
            return
        if "[TMPRL1101]" in str(error):
            summary = f"the code did not yield for 2 s in the task at event {seen.task}"
            self._on_deadlock(Problem(summary, event=seen.task, where=raised_at(error, self.candidate)))
        elif "signal input" in str(record.msg):
            seen.undecoded = error.__cause__ or error
        elif "activation" in str(record.msg) or "completion" in str(record.msg):
            seen.raised = seen.raised or error

    async def _replayer(self, namespace: str) -> AsyncIterator[WorkflowReplayResult]:
        """Starting one costs more than a short replay, so each namespace keeps its own."""

        async def histories() -> AsyncIterator[WorkflowHistory]:
            while True:
                yield self._next

        if namespace not in self._replayers:
            replayer = Replayer(
                workflows=self.candidate.workflows,
                workflow_runner=ProbedRunner(self.candidate.workflow_runner, self._probe),
                unsandboxed_workflow_runner=ProbedRunner(UnsandboxedWorkflowRunner(), self._probe),
                data_converter=self.candidate.data_converter,
                interceptors=self.candidate.interceptors,
                workflow_failure_exception_types=self.candidate.failure_types,
                workflow_task_executor=self._executor,
                namespace=namespace,
                build_id="pinwatch",  # The default hashes every loaded module.
                runtime=self._runtime,
            )
            try:
                results = await self._open.enter_async_context(replayer.workflow_replay_iterator(histories()))
            except (RuntimeError, ValueError, TypeError) as error:
                where = raised_at(error, self.candidate)
                cause = (f": {error.__cause__}" if error.__cause__ else "") + (where and f" (at {where})")
                raise Refusal(f"a worker would not start with this code: {error}{cause}") from error
            self._replayers[namespace] = results
        return self._replayers[namespace]

    async def judge(self, history: History, facts: Facts, *, trace: bool = False) -> Result:
        """What does not pass is replayed again: in a new sandbox, and traced to find the lines at fault."""
        result = (await self.replay(history, facts, trace=trace)).result
        if not result.problems:
            return result
        alike = digest(facts.workflow_type, facts.events, [problem.summary for problem in result.problems])
        places = self._places.get(
            alike
        )  # Tracing is slow, so it is done once for histories that break alike.
        if places is None or self._probe.current.reused_sandbox:
            result = (await self.replay(history, facts, trace=trace or places is None, fresh=True)).result
        places = self._places.setdefault(alike, [problem.where for problem in result.problems])
        for problem, where in zip(result.problems, places, strict=False):
            problem.where = problem.where or where
        return result if trace else dataclasses.replace(result, trace=None)

    async def replay(
        self, history: History, facts: Facts, *, trace: bool = False, fresh: bool = False
    ) -> Replay:
        types = self.candidate.types
        if facts.workflow_type not in types and None not in types:
            summary = f"workflow type {facts.workflow_type} is not registered"
            return Replay(
                Result("fail", [Problem(summary, f"the code has {', '.join(map(str, types))}")], facts), []
            )
        if not any(event.HasField("workflow_task_started_event_attributes") for event in history.events):
            return Replay(Result("pass", [], facts), [])  # The SDK would wait for a task for ever.

        seen = Observation(
            attributes(history.events[0]).task_queue.name, Tracer(self.candidate) if trace else None, fresh
        )
        results = await self._replayer(facts.namespace)
        self._probe.current, self._next = seen, WorkflowHistory(facts.workflow_id, history.events)
        seen.failure = (await anext(results)).replay_failure

        if self.codec.active:
            history = copy.deepcopy(history)
        recorded, emitted = recorded_steps(history), emitted_steps(seen.commands)
        pairs = list(paired(recorded, emitted))
        faithful = [(event, command) for event, command in pairs if event and event.phrase == command.phrase]
        if seen.failure or seen.raised:
            result = Result("fail", [explain(history, seen, recorded, emitted, self.candidate)], facts)
        elif extra := _unrecorded(history, recorded, pairs):
            result = Result("fail", [unrecorded(extra)], facts)
        else:
            result = await self._compare(history, facts, seen, faithful)
        if seen.tracer:
            result.trace = _trace(seen.tracer, history, recorded)
        return Replay(result, faithful)

    async def _compare(
        self, history: History, facts: Facts, seen: Observation, pairs: list[tuple[Step, Step]]
    ) -> Result:
        try:
            await self.codec.decode(history, facts, {event.event for event, _ in pairs})
        except Exception as error:
            summary = f"the codec raised {type(error).__name__} on a recorded payload"
            return Result(
                "fail", [Problem(summary, str(error), where=raised_at(error, self.candidate))], facts
            )
        problems = [problem for pair in pairs for problem in step_drift(*pair)]
        problems += signal_drift(history, seen)
        problems += timing_drift(history, pairs)
        return Result("drift" if problems else "pass", sorted(problems, key=lambda p: p.event), facts)


def _unrecorded(history: History, recorded: list[Step], pairs: list[tuple[Step | None, Step]]) -> Step | None:
    """A command added to the last tasks of an open run, which the SDK lets pass."""
    if recorded and recorded[-1].kind.closes:
        return None
    tasks = (
        event.workflow_task_completed_event_attributes.started_event_id for event in reversed(history.events)
    )
    last_completed = next(filter(None, tasks), 0)
    for event, command in pairs:
        if not event and command.task <= last_completed and command.kind.aspects and not command.cancelled:
            return command
    return None


def _trace(tracer: Tracer, history: History, recorded: list[Step]) -> Trace:
    arcs = {shown(file): sorted(found) for file, found in tracer.arcs.items() if found}
    ending = history.events[-1].event_type
    start = attributes(history.events[0]).workflow_type.name
    path = digest(start, arcs, sorted({step.phrase for step in recorded}), ending in CLOSING and ending)
    return Trace(path, arcs, sorted(tracer.patches))
