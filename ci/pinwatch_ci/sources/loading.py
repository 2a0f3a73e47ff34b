"""From paths to the objects that would be applied. What cannot be read is listed, and the rest goes on."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from pinwatch_ci.git import checkout
from pinwatch_ci.sources.documents import Document, Manifests, objects_in
from pinwatch_ci.sources.renderers import (
    KUSTOMIZATION_NAMES,
    FindProgram,
    HelmRelease,
    Kustomization,
    releases_of,
)
from pinwatch_ci.yaml_tree import BadFile, parse, read_bytes
from pinwatch_core.findings import Unknown

Unit = TypeVar("Unit", HelmRelease, Kustomization)

_SUFFIXES = (".yaml", ".yml", ".json")
_TEMPORAL = b"temporal.io/v1"
_NOT_OURS = ("node_modules", "__pycache__", "site-packages")
# Most files are the same on both sides of a plan. Nothing changes a parsed object, so the sides can share it.
_parse_once = functools.cache(parse)


@dataclass(frozen=True)
class Loader:
    program: FindProgram
    chart: Path | None = None  # With a chart, the paths are its values files.
    values: Sequence[Path] = ()  # For every chart that no Application deploys.

    def load(self, paths: Sequence[Path]) -> Manifests:
        manifests = Manifests()
        if self.chart:
            release = HelmRelease(folder=self.chart, scope="chart", value_files=[*self.values, *paths])
            self._render([release], manifests)
            return manifests
        found = {
            file.absolute(): (file, f"{folder}/")
            for path in paths
            for file, folder in _files(path, manifests.unknown, several=len(paths) > 1)
        }
        charts = {file.parent: scope for file, scope in found.values() if file.name == "Chart.yaml"}
        overlays = [Kustomization(*entry) for entry in found.values() if entry[0].name in KUSTOMIZATION_NAMES]
        covered = self._render_overlays(overlays, manifests)
        for absolute, (file, scope) in found.items():
            if absolute not in covered and file.name not in ("Chart.yaml", *KUSTOMIZATION_NAMES):
                _read(file, scope, manifests, named=file in paths)
        releases = [release for found in manifests.having("Application") for release in releases_of(found)]
        deployed = {release.folder.resolve() for release in releases}
        releases += [
            HelmRelease(folder=folder, scope=scope, value_files=self.values)
            for folder, scope in charts.items()
            if folder.resolve() not in deployed
        ]
        rendered = self._render(releases, manifests)
        busy = {document.scope for document in manifests.documents if document.is_temporal}
        manifests.idle_charts = [
            release.folder
            for release in rendered
            if not release.application and release.scope not in busy and _chart_mentions(release, _TEMPORAL)
        ]
        return manifests

    def load_since(self, revision: str, path: Path) -> tuple[Manifests, Manifests]:
        """`path` at a git revision, and now. It may be new, or gone, but not both."""
        with checkout(revision, path) as then:
            earlier = Loader(
                self.program, self.chart and then(self.chart), [then(file) for file in self.values]
            )
            old = earlier.load([then(path)]) if then(path).exists() else None
        return old or Manifests(), Manifests() if old and not path.exists() else self.load([path])

    def _render_overlays(self, overlays: Sequence[Kustomization], manifests: Manifests) -> set[Path]:
        """A base is never applied alone, so only the outermost are built. Returns the files they cover."""
        inputs = {overlay: [file.absolute() for file in overlay.inputs()] for overlay in overlays}
        bases = {file for files in inputs.values() for file in files[:-1]}
        outermost = [overlay for overlay in overlays if overlay.file.absolute() not in bases]
        return {file for overlay in self._render(outermost, manifests) for file in inputs[overlay]}

    def _render(self, units: Sequence[Unit], manifests: Manifests) -> list[Unit]:
        def attempt(unit: Unit) -> list[Document] | BadFile:
            try:
                return unit.render(self.program)
            except BadFile as error:
                return error

        rendered = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for unit, result in zip(units, pool.map(attempt, units), strict=True):
                if not isinstance(result, BadFile):
                    manifests.documents += result
                    rendered.append(unit)
                elif (
                    self.chart
                    or isinstance(unit, Kustomization)
                    or _chart_mentions(unit, _TEMPORAL, b"dependencies:")
                ):
                    manifests.unknown.append(Unknown(str(unit.folder), str(result)))
        return rendered


def _files(path: Path, unknown: list[Unknown], *, several: bool) -> Iterator[tuple[Path, str]]:
    """Each file with its scope. A chart counts as its Chart.yaml alone."""
    if not path.is_dir():
        yield path, str(path.parent) if several else "."
        return

    def refused(error: OSError) -> None:
        unknown.append(Unknown(error.filename, str(error.strerror)))

    for folder, folders, names in os.walk(path, onerror=refused):
        scope = folder if several else os.path.relpath(folder, path)
        if "Chart.yaml" in names:
            folders[:], names = [], ["Chart.yaml"]
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_OURS)
        for name in sorted(names):
            if name.lower().endswith(_SUFFIXES) or name in KUSTOMIZATION_NAMES:
                yield Path(folder, name), scope


def _read(file: Path, scope: str, manifests: Manifests, *, named: bool) -> None:
    """A file that was only come across, and has nothing to do with Temporal, may be as broken as it likes."""
    content = None
    try:
        content = read_bytes(file)
        if named or _mentions(content, b"apiVersion"):
            manifests.documents += [Document(body, file, scope) for body in objects_in(_parse_once(content))]
    except BadFile as error:
        if named or content is None or _mentions(content, _TEMPORAL, b"argoproj.io/v1"):
            manifests.unknown.append(Unknown(str(file), str(error)))


def _mentions(content: bytes, *words: bytes) -> bool:
    narrow = content.replace(b"\0", b"")  # So that UTF-16 is searched too.
    return any(word in narrow for word in words)


def _chart_mentions(release: HelmRelease, *words: bytes) -> bool:
    return any(_mentions(file.read_bytes(), *words) for file in release.folder.rglob("*") if file.is_file())
