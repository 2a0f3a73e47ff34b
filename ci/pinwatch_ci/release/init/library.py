"""Make the worker library, and a Temporal SDK that is new enough, dependencies of a team's project."""

import base64
import hashlib
import importlib.metadata
import io
import re
import zipfile
from pathlib import Path

import pinwatch_worker
from pinwatch_ci.release.init.draft import Draft, read_text
from pinwatch_ci.release.init.home import Home
from pinwatch_ci.release.init.python_project import (
    OTHER_MANAGERS,
    PYPROJECT,
    REQUIREMENTS,
    UV,
    PythonProject,
    read_toml,
)
from pinwatch_ci.sources import kit
from pinwatch_core.lenient import mappings
from pinwatch_core.text import shell
from pinwatch_worker.replay.protocol import OLDEST_SDK

OLDEST_PYTHON = 11
PACKAGE = Path(pinwatch_worker.__file__).parent
INSTALL_GIT = "RUN apt-get update && apt-get install --yes --no-install-recommends git"
_LIBRARY = re.compile(r"pinwatch[-_]worker")
_SDK_LINE = re.compile(r"""(?:^|["'])temporalio(?:\[.*?\])? *(?P<versions>(?:[<>=!~]=? *[\d.*]+(?:, *)?)*)""")


def sdk_requirement() -> str:
    return next(
        each for each in importlib.metadata.requires("pinwatch") or () if each.startswith("temporalio")
    )


def wheel_name() -> str:
    return f"pinwatch_worker-{kit.version()}-py3-none-any.whl"


def missing(draft: Draft, python: PythonProject, home: Home) -> str | None:
    """The requirement that the project has yet to list. A copy is added where one is needed."""
    listing = python.listing if python.listing and python.kind == REQUIREMENTS else python.folder / PYPROJECT
    listed = re.sub(r"(^|\s)#.*", "", read_text(listing))
    if not _LIBRARY.search(listed):
        return home.requirement or _add_wheel(draft, python)
    if wheel_name() in listed:
        _add_wheel(draft, python)
    return None


def _add_wheel(draft: Draft, python: PythonProject) -> str:
    """The installed library as one file, the same bytes each time. Returns its path from the project."""
    name = f"pinwatch_worker-{kit.version()}"
    files = {
        path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes()
        for path in sorted(PACKAGE.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    files[f"{name}.dist-info/METADATA"] = (
        f"Metadata-Version: 2.1\nName: pinwatch-worker\nVersion: {kit.version()}\nLicense: MIT\n"
        f"Requires-Python: >=3.{OLDEST_PYTHON}\nRequires-Dist: {sdk_requirement()}\n"
    ).encode()
    files[f"{name}.dist-info/WHEEL"] = b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    rows = [f"{path},sha256={_checksum(content)},{len(content)}\n" for path, content in files.items()]
    files[f"{name}.dist-info/RECORD"] = "".join([*rows, f"{name}.dist-info/RECORD,,\n"]).encode()
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as wheel:
        for path, content in files.items():
            wheel.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)
    draft.files[python.folder / "vendor" / wheel_name()] = archive.getvalue()
    return f"./vendor/{wheel_name()}"


def _checksum(content: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")


def depend_on(draft: Draft, python: PythonProject, library: str | None) -> bool:
    """False if the project's list cannot take the library, so that the Dockerfile must install it."""
    oldest = int(re.findall(r">=1\.(\d+)", sdk_requirement())[0]) if library else OLDEST_SDK[1]
    listing, folder = python.listing, str(python.folder)
    if library:
        _raise_python(draft, python)
    if not listing:
        return not library
    if python.kind == UV:
        locked = (
            each for each in mappings(read_toml(listing), "package") if each.get("name") == "temporalio"
        )
        is_old = any(_too_old(f"=={each.get('version')}", oldest) for each in locked)
        wanted = [*([sdk_requirement()] if is_old else []), *filter(None, [library])]
        where = [] if folder == "." else ["--directory", folder]
        draft.commands += [shell("uv", "add", "--no-sync", *where, *wanted)] if wanted else []
        return True
    if manager := OTHER_MANAGERS.get(listing.name):
        verb = ["install"] if manager == "pipenv" else ["add"]
        command = shell(manager, *verb, sdk_requirement(), library or "")
        draft.commands += [command if folder == "." else f"(cd {folder} && {command})"] if library else []
        return True
    text = read_text(listing)
    if "--hash" in text:
        return not library
    for number, line in enumerate(text.split("\n")):
        if (sdk := _SDK_LINE.search(line)) and _too_old(sdk["versions"], oldest):
            draft.replace(listing, number, sdk["versions"], f"=={importlib.metadata.version('temporalio')}")
    if library and python.kind == REQUIREMENTS:
        draft.insert(listing, None, library)
    elif library:
        opening = _line_of(text, r"dependencies *= *\[", table="project")
        if opening is None or library.startswith(
            "."
        ):  # A pyproject.toml cannot name a file by a relative path.
            return False
        draft.replace(listing, opening, "[", f'["{library}",')
    return True


def _too_old(versions: str, oldest: int) -> bool:
    """Whether these specifiers rule out SDK 1.`oldest` and all after it."""
    limits = re.findall(r"(==|<=|<|~=) *1\.(\d+)(\.\d)?", versions)
    return any(int(minor) < oldest + (sign == "<") for sign, minor, patch in limits if sign != "~=" or patch)


def _raise_python(draft: Draft, python: PythonProject) -> None:
    file = python.folder / PYPROJECT
    for path, number in (
        (file, _line_of(read_text(file), "requires-python", table="project")),
        (python.version_file, 0 if python.version_file.is_file() else None),
    ):
        if number is not None:
            old = re.search(r"(?<![<!\d])(?<![<!]=)3\.(\d+)(\.\d+)?", read_text(path).split("\n")[number])
            if old and int(old[1]) < OLDEST_PYTHON:
                draft.replace(path, number, old[0], f"3.{OLDEST_PYTHON}")


def _line_of(toml: str, pattern: str, *, table: str) -> int | None:
    current = ""
    for number, line in enumerate(toml.split("\n")):
        if heading := re.match(r"\[+([^\]]+)\]", line):
            current = heading[1].strip()
        elif current == table and re.match(pattern, line.strip()):
            return number
    return None
