"""Tell from a file's text whether it may have to do with a worker, before anything is rendered."""

import re
from collections.abc import Iterable
from pathlib import Path

from pinwatch_ci.yaml_tree import BadFile, read_bytes

# An object of the controller's, or values for a chart from elsewhere that renders one.
WORKER = re.compile(
    rb"temporal\.io/v1|kind: *\W?(Temporal)?WorkerDeployment|temporalNamespace|versioned-worker"
)
OBJECT = re.compile(rb"temporal\.io/v1")
APPLICATION = re.compile(rb"kind\W*: *\W?Application(Set)?\b")
CHARTS = re.compile(rb"helmCharts:")
TEMPLATE = "it is a template, which pinwatch cannot read. Render it, and give the output"
# What Jinja, Helm, envsubst or Flux would fill in, where the file is valid YAML even so.
_PLACEHOLDER = re.compile(r"\{\{.*?\}\}|\$\{.*?\}|\$[A-Z_]{2,}\w*")
_COMMENT = re.compile(rb"(?m)^[ \t]*#.*")


def placeholder_in(value: object) -> str:
    found = _PLACEHOLDER.search(value) if isinstance(value, str) else None
    return found[0] if found else ""


def text_shows(content: bytes, sign: re.Pattern[bytes]) -> bool:
    narrow = content.replace(b"\0", b"")  # So that UTF-16 is searched too.
    return bool(sign.search(narrow) and sign.search(_COMMENT.sub(b"", narrow)))


def files_show(files: Iterable[Path], sign: re.Pattern[bytes]) -> bool:
    """A packed chart, or a file that cannot be read, may hold anything. Notes for people do not count."""
    try:
        readable = (file for file in files if file.suffix not in (".md", ".txt") and file.is_file())
        return any(file.suffix == ".tgz" or text_shows(read_bytes(file), sign) for file in readable)
    except BadFile:
        return True
