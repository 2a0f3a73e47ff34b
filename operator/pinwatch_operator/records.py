"""What the operator keeps in the cluster, as ControllerRevisions beside the workers.

An old version's pod template exists only in its Deployment, and a Temporal namespace is named only by its
WorkerDeployment. Either can be deleted while runs are still pinned, so each is written down.
"""

import hashlib
import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.pod_template import ConfigReference, config_references, containers
from pinwatch_operator.access import Endpoint
from pinwatch_operator.kube_name import KubeName
from pinwatch_worker.errors import PinwatchError

FORMAT_VERSION = 1
RECORD_LABEL = "pinwatch.io/record"
GROUP_LABEL = "temporal.io/worker-group"
RESTORED_LABEL = "pinwatch.io/restored"


@dataclass(frozen=True)
class Manifest:
    """A Deployment, held as text. Parsed, a fleet's pod templates take several times the memory."""

    text: str
    group: str  # Its worker group, where a version has several Deployments; otherwise empty.

    @classmethod
    def of(cls, content: Mapping[str, Any]) -> Manifest:
        text = json.dumps(content, sort_keys=True, separators=(",", ":"))
        # A Deployment and its record then share one text.
        return cls(sys.intern(text), mapping(content, "metadata", "labels").get(GROUP_LABEL, ""))

    @property
    def content(self) -> dict[str, Any]:
        content: dict[str, Any] = json.loads(self.text)
        return content

    @property
    def template(self) -> Mapping[str, Any]:
        return mapping(self.content, "spec", "template")

    @cached_property
    def needs(self) -> tuple[ConfigReference, ...]:
        """The ConfigMaps and Secrets without which its pods cannot start."""
        return tuple(reference for reference in config_references(self.template) if not reference.optional)

    @cached_property
    def temporal_namespace(self) -> str | None:
        """Where its workers connect. The controller's variable comes last, and so wins."""
        variables = [v for each in containers(self.template) for v in mappings(each, "env")]
        return {each.get("name"): each.get("value") for each in variables}.get("TEMPORAL_NAMESPACE")


@dataclass(frozen=True, kw_only=True)
class Record:
    """With a `build_id`, one version's Deployment. Without, a Temporal namespace to keep watching."""

    deployment: str
    temporal_namespace: str
    build_id: str | None = None
    manifest: Manifest | None = None
    connection: Mapping[str, Any] | None = None  # A Connection's spec: it names Secrets, and holds none.

    @property
    def version(self) -> Version | None:
        return Version(self.deployment, self.build_id) if self.build_id else None

    @property
    def endpoint(self) -> Endpoint | None:
        return Endpoint(self.connection["hostPort"], self.temporal_namespace) if self.connection else None

    @property
    def kube_namespace(self) -> str:
        return KubeName.parse(self.deployment).namespace

    @property
    def subject(self) -> tuple[str, str, str | None, str]:
        """Two records of one subject are an older and a newer."""
        return (
            self.deployment,
            self.temporal_namespace,
            self.build_id,
            self.manifest.group if self.manifest else "",
        )

    @property
    def name(self) -> str:
        """A revision cannot be edited, so new content gets a new name."""
        digest = hashlib.sha256(json.dumps(self._data(), sort_keys=True).encode()).hexdigest()[:16]
        return f"pinwatch-{self.deployment.partition('/')[2]}-{digest}"

    def _data(self) -> dict[str, Any]:
        data = {
            "formatVersion": FORMAT_VERSION,
            "deployment": self.deployment,
            "temporalNamespace": self.temporal_namespace,
            "buildId": self.build_id,
            "manifest": self.manifest and self.manifest.content,
            "connection": self.connection,
        }
        return {key: value for key, value in data.items() if value is not None}

    def to_revision(self) -> dict[str, Any]:
        # No owner reference: a record must outlive what it records.
        labels = {RECORD_LABEL: "version" if self.build_id else "namespace"}
        return {
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {"name": self.name, "namespace": self.kube_namespace, "labels": labels},
            "revision": 1,
            "data": self._data(),
        }

    @classmethod
    def from_revision(cls, revision: Mapping[str, Any]) -> Record:
        data = revision.get("data") or {}
        if data.get("formatVersion") != FORMAT_VERSION:
            raise PinwatchError(
                f"its format is {data.get('formatVersion')!r}; this pinwatch reads {FORMAT_VERSION}"
            )
        record = cls(
            deployment=str(data.get("deployment")),
            temporal_namespace=str(data.get("temporalNamespace")),
            build_id=data.get("buildId"),
            manifest=Manifest.of(data["manifest"]) if data.get("manifest") else None,
            connection=data.get("connection"),
        )
        # The name is a checksum. The namespace matters more: a record must not speak for another team's.
        if KubeName.of(revision) != (record.kube_namespace, record.name):
            raise PinwatchError("its content does not match its name and namespace")
        return record


def recordable(deployment: Mapping[str, Any]) -> Manifest:
    """What it takes to make a Deployment again. The replica count is left out, since it keeps changing."""
    metadata = deployment["metadata"]
    spec = {key: value for key, value in deployment["spec"].items() if key not in ("replicas", "paused")}
    return Manifest.of({"metadata": {"name": metadata["name"], "labels": metadata["labels"]}, "spec": spec})
