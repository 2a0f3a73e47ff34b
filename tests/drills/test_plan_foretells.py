"""Make one change at a time, and compare what the controller does with what `pinwatch plan` said."""

import copy

from tests.drills.waiting import until
from tests.support.helm import of_kind

SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}, "data": {"rate": "1"}}
MOUNTED = {
    "volumes": [{"name": "settings", "configMap": {"name": "settings"}}],
    "volumeMounts": [{"name": "settings", "mountPath": "/settings"}],
}


class Experiment:
    def __init__(self, worker, objects):
        self.worker, self.objects = worker, objects

    async def versions(self):
        children = await self.worker.children()
        return {child["metadata"]["name"]: child["spec"] for child in children}

    async def sync(self):
        await self.worker.application.has_synced(self.worker.repository, await self.worker.push())

    async def change(self, edit):
        """Commits the edit, or the bump to an image, and returns the effects that plan foretold."""
        worker, old = self.worker, copy.deepcopy(self.objects)
        if isinstance(edit, str):
            await worker.bump(edit)
            self.objects = worker.repository.read(worker.file)
        else:
            edit(Parts(self.objects))
            worker.repository.write(worker.file, *self.objects)
        plan = await worker.plan(old, self.objects, "--kube")
        await self.sync()
        return [change["effect"] for change in plan["changes"]]

    async def expect(self, effect, edit):
        before = await self.versions()
        assert await self.change(edit) == [effect]
        await self.worker.target_is("Current")

        async def happened():
            return _effect(before, await self.versions()) == ("none" if effect == "config-only" else effect)

        await until(happened, f"the effect to be {effect}", 60)
        await self.worker.shows("Healthy")


class Parts:
    def __init__(self, objects):
        (self.spec,), (self.connection,) = (
            [found["spec"] for found in of_kind(objects, kind)] for kind in ("WorkerDeployment", "Connection")
        )
        self.pod = self.spec["template"]["spec"]
        self.container = self.pod["containers"][0]
        self.settings = of_kind(objects, "ConfigMap")[0]["data"]


def _effect(before, after):
    if after.keys() - before.keys():
        return "new-version"
    if any(after[name]["template"] != before[name]["template"] for name in before):
        return "restart-in-place"
    grown = any(after[name]["replicas"] > before[name]["replicas"] for name in before)
    return "scale" if grown else "none"


def respell(parts):
    parts.container["resources"]["requests"] |= {"cpu": "0.01", "memory": "262144Ki"}
    parts.container |= {"tty": False, "workingDir": "", "envFrom": []}
    parts.container["livenessProbe"]["initialDelaySeconds"] = 0
    del parts.container["ports"][0]["protocol"]
    parts.spec["template"]["metadata"]["annotations"] = {}
    parts.spec["sunset"]["deleteDelay"] = "48h"


async def test_08_plan_foretells_each_change(stage, worker, pager, new_temporal_namespace):
    # Drained versions lose their pods at once, which keeps the drill small.
    objects = worker.render(image=worker.image("v1"), sunset={"scaledownDelay": "0s"}, **MOUNTED)
    experiment = Experiment(worker, [copy.deepcopy(SETTINGS), *objects])
    worker.declare(plain=True)
    worker.repository.write(worker.file, *experiment.objects)
    await experiment.sync()
    first = await worker.target_is("Current")
    await worker.pinned_run()
    expect = experiment.expect

    await expect("none", respell)
    await expect("new-version", worker.image("v2"))
    await expect("config-only", lambda parts: parts.settings.update(rate="2"))
    await expect("new-version", lambda parts: parts.container["env"].append({"name": "A", "value": "1"}))
    await expect("new-version", lambda parts: parts.container["resources"]["limits"].update(memory="600Mi"))
    await expect(
        "new-version", lambda parts: parts.container["resources"]["requests"].update(memory="268435456")
    )
    await expect("new-version", lambda parts: parts.pod.update(shareProcessNamespace=False))
    old_pod = await worker.deployment_of(first)
    await until(
        lambda: worker.kubectl("exec", old_pod, "--", "cat", "/settings/rate") == "2",
        "the old build to see it",
    )

    await expect(
        "restart-in-place", lambda parts: parts.connection.update(hostPort=stage.other_temporal_address)
    )
    assert stage.other_temporal_address in worker.kubectl("get", old_pod, "-o", "json")
    await expect("new-version", lambda parts: parts.spec["workerOptions"].update(unsafeCustomBuildID="fixed"))
    await expect("restart-in-place", lambda parts: parts.container["env"].append({"name": "B", "value": "1"}))
    await expect("scale", lambda parts: parts.spec.update(replicas=2))
    assert await pager.pages() == []

    elsewhere = (await new_temporal_namespace()).namespace
    moved = await experiment.change(
        lambda parts: parts.spec["workerOptions"].update(temporalNamespace=elsewhere)
    )
    assert moved == ["strands-work"]
    await worker.target_is("NotRegistered")
    await pager.pages()  # Time enough to have recovered, if it were going to.
    assert (await worker.live())["status"]["targetVersion"]["status"] == "NotRegistered"
    await worker.shows("Progressing", record_as="namespace-changed")
    await experiment.change(lambda parts: parts.spec["workerOptions"].update(unsafeCustomBuildID="moved"))
    await worker.pods_gone(first)
    await pager.reports("OrphanedPinnedWorkflows", build_id=first)
    await worker.shows("Degraded", "OrphanedPinnedWorkflows", seconds=30)
