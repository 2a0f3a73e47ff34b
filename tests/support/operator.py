"""The operator as its chart runs it: the chart's own RBAC and arguments, in a process of its own."""

import sys
import uuid

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from pinwatch.local.processes import Process, free_port
from tests.support.kube import render_operator_chart


async def fetch(port, path, seconds=10, **options):
    try:
        timeout = aiohttp.ClientTimeout(seconds)
        async with aiohttp.request(
            "GET", f"http://127.0.0.1:{port}{path}", timeout=timeout, **options
        ) as response:
            return response.status, await response.text()
    except aiohttp.ClientError, TimeoutError:
        return None, ""


class Operator:
    def __init__(self, cluster, folder, flags=("--interval-seconds=1",), env=None, **values):
        self.home, self.folder = cluster.new_namespace(), folder
        self.ports = {name: free_port() for name in ("metrics", "health", "status")}
        self.objects = render_operator_chart(self.home, ports=self.ports, logFormat="text", **values)
        cluster.apply(*self.objects)
        (deployment,) = (item for item in self.objects if item["kind"] == "Deployment")
        arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        self.arguments = [*(argument.replace("$(POD_IP)", "127.0.0.1") for argument in arguments), *flags]
        self.user = f"system:serviceaccount:{self.home}:pinwatch"
        self.kubeconfig = cluster.kubeconfig_for(self.home, "pinwatch")
        self.env = {"KUBECONFIG": str(self.kubeconfig), **(env or {})}

    def start(self):
        command = [sys.executable, "-P", "-m", "pinwatch", *self.arguments]
        log = self.folder / f"operator-{uuid.uuid4().hex[:6]}.log"
        self.process = Process(command, log, env=self.env)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, failure, *_):
        self.process.kill()
        if failure:
            print(self.process.output[-6000:])

    async def samples(self, name):
        _, text = await fetch(self.ports["metrics"], "/metrics")
        return [
            s for family in text_string_to_metric_families(text) for s in family.samples if s.name == name
        ]

    async def value(self, name):
        return sum(sample.value for sample in await self.samples(name))

    async def findings(self):
        return {
            (s.labels["check"], s.labels["build_id"], s.labels["cause"])
            for s in await self.samples("pinwatch_findings")
        }

    async def reports(self, *expected, seconds=60):
        """Wait until the findings are exactly these, from a scan with nothing unknown."""

        async def matches():
            unknown = [sample.value for sample in await self.samples("pinwatch_unknown")]
            return unknown == [0] and await self.findings() == set(expected)

        await self.process.wait_for(matches, f"the findings {expected}", seconds=seconds)

    async def until(self, name, condition):
        async def met():
            return condition(await self.value(name))

        await self.process.wait_for(met, f"a change in {name}")

    async def after_scans(self, count):
        """Every finding that shows during that many more scans."""
        goal, seen = await self.value("pinwatch_scans_total") + count, set()

        async def done():
            seen.update(await self.findings())
            return await self.value("pinwatch_scans_total") >= goal

        await self.process.wait_for(done, f"{count} more scans", seconds=120)
        return seen
