"""Prometheus metrics. Their names and labels are stable API, and a workflow id is never a label."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from pinwatch_operator.sinks.published import Published
from pinwatch_operator.snapshot.releases import Fault
from pinwatch_operator.summary import version_rows

Samples = Iterator[tuple[tuple[str | None, ...], float | None]]
# Not "namespace", which Prometheus gives to the operator's own Kubernetes namespace.
_PLACE = ("temporal_namespace", "deployment", "build_id")


@dataclass(frozen=True)
class Series:
    name: str
    labels: tuple[str, ...]
    meaning: str
    read: Callable[[Published], Samples]


def _findings(state: Published) -> Samples:
    for found in state.findings:
        yield (found.check, found.severity, found.cause, found.namespace, found.deployment, found.build_id), 1


def _finding_runs(state: Published) -> Samples:
    for found in state.findings:
        yield (found.check, found.namespace, found.deployment, found.build_id), found.runs


def _per_version(name: str, meaning: str, column: str) -> Series:
    def read(state: Published) -> Samples:
        for row in version_rows(state.latest.snapshot) if state.latest else ():
            yield (row.namespace, row.deployment, row.build_id, row.status), getattr(row, column)

    return Series(name, (*_PLACE, "status"), meaning, read)


def _outcomes(state: Published) -> Samples:
    for namespace in state.latest.snapshot.namespaces if state.latest else ():
        counts = {}
        for each in namespace.comparisons:
            for version, outcomes in ((each.old, each.old_runs), (each.new, each.new_runs)):
                faults = Counter(run.fault for run in each.bad if run.on_new == (version == each.new))
                counts[version] = asdict(outcomes) | {
                    "task_failing": faults[Fault.TASK],
                    "activity_failing": faults[Fault.ACTIVITY],
                }
        for version, by_outcome in counts.items():
            for outcome, count in by_outcome.items():
                yield (
                    (namespace.endpoint.namespace, version.deployment_name, version.build_id, outcome),
                    count,
                )


def _single(name: str, meaning: str, value: Callable[[Published], float | None]) -> Series:
    return Series(name, (), meaning, lambda state: iter([((), value(state))]))


SERIES = (
    Series("pinwatch_findings", ("check", "severity", "cause", *_PLACE), "Open findings.", _findings),
    Series("pinwatch_finding_runs", ("check", *_PLACE), "Runs that open findings affect.", _finding_runs),
    _per_version("pinwatch_version_pinned_runs", "Open runs pinned to a version.", "runs"),
    _per_version("pinwatch_version_pollers", "Workers that poll as a version.", "pollers"),
    _per_version("pinwatch_version_ready_pods", "Ready pods of a version.", "ready_pods"),
    Series(
        "pinwatch_release_runs",
        (*_PLACE, "outcome"),
        "Runs of a ramping or newly current build, and of the one before, in the compared time.",
        _outcomes,
    ),
    _single(
        "pinwatch_unknown",
        "Things that the last scan could not tell.",
        lambda state: len(state.latest.gaps) if state.latest else None,
    ),
    _single(
        "pinwatch_last_complete_scan_timestamp_seconds",
        "When a scan last ended with nothing unknown; 0 until one has.",
        lambda state: state.last_complete,
    ),
    _single("pinwatch_scan_duration_seconds", "Length of the last scan.", lambda state: state.scan_seconds),
    _single("pinwatch_scans_total", "Scans since the operator started.", lambda state: state.scans),
    Series(
        "pinwatch_temporal_calls_total",
        ("temporal_namespace", "limit"),
        "Calls to Temporal, by the server's rate limit that they count against.",
        lambda state: iter(state.calls),
    ),
)


class _Collector(Collector):
    def __init__(self, state: Published) -> None:
        self._state = state

    def collect(self) -> Iterator[Metric]:
        for series in SERIES:
            kind = CounterMetricFamily if series.name.endswith("_total") else GaugeMetricFamily
            family = kind(series.name, series.meaning, labels=series.labels)
            totals: dict[tuple[str, ...], float] = defaultdict(float)
            for labels, value in series.read(self._state):
                if value is not None:
                    totals[tuple(label or "" for label in labels)] += value
            for merged, total in totals.items():
                family.add_metric(merged, total)
            yield family


def registry_for(state: Published) -> CollectorRegistry:
    registry = CollectorRegistry()
    registry.register(_Collector(state))
    ProcessCollector(registry=registry)
    return registry
