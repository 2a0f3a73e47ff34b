import pytest

from pinwatch_core.pod_template import ConfigReference, config_references
from pinwatch_core.quantities import quantity
from pinwatch_core.template_identity import canonical


def pod(container=None, metadata=None, **spec):
    return {"metadata": metadata, "spec": {"containers": [{"name": "w", **(container or {})}], **spec}}


def cpu(amount):
    return pod({"resources": {"limits": {"cpu": amount}}})


SAME = {
    "a default port protocol": (
        pod({"ports": [{"containerPort": 1}]}),
        pod({"ports": [{"protocol": "TCP", "containerPort": 1}]}),
    ),
    "empty lists, maps and plain structs": (pod(), pod({"env": [], "resources": {}}, {"labels": {}})),
    "zero values of plain fields": (pod(), pod({"tty": False, "workingDir": ""}, hostNetwork=False)),
    "an empty variable": (pod({"env": [{"name": "A"}]}), pod({"env": [{"name": "A", "value": ""}]})),
    "metadata that the CRD drops": (pod(), pod(metadata={"generateName": "x", "creationTimestamp": None})),
    "an equal quantity": (cpu("0.5"), cpu("500m")),
    "a quantity as a number": (cpu(1), cpu("1000m")),
}
DIFFERENT = {
    "order of a list": (pod({"args": ["a", "b"]}), pod({"args": ["b", "a"]})),
    "a pod default that the CRD lacks": (pod(), pod({"imagePullPolicy": "IfNotPresent"})),
    "a zero pointer number": (pod(), pod(terminationGracePeriodSeconds=0)),
    "a false pointer flag": (pod(), pod(enableServiceLinks=False)),
    "an empty pointer struct": (pod(), pod(securityContext={})),
    "an empty label": (pod(), pod(metadata={"labels": {"tty": ""}})),
    "a port as text": (
        pod({"livenessProbe": {"tcpSocket": {"port": 80}}}),
        pod({"livenessProbe": {"tcpSocket": {"port": "80"}}}),
    ),
    "a quantity of another family": (cpu("1Gi"), cpu("1073741824")),
}


@pytest.mark.parametrize(("old", "new"), SAME.values(), ids=SAME)
def test_the_same_version(old, new):
    assert canonical(old) == canonical(new)


@pytest.mark.parametrize(("old", "new"), DIFFERENT.values(), ids=DIFFERENT)
def test_a_new_version(old, new):
    assert canonical(old) != canonical(new)


@pytest.mark.parametrize(
    ("written", "stored"),
    [
        ("1024Mi", "1Gi"),
        ("1.5Gi", "1536Mi"),
        ("0.5Ki", "512"),
        ("1000M", "1G"),
        ("1.5", "1500m"),
        ("0Mi", "0"),
        ("10e2", "1e3"),
        ("lots", "lots"),
    ],
)
def test_quantities(written, stored):
    assert quantity(written) == stored


def test_references_are_found_wherever_a_pod_can_hold_one():
    template = pod(
        {
            "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": "key", "optional": True}}}],
            "envFrom": [{"configMapRef": {"name": "both", "optional": True}}],
        },
        initContainers=[{"envFrom": [{"secretRef": {"name": "init"}}]}],
        volumes=[
            {"secret": {"secretName": "mounted"}},
            {"projected": {"sources": [{"configMap": {"name": "both"}}]}},
        ],
        imagePullSecrets=[{"name": "pull"}],
    )
    assert config_references(template) == (
        ConfigReference("ConfigMap", "both", False),
        ConfigReference("Secret", "init", False),
        ConfigReference("Secret", "key", True),
        ConfigReference("Secret", "mounted", False),
        ConfigReference("Secret", "pull", False),
    )


def test_a_malformed_template_has_no_references():
    assert config_references({"spec": {"containers": "oops", "volumes": [None, {"secret": 3}]}}) == ()
