"""Start an image as a pod would, against the stand-in frontend, and see how it polls.

It never has the network, so it can reach no database. A `WorkerApp` is also told to leave out its lifespan.
"""

import dataclasses
import re

from pinwatch_ci.runners.candidate import BUILD, DEPLOYMENT, Candidate
from pinwatch_ci.runners.isolation import CannotIsolate
from pinwatch_core.findings import Check, Finding, Severity
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.identity import BUILD_VARIABLE, DEPLOYMENT_VARIABLE, NO_LIFESPAN_VARIABLE
from pinwatch_worker.replay.protocol import Code

IMAGE_DOES_NOT_START = Check(
    "ImageDoesNotStart",
    Severity.CRITICAL,
    "The image's entry point does not get as far as polling, with no network but a stand-in for Temporal.",
    "Mend the entry point, or pass what it needs with --env. If it cannot start without its database, "
    "waive this step with --skip-start REASON.",
)
IMAGE_NOT_VERSIONED = Check(
    "ImageNotVersioned",
    Severity.CRITICAL,
    "The image polls without versioning, or not under the name and Build ID that the controller gives it.",
    f"Turn versioning on for every task queue, with {DEPLOYMENT_VARIABLE} and {BUILD_VARIABLE}.",
)
START_WAIVED = Check(
    "ImageStartWaived",
    Severity.INFO,
    "The image was not started before it was pushed.",
    "Let it poll before it connects to anything else, and drop --skip-start.",
)
IMAGE_HAS_WORKFLOWS = Check(
    "ImageHasWorkflows",
    Severity.CRITICAL,
    "An image that is published as having activities only polls for workflow tasks.",
    "Capture a corpus, give the worker a gate, and drop --activities-only.",
)
PUBLISH_CHECKS = (IMAGE_DOES_NOT_START, IMAGE_NOT_VERSIONED, IMAGE_HAS_WORKFLOWS, START_WAIVED)

_ALLOW_NETWORK = re.compile(r" If it needs more to start.*?really run\.")


async def check_start(candidate: Candidate, *, activities_only: bool = False) -> list[Finding]:
    variables = (*candidate.variables, f"{NO_LIFESPAN_VARIABLE}=1")
    worker = dataclasses.replace(candidate, code=Code(), variables=variables, allow_network=False, jobs=1)
    try:
        async with worker.pool() as pool:
            await pool.sources()  # This waits for queues that start later than the first.
    except CannotIsolate as error:
        raise PinwatchError(
            f"cannot start the image without a network here: {error.cause}. Nothing was pushed. "
            "To publish it unstarted, pass --skip-start REASON"
        ) from error
    except PinwatchError as error:
        # The stand-in's advice is for replay. This step never has the network.
        cause = _ALLOW_NETWORK.sub("", str(error))
        return [IMAGE_DOES_NOT_START.found(cause[:1].upper() + cause[1:])]
    faults = {}
    for poll in pool.polls:
        if not poll["versioned"]:
            faults[poll["queue"]] = "without versioning"
        elif (poll["deployment"], poll["build"]) != (DEPLOYMENT, BUILD):
            faults[poll["queue"]] = (
                f"as {poll['deployment']}:{poll['build']}, but was told {DEPLOYMENT}:{BUILD}"
            )
    unreplayed = [poll["queue"] for poll in pool.polls if activities_only and poll["kind"] == "workflow"]
    return [
        *(
            IMAGE_NOT_VERSIONED.found(f"It polls {queue} {faults[queue]}.", subject=queue)
            for queue in sorted(faults)
        ),
        *(
            IMAGE_HAS_WORKFLOWS.found(f"It polls {queue} for workflow tasks.", subject=queue)
            for queue in unreplayed
        ),
    ]
