"""One Application, as Argo CD itself reports it."""

import json
import os
import urllib.error
import urllib.request

from tests.drills.waiting import until

ROOT_APPLICATION = "temporal-workers"


class Application:
    def __init__(self, stage, name):
        self.stage, self.name = stage, name

    def call(self, method, path=""):
        headers = {"Content-Type": "application/json"}
        if token := os.environ.get("ARGOCD_AUTH_TOKEN"):
            headers["Authorization"] = f"Bearer {token}"
        url = f"{self.stage.argocd_url}/api/v1/applications/{self.name}{path}"
        with urllib.request.urlopen(urllib.request.Request(url, method=method, headers=headers)) as response:
            return json.load(response)

    def live(self):
        try:
            return self.call("GET")
        except urllib.error.HTTPError as error:
            if error.code not in (403, 404):  # Argo CD does not let on that an Application is missing.
                raise
            return {}

    @property
    def operation(self):
        return self.live().get("status", {}).get("operationState", {})

    def refresh(self):
        """What the git host's webhook does after a push."""
        self.stage.kubectl(
            "annotate",
            "application",
            self.name,
            "-n",
            "argocd",
            "--overwrite",
            "argocd.argoproj.io/refresh=normal",
        )

    async def has_seen(self, repository, commit):
        def seen():
            sync = self.live().get("status", {}).get("sync", {})
            return repository.includes(sync.get("revision") or sync.get("revisions", [""])[0], commit)

        await until(self.live, f"the Application {self.name}")
        self.refresh()
        await until(seen, f"{self.name} to see {commit}")

    async def has_synced(self, repository, commit, seconds=300):
        """Synced is too much to ask: an object that may not be pruned, or omits a default, never is."""

        def synced():
            live = self.live()
            resources = live["status"].get("resources", [{"status": "Unknown"}])
            if all(
                each.get("status", "Synced") == "Synced" or each.get("requiresPruning") for each in resources
            ):
                return "operation" not in live
            operation = live["status"].get("operationState", {})
            return operation.get("phase") == "Succeeded" and repository.includes(
                operation["syncResult"].get("revision"), commit
            )

        await self.has_seen(repository, commit)
        await until(synced, f"{self.name} to sync {commit}", seconds)

    def messages(self):
        """Each resource's health, as the web pages show it."""
        try:
            nodes = self.call("GET", "/resource-tree").get("nodes", [])
        except urllib.error.HTTPError:  # Until its first refresh.
            return []
        return [
            f"{node['kind']} {node['name']} is {health['status']}: {health.get('message', '')}"
            for node in nodes
            if (health := node.get("health"))
        ]

    def health(self):
        return self.live().get("status", {}).get("health", {}).get("status")

    async def shows(self, word, *phrases, seconds=120):
        """Waits, with no refresh, for that health, and for each phrase in a resource's message."""

        def shown():
            told = "\n".join(self.messages()) if phrases else ""
            return self.health() == word and all(phrase in told for phrase in phrases)

        await until(shown, f"Argo CD to show {self.name} as {word} with {phrases}", seconds)
