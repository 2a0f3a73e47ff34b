"""The text of an image-bump pull request: what a reviewer needs in order to say yes."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import jinja2

from pinwatch_ci.plan.changes import Effect, WorkerPlan
from pinwatch_ci.release.bump import Bump
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_core.formats import render
from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.quantities import amount
from pinwatch_core.report import Report
from pinwatch_core.text import markdown, markdown_block, shell, span
from pinwatch_worker.errors import PinwatchError


@dataclass(frozen=True)
class Replayed:
    passed: int
    in_this_image: bool
    breaks: list[tuple[str, int, str]]  # Each older build, how many of its histories fail, and the reason.


def passed_histories(report: Path, image: ImageReference) -> Replayed:
    """Anything but a pass, or a break that was accepted, is refused."""
    try:
        data = json.loads(report.read_bytes())
        verdicts = Counter(result["verdict"] for result in data["results"])
        breaks = [(each["build"], int(each["histories"]), each["reason"]) for each in data.get("breaks", ())]
        failed = data["unknown"] or any(finding["severity"] != "info" for finding in data["findings"])
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise PinwatchError(
            f"{report} is not a JSON report of `pinwatch publish` or `replay`: {error!r}"
        ) from error
    if failed or not (verdicts or data.get("activities_only")) or verdicts.keys() - {"pass", "broken"}:
        raise PinwatchError(f"the replay in {report} did not pass")
    if "image" in data and ImageReference.parse(str(data["image"])).digest != image.digest:
        raise PinwatchError(f"the replay in {report} was of another image: {data['image']}")
    return Replayed(verdicts["pass"], "image" in data, breaks)


@dataclass(frozen=True)
class RolloutSummary:
    """One row of the pull request's table."""

    worker: str
    namespace: str
    gate: str
    ramp: str
    pods: str
    requests: str
    sunset: str


def _rollout(plan: WorkerPlan) -> RolloutSummary:
    assert plan.spec and plan.new
    spec, rollout = plan.spec, plan.spec.rollout
    pods = 1 if spec.replicas is None else spec.replicas
    requested = [
        mapping(container, "resources", "requests")
        for container in mappings(mapping(spec.template, "spec"), "containers")
    ]
    cpu, memory = (
        sum((amount(r.get(name)) or 0 for r in requested), Fraction()) * pods for name in ("cpu", "memory")
    )
    steps = [f"{step.ramp_percentage:g}% for {span(step.pause_duration)}" for step in rollout.steps]
    return RolloutSummary(
        worker=plan.title,
        namespace=plan.new.namespace,
        gate=rollout.gate.workflow_type if rollout.gate else "none",
        ramp=", ".join([*steps, "then all"]) if rollout.strategy == "Progressive" else rollout.strategy,
        pods=f"{pods} to begin with, then as autoscaled" if spec.replicas is None else str(pods),
        requests=f"{float(cpu):g} CPU, {float(memory / 2**20):,.0f} MiB" if cpu or memory else "not set",
        sunset=span(spec.sunset.scaledown_delay),
    )


def pull_request_text(bump: Bump, plans: Sequence[WorkerPlan], plan: Report, replay: Replayed | None) -> str:
    rollouts = [_rollout(each) for each in plans if each.spec and each.will(Effect.NEW_VERSION)]
    watch = []
    for namespace in dict.fromkeys(rollout.namespace for rollout in rollouts):
        scope = ["-n", namespace] if namespace else []
        watch += [shell("kubectl", *scope, "get", "workerdeployments", "--watch")]
        watch += [shell("pinwatch", "check", "--kube", *scope)]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("pinwatch_ci"), trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"text": lambda value: markdown(str(value)), "block": markdown_block}
    return environment.get_template("pull-request.md.j2").render(
        bump=bump, plan=render(plan, "markdown"), replay=replay, rollouts=rollouts, watch=watch
    )
