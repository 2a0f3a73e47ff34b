"""What init says afterwards. Everything under "Next" is a command that can be pasted as it stands."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from pinwatch_ci.corpus.index import INDEX
from pinwatch_ci.git import GitError, git
from pinwatch_ci.release.init import argo
from pinwatch_ci.release.init.draft import Draft, read_text
from pinwatch_ci.release.init.image import Image
from pinwatch_ci.release.init.pipeline import code_options
from pinwatch_ci.release.init.project import ROOT, Project
from pinwatch_ci.runners.containers import find_engine
from pinwatch_ci.sources.remote_charts import WORKER_CHART
from pinwatch_core.text import plural, shell
from pinwatch_worker.errors import PinwatchError

_PLACEHOLDERS = {
    r"https://git\.example\.com/your-org/your-repository\.git": "this repository's URL",
    r"https://git\.example\.com/your-org/pinwatch": "where pinwatch's repository is",
    r"registry\.example\.com/(?!pinwatch-operator)[\w-]+": "where images are pushed",
}


def outcome(draft: Draft, written: Sequence[Path], kept: Sequence[Path]) -> Iterator[str]:
    yield f"Wrote {plural(len(written), 'file')}."
    for path in kept:
        yield f"Kept your {path}, which differs from the kit's."
        yield from (f"    It lacks: {line}" for line in _lacking(path, draft.files[path]))
    yield from (f"Kept your {path}. It must contain what the patch below adds." for path in draft.edited)
    yield from draft.notes
    texts = {
        path: draft.files[path].decode(errors="replace") for path in written if path.parts[0] != "charts"
    }
    for pattern, meaning in _PLACEHOLDERS.items():
        found = {path: match[0] for path, text in texts.items() if (match := re.search(pattern, text))}
        if found:
            files = ", ".join(map(str, found)) if len(found) < 5 else plural(len(found), "file")
            yield f"Replace {next(iter(found.values()))} with {meaning}, in {files}."
    if "unreleased" in texts.get(argo.OPERATOR_VALUES, ""):
        yield f"Set the operator's image with `pinwatch bump {argo.OPERATOR_VALUES} IMAGE`."


def _lacking(path: Path, wanted: bytes) -> list[str]:
    """Of the files that tie a worker to its pipeline and to Argo CD. Images are bump's to write."""
    if path.parts[0] not in (".github", "manifests") or path.suffix != ".yaml":
        return []
    present = {line.strip() for line in read_text(path).splitlines()}
    lines = [line for line in wanted.decode().splitlines() if line.strip() not in present]
    return [line for line in lines if not re.match(r"\s*(#|$)|.*(unreleased|example\.com|sha256:0)", line)]


def present_workers() -> Iterator[str]:
    """The chart gives a worker a name of its own, and runs stay pinned to the name that they began under."""
    kind = r"^kind: *.?(Temporal)?WorkerDeployment\W*$"
    with contextlib.suppress(GitError):  # It also fails if nothing matches.
        files = git(ROOT, "grep", "-lE", kind, "--", "*.yaml", "*.yml", f":!charts/{WORKER_CHART}").split(
            "\n"
        )
        yield (
            f"There is a WorkerDeployment in {', '.join(files)}. If the kit replaces it, keep its Kubernetes "
            "namespace, and its name with temporal.workerDeploymentNames, or its open runs are stranded."
        )


def edits(draft: Draft, written: Sequence[Path]) -> Iterator[str]:
    if draft.edited:
        yield draft.patch()
    yield from draft.commands
    with contextlib.suppress(GitError):  # It also fails if git ignores none of them.
        yield shell("git", "add", "--force", *git(ROOT, "check-ignore", "--", *map(str, written)).split("\n"))


def needs_corpus(project: Project) -> bool:
    return bool(project.histories and not (project.histories / INDEX).exists())


def first_corpus(project: Project, image: Image) -> Iterator[str]:
    name = project.image or project.name
    if not project.image:
        yield shell(_engine(), "build", "--tag", name, *image.build_options(project), str(image.context))
    if project.histories:
        code = [*code_options(project, image), "--image", name]
        if needs_corpus(project):
            yield shell("pinwatch", "capture", "--into", str(project.histories), *code)
        yield shell("pinwatch", "replay", str(project.histories), *code)


def _engine() -> str:
    try:
        return find_engine().name
    except PinwatchError:
        return "docker"
