"""A worker's GitHub workflow, which says when and with what to call pinwatch's own."""

from pathlib import Path

from pinwatch_ci.release.init.argo import APPLICATIONS
from pinwatch_ci.release.init.draft import Draft, from_template, read_text
from pinwatch_ci.release.init.home import PIPELINES, Home
from pinwatch_ci.release.init.image import Image
from pinwatch_ci.release.init.project import Project, Repository
from pinwatch_ci.sources.kit import kit_path
from pinwatch_core.text import shell

_SECRETS = (
    "REGISTRY_USERNAME",
    "REGISTRY_PASSWORD",
    "PULL_REQUEST_TOKEN",
    "TEMPORAL_API_KEY",
    "STAGING_TEMPORAL_API_KEY",
)


def has_first_pipelines(name: str) -> bool:
    """Those that 0.1.0 wrote. Beside them, another would release each build twice."""
    return f"  VALUES: manifests/{name}\n" in read_text(Path(".github/workflows/release.yaml"))


def code_options(project: Project, image: Image) -> list[str]:
    """What replay and capture need besides the image."""
    if project.activities_only:
        return []
    if project.app:
        return ["--app", project.app]
    return [word for module in project.workflows for word in ("--workflows", module)] or _command(image)


def publish_options(project: Project, image: Image) -> list[str]:
    """What publish needs besides those."""
    if project.activities_only:
        return ["--activities-only", *_command(image)]
    return _command(image) if project.modules else []


def _command(image: Image) -> list[str]:
    return ["--command", shell(*image.command)] if image.command else []


def add_pipeline(draft: Draft, project: Project, image: Image, repository: Repository, home: Home) -> None:
    if not home.pipelines:
        draft.add(PIPELINES, read_text(kit_path("workflows") / Path(PIPELINES).name))
    optional = {
        "build": shell(*image.build_options(project)),
        "code": shell(*code_options(project, image)),
        "publish": shell(*publish_options(project, image)),
        "namespace": project.histories
        and f"${{{{ vars.TEMPORAL_NAMESPACE || '{project.name}-production' }}}}",
    }
    built_from = [*image.paths(project), str(project.pipeline)]
    reviewed = [f"manifests/{project.name}/**", f"{APPLICATIONS}/{project.name}-*"]
    text = from_template(
        "pipeline.yaml",
        name=project.name,
        branch=repository.branch,
        release_paths=built_from,
        review_paths=["**"]
        if "**" in built_from
        else [*(each for each in built_from if each[0] != "!"), *reviewed],
        uses=home.pipelines or f"./{PIPELINES}",
        inputs={
            "name": project.name,
            "pinwatch": home.pip,
            "repository": project.repository,
            "context": str(image.context),
            "histories": str(project.histories or ""),
            **{key: value for key, value in optional.items() if value},
        },
        secrets=_SECRETS,
    )
    draft.add(project.pipeline, text)
