"""`pinwatch capture` against `temporal workflow show` for each run, which neither redacts nor replays.

Also `patches` and `replay --coverage`, which have no stock counterpart.
"""

import json
import time

from bench.ledger import app, runs
from bench.measure import PINWATCH, Row, Timing, timed
from pinwatch.local.processes import eventually
from pinwatch.local.temporal import connection_variables
from pinwatch_core.programs import tool
from tests.support.server import TemporalServer

CODE = ["--app", "bench.ledger.app:packed"]


def stock_export(env, folder):
    started = time.perf_counter()
    for row in json.loads(timed([tool("temporal"), "workflow", "list", "-o", "json"], env=env).output):
        name = row["execution"]["workflowId"]
        shown = timed([tool("temporal"), "workflow", "show", "-w", name, "-o", "json"], env=env)
        (folder / f"{name}.json").write_text(shown.output)
    return Timing(time.perf_counter() - started)


async def run(folder):
    async with TemporalServer(folder) as server:
        client = await server.new_namespace(data_converter=app.packed.data_converter)
        env = {**runs.ENVIRONMENT, **connection_variables(client)}
        for first, count in ((0, 30), (30, 300)):
            async with runs.serving(client, app.packed):
                await runs.settle(client, range(first, count), lambda number: 3 if number % 100 else 4000)

            async def listed(count=count):
                return (await client.count_workflows("ExecutionStatus='Completed'")).count == count

            await eventually(listed, "the runs to be listed")
            (exported := folder / f"exported-{count}").mkdir()
            stock = stock_export(env, exported)
            for name, flags in (("a few for each path", []), ("all", ["--all"])):
                ours = timed(
                    [*PINWATCH, "capture", "--into", folder / f"{name}-{count}", *flags, *CODE], env=env
                )
                yield Row(f"capture: {count} runs, {name}", ours, stock, "4x" * (count == 300 and not flags))
            # No run here took the old side of the patch, which is a finding.
            yield Row(
                f"patches: {count} histories",
                timed([*PINWATCH, "patches", exported, *CODE], env=env, expect=1),
            )
            covered = timed([*PINWATCH, "replay", exported, "--coverage", *CODE], env=env)
            yield Row(f"replay --coverage: {count} histories", covered)
        async with runs.serving(client, app.packed):
            longest = runs.write(folder / "longest", [await runs.accrual(client, 49_000)])
    ours = timed([*PINWATCH, "capture", longest, "--into", folder / "long", *CODE], env=env)
    yield Row("capture: 1 history of 49,000 events", ours, target="25 s")
    # The SDK's replayer alone sets the floor for memory, and capture must run it twice.
    yield Row("replay: the same history", timed([*PINWATCH, "replay", longest, *CODE], env=env))
