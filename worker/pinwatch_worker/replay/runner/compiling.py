"""Compile each piece of source once.

Every run gets a new sandbox, which runs the team's modules again from the top. That stays so. Only the
translation of the same text into the same bytecode is spared, and bytecode cannot be changed by running it.
"""

from __future__ import annotations

import dataclasses
import functools
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from pinwatch_worker.replay import sdk


@functools.lru_cache(maxsize=4096)
def _compiled(source: str) -> CodeType:
    return compile(source, "<string>", "exec", dont_inherit=True)


def _execute(source: str, *namespaces: Any) -> None:
    exec(_compiled(source), *namespaces)


def compile_once() -> None:
    """Call this once the code is imported, so that only what sandboxes import again is kept."""
    sdk.replace_sandbox_exec(_execute)
    vars(dataclasses)["exec"] = _execute  # It writes the methods of each class as source.
    read = SourceFileLoader.get_code
    modules: dict[str, CodeType | None] = {}

    def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
        if type(loader) is not SourceFileLoader:  # A subclass may rewrite the source.
            return read(loader, name)
        if loader.path not in modules:
            modules[loader.path] = read(loader, name)
        return modules[loader.path]

    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
