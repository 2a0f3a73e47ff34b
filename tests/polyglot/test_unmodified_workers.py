"""Each change gets its verdict on an unmodified worker, side by side with that SDK's own replayer."""

import shlex
import subprocess
from pathlib import Path

import pytest

from pinwatch.local.processes import isolated_environment
from tests.polyglot.changes import DRIFTING, EITHER, FAILING, HARMLESS
from tests.polyglot.workers import LANGUAGES, record, worker_command, write_changes
from tests.support.cli import pinwatch
from tests.support.isolation import need_isolation

pytestmark = pytest.mark.timeout(900)

EXPECTED = {
    **{name: {"fail"} for name in FAILING},
    **{name: {"drift"} for name in DRIFTING},
    **{name: {"fail", "drift"} for name in EITHER},
    **{name: {"pass"} for name in HARMLESS},
}


@pytest.fixture(scope="module", params=LANGUAGES)
async def judged(request, temporal, tmp_path_factory):
    need_isolation()
    folder, command = tmp_path_factory.mktemp(request.param), worker_command(request.param)
    histories = await record(await temporal.new_namespace(), request.param, folder)
    changes = write_changes(folder / "changes", histories, EXPECTED)
    report = pinwatch(
        "replay", changes, "--command", shlex.join(command), "--format", "json", "--show-values"
    )
    assert report.code == 1, report.out
    # Java's replayer asks a server what it can do.
    server = {"TEMPORAL_ADDRESS": temporal.address, "TEMPORAL_NAMESPACE": "default"}
    own = subprocess.run(
        [*command, changes], env=isolated_environment(server), capture_output=True, text=True, timeout=300
    )
    assert "VERDICT unchanged pass" in own.stdout, own.stdout + own.stderr
    theirs = dict(line.split()[1:] for line in own.stdout.splitlines() if line.startswith("VERDICT"))
    return {Path(each["file"]).stem: each for each in report.json["results"]}, theirs


@pytest.mark.parametrize("name", EXPECTED)
def test_verdict(name, judged):
    ours, theirs = judged[0][name], judged[1][name]
    assert ours["verdict"] in EXPECTED[name], ours["message"]
    assert DRIFTING.get(name, "") in ours["message"]
    if "but the code" in ours["message"]:  # Where pinwatch can say it, Go's dump of the event is left out.
        assert "ActivityType:(Name" not in ours["message"]
    assert theirs == "pass" or ours["verdict"] != "pass"


def test_the_report_counts_the_tasks_that_could_not_be_compared(judged):
    counts = {
        name: judged[0][name].get("tasks_not_compared", 0)
        for name in ("gift-unchanged", "unchanged", "new-patch")
    }
    assert counts == {"gift-unchanged": 0, "unchanged": 1, "new-patch": 2}
