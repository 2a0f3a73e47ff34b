"""Every scenario of the harness."""

from tests.pipeline.scenarios import cycles, decisions, faults, gates, namespaces

# The slow ones first, so that they overlap with the rest.
SCENARIOS = [each for module in (faults, namespaces, cycles, decisions, gates) for each in module.scenarios()]
PINS = {scenario.name: scenario.pin for scenario in SCENARIOS if scenario.pin}
