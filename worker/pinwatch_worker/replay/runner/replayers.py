"""Run a history through the SDK's replayer. Starting one costs more than a replay, so each is kept."""

from __future__ import annotations

import traceback
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack
from typing import Any

from temporalio.api.history.v1 import History
from temporalio.client import WorkflowHistory
from temporalio.runtime import Runtime, TelemetryConfig
from temporalio.worker import Replayer, WorkflowReplayResult

from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.protocol import HistoryFacts, Refusal
from pinwatch_worker.replay.runner.candidate import LoadedCode
from pinwatch_worker.replay.runner.converter import for_replay
from pinwatch_worker.replay.runner.observation import Observation, WatchedRunner, Watching
from pinwatch_worker.replay.runner.watchdog import Watchdog


class Replayers:
    _runtime: Runtime | None = None

    def __init__(self, candidate: LoadedCode, codec: Codec, watchdog: Watchdog) -> None:
        self._candidate, self._codec, self._watchdog = candidate, codec, watchdog
        self._open = AsyncExitStack()
        self._by_namespace: dict[str, AsyncIterator[WorkflowReplayResult]] = {}
        self._prepared: set[str] = set()
        self._next: WorkflowHistory

    async def run(self, history: History, facts: HistoryFacts, seen: Observation) -> None:
        if facts.namespace not in self._by_namespace:
            self._by_namespace[facts.namespace] = await self._start(facts.namespace)
        self._watchdog.progressed()
        Watching.current, self._next = seen, WorkflowHistory(facts.workflow_id, history.events)
        try:
            seen.failure = (await anext(self._by_namespace[facts.namespace])).replay_failure
        finally:
            Watching.current = Observation()

    async def _start(self, namespace: str) -> AsyncIterator[WorkflowReplayResult]:
        async def histories() -> AsyncIterator[WorkflowHistory]:
            while True:
                yield self._next

        self._watchdog.starting()
        options = dict(self._candidate.options)
        try:
            if plugins := options.get("plugins"):  # They may replace what is watched, so this comes last.
                options["plugins"] = [*plugins, _LastPlugin(self._watched)]
                replayer = Replayer(workflows=self._candidate.declared, namespace=namespace, **options)
            else:
                config = Replayer(workflows=self._candidate.declared, namespace=namespace, **options).config()
                replayer = Replayer(**self._watched(config))
            return await self._open.enter_async_context(replayer.workflow_replay_iterator(histories()))
        except Exception as error:
            inner = error.__cause__ or error
            stack = reversed(traceback.extract_tb(inner.__traceback__))
            where = self._candidate.first_own((frame.filename, frame.lineno or 0) for frame in stack)
            cause = (f": {inner}" if inner is not error else "") + (where and f" (at {where})")
            raise Refusal(f"a worker would not start with this code: {error}{cause}") from error

    def _watched(self, config: Any) -> Any:
        Replayers._runtime = Replayers._runtime or Runtime(telemetry=TelemetryConfig(logging=None))
        sandboxed, bare = config["workflow_runner"], config["unsandboxed_workflow_runner"]
        return config | {
            "workflow_runner": WatchedRunner(sandboxed, self._watchdog, self._codec, self._prepared),
            "unsandboxed_workflow_runner": WatchedRunner(bare, self._watchdog, self._codec, set()),
            "data_converter": for_replay(config["data_converter"]),
            "workflow_task_executor": ThreadPoolExecutor(1),
            "runtime": Replayers._runtime,
            "build_id": "pinwatch",  # The default hashes every loaded module.
            "debug_mode": True,  # The watchdog takes the place of the SDK's deadlock detector.
        }


class _LastPlugin:
    def __init__(self, configure: Any) -> None:
        self.configure_replayer = configure

    def name(self) -> str:
        return "pinwatch"

    def version(self) -> str:
        return ""

    def run_replayer(self, replayer: Replayer, histories: Any, next: Any) -> Any:
        return next(replayer, histories)
