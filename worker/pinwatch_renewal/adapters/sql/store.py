"""The saga table, and the record of notices and of gates that failed open."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import sqlalchemy as sa
from pydantic import TypeAdapter, ValidationError

from pinwatch_renewal.adapters.sql.database import Database
from pinwatch_renewal.adapters.sql.tables import fail_opens, notices, sagas
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.saga import Phase, Saga
from pinwatch_renewal.ports import Unreadable, explain

_SAGA = TypeAdapter(Saga)


@dataclass(frozen=True)
class SqlStore:
    database: Database

    async def save(self, saga: Saga) -> None:
        address = saga.address
        state = {
            "phase": saga.phase,
            "revision": saga.revision,
            "state": _SAGA.dump_python(saga, mode="json"),
        }
        await self.database.execute(
            self.database.insert(sagas)
            .values(workflow_id=address.workflow_id, lease=address.lease, cycle=address.cycle, **state)
            .on_conflict_do_update(
                index_elements=["workflow_id"], set_=state, where=sagas.c.revision < saga.revision
            )
        )

    async def saga(self, address: Address) -> Saga | None:
        return next(iter(await self._sagas(sagas.c.workflow_id == address.workflow_id)), None)

    async def sagas(self, lease_id: str) -> list[Saga]:
        return await self._sagas(sagas.c.lease == lease_id)

    async def _sagas(self, condition: sa.ColumnElement[bool]) -> list[Saga]:
        rows = await self.database.rows(sa.select(sagas.c.state).where(condition).order_by(sagas.c.cycle))
        try:
            return [_SAGA.validate_python(row.state) for row in rows]
        except ValidationError as error:
            raise Unreadable(f"this build cannot read a saga: {explain(error)}") from None

    async def addresses(self, phases: Collection[Phase], after: str, limit: int) -> list[Address]:
        rows = await self.database.rows(
            sa.select(sagas.c.lease, sagas.c.cycle)
            .where(sagas.c.phase.in_(phases), sagas.c.workflow_id > after)
            .order_by(sagas.c.workflow_id)
            .limit(limit)
        )
        return [Address(*row) for row in rows]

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
