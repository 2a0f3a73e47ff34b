"""What a pod template refers to, and when two templates are one version to the controller."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any


@dataclass(frozen=True, order=True)
class ConfigReference:
    kind: str  # ConfigMap or Secret.
    name: str
    optional: bool


def mapping(value: Any, *path: str) -> Mapping[str, Any]:
    """The mapping at `path`. Partial patches and mistyped fields read as empty."""
    for key in path:
        value = value.get(key) if isinstance(value, Mapping) else None
    return value if isinstance(value, Mapping) else {}


def mappings(parent: Mapping[str, Any], key: str) -> list[Mapping[str, Any]]:
    items = parent.get(key)
    return [item for item in items if isinstance(item, Mapping)] if isinstance(items, list) else []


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

# The controller hashes the template as Go encodes it: a plain field is left out when it holds its zero
# value, and a pointer field is not. The tables below say which is which, by name or by (parent, name).
_PLAIN_NUMBERS_AND_FLAGS = frozenset(
    {"failureThreshold", "initialDelaySeconds", "periodSeconds", "successThreshold", "timeoutSeconds"}
    | {"hostPort", "partition", "hostIPC", "hostNetwork", "hostPID", "readOnly", "stdin", "stdinOnce", "tty"}
    | {"chapAuthDiscovery", "chapAuthSession", "sslEnabled"}
)
_POINTERS = frozenset(
    {("csi", "readOnly"), ("csi", "fsType"), ("hostPath", "type"), ("options", "value")}
    | {("spec", "runtimeClassName"), ("spec", "storageClassName"), ("spec", "resources")}
)
_PLAIN_STRUCTS = frozenset({"metadata", "spec", "resources"})
_QUANTITY_MAPS = frozenset({"limits", "requests", "overhead"})
_TEXT_MAPS = frozenset(
    {"annotations", "labels", "matchLabels", "nodeSelector", "options", "userAnnotations", "volumeAttributes"}
)
_METADATA = frozenset({"annotations", "finalizers", "labels", "name", "namespace"})
_DEFAULTS: Mapping[tuple[str, str], Any] = {
    ("ports", "protocol"): "TCP",
    ("fileKeyRef", "optional"): False,
    ("resourceFieldRef", "divisor"): "0",
    ("azureDisk", "fsType"): "ext4",
    ("iscsi", "iscsiInterface"): "default",
    ("rbd", "keyring"): "/etc/ceph/keyring",
    ("rbd", "pool"): "rbd",
    ("rbd", "user"): "admin",
    ("scaleIO", "fsType"): "xfs",
    ("scaleIO", "storageMode"): "ThinProvisioned",
}


def canonical(template: Mapping[str, Any]) -> dict[str, Any]:
    """Equal for two templates exactly when the controller gives them the same Build ID.

    A field that the CRD does not know is kept, since it may be one that a newer CRD does.
    """
    return _struct(template, "")


def _struct(fields: Mapping[str, Any], parent: str) -> dict[str, Any]:
    kept = {}
    for name, written in fields.items():
        if written is None or (parent == "metadata" and name not in _METADATA):
            continue
        value = _value(written, name)
        if not _left_out(parent, name, value):
            kept[name] = value
    return kept


def _value(value: Any, name: str) -> Any:
    if isinstance(value, list):
        return [_struct(item, name) if isinstance(item, Mapping) else item for item in value]
    if not isinstance(value, Mapping):
        return quantity(value) if name in ("sizeLimit", "divisor") else value
    if name in _QUANTITY_MAPS:
        return {key: quantity(item) for key, item in value.items() if item is not None}
    if name in _TEXT_MAPS:
        return {key: item for key, item in value.items() if item is not None}
    return _struct(value, name)


def _left_out(parent: str, name: str, value: Any) -> bool:
    if (parent, name) in _DEFAULTS:
        return bool(value == _DEFAULTS[parent, name])
    if value or (parent, name) in _POINTERS:
        return False
    if isinstance(value, dict):
        return name in _PLAIN_STRUCTS or name in _QUANTITY_MAPS or name in _TEXT_MAPS
    return isinstance(value, str | list) or name in _PLAIN_NUMBERS_AND_FLAGS


_QUANTITY = re.compile(
    r"([+-]?(?:\d{1,30}\.?\d{0,30}|\.\d{1,30}))(?:([KMGTPE]i)|[eE]([+-]?\d\d?)|([numkMGTPE]?))"
)
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_DECIMAL = ("n", "u", "m", "", "k", "M", "G", "T", "P", "E")


def amount(written: Any) -> Fraction | None:
    """A quantity's value, or None if it is not one."""
    if not (match := _QUANTITY.fullmatch(str(written))):
        return None
    number, binary, exponent, decimal = match.groups()
    if binary:
        return Fraction(number) * Fraction(1024) ** _BINARY.index(binary)
    return Fraction(number) * Fraction(10) ** (int(exponent) if exponent else 3 * _DECIMAL.index(decimal) - 9)


def quantity(written: Any) -> Any:
    """A quantity as Kubernetes writes it back. The family of the suffix is kept: 1Ki and 1024 differ."""
    if not (match := _QUANTITY.fullmatch(str(written))):
        return written
    _, binary, exponent, _ = match.groups()
    nanos = math.ceil((amount(written) or 0) * 10**9)
    if not nanos:
        return "0"
    if binary and nanos % 10**9 == 0 and abs(nanos) >= 1024 * 10**9:
        digits, step = _reduced(nanos // 10**9, 1024, len(_BINARY))
        return f"{digits}{_BINARY[step]}"
    digits, step = _reduced(nanos, 1000, len(_DECIMAL))
    return f"{digits}e{3 * step - 9}" if exponent and _DECIMAL[step] else f"{digits}{_DECIMAL[step]}"


def _reduced(digits: int, base: int, steps: int) -> tuple[int, int]:
    step = 0
    while digits % base == 0 and step < steps - 1:
        digits, step = digits // base, step + 1
    return digits, step


# Lists that the controller or the API server lengthens. In any other, an extra item is a removal not applied.
_GROWN = ("env", "volumes", "volumeMounts", "tolerations")
_NEVER_DEFAULTED = ("args", "command", "env", "envFrom")


def unapplied_change(wanted: Mapping[str, Any], live: Mapping[str, Any]) -> str | None:
    """The first field that a version's Deployment lacks. It may have more: the API server adds defaults."""
    wanted, live = canonical(wanted), canonical(live)
    kept = {
        key: value for key, value in wanted.get("metadata", {}).items() if key in ("labels", "annotations")
    }
    return _difference({**wanted, "metadata": kept}, {"metadata": {}, **live}, "template")


def _difference(wanted: Any, live: Any, path: str) -> str | None:
    if isinstance(wanted, Mapping) and isinstance(live, Mapping):
        removed: dict[str, Any] = {key: [] for key in _NEVER_DEFAULTED if key in live}
        pairs = [(value, live.get(key), f"{path}.{key}") for key, value in {**removed, **wanted}.items()]
    elif isinstance(wanted, list) and isinstance(live, list):
        extra = live[len(wanted) :]
        if path.endswith(".env"):
            extra = [variable for variable in extra if not str(variable.get("name")).startswith("TEMPORAL_")]
        elif path.rpartition(".")[2] in _GROWN:
            extra = []
        if extra or len(live) < len(wanted):
            return path
        pairs = [(item, live[index], f"{path}[{index}]") for index, item in enumerate(wanted)]
    else:
        return None if wanted == live or not (wanted or live) else path
    return next(filter(None, (_difference(*pair) for pair in pairs)), None)
