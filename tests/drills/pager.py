"""What the operator would have paged for."""

import asyncio
import contextlib

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from tests.drills.waiting import until

NAMESPACE = "pinwatch"


class Pager:
    """Reads the operator's metrics as Prometheus would, for one Kubernetes namespace."""

    def __init__(self, stage, namespace):
        self.stage, self.namespace = stage, namespace
        self.ever = []
        self.now = []
        self.scans = 0

    async def watch(self):
        address = self.stage.kubectl(
            "-n", NAMESPACE, "get", "pods", "-o", "jsonpath={.items[0].status.podIP}"
        )
        while True:
            with contextlib.suppress(aiohttp.ClientError):
                async with aiohttp.request("GET", f"http://{address}:9090/metrics") as response:
                    self._take(await response.text())
            await asyncio.sleep(2)

    def _take(self, text):
        samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
        self.scans = next(sample.value for sample in samples if sample.name == "pinwatch_scans_total")
        self.now = [
            sample.labels
            for sample in samples
            if sample.name == "pinwatch_findings"
            and self.namespace
            in (sample.labels["temporal_namespace"], sample.labels["deployment"].split("/")[0])
        ]
        self.ever += [labels for labels in self.now if labels not in self.ever]

    def _has(self, check, labels):
        return any(found.items() >= {"check": check, **labels}.items() for found in self.now)

    async def reports(self, check, **labels):
        await until(lambda: self._has(check, labels), f"the operator to report {check} {labels}", 180)

    async def resolves(self, check):
        await until(lambda: not self._has(check, {}), f"the operator to resolve {check}", 180)

    async def pages(self):
        """Every critical finding so far, once the operator has had three more scans to make one."""
        enough = self.scans + 3
        await until(lambda: self.scans >= enough, "the operator to scan")
        return [labels for labels in self.ever if labels["severity"] == "critical"]
