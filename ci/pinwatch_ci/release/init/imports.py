"""Which of a repository's Python packages and modules a worker needs in its image."""

import re
from collections.abc import Iterable
from pathlib import Path

from pinwatch_ci.release.init.python_project import PYPROJECT
from pinwatch_worker.errors import PinwatchError

_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+(\w+)|import[ \t]+([\w., ]+))", re.MULTILINE)


def imported_sources(folder: Path, modules: Iterable[str], command: Iterable[str]) -> list[Path]:
    """The top-level packages and modules that these import, directly or not."""
    found = []
    for top in dict.fromkeys(module.partition(".")[0] for module in modules):
        if not (source := _source_of(folder, top, named=True)):
            raise PinwatchError(
                f"there is no {top} in {folder.absolute()} or its src folder. Give the worker's "
                "folder with --context"
            )
        found.append(source)
    tops = (re.split(r"[./]", word.removeprefix("./"))[0] for word in command)
    found += filter(None, (_source_of(folder, top) for top in tops if top.isidentifier()))
    seen: set[str] = set()
    for source in found:
        files = source.rglob("*.py") if source.is_dir() else [source]
        lines = (line for file in files for line in _IMPORT.findall(file.read_text(errors="replace")))
        tops = (top for one, many in lines for top in re.findall(r"(?:^|, *)(\w+)", one or many))
        seen |= (new := set(tops) - seen)
        found += [each for top in sorted(new) if (each := _source_of(folder, top)) and each not in found]
    return list(dict.fromkeys(found))


def _source_of(worker: Path, top: str, *, named: bool = False) -> Path | None:
    for base in (worker, worker / "src", *worker.parents):
        folder = base / top
        # Outside the project, a folder may only happen to have the name of a dependency.
        sign = "**/*.py" if named or base.is_relative_to(worker) else "__init__.py"
        if folder.is_dir() and not (folder / PYPROJECT).exists() and any(folder.glob(sign)):
            return folder
        if (base / f"{top}.py").is_file():
            return base / f"{top}.py"
    return None
