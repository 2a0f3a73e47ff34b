"""`pinwatch replay`, with drift detection and nothing cached, against `from_json` and `replay_workflows`."""

import os
import shutil
import sys

from bench.ledger import app, runs
from bench.measure import PINWATCH, Row, timed
from tests.support.server import TemporalServer


async def corpora(folder):
    async with TemporalServer(folder) as server:
        client = await server.new_namespace(data_converter=app.plain.data_converter)
        async with runs.serving(client, app.plain):
            short, long = await runs.settle(client, range(40)), await runs.accrual(client, 5000)
        client = await server.new_namespace(data_converter=app.packed.data_converter)
        async with runs.serving(client, app.packed):
            packed = await runs.settle(client, range(40), lambda number: 3 if number % 10 else 4000)
            longest = await runs.accrual(client, 49_000)
    runs.write(folder / "large", [long], 3)
    return [
        ("10 histories", runs.write(folder / "ten", short, 10), "plain", "stock + 0.5 s"),
        ("200 histories", runs.write(folder / "small", short, 200), "plain", ""),
        ("2,000 histories, 3 with 5,000 events", runs.write(folder / "large", short, 1997), "plain", "2.5x"),
        (
            "200 histories, codec, 20 with 300 kB payloads",
            runs.write(folder / "packed", packed, 200),
            "packed",
            "",
        ),
        ("1 history of 49,000 events, codec", runs.write(folder / "longest", [longest]), "packed", ""),
    ]


async def run(folder):
    for name, corpus, which, target in await corpora(folder):
        ours = timed(
            [*PINWATCH, "replay", corpus, "--app", f"bench.ledger.app:{which}"], env=runs.ENVIRONMENT
        )
        stock = timed([sys.executable, "-m", "bench.stock_replay", corpus, which], env=runs.ENVIRONMENT)
        yield Row(f"replay: {name}", ours, stock, target)
    # Stock would take ten minutes, and this row is about memory.
    tenfold = folder / "tenfold"
    for copy in range(10):
        shutil.copytree(folder / "large", tenfold / str(copy), copy_function=os.link)
    ours = timed([*PINWATCH, "replay", tenfold, "--app", "bench.ledger.app:plain"], env=runs.ENVIRONMENT)
    yield Row("replay: those 2,000, ten times over", ours, target="flat memory")
