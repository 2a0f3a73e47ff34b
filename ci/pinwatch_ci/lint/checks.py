"""The checks. Each yields what it found in one object, and must bear with partial and mistyped ones."""

import contextlib
import dataclasses
import math
import re
from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any, NamedTuple

from pinwatch_ci.sources.applications import application_scope, sources_of, value_files
from pinwatch_ci.sources.documents import SYNC_OPTIONS, Document, Manifests
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.sources.remote_charts import OPERATOR_CHART, chart_name
from pinwatch_ci.yaml_tree import BadFile, parse, read_bytes
from pinwatch_core.durations import parse_duration
from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.manifests import RENAMED_KINDS
from pinwatch_core.pod_template import config_sources, containers, source_name

_ALWAYS_INJECTED = (
    "TEMPORAL_ADDRESS",
    "TEMPORAL_NAMESPACE",
    "TEMPORAL_DEPLOYMENT_NAME",
    "TEMPORAL_WORKER_BUILD_ID",
)
_INJECTED_WITH = {
    "tls": ("TEMPORAL_TLS_SERVER_NAME",),
    "mutualTLSSecretRef": ("TEMPORAL_TLS", "TEMPORAL_TLS_CLIENT_CERT_PATH", "TEMPORAL_TLS_CLIENT_KEY_PATH"),
    "apiKeySecretRef": ("TEMPORAL_API_KEY",),
}
_SECONDS = re.compile(r"[0-9]{1,9}(\.[0-9]+)?")
_SHORTEST_PAUSE = timedelta(seconds=30)
_DELETING = {"Replace=true", "Force=true"}
_MOST_STEPS = 20
_KUBERNETES_GRACE_SECONDS = 30
_USUAL_GRACE_SECONDS = 60
_SECONDS_AFTER_DRAIN = 10
_NOT_AN_IMAGE = "is a placeholder, which no pod can pull."
ACTIVITIES_ONLY = "pinwatch.io/activities-only"
_NAMED_FOR_ACTIVITIES = re.compile(r"activit(y|ies)[-_]?(only|worker)|(^|[-_=.])activities$", re.IGNORECASE)


class Spot(NamedTuple):
    """A problem at `parent[key]`, in the object that was checked unless `owner` names another."""

    parent: Mapping[str, Any]
    key: str
    message: str
    owner: Document | None = None


Spots = Iterator[Spot]


def mutable_image(worker: Document, _: Manifests) -> Spots:
    for container in containers(_template(worker)):
        if container.get("image"):
            image = ImageReference.parse(str(container["image"]))
            if not image.digest:
                yield Spot(container, "image", f"{image} has no digest, so a restart may pull other code.")
            elif image.tag_moves:
                yield Spot(container, "image", f"The tag {image.tag} is reused, and Build IDs start with it.")


def placeholder_image(document: Document, _: Manifests) -> Spots:
    if document.role == "Application":
        yield from _placeholder_operator(document)
    for container in containers(_template(document)):
        if (image := ImageReference.parse(str(container.get("image")))).is_placeholder:
            yield Spot(container, "image", f"{image.repository}:{image.tag} {_NOT_AN_IMAGE}")


def _placeholder_operator(application: Document) -> Spots:
    """The operator's chart is not rendered, so its values are read. The last to set an image counts."""
    for source in sources_of(application):
        if chart_name(source) != OPERATOR_CHART:
            continue
        layers = [(application.file, mapping(source, "helm", "valuesObject"))]
        for file in reversed(value_files(application, source, application.file.parent)):
            with contextlib.suppress(BadFile):
                layers.append((file, mapping(next(iter(parse(read_bytes(file))), None))))
        for file, values in layers:
            if parts := mapping(values, "image"):
                image = ImageReference(
                    *(str(parts.get(key) or "") for key in ("repository", "tag", "digest"))
                )
                if image.is_placeholder:
                    owner = dataclasses.replace(application, file=file, rendered_from=())
                    yield Spot(values, "image", f"{image.repository}:{image.tag} {_NOT_AN_IMAGE}", owner)
                break


def injected_variable(worker: Document, manifests: Manifests) -> Spots:
    role, reference = _connection_of(worker)
    connection = manifests.find(role, source_name(reference), worker)
    used = connection.at("spec") if connection else {}
    injected = {
        *_ALWAYS_INJECTED,
        *(name for key, names in _INJECTED_WITH.items() if used.get(key) for name in names),
    }
    for container in mappings(mapping(_template(worker), "spec"), "containers"):
        for variable in mappings(container, "env"):
            if (name := str(variable.get("name"))) in injected:
                yield Spot(variable, "name", f"{name} is set by hand, and the controller sets it again.")


def deprecated_kind(document: Document, _: Manifests) -> Spots:
    if (kind := document.body["kind"]) in RENAMED_KINDS:
        yield Spot(
            document.body, "kind", f"{kind} is now {RENAMED_KINDS[kind]}, and is no longer rolled out."
        )


def dotted_name(worker: Document, _: Manifests) -> Spots:
    if "." in worker.name:
        yield Spot(worker.at("metadata"), "name", f"Temporal refuses the dot in {worker.name}.")


def bad_duration(worker: Document, _: Manifests) -> Spots:
    fields = [(worker.at("spec", "sunset"), key) for key in ("scaledownDelay", "deleteDelay")]
    fields += [(step, "pauseDuration") for step in mappings(worker.at("spec", "rollout"), "steps")]
    for parent, key in fields:
        try:
            if parent.get(key) is not None and parse_duration(str(parent[key])) < timedelta(0):
                yield Spot(parent, key, f"{key} is negative.")
        except ValueError as error:
            yield Spot(parent, key, f"{key}: {error}.")


def bad_ramp_steps(worker: Document, _: Manifests) -> Spots:
    rollout = worker.at("spec", "rollout")
    steps = mappings(rollout, "steps")
    if rollout.get("strategy") == "Progressive" and not steps and _is_whole(worker):
        yield Spot(rollout, "strategy", "Progressive needs at least one step.")
    if len(steps) > _MOST_STEPS:
        yield Spot(rollout, "steps", f"There are {len(steps)} steps, and the limit is {_MOST_STEPS}.")
    last = 0
    for step in steps:
        share = step.get("rampPercentage")
        if type(share) is not int or not 1 <= share <= 99:
            yield Spot(
                step, "rampPercentage", f"rampPercentage is {share!r}, not a whole number from 1 to 99."
            )
        elif share <= last:
            yield Spot(step, "rampPercentage", f"rampPercentage {share} is not above the {last} before it.")
        else:
            last = share
        if _too_short(step.get("pauseDuration")):
            yield Spot(step, "pauseDuration", "Each step needs a pauseDuration of at least 30s.")


def _too_short(pause: Any) -> bool:
    try:
        return pause is None or parse_duration(str(pause)) < _SHORTEST_PAUSE
    except ValueError:
        return False  # That is bad_duration's to report.


def no_gate(worker: Document, _: Manifests) -> Spots:
    has_gate = worker.at("spec", "rollout", "gate").get("workflowType")
    if _is_whole(worker) and not (has_gate or has_only_activities(worker) or _named_for_activities(worker)):
        yield Spot(worker.at("spec"), "rollout", "With no gate, any build whose pods start gets traffic.")


def gate_cannot_pass(worker: Document, _: Manifests) -> Spots:
    if has_only_activities(worker) and worker.at("spec", "rollout", "gate").get("workflowType"):
        yield Spot(worker.at("spec", "rollout"), "gate", "It has a gate, and no workflow queue to run it on.")


def has_only_activities(worker: Document) -> bool:
    return str(worker.annotations.get(ACTIVITIES_ONLY)).lower() == "true"


def _named_for_activities(worker: Document) -> bool:
    """Such as pdf-activity-worker, or a command with --activities-only, unless workflows are named too."""
    words = [worker.name]
    for container in mappings(mapping(_template(worker), "spec"), "containers"):
        for listed in (container.get("command"), container.get("args")):
            words += map(str, listed) if isinstance(listed, list) else ()
    return any(map(_NAMED_FOR_ACTIVITIES.search, words)) and "workflow" not in " ".join(words).lower()


def short_grace_period(worker: Document, _: Manifests) -> Spots:
    template = _template(worker)
    pod = mapping(template, "spec")
    grace = pod.get("terminationGracePeriodSeconds")
    if grace is None and _is_whole(worker):
        grace = _KUBERNETES_GRACE_SECONDS
    drains = [
        math.ceil(float(variable["value"])) + _SECONDS_AFTER_DRAIN
        for container in containers(template)
        for variable in mappings(container, "env")
        if variable.get("name") == "PINWATCH_DRAIN_SECONDS" and _SECONDS.fullmatch(str(variable.get("value")))
    ]
    needed = max(drains, default=_USUAL_GRACE_SECONDS)
    if isinstance(grace, int) and grace < needed:
        message = f"Pods are killed {grace} s after SIGTERM, activities and all. Allow at least {needed} s."
        yield Spot(pod, "terminationGracePeriodSeconds", message)


def replicas_with_autoscaler(template: Document, manifests: Manifests) -> Spots:
    if template.at("spec", "template").get("kind") in ("HorizontalPodAutoscaler", "ScaledObject"):
        worker = manifests.find("WorkerDeployment", source_name(worker_reference(template)), template)
        if worker and _workload(worker).get("replicas") is not None:
            yield Spot(
                _workload(worker), "replicas", f"The controller undoes what {template.name} scales.", worker
            )


def no_prune_protection(worker: Document, manifests: Manifests) -> Spots:
    if worker.role == "Application":
        policy = worker.at("spec", "syncPolicy")
        options = policy.get("syncOptions")
        has_worker = application_scope(worker) in manifests.worker_scopes
        if has_worker and isinstance(options, list) and {*map(str, options)} >= _DELETING:
            yield Spot(
                policy, "syncOptions", "Replace with Force deletes its worker's objects at every sync."
            )
    elif worker.sync_options >= _DELETING:
        yield Spot(worker.annotations, SYNC_OPTIONS, "Replace with Force deletes this object at every sync.")
    elif worker.role == "WorkerDeployment" and _is_whole(worker) and not worker.prune_protected:
        yield Spot(
            worker.body, "metadata", "Removing or renaming this in Git deletes every version, undrained."
        )


def missing_reference(document: Document, manifests: Manifests) -> Spots:
    """Secrets are left out: they seldom live beside the manifests."""
    if document.role == "WorkerResourceTemplate":
        wanted = [("WorkerDeployment", worker_reference(document))]
    elif _is_whole(document):
        wanted = [_connection_of(document)]
        wanted += [("ConfigMap", document.at("spec", "rollout", "gate", "inputFrom", "configMapKeyRef"))]
        wanted += [
            (kind, source)
            for kind, source in config_sources(_template(document))
            if kind == "ConfigMap"
            and not source.get("optional")
            and source_name(source) != "kube-root-ca.crt"
        ]
        yield from _unknown_volumes(_template(document))
    else:
        return
    for role, source in wanted:
        if (name := source_name(source)) and not manifests.find(role, name, document):
            yield Spot(source, "name", f"There is no {role} {name} in these manifests.")


def _unknown_volumes(template: Mapping[str, Any]) -> Spots:
    volumes = [volume.get("name") for volume in mappings(mapping(template, "spec"), "volumes")]
    for container in containers(template):
        for mount in mappings(container, "volumeMounts"):
            if mount.get("name") not in (*volumes, "temporal-tls"):  # The controller adds that one.
                yield Spot(mount, "name", f"The pod has no volume {mount.get('name')}.")


def is_hook(document: Document) -> bool:
    phases = document.annotations.get("argocd.argoproj.io/hook") or document.annotations.get("helm.sh/hook")
    return document.role in ("Job", "Pod") and bool(phases) and not str(phases).startswith(("test", "Skip"))


def holds_back_a_worker(document: Document, manifests: Manifests) -> bool:
    """A hook of an Application that has a worker. With no worker in sight, any hook may be one."""
    if not is_hook(document):
        return False
    scopes = manifests.worker_scopes
    return not scopes or any(_lies_in(document, scope) for scope in scopes)


def _lies_in(document: Document, scope: str) -> bool:
    """Plain files in a folder below a worker's are deployed with it."""
    is_plain = not document.rendered_from and scope.endswith("/")
    return document.scope == scope or (is_plain and document.scope.startswith(scope.removeprefix("./")))


def hook_without_deadline(document: Document, manifests: Manifests) -> Spots:
    if holds_back_a_worker(document, manifests) and not document.at("spec").get("activeDeadlineSeconds"):
        yield Spot(
            document.body, "spec", "If this hook hangs, the sync waits for ever and no release follows."
        )


def worker_reference(template: Document) -> Mapping[str, Any]:
    return template.at("spec", "workerDeploymentRef") or template.at("spec", "temporalWorkerDeploymentRef")


def _workload(worker: Document) -> Mapping[str, Any]:
    return worker.at("spec", "deployment") or worker.at("spec")


def _template(worker: Document) -> Mapping[str, Any]:
    return mapping(_workload(worker), "template")


def _connection_of(worker: Document) -> tuple[str, Mapping[str, Any]]:
    reference = worker.at("spec", "workerOptions", "connectionRef")
    reference = mapping(reference, "objectRef") or reference
    return str(reference.get("kind", "Connection")), reference


def _is_whole(worker: Document) -> bool:
    """What a patch leaves out may well be in its base."""
    return all((_template(worker), worker.at("spec", "rollout"), worker.at("spec", "workerOptions")))
