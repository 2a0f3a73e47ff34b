"""A real etcd and kube-apiserver on loopback, with RBAC and an audit log. No controllers and no node."""

import json
import os
import re
import secrets
import subprocess
import uuid
from pathlib import Path

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pinwatch.local.processes import Process, free_port
from pinwatch_core.programs import tool
from tests.support import ROOT

UPSTREAM_CRDS = os.environ.get("PINWATCH_UPSTREAM_CRDS")
MINIMAL_KINDS = {
    "temporal.io/v1alpha1": [
        "WorkerDeployment",
        "Connection",
        "WorkerResourceTemplate",
        "TemporalWorkerDeployment",
        "TemporalConnection",
    ],
    "argoproj.io/v1alpha1": ["Application", "ApplicationSet", "AppProject"],
    "monitoring.coreos.com/v1": ["PodMonitor", "PrometheusRule", "ServiceMonitor"],
}
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}],
}


def minimal_crd(api_version, kind, scope="Namespaced"):
    group, version = api_version.split("/")
    plural = kind.lower() + "s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    served = {
        "name": version,
        "served": True,
        "storage": True,
        "schema": schema,
        "subresources": {"status": {}},
    }
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "scope": scope,
            "names": {"kind": kind, "plural": plural},
            "versions": [served],
        },
    }


def _group_of(crd):
    return re.search(r"^  group: (\S+)", crd.read_text(), re.MULTILINE)[1]


class Cluster:
    def __init__(self, folder, *, apiserver_flags=(), bare=False):
        self.folder = Path(folder)
        self.port = free_port()
        self.etcd_url = f"http://127.0.0.1:{free_port()}"
        self.apiserver_flags = apiserver_flags
        self.bare = bare  # No CRDs.
        self.etcd = self.apiserver = None

    async def __aenter__(self):
        token = secrets.token_hex(16)
        key = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
        (self.folder / "sa.key").write_bytes(key)
        (self.folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
        (self.folder / "audit-policy.yaml").write_text(json.dumps(AUDIT_POLICY))
        self.kubeconfig = self.write_kubeconfig("admin", token)
        peer = f"http://127.0.0.1:{free_port()}"
        flags = {
            "data-dir": "etcd",
            "listen-client-urls": self.etcd_url,
            "advertise-client-urls": self.etcd_url,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
        }
        self.etcd = self._start("etcd", flags)
        try:
            await self.start_apiserver()
            if not self.bare:
                self.kubectl("apply", "--server-side", "-f", ROOT / "charts/pinwatch-operator/crds")
                # Not Argo CD's, which would triple the cost of starting.
                await self.install_crds("temporal.io", "monitoring.coreos.com")
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_):
        for process in (self.apiserver, self.etcd):
            if process:
                process.kill()

    def _start(self, program, flags, *extra):
        command = [tool(program), *(f"--{name}={value}" for name, value in flags.items()), *extra]
        return Process(command, self.folder / f"{program}.log", env={"GOGC": "300"}, cwd=self.folder)

    async def start_apiserver(self):
        flags = {
            "etcd-servers": self.etcd_url,
            "cert-dir": "certs",
            "secure-port": self.port,
            "bind-address": "127.0.0.1",
            "advertise-address": "127.0.0.1",
            "endpoint-reconciler-type": "none",
            "service-cluster-ip-range": "127.1.0.0/24",
            "authorization-mode": "RBAC",
            "token-auth-file": "tokens.csv",
            "service-account-issuer": f"https://127.0.0.1:{self.port}",
            "service-account-key-file": "sa.key",
            "service-account-signing-key-file": "sa.key",
            "audit-policy-file": "audit-policy.yaml",
            "audit-log-path": "audit.log",
        }
        self.apiserver = self._start("kube-apiserver", flags, *self.apiserver_flags)
        await self.apiserver.wait_for(
            lambda: self.kubectl("get", "--raw", "/readyz", check=False) == "ok",
            "the API server",
            seconds=120,
        )

    async def install_crds(self, *groups):
        """The real ones of these API groups, if they are at hand."""
        if UPSTREAM_CRDS:
            files = (file for file in Path(UPSTREAM_CRDS).rglob("*.yaml") if _group_of(file) in groups)
            self.kubectl("apply", "--server-side", *(f"--filename={file}" for file in files))
        else:
            wanted = (api for api in MINIMAL_KINDS if api.partition("/")[0] in groups)
            self.apply(*(minimal_crd(api, kind) for api in wanted for kind in MINIMAL_KINDS[api]))
        await self.crds_served()

    async def crds_served(self):
        # `kubectl wait` fails, instead of waiting, on a CRD so new that its conditions are still null.
        # Clients also need discovery to list the kind, which follows the Established condition.
        wanted = set(self.kubectl("get", "crd", "-o", "jsonpath={.items[*].metadata.name}").split())
        await self.apiserver.wait_for(
            lambda: wanted <= set(self.kubectl("api-resources", "-o", "name", check=False).split()),
            "the CRDs to be served",
            seconds=90,
        )

    def write_kubeconfig(self, name, token, namespace="default"):
        server = {
            "server": f"https://127.0.0.1:{self.port}",
            "certificate-authority": str(self.folder / "certs" / "apiserver.crt"),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "local",
            "clusters": [{"name": "local", "cluster": server}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [
                {"name": "local", "context": {"cluster": "local", "user": name, "namespace": namespace}}
            ],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def kubeconfig_for(self, namespace, service_account):
        token = self.kubectl("create", "token", service_account, "-n", namespace, "--duration=3h").strip()
        return self.write_kubeconfig(f"{namespace}-{service_account}", token, namespace)

    def kubectl(self, *arguments, stdin=None, check=True):
        command = [tool("kubectl"), "--kubeconfig", self.kubeconfig, "--cache-dir", self.folder / "cache"]
        done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout

    def apply(self, *objects):
        # The server refuses unknown fields by itself; kubectl's own check would first download every schema.
        self.kubectl(
            "apply",
            "--server-side",
            "--force-conflicts",
            "--validate=false",
            "-f",
            "-",
            stdin=yaml.safe_dump_all(objects),
        )

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))

    def set_status(self, kind, namespace, name, status):
        patch = json.dumps({"status": status})
        self.kubectl(
            "patch", kind, name, "-n", namespace, "--subresource=status", "--type=merge", "-p", patch
        )

    def new_namespace(self):
        name = f"team-{uuid.uuid4().hex[:6]}"
        # With no controller-manager nobody creates the default ServiceAccount, and Pods need it.
        self.apply(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}},
            {
                "apiVersion": "v1",
                "kind": "ServiceAccount",
                "metadata": {"name": "default", "namespace": name},
            },
        )
        return name

    def audit_events(self, username):
        events = map(json.loads, (self.folder / "audit.log").read_text().splitlines())
        return [event for event in events if event["user"]["username"] == username]
