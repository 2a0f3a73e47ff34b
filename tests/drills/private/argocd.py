"""Argo CD's components as plain processes. Some listen on every interface, so only inside `isolation`."""

import contextlib
import os
import urllib.request
from pathlib import Path

import yaml
from aiohttp import web

from pinwatch.local.processes import Process, free_port
from pinwatch_core.programs import tool

URL = "http://127.0.0.1:8080"
REDIS, REPO_SERVER = "--redis=127.0.0.1:6379", "127.0.0.1:8081"
LOOPBACK = ("--address=127.0.0.1", "--metrics-address=127.0.0.1")
COMPONENTS = {
    "repo-server": (*LOOPBACK, REDIS),
    "application-controller": (REDIS, f"--repo-server={REPO_SERVER}"),
    "server": (*LOOPBACK, REDIS, f"--repo-server={REPO_SERVER}", "--insecure", "--disable-auth"),
    "notifications-controller": (f"--argocd-repo-server={REPO_SERVER}",),
}
FOLDERS = ("TLS_DATA_PATH", "SSH_DATA_PATH", "GPG_DATA_PATH", "GNUPGHOME", "PLUGINSOCKFILEPATH")
RUN_AS_PROCESSES = {"Deployment", "StatefulSet", "Service", "NetworkPolicy"}


@contextlib.asynccontextmanager
async def argocd(cluster, folder):
    """With its stock settings and rights."""
    source = Path(os.environ["ARGOCD_SOURCE"])
    objects = yaml.load_all((source / "manifests/install.yaml").read_bytes(), yaml.CSafeLoader)
    cluster.kubectl("create", "namespace", "argocd")
    kept = yaml.dump_all(
        (each for each in objects if each["kind"] not in RUN_AS_PROCESSES), Dumper=yaml.CSafeDumper
    )
    cluster.kubectl("apply", "--server-side", "--namespace=argocd", "-f", "-", stdin=kept)
    await cluster.crds_served()

    home = folder / "argocd"
    variables = {f"ARGOCD_{name}": str(home / name) for name in FOLDERS} | {"TMPDIR": str(home / "tmp")}
    for path in variables.values():
        Path(path).mkdir(parents=True, mode=0o700)
    programs = (source / "hack", tool("helm").parent, tool("kustomize").parent, os.environ["PATH"])
    variables |= {
        "HOME": str(home),
        "PATH": os.pathsep.join(map(str, programs)),
        "ARGOCD_FAKE_IN_CLUSTER": "true",
        "ARGOCD_GPG_ENABLED": "false",
    }

    def answers():
        with contextlib.suppress(OSError), urllib.request.urlopen(f"{URL}/healthz"):
            return True

    with contextlib.ExitStack() as running:
        redis = ["redis-server", "--bind", "127.0.0.1", "--save", "", "--appendonly", "no"]
        running.enter_context(Process(redis, folder / "redis.log"))
        started = {}
        for name, flags in COMPONENTS.items():
            own = {
                "ARGOCD_BINARY_NAME": f"argocd-{name}".replace("notifications-controller", "notifications"),
                "KUBECONFIG": str(cluster.kubeconfig_for("argocd", f"argocd-{name}")),
            }
            process = Process(
                [os.environ["ARGOCD_BIN"], *flags], folder / f"argocd-{name}.log", env=variables | own
            )
            started[name] = running.enter_context(process)
        await started["server"].wait_for(answers, "Argo CD", seconds=180)
        # Only the API server makes this project. The shipped manifests must do without it, as in core mode.
        cluster.kubectl("delete", "appproject", "default", "--namespace=argocd")
        yield


@contextlib.asynccontextmanager
async def notifications(cluster, file):
    """Subscribes every Application to the shipped trigger, and writes what is sent to a file."""

    async def receive(request):
        message = await request.text()
        with file.open("a") as log:
            log.write(message + "\n")
        return web.Response()

    file.touch()
    runner = web.ServerRunner(web.Server(receive))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    data = {
        "service.webhook.drills": f"url: http://127.0.0.1:{port}",
        "subscriptions": "[{recipients: [drills], triggers: [on-worker-trouble]}]",
    }
    patch = yaml.safe_dump({"data": data})
    cluster.kubectl("patch", "configmap", "argocd-notifications-cm", "--namespace=argocd", "-p", patch)
    try:
        yield
    finally:
        await runner.cleanup()
