"""The workflow that the controller runs on a new build before giving it traffic.

The controller looks only at its status. So a failed check must close it as Failed: returning False would
pass, and an ordinary exception would leave it Running for an hour.
"""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any

from temporalio import activity, workflow
from temporalio.common import RetryPolicy, VersioningBehavior
from temporalio.exceptions import ActivityError, ApplicationError

GATE_WORKFLOW = "PinwatchGate"
_LIST_CHECKS = "pinwatch.gate.list"
_RUN_CHECK = "pinwatch.gate.check"
_CHECK_TIMEOUT = timedelta(seconds=30)
# One retry forgives a dropped connection, since the controller never runs a gate twice.
_RETRY = RetryPolicy(initial_interval=timedelta(seconds=1), maximum_attempts=2)


@workflow.defn(name=GATE_WORKFLOW, versioning_behavior=VersioningBehavior.PINNED)
class GateWorkflow:
    @workflow.run
    async def run(self, *_controller_input: Any) -> list[str]:
        names: list[str] = await _execute(_LIST_CHECKS)
        problems = await asyncio.gather(*(_problem(index, name) for index, name in enumerate(names)))
        if failed := [problem for problem in problems if problem]:
            raise ApplicationError("; ".join(failed), type="GateFailed", non_retryable=True)
        return names


async def _execute(name: str, *args: Any) -> Any:
    return await workflow.execute_activity(
        name,
        args=args,
        start_to_close_timeout=_CHECK_TIMEOUT,
        schedule_to_close_timeout=3 * _CHECK_TIMEOUT,
        retry_policy=_RETRY,
    )


async def _problem(index: int, name: str) -> str | None:
    try:
        await _execute(_RUN_CHECK, index)
    except ActivityError as error:
        return f"check {name} failed: {error.cause}"
    return None


def gate_activities(checks: Sequence[Callable[[], Any]]) -> list[Callable[..., Any]]:
    @activity.defn(name=_LIST_CHECKS)
    async def list_checks() -> list[str]:
        return [getattr(check, "__name__", type(check).__name__) for check in checks]

    @activity.defn(name=_RUN_CHECK)
    async def run_check(index: int) -> None:
        result = await asyncio.to_thread(checks[index])
        if inspect.isawaitable(result):
            result = await result
        if result is False:
            raise ApplicationError("it returned False")

    return [list_checks, run_check]
