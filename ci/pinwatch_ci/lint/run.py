"""Apply the rules, and attach to each problem its id, remedy and place."""

import dataclasses
from collections.abc import Iterator

from pinwatch_ci.lint.checks import holds_back_a_worker, placeholder_image
from pinwatch_ci.lint.rules import PLACEHOLDER_IMAGE, RULES
from pinwatch_ci.sources import signs
from pinwatch_ci.sources.documents import Document, Manifests
from pinwatch_ci.sources.places import Places
from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.report import Report, findings_report
from pinwatch_core.text import plural
from pinwatch_core.waivers import waiver


def lint(manifests: Manifests, base: Manifests | None = None) -> Report:
    """With a `base`, what had no real image there either may still wait for its first release."""
    count = sum(
        document.is_temporal or holds_back_a_worker(document, manifests) for document in manifests.documents
    )
    idle = "with these values the chart renders no worker; give the ones you deploy with --values"
    unknown = [*manifests.unknown, *(Unknown(str(chart), idle) for chart in manifests.idle_charts)]
    if not count and not unknown:
        unknown = [Unknown("lint", "found no WorkerDeployment, Connection, WorkerResourceTemplate or hook")]
    # A base is seen once through each overlay.
    found = dict.fromkeys(_findings(manifests, base))
    findings = sorted((each for each in found if isinstance(each, Finding)), key=lambda f: (f.file, f.line))
    unknown += (each for each in found if isinstance(each, Unknown))
    return findings_report("lint", findings, unknown, looked_at=plural(count, "object"))


def _findings(manifests: Manifests, base: Manifests | None) -> Iterator[Finding | Unknown]:
    places = Places()
    for rule in RULES:
        for document in manifests.documents:
            for spot in rule.check(document, manifests) if document.role in rule.kinds else ():
                owner = spot.owner or document
                if waiver(owner.annotations, rule.id):
                    continue
                file, line = places.of(owner, spot.parent, spot.key)
                if placeholder := signs.placeholder_in(spot.parent.get(spot.key)):
                    yield Unknown(f"{file}:{line}", f"{signs.TEMPLATE} ({placeholder} is not filled in)")
                    continue
                finding = rule.found(
                    f"{owner.title}: {spot.message}",
                    deployment=owner.title if owner.role == "WorkerDeployment" else None,
                    file=str(file),
                    line=line,
                )
                if rule is PLACEHOLDER_IMAGE and base and _never_released(document, base):
                    finding = dataclasses.replace(finding, severity=Severity.INFO)
                yield finding


def _never_released(document: Document, base: Manifests) -> bool:
    if document.role != "WorkerDeployment":
        return True  # The operator has no part in a worker's release, and must not hold one back.
    before = [each for each in base.having(document.role) if each.title == document.title]
    return not base.unknown and (not before or any(any(placeholder_image(each, base)) for each in before))
