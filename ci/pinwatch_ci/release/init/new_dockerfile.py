"""Write the Dockerfile of a Python worker that has none."""

import importlib.metadata
import re
from pathlib import Path

from pinwatch_ci.release.init import library
from pinwatch_ci.release.init.draft import Draft, from_template, read_text
from pinwatch_ci.release.init.home import Home
from pinwatch_ci.release.init.image import Image
from pinwatch_ci.release.init.imports import imported_sources
from pinwatch_ci.release.init.project import ROOT, Project
from pinwatch_ci.release.init.python_project import OTHER_MANAGERS, REQUIREMENTS, UV, PythonProject
from pinwatch_core.text import shell
from pinwatch_worker.errors import PinwatchError

_PIP, _UV = "/opt/installer/bin/pip --python /opt/venv install --no-cache-dir", "/opt/installer/bin/uv"

_NEWEST_PYTHON = 15  # For a project that names none.


def write_dockerfile(draft: Draft, project: Project, home: Home, path: Path) -> Image:
    python = PythonProject.find(project.folder)
    if python.kind in OTHER_MANAGERS:
        raise PinwatchError(
            f"init writes no Dockerfile that follows {python.listing}. Write your own, and run this again"
        )
    sources = imported_sources(project.folder, project.modules, project.entrypoint if project.command else ())
    wanted = library.missing(draft, python, home) if project.app else None
    inputs, also = python.inputs(), ""
    if not python.listing:
        python = _new_requirements(draft, project.folder, wanted)
        inputs.append(project.folder / REQUIREMENTS)
    elif not library.depend_on(draft, python, wanted):
        also = f" \\\n && {_PIP} {shell(str(wanted))}"
    if (vendor := python.folder / "vendor") in (file.parent for file in draft.files):
        inputs = [vendor, *(each for each in inputs if each.parent != vendor)]
    context = (
        project.folder if all(each.is_relative_to(project.folder) for each in (*inputs, *sources)) else ROOT
    )

    def copied(each: Path) -> tuple[str, str]:
        return str(each.relative_to(context)), str("/source" / each.relative_to(context))

    code = dict.fromkeys(
        (str(each.relative_to(context)), each.name)
        if each.is_dir()
        else (str(each.relative_to(context).with_name("*.py")), "./")  # A lone module brings its neighbours.
        for each in sources
    )
    lists = "".join(read_text(each) for each in inputs if each.suffix in (".txt", ".toml", ".lock"))
    text = from_template(
        "Dockerfile",
        python=f"3.{max(python.python or _NEWEST_PYTHON, library.OLDEST_PYTHON)}",
        install_git=library.INSTALL_GIT if re.search(r"git\+|\bgit = ", f"{lists} {wanted}") else "",
        inputs=map(copied, inputs),
        workdir=copied(python.base)[1],
        install=_install(python, lists) + also,
        package=python.is_package and copied(python.folder),
        sources=code,
        entrypoint=project.entrypoint,
    )
    draft.add(path, text)
    whole = [python.folder] if python.is_package else []
    return Image(
        path, context, [*(copied(each)[0] for each in (*whole, *inputs)), *(each for each, _ in code)]
    )


def _new_requirements(draft: Draft, folder: Path, library: str | None) -> PythonProject:
    pins = [f"temporalio=={importlib.metadata.version('temporalio')}", *filter(None, [library])]
    draft.add(listing := folder / REQUIREMENTS, "".join(f"{pin}\n" for pin in pins))
    draft.notes.append(f"Add your worker's other dependencies to {listing}, pinned.")
    return PythonProject(folder, listing)


def _install(python: PythonProject, lists: str) -> str:
    if python.kind == UV:
        member = "" if python.base == python.folder else f" --package {python.name}"
        return f"{_UV} sync --frozen --no-dev --no-editable --no-install-project{member}"
    # pip would leave an editable dependency behind in this stage.
    if python.kind == REQUIREMENTS and not re.search(r"^(-e|--editable)", lists, re.MULTILINE):
        return f"{_PIP} -r {REQUIREMENTS}"
    return f"{_UV} pip install --no-editable -r {python.kind}"
