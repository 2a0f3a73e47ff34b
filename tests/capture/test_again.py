"""`pinwatch capture --again`, on a corpus that the released version wrote."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from pinwatch_ci.corpus.index import Corpus
from pinwatch_ci.corpus.lineage import same_run
from tests.replay.recording import edited, everything_in
from tests.support.cli import pinwatch

RELEASED = Path(__file__).parent / "first_rules"
PRIVATE = ["078051120", "1961-03-27", "0 9 27 3 *", "0 9 17 11 *"]
CODE = ("--workflows", "loans")


@pytest.fixture
def project(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("__pycache__"))
    for command in (["init", "-b", "main"], ["add", "."], ["commit", "-m", "Add the corpus"]):
        identity = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
        subprocess.run(["git", *identity, *command], cwd=tmp_path, check=True, capture_output=True)
    return tmp_path


def again(project, *flags):
    return pinwatch(
        "capture", "--again", "--into", "histories", *flags, *CODE, "--format", "json", cwd=project
    )


def gate(project):
    return pinwatch("replay", "histories", *CODE, cwd=project)


def change(project, old, new):
    (project / "loans.py").write_text(edited((project / "loans.py").read_text(), old, new))


def test_the_corpus_is_read_as_it_is_and_accepted_drift_stays_accepted(project):
    """Its cron schedules were left unredacted, beside the pseudonyms that the code makes them from."""
    out = gate(project).out
    assert (out.count("cron schedule changed"), "arguments changed" in out) == (2, False), out
    change(project, "* 100", "* 1000")
    assert "arguments changed" in gate(project).out


def test_the_values_go_the_gate_passes_and_accepted_drift_stays_accepted(project):
    assert all(value in everything_in(project / "histories") for value in PRIVATE)
    for _ in range(2):
        result = again(project)
        assert (result.code, [each["outcome"] for each in result.json["histories"]]) == (0, ["redacted"] * 2)
    text = everything_in(project / "histories") + result.out
    assert [value for value in PRIVATE if value in text] == []
    assert " is now " not in text  # The index quoted the values of accepted drift.
    assert gate(project).code == 0

    change(project, "* 100", "* 1000")
    assert "arguments changed" in gate(project).out


def test_drift_that_nobody_accepted_still_blocks(project):
    change(project, '"paid"', '"settled"')
    assert again(project).code == 0
    result = gate(project)
    assert result.code == 1 and "result changed" in result.out and "arguments changed" not in result.out


def test_an_edited_history_and_a_retired_one_are_left_and_named(project):
    index = yaml.safe_load((project / "histories/index.yaml").read_text())
    index["histories"][1]["retired"] = {"date": "2020-01-01", "reason": "closed"}
    (project / "histories/index.yaml").write_text(yaml.safe_dump(index))
    file = project / "histories" / index["histories"][0]["file"]
    file.write_text(text := file.read_text() + " ")

    result = again(project)
    assert (
        result.code == 1
        and "does not match its checksum" in result.out
        and "retired, so delete" in result.out
    )
    assert file.read_text() == text
    edited_entry, retired = Corpus.load(project / "histories").fixtures.values()
    assert edited_entry.sha256 == index["histories"][0]["sha256"] and not retired.accepted_drift


def test_a_plain_capture_says_that_the_corpus_needs_it(project):
    shutil.copytree(project / "histories/Apply", project / "exports")
    arguments = ("capture", "exports", "--into", "histories", *CODE)
    assert "--again" in pinwatch(*arguments, cwd=project).out
    again(project)
    assert "--again" not in pinwatch(*arguments, cwd=project).out


def test_only_values_may_differ_between_two_redactions_of_a_run():
    first, second = (file.read_bytes() for file in sorted((RELEASED / "histories/Apply").iterdir()))
    shorter = json.dumps({"events": json.loads(first)["events"][:-1]}).encode()
    assert same_run(first, first.replace(b'"cronSchedule": "0 9', b'"cronSchedule": "1 1'))
    for other in (second, shorter, first.replace(b'"name": "pay"', b'"name": "refund"'), b"{"):
        assert not same_run(first, other)
