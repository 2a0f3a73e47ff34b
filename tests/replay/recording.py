"""Run the sample shop on a real server, with private values planted wherever a history can hold one."""

import asyncio
import base64
import contextlib
import importlib
import json
import re
import sys
import uuid
from datetime import timedelta
from pathlib import Path

from temporalio.api.enums.v1 import IndexedValueType
from temporalio.api.operatorservice.v1 import AddSearchAttributesRequest
from temporalio.client import Client, WorkflowFailureError
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.worker import Worker

from pinwatch.local.processes import eventually

SAMPLES = Path(__file__).parent / "samples"
SHOP = (SAMPLES / "shop.py").read_text()
ORDER_ID = "5d1c9e42-77ab-4c0d-9f31-0a6b2e8d4c57"
PHONE, CARD, BORN = 4915123456789, "4000777700009137", "1984-03-17"
# Every planted word starts with zq, which no field of a history has by itself.
PLANTED = ["zqname", "zqsurname", "zquser", "zqmail", "zqhost", "zqstreet", "zqnote", "zqfriend", "zqreason"]
PLANTED += ["zqsku", "zqupdate", str(PHONE), CARD, f"ending {CARD[-4:]}", BORN, ORDER_ID]


def edited(source, old, new):
    assert old in source, old
    return source.replace(old, new, 1)


def load(folder, name, source):
    """Import a variant of a sample under a name of its own, where the sandbox can import it again."""
    (folder / f"{name}.py").write_text(source)
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    importlib.invalidate_caches()
    return importlib.import_module(name)


def order(shop, number, **changes):
    fields = {
        "id": uuid.UUID(ORDER_ID),
        "email": f"ZqUser{number}@zqmail.example",
        "name": "Zqname Zqsurname",
        "phone": PHONE,
        "card": CARD,
        "born": BORN,
        "tier": shop.Tier.PLAIN,
        "lines": [shop.Line("zqsku-a", 2, 1250), shop.Line("zqsku-b", 1, 399)],
        "contacts": {"zqfriend@zqmail.example": "Zqfriend"},
    }
    return shop.Order(**{**fields, **changes})


def serving(client, shop):
    workflows = [shop.Checkout, shop.Gift, shop.Subscription]
    return Worker(client, task_queue="shop", workflows=workflows, activities=shop.ACTIVITIES)


async def checkout(client, shop, name, *, approve=True, **changes):
    email = SearchAttributePair(SearchAttributeKey.for_keyword("Email"), "zquser@zqmail.example")
    handle = await client.start_workflow(
        shop.Checkout.run,
        order(shop, len(name), **changes),
        id=f"{name}-zquser@zqmail.example",
        task_queue="shop",
        run_timeout=timedelta(days=30),
        memo={"customer": "Zqname"},
        search_attributes=TypedSearchAttributes([email]),
        static_summary="for Zqname",
    )

    async def waiting():
        events = (await handle.fetch_history()).events
        return any(event.HasField("timer_started_event_attributes") for event in events)

    await eventually(waiting, "the order to wait")
    await handle.signal(shop.Checkout.note, "zqnote")
    await handle.execute_update(shop.Checkout.move, "12 Zqstreet", id="zqupdate")
    if approve:
        await handle.signal(shop.Checkout.approve)
        with contextlib.suppress(WorkflowFailureError):
            await handle.result()
    return handle


async def shop_client(temporal, **options):
    client = await temporal.new_namespace(identity="7@zqhost", **options)
    keyword = IndexedValueType.INDEXED_VALUE_TYPE_KEYWORD
    await client.operator_service.add_search_attributes(
        AddSearchAttributesRequest(
            namespace=client.namespace, search_attributes={"Stage": keyword, "Email": keyword}
        )
    )
    return client


async def record_shop(client: Client, folder):
    """Leaves nine runs on the server, and returns the folder with their exported histories."""
    before_patch = load(folder, "shop_before", edited(SHOP, 'workflow.patched("screening")', "False"))
    async with serving(client, before_patch):
        await checkout(client, before_patch, "old")
    shop = load(folder, "shop_recorded", SHOP)
    async with serving(client, shop):
        *_, ended = await asyncio.gather(
            checkout(client, shop, "plain", coupon="spring"),
            checkout(client, shop, "gift", gift=True, tier=shop.Tier.GOLD),
            checkout(client, shop, "declined", coupon="stolen"),
            checkout(client, shop, "open", approve=False),
            client.execute_workflow(
                shop.Subscription.run, args=["zquser@zqmail.example", 3], id="monthly", task_queue="shop"
            ),
            checkout(client, shop, "terminated", approve=False),
        )
        await ended.terminate(reason="zqreason")
    return await export(client, folder / "exported", 9)


async def export(client, folder, count):
    async def listed():
        rows = [row async for row in client.list_workflows()]
        return len(rows) == count and rows

    folder.mkdir()
    for row in sorted(await eventually(listed, "every run to be listed"), key=lambda row: row.start_time):
        history = await client.get_workflow_handle(row.id, run_id=row.run_id).fetch_history()
        name = "child" if row.workflow_type == "Gift" else row.id.partition("-")[0]
        name += "-next" if (folder / f"{name}.json").exists() else ""
        (folder / f"{name}.json").write_text(history.to_json())
    return folder


# Event times are kept, and among thousands of them a planted number turns up by chance.
NANOSECONDS = r"(?<=:\d\d)\.\d+(?=Z)"


def everything_in(folder):
    """Names and contents of all files, with whatever in them is base64 decoded as well, in lower case."""

    def strings(value):
        if isinstance(value, dict):
            value = [*value, *value.values()]
        if isinstance(value, list):
            for item in value:
                yield from strings(item)
        elif isinstance(value, str):
            with contextlib.suppress(ValueError):
                yield base64.b64decode(value, validate=True).decode(errors="replace")

    parts = []
    for file in filter(Path.is_file, folder.rglob("*")):
        parts += [str(file.relative_to(folder)), re.sub(NANOSECONDS, "", file.read_text())]
        if file.suffix == ".json":
            parts += strings(json.loads(file.read_text()))
    return "\n".join(parts).lower()
