"""The connection and the schema's version, on SQLite or PostgreSQL."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self, TypeVar

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from pinwatch_renewal.adapters.sql import tables
from pinwatch_renewal.ports import Unavailable
from pinwatch_worker.errors import PinwatchError

Result = TypeVar("Result")

# A later revision only adds, so this build can use it. A later format is one that it cannot.
REVISION = "0002"
FORMAT = 1
_MIGRATION_LOCK = 0x72656E6577
# Left to the system, a server that vanishes in a failover holds its threads for a quarter of an hour.
_NO_HANGING = {"connect_timeout": 10, "keepalives_idle": 10, "tcp_user_timeout": 30000}


class Database:
    """Each call is one transaction, on a thread, since both drivers block."""

    def __init__(self, url: str) -> None:
        try:
            parsed = sa.make_url(url)
        except (sa.exc.ArgumentError, ValueError):
            raise PinwatchError("RENEWAL_DATABASE_URL is not a URL such as postgresql://host/name") from None
        self._sqlite = parsed.get_backend_name() == "sqlite"
        if not self._sqlite and parsed.get_backend_name() not in ("postgresql", "postgres"):
            raise PinwatchError("RENEWAL_DATABASE_URL must start with sqlite:// or postgresql://")
        if self._sqlite and parsed.database in (None, "", ":memory:"):
            raise PinwatchError("RENEWAL_DATABASE_URL must name a file, such as sqlite:///renewal.db")
        self._name = parsed.set(query={}).render_as_string(hide_password=True)
        # SQLite has one writer at a time, and threads that queue for it only sleep.
        connections = 1 if self._sqlite else 8
        self._threads = ThreadPoolExecutor(connections)
        self._engine = sa.create_engine(
            parsed.set(drivername="sqlite" if self._sqlite else "postgresql+psycopg"),
            pool_size=connections,
            pool_pre_ping=not self._sqlite,
            connect_args={"timeout": 20} if self._sqlite else _NO_HANGING,
        )

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, url: str, *, migrate: bool = False) -> AsyncIterator[Self]:
        database = cls(url)
        try:
            if await database.transact(database._is_behind):
                if not migrate:
                    raise PinwatchError(f"{database._name} lacks tables: run `renewal migrate`")
                await database.transact(database._migrate)
            yield database
        finally:
            database.close()

    def close(self) -> None:
        self._threads.submit(self._engine.dispose)
        self._threads.shutdown(wait=False)

    async def transact(self, work: Callable[[sa.Connection], Result]) -> Result:
        def run() -> Result:
            try:
                with self._engine.begin() as connection:
                    return work(connection)
            except sa.exc.DBAPIError as error:
                # The wrapper's own text quotes the statement's values.
                cause = str(error.orig).partition("\n")[0]
                raise Unavailable(f"database {self._name}: {cause}") from None

        return await asyncio.get_running_loop().run_in_executor(self._threads, run)

    async def rows(self, statement: sa.Executable) -> Sequence[Any]:
        return await self.transact(lambda connection: connection.execute(statement).all())

    async def execute(self, statement: sa.Executable) -> None:
        await self.transact(lambda connection: connection.execute(statement).close())

    def insert(self, table: sa.Table) -> postgresql.Insert | sqlite.Insert:
        """An insert that can say ON CONFLICT."""
        return sqlite.insert(table) if self._sqlite else postgresql.insert(table)

    def _is_behind(self, connection: sa.Connection) -> bool:
        if not sa.inspect(connection).has_table(tables.facts.name):
            return True
        found = connection.scalar(sa.select(tables.facts.c.value).where(tables.facts.c.name == "format"))
        if found != str(FORMAT):
            raise PinwatchError(f"{self._name} has format {found}, and this build reads {FORMAT}: upgrade it")
        return bool(connection.scalar(sa.text("SELECT version_num FROM alembic_version")) < REVISION)

    def _migrate(self, connection: sa.Connection) -> None:
        from alembic import command, config

        # Replicas start together. The first to get the lock migrates, and the others find it done.
        if self._sqlite:
            # Two processes that ask for the write-ahead log at once can be refused; one of them gets it.
            with contextlib.suppress(sa.exc.OperationalError):
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
        if self._is_behind(connection):
            settings = config.Config(attributes={"connection": connection})
            folder = str(Path(__file__).with_name("migrations"))
            settings.set_main_option("script_location", folder.replace("%", "%%"))
            command.upgrade(settings, "head")
