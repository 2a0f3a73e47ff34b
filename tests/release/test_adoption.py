"""From `init` to a linted bump, by the commands of docs/adopting.md and the pipelines' own steps."""

import asyncio
import re
import sys

import pytest
from temporalio.common import VersioningBehavior, WorkerDeploymentVersion
from temporalio.worker import Worker, WorkerDeploymentConfig

from pinwatch.local.processes import eventually
from pinwatch.local.temporal import connection_variables, set_current
from pinwatch_ci.git import git
from pinwatch_ci.sources import kit
from tests.replay.recording import load
from tests.support import ROOT, images
from tests.support.cli import pinwatch_async
from tests.support.github import GitHub, StepFailed
from tests.support.isolation import need_isolation
from tests.support.manifests import write

pytestmark = pytest.mark.timeout(1200)  # On a new machine the first test builds the base image.
INIT, PUSH, APPLY_STAGING, APPLY_PRODUCTION, INIT_TWO = re.findall(
    r"```sh\n(.*?)```", (ROOT / "docs/adopting.md").read_text(), re.DOTALL
)
PYTHON = "docker.io/library/python:3.15-slim-bookworm"
FLOWS = """
from temporalio import workflow

@workflow.defn
class Order:
    @workflow.run
    async def run(self) -> None:
        await workflow.sleep(0.01)
"""
UV_PROJECT = {
    "pyproject.toml": """
[project]
name = "shop"
version = "1"
requires-python = ">=3.15"
dependencies = ["temporalio"]

[build-system]
requires = ["uv_build"]
build-backend = "uv_build"
""",
    "Dockerfile": f"""FROM {PYTHON}
RUN python3 -m venv /opt/uv && /opt/uv/bin/pip install --no-cache-dir uv
ENV PATH=$PATH:/opt/uv/bin UV_SYSTEM_CERTS=1 UV_NO_CACHE=1
WORKDIR /app
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-install-project
COPY . .
RUN uv sync --locked
CMD ["uv", "run", "shop"]""",
    "src/shop/__init__.py": "",
    "src/shop/flows.py": FLOWS,
    "src/shop/app.py": "from pinwatch_worker import WorkerApp\nfrom shop.flows import Order\n"
    'app = WorkerApp(task_queue="orders", workflows=[Order])\n',
}
MONOREPO = {
    "requirements.txt": "temporalio\n",
    "common/__init__.py": """
import asyncio, os
from temporalio import client, common, worker

async def serve(**what):
    names = (os.environ["TEMPORAL_" + name] for name in ("DEPLOYMENT_NAME", "WORKER_BUILD_ID"))
    version = common.WorkerDeploymentVersion(*names)
    config = worker.WorkerDeploymentConfig(version, True, common.VersioningBehavior.PINNED)
    connected = await client.Client.connect(os.environ["TEMPORAL_ADDRESS"])
    await worker.Worker(connected, deployment_config=config, **what).run()
""",
    "services/orders/src/orders/flows.py": FLOWS,
    "services/orders/src/orders/worker.py": "import asyncio, common\nfrom orders.flows import Order\n"
    'asyncio.run(common.serve(task_queue="orders", workflows=[Order]))\n',
    "services/mail/mail.py": """
import asyncio, common
from temporalio import activity

@activity.defn
async def send() -> None: ...

if __name__ == "__main__":
    asyncio.run(common.serve(task_queue="mail", activities=[send]))
""",
}


class Team:
    """A repository, and the terminal of its owner."""

    def __init__(self, folder, files, registry, client, home):
        need_isolation()
        images.buildah("tag", images.base_image(), PYTHON)
        self.hub, self.folder, self._registry = (
            GitHub(folder / "hub"),
            write(folder / "work", files),
            registry,
        )
        self._temporal = connection_variables(client)
        # As if it had been installed from `home`.
        run = f"exec {sys.executable} -P -m pinwatch"
        self.hub.program("pinwatch", f'[[ $1 != init ]] || set -- "$@" --pinwatch {home}\n{run} "$@"')
        self.hub.program("kubectl", 'shift; while (($#)); do test -f "$2" || exit; shift 2; done')
        self.hub.environment["BUILDAH_LAYERS"] = "true"
        self.hub.shell(f"git init -q -b main && git remote add origin {self.hub.origin}", self.folder)

    async def types(self, script):
        script = script.replace("registry.example.com", self._registry)
        return await asyncio.to_thread(self.hub.shell, script, self.folder, **self._temporal)

    async def follows(self, printed):
        for steps in printed.split("\nNext:\n")[1:]:
            await self.types(steps.partition("Wrote ")[0])

    def pull(self, name, stage):
        return next(
            (branch for branch in self.hub.pulls if branch.startswith(f"release/{name}/{stage}")), None
        )


async def run_once(client, flows):
    async with Worker(client, task_queue="orders", workflows=[flows.Order], debug_mode=True):
        await client.execute_workflow("Order", id="order", task_queue="orders")

    async def listed():
        return (await client.count_workflows("ExecutionStatus='Completed'")).count

    await eventually(listed, "the run to be listed")


async def test_a_uv_project_with_its_own_dockerfile_reaches_production_after_staging(
    temporal, client, tmp_path
):
    await run_once(client, flows := load(tmp_path, "flows_of_the_uv_project", FLOWS))
    async with images.registry(tmp_path) as registry:
        home = f"git+ssh://git@github.com/acme/pinwatch.git@v{kit.version()}"
        team = Team(tmp_path, UV_PROJECT, registry, client, home)
        hub = team.hub
        hub.variables["TEMPORAL_ADDRESS"] = address = connection_variables(client)["TEMPORAL_ADDRESS"]
        await team.types("uv lock")
        await team.follows(await team.types(INIT))
        await team.types(PUSH)
        token = hub.secrets.pop("PULL_REQUEST_TOKEN")
        with pytest.raises(StepFailed, match=r"::error::Nothing was released\. Add the secret PULL_"):
            hub.pushed()
        hub.secrets["PULL_REQUEST_TOKEN"] = token
        assert await asyncio.to_thread(hub.pushed) == ["shop-worker/publish", "shop-worker/bump"]
        staging = team.pull("shop", "staging")
        assert list(hub.pulls) == [staging]
        assert await asyncio.to_thread(hub.review, staging) == ["shop-worker/manifests", "shop-worker/replay"]
        await team.types(f"{APPLY_STAGING}git pull origin {staging}")

        # What Argo CD and the controller would now do.
        stage = await temporal.new_namespace("shop-staging")
        version = WorkerDeploymentVersion(
            "shop-staging/shop-shop-staging", f"{staging.partition('staging-')[2]}-b7c9"
        )
        config = WorkerDeploymentConfig(version, True, VersioningBehavior.PINNED)
        async with Worker(
            stage, task_queue="orders", workflows=[flows.Order], deployment_config=config, debug_mode=True
        ):
            wait = ("wait", "manifests/shop/staging.yaml", "--address", address, "--timeout", 0)
            early = await pinwatch_async(*wait, cwd=team.folder)
            assert early.code and not early.out, early.err
            await set_current(stage, version.deployment_name, version.build_id)
            assert await asyncio.to_thread(hub.merge, staging) == ["shop-worker/staging", "shop-worker/bump"]

        pull = hub.pulls[production := team.pull("shop", "production")]
        assert "--draft" not in (pull / "options").read_text()
        assert "1 of 1 saved histories passed inside this very image" in (pull / "body").read_text()
        assert hub.merge(production) == []
        assert "0 findings in 4 objects" in await team.types(APPLY_PRODUCTION)
        digest = images.crane("digest", f"{registry}/shop:{version.build_id[:-5]}")
        assert f"@{digest}\n" in (team.folder / "manifests/shop/production.yaml").read_text()


async def test_two_workers_in_one_repository_are_released_apart(client, tmp_path):
    await run_once(client, load(tmp_path, "flows_of_the_monorepo", FLOWS))
    async with images.registry(tmp_path) as registry:
        team = Team(tmp_path, MONOREPO, registry, client, f"git+ssh://git.test/pinwatch.git@v{kit.version()}")
        hub = team.hub
        await team.follows(await team.types(INIT_TWO))
        await team.types(PUSH)
        jobs = [f"{name}-worker/{job}" for name in ("mail", "orders") for job in ("publish", "bump")]
        assert await asyncio.to_thread(hub.pushed) == jobs

    assert len(hub.pulls) == 4
    for branch, pull in hub.pulls.items():
        assert ("--draft" in (pull / "options").read_text()) == ("production" in branch)
        assert ("nothing to replay" in (pull / "body").read_text()) == ("mail" in branch)
        assert hub.merge(branch) == []
    assert "0 findings in 8 objects" in await team.types(APPLY_PRODUCTION.partition("\n")[0])

    # The weekly capture finds a run on a new path. Its pull request then starts no release.
    await team.types(
        "git rm -rq services/orders/histories && git commit -qm Empty && git push -q origin HEAD"
    )
    hub.variables |= connection_variables(client)
    assert await asyncio.to_thread(hub.weekly) == ["orders-worker/capture"]
    (captured,) = (branch for branch in hub.pulls if branch.startswith("capture/orders/"))
    assert "services/orders/histories/Order/" in git(hub.origin, "diff", "--name-only", "main", captured)
    assert hub.merge(captured) == []
