"""The renewal application as it is deployed: real processes, with the local PMS in the test's event loop."""

import asyncio
import contextlib
import json
import subprocess
import sys

from aiohttp import web

from pinwatch.local.processes import Process, eventually, free_port, isolated_environment
from pinwatch.local.temporal import WorkerProcess, connection_variables, set_current
from pinwatch_renewal.local_pms import LocalPms
from pinwatch_renewal.services import open_services
from pinwatch_renewal.settings import Settings
from tests.support.cli import Result

APP = "pinwatch_renewal.app:app"
RENEWAL = [sys.executable, "-P", "-m", "pinwatch_renewal"]
DEPLOYMENT = "renewals/renewal-worker"
TOKEN = "a-staff-token-for-tests"
PORTAL_TOKEN = "a-portal-token-for-tests"
REPORT_TOKEN = "a-report-token-for-tests"
# No schedule fires of its own accord in the middle of a test.
NEVER = str(9 * 365 * 86400)


@contextlib.asynccontextmanager
async def serving(application):
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


async def run_schedule(client, schedule_id):
    """Fire a schedule now, and return what its workflow returns."""
    schedule = client.get_schedule_handle(schedule_id)
    before = (await schedule.describe()).info.num_actions

    async def started():
        info = (await schedule.describe()).info
        return info.num_actions > before and info.recent_actions[-1].action

    await schedule.trigger()
    action = await eventually(started, f"{schedule_id} to fire")
    return await client.get_workflow_handle(action.workflow_id, run_id=action.first_execution_run_id).result()


class Renewals(contextlib.AsyncExitStack):
    """Keyword arguments are settings, such as `remind_seconds=1`."""

    def __init__(self, client, folder, **settings):
        super().__init__()
        self.client = client
        self.folder = folder
        self.pms = LocalPms(report_token=REPORT_TOKEN)
        self.pms_application = self.pms.application()
        usual = {
            "database_url": f"sqlite:///{folder}/renewal.db",
            "token": PORTAL_TOKEN,
            "staff_token": TOKEN,
            "report_token": REPORT_TOKEN,
            "scan_seconds": NEVER,
            "sweep_seconds": NEVER,
        }
        self.env = {f"RENEWAL_{name.upper()}": str(value) for name, value in (usual | settings).items()}

    async def __aenter__(self):
        self.env["RENEWAL_PMS_URL"] = await self.enter_async_context(serving(self.pms_application))
        self.settings = Settings.from_environment(self.env)
        self.services = await self.enter_async_context(
            open_services(self.settings, self.client, migrate=True)
        )
        return self

    async def worker(self, build="v1", client=None, *, current=True, **env):
        client = client or self.client
        process = WorkerProcess(client, APP, DEPLOYMENT, build, self.folder, env=self.env | env)
        await self.enter_context(process).ready()
        if current:
            await set_current(client, DEPLOYMENT, build)
        return process

    async def schedules_written(self, worker):
        await worker.wait_for(lambda: "renewal-health-sweep created" in worker.output, "the schedules")

    async def routes(self):
        port = free_port()
        env = connection_variables(self.client) | self.env
        process = Process(
            [*RENEWAL, "serve", "--port", str(port)], self.folder / f"routes-{port}.log", env=env
        )
        await self.enter_context(process).wait_for(lambda: "serving on" in process.output, "the routes")
        self.pms.report_url = f"http://127.0.0.1:{port}"
        return self.pms.report_url

    async def command(self, *arguments, **env):
        done = await asyncio.to_thread(
            subprocess.run,
            [*RENEWAL, *map(str, arguments)],
            env=isolated_environment(connection_variables(self.client) | self.env | env),
            cwd=self.folder,
            capture_output=True,
            text=True,
        )
        assert "Traceback" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout, done.stderr)

    async def until(self, lease, **wanted):
        """The lease's saga, once it has these values."""

        async def matching():
            sagas = await self.services.store.sagas(lease)
            return sagas and all(getattr(sagas[-1], k) == v for k, v in wanted.items()) and sagas[-1]

        return await eventually(matching, f"{lease} to reach {json.dumps(wanted)}")

    def sent(self, kind, lease=None):
        messages = self.pms.messages.values()
        return [each for each in messages if each["kind"] == kind and lease in (None, each["lease"])]
