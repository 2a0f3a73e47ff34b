"""Programs that pinwatch runs, such as Helm: from PATH, or else from conda-forge into the user's cache."""

import asyncio
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
lazy import rattler

from pinwatch_worker.errors import PinwatchError

_KUBERNETES_SERVER = "kubernetes-server==1.34.3"
PACKAGES = {
    "actionlint": "actionlint==1.7.12",
    "crane": "crane==0.21.6",
    "etcd": "etcd==3.4.16",
    "go": "go-nocgo==1.26.3",
    "helm": "kubernetes-helm==4.2.0",
    "kube-apiserver": _KUBERNETES_SERVER,
    "kube-controller-manager": _KUBERNETES_SERVER,
    "kube-scheduler": _KUBERNETES_SERVER,
    "kubectl": "kubernetes-client==1.34.3",
    "kubelet": _KUBERNETES_SERVER,
    "kustomize": "kustomize==5.8.1",
    "node": "nodejs==26.10.0",
    "postgres": "postgresql==18.6",
    "temporal": "temporalio-cli==1.7.0",
}


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pinwatch"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def tool(name: str) -> Path:
    if found := shutil.which(name):
        return Path(found)
    return fetched(PACKAGES[name]) / "bin" / name


def fetched(package: str) -> Path:
    """The folder in which that conda-forge package is installed."""
    cache = cache_folder()
    prefix = cache / package.replace("==", "-")
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            print(f"Fetching {package} from conda-forge into {cache}", file=sys.stderr)
            # On a thread of its own, because the caller may already be inside an event loop.
            with ThreadPoolExecutor(1) as pool:
                pool.submit(asyncio.run, _install(package, prefix)).result()
            complete.touch()
    return prefix


async def _install(package: str, prefix: Path) -> None:
    try:
        records = await rattler.solve(
            ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, target_prefix=prefix, show_progress=False)
    except Exception as error:
        raise PinwatchError(f"cannot fetch {package}; put the program on PATH instead: {error}") from error
