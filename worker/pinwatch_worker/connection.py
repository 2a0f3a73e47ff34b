"""Connect to Temporal from its own variables and profiles: plain, mTLS or API key."""

from __future__ import annotations

import dataclasses
from pathlib import Path
from typing import Any

from temporalio.client import Client
from temporalio.envconfig import ClientConfigProfile

from pinwatch_worker.errors import PinwatchError

DEFAULT_ADDRESS = "localhost:7233"
DEFAULT_NAMESPACE = "default"


def load_profile(
    address: str | None = None, namespace: str | None = None, profile: str | None = None
) -> ClientConfigProfile:
    """Flags win over variables, which win over the profile file."""
    try:
        loaded = ClientConfigProfile.load(profile)
    except RuntimeError as error:
        raise PinwatchError(f"cannot read the Temporal client configuration: {error}") from error
    tls = loaded.tls
    # The controller mounts a Secret's ca.crt beside the client certificate but sets no variable for it.
    if tls and tls.server_root_ca_cert is None and isinstance(tls.client_cert, Path):
        authority = tls.client_cert.with_name("ca.crt")
        if authority.is_file():
            tls = dataclasses.replace(tls, server_root_ca_cert=authority)
    return dataclasses.replace(
        loaded,
        address=address or loaded.address or DEFAULT_ADDRESS,
        namespace=namespace or loaded.namespace or DEFAULT_NAMESPACE,
        tls=tls,
    )


async def connect_to(profile: ClientConfigProfile, **client_options: Any) -> Client:
    """`client_options` go to `Client.connect`: data_converter, identity, runtime, lazy and so on."""
    try:
        return await Client.connect(**{**profile.to_client_connect_config(), **client_options})
    except (OSError, RuntimeError, ValueError) as error:
        raise PinwatchError(
            f"cannot connect to Temporal at {profile.address}: {connection_failure(error)}"
        ) from error


async def connect(
    address: str | None = None,
    namespace: str | None = None,
    profile: str | None = None,
    **client_options: Any,
) -> Client:
    return await connect_to(load_profile(address, namespace, profile), **client_options)


def connection_failure(error: Exception) -> str:
    # The SDK wraps the system's words in a Rust debug dump; the innermost quoted message says it best.
    _, found, rest = str(error).rpartition('message: "')
    return rest.partition('"')[0] if found else str(error)
