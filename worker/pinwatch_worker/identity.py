"""Which version this process is, as the Worker Controller tells it."""

from __future__ import annotations

from collections.abc import Mapping

from temporalio.common import WorkerDeploymentVersion

from pinwatch_worker.errors import PinwatchError

DEPLOYMENT_VARIABLE = "TEMPORAL_DEPLOYMENT_NAME"
# Set when `pinwatch publish` starts an image, only to see it poll.
NO_LIFESPAN_VARIABLE = "PINWATCH_NO_LIFESPAN"
BUILD_VARIABLE = "TEMPORAL_WORKER_BUILD_ID"


def version_from(environ: Mapping[str, str], *, unversioned: bool = False) -> WorkerDeploymentVersion | None:
    """The version to poll as, or None where running unversioned was asked for and is safe."""
    values = {name: environ.get(name, "").strip() for name in (DEPLOYMENT_VARIABLE, BUILD_VARIABLE)}
    if unversioned:
        if present := [name for name, value in values.items() if value]:
            raise PinwatchError(
                f"--unversioned was given but {' and '.join(present)} is set: this process is meant to be "
                "a version, and polling without one would keep it from ever registering"
            )
        return None
    if missing := [name for name, value in values.items() if not value]:
        raise PinwatchError(
            f"refusing to start: {' and '.join(missing)} not set, so versioning would be off. The Worker "
            "Controller sets both in a cluster. On a laptop, pass --unversioned."
        )
    name = values[DEPLOYMENT_VARIABLE]
    if "." in name or ":" in name or name.startswith("__"):
        raise PinwatchError(
            f"{DEPLOYMENT_VARIABLE} is {name!r}, but Temporal refuses a name with '.', ':' or a leading '__'"
        )
    return WorkerDeploymentVersion(name, values[BUILD_VARIABLE])
