"""The test that condemns a build, and the operator's choice of what to do about it."""

import random
import statistics

import pytest

from pinwatch_operator.collect.deployments import DeploymentFacts, VersionFacts
from pinwatch_operator.evidence import ReleaseVerdict, verdict
from pinwatch_operator.halt.automatic import HaltStep, next_step
from pinwatch_operator.halts import Halt, HaltKind, Mark
from pinwatch_operator.snapshot.temporal import Status
from tests.support.simulation import (
    healthy_release_is_condemned,
    seconds_to_condemn,
    seconds_to_condemn_40_against_2,
)
from tests.support.snapshots import comparison, version

WORSE, NO_WORSE, TOO_LITTLE = ReleaseVerdict
CASES = {
    "it fails everything": (comparison((15, 15), (0, 15)), WORSE),
    "it fails everything at a small share": (comparison((5, 5), (0, 95), share=0.05), WORSE),
    "both fail alike": (comparison((200, 200), (190, 190)), NO_WORSE),
    "a hair worse, over very many runs": (comparison((2300, 90_000), (2000, 90_000)), NO_WORSE),
    "three runs": (comparison((3, 3), (0, 2)), TOO_LITTLE),
    "the children of one run": (comparison((40, 80), (0, 80), root="one"), NO_WORSE),
    "a type that overrides send only to the new build": (comparison((20, 400), (0, 0)), NO_WORSE),
    "current, and failing unlike before": (comparison((10, 10), (1, 100), share=None), WORSE),
    "current, and failing as before": (comparison((30, 100), (25, 100), share=None), NO_WORSE),
    "current, with only its failures closed yet": (comparison((10, 500), (10, 500), share=None), NO_WORSE),
    "current, with no past to go by": (comparison((50, 50), (0, 0), share=None), TOO_LITTLE),
}


@pytest.mark.parametrize(("state", "expected"), CASES.values(), ids=CASES)
def test_verdict(state, expected):
    assert verdict(state) is expected


def test_healthy_releases_pass_however_often_they_are_asked_about():
    assert sum(map(healthy_release_is_condemned, range(300))) <= 1


def test_bad_releases_are_condemned_soon():
    assert statistics.median(map(seconds_to_condemn_40_against_2, range(40))) <= 60
    assert seconds_to_condemn(random.Random(1), rate=2, steps=[(0.5, 60)], new=1, old=0, types=3) <= 30


CONTROLLER = "twc/system/11111111-2222-3333-4444-555555555555"
CLEARED, HELD = (Halt("v2", kind, "operator").identity for kind in (HaltKind.CLEARED, HaltKind.HELD))


@pytest.mark.parametrize(
    ("manager", "v2", "target", "condemned", "step"),
    [
        (CONTROLLER, Status.RAMPING, "v2", "v2", HaltStep.HALT),
        (CONTROLLER, Status.RAMPING, "v2", None, HaltStep.NOTHING),
        ("", Status.DRAINED, "v2", "v2", HaltStep.HALT),
        ("temporal-cli:someone@laptop", Status.RAMPING, "v2", "v2", HaltStep.NOTHING),
        ("pinwatch-halt/2 {}", Status.RAMPING, "v3", "v2", HaltStep.NOTHING),
        (CONTROLLER, Status.CURRENT, "v2", "v2", HaltStep.NOTHING),
        (CLEARED, Status.RAMPING, "v2", None, HaltStep.FINISH),
        (CLEARED, Status.CURRENT, "v2", None, HaltStep.NOTHING),
        (HELD, Status.RAMPING, "v2", "v2", HaltStep.NOTHING),
        (CLEARED, Status.DRAINING, None, None, HaltStep.NOTHING),
        (CLEARED, Status.DRAINING, "v3", None, HaltStep.HAND_BACK),
        (CLEARED, Status.DRAINING, "v1", None, HaltStep.HAND_BACK),
    ],
)
def test_the_operators_next_step(manager, v2, target, condemned, step):
    versions = {
        version("v1"): VersionFacts(Status.DRAINING if v2 is Status.CURRENT else Status.CURRENT),
        version("v2"): VersionFacts(v2, ramp=50 if v2 is Status.RAMPING else None),
    }
    seen = DeploymentFacts(manager, versions)
    assert next_step(seen, target and version(target), condemned and version(condemned)) is step


def test_format_1_of_a_halt_and_of_its_mark_is_read():
    assert Halt.of('pinwatch-halt/1 {"build":"v2","kind":"ramp-held","by":"person"}') == Halt(
        "v2", HaltKind.HELD, "person"
    )
    assert Mark.decode(b'{"format": 1, "barred": false, "resumed": null}') == Mark()
    assert Mark.decode(b"{}").barred
