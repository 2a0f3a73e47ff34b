"""A whole move, by the commands, while cycles run. Real workers, PostgreSQL. Set CYCLES for a longer run."""

import asyncio
import itertools
import os
from collections import Counter, deque

import pytest

from pinwatch.local.processes import eventually
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Choice, Decision
from pinwatch_renewal.services import open_services
from tests.support.postgres import postgres_server
from tests.support.renewal import Renewals, run_schedule
from tests.support.server import CALM, TemporalServer

CYCLES = int(os.environ.get("CYCLES", "120"))
STAGE = CYCLES // 8
LANES = 8
# A tenant answers once this many later offers are out, so that cycles are open across each flip.
OPEN_CYCLES = CYCLES // 12


class Traffic:
    """Each cycle has two starters at once, or a starter and a decision. Any error fails the test."""

    def __init__(self, renewals, intakes):
        self.renewals, self.intakes = renewals, intakes
        self.numbers = itertools.count()
        self.waiting = deque()
        self.addresses = []
        self.starts, self.decided_early = Counter(), set()
        # The namespace of each property, while no flip is under way.
        self.rules = None
        self.expected = {}
        self.enough = False

    async def lane(self):
        while not self.enough:
            await self.cycle(next(self.numbers))
        while self.waiting:
            await self.decide(self.waiting.popleft())

    async def cycle(self, number):
        lease = self.renewals.pms.put(f"L-{number}", property_id=f"P-{number % 4}")
        address = Address(lease["id"], lease["ends_at"][:10].replace("-", ""))
        rules, (first, second) = self.rules, self.intakes
        early = number % 5 == 0
        rival = self.decide(address) if early else second.outreach(address.lease)
        answers = await asyncio.gather(first.outreach(address.lease), rival)
        self.starts[address] = sum(answer.disposition == "start" for answer in answers if answer)
        self.addresses.append(address)
        if rules and rules is self.rules:
            self.expected[address.workflow_id] = rules[number % 4]
        if early:
            self.decided_early.add(address)
            return
        offer = f"{address.workflow_id}/offer-1"
        await eventually(lambda: offer in self.renewals.pms.messages, offer, seconds=120)
        self.waiting.append(address)
        if len(self.waiting) > OPEN_CYCLES:
            await self.decide(self.waiting.popleft())

    async def decide(self, address, key="first"):
        await self.intakes[1].decide(address, Decision(key, Choice.DECLINED))

    async def passes(self, cycles):
        goal = len(self.addresses) + cycles
        while (done := len(self.addresses)) < goal:  # A slow machine is no failure; a standstill is.
            await eventually(lambda: len(self.addresses) > done, f"cycle {done + 1}", seconds=120)


async def move(renewals, traffic, old, new, old_worker):
    async def namespace(*arguments):
        return await renewals.command("namespace", *arguments)

    async def flip(cohort, target, rules):
        traffic.rules = None
        assert (await namespace("route", cohort, target)).code == 0
        traffic.rules = rules

    async def retired():
        return (await namespace("retire", old, "--to", new, "--settle-seconds", 3)).code == 0

    traffic.rules = [old] * 4
    await traffic.passes(STAGE)
    await flip("property:P-1", new, [old, new, old, old])
    await traffic.passes(STAGE)
    old_worker.kill()
    old_worker = await renewals.worker(current=False)
    await flip("property:P-1", old, [old] * 4)
    await traffic.passes(STAGE)
    assert not await retired()
    await flip("all", new, [new] * 4)
    await traffic.passes(2 * OPEN_CYCLES)
    await eventually(retired, "the old namespace to empty", seconds=120)
    old_worker.kill()
    await traffic.passes(max(STAGE, CYCLES - len(traffic.addresses)))
    traffic.enough = True


@pytest.mark.timeout(900)
@pytest.mark.slow
async def test_flip_flip_back_flip_all_and_retire(tmp_path):
    async with TemporalServer(tmp_path, CALM) as temporal, postgres_server() as postgres:
        old, new = await temporal.new_namespace("old"), await temporal.new_namespace("new")
        async with Renewals(old, tmp_path, database_url=postgres.new_database(), step_seconds=5) as renewals:
            old_worker = await renewals.worker()
            assert (await renewals.command("namespace", "prepare", "new")).code == 0
            await renewals.worker(client=new)
            # The second starter is connected to the other namespace, which must make no difference.
            other = await renewals.enter_async_context(open_services(renewals.settings, new))
            traffic = Traffic(renewals, [renewals.services.intake, other.intake])
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(move(renewals, traffic, "old", "new", old_worker))
                for _ in range(LANES):
                    tasks.create_task(traffic.lane())
            await check(renewals, traffic, old, new)


async def check(renewals, traffic, old, new):
    addresses, store = traffic.addresses, renewals.services.store
    await eventually(lambda: len(renewals.sent("decision")) >= len(addresses), "every decision")

    async def listed():
        ran = [
            {run.id async for run in client.list_workflows("WorkflowType='LeaseRenewal'")}
            for client in (old, new)
        ]
        return len(ran[0] | ran[1]) == len(addresses) and ran

    in_old, in_new = await eventually(listed, "every cycle to be listed")
    assert len(addresses) >= CYCLES
    assert not in_old & in_new, "a cycle ran in two namespaces"
    assert {each: "old" if each in in_old else "new" for each in traffic.expected} == traffic.expected
    assert min(len(in_old), len(in_new), len(traffic.expected) / 2) > STAGE

    offers = Counter(message["lease"] for message in renewals.sent("offer"))
    for address in addresses:
        saga = await store.saga(address)
        assert (saga.phase, len(saga.decisions)) == ("declined", 1), "a decision was lost"
        if address in traffic.decided_early:
            assert offers[address.lease] <= traffic.starts[address]
        else:
            assert (traffic.starts[address], offers[address.lease]) == (1, 1), "a start was refused"

    # The old namespace has no worker now. A late decision on one of its cycles lands all the same.
    late = next(address for address in addresses if address.workflow_id in in_old)
    await traffic.decide(late, key="late")
    await eventually(lambda: len(renewals.sent("decision", late.lease)) == 2, "the late decision")
    assert (await old.get_workflow_handle(late.workflow_id).fetch_history()).events
    assert await run_schedule(new, "renewal-health-sweep") == {}
    status = (await renewals.command("namespace", "status", "--format", "json")).json
    assert [(each["retired"], set(each["schedules"].values())) for each in status["namespaces"]] == [
        (False, {"on"}),
        (True, {"paused"}),
    ]
