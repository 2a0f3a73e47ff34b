"""Wiring: the adapters, and the pipeline on top of them. The worker, routes and command all start here."""

from __future__ import annotations

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta

import aiohttp
from temporalio.client import Client

from pinwatch_renewal.adapters.http import HttpNotifier, HttpPms, Service
from pinwatch_renewal.adapters.sql.database import Database
from pinwatch_renewal.adapters.sql.routing import SqlRouting
from pinwatch_renewal.adapters.sql.store import SqlStore
from pinwatch_renewal.intake import Intake
from pinwatch_renewal.notices import Notices, Outbox
from pinwatch_renewal.ports import Notifier, Pms, Store
from pinwatch_renewal.settings import Settings
from pinwatch_renewal.spine import Spine
from pinwatch_worker.routing import Router


class Services:
    def __init__(
        self,
        settings: Settings,
        client: Client,
        *,
        pms: Pms,
        notifier: Notifier,
        store: Store,
        routing: SqlRouting,
    ) -> None:
        self.settings = settings
        self.pms = pms
        self.notifier = notifier
        self.store = store
        self.routing = routing
        self.notices = Notices(store, notifier)
        self.outbox = Outbox(store, notifier, pms)
        self.spine = Spine(pms, store, self.notices, timedelta(days=settings.window_days))
        self.intake = Intake(settings, self.spine, pms, store, Router(client, routing))


@contextlib.asynccontextmanager
async def open_services(
    settings: Settings, client: Client, *, migrate: bool = False
) -> AsyncIterator[Services]:
    async with (
        Database.open(settings.database_url.get_secret_value(), migrate=migrate) as database,
        aiohttp.ClientSession() as session,
    ):
        notifier_url = settings.notifier_url or settings.pms_url
        yield Services(
            settings,
            client,
            pms=HttpPms(
                Service("the PMS", session, str(settings.pms_url), settings.pms_token), settings.pms_outcomes
            ),
            notifier=HttpNotifier(
                Service("the notifier", session, str(notifier_url), settings.notifier_token)
            ),
            store=SqlStore(database),
            routing=SqlRouting(database),
        )
