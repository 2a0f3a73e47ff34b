"""A team with a worker of its own, and pinwatch from a wheel."""

import subprocess
import sys
import zipfile

import pytest
import yaml

from pinwatch_core.programs import tool
from tests.support import ROOT
from tests.support.cli import pinwatch
from tests.support.manifests import NEXT_IMAGE, write

PLAIN = ("--workflows", "flows", "--command", "python -m flows", "--gate", "Smoke")


@pytest.fixture(scope="module")
def from_wheel(tmp_path_factory):
    """Variables that put a wheel's packages before the checkout's. It is built through the sdist."""
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "uv", "build", "--quiet", "--out-dir", folder, ROOT], check=True)
    with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
        wheel.extractall(folder / "site")
    return {"PYTHONPATH": str(folder / "site")}


@pytest.mark.parametrize(
    ("source", "code"),
    [
        ("src/shop/app.py", ("--app", "shop.app:app")),
        ("flows.py", PLAIN),
        ("Dockerfile", ("--gate", "Smoke")),
    ],
)
@pytest.mark.slow
def test_from_nothing_to_a_release_that_passes_lint(tmp_path, from_wheel, source, code):
    def run(*arguments):
        result = pinwatch(*arguments, cwd=tmp_path, env=from_wheel)
        assert result.code == 0, result.out + result.err
        return result.out

    write(tmp_path, {source: ""})
    run("init", "shop", *code, "--git-url", "https://git.example.org/shop.git")
    assert run("lint", ".") == "0 findings in 4 objects.\n"
    plan = run("bump", "manifests/shop/staging.yaml", NEXT_IMAGE, "--pull-request", "body.md")
    assert "new-version  shop-staging/shop-shop-staging" in plan

    workflows = sorted((tmp_path / ".github/workflows").iterdir())
    subprocess.run([tool("actionlint"), *workflows], check=True)
    assert [file.stem for file in workflows] == ["capture", "release", "replay", "review"]
    assert yaml.safe_load(workflows[1].read_text())["env"]["CODE"] == (
        "" if source == "Dockerfile" else " ".join(code[:2])
    )
    for file in (*workflows, *(tmp_path / "manifests").rglob("*.yaml")):
        assert "renewal" not in file.read_text() and "your-repository" not in file.read_text(), file
    assert (tmp_path / "vendor/pinwatch_worker/run.py").exists() == ("--app" in code)


def test_a_worker_in_another_language_gets_nothing_of_python(tmp_path):
    write(tmp_path, {"Dockerfile": "FROM scratch", "main.go": ""})
    result = pinwatch("init", "shop", "--gate", "Smoke", cwd=tmp_path)
    assert "capture --into histories --image shop" in result.out and "Kept" not in result.out
    assert not (tmp_path / "requirements.txt").exists() and not (tmp_path / "vendor").exists()
    workflows = tmp_path / ".github/workflows"
    assert "pinwatch patches" not in (workflows / "replay.yaml").read_text()
    paths = yaml.safe_load((workflows / "release.yaml").read_text())[True]["push"]["paths"]
    assert paths[0] == "**" and "!manifests/**" in paths


def test_files_that_exist_are_kept(tmp_path):
    write(tmp_path, {"flows.py": "", "Dockerfile": "mine"})
    assert "Kept your Dockerfile" in pinwatch("init", "shop", *PLAIN, cwd=tmp_path).out
    assert "Wrote 0 files" in pinwatch("init", "shop", *PLAIN, cwd=tmp_path).out
    assert (tmp_path / "Dockerfile").read_text() == "mine"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("../up", *PLAIN), "is not a name"),
        (("operator", *PLAIN), "part of the kit"),
        (("shop", *PLAIN, "--repository", "a/b:v1"), "not an image repository"),
        (("shop", *PLAIN, "--git-url", "x\nkind: y"), "not a git URL"),
        (("shop", "--app", "elsewhere:app"), "there is no elsewhere"),
        (("shop", "--workflows", "flows"), "go together"),
        (("shop", "--gate", "Smoke"), "there is no Dockerfile"),
        (("shop",), "give --gate"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, arguments, cause):
    result = pinwatch("init", *arguments, cwd=write(tmp_path, {"flows.py": ""}))
    assert result.code == 2 and cause in result.err
    assert len(list(tmp_path.iterdir())) == 1
