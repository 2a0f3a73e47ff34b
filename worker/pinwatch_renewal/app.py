"""The worker: `python -m pinwatch_worker run pinwatch_renewal.app:app`."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator, Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from temporalio.client import Client

from pinwatch_renewal import schedules, search_attributes
from pinwatch_renewal.activities import CycleActivities
from pinwatch_renewal.settings import Settings
from pinwatch_renewal.sweeps import SweepActivities
from pinwatch_renewal.workflows.cycle import LeaseRenewal
from pinwatch_renewal.workflows.sweeps import HealthSweep, RenewalScan, RetrySweep
from pinwatch_worker import WorkerApp

if TYPE_CHECKING:
    from pinwatch_renewal.services import Services

settings = Settings.from_environment()
_opened: list[Services] = []


def services() -> Services:
    return _opened[-1]


@contextlib.asynccontextmanager
async def lifespan(client: Client) -> AsyncIterator[None]:
    # Imported here, so that replay does not load a database driver and an HTTP client.
    from pinwatch_renewal.services import open_services

    async with open_services(settings, client, migrate=True) as opened:
        await search_attributes.register(client)
        await opened.routing.adopt_default(settings.default_namespace or client.namespace)
        _opened.append(opened)
        yield


def activities(services: Callable[[], Services]) -> list[Callable[..., object]]:
    cycle, sweep = CycleActivities(services), SweepActivities(services)
    return [
        *(cycle.prepare_offer, cycle.send_offer, cycle.send_reminder, cycle.read_saga, cycle.record),
        *(cycle.catch_up, cycle.deliver_owed),
        *(sweep.scan_page, sweep.retry_page, sweep.recover_page, sweep.health_page),
    ]


async def database_answers() -> None:
    await services().routing.rules()


async def pms_answers() -> None:
    now = datetime.now(UTC)
    await services().pms.leases_ending(now, now, after="", limit=1)


app = WorkerApp(
    task_queue=settings.task_queue,
    workflows=[LeaseRenewal, RenewalScan, RetrySweep, HealthSweep],
    activities=activities(services),
    schedules=schedules.declare(settings, owner=lambda: services().routing.schedule_owner()),
    gate_checks=[database_answers, pms_answers],
    lifespan=lifespan,
)
