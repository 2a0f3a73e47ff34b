"""The base of a corpus, in the kinds of checkout that people and CI have."""

import subprocess

import pytest

from pinwatch_ci.corpus.histories import Files
from pinwatch_ci.corpus.index import Corpus, Fixture
from pinwatch_ci.gate.fixtures import Guarded


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *map(str, arguments)], cwd=folder, check=True, capture_output=True)


def write_corpus(folder, *names):
    (folder / "Pay").mkdir(parents=True, exist_ok=True)
    for name in names:
        (folder / name).write_text("{}")
    Corpus(folder, {name: Fixture(name, "sum") for name in names}).save()


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """On a branch that has dropped one of two histories, with its entry."""
    for name in ("GITHUB_BASE_REF", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME"):
        monkeypatch.delenv(name, raising=False)
    root = tmp_path / "origin"
    write_corpus(root / "histories", "Pay/a.json", "Pay/b.json")
    git(root, "init", "--initial-branch", "main")
    git(root, "add", ".")
    git(root, "commit", "--message", "Add")
    git(root, "switch", "--create", "change")
    (root / "histories/Pay/b.json").unlink()
    write_corpus(root / "histories", "Pay/a.json")
    git(root, "commit", "--all", "--message", "Drop")
    return root


def judged(path, base=None):
    guarded = Guarded.of(Files.under([path]), base)
    return [finding.check for finding in guarded.findings({})], [each.cause for each in guarded.unknown]


@pytest.mark.parametrize("part", ["", "Pay", "Pay/a.json"])
def test_naming_part_of_a_corpus_spares_no_rule(repository, part):
    assert judged(repository / "histories" / part) == (["FixtureRemoved"], [])
    assert judged(repository / "histories" / part, "HEAD") == ([], [])


def test_a_renamed_corpus_is_compared_with_what_it_was(repository):
    git(repository, "mv", "histories", "corpus")
    assert judged(repository / "corpus") == (["FixtureRemoved"], [])
    write_corpus(repository / "corpus", "Pay/c.json")
    (cause,) = judged(repository / "corpus")[1]
    assert "histories/index.yaml is gone, so it may have been renamed" in cause


def test_a_new_corpus_or_one_outside_git_has_no_base(repository, tmp_path):
    for folder in (repository / "second", tmp_path / "loose"):
        write_corpus(folder, "Pay/c.json")
        assert judged(folder) == ([], [])


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1", "dubious ownership"),
        ("PATH", "", "git is not installed"),
        ("GITHUB_BASE_REF", "release", "no commit that HEAD shares with release"),
    ],
)
def test_a_refusal_is_unknown(repository, monkeypatch, variable, value, words):
    monkeypatch.setenv(variable, value)
    findings, (cause,) = judged(repository / "histories")
    assert (findings, words in cause) == ([], True)
    assert judged(repository / "histories", "none") == ([], [])


@pytest.mark.parametrize("flag", ["--depth=1", "--single-branch"])
def test_a_clone_without_the_base_is_unknown(repository, tmp_path, flag):
    git(tmp_path, "clone", flag, "--branch", "change", repository.as_uri(), "clone")
    findings, (cause,) = judged(tmp_path / "clone/histories")
    assert (findings, "fetch" in cause) == ([], True)


def test_a_full_clone_finds_the_base_whatever_its_origin_has_checked_out(repository, tmp_path):
    git(tmp_path, "clone", repository.as_uri(), "clone")
    assert judged(tmp_path / "clone/histories") == (["FixtureRemoved"], [])
