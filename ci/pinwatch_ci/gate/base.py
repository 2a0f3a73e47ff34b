"""Find a corpus as it was before this change, or say why git cannot give it."""

import contextlib
import os
import posixpath
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from pinwatch_ci.corpus.index import INDEX, Fixture, NotAnIndex, parse_index
from pinwatch_ci.git import GitError, git, git_bytes

NO_BASE = "none"
_TRUNKS = [f"{remote}{name}" for remote in ("origin/", "") for name in ("main", "master", "trunk", "develop")]


@dataclass(frozen=True)
class Base:
    """A corpus as an earlier commit has it."""

    name: str
    fixtures: Mapping[str, Fixture]
    root: Path
    folder: str  # As COMMIT:PATH.

    def read(self, file: str) -> bytes:
        """With the checkout's filters, so that Git LFS gives the file and not its pointer."""
        return git_bytes(self.root, "cat-file", "--filters", self.folder + file)


def in_repository(folder: Path) -> bool:
    """Told without git, which may be missing or may refuse."""
    folder = folder.resolve()
    return "GIT_DIR" in os.environ or any((each / ".git").exists() for each in (folder, *folder.parents))


def read_base(folder: Path, revision: str | None, files: Collection[str] = ()) -> Base | None:
    """None where there is nothing to compare with. Raises GitError where there may be, but git cannot say.

    `files` are the corpus's present histories, by which it is recognised if it was renamed.
    """
    if revision == NO_BASE or not (revision or in_repository(folder)):
        return None
    root, prefix = (
        Path(git(folder, "rev-parse", "--show-toplevel")),
        git(folder, "rev-parse", "--show-prefix"),
    )
    if not (revision or _commit(root, "HEAD")):
        return None
    name, commit = (revision, _given(root, revision)) if revision else _branch_point(root)

    def corpus_at(prefix: str) -> Base:
        index = git_bytes(root, "cat-file", "blob", f"{commit}:{prefix}{INDEX}")
        return Base(name, parse_index(index, f"{prefix}{INDEX} at {name}"), root, f"{commit}:{prefix}")

    if git(root, "--literal-pathspecs", "ls-tree", commit, "--", prefix + INDEX):
        return corpus_at(prefix)
    if not files:
        return None
    gone = []
    for path in git(root, "ls-tree", "-r", "-z", "--name-only", commit).split("\0"):
        if posixpath.basename(path) == INDEX and not (root / path).exists():
            with contextlib.suppress(NotAnIndex):
                gone.append(corpus_at(path.removesuffix(INDEX)))
    renamed = [base for base in gone if base.fixtures.keys() & files]
    if gone and len(renamed) != 1:
        places = ", ".join(base.folder.partition(":")[2] + INDEX for base in gone)
        raise GitError(f"it is new since {name}, and {places} is gone, so it may have been renamed")
    return renamed[0] if renamed else None


def _commit(root: Path, name: str) -> str:
    try:
        return git(root, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
    except GitError:
        return ""


def _shared(root: Path, commit: str) -> str:
    try:
        return git(root, "merge-base", commit, "HEAD")
    except GitError:
        return ""


def _given(root: Path, revision: str) -> str:
    if not (commit := _commit(root, revision)):
        raise GitError(f"git cannot find the base {revision}; a shallow clone must fetch it")
    return _shared(root, commit) or commit  # A shallow clone may have it, but not the history between.


def _branch_point(root: Path) -> tuple[str, str]:
    """Where this branch left the pull request's target, or else the main branch."""
    target = os.environ.get("GITHUB_BASE_REF") or os.environ.get("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
    # A clone's origin/HEAD is whatever its origin had checked out, which may be this very branch.
    names = [f"origin/{target}", target] if target else _TRUNKS
    if not target and _commit(root, "origin/HEAD") not in ("", _commit(root, "HEAD")):
        names = ["origin/HEAD"]
    name, tip = next(((name, tip) for name in names if (tip := _commit(root, name))), ("", ""))
    commit, head = tip and _shared(root, tip), _commit(root, "HEAD")
    if git(root, "rev-parse", "--is-shallow-repository") == "true" and commit in ("", head):
        raise GitError("this is a shallow clone; fetch the history (in GitHub Actions, `fetch-depth: 0`)")
    if commit:
        return name, commit
    if target or git(root, "remote"):
        raise GitError(
            f"git has no commit that HEAD shares with {name or target or 'a main branch'}; fetch it"
        )
    return "HEAD", head
