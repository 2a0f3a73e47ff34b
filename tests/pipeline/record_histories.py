"""`python -m tests.pipeline.record_histories` adds real runs of the renewal worker to histories/.

Run it after adding a branch to a workflow. Paths that the corpus already has are left alone.
"""

import asyncio
import subprocess
import sys
import tempfile
from pathlib import Path

from pinwatch.local.processes import eventually, isolated_environment
from pinwatch.local.temporal import connection_variables
from tests.pipeline.harness import Harness
from tests.pipeline.scenarios import SCENARIOS
from tests.support import ROOT
from tests.support.renewal import APP

# Few scenarios, which between them take every branch.
RECORDED = [
    "cycle: reminders until the decision",
    "cycle: a reminder that cannot be sent",
    "cycle: holdover",
    "cycle: a report that comes too late",
    "cycle: a bounced offer",
    "cycle: approval within a cycle",
    "cycle: a supersede as the cycle closes",
    "cycle: a reopening overtaken by another",
    "decision: accepted before the new terms were sent",
    "decision: accepted before any run",
    "decision: none, and the run is cancelled",
    "fault: outreach, an outage before notifier.tenant",
    "gates: retry sweep, a reason for non-renewal",
    "cycle: a permanent error is escalated once, not retried",
    "gates: last check, a reason for non-renewal",
    "cycle: an old run continues as new",
    "answers: a reset to the start, then a decision",
    "answers: a reset to an old attempt, then a retry",
    "answers: a notice while the notifier is down",
    "answers: a notice as a reminder falls due",
    "answers: received before the lease ends, read after",
    "answers: terminated with a decision unread",
    "notices: every lease fails",
    "notices: the sweep fails when nobody can be told",
]


async def record(folder):
    by_name = {scenario.name: scenario for scenario in SCENARIOS}
    async with Harness(folder) as harness:
        await asyncio.gather(*(harness.play(by_name[name]) for name in RECORDED))
        client = harness.site.clients["east"]

        async def all_listed():
            before = (await client.count_workflows()).count
            await asyncio.sleep(2)
            return (await client.count_workflows()).count == before

        await eventually(all_listed, "the list of runs to catch up")
        capture = ["capture", "--into", "histories", "--app", APP, "--per-path", "1", *sys.argv[1:]]
        return await asyncio.to_thread(
            subprocess.call,
            [sys.executable, "-m", "pinwatch", *capture],
            env=isolated_environment(connection_variables(client)),
            cwd=ROOT,
        )


with tempfile.TemporaryDirectory(prefix="pinwatch-record-") as name:
    sys.exit(asyncio.run(record(Path(name))))
