"""The renewal worker, from the values that we ship, through ten releases under load."""

import asyncio
import contextlib
import itertools
from collections import Counter
from urllib.parse import urlsplit

import aiohttp
import psycopg
import yaml
from temporalio.common import WorkerDeploymentVersion as Version
from temporalio.service import RPCError

from pinwatch_core.visibility import pinned_to
from tests.drills.waiting import until
from tests.drills.worker import SHORTEST_RAMP
from tests.support import ROOT

TOKEN, STAFF_TOKEN = "the-portal-token-of-the-renewal-drill", "the-staff-token-of-the-renewal-drill"
RELEASES = 10
SWEEP = "renewal-retry-sweep"


class Tenants:
    """Reaches the PMS and the routes at their pods' addresses, and repeats a request as a caller would."""

    def __init__(self, worker, session):
        self.worker, self.session = worker, session
        self.leases = []

    async def address(self, component):
        selector = f"app.kubernetes.io/component={component}"
        for pod in await self.worker.kube.list("Pod", [self.worker.namespace], selector=selector):
            ready = any(status["ready"] for status in pod["status"].get("containerStatuses", []))
            if ready and "deletionTimestamp" not in pod["metadata"]:
                return f"http://{pod['status']['podIP']}:{pod['spec']['containers'][0]['ports'][0]['containerPort']}"
        return None

    async def call(self, component, method, path, body=None, token=TOKEN):
        headers = {"Authorization": f"Bearer {token}"}

        async def answered():
            with contextlib.suppress(aiohttp.ClientError, TimeoutError):
                if address := await self.address(component):
                    async with self.session.request(
                        method, address + path, json=body, headers=headers
                    ) as response:
                        return response.status < 500 and [await response.json(content_type=None)]
            return None

        return (await until(answered, f"{method} {path}"))[0]

    async def reaches(self, lease, phase):
        async def reached():
            return (await self.call("api", "GET", f"/leases/{lease}/status")).get("phase") == phase

        await until(reached, f"{lease} to be {phase}")

    async def offer(self):
        self.leases.append(lease := f"D-{len(self.leases)}")
        await self.call("pms", "PUT", f"/leases/{lease}", {})
        await self.call("api", "POST", f"/leases/{lease}/outreach", {}, STAFF_TOKEN)
        await self.reaches(lease, "offer_sent")
        return lease

    async def accept(self, lease):
        await self.call("api", "POST", f"/leases/{lease}/decision", {"key": lease, "choice": "accepted"})
        await self.reaches(lease, "accepted")

    async def renew(self):
        lease = await self.offer()
        await asyncio.sleep(10)  # A tenant's thinking time, in which a release may happen.
        await self.accept(lease)


def start_dependencies(stage, worker):
    database = worker.namespace.replace("-", "_")
    with psycopg.connect(stage.postgres_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {database}")
    url = urlsplit(stage.postgres_url)._replace(path=f"/{database}").geturl()
    keys = {"database-url": url, **dict.fromkeys(("pms-token", "notifier-token", "routes-token"), TOKEN)}
    keys["staff-token"] = STAFF_TOKEN
    worker.kubectl(
        "create", "secret", "generic", "renewal", *(f"--from-literal={k}={v}" for k, v in keys.items())
    )
    worker.kubectl("wait", "--for=create", "serviceaccount/default")
    worker.kubectl(
        *(
            "run",
            "pms",
            f"--image={stage.worker_image}",
            "--labels=app.kubernetes.io/component=pms",
            "--port=8710",
        ),
        *("--command", "--", "renewal", "local-pms", "--host=0.0.0.0", "--leases=0"),
    )


async def release(worker, number, pms):
    env = {
        "RENEWAL_PMS_URL": pms,
        "RENEWAL_UPGRADE_CHECK_SECONDS": "10",
        "RENEWAL_SWEEP_SECONDS": str(60 + number),  # Shows which build wrote the schedule.
        "PINWATCH_SCHEDULE_SECONDS": "2",
    }
    rollout = SHORTEST_RAMP if number % 4 == 2 else {"strategy": "AllAtOnce"}
    image = worker.image(f"v{number}", command=["pinwatch_renewal.app:app"])
    await worker.sync(image=image, env=env, rollout=rollout)


async def old_builds_retired(worker):
    """Each is gone or, where Temporal has failed to tell the controller that it drained, reported."""
    left = {old["buildID"] for old in (await worker.live())["status"].get("deprecatedVersions", [])}
    if not left:
        return True
    await asyncio.sleep(10)
    findings = await worker.findings("--threshold", "retire-slack=90s")
    return left <= {found["build_id"] for found in findings if found.get("cause") == "sunset-overdue"}


async def test_12_ten_releases_lose_no_renewal(stage, worker, pager):
    shipped = yaml.safe_load((ROOT / "manifests/renewal/values.yaml").read_text())
    worker.values = shipped | worker.values | {"sunset": {"scaledownDelay": "10s", "deleteDelay": "0s"}}
    worker.values["api"]["replicas"] = 1
    start_dependencies(stage, worker)
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(20, connect=3)) as session:
        tenants = Tenants(worker, session)
        pms = await until(lambda: tenants.address("pms"), "the PMS")
        await release(worker, 0, pms)
        first = await worker.target_is("Current")
        undecided = await asyncio.gather(*(tenants.offer() for _ in range(5)))
        intervals = []

        async def sweep_interval():
            with contextlib.suppress(RPCError):
                spec = (await worker.client.get_schedule_handle(SWEEP).describe()).schedule.spec
                intervals.append(spec.intervals[0].every.total_seconds())

        async def releases():
            for number in range(1, RELEASES + 1):
                await release(worker, number, pms)
                await worker.target_is("Current")
            await until(lambda: old_builds_retired(worker), "old builds to go")

        async with asyncio.TaskGroup() as group:
            releasing = group.create_task(releases())
            while not releasing.done():
                group.create_task(tenants.renew())
                await sweep_interval()
                await asyncio.sleep(2)

        # The first build has drained while these are open, so they have left it by continuing as new.
        assert (await worker.client.count_workflows(pinned_to(Version(worker.deployment, first)))).count == 0
        await asyncio.gather(*map(tenants.accept, undecided))
        offers = (await tenants.call("pms", "GET", "/messages?kind=offer"))["messages"]
        assert Counter(offer["lease"] for offer in offers) == Counter(tenants.leases)
        assert (await tenants.call("pms", "GET", "/stats"))["offers_prepared"] == len(tenants.leases)

    print(
        f"{len(tenants.leases)} renewals; sweep intervals {[key for key, _ in itertools.groupby(intervals)]}"
    )
    assert intervals == sorted(intervals) and intervals[-1] == 60 + RELEASES
    assert await pager.pages() == []
    await worker.shows("Healthy")
