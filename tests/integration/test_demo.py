"""The demo, from an installed wheel outside the checkout."""

import os
import signal
import subprocess
import sys
import sysconfig
import uuid
from pathlib import Path

import pytest

from pinwatch.local.processes import Process, eventually
from tests.support import ROOT


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A new environment with the wheel in it, which borrows only the dependencies of this one."""
    folder = tmp_path_factory.mktemp("installed")
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--python", sys.executable, folder], check=True)
    subprocess.run(
        [*uv, "build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", folder, ROOT],
        check=True,
    )
    subprocess.run(
        [*uv, "pip", "install", "--no-deps", "--python", folder, *folder.glob("*.whl")], check=True
    )
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin/pinwatch"


def survivors(mark):
    def has_mark(process):
        try:
            return mark.encode() in (process / "environ").read_bytes()
        except OSError:
            return False

    return [process for process in Path("/proc").glob("[0-9]*") if has_mark(process)]


async def finished(demo):
    await eventually(lambda: demo.popen.poll() is not None, "the demo to end", seconds=280)
    return demo.popen.returncode


@pytest.mark.slow
async def test_the_story_goes_as_told_and_leaves_nothing(installed, tmp_path):
    mark = uuid.uuid4().hex
    (tmp_path / "here").mkdir()
    with Process([installed, "demo"], tmp_path / "log", env={"MARK": mark}, cwd=tmp_path / "here") as demo:
        assert await finished(demo) == 0, demo.output
    for told in ("OrphanedPinnedWorkflows", "refused", "BuildFailing", "none was terminated"):
        assert told in demo.output
    assert (survivors(mark), list((tmp_path / "here").iterdir())) == ([], [])


@pytest.mark.slow
async def test_ctrl_c_leaves_no_process(installed, tmp_path):
    mark = uuid.uuid4().hex
    with Process([installed, "demo"], tmp_path / "log", env={"MARK": mark}, cwd=tmp_path) as demo:
        await demo.wait_for(
            lambda: "$ pinwatch capture" in demo.output, "workers and commands to run", seconds=120
        )
        assert len(survivors(mark)) > 3
        demo.signal(signal.SIGINT)
        assert await finished(demo) == 130
    await eventually(lambda: not survivors(mark), "every process to be gone", seconds=10)


async def test_it_fails_when_a_step_does_not_go_as_told(installed, tmp_path):
    (tmp_path / "temporal").symlink_to("/bin/false")
    env = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    with Process([installed, "demo"], tmp_path / "log", env=env, cwd=tmp_path) as demo:
        assert await finished(demo) == 2
    assert "while waiting for the Temporal server to answer" in demo.output
