"""Two sets of manifests in, a plan for each worker out. Nothing here reads a file or a cluster."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pinwatch_ci.lint.checks import has_only_activities, worker_reference
from pinwatch_ci.plan import surroundings
from pinwatch_ci.plan.applications import unseen_changes
from pinwatch_ci.plan.changes import (
    AUTOSCALER_LEFT_BEHIND,
    GATE_REMOVED,
    MIXED_RELEASE,
    SCALED_TO_ZERO,
    WORKER_REMOVED,
    Effect,
    WorkerPlan,
    fresh_waivers,
)
from pinwatch_ci.plan.differences import Difference, differences, listed
from pinwatch_ci.sources import signs
from pinwatch_ci.sources.documents import Document, Manifests
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_ci.yaml_tree import walk
from pinwatch_core.manifests import UnknownShape, WorkerDeploymentSpec
from pinwatch_core.pod_template import source_name
from pinwatch_core.template_identity import canonical
from pinwatch_core.waivers import waiver


@dataclass
class Comparison:
    old: Manifests
    new: Manifests

    def plans(self) -> list[WorkerPlan]:
        before, after = self._workers(self.old), self._workers(self.new)
        plans = [WorkerPlan(title, before.get(title), after.get(title)) for title in {**before, **after}]
        for plan in plans:
            with _if_understood(plan):
                self._plan_worker(plan)
        return [*plans, *self._lone_connections(), *unseen_changes(self.old, self.new)]

    def _workers(self, manifests: Manifests) -> dict[str, Document]:
        """By name alone wherever that is enough, so that moving a file is no change."""
        twins = self.old.twins | self.new.twins
        workers: dict[str, Document] = {}
        for worker in manifests.having("WorkerDeployment"):
            title = worker.title
            if (worker.namespace, worker.name) in twins:
                title += f" ({worker.scope})"
            workers[f"{title} in {worker.file.name}" if title in workers else title] = worker
        return workers

    def _plan_worker(self, plan: WorkerPlan) -> None:
        old, new = plan.old, plan.new
        if old and new:
            plan.waivers = fresh_waivers(old, new)
            self._changed(plan, old, new)
        elif (self.new if old else self.old).unknown:
            plan.add(
                Effect.UNKNOWN,
                f"It seems to be {'removed' if old else 'new'}, but not all manifests could be read.",
            )
        elif new:
            plan.spec = WorkerDeploymentSpec.parse(new.at("spec"))
            plan.add(
                Effect.NEW_VERSION, "A new WorkerDeployment: its first build becomes current with no ramp."
            )
        elif old:
            self._removed(plan, old)

    def _removed(self, plan: WorkerPlan, old: Document) -> None:
        # The reason goes on a worker that stays in the namespace. If none does, it was given beforehand.
        neighbours = self._removal_reasons.get(old.namespace)
        if reason := waiver(old.annotations, WORKER_REMOVED.id) if neighbours is None else neighbours:
            plan.waivers[WORKER_REMOVED.id] = reason
        message = (
            "Deleted or renamed: the controller deletes every version without waiting for its workflows."
        )
        if old.prune_protected:
            message += " Prune protection puts that off until a person deletes it. Until then it keeps its "
            message += (
                "task queues' traffic, even from a worker that takes its place, and also after a revert."
            )
        plan.add(Effect.STRANDS_WORK, message, WORKER_REMOVED)

    @cached_property
    def _removal_reasons(self) -> dict[str, str]:
        reasons: dict[str, str] = {}
        for worker in self.new.having("WorkerDeployment"):
            fresh = fresh_waivers(self.old.find(worker.role, worker.name, worker), worker)
            reasons[worker.namespace] = reasons.get(worker.namespace) or fresh.get(WORKER_REMOVED.id, "")
        return reasons

    def _changed(self, plan: WorkerPlan, old: Document, new: Document) -> None:
        before = WorkerDeploymentSpec.parse(old.at("spec"))
        after = plan.spec = WorkerDeploymentSpec.parse(new.at("spec"))
        connection = self._connection(plan, (old, before), (new, after))
        self.compare_config(plan, before.template, connection)
        was, becomes = (spec.worker_options.temporal_namespace for spec in (before, after))
        if was != becomes:
            plan.add(
                Effect.STRANDS_WORK,
                f"temporalNamespace changes from {was} to {becomes}. The controller forgets the versions "
                f"in {was}, and deletes them undrained once a build registers in {becomes}.",
            )
        if before.replicas != after.replicas:
            counts = (
                "an autoscaler's" if spec.replicas is None else spec.replicas for spec in (before, after)
            )
            plan.add(
                Effect.SCALE, "Replicas go from {} to {}; draining versions keep theirs.".format(*counts)
            )
            if after.replicas == 0:
                plan.add(None, "The current build will have no workers.", SCALED_TO_ZERO)
        if self._scalers[0].get(old) != self._scalers[1].get(new):
            plan.add(Effect.SCALE, "The resources made for each version, such as its autoscaler, change.")
            if gone := sorted(self._scalers[0].get(old, {}).keys() - self._scalers[1].get(new, {}).keys()):
                message = f"WorkerResourceTemplate {listed(gone)} leaves Git, but Argo CD will not prune it."
                plan.add(None, message, AUTOSCALER_LEFT_BEHIND)
        if before.rollout.gate and not (after.rollout.gate or has_only_activities(new)):
            plan.add(None, f"The gate {before.rollout.gate.workflow_type} is removed.", GATE_REMOVED)
        elif (before.rollout, before.sunset) != (after.rollout, after.sunset):
            plan.add(Effect.NONE, "Rollout or sunset settings change, at once for any that is under way.")
        _compare_templates(plan, before, after)

    def _connection(
        self,
        plan: WorkerPlan,
        old: tuple[Document, WorkerDeploymentSpec],
        new: tuple[Document, WorkerDeploymentSpec],
    ) -> Document | None:
        """Compares the Connections, and returns the old one."""
        was, becomes = old[1].worker_options.connection_ref, new[1].worker_options.connection_ref
        before = self.old.find(was.kind, was.name, old[0])
        after = self.new.find(becomes.kind, becomes.name, new[0])
        if before and after:
            plan.waivers |= fresh_waivers(before, after)
            surroundings.compare_connections(plan, before, after)
        elif was != becomes:
            plan.add(
                Effect.UNKNOWN, f"connectionRef changes, and {(becomes if before else was).name} is not here."
            )
        elif before and not before.prune_protected:
            plan.add(Effect.STRANDS_WORK, f"Connection {was.name} is pruned while this worker uses it.")
        return before

    def compare_config(
        self, plan: WorkerPlan, template: Mapping[str, Any], connection: Document | None
    ) -> None:
        """What becomes of the configuration that pods of `template` read."""
        assert plan.old and plan.new
        for reference, keys in surroundings.needs(template, connection).items():
            before = self.old.find(reference.kind, reference.name, plan.old)
            after = self.new.find(reference.kind, reference.name, plan.new)
            if after:
                plan.waivers |= fresh_waivers(before, after)
            surroundings.compare_config(plan, reference, keys, before, after)

    @cached_property
    def _scalers(self) -> list[dict[Document | None, dict[str, Any]]]:
        sides: list[dict[Document | None, dict[str, Any]]] = [{}, {}]
        for side, manifests in zip(sides, (self.old, self.new), strict=True):
            for template in manifests.having("WorkerResourceTemplate"):
                worker = manifests.find("WorkerDeployment", source_name(worker_reference(template)), template)
                side.setdefault(worker, {})[template.name] = template.at("spec", "template")
        return sides

    def _lone_connections(self) -> Iterator[WorkerPlan]:
        """Those whose workers are declared somewhere else."""
        used = {
            self.old.find(
                "Connection", source_name(worker.at("spec", "workerOptions", "connectionRef")), worker
            )
            for worker in self.old.having("WorkerDeployment")
        }
        for old in self.old.having("Connection"):
            new = self.new.find("Connection", old.name, old)
            if old not in used and new and (old.at("spec") != new.at("spec") or not used):
                plan = WorkerPlan(f"Connection {old.title}", old, new, waivers=fresh_waivers(old, new))
                with _if_understood(plan):
                    surroundings.compare_connections(plan, old, new)
                yield plan


@contextlib.contextmanager
def _if_understood(plan: WorkerPlan) -> Iterator[None]:
    try:
        yield
    except UnknownShape as error:
        specs = (fields for side in (plan.old, plan.new) if side for fields in walk(side.at("spec")))
        is_template = any(signs.placeholder_in(value) for fields in specs for value in fields.values())
        hint = " If it is a template, render it, and give the output." if is_template else ""
        plan.add(Effect.UNKNOWN, f"Not a whole, valid object: {error}{hint and '.'}{hint}")


def _compare_templates(plan: WorkerPlan, before: WorkerDeploymentSpec, after: WorkerDeploymentSpec) -> None:
    changed = list(differences(canonical(before.template), canonical(after.template)))
    images = [difference for difference in changed if difference.path.endswith("].image")]
    others = [difference.path for difference in changed if not _part_of_bump(difference, images)]
    what = "; ".join(
        [f"image {_short(image.old)} becomes {_short(image.new)}" for image in images]
        + ([f"{listed(others)} changed"] if others else [])
    )
    mixed = others or any(note.effect for note in plan.notes)
    was, becomes = (spec.worker_options.unsafe_custom_build_id or None for spec in (before, after))
    if was != becomes:
        plan.add(Effect.NEW_VERSION, f"unsafeCustomBuildID changes{what and '; '}{what}.")
    elif changed and becomes:
        message = (
            f"Build {becomes} keeps its id ({what}): no gate, no ramp, and pinned workflows meet the change."
        )
        plan.add(Effect.RESTART_IN_PLACE, message)
    elif changed:
        by_hand = after.rollout.strategy == "Manual"
        fate = "starts, and gets no runs until a person promotes it" if by_hand else "rolls out"
        plan.add(Effect.NEW_VERSION, f"A new build {fate}: {what}.")
    if images and mixed:
        plan.add(
            None, f"The image changes together with {listed(others) or 'the other changes'}.", MIXED_RELEASE
        )


def _part_of_bump(difference: Difference, images: list[Difference]) -> bool:
    """The image itself, or a label or variable that repeats its tag."""
    tags = ([ImageReference.parse(str(text)).tag for text in image[1:]] for image in images)
    return difference in images or [difference.old, difference.new] in tags


def _short(image: Any) -> str:
    reference = ImageReference.parse(str(image))
    return str(ImageReference(reference.repository, reference.tag, reference.digest[:19]))
