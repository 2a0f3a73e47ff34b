"""Rules about who may call what, checked on the source. Each is also shown a module that breaks it."""

import ast
from pathlib import Path

import pytest

import pinwatch_renewal

PACKAGE = Path(pinwatch_renewal.__file__).parent
SOURCES = {path.relative_to(PACKAGE).as_posix(): path.read_text() for path in PACKAGE.rglob("*.py")}

TO_A_WORKFLOW = {
    *("start_workflow", "execute_workflow", "start_child_workflow", "execute_child_workflow"),
    *("signal", "start_update", "execute_update", "query", "terminate"),
    *("start_update_with_start_workflow", "execute_update_with_start_workflow"),
    *("get_workflow_handle", "get_workflow_handle_for", "get_external_workflow_handle"),
    *("start_workflow_execution", "signal_workflow_execution", "signal_with_start_workflow_execution"),
}


def calls(tree):
    """The dotted name of each call."""
    return [ast.unparse(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)]


def last(name):
    return name.rpartition(".")[2]


def starts_and_signals_are_in_intake(path, tree):
    return [name for name in calls(tree) if last(name) in TO_A_WORKFLOW and path != "intake.py"]


def only_the_workflow_dispatches(path, tree):
    effects = ("pms.prepare", "store.save")
    found = [name for name in calls(tree) if name.endswith(effects) and path != "activities.py"]
    if path not in ("activities.py", "notices.py"):
        found += [name for name in calls(tree) if name.endswith("notifier.send")]
    if path not in ("activities.py", "workflows/cycle.py", "app.py"):
        found += [n.id for n in ast.walk(tree) if isinstance(n, ast.Name) and n.id == "CycleActivities"]
    return found


def continue_as_new_drains(path, tree):
    """`Upgrade.continue_as_new` drains the handlers; the SDK's own does not."""
    return [
        n for n in calls(tree) if last(n) == "continue_as_new" and not n.endswith("upgrade.continue_as_new")
    ]


def only_the_spine_judges(path, tree):
    return [
        name
        for name in calls(tree)
        if last(name) in ("judge", "blocks") and path not in ("spine.py", "domain/gates.py")
    ]


def every_client_comes_from_the_stamp(path, tree):
    """Only the router, and the move, which touches no cycle, may pick a namespace or read the rules."""
    picking = {"in_namespace", "Client", "resolve", "swap_stamp"}
    found = [name for name in calls(tree) if last(name) in picking and path != "move.py"]
    found += [name for name in calls(tree) if name in ("activity.client", "Client.connect")]
    for function in (node for node in ast.walk(tree) if isinstance(node, ast.AsyncFunctionDef)):
        stamped = {"handle"} if "self._running" in calls(function) else set()
        for node in ast.walk(function):
            if isinstance(node, ast.Assign) and {"self._claim", "self.router.find"} & set(calls(node.value)):
                stamped.add(ast.unparse(node.targets[0]))
        found += [
            n for n in calls(function) if last(n) in TO_A_WORKFLOW and n.rpartition(".")[0] not in stamped
        ]
    return found


BREACHES = [
    (starts_and_signals_are_in_intake, "routes.py", "client.start_workflow(run)"),
    (starts_and_signals_are_in_intake, "sweeps.py", "handle.signal('retry')"),
    (only_the_workflow_dispatches, "intake.py", "self.pms.prepare(saga)"),
    (only_the_workflow_dispatches, "intake.py", "self.store.save(saga)"),
    (only_the_workflow_dispatches, "sweeps.py", "services.notifier.send(offer)"),
    (only_the_workflow_dispatches, "routes.py", "CycleActivities(services).send_offer(saga)"),
    (continue_as_new_drains, "workflows/cycle.py", "workflow.continue_as_new(start)"),
    (only_the_spine_judges, "sweeps.py", "judge(facts)"),
    (every_client_comes_from_the_stamp, "intake.py", "await self.client.start_workflow(run)"),
    (every_client_comes_from_the_stamp, "intake.py", "client = self.client; client.get_workflow_handle(id)"),
    (every_client_comes_from_the_stamp, "intake.py", "rules.resolve(lease.cohorts, now)"),
    (every_client_comes_from_the_stamp, "sweeps.py", "activity.client().list_workflows()"),
]


@pytest.mark.parametrize("rule", dict.fromkeys(rule for rule, _, _ in BREACHES))
def test_the_package_keeps_the_rule(rule):
    assert "intake.py" in SOURCES
    assert {path: found for path, text in SOURCES.items() if (found := rule(path, ast.parse(text)))} == {}


@pytest.mark.parametrize(("rule", "path", "line"), BREACHES)
def test_the_rule_rejects_a_breach(rule, path, line):
    assert rule(path, ast.parse(f"{SOURCES[path]}\n\nasync def added(self):\n    {line}\n"))
