"""Real images with no remote registry: a Debian base, buildah with a private store, a loopback registry."""

import contextlib
import os
import shutil
import ssl
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from filelock import FileLock

from pinwatch.local.processes import Process, free_port
from pinwatch_core.programs import fetched, tool
from tests.support import ROOT, missing, system_program

BASE_IMAGE = "localhost/pinwatch-base:3.15-bookworm"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pinwatch" / "images"
TRUST_STORE = "etc/ssl/certs/ca-certificates.crt"
# For buildah and for any `pinwatch` command that starts it. The store outlives a run, and so do its layers.
BUILDAH_VARIABLES = {
    "BUILDAH_ISOLATION": "chroot",
    "CONTAINERS_STORAGE_CONF": str(CACHE / "storage.conf"),
    "CONTAINERS_REGISTRIES_CONF": str(CACHE / "registries.conf"),
}


def buildah(*arguments, check=True):
    done = subprocess.run(
        ["buildah", *map(str, arguments)], env=os.environ | BUILDAH_VARIABLES, capture_output=True, text=True
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done.stdout.strip()


def base_image():
    """Debian with Python, standing in for the official Python image. Built once into the user's cache."""
    system_program("buildah", "buildah")
    if os.geteuid():
        missing("root, for debootstrap and buildah")
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "lock"):
        (CACHE / "registries.conf").touch()
        if not (CACHE / "storage.conf").exists():
            (CACHE / "storage.conf").write_text(
                f'[storage]\ndriver = "overlay"\ngraphroot = "{CACHE}/store"\nrunroot = "{CACHE}/run"\n'
                '[storage.options.overlay]\nskip_mount_home = "true"\n'
            )
        if not buildah("images", "--quiet", BASE_IMAGE, check=False):
            with tempfile.TemporaryDirectory(dir=CACHE) as folder:
                _bootstrap(Path(folder) / "root")
    return BASE_IMAGE


def _bootstrap(root):
    debootstrap = system_program("debootstrap", "debootstrap")
    subprocess.run(
        [
            "unshare",
            "--mount",
            debootstrap,
            "--variant=minbase",
            "--foreign",  # Only unpacks the essentials. Configuring them is most of the time, and not needed.
            "bookworm",
            root,
        ],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    for bulky in ("debootstrap", "var/cache/apt", "var/lib/apt/lists", "usr/share/doc", "usr/share/locale"):
        shutil.rmtree(root / bulky)
    if (root / "proc").is_symlink():  # As debootstrap leaves it inside a container.
        (root / "proc").unlink()
    for name in ("passwd", "group"):
        shutil.copy(root / f"usr/share/base-passwd/{name}.master", root / "etc" / name)
    (root / TRUST_STORE).parent.mkdir(parents=True, exist_ok=True)
    unused = shutil.ignore_patterns("conda-meta", "include", "man", "terminfo", "*.a")
    shutil.copytree(
        fetched("python==3.15.1"), root / "usr/local", symlinks=True, ignore=unused, dirs_exist_ok=True
    )
    # pip inside a build must trust whatever this machine trusts.
    shutil.copy(ssl.get_default_verify_paths().cafile or f"/{TRUST_STORE}", root / TRUST_STORE)
    (root / "etc/pip.conf").write_text(f"[global]\ncert = /{TRUST_STORE}\ntimeout = 180\n")
    container = buildah("from", "scratch")
    buildah("add", container, root, "/")
    buildah(
        "config",
        "--env",
        "PATH=/usr/local/bin:/usr/bin:/bin",
        "--env",
        f"SSL_CERT_FILE=/{TRUST_STORE}",
        container,
    )
    buildah("commit", "--rm", container, BASE_IMAGE)


def build(name, dockerfile, context, base=None):
    image = f"localhost/{name}"
    base = f"BASE_IMAGE={base or base_image()}"
    buildah("bud", "--layers", "--pull-never", "--build-arg", base, "-f", dockerfile, "-t", image, context)
    return image


def worker_image():
    return build("pinwatch-worker:test", ROOT / "worker/Dockerfile", ROOT / "worker")


def operator_image():
    return build("pinwatch-operator:test", ROOT / "operator/Dockerfile", ROOT)


@contextlib.contextmanager
def container_of(image):
    container = buildah("from", "--pull-never", image)
    try:
        yield container
    finally:
        buildah("rm", container)


def push(image, destination):
    """Returns `destination@digest`."""
    with tempfile.NamedTemporaryFile("r") as digest:
        buildah("push", "--tls-verify=false", "--digestfile", digest.name, image, f"docker://{destination}")
        return f"{destination}@{Path(digest.name).read_text()}"


@contextlib.asynccontextmanager
async def registry(folder):
    """An empty registry in memory. Yields its host:port."""
    address = f"127.0.0.1:{free_port()}"

    def answers():
        with contextlib.suppress(OSError), urllib.request.urlopen(f"http://{address}/v2/"):
            return True

    with Process(
        [tool("crane"), "registry", "serve", "--address", address], folder / "registry.log"
    ) as server:
        await server.wait_for(answers, "the registry")
        yield address


def crane(*arguments):
    return subprocess.run([tool("crane"), *arguments], capture_output=True, text=True).stdout.strip()
