"""A whole one-node Kubernetes, with pod networking. For use inside `isolation` only."""

import contextlib
import json

from pinwatch.local.processes import Process
from pinwatch_core.programs import tool
from tests.support.cluster import Cluster

CNI_PLUGINS = "/usr/lib/cni"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubelet", "kubectl")
POD_NETWORK = {
    "cniVersion": "0.4.0",
    "name": "pods",
    "plugins": [
        {
            "type": "ptp",
            "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
        }
    ],
}
CONTAINERD = """
version = 2
root = "{folder}/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{sandbox_image}"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "{plugins}", conf_dir = "{folder}/cni" }}
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "address": "127.0.0.1",
    "authentication": {"anonymous": {"enabled": True}, "webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "evictionHard": {"memory.available": "50Mi"},
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "protectKernelDefaults": True,
    "volumePluginDir": "/var/lib/volume-plugins",
}


@contextlib.asynccontextmanager
async def kubernetes(folder, sandbox_image):
    cluster = Cluster(
        folder,
        apiserver_flags=[
            "--bind-address=0.0.0.0",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--kubelet-preferred-address-types=InternalIP",
            "--enable-aggregator-routing=true",  # Webhooks are called at their pods, as no Service is routed.
        ],
        bare=True,
    )
    cluster.port = 443
    (folder / "cni").mkdir()
    (folder / "cni/pods.conflist").write_text(json.dumps(POD_NETWORK))
    (folder / "containerd.toml").write_text(
        CONTAINERD.format(folder=folder, sandbox_image=sandbox_image, plugins=CNI_PLUGINS)
    )
    (folder / "kubelet.json").write_text(json.dumps(KUBELET))
    async with cluster, contextlib.AsyncExitStack() as running:

        def start(name, *flags):
            program = tool(name) if name in PROGRAMS else name
            return running.enter_context(Process([program, *flags], folder / f"{name}.log", cwd=folder))

        login = f"--kubeconfig={cluster.kubeconfig}"
        alone = [login, "--secure-port=0", "--leader-elect=false"]
        containerd = start("containerd", "--config=containerd.toml")
        start("kube-scheduler", *alone)
        start(
            "kube-controller-manager",
            *alone,
            "--flex-volume-plugin-dir=flex",
            "--service-account-private-key-file=sa.key",
            "--root-ca-file=certs/apiserver.crt",
        )
        await containerd.wait_for(lambda: "successfully booted" in containerd.output, "containerd")
        kubelet = start("kubelet", login, "--config=kubelet.json", "--hostname-override=127.0.0.1")
        await kubelet.wait_for(lambda: " Ready " in cluster.kubectl("get", "nodes"), "the node", seconds=180)
        yield cluster
