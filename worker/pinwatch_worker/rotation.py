"""Notice rotated credentials. A pinned build can outlive the certificate that it started with."""

from __future__ import annotations

import asyncio
import logging

from temporalio.envconfig import ClientConfigProfile
from temporalio.runtime import Runtime

from pinwatch_worker.connection import connect_to, load_profile
from pinwatch_worker.errors import PinwatchError

logger = logging.getLogger(__name__)

_LOOK_EVERY_SECONDS = 5


async def wait_for_new_credentials(profile: ClientConfigProfile, runtime: Runtime) -> None:
    """Return once the files behind `profile` have changed and Temporal accepts what they now hold."""
    in_use = profile.to_client_connect_config()
    while True:
        await asyncio.sleep(_LOOK_EVERY_SECONDS)
        try:
            latest = load_profile()
            if latest.to_client_connect_config() != in_use:
                await connect_to(latest, runtime=runtime)
                return
        except (PinwatchError, OSError) as error:
            logger.warning("keeping the present credentials, since the new ones do not work: %s", error)
