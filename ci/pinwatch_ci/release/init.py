"""Give another repository the release kit.

The kit is this repository's own charts, manifests and workflows, which `templates/kit` links to, with the
renewal worker's names replaced. So what a team gets is what the tests and the drills have run.
"""

from __future__ import annotations

import importlib.metadata
import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import jinja2

import pinwatch_worker
from pinwatch_ci.sources.image_reference import ImageReference
from pinwatch_worker.errors import PinwatchError

_KIT = Path(__file__).parents[1] / "templates" / "kit"
_STAGES = ("staging", "production")
_TAKEN_NAMES = ("argocd", "controller", "operator", "temporal")
_NOT_BUILT_FROM = ("manifests/**", "charts/**", "histories/**", ".github/**", "renovate.json", "**.md")
_MODULE = r"[A-Za-z_]\w*(\.[A-Za-z_]\w*)*"
_WORD = r"[\w@%+=:,./~#-]+"  # Safe as it stands in YAML and in a shell.
EXAMPLE_GIT_URL = "https://git.example.com/your-org/your-repository.git"
EXAMPLE_PINWATCH = "git+https://git.example.com/your-org/pinwatch.git"


@dataclass(frozen=True, kw_only=True)
class Project:
    name: str
    repository: str
    address: str
    git_url: str
    pinwatch: str
    app: str | None = None
    workflows: tuple[str, ...] = ()
    command: str | None = None
    gate: str | None = None

    def __post_init__(self) -> None:
        demands = [
            (self.name, r"[a-z]([-a-z0-9]{0,22}[a-z0-9])?", "a name of up to 24 of a-z, 0-9 and dashes"),
            (self.address, r"[a-zA-Z0-9.-]+:[0-9]+", "a host:port"),
            (self.git_url, _WORD, "a git URL"),
            (self.pinwatch, _WORD, "a URL or path that pip can install"),
            *((module, _MODULE, "a module") for module in self.workflows),
            *([(self.app, _MODULE + r":\w+", "MODULE:ATTR")] if self.app else []),
        ]
        for value, pattern, wanted in demands:
            if not re.fullmatch(pattern, value, re.ASCII):
                raise PinwatchError(f"{value!r} is not {wanted}")
        if self.name in _TAKEN_NAMES:
            raise PinwatchError(f"manifests/{self.name} is part of the kit; choose another name")
        if ImageReference.parse(self.repository).tag or not ImageReference(self.repository, "v1").well_formed:
            raise PinwatchError(
                f"{self.repository!r} is not an image repository, such as registry.example.com/shop"
            )

    @property
    def code(self) -> str:
        """The options that name it. An unmodified worker has none."""
        return f"--app {self.app}" if self.app else " ".join(f"--workflows {name}" for name in self.workflows)


def installed_from() -> str:
    """Where CI can get this same pinwatch, if it came from git. By its bare name, pip could find anything."""
    origin = json.loads(importlib.metadata.distribution("pinwatch").read_text("direct_url.json") or "{}")
    if "vcs_info" in origin and not origin["url"].startswith("file:"):
        return f"git+{origin['url']}@{origin['vcs_info']['commit_id']}"
    return EXAMPLE_PINWATCH


def write_kit(project: Project, root: Path) -> tuple[list[str], list[str]]:
    """Returns the files written, and those kept because they exist with other contents."""
    written, kept = [], []
    for name, content in dict(_files(project, root)).items():
        path = root / name
        if not (path.exists() or path.is_symlink()):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content, encoding="utf-8")
            written.append(name)
        elif not path.is_file() or path.read_bytes() != content.encode():
            kept.append(name)
    return written, kept


def _files(project: Project, root: Path) -> Iterator[tuple[str, str]]:
    if not (project.code or (root / "Dockerfile").is_file()):
        raise PinwatchError(
            f"there is no Dockerfile in {root.absolute()}. Run this beside the worker's own, or name Python "
            "code with --app or --workflows"
        )
    sources = list(dict.fromkeys(_source_of(module, root) for module in _modules(project)))
    yield from _tree(_KIT / "charts", "charts")
    yield "renovate.json", (_KIT / "renovate.json").read_text(encoding="utf-8")
    for name, text in _tree(_KIT / "manifests", "manifests"):
        if not name.startswith("manifests/renewal/"):
            text = text.replace("renewal", project.name).replace(EXAMPLE_GIT_URL, project.git_url)
            yield name.replace("renewal", project.name), text
    built_from = [f"{source}/**" if (root / source).is_dir() else source for source, _ in sources]
    built_from += ["vendor/**", "Dockerfile", "requirements.txt"]
    if not project.code:  # Its Dockerfile may copy anything, but a release's own commit must start no other.
        built_from = ["**", *(f"!{path}" for path in _NOT_BUILT_FROM)]
    settings = {
        "  PINWATCH": project.pinwatch,
        "  REPOSITORY": project.repository,
        "  CONTEXT": ".",
        "  CODE": project.code or '""',
        "  VALUES": f"manifests/{project.name}",
        "    paths": json.dumps(built_from),
    }
    for name, text in _tree(_KIT / "workflows", ".github/workflows"):
        if not name.endswith("/test.yaml"):
            yield name, "".join(_set(line, settings) for line in text.splitlines(keepends=True))
    if project.app:
        yield from _tree(Path(pinwatch_worker.__file__).parent, "vendor/pinwatch_worker")

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("pinwatch_ci", "templates/init"),
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    run = ["python", "-m", "pinwatch_worker", "run", project.app]
    facts = vars(project) | {"sources": sources, "entrypoint": _words(project.command) or run}
    if project.code:
        yield "requirements.txt", f"temporalio=={importlib.metadata.version('temporalio')}\n"
        yield "Dockerfile", templates.get_template("Dockerfile.j2").render(facts)
    yield (
        ".github/workflows/replay.yaml",
        templates.get_template("replay.yaml.j2").render(facts, code=project.code),
    )
    yield f"manifests/{project.name}/values.yaml", templates.get_template("values.yaml.j2").render(facts)
    for stage in _STAGES:
        text = templates.get_template("stage.yaml.j2").render(facts, stage=stage)
        yield f"manifests/{project.name}/{stage}.yaml", text


def _words(command: str | None) -> list[str]:
    try:
        return shlex.split(command or "")
    except ValueError as error:
        raise PinwatchError(f"--command: {error}") from error


def _modules(project: Project) -> tuple[str, ...]:
    return (project.app.partition(":")[0],) if project.app else project.workflows


def _source_of(module: str, root: Path) -> tuple[str, str]:
    """What to copy into the image for a module, and where to. A lone module brings its neighbours."""
    top = module.partition(".")[0]
    for folder in ("", "src/"):
        if (root / folder / top).is_dir():
            return folder + top, top
        if (root / folder / f"{top}.py").is_file():
            return f"{folder}*.py", "./"
    raise PinwatchError(
        f"there is no {top} in {root.absolute()} or its src folder. Run this in the worker's repository"
    )


def _tree(folder: Path, prefix: str) -> Iterator[tuple[str, str]]:
    if not folder.is_dir():
        raise PinwatchError(
            f"this installation lacks {folder}. Install pinwatch from a checkout with symbolic links"
        )
    for path in sorted(folder.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            yield f"{prefix}/{path.relative_to(folder).as_posix()}", path.read_text(encoding="utf-8")


def _set(line: str, settings: dict[str, str]) -> str:
    key = line.partition(":")[0]
    return f"{key}: {settings[key]}\n" if key in settings else line
