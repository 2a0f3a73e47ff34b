"""Draft everything, write it, and say what is left to do."""

import dataclasses

from pinwatch_ci.release.init import argo, next_steps, pipeline
from pinwatch_ci.release.init.draft import Draft, from_template
from pinwatch_ci.release.init.home import COPY, Home
from pinwatch_ci.release.init.image import Image, find_dockerfile
from pinwatch_ci.release.init.new_dockerfile import write_dockerfile
from pinwatch_ci.release.init.own_dockerfile import adopt_dockerfile
from pinwatch_ci.release.init.project import Project, Repository
from pinwatch_ci.sources.kit import kit_path
from pinwatch_ci.sources.remote_charts import OPERATOR_CHART, WORKER_CHART
from pinwatch_worker.errors import PinwatchError


def init(project: Project | None, repository: Repository, home: Home, *, platform: bool) -> str:
    draft = Draft()
    # A repository that has copies goes on having them, and gets back those that were deleted to be refreshed.
    if not home.charts and argo.uses_copy(WORKER_CHART):
        home = dataclasses.replace(home, charts=COPY)
    if argo.uses_copy(OPERATOR_CHART):
        argo.add_chart(draft, OPERATOR_CHART)
        draft.add_tree(kit_path("manifests/argocd/health"), "manifests/argocd/health")
    if platform:
        argo.add_platform(draft, repository, home)
    image = _add_worker(draft, project, repository, home) if project else None
    try:
        written, kept = draft.write()
    except OSError as error:
        raise PinwatchError(f"cannot write {error.filename}: {error.strerror}") from error
    lines, steps = list(next_steps.outcome(draft, written, kept)), list(next_steps.edits(draft, written))
    if project and image:
        lines += next_steps.present_workers()
        steps += next_steps.first_corpus(project, image)
        if next_steps.needs_corpus(project):
            lines.append("capture reads this worker's runs from TEMPORAL_ADDRESS, or else localhost:7233.")
    lines.append("pinwatch's docs/adopting.md goes on from there.")
    return "\n".join([*lines, *(["", "Next:", *steps] if steps else [])])


def _add_worker(draft: Draft, project: Project, repository: Repository, home: Home) -> Image:
    if (path := project.dockerfile or find_dockerfile(project.folder)).is_file():
        image = adopt_dockerfile(draft, project, home, path)
    elif not project.modules:
        raise PinwatchError(
            f"there is no Dockerfile in {project.folder.absolute()}. Give the worker's folder with "
            "--context or its Dockerfile with --file, or name Python code with --app or --workflows"
        )
    elif not project.entrypoint:
        raise PinwatchError(
            "with no Dockerfile, --workflows and --command go together: how does the worker start?"
        )
    else:
        image = write_dockerfile(draft, project, home, path)
    image.keep_out(draft, project)
    argo.add_applications(draft, project.name, repository, home)
    values = from_template("values.yaml", project=project, command=image.command, user=image.user)
    draft.add(f"manifests/{project.name}/values.yaml", values)
    for stage in argo.STAGES:
        draft.add(
            f"manifests/{project.name}/{stage}.yaml",
            from_template("stage.yaml", project=project, stage=stage),
        )
    if not pipeline.has_first_pipelines(project.name):
        pipeline.add_pipeline(draft, project, image, repository, home)
    return image
