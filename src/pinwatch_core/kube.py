"""The only home of the Kubernetes client.

Objects stay plain JSON, because the client's generated models are slow to build and know no custom kinds.
Failures become KubeError, so that callers can tell "not there" from "could not look".
"""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import aiohttp
import msgspec
from kubernetes.aio import client, config

from pinwatch_worker.errors import PinwatchError

Object = dict[str, Any]

_API_VERSIONS = {
    "v1": ["ConfigMap", "Event", "Namespace", "Pod", "Secret", "ServiceAccount"],
    "apps/v1": ["ControllerRevision", "Deployment"],
    "autoscaling/v2": ["HorizontalPodAutoscaler"],
    "keda.sh/v1alpha1": ["ScaledObject"],
    "pinwatch.io/v1alpha1": ["WorkerHealth"],
    "temporal.io/v1alpha1": [
        "ClusterConnection",
        "Connection",
        "TemporalConnection",
        "TemporalWorkerDeployment",
        "WorkerDeployment",
    ],
}
API_VERSION = {kind: version for version, kinds in _API_VERSIONS.items() for kind in kinds}
_SILENCE_SECONDS = 5  # A long answer may take longer, for as long as it keeps coming.
_PAGE = 100


class KubeError(PinwatchError):
    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class _Page(msgspec.Struct):
    metadata: Object
    items: list[msgspec.Raw] | None = None


@dataclass(frozen=True)
class Login:
    """What another client of the same cluster needs."""

    server: str
    ca_path: str | None
    insecure: bool
    certificate_path: str | None
    private_key_path: str | None
    token: str | None


class Kube:
    def __init__(self, api: client.ApiClient) -> None:
        self._api = api
        self._clock_ahead = timedelta()

    def now(self) -> datetime:
        """The API server's time, to the second, going by its last answer."""
        return datetime.now(UTC) + self._clock_ahead

    async def list(self, kind: str, namespaces: Sequence[str] = (), *, selector: str = "") -> list[Object]:
        """With no namespaces, the whole cluster. A kind that is not installed raises, with status 404."""
        return [msgspec.json.decode(text) async for text in self.texts(kind, namespaces, selector=selector)]

    async def texts(
        self, kind: str, namespaces: Sequence[str] = (), *, selector: str = ""
    ) -> AsyncIterator[msgspec.Raw]:
        """Like `list`, with each object still as JSON. Parsed, a fleet's pods take six times the memory."""
        for namespace in namespaces or [""]:
            # Before Kubernetes 1.34 a paged list is read from etcd, which cannot filter by label and so reads
            # every object of the kind. Version 0 asks for the API server's cache, which can.
            query = {
                "limit": str(_PAGE),
                "labelSelector": selector,
                "resourceVersion": "0" if selector else "",
            }
            while True:
                page: _Page = await self._call("list", "GET", kind, namespace, query=query, shape=_Page)
                for text in page.items or ():
                    yield text
                query |= {"continue": page.metadata.get("continue", ""), "resourceVersion": ""}
                if not query["continue"]:
                    break

    async def get(self, kind: str, namespace: str, name: str) -> Object | None:
        try:
            return await self._call("get", "GET", kind, namespace, name)
        except KubeError as error:
            if error.status == HTTPStatus.NOT_FOUND:
                return None
            raise

    async def create(self, body: Object, *, dry_run: bool = False) -> Object:
        query = {"dryRun": "All" if dry_run else ""}
        return await self._call(
            "create", "POST", body["kind"], body["metadata"]["namespace"], "", query, body
        )

    async def patch(
        self, kind: str, namespace: str, name: str, body: Object, *, dry_run: bool = False
    ) -> Object:
        return await self._call(
            "patch", "PATCH", kind, namespace, name, {"dryRun": "All" if dry_run else ""}, body
        )

    async def delete(self, kind: str, namespace: str, name: str) -> None:
        await self._call("delete", "DELETE", kind, namespace, name)

    async def login(self) -> Login:
        settings = self._api.configuration
        bearer = await settings.get_api_key_with_prefix("BearerToken")
        return Login(
            server=settings.host,
            ca_path=settings.ssl_ca_cert,
            insecure=not settings.verify_ssl,
            certificate_path=settings.cert_file,
            private_key_path=settings.key_file,
            token=bearer.split()[-1] if bearer else None,
        )

    async def _call[T](
        self,
        verb: str,
        method: str,
        kind: str,
        namespace: str,
        name: str = "",
        query: dict[str, str] | None = None,
        body: Object | None = None,
        shape: type[T] = dict,  # type: ignore[assignment]
    ) -> T:
        version = API_VERSION[kind]
        parts = ["namespaces", namespace] if namespace else []
        parts += [kind.lower() + "s", name] if name else [kind.lower() + "s"]
        path = f"/{'api' if version == 'v1' else 'apis'}/{version}/" + "/".join(
            quote(p, safe="") for p in parts
        )
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        action = " ".join(filter(None, ("cannot", verb, kind, name, namespace and f"in {namespace}")))
        try:
            async with asyncio.timeout(_SILENCE_SECONDS) as deadline:
                request = await self._api.param_serialize(
                    method,
                    path,
                    query_params=[item for item in (query or {}).items() if item[1]],
                    header_params={"Accept": "application/json", "Content-Type": content_type},
                    body=body,
                    auth_settings=["BearerToken"],
                )
                response = await self._api.call_api(*request)
                content = bytearray()
                async for chunk in response.response.content.iter_any():
                    content += chunk
                    deadline.reschedule(asyncio.get_running_loop().time() + _SILENCE_SECONDS)
        except (OSError, aiohttp.ClientError, client.ApiException) as error:
            raise KubeError(f"{action}: {str(error) or 'the API server did not answer in time'}") from error
        with contextlib.suppress(ValueError):
            self._clock_ahead = parsedate_to_datetime(response.getheader("Date", "")) - datetime.now(UTC)  # type: ignore[no-untyped-call]
        with contextlib.suppress(msgspec.DecodeError):
            if response.status < HTTPStatus.MULTIPLE_CHOICES:
                return msgspec.json.decode(content, type=shape)
            answer = msgspec.json.decode(content, type=dict)
            raise KubeError(f"{action}: {answer.get('message', response.reason)}", response.status)
        raise KubeError(
            f"{action}: the API server answered {response.status} {response.reason}", response.status
        )


@contextlib.asynccontextmanager
async def open_cluster(context: str | None = None) -> AsyncIterator[Kube]:
    """As the pod's service account inside a cluster, otherwise from the kubeconfig."""
    settings = client.Configuration()
    try:
        if "KUBERNETES_SERVICE_HOST" in os.environ and not (context or os.environ.get("KUBECONFIG")):
            config.load_incluster_config(settings)  # type: ignore[no-untyped-call]
        else:
            await config.load_kube_config(  # type: ignore[no-untyped-call]
                context=context, client_configuration=settings, persist_config=False
            )
        api = client.ApiClient(settings)
    except Exception as error:
        raise KubeError(f"cannot load the Kubernetes configuration: {error}") from error
    async with api:
        yield Kube(api)
