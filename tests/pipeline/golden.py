"""The committed outcomes, and how a new set differs from them."""

import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

GOLDEN = Path(__file__).with_name("golden.json")


@dataclass(frozen=True)
class Change:
    name: str
    status: str
    detail: str = ""


def read(path=GOLDEN):
    return json.loads(path.read_bytes())


def write(outcomes, path=GOLDEN):
    """One line a scenario, so that a pull request shows which ones changed."""
    lines = (f"{json.dumps(name)}: {json.dumps(outcome)}" for name, outcome in outcomes.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def compare(name, before, after, pin=None):
    """Any change is a regression, unless it is the very fix that the scenario's pin foretold."""
    if before is None:
        return Change(name, "NEW", ", ".join(after.get("violations", ["no violation"])))
    if after is None:
        return Change(name, "REGRESSION", "no longer run")
    if after == before:
        return Change(name, "UNCHANGED", f"known defect: {pin.defect}" if pin else "")
    if pin and "violations" not in after and all(after.get(key) == value for key, value in pin.fixed.items()):
        return Change(name, "FIXED_DEFECT", pin.defect)
    keys = [key for key in {**before, **after} if before.get(key) != after.get(key)]
    return Change(name, "REGRESSION", "; ".join(f"{k}: {before.get(k)} → {after.get(k)}" for k in keys))


def diff(before, after, pins):
    return [compare(name, before.get(name), after.get(name), pins.get(name)) for name in {**before, **after}]


def violations(outcomes):
    return sum(len(outcome.get("violations", ())) for outcome in outcomes.values())


def passes(before, after, pins):
    regressed = any(change.status == "REGRESSION" for change in diff(before, after, pins))
    return not regressed and violations(after) <= violations(before)


def table(before, after, pins):
    changes = diff(before, after, pins)
    plain = Counter(change.status for change in changes if not change.detail)["UNCHANGED"]
    rows = [(change.status, change.name, change.detail) for change in changes if change.detail]
    rows.append(("UNCHANGED", f"{plain} {'other ' if rows else ''}scenarios", ""))
    lines = ["| Result | Scenario | Detail |", "|---|---|---|"]
    lines += [
        "| " + " | ".join(" ".join(cell.split()).replace("|", "\\|") for cell in row) + " |" for row in rows
    ]
    return "\n".join([*lines, "", f"Violations: {violations(before)} before, {violations(after)} now.", ""])
