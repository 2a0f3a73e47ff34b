"""Every scenario of the harness."""

from tests.pipeline.scenarios import answers, cycles, decisions, faults, gates, namespaces, notices, terms

# The slow ones first, so that they overlap with the rest.
_MODULES = (faults, namespaces, cycles, answers, notices, terms, decisions, gates)
SCENARIOS = [each for module in _MODULES for each in module.scenarios()]
PINS = {scenario.name: scenario.pin for scenario in SCENARIOS if scenario.pin}
