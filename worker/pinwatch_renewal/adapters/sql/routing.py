"""The routing store: rules, stamps, and the state of each namespace."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import UTC, datetime

import sqlalchemy as sa

from pinwatch_renewal.adapters.sql.database import Database
from pinwatch_renewal.adapters.sql.tables import facts, namespaces, rules, sagas, stamps
from pinwatch_renewal.domain.saga import OPEN
from pinwatch_renewal.ports import Refused, Unavailable
from pinwatch_worker.routing import Rule, Rules


@dataclass(frozen=True)
class NamespaceState:
    uses: int = 0
    retired: bool = False


@dataclass(frozen=True)
class SqlRouting:
    database: Database

    async def adopt_default(self, namespace: str) -> None:
        """The first worker ever to start names the default. One in a namespace added later must not."""
        rows = [{"name": name, "value": namespace} for name in ("default_namespace", "schedule_owner")]
        await self.database.execute(self.database.insert(facts).values(rows).on_conflict_do_nothing())

    async def schedule_owner(self) -> str:
        return await self.database.transact(lambda connection: _fact(connection, "schedule_owner"))

    async def rules(self) -> Rules:
        def read(connection: sa.Connection) -> Rules:
            history = [
                Rule(row.cohort, row.namespace, datetime.fromtimestamp(row.effective_from, UTC), row.author)
                for row in connection.execute(sa.select(rules).order_by(rules.c.id))
            ]
            return Rules(_fact(connection, "default_namespace"), history)

        return await self.database.transact(read)

    async def add_rule(self, rule: Rule) -> None:
        """The one writer of rules. It only appends, so the table is its own history."""

        def write(connection: sa.Connection) -> None:
            if not self._enter(connection, rule.namespace):
                raise Refused(f"namespace {rule.namespace} is retired")
            row = {**vars(rule), "effective_from": rule.effective_from.timestamp()}
            connection.execute(sa.insert(rules), row)

        await self.database.transact(write)

    async def stamp(self, workflow_id: str) -> str | None:
        rows = await self.database.rows(sa.select(stamps).where(stamps.c.workflow_id == workflow_id))
        return rows[0].namespace if rows else None

    async def swap_stamp(self, workflow_id: str, expected: str | None, namespace: str) -> str:
        winner = sa.case((stamps.c.namespace == expected, namespace), else_=stamps.c.namespace)
        rows = await self.database.rows(
            self.database.insert(stamps)
            .values(workflow_id=workflow_id, namespace=namespace)
            .on_conflict_do_update(index_elements=["workflow_id"], set_={"namespace": winner})
            .returning(stamps.c.namespace)
        )
        return str(rows[0].namespace)

    async def enter(self, namespace: str) -> bool:
        return await self.database.transact(lambda connection: self._enter(connection, namespace))

    async def namespaces(self) -> dict[str, NamespaceState]:
        rows = await self.database.rows(sa.select(namespaces))
        return {row.name: NamespaceState(row.uses, row.retired) for row in rows}

    async def open_cycles(self) -> dict[str, int]:
        """How many unfinished sagas are stamped to each namespace."""
        joined = sa.select(stamps.c.namespace, sa.func.count()).where(
            stamps.c.workflow_id == sagas.c.workflow_id, sagas.c.phase.in_(OPEN)
        )
        return dict(await self.database.rows(joined.group_by(stamps.c.namespace)))

    async def retire(self, namespace: str, uses: int, successor: str) -> bool:
        """Retire the namespace and pass on its schedules, unless it was used again since `uses` was read."""

        def write(connection: sa.Connection) -> bool:
            unused = (namespaces.c.name == namespace) & (namespaces.c.uses == uses)
            if not connection.execute(sa.update(namespaces).where(unused).values(retired=True)).rowcount:
                return False
            if not self._enter(connection, successor):
                raise Refused(f"namespace {successor} is retired")
            owned = (facts.c.name == "schedule_owner") & (facts.c.value == namespace)
            connection.execute(sa.update(facts).where(owned).values(value=successor))
            return True

        return await self.database.transact(write)

    def _enter(self, connection: sa.Connection, namespace: str) -> bool:
        # This and `retire` write the same row, which is what puts them in an order.
        retired = connection.scalar(
            self.database.insert(namespaces)
            .values(name=namespace, uses=1, retired=False)
            .on_conflict_do_update(index_elements=["name"], set_={"uses": namespaces.c.uses + 1})
            .returning(namespaces.c.retired)
        )
        return not retired


def _fact(connection: sa.Connection, name: str) -> str:
    value = connection.scalar(sa.select(facts.c.value).where(facts.c.name == name))
    if value is None:
        raise Unavailable("no worker has used this database yet, so no namespace is known: start one")
    return str(value)
