"""manifests/, the pipelines and the packaging, as they are in this repository."""

import json
import re
import subprocess
import tomllib

import pytest

from pinwatch_ci.sources.applications import units_of
from pinwatch_core.programs import tool
from tests.support import ROOT
from tests.support.cli import pinwatch
from tests.support.manifests import load


@pytest.fixture(scope="module")
def shipped():
    manifests = load(ROOT / "manifests")
    assert not manifests.unknown
    # Loading renders only what concerns a worker, and the operator's chart does not.
    (operator,) = (each for each in manifests.having("Application") if each.name == "pinwatch-operator")
    manifests.documents += [document for unit in units_of(operator, tool) for document in unit.render(tool)]
    return manifests


def sources(application):
    spec = application.body["spec"]
    return spec.get("sources") or [spec["source"]]


def test_lint_finds_nothing_but_the_images_that_await_a_first_release():
    result = pinwatch("lint", "manifests", "charts", "--format", "json", cwd=ROOT)
    assert (
        result.code == 1 and [each["check"] for each in result.json["findings"]] == ["PlaceholderImage"] * 3
    )


async def test_every_object_passes_a_server_side_dry_run(cluster, shipped):
    await cluster.install_crds("argoproj.io")
    namespaces = {document.namespace for document in shipped.documents} - {""}
    cluster.apply(
        *({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}} for name in namespaces)
    )
    objects = json.dumps(
        {"apiVersion": "v1", "kind": "List", "items": [each.body for each in shipped.documents]}
    )
    applied = cluster.kubectl("apply", "--server-side", "--dry-run=server", "-f", "-", stdin=objects)
    assert len(applied.splitlines()) == len(shipped.documents)
    kinds = {document.role for document in shipped.documents}
    assert kinds >= {"WorkerDeployment", "Connection", "Job", "Service", "StatefulSet", "PrometheusRule"}


def test_the_health_scripts_join_argos_settings_without_replacing_them(cluster):
    theirs = {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {"name": "argocd-cm", "namespace": "argocd"},
    }
    cluster.apply(
        {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "argocd"}},
        theirs | {"data": {"url": "u"}},
    )
    cluster.kubectl(
        "apply", "--server-side", "--field-manager", "pinwatch", "-k", ROOT / "manifests/argocd/health"
    )
    data = cluster.get("configmap", "argocd-cm", "-n", "argocd")["data"]
    assert (
        data["url"] == "u"
        and "StaleRamp" in data["resource.customizations.health.temporal.io_WorkerDeployment"]
    )


def test_applications_are_ordered_pinned_and_within_their_project(shipped):
    projects = {each.name: each.body["spec"] for each in shipped.having("AppProject")}
    assert {each.body["spec"]["project"] for each in shipped.having("Application")} == projects.keys()
    project = projects["temporal-workers"]
    children = [each for each in shipped.having("Application") if each.name != "temporal-workers"]
    children.sort(key=lambda each: (int(each.annotations["argocd.argoproj.io/sync-wave"]), each.name))
    assert [each.name for each in children] == [
        *(
            "temporal-database",
            "temporal-server",
            "temporal-worker-controller-crds",
            "temporal-worker-controller",
        ),
        *("pinwatch-operator", "renewal-production", "renewal-staging"),
    ]
    for application in children:
        assert application.body["spec"]["destination"] in project["destinations"]
        assert "finalizers" not in application.body["metadata"]
        for source in sources(application):
            assert source["repoURL"] in project["sourceRepos"]
            assert (ROOT / source.get("path", "")).is_dir()
            assert "chart" not in source or source["targetRevision"].replace(".", "").isdecimal()
    assert len({each.annotations["argocd.argoproj.io/sync-wave"] for each in children[-3:]}) == 1
    crds, controller = children[2:4]
    assert sources(crds)[0]["targetRevision"] == sources(controller)[1]["targetRevision"]
    assert not crds.at("spec", "syncPolicy", "automated")["prune"]
    assert "automated" not in children[0].at("spec", "syncPolicy")


def test_what_must_never_be_deleted_is_protected(shipped):
    precious = [
        each
        for role in ("Namespace", "StatefulSet", "WorkerDeployment", "Connection")
        for each in shipped.having(role)
    ]
    assert len(precious) == 6
    assert all(each.sync_options == {"Prune=false", "Delete=false"} for each in precious)


def test_the_workflows_pass_actionlint():
    done = subprocess.run(
        [tool("actionlint"), *(ROOT / ".github/workflows").iterdir()], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_every_action_is_pinned_by_commit():
    text = "".join(file.read_text() for file in (ROOT / ".github/workflows").iterdir())
    versions = re.findall(r"uses: (?!\./)[^@\s]+@?(\S*)", text)
    assert versions and all(re.fullmatch("[0-9a-f]{40}", version) for version in versions)


def test_renovate_merges_nothing_and_takes_one_layer_at_a_time():
    settings = json.loads((ROOT / "renovate.json").read_text())
    layers = [rule for rule in settings["packageRules"] if "groupName" in rule]
    assert len({layer["groupName"] for layer in layers}) == 4 and settings["prConcurrentLimit"] == 1
    assert all(each["automerge"] is False for each in (settings, *layers))


def test_the_worker_package_agrees_with_the_whole():
    whole, worker = (
        tomllib.loads((ROOT / path / "pyproject.toml").read_text())["project"] for path in ("", "worker")
    )
    assert all(worker[field] == whole[field] for field in ("version", "license"))
    assert [name.partition(">")[0] for name in worker["dependencies"]] == ["temporalio"]
    assert {*worker["dependencies"], *worker["optional-dependencies"]["renewal"]} <= set(
        whole["dependencies"]
    )


@pytest.mark.parametrize("image", ["worker", "operator"])
def test_images_get_the_versions_that_are_tested(image):
    def pins(folder):
        return {line.split()[0] for line in (ROOT / folder / "requirements.lock").read_text().splitlines()}

    assert pins(image) <= pins("")
