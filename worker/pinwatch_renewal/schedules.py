"""The scanner and the sweeps as Temporal Schedules."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from datetime import timedelta

from temporalio.client import (
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleIntervalSpec,
    ScheduleOverlapPolicy,
    SchedulePolicy,
    ScheduleSpec,
)

from pinwatch_renewal.settings import Settings
from pinwatch_renewal.workflows.sweeps import HealthSweep, RenewalScan, RetrySweep
from pinwatch_worker import DeclaredSchedule


def declare(settings: Settings, owner: Callable[[], Awaitable[str]]) -> list[DeclaredSchedule]:
    """They run once across the fleet: outside the namespace that `owner` names, they are created paused."""

    async def create_paused(namespace: str) -> bool:
        return namespace != await owner()

    def every(seconds: float, name: str, workflow: type, timeout: timedelta) -> DeclaredSchedule:
        # Ticks are skipped while a run is open, so the timeout is what frees a schedule from a stuck one.
        action = ScheduleActionStartWorkflow(
            workflow.__name__, id=name, task_queue=settings.task_queue, execution_timeout=timeout
        )
        spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(every=timedelta(seconds=seconds))])
        policy = SchedulePolicy(overlap=ScheduleOverlapPolicy.SKIP)
        return DeclaredSchedule(name, Schedule(action, spec, policy), create_paused)

    return [
        every(settings.scan_seconds, "renewal-scan", RenewalScan, timedelta(hours=6)),
        every(settings.sweep_seconds, "renewal-retry-sweep", RetrySweep, timedelta(hours=1)),
        every(settings.sweep_seconds, "renewal-health-sweep", HealthSweep, timedelta(hours=1)),
    ]
