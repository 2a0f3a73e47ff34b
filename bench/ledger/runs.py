"""Make runs and histories of the ledger application."""

import random
import string
import uuid
from datetime import date
from pathlib import Path

from temporalio.api.history.v1 import History
from temporalio.client import WorkflowHistory
from temporalio.worker import Worker

from bench.ledger.models import Currency, Invoice, Item
from pinwatch.local.processes import eventually
from pinwatch_worker.concurrency import for_each
from pinwatch_worker.replay.history.facts import attributes

ENVIRONMENT = {"PYTHONPATH": str(Path(__file__).parents[2])}
_LOOP = 6  # Events in one turn of Accrue.


def invoice(number, items=3):
    chance = random.Random(number)

    def words(count):
        return " ".join("".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(count))

    return Invoice(
        id=uuid.UUID(int=chance.getrandbits(128), version=4),
        payer=words(2),
        due=date(2027, 1 + number % 12, 1),
        currency=chance.choice(list(Currency)),
        instalments=chance.randint(2, 9),
        items=[Item(text=words(6), amount=f"{chance.uniform(1, 900):.2f}") for _ in range(items)],
    )


def serving(client, app):
    return Worker(client, task_queue=app.task_queue, workflows=app.workflows, activities=app.activities)


async def settle(client, numbers, items=lambda number: 3):
    """Runs an invoice to its end for each number, and returns the histories."""
    histories = []

    async def one(number):
        handle = await client.start_workflow(
            "Settle",
            invoice(number, items(number)),
            id=f"invoice-{number}",
            task_queue="ledger",
            start_signal="approve",
            start_signal_args=["clerk"],
        )
        await handle.result()
        histories.append(await handle.fetch_history())

    await for_each(numbers, one, at_once=16)
    return histories


async def accrual(client, events):
    """A real run's third turn, repeated: the local server would take minutes to write so many events."""
    handle = await client.start_workflow("Accrue", "interest", id=f"accrual-{events}", task_queue="ledger")

    async def turned():
        recorded = (await handle.fetch_history()).events
        return len(recorded) > 4 * _LOOP and recorded

    recorded = await eventually(turned, "three turns")
    await handle.terminate()
    history = History(events=recorded[: 5 + 2 * _LOOP])
    while len(history.events) + _LOOP <= events:
        for event in history.events[-_LOOP:]:
            history.events.append(event)
            history.events[-1].event_id += _LOOP
            body = attributes(history.events[-1])
            for field, value in body.ListFields():
                if field.name.endswith("event_id"):
                    setattr(body, field.name, value + _LOOP)
                elif field.name == "activity_id":
                    body.activity_id = str(int(value) + 1)
    return WorkflowHistory(handle.id, history.events)


def write(folder, histories, count=None):
    """With `count`, the histories are repeated under new run ids until there are so many."""
    folder.mkdir(exist_ok=True)
    texts = [(history, history.to_json()) for history in histories]
    for number in range(count or len(histories)):
        history, text = texts[number % len(texts)]
        (folder / f"{history.workflow_id}-{number}.json").write_text(
            text.replace(history.run_id, str(uuid.uuid4()))
        )
    return folder
