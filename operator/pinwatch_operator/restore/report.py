"""A restore's plan and outcome, in words."""

from typing import Any

from pinwatch_core.report import Entry, Report
from pinwatch_core.text import plural
from pinwatch_operator.checks import commands
from pinwatch_operator.restore.plan import RestoreAction, RestorePlan
from pinwatch_operator.restore.run import RestoreOutcome, RestoreRequest


def plan_lines(plan: RestorePlan) -> list[str]:
    replicas = plural(plan.replicas, "replica")
    step = {
        RestoreAction.SCALE: f"Scale Deployment {plan.name} to {replicas}",
        RestoreAction.CREATE: f"Create Deployment {plan.name} with {replicas}, outside the controller's care",
        RestoreAction.WAIT: f"Change nothing in Deployment {plan.name}",
    }[plan.action]
    lines = [f"{step}: {plan.why}."]
    for program in plan.programs:
        lines += [
            f"Image of {program['container']}: {program['image']}",
            f"Command: {program['command'].strip()}",
        ]
    return [*lines, f"Service account: {plan.service_account}"]


def _plan_data(plan: RestorePlan) -> dict[str, Any]:
    return {
        "action": plan.action,
        "object": f"Deployment/{plan.name}",
        "replicas": plan.replicas,
        "containers": plan.programs,
        "service_account": plan.service_account,
    }


def restore_report(request: RestoreRequest, outcome: RestoreOutcome) -> Report:
    version = request.version
    plan = min(outcome.plans, key=lambda each: each.action is RestoreAction.WAIT)
    follow_up: tuple[str, ...] = ()
    if outcome.missing:
        label = "refused"
        summary = (
            f"Nothing was changed: its pods could not start without {', '.join(outcome.missing)}. "
            "Put that back first."
        )
    elif not outcome.applied:
        label, summary = "planned", "Nothing was changed. Add --yes to do this."
    elif outcome.serving:
        label, summary = (
            "restored",
            f"Build {version.build_id} serves again, with {plural(outcome.runs or 0, 'pinned run')}.",
        )
        if any(each.action is RestoreAction.CREATE for each in outcome.plans):
            summary += " Once they have ended, pinwatch check will tell you to delete the Deployment."
    elif outcome.serving is None:
        label, summary = "applied", "The change was made, but whether the build serves could not be seen."
    else:
        label = "not-serving"
        summary, follow_up = (
            f"The build does not serve yet: {outcome.problem}.",
            (commands.with_access(commands.describe_pods(version), request.access, kube=True),),
        )
    lines = [line for each in outcome.plans for line in plan_lines(each)]
    subject = f"{version.deployment_name}:{version.build_id}"
    return Report(
        command="restore",
        summary=summary,
        entries=[Entry.saying(label, subject, lines, follow_up, fails=label in ("refused", "not-serving"))],
        unknown=outcome.unknown,
        data={
            "deployment": version.deployment_name,
            "build_id": version.build_id,
            "outcome": label,
            "message": summary,
            **_plan_data(plan),
            "groups": [_plan_data(each) for each in outcome.plans],
            "missing": outcome.missing,
            "runs": outcome.runs,
        },
    )
