"""Give a runner its own source over standard input, so that it needs no mount and no writable disk.

The candidate may have any version of pinwatch installed, or none. So the modules arrive under another
top-level name, with their imports of each other rewritten to match.
"""

from __future__ import annotations

import functools
import re
from importlib import resources
from pathlib import Path

from pinwatch_worker.replay.protocol import OLDEST_SDK, SENT

# Its argument is the hash seed. A container engine need not pass on the variable, so it is set from inside.
BOOTSTRAP = f"""
import gc, importlib.util, json, os, sys
if os.environ.get("PYTHONHASHSEED") != sys.argv[1]:
    os.environ["PYTHONHASHSEED"] = sys.argv[1]
    os.execv(sys.executable, [sys.executable, *sys.orig_argv[1:]])
gc.disable()  # Importing makes many objects and hardly any garbage.
settings = json.loads(sys.stdin.buffer.readline())
if settings["core"] is not None and hasattr(os, "sched_setaffinity"):
    cores = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {{cores[settings["core"] % len(cores)]}})
class Sent:
    def find_spec(self, name, path=None, target=None):
        if name in settings["modules"]:
            return importlib.util.spec_from_loader(name, self, is_package=True)
    def create_module(self, spec): pass
    def exec_module(self, module):
        exec(compile(settings["modules"][module.__name__], "<%s>" % module.__name__, "exec"), vars(module))
sys.meta_path.insert(0, Sent())
sys.path[:] = [entry for entry in sys.path if entry]
import temporalio
if tuple(map(int, temporalio.__version__.split(".")[:2])) < {OLDEST_SDK}:
    sys.exit("it has temporalio %s, but replay needs %d.%d" % (temporalio.__version__, *{OLDEST_SDK}))
from {SENT}.pinwatch_worker.replay.runner.serve import main
main(settings)
"""
_OWN_IMPORT = re.compile(r"^( *from )(?=pinwatch_)", re.MULTILINE)


@functools.cache
def sources(packages: tuple[str, ...]) -> dict[str, str]:
    """The text of each module of this package and of `packages`, by the name that it has in a runner."""
    modules: dict[str, str] = {}
    for package in (str(__package__), *packages):
        folder, parts = Path(str(resources.files(package))), [SENT, *package.split(".")]
        modules |= {".".join(parts[:depth]): "" for depth in range(1, len(parts))}
        for file in folder.rglob("*.py"):
            name = ".".join([*parts, *file.relative_to(folder).with_suffix("").parts])
            modules[name.removesuffix(".__init__")] = _OWN_IMPORT.sub(rf"\1{SENT}.", file.read_text("utf-8"))
    return modules
