"""How a worker's image is built, and which of the repository's files enter it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pinwatch_ci.release.init.dockerfile import covers, is_ignored
from pinwatch_ci.release.init.draft import Draft, read_text
from pinwatch_ci.release.init.project import ROOT, Project
from pinwatch_worker.errors import PinwatchError

# A release's own commits must start no other, so these may not enter an image.
_RELEASE_FILES = (
    ".github",
    "manifests/argocd",
    "manifests/*/production.yaml",
    "manifests/*/staging.yaml",
    "manifests/*/values.yaml",
)


@dataclass
class Image:
    dockerfile: Path
    context: Path
    sources: Sequence[str]  # What the Dockerfile copies, from the context.
    command: Sequence[str] = ()  # What pods run in place of its entry point.
    user: int | None = None  # Its own, if pods are to keep that.

    @property
    def dockerignore(self) -> Path:
        own = self.dockerfile.with_name(f"{self.dockerfile.name}.dockerignore")
        return own if own.is_file() else self.context / ".dockerignore"

    def build_options(self, project: Project) -> list[str]:
        """The same for a container engine and for publish."""
        file = [] if self.dockerfile == self.context / "Dockerfile" else ["--file", str(self.dockerfile)]
        return [*file, *(word for argument in project.build_args for word in ("--build-arg", argument))]

    def paths(self, project: Project) -> list[str]:
        """GitHub's patterns for all that can change the image: the worker's folder, and what is copied."""
        patterns = [str(project.folder / "**")]
        for source in (self.context / each for each in self.sources):
            # GitHub has no ?, and a variable may stand for anything.
            known, is_cut, _ = re.sub(r"[$?\[]", "\0", str(source)).partition("\0")
            if not source.is_relative_to(project.folder):
                patterns += [f"{known}**"] if is_cut else [] if source.is_dir() else [known]
                patterns += [] if is_cut or source.is_file() else [str(source / "**")]
        patterns += [
            str(each)
            for each in (self.dockerfile, self.dockerignore)
            if not each.is_relative_to(project.folder)
        ]
        patterns = ["**"] if "**" in patterns else list(dict.fromkeys(patterns))
        return [
            *patterns,
            *(f"!{each}" if each.endswith(".yaml") else f"!{each}/**" for each in self._left_out(project)),
        ]

    def keep_out(self, draft: Draft, project: Project) -> None:
        """What starts no release must not enter the image."""
        entering, ignored = [], read_text(self.dockerignore)
        for path in (str(Path(each).relative_to(self.context)) for each in self._left_out(project)):
            example = path.replace("*", "name") if path.endswith(".yaml") else f"{path}/index.yaml"
            if any(covers(source, example) for source in self.sources) and not is_ignored(example, ignored):
                entering.append(path)
        if entering and self.dockerignore.is_file():
            draft.insert(self.dockerignore, None, *entering)
        elif entering:
            draft.add(self.dockerignore, "\n".join(["# A change to these starts no release.", *entering, ""]))

    def _left_out(self, project: Project) -> list[str]:
        takes_all = ROOT in (
            project.folder,
            *(self.context / re.sub(r"^[$*].*", "", each) for each in self.sources),
        )
        return [
            *(_RELEASE_FILES if takes_all else ()),
            *([str(project.histories)] if project.histories else []),
        ]


def find_dockerfile(folder: Path) -> Path:
    usual = [folder / name for name in ("Dockerfile", "Containerfile") if (folder / name).is_file()][:1]
    named = [
        path for path in sorted(folder.iterdir()) if re.search(r"(^|\.)dockerfile(\.|$)", path.name.lower())
    ]
    for_workers = [path for path in named if "worker" in path.name.lower() and path.suffix != ".dockerignore"]
    if len(found := usual + for_workers) > 1:
        raise PinwatchError(
            f"{' and '.join(map(str, found))} could each build the worker. Choose with --file"
        )
    return found[0] if found else folder / "Dockerfile"
