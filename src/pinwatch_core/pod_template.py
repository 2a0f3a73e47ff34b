"""What a pod template runs and refers to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pinwatch_core.lenient import mapping, mappings


@dataclass(frozen=True, order=True)
class ConfigReference:
    kind: str  # ConfigMap or Secret.
    name: str
    optional: bool


def containers(template: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    """Regular containers first, then init containers."""
    spec = mapping(template, "spec")
    return mappings(spec, "containers") + mappings(spec, "initContainers")


def config_references(template: Mapping[str, Any]) -> tuple[ConfigReference, ...]:
    """Each ConfigMap and Secret once, sorted. One is optional only if every use of it is."""
    optional: dict[tuple[str, str], bool] = {}
    for kind, source in config_sources(template):
        key = (kind, source_name(source))
        optional[key] = optional.get(key, True) and source.get("optional") is True
    return tuple(sorted(ConfigReference(*key, is_optional) for key, is_optional in optional.items()))


def source_name(source: Mapping[str, Any]) -> str:
    return str(source.get("name") or source.get("secretName") or "")


def config_sources(template: Mapping[str, Any]) -> Iterator[tuple[str, Mapping[str, Any]]]:
    """Every use of a ConfigMap or Secret: its kind, and the mapping that names it."""
    spec = mapping(template, "spec")
    holders: list[Mapping[str, Any]] = []
    for container in containers(template):
        holders += [mapping(variable, "valueFrom") for variable in mappings(container, "env")]
        holders += mappings(container, "envFrom")
    for volume in mappings(spec, "volumes"):
        holders += [volume, mapping(volume, "csi"), *mappings(mapping(volume, "projected"), "sources")]
    for holder in holders:
        for key, kind in _SOURCE_KINDS.items():
            if key in holder and source_name(source := mapping(holder, key)):
                yield kind, source
    yield from (("Secret", source) for source in mappings(spec, "imagePullSecrets") if source_name(source))


_SOURCE_KINDS = {
    **dict.fromkeys(("configMap", "configMapRef", "configMapKeyRef"), "ConfigMap"),
    **dict.fromkeys(("secret", "secretRef", "secretKeyRef", "nodePublishSecretRef"), "Secret"),
}
