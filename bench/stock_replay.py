"""The SDK's documented way: `python -m bench.stock_replay FOLDER APP`."""

import asyncio
import sys
from pathlib import Path

from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from bench.ledger import app as apps


async def main(folder, name):
    async def histories():
        for file in Path(folder).glob("*.json"):
            yield WorkflowHistory.from_json(file.stem, file.read_text())

    app = getattr(apps, name)
    await Replayer(workflows=app.workflows, data_converter=app.data_converter).replay_workflows(histories())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
