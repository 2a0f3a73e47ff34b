"""`plan` and `lint` among everything else that a GitOps repository holds."""

import pytest

from pinwatch_ci.git import git
from pinwatch_ci.lint.run import lint
from tests.support.cli import pinwatch
from tests.support.manifests import AUTOSCALER, CLEAN, IMAGE, SETTINGS, WORKER, edited, load, write

ANYWHERE = CLEAN.replace("  namespace: team\n", "").replace(", namespace: team", "")
HOOK = "{apiVersion: batch/v1, kind: Job, metadata: {name: a, annotations: {argocd.argoproj.io/hook: Sync}}}"
OTHERS = {
    "cache/kustomization.yaml": {"resources": ["missing.yaml"], "helmCharts": [{"name": "absent"}]},
    "web/Chart.yaml": {
        "apiVersion": "v2",
        "name": "web",
        "version": "1",
        "dependencies": [{"name": "absent"}],
    },
    "jobs/seed.yaml": HOOK,
}
SHOP = {"apps/shop/all.yaml": ANYWHERE, "apps/shop/kustomization.yaml": {"resources": ["all.yaml"]}}


def application(name="shop", path="apps/shop", namespace="team", **source):
    spec = {"source": {"path": path, **source}, "destination": {"namespace": namespace}}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name},
        "spec": spec,
    }


def application_set(generator, *fields):
    spec = {"generators": [generator], "template": application(*fields)}
    return {**application("all"), "kind": "ApplicationSet", "spec": spec}


def committed(folder, files):
    write(folder, files)
    for command in ("init", "add --all", "-c user.name=t -c user.email=t@example.com commit --message first"):
        git(folder, *command.split())
    return folder


def planned(folder, path="."):
    result = pinwatch("plan", "HEAD", path, "--format", "json", cwd=folder)
    effects = sorted(each["effect"] for each in result.json["changes"])
    return result.code, effects, [each["check"] for each in result.json["findings"]]


def test_folders_with_no_worker_do_not_matter(tmp_path):
    committed(tmp_path, OTHERS | {"shop/all.yaml": CLEAN})
    write(tmp_path, {"shop/all.yaml": edited(CLEAN, "shop:v1", "shop:v2")})
    assert planned(tmp_path) == (0, ["new-version"], [])
    assert lint(load(tmp_path)).exit_code == 0
    write(tmp_path, {"shop/hooks/seed.yaml": HOOK})
    assert [each["check"] for each in lint(load(tmp_path)).data["findings"]] == ["HookWithoutDeadline"]


def test_a_kustomization_is_rendered_if_a_worker_reads_from_it(tmp_path):
    shared = {"shared/settings.yaml": SETTINGS, "shared/kustomization.yaml": {"resources": ["settings.yaml"]}}
    committed(tmp_path, shared | {"shop/worker.yaml": WORKER})
    write(tmp_path, {"shared/settings.yaml": edited(SETTINGS, '"1"', '"2"')})
    assert planned(tmp_path) == (1, ["config-only"], ["ConfigOnly"])


@pytest.mark.parametrize(
    ("namespace", "folder", "expected"),
    [
        ("team", "old", (0, ["none"], [])),
        ("team", "new", (0, ["none"], [])),
        ("elsewhere", "old", (1, ["strands-work"], ["WorkerRemoved"])),
        ("elsewhere", "new", (1, ["new-version", "strands-work"], ["WorkerRemoved"])),
    ],
)
def test_one_folder_shows_a_worker_that_moved_into_or_out_of_it(tmp_path, namespace, folder, expected):
    committed(tmp_path, {"old/all.yaml": CLEAN})
    (tmp_path / "old/all.yaml").unlink()
    write(tmp_path, {"new/all.yaml": CLEAN.replace("namespace: team", f"namespace: {namespace}")})
    assert planned(tmp_path, folder) == expected


def test_a_chart_that_a_kustomization_inflates_is_read(tmp_path):
    files = {
        "kustomization.yaml": {
            "helmCharts": [{"name": "shop", "releaseName": "shop", "valuesFile": "mine.yaml"}]
        },
        "mine.yaml": {"image": "shop:mine"},
        "charts/shop/Chart.yaml": {"apiVersion": "v2", "name": "shop", "version": "1.0.0"},
        "charts/shop/values.yaml": {"image": "none"},
        "charts/shop/templates/all.yaml": edited(CLEAN, IMAGE, "{{ .Values.image }}"),
    }
    (finding,) = lint(load(write(tmp_path, files))).data["findings"]
    assert ("shop:mine has no digest" in finding["message"], finding["file"]) == (
        True,
        str(tmp_path / "mine.yaml"),
    )


def test_an_applications_overrides_and_namespace_are_applied(tmp_path):
    overrides = {"namePrefix": "eu-", "images": ["registry.example.com/shop=mirror/shop:v9"]}
    manifests = load(write(tmp_path, SHOP | {"app.yaml": application(namespace="eu", kustomize=overrides)}))
    (worker,) = manifests.having("WorkerDeployment")
    image = worker.at("spec", "template", "spec")["containers"][0]["image"]
    assert (worker.title, image) == ("eu/eu-shop", "mirror/shop:v9")


FOLDERS = {"git": {"directories": [{"path": "apps/*"}, {"path": "apps/off", "exclude": True}]}}
STAGES = {"list": {"elements": [{"stage": "a"}, {"stage": "b"}]}}


@pytest.mark.parametrize(
    ("generator", "fields", "titles"),
    [
        (STAGES, ("shop-{{stage}}", "apps/shop", "{{ stage }}"), ["a/shop", "b/shop"]),
        (FOLDERS, ("{{path.basename}}", "{{path}}", "{{path[0]}}"), ["apps/shop"]),
        (FOLDERS, ("{{ .path.basename }}", "{{ .path.path }}", "{{index .path.segments 1}}"), ["shop/shop"]),
        (
            {"git": {"files": [{"path": "apps/**/site.json"}]}},
            ("x", "{{path}}", "{{site.name}}"),
            ["north/shop"],
        ),
        (
            {"matrix": {"generators": [FOLDERS, STAGES]}},
            ("{{stage}}", "{{path}}", "{{stage}}"),
            ["a/shop", "b/shop"],
        ),
    ],
)
def test_an_application_set_makes_its_applications(tmp_path, generator, fields, titles):
    files = {
        "set.yaml": application_set(generator, *fields),
        "apps/shop/site.json": '{"site": {"name": "north"}}',
    }
    manifests = load(committed(tmp_path, SHOP | files))
    assert ([each.title for each in manifests.having("WorkerDeployment")], manifests.unknown) == (titles, [])


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"set.yaml": application_set(STAGES, "x", "apps/shop", "{{ .stage | lower }}")},
            "{{ .stage | lower }}",
        ),
        ({"app.yaml": application(kustomize={"forceCommonLabels": True})}, "forceCommonLabels"),
        ({"worker.yaml.j2": WORKER}, "it is a template"),
        ({"worker.yaml": edited(WORKER, "  replicas: 2", "{% if x %}")}, "it is a template"),
    ],
)
def test_what_cannot_be_read_is_said(tmp_path, files, words):
    assert words in load(committed(tmp_path, SHOP | files)).unknown[0].cause


def test_what_argo_cd_would_leave_behind_is_foretold(tmp_path):
    scaled = ANYWHERE + "---\n" + AUTOSCALER.replace(", namespace: team", "")
    committed(tmp_path, SHOP | {"app.yaml": application(), "apps/shop/all.yaml": scaled})
    write(tmp_path, SHOP)
    assert planned(tmp_path)[::2] == (1, ["AutoscalerLeftBehind"])
    write(tmp_path, {"app.yaml": application("store"), "apps/shop/all.yaml": scaled})
    assert planned(tmp_path)[::2] == (1, ["ApplicationRenamed"])


def test_force_with_replace_is_refused_for_a_whole_application(tmp_path):
    forcing = application()
    forcing["spec"]["syncPolicy"] = {"syncOptions": ["Force=true", "Replace=true"]}
    (finding,) = lint(load(write(tmp_path, SHOP | {"app.yaml": forcing}))).data["findings"]
    assert finding["check"] == "NoPruneProtection"
