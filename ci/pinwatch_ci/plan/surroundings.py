"""Changes to what a worker refers to: its Connection, ConfigMaps and Secrets. None makes a new version."""

import base64
from collections.abc import Iterable, Mapping
from typing import Any

from pinwatch_ci.plan.changes import Effect, WorkerPlan
from pinwatch_ci.plan.differences import differences, listed
from pinwatch_ci.sources.documents import Document
from pinwatch_core.manifests import ConnectionSpec
from pinwatch_core.pod_template import ConfigReference, config_references, config_sources, source_name


def compare_connections(plan: WorkerPlan, old: Document, new: Document) -> None:
    before, after = ConnectionSpec.parse(old.at("spec")), ConnectionSpec.parse(new.at("spec"))
    if _hashed(before) != _hashed(after):
        changed = listed([difference.path for difference in differences(old.at("spec"), new.at("spec"))])
        message = (
            f"Connection {new.name} changes ({changed}): every version restarts at once, draining ones too."
        )
        if _wiring(before) != _wiring(after):
            message += " Their pods keep the old credentials until each is replaced by a release."
        plan.add(Effect.RESTART_IN_PLACE, message)
    elif _wiring(before) != _wiring(after) or _authority(before) != _authority(after):
        plan.add(
            Effect.CONFIG_ONLY, f"Connection {new.name} changes, but only the next version's pods follow."
        )


def _hashed(spec: ConnectionSpec) -> tuple[str, str, str]:
    """What the controller watches for a change."""
    secret = spec.mutual_tls_secret_ref or spec.api_key_secret_ref
    return spec.host_port, (spec.tls and spec.tls.server_name) or "", secret.name if secret else ""


def _wiring(spec: ConnectionSpec) -> object:
    """What the controller does not rewrite in a Deployment that exists."""
    return spec.api_key_secret_ref, spec.mutual_tls_secret_ref is None


def _authority(spec: ConnectionSpec) -> object:
    return spec.tls and spec.tls.ca_cert_secret_ref


def needs(template: Mapping[str, Any], connection: Document | None) -> dict[ConfigReference, set[str]]:
    """What pods of this template read, each with the keys that they cannot start without."""
    keys: dict[tuple[str, str], set[str]] = {}
    for kind, source in config_sources(template):
        if "key" in source and not source.get("optional"):
            keys.setdefault((kind, source_name(source)), set()).add(str(source["key"]))
    needed = {found: keys.get((found.kind, found.name), set()) for found in config_references(template)}
    for field in ("mutualTLSSecretRef", "apiKeySecretRef"):
        if connection and (name := source_name(connection.at("spec", field))):
            needed.setdefault(ConfigReference("Secret", name, False), set())
    return needed


def compare_config(
    plan: WorkerPlan,
    reference: ConfigReference,
    keys: Iterable[str],
    old: Document | None,
    new: Document | None,
) -> None:
    title = f"{reference.kind} {reference.name}"
    if old and new:
        before, after = _contents(old), _contents(new)
        changed = [key for key in {**before, **after} if before.get(key) != after.get(key)]
        if lost := sorted(key for key in keys if key in before and key not in after):
            plan.add(Effect.STRANDS_WORK, f"{title} loses {listed(lost)}: running builds could not restart.")
        elif changed:
            message = f"{title} changes ({listed(changed)}). That is no rollout, and old builds see it too."
            plan.add(Effect.CONFIG_ONLY, message)
    elif old and old.prune_protected:
        plan.add(Effect.NONE, f"{title} leaves the manifests, but is protected and stays in the cluster.")
    elif old and not reference.optional:
        plan.add(Effect.STRANDS_WORK, f"{title} is pruned, and builds that use it could not restart.")
    elif (old or new) and reference.optional:
        plan.add(
            Effect.CONFIG_ONLY, f"The optional {title} {'goes' if old else 'appears'}, for old builds too."
        )


def _contents(document: Document) -> dict[str, Any]:
    plain = {
        key: base64.b64encode(str(text).encode()).decode() for key, text in document.at("stringData").items()
    }
    stored = {**document.at("data"), **document.at("binaryData"), **document.at("spec", "encryptedData")}
    return {**stored, **plain} or dict(document.at("spec"))
