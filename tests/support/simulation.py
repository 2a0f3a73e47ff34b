"""Simulated releases, put to the real test every five seconds."""

import random
from collections import Counter
from datetime import timedelta

from pinwatch_operator.evidence import ReleaseVerdict, verdict
from pinwatch_operator.snapshot.releases import BadRun, BuildComparison, Fault, Outcomes
from pinwatch_operator.snapshot.temporal import ListedRun
from tests.support.snapshots import NOW, version


def at(seconds):
    return NOW + timedelta(seconds=seconds)


def seconds_to_condemn(dice, *, rate, steps, new, old, lag=1, outage=None, types=1, family=1):
    """From the new build's first failure, or None if it is never condemned.

    `steps` holds a share and a length for each step of the ramp. `new` and `old` are failure rates, and a
    failure shows after `lag` seconds on average. During `outage`, a start and an end, both fail nearly all.
    """
    starts, clock, begun, phases = [], 0, 0, []
    for share, length in steps:
        phases.append((begun, share))
        begun += length
        while (clock := clock + dice.expovariate(rate)) < begun:
            starts.append((clock, dice.random() < share, f"Type{dice.randrange(types)}"))
        clock = begun
    failures = []
    for number, (start, on_new, name) in enumerate(starts):
        shows = start + dice.expovariate(1 / lag)
        if dice.random() < (0.9 if outage and outage[0] < shows < outage[1] else new if on_new else old):
            for child in range(family):
                run = ListedRun(f"{number}-{child}", "", name, "q", at(start), root=str(number))
                failures.append((shows, BadRun(run, on_new, Fault.FAILED)))
    failures.sort(key=lambda each: each[0], reverse=True)
    starts.reverse()
    first = min((shows for shows, run in failures if run.on_new), default=0)
    bad, counts = [], Counter()
    for now in range(5, begun, 5):
        known = len(bad)
        while failures and failures[-1][0] <= now:
            bad.append(failures.pop()[1])
        while starts and starts[-1][0] <= now:
            counts[starts.pop()[1:]] += 1
        if not any(run.on_new for run in bad[known:]):
            continue
        step_since, share = max(phase for phase in phases if phase[0] <= now)
        comparison = BuildComparison(
            new=version("v2"),
            old=version("v1"),
            since=NOW,
            step_since=at(step_since),
            share=share,
            bad=tuple(bad[-500:]),
            by_type={
                name: (Outcomes(counts[True, name]), Outcomes(counts[False, name])) for _, name in counts
            },
        )
        if verdict(comparison) is ReleaseVerdict.WORSE:
            return now - first
    return None


def healthy_release_is_condemned(seed):
    dice = random.Random(seed)
    failure_rate, outage = dice.choice([0.001, 0.01, 0.02, 0.05, 0.2]), dice.uniform(0, 300)
    return (
        seconds_to_condemn(
            dice,
            rate=dice.choice([0.05, 0.3, 1, 2, 5]),
            steps=dice.choice(
                [[(0.5, 300)], [(0.1, 120), (0.5, 180)], [(0.01, 100), (0.25, 100), (0.9, 100)]]
            ),
            new=failure_rate,
            old=failure_rate,
            lag=dice.choice([0.1, 5, 60]),
            outage=dice.choice([None, None, (outage, outage + 30)]),
            types=dice.choice([1, 1, 3, 8]),
            family=dice.choice([1, 1, 1, 4]),
        )
        is not None
    )


def seconds_to_condemn_40_against_2(seed):
    return seconds_to_condemn(random.Random(seed), rate=2, steps=[(0.5, 300)], new=0.4, old=0.02) or 300
