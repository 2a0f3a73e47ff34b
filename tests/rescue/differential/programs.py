"""From a seed: a workflow as a list of blocks, a block to stop at, and a change that the next build makes."""

import functools
import os
import random
from dataclasses import dataclass, replace

CHANGED = os.environ.get("TEMPORAL_WORKER_BUILD_ID") == "v2"
# The first worker of the old build cannot get past a stop that is an activity or a bug.
HOLDING = bool(os.environ.get("HOLDING"))

WAITS = ("signal", "dynamic_signal", "update", "dynamic_update", "child", "cancel_request")
STEPS = ("activity", "local", "timer", "withdrawn", "patch", "continue")
STOPS = (*WAITS, "activity", "local", "timer")
NEUTRAL = ("none", "patched_alike", "extra_handler")
CHANGES = (
    *("drop_wait", "wait_on_clock", "remove", "swap", "return_early", "other_arguments"),
    *("insert_activity", "insert_local", "insert_patched", "insert_cancel"),
    *("fail_after", "crash_after", "needs_field", "unregistered"),
)


@dataclass(frozen=True)
class Block:
    kind: str
    place: float  # Its index in the old build. An inserted block lies between two.
    twist: str = ""


@dataclass(frozen=True)
class Case:
    seed: int
    old: tuple[Block, ...]
    stop: int
    change: str
    at: int
    dead: bool  # Whether the old build has no workers when the run is rescued.
    # What reaches the run at its stop before the rescue: "input", "noise", "bug" (input that it crashes on).
    arrives: str

    @property
    def neutral(self):
        """Whether the change leaves the behaviour of this run alone."""
        kind, last = self.old[self.at].kind, len(self.old) - 1
        if self.change in NEUTRAL or (self.change == "insert_patched" and self.at <= self.stop):
            return True
        if self.change == "return_early":
            return False
        # An earlier run of the chain did that part.
        if any(
            block.kind == "continue" for block in self.old[self.at + 1 + (self.change == "swap") : self.stop]
        ):
            return True
        return {
            "swap": self.at == last,
            "drop_wait": kind not in WAITS,
            "wait_on_clock": kind not in ("signal", "dynamic_signal", "update", "dynamic_update"),
            "other_arguments": kind not in ("activity", "local", "withdrawn"),
            "fail_after": kind == "continue",
            "crash_after": kind == "continue",
        }.get(self.change, False)

    @property
    def restarts_with_other_arguments(self):
        return self.change == "other_arguments" and self.at == self.stop and self.old[self.at].kind == "local"

    @property
    def new(self):
        blocks, at = list(self.old), self.at
        if self.change.startswith("insert_"):
            blocks.insert(at, Block(self.change.removeprefix("insert_"), at - 0.5))
        elif self.change == "remove":
            del blocks[at]
        elif self.change == "swap":
            blocks[at : at + 2] = reversed(blocks[at : at + 2])
        elif self.change == "return_early":
            del blocks[at:]
        else:
            blocks[at] = replace(blocks[at], twist=self.change)
        return tuple(blocks)


@functools.cache
def case(seed):
    choose = random.Random(seed)
    kinds = [choose.choice(choose.choice((WAITS, STEPS, STEPS))) for _ in range(choose.randint(2, 6))]
    # A run can be asked to cancel only once, and a last wait keeps it open until it has been rescued.
    kinds = [k for n, k in enumerate(kinds) if k != "cancel_request" or k not in kinds[:n]] + ["signal"]
    stop = choose.choice([index for index, kind in enumerate(kinds) if kind in STOPS])
    change = choose.choice(choose.choice((("none",), NEUTRAL, CHANGES, CHANGES, CHANGES)))
    at = choose.choice((stop, stop, choose.randrange(len(kinds))))
    if change in ("needs_field", "unregistered"):
        kinds[stop], at = "activity", stop
        kinds += ["signal"] * (stop == len(kinds) - 1)
    # A local activity that never ends gives a live worker a new task every few seconds, so no proof holds.
    dead = kinds[stop] == "local" or choose.random() < 0.7
    arrives = choose.choice(("", "noise", *["input"] * 2 * dead))
    if kinds[stop] == "signal" and choose.random() < 0.15:
        arrives = "bug"
    # An update that waits for a dead build is in no history, so no proof can know what it will do.
    if "update" in kinds[stop] and arrives == "input" and not (change in NEUTRAL or at < stop):
        arrives = "noise"
    old = tuple(Block(kind, place) for place, kind in enumerate(kinds))
    return Case(seed, old, stop, change, at, dead, arrives)
