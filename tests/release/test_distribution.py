"""How pinwatch reaches a team: its two Python packages, and its charts from git or from a registry."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from pinwatch_ci.git import git
from pinwatch_ci.sources import kit
from pinwatch_core.programs import tool
from tests.support import ROOT, images
from tests.support.cli import pinwatch
from tests.support.manifests import IMAGE, edited, write

pytestmark = pytest.mark.slow
CHART = "charts/versioned-worker"


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout.strip()


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "--message", "A change")


def test_the_library_comes_and_goes_without_harm_to_the_command(tmp_path):
    uv, python = (sys.executable, "-m", "uv", "--quiet"), tmp_path / "venv/bin/python"
    run(*uv, "build", "--no-build-isolation", "--out-dir", tmp_path, ROOT)  # Through the sdist.
    run(*uv, "build", "--no-build-isolation", "--wheel", "--out-dir", tmp_path, ROOT / "worker")
    run(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    site = next(tmp_path.glob("venv/lib/*/site-packages"))
    (site / "z.pth").write_text(sysconfig.get_path("purelib"))  # For the dependencies.

    def pip(verb, *words):
        run(*uv, "pip", verb, "--python", python, *words)

    def library_after(first):
        found = run(python, "-I", "-c", f"import {first}, pinwatch_worker as w; print(w.__file__)")
        return Path(found).relative_to(site).parts[0]

    pip("install", "--no-deps", *tmp_path.glob("*.whl"))
    assert (library_after("os"), library_after("pinwatch")) == ("pinwatch_worker", "pinwatch")
    pip("uninstall", "pinwatch-worker")
    assert library_after("os") == "pinwatch" and python.with_name("renewal").exists()
    team = write(tmp_path / "team", {"shop/app.py": ""})
    run(python.with_name("pinwatch"), "init", "shop", "--app", "shop.app:app", "--platform", cwd=team)
    pip("install", "--no-deps", *team.glob("vendor/*.whl"))
    assert library_after("os") == "pinwatch_worker"


@pytest.mark.parametrize("source", ["git", "registry"])
async def test_plan_sees_what_another_version_of_the_chart_changes(tmp_path, source):
    home, team = tmp_path / "home", write(tmp_path / "team", {"Dockerfile": "FROM scratch"})
    shutil.copytree(ROOT / CHART, home / CHART)
    values = home / CHART / "values.yaml"
    values.write_text(edited(values.read_text(), "drainSeconds: 60", "drainSeconds: 70"))
    for folder in (home, team):
        git(folder, "init")
    commit(home)
    git(home, "tag", "v9.0.0")
    async with images.registry(tmp_path) as registry:
        run(tool("helm"), "package", home / CHART, "--version=9.0.0", "--destination", tmp_path)
        run(tool("helm"), "push", "--plain-http", *tmp_path.glob("*.tgz"), f"oci://{registry}/charts")
        options = ["--pinwatch", f"git+file://{home}@v{kit.version()}"]
        options += ["--charts", f"oci://{registry}/charts"] if source == "registry" else []
        pinwatch("init", "shop", "--gate", "Smoke", *options, cwd=team)
        commit(team)
        application = team / "manifests/argocd/applications/shop-staging.yaml"
        before = application.read_text()

        def planned(version):
            application.write_text(edited(before, kit.version(), version))
            return pinwatch("plan", "HEAD", "manifests", "--format", "json", cwd=team)

        newer, absent = planned("9.0.0"), planned("8.0.0")
    assert newer.code == 0 and sorted(each["effect"] for each in newer.json["changes"]) == [
        "new-version",
        "none",
    ]
    assert absent.code == 2 and "cannot fetch versioned-worker" in absent.out


def test_a_placeholder_may_wait_for_a_first_release_but_not_replace_one(tmp_path):
    git(write(tmp_path, {"Dockerfile": "FROM scratch"}), "init")
    pinwatch("init", "shop", "--gate", "Smoke", "--charts", "copy", cwd=tmp_path)
    staging = tmp_path / "manifests/shop/staging.yaml"
    unreleased = staging.read_text()
    pinwatch("bump", staging, IMAGE)
    commit(tmp_path)

    def refused(*options):
        findings = pinwatch("lint", "manifests", *options, "--format", "json", cwd=tmp_path).json["findings"]
        return [Path(each["file"]).stem for each in findings if each["severity"] == "critical"]

    assert refused() == ["production"]
    staging.write_text(unreleased)
    assert refused("--base", "HEAD") == ["staging"]
