"""What a team's own Dockerfile needs, so that its image can be replayed and can run in the chart's pods."""

import json
import posixpath
import re
from pathlib import Path

from pinwatch_ci.release.init import library
from pinwatch_ci.release.init.dockerfile import Dockerfile, Instruction, is_ignored
from pinwatch_ci.release.init.draft import Draft, read_text
from pinwatch_ci.release.init.home import Home
from pinwatch_ci.release.init.image import Image
from pinwatch_ci.release.init.project import Project
from pinwatch_ci.release.init.python_project import REQUIREMENTS, UV, PythonProject
from pinwatch_core.text import shell

_POD_USER = "65532"
_ANY_INSTALL = r"\b(pip3?|poetry|pdm|pipenv) .*\b(install|sync|wheel)\b|\buv (sync|export)"
_PYTHON_VERSION = re.compile(r"(?i)\s*(?:(?:FROM|ARG) .*python:?|ARG \w*PYTHON\w*=\W?)(3\.(\d+)(\.\d+)?)")


def adopt_dockerfile(draft: Draft, project: Project, home: Home, path: Path) -> Image:
    dockerfile = Dockerfile.read(path, project.build_args)
    image = Image(path, _context_of(dockerfile, project.folder), dockerfile.sources)
    if (copy := "vendor/pinwatch_worker") in dockerfile.sources:  # As 0.1.0 wrote it.
        draft.add_tree(library.PACKAGE, copy)
    elif project.modules:
        _prepare_python(draft, project, home, dockerfile, image)
    user = (dockerfile.last("USER") or Instruction("USER", "root", 0, 0)).text.partition(":")[0]
    if user.isdecimal() and user not in ("0", _POD_USER):
        image.user = int(user)
    elif user not in (_POD_USER, "nonroot"):  # So that publish starts it as the user that pods have.
        draft.insert(path, None, f"USER {_POD_USER}:{_POD_USER}")
    start = [word for name in ("ENTRYPOINT", "CMD") if (each := dockerfile.last(name)) for word in each.words]
    if project.app and not {"pinwatch_worker", project.app} <= {*start}:
        start = project.entrypoint
        draft.insert(
            path, None, f"ENTRYPOINT {json.dumps(start)}", *(["CMD []"] if dockerfile.last("CMD") else [])
        )
    elif project.command and project.entrypoint != start:
        start = image.command = project.entrypoint
    if start[:2] == ["uv", "run"] and "UV_NO_CACHE" not in read_text(path):  # A pod's files are read-only.
        draft.insert(path, None, "ENV UV_NO_SYNC=1 UV_NO_CACHE=1")
    return image


def _context_of(dockerfile: Dockerfile, folder: Path) -> Path:
    """A monorepo's Dockerfiles are often built from the root, or from a folder between."""

    def missing(context: Path) -> list[str]:
        plain = (each for each in dockerfile.sources if each != "." and not re.search(r"[$*?\[]", each))
        return [each for each in plain if not (context / each).exists()]

    return min((folder, *folder.parents), key=lambda context: len(missing(context)))


def _prepare_python(draft: Draft, project: Project, home: Home, dockerfile: Dockerfile, image: Image) -> None:
    text = read_text(dockerfile.path)
    for number, line in enumerate(text.split("\n")):
        if (old := _PYTHON_VERSION.match(line)) and int(old[2]) < library.OLDEST_PYTHON:
            draft.replace(dockerfile.path, number, old[1], f"3.{library.OLDEST_PYTHON}")
    python = PythonProject.find(project.folder, text, image.context)
    install = dockerfile.first_run(_install_of(python)) or dockerfile.first_run(_ANY_INSTALL)
    installs_it = dockerfile.first_run("pinwatch[-_]worker")
    wanted = library.missing(draft, python, home) if project.app and not installs_it else None
    if not library.depend_on(draft, python, wanted):
        pip = f"RUN python3 -m pip install --no-cache-dir {shell(str(wanted))}"
        draft.insert(dockerfile.path, install and install.end, pip)
    if wanted and wanted.startswith("."):
        _copy_wheel(draft, dockerfile, image, python, install)
    elif wanted and "git+" in wanted:
        _install_git(draft, dockerfile, install)
    if install and "uv sync" in install.text:
        _activate_environment(draft, dockerfile, install)


def _install_of(python: PythonProject) -> str:
    """The pattern of the command that installs the project's list."""
    if python.kind == UV:
        return r"\buv (sync|export)"
    if python.listing and python.kind == REQUIREMENTS:
        return rf"(-r|--requirement)[ =]*\S*{re.escape(python.listing.name)}"
    return r"\b(poetry|pdm|pipenv) (install|sync|export)|\buv sync|pip3? install (.* )?\.(\s|$|\[)"


def _copy_wheel(
    draft: Draft, dockerfile: Dockerfile, image: Image, python: PythonProject, install: Instruction | None
) -> None:
    vendor = (python.folder / "vendor").relative_to(image.context)
    target = (python.folder / "vendor").relative_to(python.base)
    copies_all = any(
        each.word == "COPY" and each.words == [".", "."] for each in dockerfile.leading_to(install)
    )
    if not (copies_all and vendor == target):
        draft.insert(dockerfile.path, install and install.line, f"COPY {vendor} {target}", first=True)
        image.sources = [*image.sources, str(vendor)]
    if is_ignored(f"{vendor}/{library.wheel_name()}", read_text(image.dockerignore)):
        draft.insert(image.dockerignore, None, f"!{vendor}/*.whl")


def _install_git(draft: Draft, dockerfile: Dockerfile, install: Instruction | None) -> None:
    base, *others = dockerfile.leading_to(install)
    if re.search("slim|alpine", base.text) and not any(re.search(r"\bgit\b", each.text) for each in others):
        line = "RUN apk add --no-cache git" if "alpine" in base.text else library.INSTALL_GIT
        draft.insert(dockerfile.path, base.end, line, first=True)


def _activate_environment(draft: Draft, dockerfile: Dockerfile, install: Instruction) -> None:
    """Replay runs the image's `python3`, which must be that of the environment that uv has made."""
    final = dockerfile.leading_to()
    if any(each.word == "ENV" and re.search(r"(?i)\bPATH[= ]\S*env\S*/bin", each.text) for each in final):
        return
    chosen = re.search(r"UV_PROJECT_ENVIRONMENT[= ][\"']?([\w./-]+)", read_text(dockerfile.path))
    environment = posixpath.join(dockerfile.workdir(install), chosen[1] if chosen else ".venv")
    for each in final if install not in final else ():
        *sources, target = each.words or [""]
        source = posixpath.normpath(posixpath.join("/", *sources[:1]))
        if each.word == "COPY" and "--from=" in each.text and f"{environment}/".startswith(f"{source}/"):
            environment = posixpath.join(
                dockerfile.workdir(each), target, posixpath.relpath(environment, source)
            )
            break
    if not environment.startswith("/usr"):
        draft.insert(dockerfile.path, None, f"ENV PATH={posixpath.normpath(environment)}/bin:$PATH")
