"""Each kind of command and field gets its verdict, on real histories, with the oldest and the newest SDK."""

import ast
import subprocess
from pathlib import Path

import pytest

from pinwatch.local.processes import isolated_environment
from tests.replay.recording import SAMPLES, edited
from tests.support.cli import pinwatch
from tests.support.sdks import SDKS, python_with

SOURCE = (SAMPLES / "changes.py").read_text()
EXPECTED = {
    node.name: ast.get_docstring(node).partition(": ")[::2]
    for node in ast.parse(SOURCE).body
    if isinstance(node, ast.AsyncFunctionDef) and ast.get_docstring(node)
}

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module", params=SDKS)
async def judged(request, temporal, tmp_path_factory):
    """The results before and after the changes."""
    python, folder = python_with(request.param), tmp_path_factory.mktemp(request.param)
    client = await temporal.new_namespace()
    (folder / "before.py").write_text(SOURCE)
    (folder / "after.py").write_text(edited(SOURCE, "NEW = False", "NEW = True"))
    record = [python, "before.py", temporal.address, client.namespace, folder]
    subprocess.run(record, cwd=folder, env=isolated_environment(), check=True)
    reports = [
        pinwatch("replay", ".", "--workflows", code, "--python", python, "--format", "json", cwd=folder)
        for code in ("before", "after")
    ]
    assert "zq" not in reports[1].out
    return [{Path(each["file"]).stem: each for each in report.json["results"]} for report in reports]


@pytest.mark.parametrize("name", EXPECTED)
def test_verdict(name, judged):
    (verdict, words), before, after = EXPECTED[name], judged[0][name], judged[1][name]
    assert before["verdict"] == "pass", before["message"]
    assert (after["verdict"], words in after["message"]) == (verdict, True), after["message"]
