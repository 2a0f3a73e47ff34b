"""One worker under drill, released as a team releases one: `pinwatch bump`, commit, push, and Argo CD."""

import asyncio
import json
import os
import shlex
import subprocess
import tarfile
import uuid
from datetime import timedelta
from pathlib import Path

import yaml
from temporalio.client import Schedule, ScheduleActionStartWorkflow, ScheduleIntervalSpec, ScheduleSpec

from pinwatch.local.processes import isolated_environment
from pinwatch_core.manifests import BUILD_LABEL, NAME_LABEL
from pinwatch_core.programs import tool
from tests.drills.application import ROOT_APPLICATION, Application
from tests.drills.repository import APPLICATIONS, Repository
from tests.drills.waiting import PATIENCE, until
from tests.support import ROOT, helm
from tests.support.cli import pinwatch_async

APP = Path(__file__).parent / "app" / "drill_app.py"
SHORTEST_RAMP = {"strategy": "Progressive", "steps": [{"rampPercentage": 50, "pauseDuration": "30s"}]}
ENDLESS_RAMP = {"strategy": "Progressive", "steps": [{"rampPercentage": 50, "pauseDuration": "1h"}]}


class DrillWorker:
    def __init__(self, stage, kube, client, folder):
        self.stage, self.kube, self.client, self.folder = stage, kube, client, folder
        self.namespace = client.namespace
        self.name = "worker"
        self.deployment = f"{self.namespace}/{self.name}"
        self.repository = Repository(stage.git_url, folder / "gitops")
        self.application = Application(stage, self.namespace)
        self.root = Application(stage, ROOT_APPLICATION)
        self.application_file = f"{APPLICATIONS}/{self.namespace}.yaml"
        self.file = f"manifests/{self.namespace}/worker.yaml"  # Its values, or its plain objects.
        self.values = {
            "image": "",
            "argoHealth": True,
            "replicas": 1,
            "temporal": {
                "address": stage.temporal_address,
                "namespaces": [client.namespace],
                "workerDeploymentNames": {client.namespace: self.name},
            },
            "rollout": {"strategy": "AllAtOnce"},
            "drainSeconds": 5,
            "resources": {"requests": {"cpu": "10m"}},
        }

    def image(self, tag, fault="", command=("drill_app:app",)):
        """The worker image with one more layer, pushed under a new tag."""
        layer = self.folder / "layer.tar"
        with tarfile.open(layer, "w") as archive:
            archive.add(APP, "drill/drill_app.py")
        target = f"{self.stage.repository}/{self.namespace}:{tag}"
        changes = ["--append", layer, "--env", "PYTHONPATH=/drill", "--env", f"DRILL_FAULT={fault}"]
        changes += ["--cmd", ",".join(command)]
        mutate = [tool("crane"), "mutate", self.stage.worker_image, *changes, "--tag", target]
        pushed = subprocess.run(mutate, capture_output=True, text=True, check=True).stdout
        return f"{target}@{pushed.strip().rpartition('@')[2]}"

    def render(self, **changes):
        return helm.render(self.values | changes, release=self.name, namespace=self.namespace)

    def kubectl(self, *arguments, stdin=None):
        return self.stage.kubectl("--namespace", self.namespace, *arguments, stdin=stdin)

    def declare(self, *, plain=False):
        """Its Application, which is the shipped worker's but for the names."""
        application = yaml.safe_load((ROOT / APPLICATIONS / "renewal-staging.yaml").read_text())
        application["metadata"]["name"] = application["spec"]["destination"]["namespace"] = self.namespace
        source = application["spec"]["source"]
        source |= {
            "repoURL": self.stage.git_url,
            "helm": {"releaseName": self.name, "valueFiles": [f"/{self.file}"]},
        }
        if plain:
            del source["helm"]
            source["path"] = f"manifests/{self.namespace}"
        self.repository.write(self.application_file, application)

    async def bump(self, image):
        bumped = await pinwatch_async("bump", self.file, image, cwd=self.repository.folder)
        assert bumped.code == 0, bumped.out + bumped.err

    async def stage_values(self, image=None, **changes):
        """Writes the change into the working copy."""
        if not (self.repository.folder / self.application_file).exists():
            self.declare()
        self.repository.write(self.file, self.values | changes)
        if image:
            await self.bump(image)
        (self.values,) = self.repository.read(self.file)

    async def push(self):
        """Returns the commit, once the worker's Application has seen it."""
        for_root = self.repository.git("status", "--porcelain", APPLICATIONS).stdout
        commit = self.repository.push(f"Change {self.namespace}")
        if for_root:
            await self.root.has_synced(self.repository, commit)
        await self.application.has_seen(self.repository, commit)
        return commit

    async def sync(self, **changes):
        await self.stage_values(**changes)
        await self.application.has_synced(self.repository, await self.push())

    async def release(self, tag, **changes):
        """Sync a new image, and wait until it is current. Returns its Build ID."""
        await self.sync(image=self.image(tag), **changes)
        return await self.target_is("Current")

    async def leave_git(self):
        """The root does not prune, so the Application is then deleted by hand, with cascade."""
        if self.application.live():
            (self.repository.folder / self.application_file).unlink()
            await self.root.has_synced(self.repository, self.repository.push(f"Remove {self.namespace}"))
            self.application.call("DELETE", "?cascade=true")

    async def notified(self, phrase, times=1):
        if file := self.stage.notifications:
            await until(
                lambda: Path(file).read_text().count(f"{self.namespace} {phrase}") >= times,
                f"a notification that it {phrase}",
                90,
            )

    async def live(self):
        """After a read that Temporal refused, the controller stamps the new generation on the old status."""

        async def settled():
            live = await self.kube.get("WorkerDeployment", self.namespace, self.name)
            conditions = (live or {}).get("status", {}).get("conditions", [])
            # The legacy ConnectionHealthy keeps that message throughout a halt, so only Ready counts.
            ready = [each["message"] for each in conditions if each["type"] == "Ready"]
            return not any(message.startswith("Rate limited") for message in ready) and [live]

        return (await until(settled, "the controller to read Temporal"))[0]

    async def status_when(self, holds, what, seconds=PATIENCE):
        """The first status that describes the present spec and satisfies `holds`."""

        async def look():
            live = await self.live()
            status = live.get("status", {})
            seen = {c["type"]: c["observedGeneration"] for c in status.get("conditions", [])}
            return seen.get("Ready") == live["metadata"]["generation"] and holds(status) and status

        return await until(look, what, seconds)

    async def target_is(self, state):
        def reached(status):
            target = status["targetVersion"]
            settled = (
                state != "Current" or status.get("currentVersion", {}).get("buildID") == target["buildID"]
            )
            return target["status"] == state and settled

        return (await self.status_when(reached, f"the target to be {state}"))["targetVersion"]["buildID"]

    async def children(self, kind="Deployment", build=None):
        selector = f"{NAME_LABEL}={self.name}" + (f",{BUILD_LABEL}={build}" if build else "")
        return await self.kube.list(kind, [self.namespace], selector=selector)

    async def deployment_of(self, build):
        (child,) = await self.children(build=build)
        return "deployment/" + child["metadata"]["name"]

    async def schedule(self, **job):
        """Every two seconds, skipping while a run is open."""
        action = ScheduleActionStartWorkflow(
            "Job",
            args=job_arguments(**job),
            id="tick",
            task_queue="drill",
            execution_timeout=timedelta(hours=1),
        )
        spec = ScheduleSpec(intervals=[ScheduleIntervalSpec(every=timedelta(seconds=2))])
        return await self.client.create_schedule("tick", Schedule(action, spec))

    async def pods_gone(self, build):
        async def gone():
            return not await self.children("Pod", build)

        await until(gone, f"the pods of {build} to go")

    async def shows(self, word, *phrases, record_as=None, seconds=120):
        await self.application.shows(word, *phrases, seconds=seconds)
        if record_as:
            await self.record(record_as)

    async def record(self, name):
        """With PINWATCH_DRILLS_RECORD, keeps the WorkerDeployment as a fixture."""
        if folder := os.environ.get("PINWATCH_DRILLS_RECORD"):
            live = await self.live()
            for write in live["metadata"]["managedFields"]:
                del write["fieldsV1"]
            (Path(folder) / f"{name}.json").write_text(json.dumps(live, indent=1) + "\n")

    async def start(self, **job):
        return await self.client.start_workflow(
            "Job",
            args=job_arguments(**job),
            id=f"job-{uuid.uuid4().hex[:8]}",
            task_queue="drill",
            execution_timeout=timedelta(hours=1),
        )

    async def pinned_run(self, **options):
        """A held run, once it has been pinned."""
        run = await self.start(held=True, **options)
        await until(lambda: build_of(run), "the run to be pinned")
        return run

    async def builds_serving(self, runs=20):
        started = [await self.start() for _ in range(runs)]
        return {await result_of(run) for run in started}

    async def plan(self, old, new, *flags):
        files = [self.folder / "old.yaml", self.folder / "new.yaml"]
        for file, objects in zip(files, (old, new), strict=True):
            file.write_text(yaml.safe_dump_all(objects))
        return (await pinwatch_async("plan", *files, "--format", "json", *flags)).json

    async def paste(self, finding, program, *more):
        """Run the command that a finding printed, as on-call would."""
        words = next(words for words in map(shlex.split, finding["commands"]) if program in words[:2])
        if words[0] == "pinwatch":
            result = await pinwatch_async(*words[1:], *more, cwd=self.folder)
            assert result.code == 0, result.out + result.err
        else:
            subprocess.run([tool(words[0]), *words[1:], *more], env=isolated_environment(), check=True)

    async def findings(self, *flags):
        """What `pinwatch check --kube` says of this worker."""
        scope = ["--kube-namespace", self.namespace]
        result = await pinwatch_async("check", "--kube", *scope, "--format", "json", *flags)
        print(result.out, result.err)
        return result.json["findings"]

    async def finding(self, check, *flags, **fields):
        async def found():
            matches = [
                f for f in await self.findings(*flags) if f.items() >= {"check": check, **fields}.items()
            ]
            return matches[0] if matches else await asyncio.sleep(5)

        return await until(found, f"{check} with {fields}", 150)


def job_arguments(work=0, sleep=0, held=False):
    return [work, sleep, held]


async def build_of(run):
    versioning = (await run.describe()).raw_description.workflow_execution_info.versioning_info
    return versioning.deployment_version.build_id


async def result_of(run):
    return await asyncio.wait_for(run.result(), PATIENCE)


async def finish(run):
    await run.signal("release")
    return await result_of(run)
