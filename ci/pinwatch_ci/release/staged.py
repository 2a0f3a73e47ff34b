"""Whether a stage has taken a build, and is healthy with it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pinwatch_ci.sources.documents import Manifests
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_core.lenient import mapping, mappings
from pinwatch_core.manifests import UnknownShape, WorkerDeploymentSpec
from pinwatch_core.report import Report
from pinwatch_worker.errors import PinwatchError

# Waiting cannot mend these, once they are said of the new build.
_FINAL = ("BuildFailing", "GateFailed", "RolloutHalted")


class Release(NamedTuple):
    namespace: str  # In Temporal.
    deployment: str
    image: ImageReference
    custom_build_id: str | None

    def is_build(self, build_id: str | None) -> bool:
        """The controller adds a dash and a hash of four characters to the tag, and cuts a long tag to fit."""
        if self.custom_build_id:
            return build_id == self.custom_build_id
        tag = re.fullmatch(r"(.+)-\w{4}", build_id or "")
        return tag is not None and tag[1] == self.image.tag[:58]

    def obstacle(self, check: Report) -> str | None:
        """None if the build is current, and the check found nothing and could see everything."""
        builds = [row for row in check.data["versions"] if self.is_build(row["build_id"])]
        if not any(row["status"] == "Current" for row in builds):
            state = f"is {builds[0]['status']}" if builds else "has not registered"
            return f"{self.deployment}: the build of {self.image.tag} {state}. {check.summary}"
        return f"{self.deployment}: {check.summary}" if check.exit_code else None

    def has_failed(self, check: Report) -> bool:
        return any(
            each["check"] in _FINAL and self.is_build(each.get("build_id")) for each in check.data["findings"]
        )


def releases_in(file: Path, manifests: Manifests) -> list[Release]:
    """One for each WorkerDeployment that is in `file`, or is rendered from it."""
    found = list(_releases(file, manifests))
    if not found:
        causes = "".join(f". {each.subject}: {each.cause}" for each in manifests.unknown)
        raise PinwatchError(f"no worker is rendered from {file}; give --manifests{causes}")
    if len({release.image for release in found}) > 1:
        raise PinwatchError(f"the workers of {file} have different images; give the file of one stage")
    return found


def _releases(file: Path, manifests: Manifests) -> Iterator[Release]:
    for worker in manifests.having("WorkerDeployment"):
        if file.resolve() in (each.resolve() for each in (worker.file, *worker.rendered_from)):
            try:
                spec = WorkerDeploymentSpec.parse(worker.at("spec"))
            except UnknownShape as error:
                raise PinwatchError(f"{worker.title} is not a whole, valid object: {error}") from error
            containers = mappings(mapping(spec.template, "spec"), "containers")
            image = ImageReference.parse(str(containers[0].get("image")) if containers else "")
            if not (worker.namespace and image.tag) or image.is_placeholder:
                raise PinwatchError(f"{worker.title} needs a namespace and a released image with a tag")
            options = spec.worker_options
            yield Release(options.temporal_namespace, worker.title, image, options.unsafe_custom_build_id)
