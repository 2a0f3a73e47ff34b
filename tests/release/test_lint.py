import json
from pathlib import Path

import pytest
import yaml

from pinwatch_ci.lint.rules import RULES
from pinwatch_ci.lint.run import lint
from tests.support import ROOT
from tests.support.cli import pinwatch
from tests.support.manifests import AUTOSCALER, CLEAN, DIGEST, IMAGE, WORKER, annotated, edited, load, write

HOOK = """\
apiVersion: batch/v1
kind: Job
metadata: {name: migrate, annotations: {argocd.argoproj.io/hook: PreSync}}
spec: {backoffLimit: 1}
"""
STEPS = CLEAN[CLEAN.index("    steps:") : CLEAN.index("    gate:")]
DRAIN = ("name: REGION", "name: PINWATCH_DRAIN_SECONDS")
API_KEY = ("  hostPort:", "  apiKeySecretRef: {name: keys, key: token}\n  hostPort:")
NO_GATE = ("    gate: {workflowType: Gate}\n", "")
ACTIVITIES_ONLY = ("  annotations:\n", '  annotations:\n    pinwatch.io/activities-only: "true"\n')
CHART = ROOT / "charts/versioned-worker"


def arguments(words):
    return "          ports:", f"          args: [{words}]\n          ports:"


def plus(document):
    return "apiVersion: v1\n", f"{document}---\napiVersion: v1\n"


# The rule, the text of the line that it must point at, and the edits that provoke it.
MISTAKES = {
    "no digest": ("MutableImage", "image:", f"@{DIGEST}", ""),
    "a digest of zeros": ("PlaceholderImage", "image:", DIGEST, "sha256:" + "0" * 64),
    "a tag to fill in": ("PlaceholderImage", "image:", ":v1@", ":CHANGE_ME@"),
    "a gate for activities": ("GateCannotPass", "gate:", *ACTIVITIES_ONLY),
    "a feed of activity": ("NoGate", "rollout:", *NO_GATE, "name: shop", "name: activity-feed"),
    "workflows and activities": ("NoGate", "rollout:", *NO_GATE, *arguments("--workflows, --activities")),
    "a registry port and no tag": ("MutableImage", "image:", IMAGE, "localhost:5000/shop"),
    "latest with a digest": ("MutableImage", "image:", ":v1@", ":latest@"),
    "an address by hand": ("InjectedVariable", "TEMPORAL_ADDRESS", "REGION", "TEMPORAL_ADDRESS"),
    "a key that the Connection gives": ("InjectedVariable", "API_KEY", "TOKEN", "TEMPORAL_API_KEY", *API_KEY),
    "an old worker kind": ("DeprecatedKind", "kind: Temporal", "kind: Worker", "kind: TemporalWorker"),
    "an old connection kind": ("DeprecatedKind", "kind: Temporal", "kind: Conn", "kind: TemporalConn"),
    "a dot": ("DottedName", "shop.eu", "name: shop", "name: shop.eu"),
    "days": ("BadDuration", "7d", "24h", "7d"),
    "a bare number": ("BadDuration", "300", "5m", "300"),
    "a falling ramp": ("BadRampSteps", "rampPercentage: 5", "rampPercentage: 50", "rampPercentage: 5"),
    "a full ramp": ("BadRampSteps", "100", "rampPercentage: 50", "rampPercentage: 100"),
    "a short pause": ("BadRampSteps", "29s", "5m", "29s"),
    "no steps": ("BadRampSteps", "Progressive", STEPS, ""),
    "no gate": ("NoGate", "rollout:", *NO_GATE),
    "a short grace": ("ShortGracePeriod", "Seconds: 20", "Seconds: 90", "Seconds: 20"),
    "the default grace": ("ShortGracePeriod", "containers:", "      terminationGracePeriodSeconds: 90\n", ""),
    "a drain as long as the grace": ("ShortGracePeriod", "Seconds: 90", *DRAIN, "north", '"90"'),
    "two owners of the count": ("ReplicasWithAutoscaler", "replicas: 2", *plus(AUTOSCALER)),
    "no protection": ("NoPruneProtection", "metadata:", "Prune=false,", ""),
    "replace with force": ("NoPruneProtection", "Force", "Delete=false", "Replace=true,Force=true"),
    "no such Connection": ("MissingReference", "tempral", "name: temporal", "name: tempral"),
    "a Connection elsewhere": (
        "MissingReference",
        "name: temporal",
        "temporal, namespace: team",
        "temporal, namespace: x",
    ),
    "no such ConfigMap": ("MissingReference", "setings", "name: settings", "name: setings"),
    "no such worker": ("MissingReference", "shoq", *plus(AUTOSCALER.replace("shop", "shoq"))),
    "no such volume": (
        "MissingReference",
        "ghost",
        "          env:",
        "          volumeMounts: [{name: ghost}]\n          env:",
    ),
    "an endless hook": ("HookWithoutDeadline", "backoffLimit", *plus(HOOK)),
}
HARMLESS = {
    "as it is": (),
    "declared to have only activities": (*NO_GATE, *ACTIVITIES_ONLY),
    "named for activities": (*NO_GATE, "name: shop", "name: pdf-activity-worker"),
    "started for activities": (*NO_GATE, *arguments("--activities-only")),
    "no namespace": ("  namespace: team\n", ""),
    "a key that the Connection does not give": ("TOKEN", "TEMPORAL_API_KEY"),
    "a short drain with a short grace": (*DRAIN, "north", '"5"', "Seconds: 90", "Seconds: 20"),
    "an autoscaler alone": ("  replicas: 2\n", "", *plus(AUTOSCALER)),
    "an optional ConfigMap": ("name: settings", "name: other\n                optional: true"),
    "a Secret kept elsewhere": ("name: keys", "name: vault"),
    "a hook with a deadline": plus(HOOK.replace("backoffLimit", "activeDeadlineSeconds")),
    "a partial patch": plus(WORKER[: WORKER.index("  annotations")] + "spec: {replicas: 5}\n"),
    "a namesake kind": plus("apiVersion: other.io/v1\nkind: WorkerDeployment\nmetadata: {name: a.b}\n"),
    "empty and foreign documents": plus("---\n# nothing\n---\n- a list\n---\njust text\n"),
}


def found(*paths, **options):
    report = lint(load(*paths, **options))
    assert not report.unknown
    return [(each["check"], Path(each["file"]), each["line"]) for each in report.data["findings"]]


def line_at(file, number):
    return file.read_text().splitlines()[number - 1]


@pytest.mark.parametrize("case", MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_is_found_at_its_line(tmp_path, case):
    rule, marker, *edits = case
    ((check, file, line),) = found(write(tmp_path, {"all.yaml": edited(CLEAN, *edits)}))
    assert check == rule
    assert marker in line_at(file, line)


@pytest.mark.parametrize("edits", HARMLESS.values(), ids=HARMLESS)
def test_lint_stays_quiet(tmp_path, edits):
    assert found(write(tmp_path, {"all.yaml": edited(CLEAN, *edits)})) == []


@pytest.mark.parametrize("edits", [(IMAGE, "${IMAGE}"), (IMAGE, '"{{ image }}"'), ("24h", "$DELAY")])
def test_a_template_that_is_valid_yaml_is_not_blamed_for_its_blanks(tmp_path, edits):
    report = lint(load(write(tmp_path, {"all.yaml": edited(CLEAN, *edits)})))
    (unknown,) = report.unknown
    assert not report.entries and "it is a template" in unknown.cause
    assert edits[1] in line_at(tmp_path / "all.yaml", int(unknown.subject.rpartition(":")[2]))


def test_every_rule_has_a_remedy_and_a_test():
    assert {rule.id for rule in RULES if rule.remedy and rule.summary} == {
        case[0] for case in MISTAKES.values()
    }


@pytest.mark.parametrize(("reason", "findings"), [("it only runs activities", 0), ('" "', 1)])
def test_a_waiver_needs_a_reason(tmp_path, reason, findings):
    text = annotated(edited(CLEAN, "{workflowType: Gate}", ""), "pinwatch.io/waive-NoGate", reason)
    assert len(found(write(tmp_path, {"all.yaml": text}))) == findings


def test_the_newer_shape_and_a_json_list_are_read(tmp_path):
    items = list(yaml.safe_load_all(edited(CLEAN, f"@{DIGEST}", "")))
    items[0]["spec"]["deployment"] = {"template": items[0]["spec"].pop("template")}
    listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": items}, indent="\t")
    ((check, file, line),) = found(write(tmp_path, {"export.json": listed}))
    assert check == "MutableImage" and '"image"' in line_at(file, line)


def test_an_overlay_is_judged_as_built_and_blamed_where_it_was_written(tmp_path):
    patch = WORKER[: WORKER.index("  annotations")] + "spec:\n  sunset:\n    deleteDelay: 7d\n"
    files = {
        "base/all.yaml": edited(CLEAN, f"@{DIGEST}", ""),
        "base/kustomization.yaml": {"resources": ["all.yaml"]},
        "live/patch.yaml": patch,
        "live/kustomization.yaml": {
            "resources": ["../base"],
            "images": [{"name": "registry.example.com/shop", "digest": DIGEST}],
            "patches": [{"path": "patch.yaml"}],
        },
    }
    assert found(write(tmp_path, files)) == [("BadDuration", tmp_path / "live/patch.yaml", 8)]


def test_a_chart_is_rendered_and_its_values_are_blamed(tmp_path):
    values = write(tmp_path, {"a,b.yaml": "temporal: {address: 't:1'}\nimage: shop:v1\n"}) / "a,b.yaml"
    assert found(values, chart=CHART) == found(CHART, values=[values]) == [("MutableImage", values, 2)]


def test_a_chart_that_shows_no_worker_is_not_called_fine(tmp_path):
    chart = {"apiVersion": "v2", "name": "c", "version": "1.0.0"}
    write(
        tmp_path,
        {"Chart.yaml": chart, "templates/w.yaml": f"{{{{ if .Values.workers }}}}\n{CLEAN}{{{{ end }}}}"},
    )
    assert "renders no worker" in lint(load(tmp_path)).unknown[0].cause
    assert "is required" in lint(load(CHART)).unknown[0].cause


def test_the_command_goes_on_past_what_it_cannot_read(tmp_path):
    files = {
        "all.yaml": edited(CLEAN, "24h", "7d"),
        "broken.yaml": WORKER + "\t- oops",
        "unrelated.yaml": "apiVersion: {% jinja %}",
        ".hidden/all.yaml": edited(CLEAN, "shop", "a.b"),
    }
    result = pinwatch("lint", ".", "--format", "json", cwd=write(tmp_path, files))
    assert result.code == 1
    assert [(each["check"], each["file"], each["line"]) for each in result.json["findings"]] == [
        ("BadDuration", "all.yaml", 24)
    ]
    assert [each["subject"] for each in result.json["unknown"]] == ["broken.yaml"]
    assert "file=all.yaml,line=24" in pinwatch("lint", "all.yaml", "--format", "github", cwd=tmp_path).out


@pytest.mark.parametrize("path", [".", "absent.yaml"])
def test_nothing_to_lint_is_exit_2(tmp_path, path):
    result = pinwatch("lint", path, "--format", "json", cwd=tmp_path)
    assert result.code == 2 and result.json["unknown"]
