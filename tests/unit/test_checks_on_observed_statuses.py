"""The checks on WorkerDeployments as the real controller wrote them during the drills."""

import json
from datetime import timedelta

import pytest

from pinwatch_core.manifests import WorkerDeployment
from pinwatch_operator.access import Endpoint
from pinwatch_operator.assessment import assess
from pinwatch_operator.manager_identity import split_identity
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import ClusterState, Managed
from pinwatch_operator.thresholds import Thresholds
from tests.support import ROOT

OBSERVED = ROOT / "tests/fixtures/observed"
GATE_FAILED, STALE_RAMP = {("GateFailed", "failed")}, {("StaleRamp", None)}
# What is found at once, and what is found if nothing changes for a day.
EXPECTED = {
    "current": (set(), set()),
    "draining": (set(), set()),
    "fixed-forward": (set(), set()),
    "ramp-cleared": (set(), set()),
    "ramping": (set(), {("RolloutStalled", "too-long")}),
    "stale-generation": (set(), {("RolloutStalled", "not-reconciled")}),
    "being-deleted": (set(), {("RolloutStalled", "deletion-hangs")}),
    "gate-failed": (GATE_FAILED, GATE_FAILED),
    "stale-ramp": (STALE_RAMP, STALE_RAMP),
}


def load(path):
    return WorkerDeployment.parse(json.loads(path.read_bytes()))


def findings(resource, later, namespace_uids=None):
    times = [resource.metadata.edited, resource.metadata.deletion_timestamp]
    now = (
        max(filter(None, [*times, *(each.last_transition_time for each in resource.status.conditions)]))
        + later
    )
    managed = {resource.temporal_name: Managed(resource, Endpoint("temporal:7233", "default"))}
    cluster = ClusterState(managed=managed, namespace_uids=namespace_uids or {})
    return {
        (found.check, found.cause)
        for found in assess(Snapshot(now=now, thresholds=Thresholds(), cluster=cluster)).findings
    }


@pytest.mark.parametrize("name", EXPECTED)
def test_findings(name):
    resource = load(OBSERVED / f"{name}.json")
    assert (findings(resource, timedelta(0)), findings(resource, timedelta(days=1))) == EXPECTED[name]


@pytest.mark.parametrize("path", sorted(OBSERVED.glob("*.json")), ids=lambda path: path.stem)
def test_every_shape_is_understood(path):
    assert load(path).status.condition("Ready").reason


def test_the_real_identity_is_judged_by_its_namespace():
    resource = load(OBSERVED / "current.json")
    name, uid = split_identity(resource.status.manager_identity)
    namespace = name.partition("/")[2]
    assert findings(resource, timedelta(0), {namespace: uid}) == set()
    assert findings(resource, timedelta(0), {namespace: None}) == {
        ("ManagerIdentityMismatch", "stale-controller")
    }
