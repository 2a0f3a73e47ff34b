"""Render Helm charts and kustomizations with the real programs."""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pinwatch_ci.sources.documents import Document, objects_in
from pinwatch_ci.yaml_tree import BadFile, parse, read_bytes
from pinwatch_core.lenient import mapping, mappings

KUSTOMIZATION_NAMES = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_DEADLINE_SECONDS = 120
_HELM_SOURCE = re.compile(rb"^---\n# Source: [^/\n]+/(.+)\n", re.MULTILINE)
# Most releases are the same on both sides of a plan, and are rendered once.
_HELM_OUTPUTS: dict[bytes, bytes] = {}

FindProgram = Callable[[str], Path]


@dataclass(frozen=True, kw_only=True)
class HelmRelease:
    folder: Path
    scope: str
    name: str = "release"
    namespace: str = ""
    value_files: Sequence[Path] = ()
    inline_values: bytes = b""
    flags: Sequence[str] = ()
    application: Path | None = None

    def inputs(self) -> list[Path]:
        return [*_files_under(self.folder), *self.value_files, *filter(None, [self.application])]

    def render(self, program: FindProgram) -> list[Document]:
        command = [program("helm"), "template", f"--name-template={self.name}", self.folder.absolute()]
        command += [f"--namespace={self.namespace or 'default'}", *self.flags]
        # The quotes keep a comma in a file's name from being read as a separator.
        command += ['--values="{}"'.format(str(path).replace('"', '""')) for path in self.value_files]
        if (key := self._fingerprint()) not in _HELM_OUTPUTS:
            _HELM_OUTPUTS[key] = run_program([*command, "--values=-"], self.inline_values)
        _, *parts = _HELM_SOURCE.split(_HELM_OUTPUTS[key])
        inputs = [*filter(None, [self.application]), *reversed(self.value_files), self.folder / "values.yaml"]
        return [
            Document(body, self.folder / os.fsdecode(template), self.scope, inputs, self.namespace)
            for template, text in zip(parts[::2], parts[1::2], strict=True)
            for body in objects_in(parse(text))
        ]

    def _fingerprint(self) -> bytes:
        """Of all that Helm reads, wherever it lies."""
        chart = _files_under(self.folder)
        names = [str(file.relative_to(self.folder)) for file in chart]
        digest = hashlib.sha256(
            repr((self.name, self.namespace, self.flags, self.inline_values, names)).encode()
        )
        for file in (*chart, *self.value_files):
            digest.update(hashlib.sha256(read_bytes(file)).digest() if file.is_file() else os.fsencode(file))
        return digest.digest()


@dataclass(frozen=True)
class Kustomization:
    file: Path
    scope: str
    namespace: str = ""  # For objects that name none.
    overrides: str = ""  # An Application's changes, as the JSON of a kustomization to put on top.
    application: Path | None = None

    @property
    def folder(self) -> Path:
        return self.file.parent

    def inputs(self) -> list[Path]:
        """The local files that it is built from: bases before what patches them, and itself last."""
        found: dict[Path, None] = {}
        _gather(self.file, found, set())
        return list(found)

    def render(self, program: FindProgram) -> list[Document]:
        inputs = self.inputs()
        command: list[Any] = [program("kustomize"), "build", "--load-restrictor=LoadRestrictionsNone"]
        with contextlib.ExitStack() as cleanup:
            folder = self.folder.absolute()
            for file in inputs:
                if file.name in KUSTOMIZATION_NAMES and _settings(file).get("helmCharts"):
                    command += ["--enable-helm", f"--helm-command={program('helm')}"]
                    if not (home := _chart_home(file)).exists():  # Kustomize would leave its downloads there.
                        cleanup.callback(shutil.rmtree, home, ignore_errors=True)
            if self.overrides:
                top = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="pinwatch-"))).resolve()
                overlay = json.loads(self.overrides)
                parts = [
                    os.path.relpath(folder.resolve() / name, top) for name in overlay.get("components", ())
                ]
                overlay |= {"resources": [os.path.relpath(folder.resolve(), top)], "components": parts}
                (top / KUSTOMIZATION_NAMES[0]).write_text(json.dumps(overlay))
                folder = top
            output = run_program([*command, folder])
        inputs = [*filter(None, [self.application if self.overrides else None]), *inputs]
        return [
            Document(body, self.file, self.scope, inputs, self.namespace)
            for body in objects_in(parse(output))
        ]


def _files_under(folder: Path) -> list[Path]:
    return sorted(
        Path(inner, name) for inner, _, names in os.walk(folder, followlinks=True) for name in names
    )


def _settings(file: Path) -> Mapping[str, Any]:
    try:
        return mapping(next(iter(parse(read_bytes(file))), None))
    except BadFile:
        return {}  # Kustomize will say what is wrong with it.


def _chart_home(file: Path) -> Path:
    return file.parent / str(mapping(_settings(file), "helmGlobals").get("chartHome") or "charts")


def _gather(file: Path, found: dict[Path, None], entered: set[Path]) -> None:
    entered.add(file.resolve())
    settings, names = _settings(file), []
    for key in ("bases", "resources", "components", "patchesStrategicMerge", "patches", "patchesJson6902"):
        entries = settings.get(key)
        names += (
            [e.get("path") if isinstance(e, dict) else e for e in entries]
            if isinstance(entries, list)
            else []
        )
    for chart in mappings(settings, "helmCharts"):
        more = chart.get("additionalValuesFiles")
        names += [chart.get("valuesFile"), *(more if isinstance(more, list) else ())]
        found |= dict.fromkeys(
            _files_under(Path(os.path.normpath(_chart_home(file) / str(chart.get("name")))))
        )
    for name in names:
        if not isinstance(name, str) or "\n" in name:
            continue
        path = Path(os.path.normpath(file.parent / name))
        if path.is_file():
            found[path] = None
        for inner in (path / usual for usual in KUSTOMIZATION_NAMES):
            if inner.is_file() and inner.resolve() not in entered:
                _gather(inner, found, entered)
    found[file] = None


def run_program(command: Sequence[Any], stdin: bytes = b"", *, failure: str = "cannot render it") -> bytes:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=_DEADLINE_SECONDS)
    except FileNotFoundError as error:
        raise BadFile(f"{name} is not installed") from error
    except subprocess.TimeoutExpired as error:
        raise BadFile(f"{name} did not finish in {_DEADLINE_SECONDS} s") from error
    if done.returncode:
        words = done.stderr.decode(errors="replace").partition("Use --debug")[0].split()
        raise BadFile(f"{name} {failure}: {' '.join(words).removeprefix('Error: ')}")
    return done.stdout
