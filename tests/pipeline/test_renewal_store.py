"""The SQL adapters. Every test runs on SQLite and on PostgreSQL."""

import ast
import asyncio
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pinwatch_renewal.adapters.sql import tables
from pinwatch_renewal.adapters.sql.database import REVISION, Database
from pinwatch_renewal.adapters.sql.routing import SqlRouting
from pinwatch_renewal.adapters.sql.store import SqlStore
from pinwatch_renewal.domain.gates import Force, Reason
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Choice, Decision, Notice, Terms
from pinwatch_renewal.domain.receipts import Receipt
from pinwatch_renewal.domain.saga import OPEN, Failure, Phase, Recorded, Saga
from pinwatch_renewal.ports import Refused, Unavailable, Unreadable
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.routing import Router, Rule
from tests.support.renewal import Renewals

SAGA = Saga(
    Address("L-1", "20300131"),
    Phase.PREPARE_FAILED,
    revision=2,
    terms=Terms(150000),
    failure=Failure("rejected", 'it\'s "odd"; -- é'),
    forced=(Force((Reason.SUPPRESSED,), "a manager"),),
    decisions=(Recorded(Decision("k", Choice.ACCEPTED, 1), "superseded"),),
)
MIGRATIONS = sorted(Path(tables.__file__).with_name("migrations").glob("versions/*.py"))


@pytest.fixture
async def database(database_url):
    async with Database.open(database_url, migrate=True) as opened:
        yield opened


@pytest.fixture
async def routing(database):
    routing = SqlRouting(database)
    await routing.adopt_default("east")
    return routing


async def test_a_saga_reads_back_and_an_older_write_cannot_undo_it(database):
    store = SqlStore(database)
    await store.save(SAGA)
    await store.save(replace(SAGA, phase=Phase.PREPARING, revision=1))
    assert await store.sagas("L-1") == [SAGA]
    await store.save(replace(SAGA, phase=Phase.ACCEPTED, revision=3))
    assert await store.count_by_phase() == {"accepted": 1}
    assert await store.saga(Address("L-1", "20310131")) is None


async def test_a_save_settles_receipts_and_owes_notices_or_does_nothing_at_all(database):
    store, address = SqlStore(database), SAGA.address
    first = Receipt(address, 1.0, SAGA.decisions[0].decision)
    assert [await store.receive(each) for each in (first, replace(first, received_at=2.0))] == [first] * 2
    assert (await store.unsettled("L-1"), await store.loose_ends("", 9)) == ([first], [address])
    assert await store.save(SAGA) and await store.save(SAGA)
    notice, ended = Notice("n", "manager", "decision", "L-1"), replace(SAGA, phase=Phase.DECLINED, revision=3)
    assert not await store.save(replace(ended, decisions=()), notice)
    assert (await store.saga(address), await store.loose_ends("", 9)) == (SAGA, [])
    assert await store.save(ended, notice)
    assert [each for each, _ in await store.owed(address)] == [notice, ended.outcome()]
    assert await store.loose_ends("", 9) == [address]


async def test_of_cycles_that_claim_a_lease_at_once_one_wins_until_it_is_replaced_by_name(database):
    store, cycles = SqlStore(database), [Address("L-1", f"203001{day}") for day in range(10, 20)]
    ((holder, _),) = set(await asyncio.gather(*(store.claim_lease(each, 1.0, None) for each in cycles)))
    assert await store.claim_lease(SAGA.address, 2.0, "19990101") == (holder, 1.0)
    assert await store.claim_lease(SAGA.address, 2.0, holder.cycle) == (SAGA.address, 2.0)


async def test_pages_cover_each_open_saga_once(database):
    store, leases = SqlStore(database), ["a", "A", "a-1", "a.1", "a_1", "B", "1"]
    for lease in leases:
        await store.save(replace(SAGA, address=Address(lease, "20300131")))
    await store.save(replace(SAGA, phase=Phase.HOLDOVER))
    seen = []
    while page := await store.addresses(OPEN, seen[-1].workflow_id if seen else "", 2):
        seen += page
    assert sorted(address.lease for address in seen) == sorted(leases)


async def test_notices_only_count_up_and_fail_opens_are_counted_by_age(database):
    store = SqlStore(database)
    for serial, at in [(1, 10.0), (2, 1900000000.5), (1, 30.0)]:
        await store.note_sent("topic", serial, at)
        await store.note_fail_open("pending_transfer", "L-1", at)
    assert await store.last_notice("topic") == (2, 1900000000.5)
    assert await store.fail_opens(since=20) == {"pending_transfer": 2}


async def test_of_many_claims_at_once_one_wins(routing, database_url):
    async with Database.open(database_url) as second:
        claimants = [routing, SqlRouting(second)] * 10
        stamps = await asyncio.gather(
            *(each.swap_stamp("w", None, f"n{i}") for i, each in enumerate(claimants))
        )
    assert set(stamps) == {await routing.stamp("w")}


async def test_the_first_worker_names_the_default_and_later_ones_do_not(routing):
    await routing.adopt_default("west")
    assert ((await routing.rules()).default, await routing.schedule_owner()) == ("east", "east")


async def test_retiring_loses_to_a_use_and_then_shuts_the_namespace(routing):
    await routing.enter("east")
    await routing.enter("east")
    assert not await routing.retire("east", 1, "west")
    assert await routing.schedule_owner() == "east"
    assert await routing.retire("east", 2, "west")
    assert (await routing.enter("east"), await routing.schedule_owner()) == (False, "west")
    with pytest.raises(Refused, match="retired"):
        await routing.add_rule(Rule("*", "east", datetime.now(UTC)))
    assert not (await routing.rules()).history


async def test_with_unreadable_rules_the_router_claims_nothing(database, routing, temporal):
    async def no_cohorts():
        return []

    await database.execute(sa.text("DROP TABLE routing_rules"))
    with pytest.raises(Unavailable, match="routing_rules"):
        await Router(await temporal.client(), routing).claim("w", no_cohorts)
    assert await routing.stamp("w") is None


async def test_the_migrations_build_the_tables_that_the_code_uses(database):
    differences = await database.transact(
        lambda c: compare_metadata(MigrationContext.configure(c), tables.metadata)
    )
    assert differences == []
    assert MIGRATIONS[-1].name.startswith(REVISION)


async def test_replicas_can_migrate_at_once(database_url, tmp_path, temporal):
    renewals = Renewals(await temporal.client(), tmp_path, database_url=database_url)
    assert "run `renewal migrate`" in (await renewals.command("status")).err
    results = await asyncio.gather(*(renewals.command("migrate") for _ in range(3)))
    assert [(result.code, result.err) for result in results] == [(0, "")] * 3


async def test_an_old_build_works_on_what_a_newer_one_added(database, database_url):
    await SqlStore(database).save(SAGA)
    state = (await database.rows(sa.select(tables.sagas.c.state)))[0].state
    await database.execute(tables.sagas.update().values(state={**state, "added_later": 1}))
    await database.execute(sa.text("ALTER TABLE sagas ADD COLUMN added_later TEXT"))
    await database.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    async with Database.open(database_url, migrate=True) as old:
        assert await SqlStore(old).saga(SAGA.address) == SAGA
    await database.execute(tables.sagas.update().values(state={**state, "phase": "added_later"}))
    with pytest.raises(Unreadable, match="phase"):
        await SqlStore(database).saga(SAGA.address)


async def test_a_newer_format_is_refused(database, database_url):
    await database.execute(tables.facts.update().values(value="2"))
    with pytest.raises(PinwatchError, match="has format 2, and this build reads 1"):
        async with Database.open(database_url, migrate=True):
            pass


def takes_away(source):
    """Alembic operations that an old build could trip over."""
    adding = {"create_table", "create_index", "add_column", "bulk_insert"}
    for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
        owner, _, operation = ast.unparse(call.func).partition(".")
        text = ast.unparse(call)
        required = operation == "add_column" and "nullable=False" in text and "server_default" not in text
        if owner == "op" and (operation not in adding or required):
            yield operation


def test_migrations_only_add():
    assert [found for path in MIGRATIONS for found in takes_away(path.read_text())] == []
    bad = "op.drop_column('t', 'c'); op.add_column('t', sa.Column('c', sa.Text, nullable=False))"
    assert list(takes_away(bad)) == ["drop_column", "add_column"]
