"""Let workflows that name a versioning behaviour run on a laptop.

The server refuses every task that an unversioned worker completes with a behaviour, so they would hang.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from temporalio.worker import WorkflowInstanceDetails, WorkflowRunner


class UnversionedRunner(WorkflowRunner):
    def __init__(self, inner: WorkflowRunner) -> None:
        self._inner = inner

    def prepare_workflow(self, defn: Any) -> None:
        self._inner.prepare_workflow(defn)

    def set_worker_level_failure_exception_types(self, types: Sequence[type[BaseException]]) -> None:
        self._inner.set_worker_level_failure_exception_types(types)

    def create_instance(self, det: WorkflowInstanceDetails) -> Any:
        return _WithoutBehaviour(self._inner.create_instance(det))


class _WithoutBehaviour:
    def __init__(self, inner: Any) -> None:
        self._inner = inner

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)

    def activate(self, activation: Any) -> Any:
        completion = self._inner.activate(activation)
        if completion.HasField("successful"):
            completion.successful.ClearField("versioning_behavior")
        return completion
