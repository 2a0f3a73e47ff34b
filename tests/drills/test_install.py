"""The first install, by the commands of docs/adopting.md, with a worker already in Git."""

import json

from tests.drills.application import Application
from tests.drills.waiting import until

CONTROLLER = "temporal-worker-controller"


async def test_00_the_root_installs_each_part_before_what_needs_it(stage, worker):
    await worker.stage_values(image=worker.image("v1"))
    commit = worker.repository.push("Add a worker")
    argocd = worker.repository.folder / "manifests/argocd"
    for settings in ("health", "notifications"):
        stage.kubectl("apply", "--server-side", "--field-manager", "pinwatch", "-k", argocd / settings)
    stage.kubectl("apply", "-f", argocd / "project.yaml", "-f", argocd / "root.yaml")

    # Argo CD does not notice a CRD becoming established until it next looks, which may take three minutes.
    crds = Application(stage, f"{CONTROLLER}-crds")
    await until(lambda: crds.live() and (crds.health() == "Healthy" or crds.refresh()), "the CRDs")
    await worker.root.has_synced(worker.repository, commit, seconds=600)
    await worker.application.has_synced(worker.repository, commit)
    build = await worker.target_is("Current")
    await worker.shows("Healthy", f"{build} Current")
    await Application(stage, "pinwatch-operator").shows("Healthy")
    await worker.root.shows("Healthy")

    manager = json.loads(
        stage.kubectl("get", "deployment", f"{CONTROLLER}-manager", "-n", CONTROLLER, "-o", "json")
    )
    (available,) = (each for each in manager["status"]["conditions"] if each["type"] == "Available")
    assert available["lastTransitionTime"] <= worker.application.live()["metadata"]["creationTimestamp"]
    assert "vworkerdeployment" in stage.kubectl("get", "validatingwebhookconfigurations", "-o", "json")
