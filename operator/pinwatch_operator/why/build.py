"""What keeps a build alive: its pinned runs by type, and what it costs meanwhile."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.quantities import amount
from pinwatch_core.text import plural, span
from pinwatch_operator.checks.workers import why_no_workers
from pinwatch_operator.collect import runs
from pinwatch_operator.liveness import Liveness, liveness
from pinwatch_operator.snapshot import Snapshot
from pinwatch_operator.snapshot.cluster import Workload
from pinwatch_operator.snapshot.temporal import Build, Runs
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.why.story import timeout_of

_TYPES_SHOWN = 20
_DESCRIBED_PER_TYPE = 50


@dataclass(frozen=True)
class Holders:
    """The runs of one workflow type."""

    workflow_type: str
    runs: Runs
    last_timeout: datetime | None  # None: one of them has no timeout.
    all_described: bool


async def read_holders(call: Calls, version: Version) -> tuple[list[Holders], int]:
    """The commonest first, and the number of pinned runs of all types."""
    query, types = visibility.pinned_to(version), set[str]()
    while len(types) < _TYPES_SHOWN:
        others = f" AND WorkflowType NOT IN ({', '.join(map(visibility.literal, types))})" if types else ""
        page, complete = await runs.newest(call, query + others, 200)
        new = {run.workflow_type for run in page} - types
        types |= new
        if complete or not new:
            break

    async def read(name: str) -> Holders:
        of_type = f"{query} AND WorkflowType={visibility.literal(name)}"
        held, (page, complete) = await asyncio.gather(
            runs.with_oldest(call, of_type), runs.newest(call, of_type, _DESCRIBED_PER_TYPE)
        )
        described = await asyncio.gather(
            *(call.describe(run.workflow_id, run.run_id) for run in {*page, *held.examples})
        )
        timeouts = [timeout_of(each) for each in described if each]
        return Holders(
            name, held, None if None in timeouts else max(filter(None, timeouts), default=None), complete
        )

    found = await asyncio.gather(*map(read, sorted(types)[:_TYPES_SHOWN]))
    return sorted(
        (each for each in found if each.runs.count), key=lambda each: -each.runs.count
    ), await runs.count(call, query)


def why_it_stays(build: Build, holders: Sequence[Holders], total: int, snapshot: Snapshot) -> Iterator[str]:
    name = f"Build {build.version.build_id} is {build.status}"
    if build.routed:
        yield (
            f"{name}, so it takes new runs until another build replaces it. It holds "
            f"{plural(total, 'pinned run')}."
        )
    elif total:
        yield f"{name}, and stays for {plural(total, 'pinned run')}."
    else:
        yield f"{name} and holds no pinned runs, so it can go."
    if endless := [each.workflow_type for each in holders if each.last_timeout is None]:
        yield f"Runs of {' and '.join(endless)} have no timeout, so they may hold it for ever."
    elif holders:
        last = max(each.last_timeout for each in holders if each.last_timeout)
        exact = (
            all(each.all_described for each in holders) and sum(each.runs.count for each in holders) >= total
        )
        yield (
            f"Timeouts end them in {span(last - snapshot.now)} at the latest ({last:%Y-%m-%d %H:%M} UTC)"
            + ("." if exact else ", going by a sample of each type.")
        )
    if total and liveness(build, snapshot.thresholds) is Liveness.DEAD:
        yield f"They cannot move: it has no workers; {why_no_workers(snapshot, build)[1]}."
    if build.workload:
        yield f"It costs {plural(len(build.workload.pods), 'pod')}{_requests(build.workload)}."
    else:
        workers = len({poller.identity for poller in snapshot.polling(build.pollers or ())})
        yield f"Polled lately by {plural(workers, 'worker')}." + " Add --kube to see its pods." * (
            snapshot.cluster is None
        )


def _requests(workload: Workload) -> str:
    cpu, memory = (
        sum(
            child.replicas * (amount(mapping(container, "resources", "requests").get(resource)) or 0)
            for child in workload.children
            for container in mappings(mapping(child.manifest.template, "spec"), "containers")
        )
        for resource in ("cpu", "memory")
    )
    return (
        f", with requests of {float(cpu):g} CPU and {float(memory) / 2**20:,.0f} MiB in all"
        if cpu or memory
        else ""
    )
