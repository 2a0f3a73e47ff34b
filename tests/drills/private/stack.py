"""Build the images outside, where packages can be fetched; then start everything inside, and drill."""

import asyncio
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from pinwatch.local.temporal import FAST
from pinwatch_core.programs import tool
from pinwatch_core.text import shell
from tests.drills.private import argocd, gitops, isolation, node
from tests.drills.stage import DISPOSABLE_LABEL, STAGE_VARIABLE, Stage
from tests.support import images
from tests.support.limits import STOCK
from tests.support.postgres import postgres_server
from tests.support.real_temporal import RealTemporalServer
from tests.support.server import TemporalServer

# Stock polling and rate limits, so that "no false page" means something. Only drainage is noticed sooner.
TEMPORAL_SETTINGS = {**STOCK, **{name: value for name, value in FAST.items() if "Drainage" in name}}
SYSTEM_PACKAGES = {
    "buildah": "buildah",
    "containerd": "containerd",
    "debootstrap": "debootstrap",
    "ip": "iproute2",
    "openssl": "openssl",
    "redis-server": "redis-server",
    "runc": "runc",
    f"{node.CNI_PLUGINS}/ptp": "containernetworking-plugins",
}


def lacking():
    """What this machine still needs, in words."""
    for name, (variable, inside) in {
        "the Temporal Worker Controller": ("WORKER_CONTROLLER", "helm"),
        "Argo CD": ("ARGOCD", "manifests/install.yaml"),
    }.items():
        if not shutil.which(os.environ.get(f"{variable}_BIN", "")):
            yield f"{variable}_BIN: the path of {name}'s own binary"
        if not Path(os.environ.get(f"{variable}_SOURCE", os.devnull), inside).exists():
            yield f"{variable}_SOURCE: the checkout that it was built from, for its {inside}"
    if os.geteuid() or not isolation.hierarchies():
        yield "root on Linux with cgroup v1, for the private node"
    if packages := [package for program, package in SYSTEM_PACKAGES.items() if not shutil.which(program)]:
        yield f"the system packages {' '.join(packages)}"


def run(command):
    """Run `command` beside a new stack, with the stage's description in its environment."""
    for program in (*node.PROGRAMS, "crane", "helm", "kustomize", "postgres", "temporal"):
        tool(program)
    print("Building the images", file=sys.stderr)
    with images.container_of(images.base_image()) as container:
        images.buildah("config", "--entrypoint", '["sleep", "infinity"]', container)
        images.buildah("commit", container, "localhost/pinwatch-sandbox")
    built = [images.worker_image(), images.operator_image(), "localhost/pinwatch-sandbox"]
    folder = Path(tempfile.mkdtemp(prefix="pinwatch-drills-"))
    print(f"Starting the stack; its logs are in {folder}", file=sys.stderr)
    inside = [sys.executable, "-m", __name__, folder, *built, *command]
    try:
        return isolation.run_isolated(inside, os.environ | images.BUILDAH_VARIABLES)
    finally:
        for bulky in ("containerd", "etcd"):
            shutil.rmtree(folder / bulky, ignore_errors=True)


@contextlib.asynccontextmanager
async def temporal_for_pods(folder):
    """Yields its port, and a command that kills its database, which then starts again."""
    if "TEMPORAL_SERVER_BIN" in os.environ:
        server = RealTemporalServer(folder, TEMPORAL_SETTINGS, host="0.0.0.0")
    else:
        server = TemporalServer(folder, TEMPORAL_SETTINGS, persistent=True)
        server._command += ["--ip", "0.0.0.0"]
    pid_file = folder / "database.pid"

    async def keep_running(service, popen):
        while True:
            pid_file.write_text(str(popen().pid))
            while popen().poll() is None:
                await asyncio.sleep(0.5)
            await asyncio.sleep(15)  # As long as Kubernetes might take.
            await service.start()

    async with server:
        if isinstance(server, RealTemporalServer):
            keeping, signal = keep_running(server.postgres, lambda: server.postgres.popen), "QUIT"
        else:
            keeping, signal = keep_running(server, lambda: server.process.popen), "KILL"
        keeper = asyncio.create_task(keeping)
        yield server.address.rpartition(":")[2], f"kill -{signal} $(cat {shell(str(pid_file))})"
        keeper.cancel()


@contextlib.asynccontextmanager
async def postgres_for_pods():
    """The tests' PostgreSQL listens on loopback alone, which pods cannot reach, so it is relayed."""

    async def pour(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(OSError):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()

    async def relay(reader, writer):
        from_server, to_server = await asyncio.open_connection(url.hostname, url.port)
        await asyncio.gather(pour(reader, to_server), pour(from_server, writer))

    async with postgres_server() as server:
        url = urlsplit(server.new_database())
        with contextlib.closing(await asyncio.start_server(relay, isolation.ADDRESSES[0], url.port)):
            yield url.geturl().replace(url.hostname, isolation.ADDRESSES[0])


async def serve(folder, worker, operator, sandbox, *command):
    isolation.furnish(folder)
    async with images.registry(folder) as registry:
        worker = images.push(worker, f"{registry}/renewal-worker:base")
        operator = images.push(operator, f"{registry}/pinwatch-operator:base")
        images.push(sandbox, sandbox := f"{registry}/sandbox:base")
        async with (
            node.kubernetes(folder, sandbox) as cluster,
            temporal_for_pods(folder) as (port, kill_database),
            postgres_for_pods() as postgres_url,
            gitops.git_server(folder) as (git_url, team_git_url),
            argocd.argocd(cluster, folder),
            argocd.notifications(cluster, folder / "notifications.log"),
        ):
            cluster.kubectl("label", "namespace", "kube-system", f"{DISPOSABLE_LABEL}=true")
            stage = Stage(
                kubeconfig=str(cluster.kubeconfig),
                git_url=git_url,
                team_git_url=team_git_url,
                argocd_url=argocd.URL,
                temporal_address=f"{isolation.ADDRESSES[0]}:{port}",
                other_temporal_address=f"{isolation.ADDRESSES[1]}:{port}",
                repository=f"{registry}/drills",
                worker_image=worker,
                operator_image=operator,
                postgres_url=postgres_url,
                restart_database=kill_database,
                notifications=str(folder / "notifications.log"),
            )
            stage.save(folder / "stage.json")
            gitops.first_commit(stage, registry, sandbox, folder)
            (folder / "registries.conf").write_text(
                f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n'
            )
            variables = os.environ | {
                STAGE_VARIABLE: str(folder / "stage.json"),
                "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
                "PINWATCH_CONTAINER_ENGINE": "buildah",
            }
            return await (await asyncio.create_subprocess_exec(*command, env=variables)).wait()


if __name__ == "__main__":
    sys.exit(asyncio.run(serve(Path(sys.argv[1]), *sys.argv[2:])))
