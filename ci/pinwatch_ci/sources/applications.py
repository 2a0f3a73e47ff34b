"""What an Argo CD Application deploys: a chart or kustomization from here, or pinwatch's worker chart."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from pinwatch_ci.sources.documents import Document
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.sources.remote_charts import WORKER_CHART, chart_name, worker_chart
from pinwatch_ci.sources.renderers import KUSTOMIZATION_NAMES, FindProgram, HelmRelease, Kustomization
from pinwatch_core.lenient import mapping, mappings

# An Application's `kustomize` fields that a kustomization has under the same name.
_SAME_IN_KUSTOMIZE = ("namePrefix", "nameSuffix", "namespace", "commonAnnotations", "patches", "components")
FOLLOWED_OVERRIDES = (*_SAME_IN_KUSTOMIZE, "images", "replicas", "commonLabels", "labelWithoutSelector")


def sources_of(application: Document) -> list[Mapping[str, Any]]:
    return mappings(application.at("spec"), "sources") or [application.at("spec", "source")]


def application_scope(application: Document) -> str:
    return f"Application {application.name}"


def fetches_worker_chart(application: Document, source: Mapping[str, Any]) -> bool:
    return chart_name(source) == WORKER_CHART and _local(application, source) is None


def units_of(application: Document, program: FindProgram) -> Iterator[HelmRelease | Kustomization]:
    """Raises BadFile if the worker chart is elsewhere, and cannot be fetched."""
    scope, file = application_scope(application), application.file
    namespace = str(application.at("spec", "destination").get("namespace") or "")
    for source in sources_of(application):
        if marker := _local(application, source):
            folder = marker.parent
        elif chart_name(source) == WORKER_CHART:
            folder = worker_chart(source, program)
        else:
            continue
        if marker and marker.name != "Chart.yaml":
            overrides = _overlay(mapping(source, "kustomize"))
            yield Kustomization(marker, scope, namespace, json.dumps(overrides) if overrides else "", file)
            continue
        helm = mapping(source, "helm")
        values = (
            json.dumps(helm["valuesObject"]) if helm.get("valuesObject") else str(helm.get("values") or "")
        )
        yield HelmRelease(
            folder=folder,
            scope=scope,
            name=str(helm.get("releaseName") or application.name),
            namespace=namespace,
            value_files=value_files(application, source, folder),
            inline_values=values.encode(),
            flags=[_set_flag(parameter) for parameter in mappings(helm, "parameters")],
            application=file,
        )


def value_files(application: Document, source: Mapping[str, Any], chart: Path) -> list[Path]:
    helm, files = mapping(source, "helm"), []
    listed = helm.get("valueFiles")
    for name in map(str, listed if isinstance(listed, list) else []):
        if name.startswith(("/", "$")):  # Both /file and $reference/file start at a repository's root.
            name = name.partition("/")[2]
            files.append(_above(application, name) or _root(application) / name)
        else:
            files.append(Path(os.path.normpath(chart / name)))
    return [file for file in files if file.exists() or not helm.get("ignoreMissingValueFiles")]


def _local(application: Document, source: Mapping[str, Any]) -> Path | None:
    """Its Chart.yaml or kustomization, if that is in this repository."""
    path, url = source.get("path"), str(source.get("repoURL"))
    if not isinstance(path, str) or url.startswith("oci://"):
        return None
    # The values are here, so a worker chart from another repository is not, even if a copy lies here too.
    homes = {_repository(each) for each in sources_of(application) if each.get("ref")}
    if chart_name(source) == WORKER_CHART and homes and _repository(source) not in homes:
        return None
    return _above(application, *(f"{path}/{name}" for name in ("Chart.yaml", *KUSTOMIZATION_NAMES)))


def _root(application: Document) -> Path:
    parents = application.file.absolute().parents
    return next((folder for folder in parents if (folder / ".git").exists()), parents[0])


def _repository(source: Mapping[str, Any]) -> str:
    return str(source.get("repoURL")).rstrip("/").removesuffix(".git")


def _above(application: Document, *names: str) -> Path | None:
    """A checkout need not have its .git, so each folder above the Application's file is tried as the root."""
    file, found = application.file, None
    for folder in file.absolute().parents:
        found = next((folder / name for name in names if (folder / name).is_file()), None)
        if found:
            break
    return found and Path(os.path.normpath(found) if file.is_absolute() else os.path.relpath(found))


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
