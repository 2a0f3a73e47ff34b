"""Temporal's own server on PostgreSQL, in place of the development server, when TEMPORAL_SERVER_BIN names it.

Its `temporal-sql-tool` must lie beside it, as in Temporal's releases. With TEMPORAL_OPENSEARCH, the
HOST:PORT of an OpenSearch that has Temporal's index template, visibility is kept there.
"""

import contextlib
import os
import subprocess
import urllib.request
import uuid
from pathlib import Path
from urllib.parse import urlsplit

import yaml
from temporalio.api.workflowservice import v1 as api
from temporalio.service import RPCError

from pinwatch.local.processes import free_port
from pinwatch.local.temporal import FAST
from tests.support.postgres import postgres_server
from tests.support.server import TemporalServer

# New namespaces would otherwise take ten seconds to show.
QUICK_NAMESPACES = {"system.namespaceCacheRefreshInterval": "1s"}
SERVICES = ("frontend", "history", "matching", "worker")


class RealTemporalServer(TemporalServer):
    def __init__(self, folder, settings=FAST, *, persistent=True, host="127.0.0.1"):
        super().__init__(folder, settings)
        self._host = host
        self._program, self._settings = (
            Path(os.environ["TEMPORAL_SERVER_BIN"]),
            QUICK_NAMESPACES | dict(settings),
        )
        self._command = [self._program, "--root", folder, "--env", "tests", "--allow-no-auth", "start"]
        self._exits = contextlib.AsyncExitStack()

    async def __aenter__(self):
        self.postgres = await self._exits.enter_async_context(postgres_server())
        stores = {kind: self._store(self.postgres, kind) for kind in ("temporal", "visibility")}
        (self.folder / "config").mkdir()
        dynamic = {name: [{"value": value}] for name, value in self._settings.items()}
        (self.folder / "config/dynamic.yaml").write_text(yaml.safe_dump(dynamic))
        (self.folder / "config/tests.yaml").write_text(yaml.safe_dump(self._configuration(stores)))
        return await super().__aenter__()

    async def __aexit__(self, *_):
        self.stop()
        await self._exits.aclose()

    def _store(self, postgres, kind):
        if kind == "visibility" and (host := os.environ.get("TEMPORAL_OPENSEARCH")):
            index = f"temporal_visibility_v1_{uuid.uuid4().hex[:8]}"
            urllib.request.urlopen(urllib.request.Request(f"http://{host}/{index}", method="PUT")).close()
            where = {"url": {"scheme": "http", "host": host}, "indices": {"visibility": index}}
            return {"elasticsearch": {"version": "v7", **where}}
        url = urlsplit(postgres.new_database())
        name = url.path.lstrip("/")
        tool = [
            self._program.with_name("temporal-sql-tool"),
            "--plugin",
            "postgres12",
            "--user",
            url.username,
        ]
        tool += ["--endpoint", url.hostname, "--port", str(url.port), "--database", name]
        for step in (
            ["setup-schema", "-v", "0.0"],
            ["update-schema", "--schema-name", f"postgresql/v12/{kind}"],
        ):
            subprocess.run([*tool, *step], check=True, capture_output=True)
        connection = {"connectAddr": f"{url.hostname}:{url.port}", "connectProtocol": "tcp", "maxConns": 8}
        return {"sql": {"pluginName": "postgres12", "databaseName": name, "user": url.username, **connection}}

    def _configuration(self, stores):
        ports = {name: free_port() for name in SERVICES} | {"frontend": int(self.address.rpartition(":")[2])}
        cluster = {"enabled": True, "initialFailoverVersion": 1, "rpcAddress": self.address}
        return {
            "log": {"stdout": True, "level": "error"},
            "persistence": {
                "defaultStore": "temporal",
                "visibilityStore": "visibility",
                "numHistoryShards": 4,
                "datastores": stores,
            },
            "global": {"membership": {"broadcastAddress": "127.0.0.1"}},
            "services": {
                name: {"rpc": {"grpcPort": port, "membershipPort": free_port(), "bindOnIP": self._host}}
                for name, port in ports.items()
            },
            "clusterMetadata": {
                "failoverVersionIncrement": 10,
                "masterClusterName": "only",
                "currentClusterName": "only",
                "clusterInformation": {"only": cluster},
            },
            "dynamicConfigClient": {
                "filepath": str(self.folder / "config/dynamic.yaml"),
                "pollInterval": "10s",
            },
        }

    async def _serves(self, namespace):
        """Unlike the development server, it begins with no namespace."""
        if namespace == "default":
            request = api.RegisterNamespaceRequest(
                namespace=namespace, workflow_execution_retention_period={"seconds": 86400}
            )
            with contextlib.suppress(RuntimeError, RPCError):
                await (await self.client()).workflow_service.register_namespace(request)
        return await super()._serves(namespace)
