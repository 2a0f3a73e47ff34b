"""histories/ against the present workflows."""

from pathlib import Path

import pytest

from tests.support import ROOT
from tests.support.cli import pinwatch
from tests.support.renewal import APP


@pytest.mark.slow
def test_the_corpus_takes_every_branch_of_every_workflow():
    result = pinwatch("replay", "histories", "--app", APP, "--coverage", "--format", "json", cwd=ROOT)
    assert result.code == 0, result.out
    missing = {
        path.name: each["missing_lines"] + each["missing_branches"]
        for each in result.json["coverage"]
        if (path := Path(each["file"])).parent.name == "workflows"
    }
    assert missing == {"cycle.py": [], "sweeps.py": []}, "add a scenario to record_histories.py and run it"
