"""Runs that a rescue began to move and did not finish moving."""

import asyncio
import itertools
from collections import defaultdict
from collections.abc import Collection
from functools import partial

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.visibility import USED_VERSIONS, VERSION
from pinwatch_operator.collect import runs
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.temporal import ListedRun, Runs
from pinwatch_operator.temporal.calls import Calls, Unreadable
from pinwatch_operator.temporal.marks import unfinished_move
from pinwatch_worker.errors import PinwatchError

# Each suspect costs a describe, so a scan takes on this many new ones and leaves the rest for the next.
_DESCRIBED_PER_SCAN = 2000
_LISTED = 20_000
_DEPLOYMENTS_PER_QUERY = 50


class MoveReader:
    def __init__(self) -> None:
        self._finished: set[tuple[str, Version | None]] = set()

    async def read(self, reading: Reading, versions: Collection[Version]) -> dict[Version, Runs]:
        if not reading.call.abilities.traces_moves:
            return {}
        checks = [CheckId.RESCUE_INCOMPLETE]
        max_age = max(30, len(versions))  # The server reads every open run for it.
        read = reading.cache.get("moves", partial(self._read, reading.call, versions), max_age=max_age)
        found, unseen = await reading.attempt(read, "moved runs", checks=checks) or ({}, False)
        if unseen:
            reading.note_gap(
                "moved runs", f"a scan describes {_DESCRIBED_PER_SCAN:,} and there are more", checks=checks
            )
        return found

    async def _read(self, call: Calls, versions: Collection[Version]) -> tuple[dict[Version, Runs], bool]:
        suspects, complete = await _suspects(call, versions)
        self._finished &= {(run.run_id, run.version) for run in suspects}
        new = [run for run in suspects if (run.run_id, run.version) not in self._finished]
        groups = defaultdict(list)

        async def look(run: ListedRun) -> None:
            if source := await _moved_from(call, run):
                groups[source].append(run)
            else:
                self._finished.add((run.run_id, run.version))

        await asyncio.gather(*map(look, new[:_DESCRIBED_PER_SCAN]))
        found = {version: Runs.of(group) for version, group in groups.items()}
        return found, not complete or len(new) > _DESCRIBED_PER_SCAN


async def _suspects(call: Calls, versions: Collection[Version]) -> tuple[list[ListedRun], bool]:
    """Pinned runs that have used a build other than the one they show, or have not yet used that one."""
    by_deployment = defaultdict(list)
    for version in filter(visibility.searchable, versions):
        by_deployment[version.deployment_name].append(version)
    found: dict[str, ListedRun] = {}
    complete = True
    for deployments in itertools.batched(by_deployment.values(), _DEPLOYMENTS_PER_QUERY, strict=False):
        # A move stays within its deployment, so one term can serve for one version of each.
        rows = (visibility.version_list(filter(None, row)) for row in itertools.zip_longest(*deployments))
        moved = " OR ".join(f"({USED_VERSIONS} IN {row} AND {VERSION} NOT IN {row})" for row in rows)
        known = visibility.version_list(itertools.chain(*deployments))
        moved += f" OR ({VERSION} IN {known} AND {USED_VERSIONS} NOT IN {known})"
        page, whole = await runs.newest(
            call, f"{visibility.PINNED} AND {USED_VERSIONS} IS NOT NULL AND ({moved})", _LISTED
        )
        found |= {run.run_id: run for run in page}
        complete &= whole
    return list(found.values()), complete


async def _moved_from(call: Calls, run: ListedRun) -> Version | None:
    try:
        move = await unfinished_move(call, run.workflow_id, run.run_id)
    except PinwatchError as error:
        raise Unreadable(f"the history of {run.workflow_id}: {error}") from error
    return Version(move.deployment, move.source) if move else None
