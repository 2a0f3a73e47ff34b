"""`plan --kube` against a real API server, with statuses that the real controller wrote."""

import copy
import json

import pytest
import yaml

from tests.support import ROOT
from tests.support.cli import pinwatch


class Scene:
    """An observed WorkerDeployment, with a Deployment for its current build."""

    def __init__(self, cluster, folder, observed):
        self.cluster, self.folder = cluster, folder
        seen = json.loads((ROOT / f"tests/fixtures/observed/{observed}.json").read_text())
        self.namespace = cluster.new_namespace()
        metadata = {"name": "worker", "namespace": self.namespace}
        self.worker = {
            "apiVersion": seen["apiVersion"],
            "kind": seen["kind"],
            "metadata": metadata,
            "spec": seen["spec"],
        }
        cluster.apply(self.worker)
        for condition in seen["status"]["conditions"]:
            condition["observedGeneration"] = 1
        cluster.set_status("workerdeployment", self.namespace, "worker", seen["status"])

        template = self.with_image("shop:current")["spec"]["template"]
        template["spec"]["containers"][0]["env"].append({"name": "TEMPORAL_ADDRESS", "value": "t:1"})
        labels = {
            "temporal.io/deployment-name": "worker",
            "temporal.io/build-id": seen["status"]["currentVersion"]["buildID"],
        }
        template["metadata"]["labels"] |= labels
        self.child = {
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {**metadata, "labels": labels},
            "spec": {"selector": {"matchLabels": labels}, "template": template},
        }
        cluster.apply(self.child)

    def with_image(self, image):
        changed = copy.deepcopy(self.worker)
        changed["spec"]["template"]["spec"]["containers"][0]["image"] = image
        return changed

    def plan(self, old, new, *flags):
        for name, objects in (("old.yaml", old), ("new.yaml", new)):
            (self.folder / name).write_text(yaml.safe_dump_all(objects))
        env = {"KUBECONFIG": str(self.cluster.kubeconfig)}
        return pinwatch("plan", "old.yaml", "new.yaml", "--format", "json", *flags, env=env, cwd=self.folder)


@pytest.mark.parametrize(
    ("observed", "image", "warnings"),
    [
        ("current", "shop:next", []),
        ("ramping", "shop:next", ["RolloutUnderWay"]),
        ("ramping", "shop:current", ["RevertDuringRollout"]),
        ("gate-failed", "shop:next", []),
    ],
)
def test_a_release_during_a_rollout(cluster, tmp_path, observed, image, warnings):
    scene = Scene(cluster, tmp_path, observed)
    result = scene.plan([scene.worker], [scene.with_image(image)], "--kube")
    assert [finding["check"] for finding in result.json["findings"]] == warnings
    assert result.code == len(warnings)


def test_config_that_only_an_older_build_uses(cluster, tmp_path):
    scene = Scene(cluster, tmp_path, "ramping")
    scene.child["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"configMapRef": {"name": "old"}}]
    cluster.apply(scene.child)
    before = [scene.worker, {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "old"}}]
    assert scene.plan(before, [scene.worker]).code == 0
    assert scene.plan(before, [scene.worker], "--kube").json["changes"][0]["effect"] == "strands-work"


def test_the_wrong_cluster_is_not_called_fine(cluster, tmp_path):
    scene = Scene(cluster, tmp_path, "current")
    cluster.kubectl("delete", "workerdeployment", "worker", "-n", scene.namespace)
    assert scene.plan([scene.worker], [scene.with_image("shop:next")], "--kube").code == 2
