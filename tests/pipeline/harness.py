"""Plays scenarios, many at once, on a real Temporal server."""

import asyncio
import contextlib
import logging
import shutil
from unittest import mock

from pinwatch_renewal import intake
from pinwatch_renewal.adapters.sql.database import Database
from tests.pipeline.invariants import outcome
from tests.pipeline.sites import Site, open_site
from tests.pipeline.trial import Trial
from tests.support.server import CALM, TemporalServer

_AT_ONCE = 10
# A stock server rounds every timer, and so every retry, up to a second.
SETTINGS = {"history.timerProcessorMaxTimeShift": "20ms"}


class Harness(contextlib.AsyncExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self._slots = asyncio.Semaphore(_AT_ONCE)
        # Starting a namespace and its workers takes far more than the rest of a trial.
        self._own_site_slots = asyncio.Semaphore(2)
        self._count = 0

    async def __aenter__(self):
        # Each injected fault would log a traceback.
        logger = logging.getLogger("temporalio.activity")
        self.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.ERROR)
        # The steps of a fault run inside the call that it interrupts, and must not time that call out.
        self.enter_context(mock.patch.object(intake, "CALL_SECONDS", 240))
        async with Database.open(f"sqlite:///{self.folder}/empty.db", migrate=True) as database:
            await database.transact(
                lambda connection: connection.exec_driver_sql("PRAGMA wal_checkpoint").all()
            )
        self.temporal = await self.enter_async_context(TemporalServer(self.folder, CALM | SETTINGS))
        self.site = await self.enter_async_context(open_site(self.temporal))
        return self

    async def play(self, scenario):
        self._count += 1
        lease = f"S{self._count}"
        folder = self.folder / lease
        folder.mkdir()
        shutil.copy(self.folder / "empty.db", folder / "renewal.db")
        slots = self._slots if scenario.site == "shared" else self._own_site_slots
        async with slots, self._site_for(scenario) as site, Trial(scenario, lease, site, folder) as trial:
            return outcome(await trial.play(), racy=scenario.racy)

    @contextlib.asynccontextmanager
    async def _site_for(self, scenario):
        if scenario.site == "private":
            async with open_site(self.temporal) as site:
                yield site
        elif scenario.site == "process":
            yield Site({"east": await self.temporal.new_namespace()})
        else:
            yield self.site
