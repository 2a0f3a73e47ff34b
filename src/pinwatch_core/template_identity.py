"""When two pod templates are one version to the controller, and whether a Deployment has a template."""

from collections.abc import Mapping
from typing import Any

from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.quantities import quantity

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


# Lists that the controller or the API server lengthens. In any other, an extra item is a removal not applied.
_GROWN = ("env", "volumes", "volumeMounts", "tolerations")
_TEMPLATE_HASH = "temporal.io/pod-template-spec-hash"
_NEVER_DEFAULTED = ("args", "command", "env", "envFrom")


def unapplied_change(wanted: Mapping[str, Any], live: Mapping[str, Any]) -> str | None:
    """The first field that a version's Deployment lacks. It may have more: the API server adds defaults."""
    wanted, live = canonical(wanted), canonical(live)
    kept = {
        key: value for key, value in wanted.get("metadata", {}).items() if key in ("labels", "annotations")
    }
    return _difference({**wanted, "metadata": kept}, {"metadata": {}, **live}, "template")


def unapplied_despite_admission(wanted: Mapping[str, Any], live: Mapping[str, Any]) -> str | None:
    """Like `unapplied_change`, but passing over what admission webhooks do to a Deployment.

    They move images to a mirror or pin their digests, change resources, and add containers. Where the
    controller has recorded its hash of the template, added variables and arguments are theirs too.
    """
    recorded = _TEMPLATE_HASH in mapping(live, "metadata", "annotations")
    spec = dict(mapping(live, "spec"))
    for kind in ("containers", "initContainers"):
        running = {each.get("name"): each for each in mappings(spec, kind)}
        asked = [each for each in mappings(mapping(wanted, "spec"), kind) if each.get("name") in running]
        spec[kind] = [_before_admission(each, running[each.get("name")], recorded) for each in asked]
    return unapplied_change(wanted, {**live, "spec": spec})


def _before_admission(wanted: Mapping[str, Any], live: Mapping[str, Any], recorded: bool) -> dict[str, Any]:
    undone = {**live, **{key: wanted.get(key) for key in ("resources", "imagePullPolicy")}}
    tags = {
        str(each.get("image")).partition("@")[0].rpartition("/")[2].partition(":")[2]
        for each in (wanted, live)
    }
    if len(tags - {""}) <= 1:
        undone["image"] = wanted.get("image")
    for key in ("env", "envFrom", "args", "volumeMounts") if recorded else ():
        asked, found = wanted.get(key) or [], live.get(key) or []
        if all(any(not _difference(item, other, key) for other in found) for item in asked):
            undone[key] = asked
    return undone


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
