"""How to reach a Temporal namespace that the cluster names: its Connection, and the Secrets in that."""

import base64
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from temporalio.envconfig import ClientConfigProfile, ClientConfigTLS

from pinwatch_core.kube import Kube
from pinwatch_core.manifests import ConnectionSpec, SecretRef
from pinwatch_worker.connection import with_system_roots
from pinwatch_worker.errors import PinwatchError


async def profile_for(
    kube: Kube,
    kube_namespace: str,
    connection: Mapping[str, Any],
    temporal_namespace: str,
    through: ClientConfigProfile | None,
) -> ClientConfigProfile:
    """`through` is another way to the same server, such as a port-forward. Its credentials win."""
    if through and (through.api_key or through.tls):
        return replace(through, namespace=temporal_namespace)
    spec = ConnectionSpec.parse(connection)

    async def secret(reference: SecretRef, *keys: str) -> dict[str, bytes]:
        namespace = reference.namespace or kube_namespace
        found = await kube.get("Secret", namespace, reference.name)
        if found is None:
            raise PinwatchError(f"there is no Secret {namespace}/{reference.name}")
        data = {key: base64.b64decode(value) for key, value in (found.get("data") or {}).items()}
        if missing := [key for key in keys if key not in data]:
            raise PinwatchError(f"Secret {namespace}/{reference.name} has no key {missing[0]}")
        return data

    api_key, authority, pair = None, None, {}
    if reference := spec.mutual_tls_secret_ref:
        pair = await secret(reference, "tls.crt", "tls.key")
        authority = pair.get("ca.crt")
    if reference := spec.api_key_secret_ref:
        key = reference.key or ""
        api_key = (await secret(reference, key))[key].decode(errors="replace").strip()
        if not api_key:
            raise PinwatchError(f"the key {key} of Secret {reference.name} is empty")
    if spec.tls and (reference := spec.tls.ca_cert_secret_ref):
        key = reference.key or "ca.crt"
        authority = (await secret(reference, key))[key]
    tls = None
    if pair or api_key or authority or (spec.tls and spec.tls.server_name):
        tls = ClientConfigTLS(
            server_name=(spec.tls.server_name if spec.tls else None) or spec.host_port.rpartition(":")[0],
            server_root_ca_cert=with_system_roots(authority) if authority else None,
            client_cert=pair.get("tls.crt"),
            client_private_key=pair.get("tls.key"),
        )
    address = through.address if through else spec.host_port
    return ClientConfigProfile(address=address, namespace=temporal_namespace, api_key=api_key, tls=tls)
