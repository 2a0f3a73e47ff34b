"""Every mutant gets the right verdict, on real histories and on their redacted copies alike."""

import json
import re
import subprocess
import sys

import pytest

from pinwatch.local.processes import isolated_environment
from pinwatch_worker.replay.protocol import Result
from tests.replay import mutants
from tests.support import ROOT

pytestmark = pytest.mark.timeout(900)

GROUPS = {"fail": mutants.BREAKING, "drift": mutants.DRIFTING, "pass": mutants.HARMLESS}
CASES = [pytest.param(v, name, words, id=name) for v, group in GROUPS.items() for name, _, _, words in group]


@pytest.fixture(scope="module")
def judged(exported, captured, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mutants")
    command = [sys.executable, "-m", "tests.replay.judge_mutants", exported, captured]
    subprocess.run(command, cwd=folder, env=isolated_environment({"PYTHONPATH": str(ROOT)}), check=True)
    return json.loads((folder / "judged.json").read_bytes())


@pytest.mark.parametrize(("verdict", "name", "words"), CASES)
def test_verdict(verdict, name, words, judged):
    real, redacted = [[Result.from_json(result) for result in corpus] for corpus in judged[name]]
    assert {result.verdict for result in real} - {"pass"} == {verdict} - {"pass"}
    assert sorted(result.verdict for result in redacted) == sorted(result.verdict for result in real)
    messages = "\n".join(problem.text() for result in real for problem in result.problems)
    assert words in messages
    assert not re.search(r"HistoryEvent|Some\(|Failure \{|TMPRL|machine", messages)
