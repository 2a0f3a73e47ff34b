import json

import pytest
import yaml

from pinwatch_ci.lint.run import lint
from tests.support import ROOT
from tests.support.helm import RenderError, of_kind, render
from tests.support.manifests import IMAGE, load

CHART = ROOT / "charts/versioned-worker"
EVERYTHING = {
    "autoscaling": {"enabled": True},
    "migration": {"command": ["migrate"]},
    "api": {
        "command": ["serve"],
        "secretEnv": {"ROUTES": {"name": "s", "key": "routes"}},
        "networkPolicy": {"enabled": True, "from": [{"podSelector": {"matchLabels": {"a": "b"}}}]},
    },
    "env": {"TEXT": 'a "b": $(c)\n{{ d }}', "NO": "no"},
    "secretEnv": {"TOKEN": {"name": "s", "key": "token"}},
    "serviceAccountName": "default",
    "podLabels": {"team": "a"},
    "podAnnotations": {"note": "b"},
    "volumes": [{"name": "data", "emptyDir": {}}],
    "volumeMounts": [{"name": "data", "mountPath": "/data"}],
    "tolerations": [{"operator": "Exists"}],
    "imagePullSecrets": [{"name": "pull"}],
}
VARIANTS = {
    "plain": ({}, {}),
    "mTLS": ({"mutualTLSSecret": "tls", "tlsServerName": "temporal.internal"}, EVERYTHING),
    "API key": ({"apiKeySecret": {"name": "cloud"}, "namespaces": ["Orders.a1b2c", "east"]}, EVERYTHING),
    "another language": (
        {},
        {
            "probes": {"enabled": False},
            "metrics": {"enabled": False},
            "command": ["java"],
            "rollout": {"strategy": "Manual", "gate": {"workflowType": "Smoke", "input": {"deep": [1]}}},
        },
    ),
}


def values(temporal=None, **more):
    return {"image": IMAGE, "temporal": {"address": "temporal:7233", **(temporal or {})}, **more}


def workers(given):
    return {each["metadata"]["name"]: each for each in of_kind(render(given), "WorkerDeployment")}


@pytest.mark.parametrize(("temporal", "more"), VARIANTS.values(), ids=VARIANTS)
def test_the_server_takes_it_as_written_and_lint_has_nothing_to_say(cluster, tmp_path, temporal, more):
    namespace = cluster.new_namespace()
    cluster.kubectl("label", "namespace", namespace, "pod-security.kubernetes.io/warn=restricted")
    objects = render(values(temporal, **more), namespace=namespace)
    (file := tmp_path / "rendered.yaml").write_text(yaml.safe_dump_all(objects))
    flags = ["--server-side", "--dry-run=server", "--warnings-as-errors", "-o", "json"]
    stored = json.loads(cluster.kubectl("apply", *flags, "-f", file))["items"]
    # A default that the server had to add would keep Argo CD out of sync.
    for kind in ("WorkerDeployment", "Connection"):
        assert [each["spec"] for each in of_kind(stored, kind)] == [
            each["spec"] for each in of_kind(objects, kind)
        ]
    assert lint(load(file)).exit_code == 0


def test_a_new_temporal_namespace_leaves_the_others_as_they_were():
    one, two = workers(values({"namespaces": ["west"]})), workers(values({"namespaces": ["east", "west"]}))
    assert list(two) == ["shop-east", "shop-west"] and two["shop-west"] == one["shop-west"]
    assert two["shop-east"]["spec"]["workerOptions"]["temporalNamespace"] == "east"


def test_configuration_belongs_to_the_version():
    objects = render(values(**EVERYTHING, drainSeconds=300))
    assert not of_kind(objects, "ConfigMap")
    (worker,) = of_kind(objects, "WorkerDeployment")
    pod = worker["spec"]["template"]["spec"]
    env = {variable["name"]: variable.get("value") for variable in pod["containers"][0]["env"]}
    assert env["TEXT"] == 'a "b": $$(c)\n{{ d }}' and env["NO"] == "no" and "ROUTES" not in env
    assert (env["PINWATCH_DRAIN_SECONDS"], pod["terminationGracePeriodSeconds"]) == ("300", 330)
    assert "replicas" not in worker["spec"]


REFUSED = {
    "a typo": (values(replicaCount=3), "replicaCount"),
    "no image": (values(image=""), "image is required"),
    "days": (values(sunset={"deleteDelay": "7d"}), "deleteDelay"),
    "a dot": (values(name="a.b"), "name"),
    "a scheme": (values({"address": "https://t:1"}), "address"),
    "an injected variable": (values(env={"TEMPORAL_NAMESPACE": "x"}), "TEMPORAL_NAMESPACE"),
    "a variable twice": (values(env={"A": "1"}, secretEnv={"A": {"name": "s", "key": "k"}}), "both"),
    "two credentials": (values({"mutualTLSSecret": "a", "apiKeySecret": {"name": "b"}}), "not both"),
    "names that collide": (values({"namespaces": ["a.b", "a-b"]}), "would share"),
    "a long name": (values({"namespaces": ["n" * 60]}), "63 characters"),
    "a level ramp": (values(rollout={"steps": [{"rampPercentage": 5, "pauseDuration": "1m"}] * 2}), "above"),
    "a mistyped caller": (values(api={"networkPolicy": {"from": [{"pods": {}}]}}), "pods"),
    "scale to zero": (values(autoscaling={"minReplicas": 0}), "minReplicas"),
}


@pytest.mark.parametrize(("given", "cause"), REFUSED.values(), ids=REFUSED)
def test_bad_values_are_refused(given, cause):
    with pytest.raises(RenderError, match=cause):
        render(given)


def test_every_value_is_described():
    def described(defaults, schema):
        for name, value in defaults.items():
            assert schema["properties"][name]["description"]
            if "properties" in schema["properties"][name]:
                described(value, schema["properties"][name])

    described(*(yaml.safe_load((CHART / name).read_text()) for name in ("values.yaml", "values.schema.json")))
