"""Is a new build worse than the one before? A sequential test, which may be asked as often as one likes.

During a ramp Temporal sends each new workflow to the new build with a known probability. If the builds are
alike, each run that goes bad is on the new one with that same probability: whatever the failure rate,
however it changes, and however soon failures close. So the test looks only at which build each bad run is on.

Its measure is an e-value: the likelihood of those runs if the new build is worse, averaged over how much
worse, divided by their likelihood if it is not. For builds that are alike this is a martingale, so by
Ville's inequality the chance that it ever reaches 1,000 is at most one in 1,000. An average of e-values is
one too, which is how workflow types, and the whole ramp and its last step, are combined.

A build that takes all the traffic has nobody beside it. Its runs of each type are tested against the highest
failure rate that the earlier build's last runs leave plausible.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum

from pinwatch_operator.snapshot.releases import BadRun, BuildComparison, Outcomes

_DECISIVE = 1000
# Each alternative closes this part of the distance between the expected share and all, and has this weight.
_ALTERNATIVES = ((0.95, 0.5), (0.75, 0.3), (0.4, 0.15), (0.1, 0.05))
# With enough traffic the test would find any difference. Only a rate this many times the old one matters.
_CLEARLY_WORSE = 1.5


class ReleaseVerdict(StrEnum):
    WORSE = "worse"
    NO_WORSE = "no-worse"
    TOO_LITTLE_TRAFFIC = "too-little-traffic"


def verdict(comparison: BuildComparison) -> ReleaseVerdict:
    if comparison.share is None:
        evidence, share = _against_the_past(comparison), 0.5
    else:
        share = comparison.share
        in_step = [run for run in comparison.bad if run.run.started >= comparison.step_since]
        evidence = (
            _side_by_side(comparison, comparison.bad, share) + _side_by_side(comparison, in_step, share)
        ) / 2
    if evidence >= _DECISIVE:
        return ReleaseVerdict.WORSE
    could_tell = e_value(comparison.new_runs.total, comparison.new_runs.total, share) >= _DECISIVE
    has_yardstick = comparison.share is not None or comparison.old_runs.total >= 20
    return ReleaseVerdict.NO_WORSE if could_tell and has_yardstick else ReleaseVerdict.TOO_LITTLE_TRAFFIC


def e_value(hits: int, trials: int, expected: float) -> float:
    """Evidence that hits come more often than `expected`."""
    if expected >= 1:
        return 1
    logs = (
        (hits * math.log(1 + part * (1 - expected) / expected) + (trials - hits) * math.log(1 - part), weight)
        for part, weight in _ALTERNATIVES
    )
    return sum(weight * math.exp(min(log, 100)) for log, weight in logs)


def _by_type(bad: Iterable[BadRun]) -> Iterator[tuple[str, list[BadRun], float]]:
    """With weights that sum to less than one, however many types turn up later."""
    types = defaultdict(list)
    for run in sorted(bad, key=lambda each: each.run.started):
        types[run.run.workflow_type].append(run)
    return ((name, found, 1 / (rank * (rank + 1))) for rank, (name, found) in enumerate(types.items(), 1))


def _families(bad: Iterable[BadRun]) -> list[BadRun]:
    """Children and retries follow their first run to its build, so together they count once."""
    return list({run.run.root or run.run.workflow_id: run for run in bad}.values())


def _side_by_side(comparison: BuildComparison, bad: Sequence[BadRun], share: float) -> float:
    def of(found: Sequence[BadRun], expected: float) -> float:
        families = _families(found)
        new = sum(run.on_new for run in families)
        clear = new * (1 - expected) >= _CLEARLY_WORSE * (len(families) - new) * expected
        return e_value(new, len(families), expected) if clear else 0

    shares = {name: _real_share(*counts, share) for name, counts in comparison.by_type.items()}
    each_type = sum(weight * of(found, shares.get(name, share)) for name, found, weight in _by_type(bad))
    return (of(bad, max(shares.values(), default=share)) + each_type) / 2


def _real_share(new: Outcomes, old: Outcomes, share: float) -> float:
    """Overrides, or a ramp that was lowered, can give the new build more of a type than the ramp says."""
    total = new.total + old.total
    skewed = new.total > total * share + 3 * math.sqrt(total * share * (1 - share))
    return new.total / total if skewed else share


def _against_the_past(comparison: BuildComparison) -> float:
    evidence = 0.0
    for name, found, weight in _by_type(comparison.bad):
        if name in comparison.by_type:
            new, old = comparison.by_type[name]
            was_bad = old.failed + sum(not (run.on_new or run.run.closed) for run in found)
            ceiling = _highest_plausible_rate(was_bad, old.total)
            bad = len(_families(run for run in found if run.on_new))
            # Runs still open count as good, so failures that close sooner than successes prove nothing.
            if bad * old.total >= _CLEARLY_WORSE * was_bad * new.total:
                evidence += weight * e_value(bad, max(bad, new.total), ceiling)
    return evidence


def _highest_plausible_rate(bad: int, total: int) -> float:
    """The upper end of the Wilson score interval, at 3.3 standard deviations."""
    if bad >= total:
        return 1
    z2 = 3.3**2
    return (bad + z2 / 2 + math.sqrt(z2 * (bad * (total - bad) / total + z2 / 4))) / (total + z2)
