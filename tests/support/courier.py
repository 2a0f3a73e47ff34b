"""The parcel worker in Go, which uses the plain SDK."""

import atexit
import contextlib
import functools
import shutil
import subprocess
import tempfile
import uuid
from pathlib import Path

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch.local.processes import Process, eventually
from pinwatch.local.temporal import connection_variables
from pinwatch_operator.collect import deployments
from pinwatch_operator.temporal.calls import Calls, Unreadable
from tests.support import ROOT, go_build


@functools.cache
def courier_program():
    folder = tempfile.mkdtemp(prefix="courier-")
    atexit.register(shutil.rmtree, folder)
    program = Path(folder) / "courier"
    subprocess.run(go_build(program), cwd=ROOT / "tests/apps/courier", check=True)
    return program


def launch_courier(fleet, build, queue="parcels", only="", slots=0):
    """With no build, it polls with versioning off."""
    variables = {
        **connection_variables(fleet.client),
        "TEMPORAL_DEPLOYMENT_NAME": fleet.deployment,
        "TEMPORAL_WORKER_BUILD_ID": build,
        "COURIER_QUEUE": queue,
        "COURIER_ONLY": only,
        "COURIER_SLOTS": str(slots),
    }
    worker = Process([courier_program()], fleet.folder / f"courier-{uuid.uuid4().hex[:8]}.log", env=variables)
    fleet.processes.append(worker)
    return worker


async def registered(fleet, build, queues):
    """Wait until the build has this many queues, counting each type."""

    async def has_them():
        with contextlib.suppress(Unreadable):
            facts = await deployments.describe_version(Calls(fleet.client), Version(fleet.deployment, build))
            return len(facts.queues) >= queues

    await eventually(has_them, f"{queues} queues of {build}")
