"""What an installed pinwatch carries of its own repository, and where that repository is."""

import contextlib
import functools
import importlib.metadata
import json
import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from pinwatch_ci.git import GitError, git
from pinwatch_worker.errors import PinwatchError

EXAMPLE_HOME = "https://git.example.com/your-org/pinwatch.git"
_KIT = Path(__file__).parents[1] / "templates" / "kit"


def kit_path(name: str) -> Path:
    if not (_KIT / "charts").is_dir():
        raise PinwatchError(
            f"this installation lacks {_KIT / 'charts'}. Install pinwatch from a checkout with symbolic links"
        )
    return _KIT / name


def version() -> str:
    return importlib.metadata.version("pinwatch")


def remote_of(checkout: Path) -> str | None:
    """Its origin without credentials, if other machines can reach it."""
    try:
        url = git(checkout, "config", "remote.origin.url")
    except GitError:
        return None
    url = re.sub(r"^(https?://)[^/]*@", r"\1", url)
    return url if re.match(r"(https?|ssh|git)://|[\w.-]+@[\w.-]+:", url) else None


@functools.cache
def installed_from() -> tuple[str, str] | None:
    """This very pinwatch's git URL, and its tag or commit. By its bare name, pip could find anything."""
    origin = json.loads(importlib.metadata.distribution("pinwatch").read_text("direct_url.json") or "{}")
    url = urlsplit(origin.get("url", ""))
    if "vcs_info" in origin and url.scheme != "file":
        asked = origin["vcs_info"].get("requested_revision")
        return origin["url"], asked if asked == f"v{version()}" else origin["vcs_info"]["commit_id"]
    checkout = Path(url2pathname(url.path))
    if "dir_info" in origin and (checkout / ".git").exists() and (remote := remote_of(checkout)):
        with contextlib.suppress(GitError):
            if git(checkout, "branch", "--remotes", "--contains", "HEAD", "--list", "origin/*"):
                return re.sub(r"^([\w.-]+@[\w.-]+):", r"ssh://\1/", remote), git(
                    checkout, "rev-parse", "HEAD"
                )
    return None
