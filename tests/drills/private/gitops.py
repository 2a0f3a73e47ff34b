"""A git server with the shipped charts and manifests, and a registry with the controller's charts and image.

The manifests are changed only where they name a host, or need cert-manager, the Prometheus Operator or an
image that the stack does not have.
"""

import base64
import contextlib
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import yaml

from pinwatch.local.processes import Process, free_port
from pinwatch_core.programs import tool
from tests.drills.repository import APPLICATIONS, Repository
from tests.support import ROOT
from tests.support.cli import pinwatch

GIT_PLACEHOLDER = "https://git.example.com/your-org/your-repository.git"
CHART_REGISTRY = "registry-1.docker.io"
CONTROLLER = "temporal-worker-controller"


def run(*words, **options):
    return subprocess.run(words, check=True, capture_output=True, **options)


@contextlib.asynccontextmanager
async def git_server(folder):
    """Yields the URLs of two empty repositories: the platform's, and a team's."""
    names = ("gitops.git", "team.git")
    for name in names:
        run("git", "init", "--bare", "--initial-branch=main", folder / "git" / name)
    port = free_port()
    flags = ["--export-all", "--enable=receive-pack", "--listen=127.0.0.1", f"--port={port}", "--verbose"]
    with Process(["git", "daemon", *flags, f"--base-path={folder}/git"], folder / "git.log") as daemon:
        await daemon.wait_for(lambda: "Ready" in daemon.output, "the git server")
        yield [f"git://127.0.0.1:{port}/{name}" for name in names]


def first_commit(stage, registry, base_image, folder):
    repository = Repository(stage.git_url, folder / "first-commit")
    for part in ("charts", "manifests"):
        shutil.copytree(ROOT / part, repository.folder / part)
    for file in repository.folder.glob("manifests/argocd/**/*.yaml"):
        file.write_text(
            file.read_text().replace(GIT_PLACEHOLDER, stage.git_url).replace(CHART_REGISTRY, registry)
        )
    # Each drill makes its own Application from the staging one.
    (repository.folder / APPLICATIONS / "renewal-production.yaml").unlink()
    repository.git("add", ".")
    repository.git("mv", f"{APPLICATIONS}/renewal-staging.yaml", "manifests/argocd/optional")

    (project,) = repository.read("manifests/argocd/project.yaml")
    project["spec"]["destinations"].append(
        {"server": "https://kubernetes.default.svc", "namespace": "drill-*"}
    )
    repository.write("manifests/argocd/project.yaml", project)

    (values,) = repository.read(operator := "manifests/operator/values.yaml")
    repository.write(
        operator, values | {part: {"enabled": False} for part in ("podMonitor", "prometheusRule")}
    )
    assert pinwatch("bump", operator, stage.operator_image, cwd=repository.folder).code == 0

    (application,) = repository.read(f"{APPLICATIONS}/controller.yaml")
    chart = application["spec"]["sources"][1]
    _publish_charts(stage, registry, chart["targetRevision"], folder)
    secret = _webhook_certificate(folder)
    chart["helm"]["valuesObject"] |= {
        "image": _controller_image(registry, base_image, folder),
        "certmanager": {"enabled": False, "caBundle": secret["data"]["tls.crt"]},
        "metrics": {"disableAuth": True},  # No kube-rbac-proxy.
    }
    repository.write(f"{APPLICATIONS}/controller.yaml", application)
    repository.write("manifests/controller/certificate.yaml", secret)
    repository.push("Add the platform")


def _publish_charts(stage, registry, version, folder):
    for name in (CONTROLLER, f"{CONTROLLER}-crds"):
        chart = shutil.copytree(Path(os.environ["WORKER_CONTROLLER_SOURCE"]) / "helm" / name, folder / name)
        description = yaml.safe_load((chart / "Chart.yaml").read_text())
        description.pop("dependencies", None)  # cert-manager, which is off.
        (chart / "Chart.yaml").write_text(yaml.safe_dump(description))
        run(tool("helm"), "package", chart, "--version", version, cwd=folder)
        run(
            tool("helm"),
            "push",
            f"{name}-{version}.tgz",
            f"oci://{registry}/temporalio",
            "--plain-http",
            cwd=folder,
        )
    settings = {
        "type": "helm",
        "url": f"{registry}/temporalio",
        "enableOCI": "true",
        "insecureOCIForceHttp": "true",
    }
    metadata = {
        "name": "charts",
        "namespace": "argocd",
        "labels": {"argocd.argoproj.io/secret-type": "repository"},
    }
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": settings}
    stage.kubectl("apply", "-f", "-", stdin=yaml.safe_dump(secret))


def _controller_image(registry, base_image, folder):
    with tarfile.open(layer := folder / "controller.tar", "w", dereference=True) as archive:
        archive.add(shutil.which(os.environ["WORKER_CONTROLLER_BIN"]), "manager")
    changes = ["--append", layer, "--entrypoint=/manager", "--user=65532"]
    run(tool("crane"), "mutate", base_image, *changes, "--tag", f"{registry}/{CONTROLLER}:drills")
    layer.unlink()
    return {"repository": f"{registry}/{CONTROLLER}", "tag": "drills"}


def _webhook_certificate(folder):
    names = f"subjectAltName=DNS:{CONTROLLER}-webhook-service.{CONTROLLER}.svc"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=webhook -keyout tls.key -out tls.crt"
    run(*request.split(), "-addext", names, cwd=folder)
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "webhook-server-cert", "namespace": CONTROLLER},
        "data": {
            name: base64.b64encode((folder / name).read_bytes()).decode() for name in ("tls.crt", "tls.key")
        },
    }
