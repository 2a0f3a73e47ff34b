"""The runs that went bad on a ramping or newly current build, and on the build before it.

Visibility lists failed and timed-out runs. A failing task or activity shows only in a run's description, so
some open runs are described. They are chosen without regard to their build, since `evidence` relies on that.
The operator remembers those that it has seen go bad, so that evidence adds up from scan to scan.
"""

import asyncio
import json
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from temporalio.api.workflowservice import v1 as api
from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core import visibility
from pinwatch_core.visibility import AUTO_UPGRADE, FAILED, NOT_OURS, RUNNING, VERSION, literal
from pinwatch_operator.collect import deployments, runs
from pinwatch_operator.collect.deployments import VersionFacts
from pinwatch_operator.collect.reading import Reading
from pinwatch_operator.ids import CheckId
from pinwatch_operator.snapshot.namespace import DescribedRun
from pinwatch_operator.snapshot.releases import BadRun, BuildComparison, Fault, Outcomes
from pinwatch_operator.snapshot.temporal import QueueType, Status
from pinwatch_operator.temporal.calls import Calls
from pinwatch_operator.thresholds import Thresholds

_CLOSED_LISTED = 500
_DESCRIBED = 50
_TYPES_COUNTED = 3
_FAILURES_READ = 5
_SUSPICIOUS = 3  # Bad runs on the new build, below which no more is read.
_FEW_RELEASES = 2
_TOTALS_KEPT_SECONDS = 15
_PAST = timedelta(hours=1)  # How far back the old build is read, when it no longer takes traffic.
# A younger run has had no time to fail more than once.
_YOUNGEST = timedelta(seconds=4)
_OUTCOMES = {
    "Running": "open",
    "Paused": "open",
    "Completed": "completed",
    "ContinuedAsNew": "completed",
    "Failed": "failed",
    "TimedOut": "failed",
}


def fault_in(run: DescribedRun, now: datetime, attempts: int = 3) -> tuple[Fault, Version | None, str] | None:
    """What keeps failing in an open run, on which build, and with what message."""
    for task in run.tasks:
        if task.activity:
            if task.attempt >= attempts and not task.paused:
                return Fault.ACTIVITY, task.last_on, f"activity {task.activity}: {task.failure}"
        # SDKs report only a task's first failure, and let each later attempt time out.
        elif task.attempt > 2 or (task.attempt == 2 and task.started and now - task.since > _YOUNGEST / 2):
            return Fault.TASK, run.runs_on, ""
    return None


class ReleaseReader:
    def __init__(self) -> None:
        self._seen_bad: dict[tuple[Version, bool], dict[str, BadRun]] = {}
        self._counted: dict[tuple[Version, bool], tuple[float, tuple[Outcomes, Outcomes]]] = {}

    async def read(
        self, reading: Reading, versions: Mapping[Version, VersionFacts]
    ) -> tuple[BuildComparison, ...]:
        releases = list(_releases(versions, reading.now(), reading.limits))
        self._seen_bad = {key: self._seen_bad.get(key, {}) for key in map(_key, releases)}
        self._counted = {key: known for key, known in self._counted.items() if key in self._seen_bad}
        ramps = [each for each in releases if each.share is not None]
        currents = [each for each in releases if each.share is None]
        checks = [CheckId.BUILD_FAILING]
        if len(currents) > _FEW_RELEASES:
            read = reading.cache.get("suspect builds", partial(_suspects, reading.call, currents), max_age=15)
            suspects = await reading.attempt(read, "new builds' runs", checks=checks) or ()
            currents = [each for each in currents if each.new in suspects]

        async def compare(release: BuildComparison) -> BuildComparison | None:
            # With many ramps at once, waiting for each would hold up the search for orphans.
            urgent = release.share is not None and len(ramps) <= _FEW_RELEASES
            read = reading.cache.get(
                ("release", release.new),
                partial(self._compare, reading.for_later, release),
                max_age=3 if urgent else 15,
                stamp=(release.share, release.step_since),
                urgent=urgent,
            )
            return await reading.attempt(read, "outcomes", release.new, checks)

        return tuple(filter(None, await asyncio.gather(*map(compare, (*ramps, *currents)))))

    async def _compare(self, reading: Reading, release: BuildComparison) -> BuildComparison:
        call = reading.call
        own = await deployments.describe_version(call, release.new)
        if own.mark.resumed and own.mark.resumed > release.since:
            release = replace(release, since=own.mark.resumed)
        queues = [queue.name for queue in own.queues or () if queue.type is QueueType.WORKFLOW]
        closed, still_open = await asyncio.gather(
            _closed_bad(call, release), self._open_bad(reading, release, queues)
        )
        bad = list(
            ({run.run.run_id: run for run in still_open} | {run.run.run_id: run for run in closed}).values()
        )
        on_new = [run for run in bad if run.on_new]
        suspicious = len(on_new) >= _SUSPICIOUS
        types = [
            name
            for name, _ in Counter(run.run.workflow_type for run in on_new).most_common(
                _TYPES_COUNTED * suspicious
            )
        ]
        # Counted after the bad runs were listed, so that a rate is never overstated.
        totals, *by_type = await asyncio.gather(
            self._totals(call, release, fresh=suspicious),
            *(_outcomes(call, release, name) for name in types),
        )
        for run in [run for run in on_new if not run.failure][: _FAILURES_READ * suspicious]:
            bad[bad.index(run)] = replace(run, failure=await _failure(call, run))
        return replace(
            release,
            bad=tuple(bad),
            new_runs=totals[0],
            old_runs=totals[1],
            by_type=dict(zip(types, by_type, strict=True)),
        )

    async def _totals(
        self, call: Calls, release: BuildComparison, *, fresh: bool
    ) -> tuple[Outcomes, Outcomes]:
        """While nothing goes bad these are only shown, so they may be a little old."""
        known = self._counted.get(_key(release))
        if fresh or not known or time.monotonic() - known[0] > _TOTALS_KEPT_SECONDS:
            known = self._counted[_key(release)] = time.monotonic(), await _outcomes(call, release)
        return known[1]

    async def _open_bad(
        self, reading: Reading, release: BuildComparison, queues: Sequence[str]
    ) -> list[BadRun]:
        if not queues:
            return []
        call, now = reading.call, reading.now()
        # A run whose first task fails has no build yet, so these are found by their queues.
        on_queues = f"{RUNNING} AND {NOT_OURS} AND TaskQueue IN ({', '.join(map(literal, queues))})"
        listed, _ = await runs.newest(
            call, f"{on_queues} AND {_began(release)} AND {runs.started_before(now - _YOUNGEST)}", _DESCRIBED
        )
        # Earlier auto-upgrade runs are shared out like new ones, at their next task.
        earlier = f"{on_queues} AND {AUTO_UPGRADE} AND {runs.started_before(release.since)}"
        more, complete = await runs.newest(call, earlier, _DESCRIBED)
        if not complete and call.abilities.reports_failing_tasks:
            failing = f"{earlier} AND {visibility.PROBLEMS} IS NOT NULL"
            more += (await runs.newest(call, failing, _DESCRIBED))[0]
        seen = self._seen_bad.setdefault(_key(release), {})
        for run_id, run in list(seen.items()):
            if run.noticed is None or run.noticed < release.since:
                del seen[run_id]
        # Retries that the old build got over long ago cannot be seen, so a comparison with it asks more.
        attempts = 3 if release.share is not None else 6
        for each in await runs.describe_all(
            call, (run for run in (*listed, *more) if run.run_id not in seen)
        ):
            if found := fault_in(each, now, attempts):
                fault, version, failure = found
                version = version if version in (release.new, release.old) else each.runs_on
                comparable = release.share is not None or (version == release.new) == (
                    each.run.started >= release.since
                )
                if comparable and version in (release.new, release.old) and len(seen) < _CLOSED_LISTED:
                    seen[each.run.run_id] = BadRun(each.run, version == release.new, fault, failure, now)
        return list(seen.values())


def _key(release: BuildComparison) -> tuple[Version, bool]:
    return release.new, release.share is None


def _releases(
    versions: Mapping[Version, VersionFacts], now: datetime, limits: Thresholds
) -> Iterator[BuildComparison]:
    by_deployment: dict[str, dict[Version, VersionFacts]] = defaultdict(dict)
    for version, facts in versions.items():
        by_deployment[version.deployment_name][version] = facts
    for own in by_deployment.values():
        current = next((version for version, facts in own.items() if facts.status is Status.CURRENT), None)
        for version, facts in own.items():
            old = current if facts.ramp else deployments.previous_current(own) if version == current else None
            share = facts.ramp / 100 if facts.ramp and facts.ramp < 100 else None
            # At 100% the old build's last runs are those before that step.
            since = facts.since if share else facts.step_since or facts.since
            recent = since and (share or now - since < limits.new_build_for)
            if old and since and recent and visibility.searchable(version) and visibility.searchable(old):
                yield BuildComparison(
                    new=version, old=old, since=since, step_since=facts.step_since or since, share=share
                )


def _began(release: BuildComparison) -> str:
    return f"StartTime >= '{release.since.isoformat()}'"


async def _closed_bad(call: Calls, release: BuildComparison) -> list[BadRun]:
    if release.share is None:
        which = f"{visibility.on_version(release.new)} AND {_began(release)}"
    else:
        earlier = f"{AUTO_UPGRADE} AND CloseTime >= '{release.since.isoformat()}'"
        which = (
            f"{VERSION} IN {visibility.version_list([release.new, release.old])} AND "
            f"({_began(release)} OR ({earlier}))"
        )
    listed, _ = await runs.newest(call, f"{FAILED} AND {NOT_OURS} AND {which}", _CLOSED_LISTED)
    return [
        BadRun(run, run.version == release.new, Fault.FAILED if run.status == "failed" else Fault.TIMED_OUT)
        for run in listed
    ]


async def _outcomes(
    call: Calls, release: BuildComparison, workflow_type: str | None = None
) -> tuple[Outcomes, Outcomes]:
    before = f"StartTime >= '{(release.since - _PAST).isoformat()}' AND {runs.started_before(release.since)}"
    of_type = f"WorkflowType={literal(workflow_type)}" if workflow_type else NOT_OURS

    async def count(version: Version, stretch: str) -> Outcomes:
        query = f"{visibility.on_version(version)} AND {stretch} AND {of_type} GROUP BY ExecutionStatus"
        counts: Counter[str] = Counter()
        for group in (
            await call("count_workflow_executions", api.CountWorkflowExecutionsRequest(query=query))
        ).groups:
            counts[_OUTCOMES.get(json.loads(group.group_values[0].data), "stopped")] += group.count
        return Outcomes(**counts)

    return await asyncio.gather(
        count(release.new, _began(release)),
        count(release.old, before if release.share is None else _began(release)),
    )


async def _failure(call: Calls, bad: BadRun) -> str:
    for event in await call.last_events(bad.run.workflow_id, bad.run.run_id, 10):
        for failure in (
            event.workflow_execution_failed_event_attributes.failure,
            event.workflow_task_failed_event_attributes.failure,
        ):
            if failure.message:
                return runs.failure_text(failure)
    return ""


async def _suspects(call: Calls, releases: Sequence[BuildComparison]) -> set[Version]:
    """After a release of many workers at once, two queries say which of them deserve a closer look."""
    began = f"StartTime >= '{min(each.since for each in releases).isoformat()}' AND {NOT_OURS}"
    on_new = f"{VERSION} IN {visibility.version_list(each.new for each in releases)}"
    failed, _ = await runs.newest(call, f"{FAILED} AND {began} AND {on_new}", _CLOSED_LISTED)
    listed, _ = await runs.newest(
        call, f"{RUNNING} AND {began} AND ({on_new} OR {VERSION} IS NULL)", _DESCRIBED
    )
    failing = [
        run.runs_on for run in await runs.describe_all(call, listed) if fault_in(run, call.clock.now())
    ]
    return {version for version in (*failing, *(run.version for run in failed)) if version}
