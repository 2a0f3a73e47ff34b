"""Render Helm charts and kustomizations with the real programs."""

from __future__ import annotations

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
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

    def render(self, program: FindProgram) -> list[Document]:
        command = [program("helm"), "template", f"--name-template={self.name}", self.folder.absolute()]
        command += [f"--namespace={self.namespace or 'default'}", *self.flags]
        # The quotes keep a comma in a file's name from being read as a separator.
        command += ['--values="{}"'.format(str(path).replace('"', '""')) for path in self.value_files]
        if (key := self._fingerprint()) not in _HELM_OUTPUTS:
            _HELM_OUTPUTS[key] = _run([*command, "--values=-"], self.inline_values)
        _, *parts = _HELM_SOURCE.split(_HELM_OUTPUTS[key])
        inputs = [*filter(None, [self.application]), *reversed(self.value_files), self.folder / "values.yaml"]
        return [
            Document(body, self.folder / os.fsdecode(template), self.scope, inputs, self.namespace)
            for template, text in zip(parts[::2], parts[1::2], strict=True)
            for body in objects_in(parse(text))
        ]

    def _fingerprint(self) -> bytes:
        """Of all that Helm reads, wherever it lies."""
        walked = os.walk(self.folder, followlinks=True)
        chart = sorted(Path(folder, name) for folder, _, names in walked for name in names)
        names = [str(file.relative_to(self.folder)) for file in chart]
        digest = hashlib.sha256(
            repr((self.name, self.namespace, self.flags, self.inline_values, names)).encode()
        )
        for file in (*chart, *self.value_files):
            digest.update(hashlib.sha256(read_bytes(file)).digest() if file.is_file() else os.fsencode(file))
        return digest.digest()


def sources_of(application: Document) -> list[Mapping[str, Any]]:
    return mappings(application.at("spec"), "sources") or [application.at("spec", "source")]


def application_scope(application: Document) -> str:
    return f"Application {application.name}"


def releases_of(application: Document) -> Iterator[HelmRelease]:
    """The charts of this repository that an Argo CD Application deploys, with its values."""
    for source in sources_of(application):
        path = source.get("path")
        if not isinstance(path, str) or str(source.get("repoURL")).startswith("oci://"):
            continue
        ancestors = application.file.absolute().parents
        root = next((folder for folder in ancestors if (folder / path / "Chart.yaml").is_file()), None)
        if root is None:
            continue
        root = Path(os.path.relpath(root)) if not application.file.is_absolute() else root
        helm = mapping(source, "helm")
        listed = helm.get("valueFiles")
        files = [_value_file(root, path, str(name)) for name in (listed if isinstance(listed, list) else [])]
        values = (
            json.dumps(helm["valuesObject"]) if helm.get("valuesObject") else str(helm.get("values") or "")
        )
        yield HelmRelease(
            folder=root / path,
            scope=application_scope(application),
            name=str(helm.get("releaseName") or application.name),
            namespace=str(application.at("spec", "destination").get("namespace") or ""),
            value_files=[file for file in files if file.exists() or not helm.get("ignoreMissingValueFiles")],
            inline_values=values.encode(),
            flags=[_set_flag(parameter) for parameter in mappings(helm, "parameters")],
            application=application.file,
        )


def _value_file(root: Path, chart: str, name: str) -> Path:
    # Both /file and $reference/file start at a repository's root.
    path = root / name.partition("/")[2] if name.startswith(("/", "$")) else root / chart / name
    return Path(os.path.normpath(path))


def _set_flag(parameter: Mapping[str, Any]) -> str:
    value = str(parameter.get("value", ""))
    if not value.startswith("{"):  # Argo CD takes a comma as text, except in a {list}.
        value = re.sub(r"(?<!\\),", r"\\,", value)
    return f"--set{'-string' if parameter.get('forceString') else ''}={parameter.get('name')}={value}"


@dataclass(frozen=True)
class Kustomization:
    file: Path
    scope: str

    @property
    def folder(self) -> Path:
        return self.file.parent

    def inputs(self) -> list[Path]:
        """The local files that it is built from: bases before what patches them, and itself last."""
        found: dict[Path, None] = {}
        _gather(self.file, found, set())
        return list(found)

    def render(self, program: FindProgram) -> list[Document]:
        output, inputs = _run([program("kustomize"), "build", self.folder.absolute()]), self.inputs()
        return [Document(body, self.file, self.scope, inputs) for body in objects_in(parse(output))]


def _gather(file: Path, found: dict[Path, None], entered: set[Path]) -> None:
    entered.add(file.resolve())
    try:
        settings = mapping(next(iter(parse(read_bytes(file))), None))
    except BadFile:
        settings = {}  # Kustomize will say what is wrong with it.
    for key in ("bases", "resources", "components", "patchesStrategicMerge", "patches", "patchesJson6902"):
        entries = settings.get(key)
        for entry in entries if isinstance(entries, list) else []:
            name = entry.get("path") if isinstance(entry, dict) else entry
            if not isinstance(name, str) or "\n" in name:
                continue
            path = Path(os.path.normpath(file.parent / name))
            if path.is_file():
                found[path] = None
            for inner in (path / usual for usual in KUSTOMIZATION_NAMES):
                if inner.is_file() and inner.resolve() not in entered:
                    _gather(inner, found, entered)
    found[file] = None


def _run(command: Sequence[Any], stdin: bytes = b"") -> bytes:
    name = Path(command[0]).name
    try:
        done = subprocess.run(command, input=stdin, capture_output=True, timeout=_DEADLINE_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise BadFile(f"{name} did not finish in {_DEADLINE_SECONDS} s") from error
    if done.returncode:
        words = done.stderr.decode(errors="replace").partition("Use --debug")[0].split()
        raise BadFile(f"{name} cannot render it: {' '.join(words).removeprefix('Error: ')}")
    return done.stdout
