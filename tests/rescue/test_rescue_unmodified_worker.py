"""Runs of a Go worker, proven on its binary and on the image that the cluster names."""

import contextlib
import shlex

import pytest
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.cli.target_code import as_the_cluster_runs_it
from pinwatch.local.processes import Process
from pinwatch.local.temporal import connection_variables, set_current
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.temporal.runs import Run
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.protocol import Code
from tests.polyglot.workers import waiting_order, worker_command
from tests.support import images
from tests.support.cli import pinwatch_async
from tests.support.isolation import need_isolation
from tests.support.kube import Site

pytestmark = pytest.mark.timeout(900)
DIGEST = "@sha256:" + "a" * 64


@contextlib.asynccontextmanager
async def stranded_orders(client, deployment, folder):
    """The orders "idle" and "approved", on a build that has died. Yields a function that rescues them."""
    need_isolation()

    def worker(build):
        names = {"TEMPORAL_DEPLOYMENT_NAME": deployment, "TEMPORAL_WORKER_BUILD_ID": build}
        return Process(
            worker_command("go"), folder / f"{build}.log", env=connection_variables(client) | names
        )

    async def rescue(*arguments, **env):
        named = ("--deployment", deployment, "--workflow-id", "idle", "--workflow-id", "approved")
        return await pinwatch_async(
            *("rescue", *named, "--format", "json", *arguments), client=client, cwd=folder, env=env
        )

    with worker("v1") as old, worker("v2"):
        await set_current(client, deployment, "v1")
        await waiting_order(client, old, "idle")
        approved = await waiting_order(client, old, "approved")
        await set_current(client, deployment, "v2")
        old.kill()
        await approved.signal("approve")
        yield rescue


def fates(result):
    return {run["workflow_id"]: f"{run['outcome']}: {run['message']}" for run in result.json["runs"]}


async def test_a_go_run_is_proven_with_its_next_task(client, tmp_path):
    async with stranded_orders(client, "shop/orders", tmp_path) as rescue:
        assert "give the target's image with --image" in fates(await rescue("--yes"))["idle"]
        command = ("--command", shlex.join(worker_command("go")))
        for change in ("open-returns", "open-local-added", "returns-early"):
            changed = fates(await rescue(*command, "--yes", CHANGE=change))
            assert all(fate.startswith("refused: it does not replay") for fate in changed.values()), changed
        crashing = fates(await rescue(*command, CHANGE="crashes-on-approval"))
        assert crashing["approved"].startswith("refused: it does not replay on v2: in its next task")
        assert crashing["idle"] == "would-move: it replays on v2; next, it goes on waiting"

        assert "signal approve leads to activity charge" in fates(await rescue(*command))["approved"]
        done = await rescue(*command, "--yes")
        assert (done.code, fates(done)["idle"]) == (0, "moved: moved to v2")
        idle = await Run.describe(Calls(client), "idle")
        assert (idle.open, idle.base.build_id, idle.override) == (True, "v2", None)


async def test_with_kube_the_targets_own_image_gives_the_proof(client, cluster, tmp_path):
    images.base_image()
    image, container = "localhost/orders:v2", images.buildah("from", "scratch")
    images.buildah("add", container, *worker_command("go"), "/orders")
    images.buildah("commit", "--rm", container, image)
    site = Site(cluster, client)
    change = {"name": "CHANGE", "value": "crashes-on-approval"}
    worker = {"name": "worker", "image": image, "command": ["/orders"], "env": [change]}
    site.declare(current="v2")
    site.up("v2", template={"spec": {"containers": [worker]}})
    env = site.env | images.BUILDAH_VARIABLES
    async with stranded_orders(client, site.deployment, tmp_path) as rescue:
        wrong = await rescue("--kube", "--image", "localhost/orders:v1", "--yes", **env)
        assert wrong.code == 2
        assert f"build v2 runs {image}, not localhost/orders:v1" in wrong.json["unknown"][0]["cause"]
        done = fates(await rescue("--kube", "--yes", **env))
        assert done["idle"] == "moved: moved to v2"
        assert "in its next task" in done["approved"]


def chosen(given, *containers):
    return as_the_cluster_runs_it(Candidate(Code(), image=given), containers, Version("shop/orders", "v2"))


def test_the_clusters_reference_wins_over_another_name_for_the_same_image():
    running, sidecar = {"image": f"shop/orders:2{DIGEST}"}, {"image": "proxy:1"}
    for given in ("shop/orders:2", f"mirror/orders{DIGEST}"):
        assert chosen(given, sidecar, running).image == running["image"]


@pytest.mark.parametrize(
    ("given", "containers", "words"),
    [
        (None, [], "no Deployment of build v2"),
        (None, [{"image": "a:1"}, {"image": "b:1"}], "name the worker's with --image"),
        (f"a:1@sha256:{'b' * 64}", [{"image": f"a:1{DIGEST}"}], "not a:1@sha256:bb"),
        (None, [{"image": "a:1", "args": ["work"]}], "give --command"),
    ],
)
def test_what_the_cluster_leaves_open_is_not_guessed(given, containers, words):
    with pytest.raises(PinwatchError, match=words):
        chosen(given, *containers)
