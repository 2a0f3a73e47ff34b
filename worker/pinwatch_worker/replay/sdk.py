"""Every use of the Python SDK beyond its documented, stable API.

That is: the definitions that its decorators leave on classes and functions, its runner interface, the
activations and completions that pass through that, and a few names inside it. `compare/kinds.py` lists the
fields of its commands, as data that is checked against `COMMAND`. None of this is promised by the SDK, so a
runner proves on built-in histories that it still works, and the tests run on the oldest and the newest SDK.
"""

from __future__ import annotations

import contextvars
import dataclasses
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from temporalio.api.common.v1 import Payload
from temporalio.bridge import worker as bridge
from temporalio.bridge.proto.workflow_commands import WorkflowCommand
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import WorkflowInstanceDetails, WorkflowRunner
from temporalio.worker.workflow_sandbox import _runner as sandbox

COMMAND = WorkflowCommand.DESCRIPTOR
# The function that makes each command. If it is renamed, messages only lose their line.
ADD_COMMAND = "_add_command"


def workflow_definition(value: object) -> Any:
    """What `@workflow.defn` recorded on a class, or None. A dynamic workflow has the name None."""
    return vars(value).get("__temporal_workflow_definition") if isinstance(value, type) else None


def activity_definition(value: object) -> Any:
    """What `@activity.defn` recorded on a function, or None. A dynamic activity has the name None."""
    return getattr(value, "__temporal_activity_definition", None)


class Turn(NamedTuple):
    """What one activation brings to a workflow."""

    length: int  # How many events of the history it has been shown.
    signals: list[tuple[str, Sequence[Any]]]  # Each one's name and payloads.
    seeds: list[int]  # New seeds for its random numbers.
    local_results: int
    is_eviction: bool


def read_turn(activation: Any) -> Turn:
    signals, seeds, local_results, is_eviction = [], [], 0, False
    for job in activation.jobs:
        variant = job.WhichOneof("variant")
        if variant == "resolve_activity":
            local_results += job.resolve_activity.is_local
        elif variant == "signal_workflow":
            signals.append((job.signal_workflow.signal_name, job.signal_workflow.input))
        elif variant in ("initialize_workflow", "update_random_seed"):
            seeds.append(getattr(job, variant).randomness_seed)
        elif variant == "remove_from_cache":
            is_eviction = True
    return Turn(activation.history_length, signals, seeds, local_results, is_eviction)


def with_local_result(last: Any, number: int, result: Payload) -> Any:
    """The activation that would follow `last` if that local activity finished now."""
    activation = type(last).FromString(last.SerializeToString())
    activation.is_replaying = False
    activation.timestamp.GetCurrentTime()
    del activation.jobs[:]
    activation.jobs.add(
        resolve_activity={"seq": number, "is_local": True, "result": {"completed": {"result": result}}}
    )
    return activation


class Completion:
    """A workflow's answer to one activation."""

    def __init__(self, message: Any) -> None:
        self.message = message
        self.failure = message.failed.failure if message.HasField("failed") else None
        self.commands: Sequence[Any] = message.successful.commands
        self.behaviour: int = message.successful.versioning_behavior

    def copy(self) -> Completion:
        return Completion(type(self.message).FromString(self.message.SerializeToString()))

    def clear_behaviour(self) -> None:
        if self.behaviour:
            self.message.successful.ClearField("versioning_behavior")

    def drop_local_activities(self, *, keep: Collection[int]) -> None:
        """All but those with these numbers, and their cancellations. The SDK would wait for them to run."""
        for index in reversed(range(len(self.commands))):
            variant = self.commands[index].WhichOneof("variant")
            if variant.endswith("_local_activity") and getattr(self.commands[index], variant).seq not in keep:
                del self.message.successful.commands[index]


Activate = Callable[[Any], Completion]


class WrappedRunner(WorkflowRunner):
    """Runs workflows as `inner` does, and lets a subclass step in."""

    def __init__(self, inner: WorkflowRunner) -> None:
        self._inner = inner

    def changes(self) -> tuple[dict[str, Any], list[type]]:
        """For a new instance: fields of its `workflow.info()`, and interceptors to put before all others."""
        return {}, []

    def around(self, activation: Any, activate: Activate) -> Completion:
        return activate(activation)

    def prepare_workflow(self, defn: Any) -> None:
        self._inner.prepare_workflow(defn)

    def set_worker_level_failure_exception_types(self, types: Sequence[type[BaseException]]) -> None:
        self._inner.set_worker_level_failure_exception_types(types)

    def create_instance(self, det: WorkflowInstanceDetails) -> Any:
        info, interceptors = self.changes()
        details = dataclasses.replace(
            det,
            info=dataclasses.replace(det.info, **info),
            interceptor_classes=[*interceptors, *det.interceptor_classes],
        )
        return _WrappedInstance(self._inner.create_instance(details), self)


class _WrappedInstance:
    def __init__(self, inner: Any, runner: WrappedRunner) -> None:
        self._inner, self._runner = inner, runner
        # A worker activates on a thread that has none of the main thread's context variables.
        self._context = contextvars.Context()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def activate(self, activation: Any) -> Any:
        def activate(given: Any) -> Completion:
            return Completion(self._context.run(self._inner.activate, given))

        return self._runner.around(activation, activate).message


def without_contexts(instance: Any) -> None:
    """For a codec that takes no context. The SDK would enter the sandbox twice for every payload."""
    instance.get_serialization_context = lambda _command: None
    if ask := getattr(instance, "get_external_store_context", None):
        once = functools.cache(lambda: ask(None))
        instance.get_external_store_context = lambda _command: once()


def watch_completions(watcher: Callable[[Completion], None]) -> None:
    """Shows `watcher` every completion in this process, also those that the SDK fails outside the workflow.

    The replayer itself reports no failure in the last task of an open run.
    """
    complete = bridge.Worker.complete_workflow_activation

    def watched(worker: Any, completion: Any) -> Any:
        watcher(Completion(completion))
        return complete(worker, completion)

    bridge.Worker.complete_workflow_activation = watched  # type: ignore[assignment,method-assign]


def silence_runtimes() -> None:
    """From now on a Runtime binds no port and exports nothing, whatever the code that makes it asks for."""
    make = Runtime.__init__

    def silent(runtime: Runtime, **options: Any) -> None:
        make(runtime, **{**options, "telemetry": TelemetryConfig(logging=None)})

    Runtime.__init__ = silent  # type: ignore[assignment,method-assign]


def replace_sandbox_exec(replacement: Callable[..., None]) -> None:
    """The sandbox calls `exec` on the same few lines of source for every activation."""
    vars(sandbox)["exec"] = replacement
