"""Watch what workflow code does during a replay. The only user of the SDK's runner interface."""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from temporalio.worker import (
    HandleSignalInput,
    WorkflowInboundInterceptor,
    WorkflowInstanceDetails,
    WorkflowRunner,
)
from temporalio.workflow import Info

from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.runner.sandboxes import Sandboxes
from pinwatch_worker.replay.runner.tracer import Tracer


class Emitted(NamedTuple):
    command: Any
    task: int  # The id of the WorkflowTaskStarted event that it answers.
    where: str


@dataclass
class Observation:
    """One replay, as the code lived it."""

    task_queue: str
    tracer: Tracer | None = None
    fresh_sandbox: bool = False
    reused_sandbox: bool = False
    commands: list[Emitted] = field(default_factory=list)
    delivered: Counter[str] = field(default_factory=Counter)
    handled: Counter[str] = field(default_factory=Counter)
    task: int = 0
    failure: Exception | None = None  # The replayer's verdict.
    raised: BaseException | None = None  # What failed a task.
    undecoded: BaseException | None = None  # What made the SDK drop a signal.


class Probe:
    def __init__(self, on_progress: Callable[[], None], codec: Codec) -> None:
        self.on_progress = on_progress
        self.current = Observation("")
        self.codec = codec
        probe = self

        class CountSignals(WorkflowInboundInterceptor):
            async def handle_signal(self, input: HandleSignalInput) -> None:
                probe.current.handled[input.signal] += 1
                await self.next.handle_signal(input)

        self.interceptor = CountSignals


class ProbedRunner(WorkflowRunner):
    def __init__(self, inner: WorkflowRunner, probe: Probe) -> None:
        self._inner, self._probe = inner, probe
        self._sandboxes = Sandboxes(inner)

    def prepare_workflow(self, defn: Any) -> None:
        self._inner.prepare_workflow(defn)

    def set_worker_level_failure_exception_types(self, types: Any) -> None:
        self._inner.set_worker_level_failure_exception_types(types)

    def create_instance(self, det: WorkflowInstanceDetails) -> Any:
        details = dataclasses.replace(
            det,
            info=dataclasses.replace(det.info, task_queue=self._probe.current.task_queue),
            interceptor_classes=[self._probe.interceptor, *det.interceptor_classes],
        )
        seen = self._probe.current
        instance, seen.reused_sandbox = self._sandboxes.instance(details, fresh=seen.fresh_sandbox)
        return _ProbedInstance(instance, details.info, self._probe)


class _ProbedInstance:
    def __init__(self, inner: Any, info: Info, probe: Probe) -> None:
        self.get_info = lambda: info
        self._inner, self._probe, self._seen = inner, probe, probe.current
        if not probe.codec.needs_context:  # The SDK would enter the sandbox twice for every payload.
            self.get_serialization_context = lambda _command: None
            store_context = functools.cache(lambda: inner.get_external_store_context(None))
            self.get_external_store_context = lambda _command: store_context()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def activate(self, activation: Any) -> Any:
        seen = self._seen
        for job in activation.jobs:
            if job.HasField("remove_from_cache"):
                return self._inner.activate(activation)
            if job.HasField("signal_workflow"):
                seen.delivered[job.signal_workflow.signal_name] += 1
        self._probe.on_progress()
        seen.task = activation.history_length
        places: list[str] = []
        if seen.tracer:
            with seen.tracer.following():
                completion = self._inner.activate(activation)
            places = seen.tracer.commands
        else:
            completion = self._inner.activate(activation)
        done = completion.successful
        if self._probe.codec.active:  # A codec is about to encode these in place.
            done = type(done).FromString(done.SerializeToString())
        if len(places) != len(done.commands):
            places = [""] * len(done.commands)
        seen.commands += (
            Emitted(command, seen.task, place) for command, place in zip(done.commands, places, strict=True)
        )
        return completion
