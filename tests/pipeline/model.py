"""The vocabulary of a scenario."""

from collections.abc import Callable
from dataclasses import dataclass, field

# After this many failures, Temporal gives up on a prepare or a send.
OUTAGE = 5


@dataclass(frozen=True)
class Step:
    """A call of the method of that name on `Trial`."""

    name: str
    args: tuple
    fields: dict


class _Steps:
    def __getattr__(self, name):
        return lambda *args, **fields: Step(name, args, fields)


do = _Steps()


@dataclass(frozen=True)
class Fault:
    """Strikes `times` at a seam, `before` or `after` the effect.

    It makes the call fail or, with `meanwhile`, holds the call while that step happens. A `status` of
    200 is a page of garbage.
    """

    seam: str
    moment: str = "before"
    times: int = 1
    meanwhile: Step | None = None
    status: int = 503


@dataclass(frozen=True)
class Pin:
    """A known defect, and the part of the outcome that its fix will bring."""

    defect: str
    fixed: dict


@dataclass(frozen=True)
class Scenario:
    """`given` builds the world with no fault. `when` runs with the faults armed, and its answers are kept."""

    name: str
    when: list
    given: list = field(default_factory=list)
    faults: list = field(default_factory=list)
    settings: dict = field(default_factory=dict)
    # What every entry point must say of this world.
    verdict: str | None = None
    # `shared`; `private`, a pair of namespaces of its own; or `process`, with a worker that can be killed.
    site: str = "shared"
    # Where the order of events is left to chance, only what holds in every order is recorded.
    racy: bool = False
    pin: Pin | None = None
    plant: Callable | None = None
    # The stated verdict: fields that the outcome must have, whatever the golden file says. None is absent.
    expect: dict = field(default_factory=dict)

    def unmet(self, outcome):
        return {name: outcome.get(name) for name, value in self.expect.items() if outcome.get(name) != value}
