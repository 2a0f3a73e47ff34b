"""One declaration of an application, shared by the worker, the gate, the proof and replay."""

from __future__ import annotations

import importlib
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from temporalio import workflow
from temporalio.client import Client
from temporalio.client import Plugin as ClientPlugin
from temporalio.converter import DataConverter
from temporalio.runtime import Runtime
from temporalio.worker import Interceptor, WorkflowRunner
from temporalio.worker import Plugin as WorkerPlugin
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.sdk import workflow_definition
from pinwatch_worker.schedules import DeclaredSchedule

# Set by the library or by a field of WorkerApp. Passing one of them another way could switch versioning
# off, or make the worker differ from what replay checked.
_RESERVED_OPTIONS = frozenset(
    {
        "activities",
        "build_id",
        "deployment_config",
        "graceful_shutdown_timeout",
        "interceptors",
        "on_fatal_error",
        "plugins",
        "task_queue",
        "use_worker_versioning",
        "workflow_failure_exception_types",
        "workflow_runner",
        "workflows",
    }
)


@dataclass(frozen=True)
class Queue:
    """A task queue and what it serves. `worker_options` go to the SDK's `Worker`."""

    name: str
    workflows: Sequence[type] = ()
    activities: Sequence[Callable[..., Any]] = ()
    worker_options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class WorkerApp:
    """An application. Declaring one must do no I/O, because replay imports it too; use `lifespan`."""

    task_queue: str
    workflows: Sequence[type] = ()
    activities: Sequence[Callable[..., Any]] = ()
    worker_options: Mapping[str, Any] = field(default_factory=dict)
    extra_queues: Sequence[Queue] = ()
    data_converter: DataConverter = DataConverter.default
    interceptors: Sequence[Interceptor] = ()
    workflow_runner: WorkflowRunner = field(default_factory=SandboxedWorkflowRunner)
    workflow_failure_exception_types: Sequence[type[BaseException]] = ()
    # The SDK's plugins, for clients, for workers or for both.
    plugins: Sequence[ClientPlugin | WorkerPlugin] = ()
    # In place of the library's own, which serves metrics and forwards the logs of the SDK's core.
    runtime: Runtime | None = None
    schedules: Sequence[DeclaredSchedule] = ()
    # Plain or async functions. One that raises or returns False fails the rollout gate.
    gate_checks: Sequence[Callable[[], Any]] = ()
    # Entered before polling starts and left after the last activity has ended.
    lifespan: Callable[[Client], AbstractAsyncContextManager[Any]] = nullcontext

    def __post_init__(self) -> None:
        names = [queue.name for queue in self.queues]
        if len(set(names)) < len(names):
            raise PinwatchError(f"a task queue is declared twice: {', '.join(names)}")
        if strangers := [each for each in self.plugins if not isinstance(each, ClientPlugin | WorkerPlugin)]:
            raise PinwatchError(
                f"plugins must be instances of the SDK's Plugin classes, unlike {strangers[0]!r}"
            )
        for queue in self.queues:
            serves_nexus = queue.worker_options.get("nexus_service_handlers")
            if not (queue.workflows or queue.activities or serves_nexus or self.plugins):
                raise PinwatchError(
                    f"task queue {queue.name!r} has no workflows and no activities, and no Nexus service"
                )
            if reserved := sorted(_RESERVED_OPTIONS & queue.worker_options.keys()):
                raise PinwatchError(f"worker_options may not set {', '.join(reserved)}")
        _refuse_fatal_nondeterminism(
            "workflow_failure_exception_types", self.workflow_failure_exception_types
        )
        for workflow_class in self.all_workflows:
            if not (definition := workflow_definition(workflow_class)):
                raise PinwatchError(f"{workflow_class.__name__} is not decorated with @workflow.defn")
            _refuse_fatal_nondeterminism(
                f"failure_exception_types of {workflow_class.__name__}", definition.failure_exception_types
            )

    @property
    def queues(self) -> tuple[Queue, ...]:
        main = Queue(self.task_queue, self.workflows, self.activities, self.worker_options)
        return (main, *self.extra_queues)

    @property
    def client_plugins(self) -> list[ClientPlugin]:
        """The client hands those that are also for workers on to them."""
        return [plugin for plugin in self.plugins if isinstance(plugin, ClientPlugin)]

    @property
    def worker_plugins(self) -> list[WorkerPlugin]:
        return [plugin for plugin in self.plugins if not isinstance(plugin, ClientPlugin)]

    @property
    def all_workflows(self) -> tuple[type, ...]:
        return tuple(dict.fromkeys(cls for queue in self.queues for cls in queue.workflows))


def _refuse_fatal_nondeterminism(setting: str, types: Sequence[type[BaseException]]) -> None:
    for listed in types:
        if issubclass(workflow.NondeterminismError, listed):
            raise PinwatchError(
                f"{setting} lists {listed.__name__}, which covers non-determinism: a run that meets "
                "incompatible code would fail for good instead of waiting for a fix. List narrower types."
            )


def load_app(reference: str) -> WorkerApp:
    """Resolve `MODULE:ATTR` to its WorkerApp, from the current folder or PYTHONPATH."""
    module_name, _, attribute = reference.partition(":")
    if not (module_name and attribute):
        raise PinwatchError(f"{reference!r} is not of the form MODULE:ATTR, such as shop.app:app")
    if (here := os.getcwd()) not in sys.path:  # noqa: PTH109
        sys.path.insert(0, here)
    try:
        app = getattr(importlib.import_module(module_name), attribute, None)
    except PinwatchError:
        raise
    except Exception as error:
        raise PinwatchError(f"cannot import {module_name}: {type(error).__name__}: {error}") from error
    if not isinstance(app, WorkerApp):
        raise PinwatchError(f"{module_name} has no WorkerApp named {attribute}")
    return app
