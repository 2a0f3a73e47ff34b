"""One case a scenario. The selected ones all play at once, and each case waits for its own."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

import pytest

from tests.pipeline import golden
from tests.pipeline.harness import Harness
from tests.pipeline.invariants import INVARIANTS
from tests.pipeline.model import Pin
from tests.pipeline.planted import PLANTED
from tests.pipeline.scenarios import PINS, SCENARIOS

GOLDEN = golden.read()


def by_name(scenarios):
    return pytest.mark.parametrize("scenario", scenarios, ids=lambda scenario: scenario.name)


@pytest.fixture(scope="module")
async def harness(tmp_path_factory):
    async with Harness(tmp_path_factory.mktemp("pipeline")) as running:
        yield running


@pytest.fixture(scope="module")
async def playing(request, harness):
    cases = (item for item in request.session.items if getattr(item, "function", None) is test_scenario)
    selected = [case.callspec.params["scenario"] for case in cases]
    tasks = {scenario.name: asyncio.create_task(harness.play(scenario)) for scenario in selected}
    yield tasks
    for task in tasks.values():
        task.cancel()
    results = await asyncio.gather(*tasks.values(), return_exceptions=True)
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        after = {name: found for name, found in zip(tasks, results, strict=True) if isinstance(found, dict)}
        with Path(summary).open("a") as page:
            page.write(golden.table({name: GOLDEN.get(name, {}) for name in tasks}, after, PINS))


@by_name(SCENARIOS)
@pytest.mark.slow
async def test_scenario(scenario, playing):
    outcome = await playing[scenario.name]
    assert not scenario.unmet(outcome), f"expected {scenario.expect}"
    change = golden.compare(scenario.name, GOLDEN.get(scenario.name), outcome, scenario.pin)
    assert change.status != "REGRESSION", change.detail
    assert scenario.pin or "violations" not in outcome


@by_name(PLANTED)
@pytest.mark.slow
async def test_a_planted_defect_fires_its_invariant_and_its_fix_is_recognised(scenario, harness):
    broken, fixed = await asyncio.gather(harness.play(scenario), harness.play(replace(scenario, plant=None)))
    assert broken["violations"] == [scenario.name]
    assert golden.compare(scenario.name, fixed, broken).status == "REGRESSION"
    pin = Pin("planted", {"phase": fixed.get("phase")})
    assert golden.compare(scenario.name, broken, fixed, pin).status == "FIXED_DEFECT"


def test_every_invariant_has_a_planted_defect():
    assert [scenario.name for scenario in PLANTED] == [check.__name__ for check in INVARIANTS]


def test_the_golden_file_holds_every_scenario_and_no_other():
    assert sorted(GOLDEN) == sorted(scenario.name for scenario in SCENARIOS)
    assert len(GOLDEN) >= 200
