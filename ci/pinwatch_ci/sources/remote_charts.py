"""pinwatch's worker chart, where an Application takes it from a registry or from another repository."""

import atexit
import functools
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from pinwatch_ci.sources import kit
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.sources.renderers import FindProgram, run_program
from pinwatch_ci.yaml_tree import BadFile

WORKER_CHART, OPERATOR_CHART = "versioned-worker", "pinwatch-operator"


def chart_name(source: Mapping[str, Any]) -> str:
    url = str(source.get("repoURL"))
    return PurePosixPath(
        str(source.get("chart") or (url if url.startswith("oci://") else source.get("path")))
    ).name


def worker_chart(source: Mapping[str, Any], program: FindProgram) -> Path:
    """The installed copy serves for its own version, so that only a change of version needs the network."""
    url, revision = str(source.get("repoURL")), str(source.get("targetRevision") or "HEAD")
    if revision.removeprefix("v") == kit.version() or (url, revision) == kit.installed_from():
        return kit.kit_path("charts") / WORKER_CHART
    is_packaged = source.get("chart") or url.startswith("oci://")
    try:
        if is_packaged:
            return _pulled(url, str(source.get("chart") or ""), revision, program("helm"))
        return _cloned(url, revision) / str(source["path"])
    except BadFile as error:
        raise BadFile(f"cannot fetch {WORKER_CHART} {revision} from {url}: {error}") from error


def _scratch() -> Path:
    folder = tempfile.mkdtemp(prefix="pinwatch-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@functools.cache
def _pulled(url: str, chart: str, version: str, helm: Path) -> Path:
    folder = _scratch()
    if url.startswith(("http://", "https://")):
        where = [f"--repo={url}", "--", chart]
    else:  # Argo CD writes a registry with no scheme.
        where = ["--", "/".join(filter(None, (f"oci://{url.removeprefix('oci://')}", chart)))]
    plain = ["--plain-http"] if ImageReference(f"{url.removeprefix('oci://')}/").on_loopback else []
    run_program(
        [helm, "pull", "--untar", f"--untardir={folder}", f"--version={version}", *plain, *where],
        failure="says",
    )
    return folder / WORKER_CHART


@functools.cache
def _cloned(url: str, revision: str) -> Path:
    git = ["git", "-C", folder := _scratch()]
    run_program([*git, "init", "--quiet"])
    run_program([*git, "fetch", "--quiet", "--depth=1", "--end-of-options", url, revision], failure="says")
    run_program([*git, "checkout", "--quiet", "FETCH_HEAD"])
    return folder
