import re
import shutil

import pytest
import yaml

from pinwatch_ci.git import git
from pinwatch_ci.plan.compare import Comparison
from pinwatch_ci.plan.report import plan_report
from tests.support import ROOT
from tests.support.cli import pinwatch
from tests.support.manifests import (
    AUTOSCALER,
    CLEAN,
    CONNECTION,
    IMAGE,
    KEYS,
    NEXT_IMAGE,
    SETTINGS,
    WORKER,
    annotated,
    edited,
    load,
    write,
)

BUMP = (IMAGE, NEXT_IMAGE)
CUSTOM = ("    temporalNamespace:", "    unsafeCustomBuildID: one\n    temporalNamespace:")
PROTECTED = (
    "settings, namespace: team",
    "settings, namespace: team, annotations: {argocd.argoproj.io/sync-options: Prune=false}",
)
API_KEY = ("  hostPort:", "  apiKeySecretRef: {name: cloud, key: a}\n  hostPort:")
SECOND = edited(WORKER, "name: shop", "name: till")


def report(tmp_path, old, new):
    sides = [
        load(write(tmp_path / side, files if isinstance(files, dict) else {"all.yaml": files}))
        for side, files in (("old", old), ("new", new))
    ]
    comparison = Comparison(*sides)
    return plan_report(comparison, comparison.plans())


def outcome(result):
    """Effects, then the ids of risks that are still open."""
    risks = [each["check"] for each in result.data["findings"] if each["severity"] != "info"]
    return " ".join([*(change["effect"] for change in result.data["changes"]), *risks])


def case(expected, *edits, start=()):
    old = edited(CLEAN, *start)
    return expected, old, edited(old, *edits)


CASES = {
    "nothing": case("none"),
    "an image": case("new-version", *BUMP),
    "an image and a label that repeats its tag": case("new-version", *BUMP, "version: v1", "version: v2"),
    "a variable": case("new-version", "north", "south"),
    "resources": case("new-version", "500m", "600m"),
    "a pod label": case("new-version", "app: shop", "app: store"),
    "a new worker": case("none new-version", CONNECTION, f"{SECOND}---\n{CONNECTION}"),
    "comments and key order": ("none", CLEAN, yaml.safe_dump_all(yaml.safe_load_all(CLEAN))),
    "a default spelled out": case("none", "containerPort: 8080", "{containerPort: 8080, protocol: TCP}"),
    "an equal quantity": case("none", "500m", '"0.5"', "1Gi", "1024Mi"),
    "ramp and sunset": case("none", "5m", "6m", "24h", "48h"),
    "the migration from the old kind": ("none", edited(CLEAN, "kind: Worker", "kind: TemporalWorker"), CLEAN),
    "a move to another file": (
        "none",
        CLEAN,
        {"a/worker.yaml": WORKER, "b/rest.yaml": edited(CLEAN, WORKER, "")},
    ),
    "replicas": case("scale", "replicas: 2", "replicas: 3"),
    "no replicas": case("scale ScaledToZero", "replicas: 2", "replicas: 0"),
    "an autoscaler": case(
        "scale", "maxReplicas: 3", "maxReplicas: 9", start=(KEYS, f"{KEYS}---\n{AUTOSCALER}")
    ),
    "a ConfigMap's contents": case("config-only ConfigOnly", 'RATE: "1"', 'RATE: "2"'),
    "a Secret's contents": case("config-only ConfigOnly", "hunter2", "hunter3"),
    "a Secret spelled in base64": case("none", "stringData: {token: hunter2}", "data: {token: aHVudGVyMg==}"),
    "a ConfigMap that nothing uses": case(
        "none", 'RATE: "1"', 'RATE: "2"', start=("name: settings", "name: other")
    ),
    "an address": case("restart-in-place RestartInPlace", "temporal:7233", "other:7233"),
    "credentials": case("restart-in-place RestartInPlace", *API_KEY),
    "the key within the credentials": case("config-only ConfigOnly", "key: a", "key: b", start=API_KEY),
    "a Connection renamed": case("none", "name: temporal\n", "name: t2\n", "name: temporal,", "name: t2,"),
    "a Connection on its own": (
        "restart-in-place RestartInPlace",
        CONNECTION,
        edited(CONNECTION, "7233", "1"),
    ),
    "an image under one custom id": case("restart-in-place RestartInPlace", *BUMP, start=CUSTOM),
    "a new custom id": case("new-version", *BUMP, "ID: one", "ID: two", start=CUSTOM),
    "a deletion": case("strands-work WorkerRemoved", WORKER, ""),
    "a rename": case("strands-work new-version WorkerRemoved", "name: shop", "name: store"),
    "a Temporal namespace": case("strands-work StrandsWork", "orders", "sales"),
    "a pruned Connection": case("strands-work StrandsWork", CONNECTION, ""),
    "a pruned key": case("strands-work StrandsWork", "{token: hunter2}", "{other: hunter2}"),
    "a ConfigMap replaced": case("strands-work new-version StrandsWork", *("name: settings", "name: v2") * 2),
    "a protected one replaced": case("new-version", *("name: settings", "name: v2") * 2, start=PROTECTED),
    "a protected one dropped": case("none", edited(SETTINGS, *PROTECTED), "", start=PROTECTED),
    "the gate removed": case("none GateRemoved", "    gate: {workflowType: Gate}\n", ""),
    "a revert that drops the gate": case(
        "new-version GateRemoved", *BUMP, "    gate: {workflowType: Gate}\n", ""
    ),
    "an image with a variable": case("new-version MixedRelease", *BUMP, "north", "south"),
    "an image with replicas": case("new-version scale MixedRelease", *BUMP, "replicas: 2", "replicas: 3"),
    "a Connection that is not here": case("unknown", "name: temporal\n", "name: t2\n"),
    "a duration that cannot be read": case("unknown", "24h", "7d"),
    "a shape from the future": case("unknown", "  replicas: 2", "  workerGroups: [{}]"),
    "a file that broke is no deletion": ("unknown", CLEAN, CLEAN + "\t- oops"),
}


@pytest.mark.parametrize(("expected", "old", "new"), CASES.values(), ids=CASES)
def test_effects(tmp_path, expected, old, new):
    result = report(tmp_path, old, new)
    assert outcome(result) == expected
    assert result.exit_code == (2 if expected == "unknown" else 0 if expected.islower() else 1)


def test_no_value_is_shown(tmp_path):
    shown = str(report(tmp_path, CLEAN, edited(CLEAN, "hunter2", "hunter3", "north", "south")).to_json())
    assert "token" in shown and "env[REGION]" in shown
    assert not any(value in shown for value in ("hunter", "aHVudGVy", "south"))


def test_a_reason_accepts_one_risk_once(tmp_path):
    def moved(text, port):
        return edited(text.replace("temporal:1", "temporal:7233"), "temporal:7233", f"temporal:{port}")

    accepted = moved(annotated(CLEAN, "pinwatch.io/waive-RestartInPlace", "the frontend moves"), 1)
    first = report(tmp_path, CLEAN, accepted)
    assert (first.exit_code, outcome(first)) == (0, "restart-in-place")
    assert "the frontend moves" in first.data["findings"][0]["remedy"]
    assert report(tmp_path, accepted, moved(accepted, 2)).exit_code == 1
    assert report(tmp_path, CLEAN, edited(accepted, "orders", "sales")).exit_code == 1
    assert report(tmp_path, CLEAN, edited(accepted, "the frontend moves", '""')).exit_code == 1


def test_a_removal_is_accepted_on_a_neighbour_or_beforehand(tmp_path):
    waived = annotated(CLEAN, "pinwatch.io/waive-WorkerRemoved", "drained since May")
    assert report(tmp_path, f"{CLEAN}---\n{SECOND}", waived).exit_code == 0
    assert report(tmp_path, f"{waived}---\n{SECOND}", waived).exit_code == 1
    assert report(tmp_path, waived, CONNECTION).exit_code == 0


def test_overlays_with_the_same_names_are_told_apart(tmp_path):
    def overlays(rate):
        generated = {"name": "settings", "namespace": "team"}
        return {
            "base/all.yaml": edited(CLEAN, SETTINGS, ""),
            "base/kustomization.yaml": {"resources": ["all.yaml"]},
            **{
                f"{stage}/kustomization.yaml": {
                    "resources": ["../base"],
                    "generatorOptions": {"disableNameSuffixHash": True},
                    "configMapGenerator": [{**generated, "literals": [f"RATE={value}"]}],
                }
                for stage, value in (("live", 1), ("test", rate))
            },
        }

    changes = report(tmp_path, overlays(1), overlays(2)).data["changes"]
    assert {change["object"]: change["effect"] for change in changes} == {
        "team/shop (live/)": "none",
        "team/shop (test/)": "config-only",
    }


def test_a_git_base_is_rendered_through_its_applications(tmp_path):
    for folder in ("charts", "manifests"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    git(tmp_path, "init")
    git(tmp_path, "add", ".")
    git(tmp_path, "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "Start")

    def plan_after(name, *edits):
        file = tmp_path / name
        file.write_text(edited(file.read_text(), *edits))
        result = pinwatch("plan", "HEAD", "manifests", "--format", "json", cwd=tmp_path)
        return result.code, [change["effect"] for change in result.json["changes"]]

    assert plan_after("charts/versioned-worker/Chart.yaml", "version: 0", "version: 9") == (0, ["none"] * 2)
    assert plan_after("manifests/renewal/staging.yaml", "unreleased", "v2") == (0, ["none", "new-version"])
    staging = "manifests/argocd/applications/renewal-staging.yaml"
    assert plan_after(staging, "Revision: main", "Revision: v1") == (2, ["none", "new-version", "unknown"])
    plan_after(staging, "Revision: v1", "Revision: main")
    renamed = plan_after("manifests/argocd/applications/renewal-production.yaml", "Name: renewal", "Name: x")
    assert renamed == (1, ["strands-work", "new-version", "new-version"])
    assert git(tmp_path, "diff", "--cached") == ""
    mistyped = pinwatch("plan", "HAED", "manifests", cwd=tmp_path)
    assert mistyped.code == 2 and "neither a path nor a git revision" in mistyped.err


@pytest.mark.parametrize(("path", "code"), [("workers", 2), ("website", 0)])
def test_a_change_in_an_application_that_is_not_rendered_is_not_called_fine(tmp_path, path, code):
    def files(namespace):
        spec = {"source": {"path": path}, "destination": {"namespace": namespace}}
        application = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Application", "metadata": {"name": "a"}}
        return {"workers/all.yaml": CLEAN, "application.yaml": application | {"spec": spec}}

    assert report(tmp_path, files("here"), files("there")).exit_code == code


def test_nothing_to_compare_is_exit_2(tmp_path):
    assert pinwatch("plan", tmp_path, tmp_path).code == 2


@pytest.mark.parametrize(
    ("strategy", "words"), [("Manual", "until a person promotes"), ("AllAtOnce", "rolls out")]
)
def test_a_new_build_rolls_out_unless_that_is_left_to_a_person(tmp_path, strategy, words):
    old = re.sub(r"strategy: \w+", f"strategy: {strategy}", CLEAN)
    (change,) = report(tmp_path, old, edited(old, *BUMP)).data["changes"]
    assert words in str(change)
