"""Kubernetes objects, where each came from, and how one finds another by name."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pinwatch_ci.yaml_tree import Fields
from pinwatch_core.findings import Unknown
from pinwatch_core.lenient import mapping
from pinwatch_core.manifests import RENAMED_KINDS

_ROLES = {**RENAMED_KINDS, "SealedSecret": "Secret", "ExternalSecret": "Secret"}
_TEMPORAL_ROLES = frozenset({"WorkerDeployment", "Connection", "ClusterConnection", "WorkerResourceTemplate"})
SYNC_OPTIONS = "argocd.argoproj.io/sync-options"


@dataclass(frozen=True, eq=False)
class Document:
    body: Fields
    file: Path  # For a rendered object, its Helm template or its kustomization.
    # What is deployed together: a folder, a kustomization or an Application. It tells staging from
    # production when both use the same names.
    scope: str
    rendered_from: Sequence[Path] = ()  # In the order in which to search them for a field.
    default_namespace: str = ""

    @cached_property
    def role(self) -> str:
        """The kind, with a deprecated name or a stand-in for a Secret replaced by the kind it serves as."""
        kind = str(self.body["kind"])
        role = _ROLES.get(kind, kind)
        foreign = role in _TEMPORAL_ROLES and not str(self.body.get("apiVersion")).startswith("temporal.io/")
        return "" if foreign else role

    @property
    def is_temporal(self) -> bool:
        return self.role in _TEMPORAL_ROLES

    @cached_property
    def name(self) -> str:
        return str(self.at("metadata").get("name") or "")

    @cached_property
    def namespace(self) -> str:
        return str(self.at("metadata").get("namespace") or self.default_namespace)

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name

    @property
    def annotations(self) -> Mapping[str, Any]:
        return self.at("metadata", "annotations")

    @property
    def sync_options(self) -> set[str]:
        return {option.strip() for option in str(self.annotations.get(SYNC_OPTIONS, "")).split(",")}

    @property
    def prune_protected(self) -> bool:
        by_flux = self.annotations.get("kustomize.toolkit.fluxcd.io/prune") == "disabled"
        return by_flux or not self.sync_options.isdisjoint({"Prune=false", "Prune=confirm"})

    def at(self, *path: str) -> Mapping[str, Any]:
        return mapping(self.body, *path)


def objects_in(documents: Sequence[Any]) -> Iterator[Fields]:
    """The Kubernetes objects among YAML documents, with what `kubectl get` wraps in a List unwrapped."""
    for document in documents:
        if isinstance(document, Fields) and isinstance(kind := document.get("kind"), str):
            items = document.get("items")
            yield from objects_in(items) if kind.endswith("List") and isinstance(items, list) else [document]


@dataclass
class Manifests:
    documents: list[Document] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)
    idle_charts: list[Path] = field(default_factory=list)  # They can render a worker, and did not.
    # Applications whose worker chart came from elsewhere, in the version that they name.
    fetching: set[Document] = field(default_factory=set)

    def having(self, role: str) -> list[Document]:
        return [document for document in self.documents if document.role == role]

    def declared(self) -> set[tuple[str, str]]:
        """Roles and names, anywhere. Unlike `find`, this may be asked while documents are being added."""
        return {
            (each.role, str(name))
            for each in self.documents
            for name in (each.name, each.at("spec", "target").get("name"))
            if name
        }

    @cached_property
    def worker_scopes(self) -> set[str]:
        return {worker.scope for worker in self.having("WorkerDeployment")}

    @cached_property
    def twins(self) -> set[tuple[str, str]]:
        """Namespace and name of each worker that is declared more than once, as for several clusters."""
        counts = Counter((worker.namespace, worker.name) for worker in self.having("WorkerDeployment"))
        return {identity for identity, count in counts.items() if count > 1}

    def find(self, role: str, name: str, near: Document) -> Document | None:
        """What `near` means by that name. An object with no namespace could be applied to any."""
        scopes: list[str | None] = [near.scope, ""]
        if (near.namespace, near.name) not in self.twins:
            scopes.append(None)
        namespaces = (near.namespace, "" if near.namespace and role != "ClusterConnection" else None)
        keys = ((role, name, scope, namespace) for scope in scopes for namespace in namespaces)
        return next((self._index[key] for key in keys if key in self._index), None)

    @cached_property
    def _index(self) -> dict[tuple[str, str, str | None, str | None], Document]:
        """None stands for any. A scope with no worker of its own is shared, and is indexed as "" too."""
        index: dict[tuple[str, str, str | None, str | None], Document] = {}
        for document in self.documents:
            name = str(document.at("spec", "target").get("name") or document.name)  # An ExternalSecret's.
            for scope in (document.scope, None, *([] if document.scope in self.worker_scopes else [""])):
                for namespace in (document.namespace, None):
                    index.setdefault((document.role, name, scope, namespace), document)
        return index
