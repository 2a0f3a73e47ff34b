"""What 0.1.0 left behind, on the present code.

`released.json` holds the rows that a 0.1.0 worker wrote, on leases that end in 2099, and the durations that
its runs carried. An open run leaves that build by continuing as new with its saga, so it is started so here.
"""

import json
import time
from datetime import timedelta
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command, config

from pinwatch.local.processes import eventually
from pinwatch_renewal.adapters.sql import tables
from pinwatch_renewal.adapters.sql.database import Database
from pinwatch_renewal.adapters.sql.routing import SqlRouting
from pinwatch_renewal.adapters.sql.store import SqlStore
from pinwatch_renewal.domain.messages import Choice, Decision, Supersede, Terms
from pinwatch_renewal.ports import Refused
from pinwatch_renewal.status import lease_status
from tests.support.renewal import Renewals

RELEASED = json.loads(Path(__file__).with_name("released.json").read_text())
STATES = {row["lease"]: row["state"] for row in RELEASED["tables"]["sagas"]}


async def restore(url):
    def write(connection):
        settings = config.Config(attributes={"connection": connection})
        settings.set_main_option("script_location", str(Path(tables.__file__).with_name("migrations")))
        command.upgrade(settings, "0001")
        connection.execute(sa.delete(tables.facts))
        for name, rows in RELEASED["tables"].items():
            connection.execute(sa.insert(tables.metadata.tables[name]), rows)

    database = Database(url)
    await database.transact(write)
    database.close()


def holds(new, old):
    """Whether `new` has every value of `old`. It may have more fields."""
    if isinstance(old, dict):
        return all(holds(new[name], value) for name, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old, strict=False))
    return new == old


async def test_every_stored_saga_opens_whole(database_url):
    await restore(database_url)
    async with Database.open(database_url, migrate=True) as database:
        for lease, state in STATES.items():
            status = await lease_status(SqlStore(database), SqlRouting(database), lease)
            assert holds({**status, "address": status}, state)
            assert status["namespace"] == "default"
    assert len(STATES) == 6


async def test_open_cycles_carry_on(temporal, tmp_path):
    client = await temporal.client()
    await restore(f"sqlite:///{tmp_path}/renewal.db")
    async with Renewals(client, tmp_path) as renewals:
        intake, store = renewals.services.intake, renewals.services.store
        await renewals.worker()
        address, runs = {}, {}
        for lease, state in STATES.items():
            renewals.pms.put(lease, ends_at=RELEASED["ends_at"])
            (saga,) = await store.sagas(lease)
            address[lease] = saga.address
            if saga.open:
                # The timer of an idle run, whichever day this test is run on.
                carried = {**state, "due_at": time.time() + 7 * 86400}
                await store.database.execute(
                    sa.update(tables.sagas).where(tables.sagas.c.lease == lease).values(state=carried)
                )
                start = {"purpose": "drive", "saga": carried, "timing": RELEASED["timing"]}
                runs[lease] = await client.start_workflow(
                    "LeaseRenewal", start, id=saga.address.workflow_id, task_queue="renewals"
                )

        async def nap():
            events = (await runs["offered"].fetch_history()).events
            timers = (event.timer_started_event_attributes.start_to_fire_timeout for event in events)
            return max(each.ToTimedelta() for each in timers)

        assert await eventually(nap, "the run to wait") == timedelta(hours=20)
        await intake.decide(address["offered"], Decision("k", Choice.ACCEPTED))
        assert await runs["offered"].result() == "accepted"

        with pytest.raises(Refused, match="already used"):
            await intake.supersede(address["superseded"], Supersede("terms-1", Terms(170000)))
        await intake.supersede(address["superseded"], Supersede("terms-2", Terms(170000)))
        await renewals.until("superseded", offer_sent=3)

        await intake.retry("rejected")
        await renewals.until("rejected", phase="offer_sent")
        await intake.retry("no-rent")  # 0.1.0 took a rent of 0 from the PMS.
        assert (
            await renewals.until("no-rent", attempt=2, phase="prepare_failed")
        ).failure.code == "bad_terms"

        for lease in ("accepted", "vacating"):
            renewals.pms.put(lease, ends_at="2099-02-03T12:00:00+00:00")
            _, verdict = await renewals.services.spine.check(lease, ("outside_window",))
            assert verdict.reasons == ("already_answered",)
        assert sorted(offer["lease"] for offer in renewals.sent("offer")) == ["rejected", "superseded"]
