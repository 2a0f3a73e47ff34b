"""The health scripts, under Lua 5.1, on objects that the real controller wrote."""

import json
from datetime import timedelta

import pytest
from lupa.lua51 import LuaError

from pinwatch_operator.halts import Halt, HaltKind
from tests.support import ROOT
from tests.support.argo import health, run_script
from tests.support.kube import LASTING_REFUSAL, PASSING_REFUSALS, stamp

OBSERVED = ROOT / "tests/fixtures/observed"
EXPECTED = {
    "Healthy": [
        "autoscaled",
        "current",
        "draining",
        "fixed-forward",
        "inactive-leftover",
        "ramp-cleared",
        "version-forgotten",
    ],
    "Progressing": [
        "namespace-changed",
        "not-registered",
        "ramping",
        "stale-generation",
        "waiting-for-pollers",
    ],
    "Degraded": ["gate-failed", "identity-refused", "stale-ramp"],
    "Suspended": ["manual"],
}


def observed(name):
    return json.loads((OBSERVED / f"{name}.json").read_text())


@pytest.mark.parametrize(
    ("name", "word"), [(name, word) for word, names in EXPECTED.items() for name in names]
)
def test_observed_objects(name, word):
    assert health(observed(name))["status"] == word


@pytest.mark.parametrize("name", ["ramping", "identity-refused"])
def test_a_halt_is_degraded_with_its_reason(name):
    halted = observed(name)
    halted["status"]["managerIdentity"] = Halt("v2", HaltKind.HELD, "operator").identity
    told = health(halted)
    assert (told["status"], told["message"].startswith("RolloutHalted"), '"v2"' in told["message"]) == (
        "Degraded",
        True,
        True,
    )


@pytest.mark.parametrize("name", ["current", "gate-failed", "stale-ramp"])
def test_a_status_from_an_older_generation_says_nothing(name):
    stale = observed(name)
    stale["metadata"]["generation"] += 1
    assert health(stale)["status"] == "Progressing"
    del stale["status"]
    assert health(stale)["status"] == "Progressing"


@pytest.mark.parametrize(
    ("gate", "word"),
    [
        ("Canceled", "Degraded"),
        ("Terminated", "Degraded"),
        ("TimedOut", "Degraded"),
        ("Running", "Progressing"),
    ],
)
def test_how_a_gate_ended(gate, word):
    worker = observed("gate-failed")
    worker["status"]["targetVersion"]["testWorkflows"][0]["status"] = gate
    assert health(worker)["status"] == word


def test_a_newer_controller_that_sees_no_pollers():
    worker = observed("current")
    for condition in worker["status"]["conditions"]:
        if condition["type"] == "Progressing":
            condition |= {"status": "True", "reason": "WaitingForPollers"}
    assert health(worker)["status"] == "Progressing"


def compared_at(time):
    return {"history": [{"deployedAt": "2027-01-01T10:00:00Z"}], "reconciledAt": f"2027-01-01T{time}Z"}


@pytest.mark.parametrize(
    ("kind", "status", "word"),
    [
        ("Application", {}, "Progressing"),
        ("Application", {"health": {"status": "Degraded"}, **compared_at("10:00:05")}, "Degraded"),
        ("Application", {"health": {"status": "Healthy"}, "sync": {"status": "OutOfSync"}}, "Progressing"),
        ("Application", {"health": {"status": "Healthy"}, "sync": {"status": "Synced"}}, "Healthy"),
        (
            "Application",
            {"health": {"status": "Healthy"}, "sync": {"status": "OutOfSync"}, **compared_at("10:00:05")},
            "Healthy",
        ),
        ("Application", {"health": {"status": "Healthy"}, **compared_at("09:59:58")}, "Progressing"),
        ("Application", {"health": {"status": "Healthy"}, "operationState": {"phase": "Failed"}}, "Degraded"),
        ("Application", {"operationState": {"phase": "Running", "retryCount": 1}}, "Degraded"),
        ("WorkerHealth", {}, "Progressing"),
        ("WorkerHealth", {"state": "Healthy", "validUntil": 2**40}, "Healthy"),
        ("WorkerHealth", {"state": "Healthy", "validUntil": 1}, "Degraded"),
        ("WorkerHealth", {"state": "Progressing", "since": 2**39, "validUntil": 2**40}, "Progressing"),
        ("WorkerHealth", {"state": "Progressing", "since": 1, "validUntil": 2**40}, "Degraded"),
        ("WorkerResourceTemplate", {}, "Progressing"),
        ("WorkerResourceTemplate", {"conditions": [{"type": "Ready", "status": "True"}]}, "Healthy"),
        ("WorkerResourceTemplate", {"conditions": [{"type": "Ready", "reason": "ApplyFailed"}]}, "Degraded"),
    ],
)
def test_other_kinds(kind, status, word):
    assert health({"kind": kind, "status": status})["status"] == word


@pytest.mark.parametrize(("minutes", "word"), [(1, "Progressing"), (6, "Degraded")])
def test_a_worker_on_which_no_operator_ever_reports(minutes, word):
    metadata = {"creationTimestamp": stamp(timedelta(minutes=minutes))}
    assert health({"kind": "WorkerHealth", "metadata": metadata})["status"] == word


@pytest.mark.parametrize("forbidden", ["string.len('a')", "('a'):len()", "math.max(1)", "require('io')"])
def test_the_sandbox_is_as_bare_as_argos(forbidden):
    with pytest.raises(LuaError):
        run_script(f"return {{status = {forbidden}}}", {})


@pytest.mark.parametrize(
    ("reason", "message", "word"),
    [
        *((*refusal, "Progressing") for refusal in PASSING_REFUSALS),
        (
            "TemporalStateFetchFailed",
            "Failed to query worker deployment state: no such namespace",
            "Degraded",
        ),
        (*LASTING_REFUSAL, "Degraded"),
    ],
)
def test_a_call_that_temporal_refused(reason, message, word):
    assert health(refused("current", reason, message, new_spec=True))["status"] == word


@pytest.mark.parametrize(
    ("name", "word"), [("draining", "Healthy"), ("stale-ramp", "Degraded"), ("ramping", "Progressing")]
)
def test_a_refused_read_leaves_the_health_of_an_unchanged_spec_as_it_was(name, word):
    assert health(refused(name, *PASSING_REFUSALS[0]))["status"] == word


def refused(name, reason, message, *, new_spec=False):
    """As the controller leaves it: the old status, with all but RolloutComplete stamped as new."""
    worker = observed(name)
    worker["metadata"]["generation"] += new_spec
    stamp = {"observedGeneration": worker["metadata"]["generation"]}
    for condition in worker["status"]["conditions"]:
        if condition["type"] != "RolloutComplete":
            condition |= {"status": "False", "reason": reason, "message": message, **stamp}
    return worker
