"""Move a long-lived pinned workflow to the current build at a point of its own choosing.

This module is the only user of the SDK's experimental upgrade-on-continue-as-new API.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import Any, NoReturn

from temporalio import workflow


class Upgrade:
    """Create one per run, in the workflow's `__init__`, and wait through it.

    A release does not wake an idle run, so `wait` wakes every `check_every` to look. A run also continues
    as new when the server suggests it, and after `max_run_age` where that is given.
    """

    def __init__(
        self, *, check_every: timedelta = timedelta(hours=1), max_run_age: timedelta | None = None
    ) -> None:
        self._check_every = check_every
        self._max_run_age = max_run_age
        self._target_changed = False

    @property
    def due(self) -> bool:
        """Whether this run should continue as new at its next safe point."""
        info = workflow.info()
        # The server works the flag out per task, and it can go back to False: remember it.
        self._target_changed |= info.is_target_worker_deployment_version_changed()
        too_old = (
            self._max_run_age is not None and workflow.now() - info.workflow_start_time >= self._max_run_age
        )
        return self._target_changed or too_old or info.is_continue_as_new_suggested()

    async def wait(
        self,
        until: Callable[[], bool],
        *,
        carry: Callable[[], Sequence[Any]],
        timeout: timedelta | None = None,
        safe: Callable[[], bool] = lambda: True,
    ) -> bool:
        """Wait like `workflow.wait_condition`, continuing as new meanwhile if an upgrade is due.

        Returns True once `until()` holds and False after `timeout`. The run continues as new only while
        `safe()` holds and no handler is running; `carry()` then gives the next run's arguments.
        """
        deadline = None if timeout is None else workflow.now() + timeout

        def can_continue() -> bool:
            return self.due and safe() and workflow.all_handlers_finished()

        while not until():
            nap = self._check_every if deadline is None else min(self._check_every, deadline - workflow.now())
            if nap <= timedelta(0):
                return False
            if can_continue():
                await self.continue_as_new(carry)
            with contextlib.suppress(TimeoutError):
                await workflow.wait_condition(lambda: can_continue() or until(), timeout=nap)
        return True

    async def continue_as_new(self, carry: Callable[[], Sequence[Any]]) -> NoReturn:
        """Drain handlers, then continue as new on the current build.

        `carry` is called after the drain, so it sees what the last handlers wrote. A plain
        `workflow.continue_as_new` would decline the upgrade and silence it until the next release.
        """
        while not workflow.all_handlers_finished():
            await workflow.wait_condition(workflow.all_handlers_finished)
        workflow.continue_as_new(
            args=carry(), initial_versioning_behavior=workflow.ContinueAsNewVersioningBehavior.AUTO_UPGRADE
        )
