"""The operator's loop: scan, decide, publish."""

import asyncio
import contextlib
import gc
import logging
import time
from dataclasses import replace

from pinwatch_core.kube import Kube
from pinwatch_operator.assessment import Assessment, assess, identity
from pinwatch_operator.halt.automatic import Halter
from pinwatch_operator.scan import Scanner
from pinwatch_operator.sinks.events import EventSink
from pinwatch_operator.sinks.health import HealthSink
from pinwatch_operator.sinks.published import Published
from pinwatch_operator.sinks.recorder import Recorder
from pinwatch_operator.temporal.calls import limit_of
from pinwatch_worker.printable import printable

logger = logging.getLogger(__name__)

_SHORTEST_PAUSE_SECONDS = 1


class Watcher:
    def __init__(self, scanner: Scanner, kube: Kube, interval_seconds: float) -> None:
        self._scanner, self._interval = scanner, interval_seconds
        self._events, self._recorder = EventSink(kube), Recorder(kube)
        self._health = HealthSink(kube)
        self._halter = Halter(scanner)
        self._turned = time.monotonic()
        self._scanned = asyncio.Event()
        self.wake = asyncio.Event()
        self.state = Published()

    @property
    def overdue_seconds(self) -> float:
        """How long ago the next scan should have begun."""
        return time.monotonic() - self._turned - self._interval

    async def run(self) -> None:
        gc.freeze()  # What the imports made need not be looked at by each collection.
        # Writing is a task of its own, so that a slow API server does not slow detection.
        await asyncio.gather(self._keep_scanning(), self._keep_writing())

    async def _keep_scanning(self) -> None:
        while True:
            started = time.monotonic()
            self.wake.clear()
            await self._scan()
            gc.collect()  # Tasks and errors hold old snapshots in cycles, which would pile up.
            self._turned = time.monotonic()
            self.state.scan_seconds = self._turned - started
            await asyncio.sleep(min(self._interval, _SHORTEST_PAUSE_SECONDS))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.wake.wait(), started + self._interval - time.monotonic())

    async def _scan(self) -> None:
        snapshot = await self._scanner.scan()
        assessment = assess(
            replace(snapshot, gaps=(*snapshot.gaps, *self._recorder.gaps, *self._halter.gaps)),
            self.state.findings,
        )
        _log_changes(self.state.latest, assessment)
        self.state.latest = assessment
        known = self.state.first_seen
        self.state.first_seen = {
            key: known.get(key, snapshot.now) for key in map(identity, assessment.findings)
        }
        self.state.scans += 1
        self.state.calls = [
            ((endpoint.namespace, limit_of(method)), count)
            for endpoint, reader in self._scanner.readers.items()
            for method, count in reader.call.made.items()
        ]
        if not assessment.gaps:
            self.state.last_complete = snapshot.now.timestamp()
        self._scanned.set()
        await self._halter.act(assessment)

    async def _keep_writing(self) -> None:
        while True:
            await self._scanned.wait()
            self._scanned.clear()
            if self.state.latest:
                sinks = (self._events, self._recorder, self._health)
                await asyncio.gather(*(sink.publish(self.state.latest) for sink in sinks))


def _log_changes(before: Assessment | None, after: Assessment) -> None:
    known = {identity(finding): finding for finding in before.findings} if before else {}
    for finding in after.findings:
        if known.pop(identity(finding), None) is None:
            logger.warning(
                "%s %s: %s", finding.check, printable(finding.deployment or ""), printable(finding.message)
            )
    for finding in known.values():
        logger.info(
            "resolved: %s %s", finding.check, printable(f"{finding.deployment}:{finding.build_id or ''}")
        )
    for notice in set(after.snapshot.notices) - set(before.snapshot.notices if before else ()):
        logger.warning("%s", printable(notice))
    told = {gap.subject for gap in before.gaps} if before else set()
    for gap in after.gaps:
        if gap.subject not in told:
            logger.warning("unknown: %s: %s", printable(gap.subject), printable(gap.cause))
