"""A fixture stays as it was captured, and leaves only by retirement: against the index, and against git."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pinwatch_ci.corpus.checks import FIXTURE_EDITED, FIXTURE_REMOVED
from pinwatch_ci.corpus.index import INDEX, Corpus, Fixture, parse_index
from pinwatch_core.findings import Finding
from pinwatch_worker.errors import PinwatchError

NO_BASE = "none"


@dataclass(frozen=True)
class Base:
    """A corpus's index as an earlier commit has it."""

    name: str
    fixtures: Mapping[str, Fixture]


def _git(folder: Path, *arguments: str) -> bytes | None:
    try:
        done = subprocess.run(["git", "-C", folder, *arguments], capture_output=True)
    except FileNotFoundError:
        return None
    return None if done.returncode else done.stdout


def read_base(folder: Path, revision: str | None) -> Base | None:
    """By default, where this branch left the pull request's target or the main branch, or else HEAD."""
    if revision == NO_BASE or (not revision and _git(folder, "rev-parse", "HEAD") is None):
        return None
    target = os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    defaults = [f"origin/{target or 'HEAD'}", "origin/main", "origin/master", "main", "master", "HEAD"]
    for name in [revision] if revision else defaults:
        commit = _git(folder, "merge-base", "--end-of-options", name, "HEAD")
        if revision and not commit:  # A shallow clone may have the commit, but not the history between.
            commit = _git(folder, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        if commit:
            index = _git(folder, "cat-file", "blob", f"{commit.decode().strip()}:./{INDEX}")
            return Base(name, parse_index(index, f"{folder / INDEX} at {name}")) if index else None
    raise PinwatchError(f"git cannot find the base {revision} from {folder}; a shallow clone must fetch it")


def broken_fixtures(corpus: Corpus, base: Base | None, checksums: Mapping[str, str]) -> Iterator[Finding]:
    """`checksums` has each file that was read, by its absolute path."""
    earlier = base.fixtures if base else {}
    for name in sorted({*corpus.fixtures, *earlier}):
        now, then = corpus.fixtures.get(name), earlier.get(name)
        if (now or earlier[name]).is_retired:
            continue
        file = corpus.folder / name
        actual = checksums.get(os.path.abspath(file))  # noqa: PTH100
        at_base = f"the index at {base and base.name}"
        if now is None:
            yield FIXTURE_REMOVED.found(f"It is in {at_base}, but no longer in {INDEX}.", file=str(file))
        elif actual is None:
            yield FIXTURE_REMOVED.found(f"It is in {INDEX}, but the file is gone.", file=str(file))
        elif actual != now.sha256:
            yield FIXTURE_EDITED.found(f"It does not match its checksum in {INDEX}.", file=str(file))
        elif then and actual != then.sha256:
            yield FIXTURE_EDITED.found(f"It does not match its checksum in {at_base}.", file=str(file))
