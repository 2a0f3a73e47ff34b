"""Connect to Temporal from its own variables and profiles: plain, mTLS or API key."""

from __future__ import annotations

import dataclasses
import functools
import os
import ssl
from datetime import timedelta
from pathlib import Path
from typing import Any

from temporalio.api.deployment.v1 import WorkerDeploymentInfo
from temporalio.api.workflowservice.v1 import DescribeWorkerDeploymentRequest
from temporalio.client import Client
from temporalio.envconfig import ClientConfigProfile

from pinwatch_worker.errors import PinwatchError

DEFAULT_ADDRESS = "localhost:7233"
DEFAULT_NAMESPACE = "default"


def load_profile(
    address: str | None = None, namespace: str | None = None, profile: str | None = None
) -> ClientConfigProfile:
    """Flags win over variables, which win over the profile file."""
    # CI systems pass an absent secret as an empty variable, and the SDK turns TLS on for an empty API key.
    variables = {name: value for name, value in os.environ.items() if value.strip()}
    try:
        loaded = ClientConfigProfile.load(profile, override_env_vars=variables)
    except RuntimeError as error:
        raise PinwatchError(f"cannot read the Temporal client configuration: {error}") from error
    tls = loaded.tls
    # The controller mounts a Secret's ca.crt beside the client certificate but sets no variable for it.
    if tls and tls.server_root_ca_cert is None and isinstance(tls.client_cert, Path):
        authority = tls.client_cert.with_name("ca.crt")
        if authority.is_file():
            tls = dataclasses.replace(tls, server_root_ca_cert=with_system_roots(authority.read_bytes()))
    return dataclasses.replace(
        loaded,
        address=address or loaded.address or DEFAULT_ADDRESS,
        namespace=namespace or loaded.namespace or DEFAULT_NAMESPACE,
        api_key=loaded.api_key or None,
        tls=tls,
    )


def with_system_roots(authority: bytes) -> bytes:
    """The SDK trusts a given CA instead of the system's roots, where the controller trusts both.

    A Secret's ca.crt is often only the issuer of the client certificate, as with Temporal Cloud.
    """
    return authority + b"\n" + _system_roots()


@functools.cache
def _system_roots() -> bytes:
    paths = ssl.get_default_verify_paths()
    files = [Path(paths.cafile)] if paths.cafile else []
    files += sorted(Path(paths.capath).glob("*.[0-9]")) if paths.capath else []
    return b"\n".join(file.read_bytes() for file in files if file.is_file())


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


async def describe_deployment(client: Client, name: str) -> WorkerDeploymentInfo:
    request = DescribeWorkerDeploymentRequest(namespace=client.namespace, deployment_name=name)
    describe = client.workflow_service.describe_worker_deployment
    return (await describe(request, retry=True, timeout=timedelta(seconds=10))).worker_deployment_info


def connection_failure(error: Exception) -> str:
    # The SDK wraps the system's words in a Rust debug dump; the innermost quoted message says it best.
    _, found, rest = str(error).rpartition('message: "')
    return rest.partition('"')[0] if found else str(error)
