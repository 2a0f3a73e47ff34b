"""What `pinwatch init` writes in a team's repository, on a cluster that has the platform."""

import shutil

import pytest

from tests.drills.repository import APPLICATIONS, Repository
from tests.drills.waiting import until
from tests.drills.worker import APP
from tests.support.cli import pinwatch_async


@pytest.mark.parametrize("worker", ["-staging"], indirect=True)
async def test_19_a_team_adds_only_its_worker(stage, worker, tmp_path):
    """The stack reaches no package index, so the image is the drills' and not that of init's Dockerfile."""
    name = worker.namespace.removesuffix("-staging")
    team = Repository(stage.team_git_url, tmp_path / "team")
    team.git("rm", "-r", "--ignore-unmatch", ".")
    shutil.copy(APP, team.folder)
    (team.folder / "requirements.txt").write_text("temporalio\n")
    options = {
        "app": "drill_app:app",
        "repository": f"{stage.repository}/{worker.namespace}",
        "address": stage.temporal_address,
        "git-url": stage.team_git_url,
        "pinwatch": f"git+{stage.git_url}@main",
    }
    written = await pinwatch_async("init", name, *(f"--{k}={v}" for k, v in options.items()), cwd=team.folder)
    assert written.code == 0, written.err
    worker.repository, worker.file = team, f"manifests/{name}/staging.yaml"
    worker.name = f"{name}-{worker.namespace}"

    await worker.bump(worker.image("v1"))
    commit = team.push("Add the release kit")
    files = [team.folder / APPLICATIONS / f"{name}-{part}.yaml" for part in ("appproject", "staging")]
    stage.kubectl("apply", *(f"--filename={file}" for file in files))
    try:
        await worker.application.has_synced(team, commit)
        await worker.shows("Healthy", f"{await worker.target_is('Current')} Current")

        await worker.bump(worker.image("v2"))
        await worker.push()
        await worker.shows("Progressing", "Ramping at 50%")
        new = await worker.target_is("Current")
        await worker.shows("Healthy", f"{new} Current")
        assert new.startswith("v2-") and await worker.builds_serving(2) == {new}
    finally:
        stage.kubectl("delete", *(f"--filename={file}" for file in files))
        await until(lambda: not worker.application.live(), "the Application to go")
