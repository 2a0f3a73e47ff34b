"""Build the images outside, where packages can be fetched; then start everything inside, and drill."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from pinwatch.local.processes import Process
from pinwatch.local.temporal import FAST, TemporalServer
from pinwatch_core.programs import tool
from pinwatch_core.text import shell
from tests.drills.private import isolation, node
from tests.drills.stage import DISPOSABLE_LABEL, STAGE_VARIABLE, Stage
from tests.support import images
from tests.support.limits import STOCK
from tests.support.postgres import postgres_server

CONTROLLER_NAMESPACE = "temporal-worker-controller"
# Stock polling and rate limits, so that "no false page" means something. Only drainage is noticed sooner.
TEMPORAL_SETTINGS = {**STOCK, **{name: value for name, value in FAST.items() if "Drainage" in name}}
SYSTEM_PACKAGES = {
    "buildah": "buildah",
    "containerd": "containerd",
    "debootstrap": "debootstrap",
    "ip": "iproute2",
    "openssl": "openssl",
    "runc": "runc",
    f"{node.CNI_PLUGINS}/ptp": "containernetworking-plugins",
}


def lacking():
    """What this machine still needs, in words."""
    if not shutil.which(os.environ.get("WORKER_CONTROLLER_BIN", "")):
        yield "WORKER_CONTROLLER_BIN: the path of the Temporal Worker Controller's own binary"
    if not any(Path(os.environ.get("PINWATCH_UPSTREAM_CRDS", os.devnull)).rglob("*workerdeployments.yaml")):
        yield "PINWATCH_UPSTREAM_CRDS: a folder with that controller's CRDs"
    if os.geteuid() or not isolation.hierarchies():
        yield "root on Linux with cgroup v1, for the private node"
    if packages := [package for program, package in SYSTEM_PACKAGES.items() if not shutil.which(program)]:
        yield f"the system packages {' '.join(packages)}"


def run(command):
    """Run `command` beside a new stack, with the stage's description in its environment."""
    for program in (*node.PROGRAMS, "crane", "helm", "postgres", "temporal"):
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


class Controller:
    """The real controller, as a plain process. It listens on every interface, so only ever in here."""

    def __init__(self, cluster):
        self.folder = cluster.folder
        self.kubeconfig = cluster.kubeconfig
        certificates = self.folder / "k8s-webhook-server/serving-certs"
        certificates.mkdir(parents=True)
        request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=webhook -keyout tls.key -out tls.crt"
        subprocess.run(request.split(), cwd=certificates, check=True, capture_output=True)

    async def start(self):
        variables = {
            "KUBECONFIG": str(self.kubeconfig),
            "TMPDIR": str(self.folder),
            "POD_NAMESPACE": CONTROLLER_NAMESPACE,
            "CONTROLLER_IDENTITY": f"temporal-worker-controller/{CONTROLLER_NAMESPACE}",
        }
        command = [os.environ["WORKER_CONTROLLER_BIN"], "--metrics-bind-address=0"]
        self.process = Process(command, self.folder / "controller.log", env=variables)


async def keep_running(service, pid_file):
    """Start it again after a drill has killed it, as Kubernetes would."""
    while True:
        pid_file.write_text(str(service.process.popen.pid))
        while service.process.popen.poll() is None:
            await asyncio.sleep(0.5)
        await asyncio.sleep(15)
        await service.start()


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
        images.push(sandbox, f"{registry}/sandbox:base")
        temporal = TemporalServer(folder, TEMPORAL_SETTINGS, persistent=True)
        temporal._command += ["--ip", "0.0.0.0"]
        async with (
            node.kubernetes(folder, f"{registry}/sandbox:base") as cluster,
            temporal,
            postgres_for_pods() as postgres_url,
        ):
            cluster.kubectl("label", "namespace", "kube-system", f"{DISPOSABLE_LABEL}=true")
            cluster.kubectl("create", "namespace", CONTROLLER_NAMESPACE)
            controller = Controller(cluster)
            await controller.start()
            services = {folder / "controller.pid": controller, folder / "temporal.pid": temporal}
            keepers = [asyncio.create_task(keep_running(s, path)) for path, s in services.items()]
            kill_controller, kill_temporal = (f"kill -KILL $(cat {shell(str(path))})" for path in services)
            kubectl = shell(str(tool("kubectl")), f"--kubeconfig={cluster.kubeconfig}")
            port = temporal.address.rpartition(":")[2]
            Stage(
                kubeconfig=str(cluster.kubeconfig),
                temporal_address=f"{isolation.ADDRESSES[0]}:{port}",
                other_temporal_address=f"{isolation.ADDRESSES[1]}:{port}",
                repository=f"{registry}/drills",
                worker_image=worker,
                operator_image=operator,
                postgres_url=postgres_url,
                controller_namespace=CONTROLLER_NAMESPACE,
                recreate_controller=f"{kubectl} delete namespace {CONTROLLER_NAMESPACE} && "
                f"{kubectl} create namespace {CONTROLLER_NAMESPACE} && {kill_controller}",
                restart_database=kill_temporal,
            ).save(folder / "stage.json")
            (folder / "registries.conf").write_text(
                f'[[registry]]\nlocation = "{registry}"\ninsecure = true\n'
            )
            variables = os.environ | {
                STAGE_VARIABLE: str(folder / "stage.json"),
                "CONTAINERS_REGISTRIES_CONF": str(folder / "registries.conf"),
                "PINWATCH_CONTAINER_ENGINE": "buildah",
            }
            code = await (await asyncio.create_subprocess_exec(*command, env=variables)).wait()
            for keeper in keepers:
                keeper.cancel()
            return code


if __name__ == "__main__":
    sys.exit(asyncio.run(serve(Path(sys.argv[1]), *sys.argv[2:])))
