"""Ask git, without touching the checkout or its index."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from pinwatch_worker.errors import PinwatchError


class GitError(PinwatchError):
    pass


def git_bytes(folder: Path, *arguments: str, **variables: str) -> bytes:
    try:
        done = subprocess.run(
            ["git", "-C", folder, *arguments], env=os.environ | variables, capture_output=True
        )
    except FileNotFoundError as error:
        raise GitError("git is not installed") from error
    if done.returncode:
        raise GitError(f"git {arguments[0]}: {' '.join(os.fsdecode(done.stderr).split())}")
    return done.stdout


def git(folder: Path, *arguments: str, **variables: str) -> str:
    return os.fsdecode(git_bytes(folder, *arguments, **variables)).strip()


@contextlib.contextmanager
def checkout(revision: str, near: Path) -> Iterator[tuple[Path, Callable[[Path], Path]]]:
    """Yields the root of the repository that holds `near`, and a function from a path to it at `revision`."""
    existing = next(folder for folder in (near, *near.absolute().parents) if folder.is_dir())
    try:
        root = Path(git(existing, "rev-parse", "--show-toplevel"))
        tree = git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{tree}}")
    except PinwatchError as error:
        raise PinwatchError(f"{revision} is neither a path nor a git revision ({error})") from error
    with tempfile.TemporaryDirectory(prefix="pinwatch-") as scratch:
        copy, index = Path(scratch, "base"), str(Path(scratch, "index"))
        git(root, "read-tree", tree, GIT_INDEX_FILE=index)
        git(root, "checkout-index", "--all", f"--prefix={copy}/", GIT_INDEX_FILE=index)

        def then(path: Path) -> Path:
            resolved = path.resolve()
            return copy / resolved.relative_to(root) if resolved.is_relative_to(root) else path

        (copy / ".git").mkdir(parents=True)  # So that the copy is known for a repository's root.
        yield root, then
