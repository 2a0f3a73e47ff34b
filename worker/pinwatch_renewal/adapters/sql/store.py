"""The saga table, the receipts and the outbox that are written with it, and the record of alarms."""

from __future__ import annotations

import time
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from pinwatch_renewal.adapters.sql.database import Database
from pinwatch_renewal.adapters.sql.tables import fail_opens, notices, openings, outbox, receipts, sagas
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Notice
from pinwatch_renewal.domain.receipts import Receipt, names_in
from pinwatch_renewal.domain.saga import Phase, Saga
from pinwatch_renewal.ports import Unreadable, explain

Stored = TypeVar("Stored")

_SAGA, _RECEIPT, _NOTICE = TypeAdapter(Saga), TypeAdapter(Receipt), TypeAdapter(Notice)


@dataclass(frozen=True)
class SqlStore:
    database: Database

    async def save(self, saga: Saga, notice: Notice | None = None) -> bool:
        where = _columns(saga.address)
        state = {"phase": saga.phase, "revision": saga.revision, "state": _dump(_SAGA, saga)}
        current = sa.select(sagas.c.state).where(sagas.c.workflow_id == saga.address.workflow_id)
        upsert = (
            self.database.insert(sagas)
            .values(**where, **state)
            .on_conflict_do_update(
                index_elements=["workflow_id"], set_=state, where=sagas.c.revision < saga.revision
            )
            .returning(sagas.c.revision)
        )

        def write(connection: sa.Connection) -> bool:
            found = connection.scalar(current.with_for_update())
            stored = _load(_SAGA, found) if found else Saga(saga.address)
            if stored != saga and (stored.overtakes(saga) or not connection.execute(upsert).all()):
                return False
            _settle(connection, saga)
            ended = saga.finished and saga.phase is not stored.phase
            for owed in filter(None, (notice, saga.outcome() if ended else None)):
                row = {"key": owed.key, "since": time.time(), "notice": _dump(_NOTICE, owed), **where}
                connection.execute(self.database.insert(outbox).on_conflict_do_nothing(), row)
            return True

        return await self.database.transact(write)

    async def saga(self, address: Address) -> Saga | None:
        return next(iter(await self._sagas(sagas.c.workflow_id == address.workflow_id)), None)

    async def sagas(self, lease_id: str) -> list[Saga]:
        return await self._sagas(sagas.c.lease == lease_id)

    async def _sagas(self, condition: sa.ColumnElement[bool]) -> list[Saga]:
        rows = await self.database.rows(sa.select(sagas.c.state).where(condition).order_by(sagas.c.cycle))
        return [_load(_SAGA, row.state) for row in rows]

    async def addresses(self, phases: Collection[Phase], after: str, limit: int) -> list[Address]:
        return await self._page(_cycles(sagas).where(sagas.c.phase.in_(phases)).subquery(), after, limit)

    async def loose_ends(self, after: str, limit: int) -> list[Address]:
        both = sa.union(_cycles(receipts).where(receipts.c.settled == sa.false()), _cycles(outbox))
        return await self._page(both.subquery(), after, limit)

    async def _page(self, cycles: sa.Subquery, after: str, limit: int) -> list[Address]:
        rows = await self.database.rows(
            sa.select(cycles.c.lease, cycles.c.cycle)
            .where(cycles.c.workflow_id > after)
            .order_by(cycles.c.workflow_id)
            .limit(limit)
        )
        return [Address(*row) for row in rows]

    async def claim_lease(self, address: Address, at: float, instead_of: str | None) -> tuple[Address, float]:
        free = openings.c.cycle.in_([address.cycle, instead_of or address.cycle])
        mine = {"cycle": address.cycle, "at": at}
        winner = {name: sa.case((free, value), else_=openings.c[name]) for name, value in mine.items()}
        (row,) = await self.database.rows(
            self.database.insert(openings)
            .values(lease=address.lease, **mine)
            .on_conflict_do_update(index_elements=["lease"], set_=winner)
            .returning(openings.c.cycle, openings.c.at)
        )
        return Address(address.lease, row.cycle), row.at

    async def receive(self, receipt: Receipt) -> Receipt:
        row = {"name": receipt.name, "settled": False, "receipt": _dump(_RECEIPT, receipt)}
        (kept,) = await self.database.rows(
            self.database.insert(receipts)
            .values(**_columns(receipt.address), **row)
            # An update that changes nothing, so that the row which is there comes back.
            .on_conflict_do_update(index_elements=["workflow_id", "name"], set_={"name": receipt.name})
            .returning(receipts.c.receipt)
        )
        return _load(_RECEIPT, kept.receipt)

    async def receipt(self, address: Address, name: str) -> Receipt | None:
        return next(iter(await self._receipts(_named(address, [name]))), None)

    async def unsettled(self, lease_id: str) -> list[Receipt]:
        # Said with IS NOT, so that the index on the lease is the one that gets used.
        return await self._receipts((receipts.c.lease == lease_id) & receipts.c.settled.is_not(True))

    async def _receipts(self, condition: sa.ColumnElement[bool]) -> list[Receipt]:
        rows = await self.database.rows(sa.select(receipts.c.receipt).where(condition))
        return sorted((_load(_RECEIPT, row.receipt) for row in rows), key=lambda each: each.received_at)

    async def settle(self, saga: Saga) -> None:
        await self.database.transact(lambda connection: _settle(connection, saga))

    async def owed(self, address: Address) -> list[tuple[Notice, float]]:
        owed = sa.select(outbox).where(outbox.c.workflow_id == address.workflow_id).order_by(outbox.c.since)
        return [(_load(_NOTICE, row.notice), row.since) for row in await self.database.rows(owed)]

    async def note_delivered(self, key: str) -> None:
        await self.database.execute(sa.delete(outbox).where(outbox.c.key == key))

    async def count_by_phase(self) -> dict[str, int]:
        return dict(await self.database.rows(sa.select(sagas.c.phase, sa.func.count()).group_by("phase")))

    async def last_notice(self, topic: str) -> tuple[int, float]:
        rows = await self.database.rows(sa.select(notices).where(notices.c.topic == topic))
        return (rows[0].serial, rows[0].sent_at) if rows else (0, 0.0)

    async def note_sent(self, topic: str, serial: int, at: float) -> None:
        sent = {"serial": serial, "sent_at": at}
        await self.database.execute(
            self.database.insert(notices)
            .values(topic=topic, **sent)
            .on_conflict_do_update(index_elements=["topic"], set_=sent, where=notices.c.serial < serial)
        )

    async def note_fail_open(self, gate: str, lease_id: str, at: float) -> None:
        await self.database.execute(sa.insert(fail_opens).values(gate=gate, lease=lease_id, at=at))

    async def fail_opens(self, since: float) -> dict[str, int]:
        counts = sa.select(fail_opens.c.gate, sa.func.count()).where(fail_opens.c.at >= since)
        return dict(await self.database.rows(counts.group_by("gate")))


def _columns(address: Address) -> dict[str, str]:
    return {"workflow_id": address.workflow_id, "lease": address.lease, "cycle": address.cycle}


def _cycles(table: sa.Table) -> sa.Select[Any, Any, Any]:
    return sa.select(table.c.workflow_id, table.c.lease, table.c.cycle)


def _named(address: Address, names: Collection[str]) -> sa.ColumnElement[bool]:
    return (receipts.c.workflow_id == address.workflow_id) & receipts.c.name.in_(names)


def _settle(connection: sa.Connection, saga: Saga) -> None:
    if names := names_in(saga):
        connection.execute(sa.update(receipts).where(_named(saga.address, names)).values(settled=True))


def _dump(shape: TypeAdapter[Stored], value: Stored) -> object:
    return shape.dump_python(value, mode="json")


def _load(shape: TypeAdapter[Stored], stored: object) -> Stored:
    try:
        return shape.validate_python(stored)
    except ValidationError as error:
        raise Unreadable(f"this build cannot read what the database holds: {explain(error)}") from None
