"""What an Argo CD Application deploys from this repository: a chart with its values, or a kustomization."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pinwatch_ci.sources.documents import Document
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.sources.renderers import KUSTOMIZATION_NAMES, HelmRelease, Kustomization
from pinwatch_core.lenient import mapping, mappings

# An Application's `kustomize` fields that a kustomization has under the same name.
_SAME_IN_KUSTOMIZE = ("namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components")
FOLLOWED_OVERRIDES = (*_SAME_IN_KUSTOMIZE, "images", "replicas", "commonLabels", "labelWithoutSelector")


def sources_of(application: Document) -> list[Mapping[str, Any]]:
    return mappings(application.at("spec"), "sources") or [application.at("spec", "source")]


def application_scope(application: Document) -> str:
    return f"Application {application.name}"


def units_of(application: Document) -> Iterator[HelmRelease | Kustomization]:
    scope, file = application_scope(application), application.file
    namespace = str(application.at("spec", "destination").get("namespace") or "")
    for source in sources_of(application):
        path = source.get("path")
        if not isinstance(path, str) or str(source.get("repoURL")).startswith("oci://"):
            continue
        markers = ("Chart.yaml", *KUSTOMIZATION_NAMES)
        found = (
            (up, name) for up in file.absolute().parents for name in markers if (up / path / name).is_file()
        )
        root, marker = next(found, (None, ""))
        if root is None:
            continue
        root = root if file.is_absolute() else Path(os.path.relpath(root))
        if marker != "Chart.yaml":
            overrides = _overlay(mapping(source, "kustomize"))
            kustomization = Path(os.path.normpath(root / path / marker))
            yield Kustomization(
                kustomization, scope, namespace, json.dumps(overrides) if overrides else "", file
            )
            continue
        helm = mapping(source, "helm")
        listed = helm.get("valueFiles")
        files = [_value_file(root, path, str(name)) for name in (listed if isinstance(listed, list) else [])]
        values = (
            json.dumps(helm["valuesObject"]) if helm.get("valuesObject") else str(helm.get("values") or "")
        )
        yield HelmRelease(
            folder=root / path,
            scope=scope,
            name=str(helm.get("releaseName") or application.name),
            namespace=namespace,
            value_files=[each for each in files if each.exists() or not helm.get("ignoreMissingValueFiles")],
            inline_values=values.encode(),
            flags=[_set_flag(parameter) for parameter in mappings(helm, "parameters")],
            application=file,
        )


def _value_file(root: Path, chart: str, name: str) -> Path:
    # Both /file and $reference/file start at a repository's root.
    path = root / name.partition("/")[2] if name.startswith(("/", "$")) else root / chart / name
    return Path(os.path.normpath(path))


def _set_flag(parameter: Mapping[str, Any]) -> str:
    value = str(parameter.get("value", ""))
    if not value.startswith("{"):  # Argo CD takes a comma as text, except in a {list}.
        value = re.sub(r"(?<!\\),", r"\\,", value)
    return f"--set{'-string' if parameter.get('forceString') else ''}={parameter.get('name')}={value}"


def _overlay(overrides: Mapping[str, Any]) -> dict[str, Any]:
    overlay = {key: overrides[key] for key in _SAME_IN_KUSTOMIZE if overrides.get(key)}
    if isinstance(images := overrides.get("images"), list):
        overlay["images"] = [_image(str(image)) for image in images]
    if replicas := mappings(overrides, "replicas"):
        overlay["replicas"] = [{**each, "count": _number(each.get("count"))} for each in replicas]
    if labels := overrides.get("commonLabels"):
        overlay["labels"] = [{"pairs": labels, "includeSelectors": not overrides.get("labelWithoutSelector")}]
    return overlay


def _number(count: Any) -> Any:
    return int(count) if str(count).isdecimal() else count


def _image(text: str) -> dict[str, str]:
    """OLD=NEW:TAG, or NAME:TAG, either of them with a digest."""
    old, _, written = text.rpartition("=")
    new = ImageReference.parse(written)
    fields = {
        "name": old or new.repository,
        "newName": new.repository,
        "newTag": new.tag,
        "digest": new.digest,
    }
    return {name: value for name, value in fields.items() if value}
