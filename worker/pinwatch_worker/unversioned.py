"""Let workflows that name a versioning behaviour run on a laptop.

The server refuses every task that an unversioned worker completes with a behaviour, so they would hang.
"""

from __future__ import annotations

from typing import Any

from temporalio.plugin import SimplePlugin
from temporalio.worker import WorkerConfig

from pinwatch_worker.replay import sdk


class Unversioned(SimplePlugin):
    """A plugin, so that it wraps the runner after the app's own plugins have had their say."""

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        config["workflow_runner"] = _WithoutBehaviour(config["workflow_runner"])
        config["unsandboxed_workflow_runner"] = _WithoutBehaviour(config["unsandboxed_workflow_runner"])
        return config


class _WithoutBehaviour(sdk.WrappedRunner):
    def around(self, activation: Any, activate: sdk.Activate) -> sdk.Completion:
        completion = activate(activation)
        completion.clear_behaviour()
        return completion
