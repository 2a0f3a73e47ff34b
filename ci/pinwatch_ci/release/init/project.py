"""The repository and the worker that init was asked about."""

import contextlib
import os
import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from pinwatch_ci.git import GitError, git
from pinwatch_ci.release.init.home import WORD
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.sources.kit import remote_of
from pinwatch_worker.errors import PinwatchError

EXAMPLE_GIT_URL = "https://git.example.com/your-org/your-repository.git"
ROOT = Path()
_TAKEN_NAMES = ("argocd", "controller", "operator", "temporal")
_MODULE = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"
_ONE_LINE = r"((?!\$\{\{)[ -~])+"  # GitHub would evaluate ${{ }}.


@dataclass(frozen=True)
class Repository:
    url: str
    branch: str

    @classmethod
    def here(cls, url: str | None) -> Repository:
        with contextlib.suppress(GitError):
            if (prefix := git(ROOT, "rev-parse", "--show-prefix")) and git(ROOT, "ls-files", "--", "."):
                raise PinwatchError(f"run this at the repository's root, with --context {prefix}")
        url = url or remote_of(ROOT) or EXAMPLE_GIT_URL
        _demand(url, WORD, "a git URL")
        return cls(url, _main_branch())


def _main_branch() -> str:
    with contextlib.suppress(GitError):
        return git(ROOT, "symbolic-ref", "refs/remotes/origin/HEAD").removeprefix("refs/remotes/origin/")
    with contextlib.suppress(GitError):
        branches = git(ROOT, "branch", "--format=%(refname:short)").split()
        branches = branches or [git(ROOT, "symbolic-ref", "--short", "HEAD")]
        return next((name for name in ("main", "master", "trunk") if name in branches), branches[0])
    return "main"


def inside(path: Path) -> Path:
    """Relative to the root."""
    relative = Path(os.path.relpath(path))
    if ".." in relative.parts:
        raise PinwatchError(f"{path} is outside this repository. Run this at its root")
    _demand(str(relative), r"[\w.][\w@./-]*", "a path of letters, digits, dots, dashes and underscores")
    return relative


@dataclass(frozen=True, kw_only=True)
class Project:
    name: str
    repository: str
    address: str
    folder: Path = ROOT
    dockerfile: Path | None = None
    build_args: tuple[str, ...] = ()
    app: str | None = None
    workflows: tuple[str, ...] = ()
    command: str | None = None
    image: str | None = None
    gate: str | None = None
    activities_only: bool = False

    def __post_init__(self) -> None:
        _demand(self.name, r"[a-z]([-a-z0-9]{0,22}[a-z0-9])?", "a name of up to 24 of a-z, 0-9 and dashes")
        _demand(self.address, r"[a-zA-Z0-9.-]+:[0-9]+", "a host:port")
        _demand(self.app, _MODULE + r":\w+", "MODULE:ATTR")
        _demand(self.image, r"\w[\w.:/@-]*", "an image")
        _demand(self.command, _ONE_LINE, "a command on one line")
        for module in self.workflows:
            _demand(module, _MODULE, "a module")
        for argument in self.build_args:
            _demand(argument, rf"\w+=({_ONE_LINE})?", "NAME=VALUE")
        if self.name in _TAKEN_NAMES:
            raise PinwatchError(f"manifests/{self.name} is part of the kit; choose another name")
        if ImageReference.parse(self.repository).tag or not ImageReference(self.repository, "v1").well_formed:
            raise PinwatchError(
                f"{self.repository!r} is not an image repository, such as registry.example.com/shop"
            )

    @property
    def modules(self) -> tuple[str, ...]:
        """None, for a worker that is replayed as it is."""
        return (self.app.partition(":")[0],) if self.app else self.workflows

    @property
    def histories(self) -> Path | None:
        return None if self.activities_only else self.folder / "histories"

    @property
    def pipeline(self) -> Path:
        return Path(f".github/workflows/{self.name}-worker.yaml")

    @property
    def entrypoint(self) -> list[str]:
        """Empty if the image's own will do."""
        try:
            run = ["python", "-m", "pinwatch_worker", "run", self.app] if self.app else []
            return shlex.split(self.command or "") or run
        except ValueError as error:
            raise PinwatchError(f"--command: {error}") from error


def _demand(value: str | None, pattern: str, wanted: str) -> None:
    if value is not None and not re.fullmatch(pattern, value, re.ASCII):
        raise PinwatchError(f"{value!r} is not {wanted}")
