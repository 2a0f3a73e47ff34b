"""How many runs are pinned to each version.

Temporal's version list forgets versions that still hold runs, so orphans are found from the runs: one query
lists those that are not on a build known to be alive. A version with more runs than a page holds would hide
the others, so it is remembered as crowded, left out of that query, and counted on its own.
"""

import asyncio
import random
from collections.abc import Collection
from functools import partial

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_operator.collect import runs
from pinwatch_operator.collect.memory import Memory
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.temporal import Runs
from pinwatch_operator.temporal.calls import Calls

_COUNTED_ONE_BY_ONE = 20
_ASKED_AT_ONCE = 8
_BUILDS_PER_SECOND = 7
_ROWS_PER_VERSION = 10
_NEEDS_COUNTS = (CheckId.CANNOT_RESTART, CheckId.DRAINING_TOO_LONG, CheckId.NOT_RETIRED)


async def pinned_runs(
    reading: Reading, memory: Memory, *, doubtful: set[Version], alive: set[Version]
) -> dict[Version, Runs]:
    """Builds that are plainly alive are only counted. A version is left out if it could not be read."""
    countable = set(filter(visibility.searchable, alive))
    listed, counted = await asyncio.gather(
        _list_others(reading, memory, doubtful | (alive - countable), countable), _count(reading, countable)
    )
    return counted | listed


async def _list_others(
    reading: Reading, memory: Memory, doubtful: set[Version], alive: set[Version]
) -> dict[Version, Runs]:
    crowded = memory.crowded - alive
    rows = max(50, _ROWS_PER_VERSION * (len(doubtful) + len(alive)))
    likely = set(filter(visibility.searchable, doubtful)) if len(doubtful) <= _ASKED_AT_ONCE else set()
    query = (
        f"{visibility.PINNED} AND {visibility.in_deployment(reading.only)}"
        if reading.only
        else visibility.PINNED
    )
    # The server reads every open run for this. So in a large fleet the answer stands for a few scans, until
    # a build changes. The chance keeps the namespaces from all asking in the same scan.
    census = reading.cache.get(
        "census",
        partial(runs.census, reading.call, query, excluding=alive | crowded, rows=rows, likely=likely),
        max_age=min(len(alive) // _BUILDS_PER_SECOND, 30) * random.uniform(0.5, 1),
        stamp=(alive, doubtful, crowded.copy()),
        urgent=True,
    )
    found = await reading.attempt(census, "pinned runs")
    if found is None:
        return {}
    found = dict.fromkeys(doubtful - crowded, Runs(0)) | found
    crowded |= {v for v, held in found.items() if not held.has_oldest and visibility.searchable(v)}
    memory.crowded = set()

    async def count_crowd(version: Version) -> None:
        if crowd := await reading.attempt(
            reading.cached(runs.counted, visibility.pinned_to(version), max_age=15), "pinned runs", version
        ):
            found[version] = crowd
            if not crowd.has_oldest:
                memory.crowded.add(version)
        elif version in found and not found[version].count:
            del found[version]  # Only a guess that it has runs, and no proof that it has none.

    await asyncio.gather(*map(count_crowd, crowded))
    return found


async def _count(reading: Reading, versions: set[Version]) -> dict[Version, Runs]:
    # A fleet of another size is counted anew, which is cheaper than counting many newcomers one by one.
    together = reading.cache.get(
        ("counts", len(versions) // _COUNTED_ONE_BY_ONE),
        partial(_counts, reading.call, versions),
        max_age=max(15, len(versions)),
    )
    known = await reading.attempt(together, "run counts", checks=_NEEDS_COUNTS)
    if known is None:
        return {}
    counts = {version: known[version] for version in versions if version in known}

    async def count_newcomer(version: Version) -> None:
        single = reading.cached(runs.count, visibility.pinned_to(version), max_age=60)
        if (total := await reading.attempt(single, "run count", version, _NEEDS_COUNTS)) is not None:
            counts[version] = total

    await asyncio.gather(*map(count_newcomer, versions - known.keys()))
    return {version: Runs(total, has_oldest=False) for version, total in counts.items()}


async def _counts(call: Calls, versions: Collection[Version]) -> dict[Version, int]:
    counts = dict.fromkeys(versions, 0)
    rows = _ROWS_PER_VERSION * len(versions)
    if len(versions) > _COUNTED_ONE_BY_ONE and await runs.count(call, visibility.PINNED) < rows:
        page, complete = await runs.newest(call, visibility.PINNED, rows)
        if complete:
            return counts | {version: len(found) for version, found in runs.by_version(page).items()}
    totals = await asyncio.gather(*(runs.count(call, visibility.pinned_to(version)) for version in counts))
    return dict(zip(counts, totals, strict=True))
