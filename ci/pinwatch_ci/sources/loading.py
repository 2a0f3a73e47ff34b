"""From paths to the objects that would be applied. What cannot be read is listed, and the rest goes on.

Plain files are read. A chart or a kustomization is rendered only if its files show a sign of a worker, or
name something that a worker reads and that has not been found. So the rest of a repository cannot matter.
"""

import dataclasses
import functools
import os
import re
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pinwatch_ci.git import checkout
from pinwatch_ci.sources import signs
from pinwatch_ci.sources.application_sets import applications_of, unread_placeholder
from pinwatch_ci.sources.applications import FOLLOWED_OVERRIDES, fetches_worker_chart, sources_of, units_of
from pinwatch_ci.sources.documents import Document, Manifests, objects_in
from pinwatch_ci.sources.moves import add_moves_across
from pinwatch_ci.sources.renderers import KUSTOMIZATION_NAMES, FindProgram, HelmRelease, Kustomization
from pinwatch_ci.yaml_tree import BadFile, parse, read_bytes
from pinwatch_core.findings import Unknown
from pinwatch_core.lenient import mapping
from pinwatch_core.pod_template import config_references

Unit = HelmRelease | Kustomization

_SUFFIXES = (".yaml", ".yml", ".json")
_TEMPLATE_SUFFIXES = (".j2", ".jinja", ".jinja2", ".tpl", ".tmpl", ".gotmpl", ".template", ".jsonnet", ".cue")
_NOT_OURS = ("node_modules", "__pycache__", "site-packages")
_OBJECT = re.compile(b"apiVersion")
# Most files are the same on both sides of a plan. Nothing changes a parsed object, so the sides can share it.
_parse_once = functools.cache(parse)


@dataclasses.dataclass(frozen=True)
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
        overlays = [Kustomization(*entry) for entry in found.values() if entry[0].name in KUSTOMIZATION_NAMES]
        covered = {file.absolute() for overlay in overlays for file in overlay.inputs()[:-1]}
        for absolute, (file, scope) in found.items():
            if absolute not in covered and file.name not in ("Chart.yaml", *KUSTOMIZATION_NAMES):
                _read(file, scope, manifests, named=file in paths)
        # A base is never applied alone, so only the outermost kustomizations are built.
        loose = self._read_applications([o for o in overlays if o.file.absolute() not in covered], manifests)
        manifests.documents += [
            each for generator in manifests.having("ApplicationSet") for each in applications_of(generator)
        ]
        units = [
            unit
            for each in manifests.having("Application")
            for unit in _readable_units(each, manifests, self.program)
        ]
        deployed = {unit.folder.resolve() for unit in units}
        loose += [
            HelmRelease(folder=file.parent, scope=scope, value_files=self.values)
            for absolute, (file, scope) in found.items()
            if file.name == "Chart.yaml" and absolute not in covered
        ]
        units += [unit for unit in loose if unit.folder.resolve() not in deployed]
        self._render_what_matters(units, manifests, paths)
        return manifests

    def load_since(self, revision: str, path: Path) -> tuple[Manifests, Manifests]:
        """`path` at a git revision, and now. It may be new, or gone, but not both."""
        with checkout(revision, path) as (root, then):
            earlier = Loader(
                self.program, self.chart and then(self.chart), [then(file) for file in self.values]
            )
            old = earlier.load([then(path)]) if then(path).exists() else None
            sides = old or Manifests(), Manifests() if old and not path.exists() else self.load([path])
            if not self.chart and path.resolve() != root:
                add_moves_across(sides, lambda: (earlier.load([then(root)]), self.load([root])))
        return sides

    def _read_applications(self, overlays: Sequence[Unit], manifests: Manifests) -> list[Unit]:
        """Those in kustomizations come first, since they say how all else is rendered. Returns the rest."""
        carrying = [each for each in overlays if signs.files_show(each.inputs(), signs.APPLICATION)]
        # One that also installs a chart, as Argo CD's own often does, would need the network for nothing.
        with_charts = [each for each in carrying if signs.files_show(each.inputs(), signs.CHARTS)]
        for overlay in with_charts:
            for file in overlay.inputs():
                _read(file, overlay.scope, written := Manifests(), named=False)
                manifests.documents += (*written.having("Application"), *written.having("ApplicationSet"))
        rendered = [each for each in carrying if each not in with_charts]
        self._render(rendered, manifests)
        return [each for each in overlays if each not in rendered]

    def _render_what_matters(
        self, units: Sequence[Unit], manifests: Manifests, given: Sequence[Path]
    ) -> None:
        named = {path.resolve() for path in given}
        matters = [
            unit.folder.resolve() in named or signs.files_show(_own_inputs(unit), signs.WORKER)
            for unit in units
        ]
        rendered = self._render([unit for unit, does in zip(units, matters, strict=True) if does], manifests)
        busy = {document.scope for document in manifests.documents if document.is_temporal}
        manifests.idle_charts = [
            unit.folder
            for unit in rendered
            if isinstance(unit, HelmRelease)
            and not (unit.application or unit.scope in busy)
            and signs.files_show(unit.folder.glob("templates/**/*"), signs.WORKER)
        ]
        if wanted := _not_found(manifests):
            sign = re.compile(
                rb"name\W*: *\W?(%s)(?![\w.-])" % b"|".join(re.escape(name.encode()) for name in wanted)
            )
            others = [unit for unit, does in zip(units, matters, strict=True) if not does]
            self._render([unit for unit in others if signs.files_show(_own_inputs(unit), sign)], manifests)

    def _render(self, units: Sequence[Unit], manifests: Manifests) -> list[Unit]:
        def attempt(unit: Unit) -> list[Document] | BadFile:
            try:
                return unit.render(self.program)
            except BadFile as error:
                return error

        rendered = []
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for unit, result in zip(units, pool.map(attempt, units), strict=True):
                if isinstance(result, BadFile):
                    manifests.unknown.append(Unknown(str(unit.folder), str(result)))
                else:
                    manifests.documents += result
                    rendered.append(unit)
        return rendered


def _own_inputs(unit: Unit) -> list[Path]:
    """An Application's file may hold many others, so only its inline values speak for it."""
    return [
        file for file in unit.inputs() if file != unit.application or getattr(unit, "inline_values", None)
    ]


def _readable_units(application: Document, manifests: Manifests, program: FindProgram) -> list[Unit]:
    """An Application that cannot be followed is reported if it may deploy a worker."""
    sources, subject = sources_of(application), f"{application.file}: Application {application.name}"
    try:
        units = list(units_of(application, program))
    except BadFile as error:
        manifests.unknown.append(Unknown(subject, str(error)))
        return []
    if any(fetches_worker_chart(application, source) for source in sources):
        manifests.fetching.add(application)
    overrides = {key for source in sources for key in mapping(source, "kustomize")}
    followed = [application.name, application.at("spec", "destination").get("namespace")]
    followed += [source.get(key) for source in sources for key in ("path", "helm", "kustomize")]
    if placeholder := unread_placeholder(followed):
        cause = f"pinwatch cannot tell what {placeholder} stands for"
    elif others := sorted(overrides - {*FOLLOWED_OVERRIDES, "version"}):
        cause = f"pinwatch does not apply its Kustomize setting {others[0]}"
    else:
        return units
    if any(signs.files_show(_own_inputs(unit), signs.WORKER) for unit in units):
        manifests.unknown.append(Unknown(subject, f"{cause}. Render it, and give the output"))
    return []


def _not_found(manifests: Manifests) -> set[str]:
    """The names of ConfigMaps and Secrets that a worker reads."""
    declared = manifests.declared()
    return {
        reference.name
        for worker in manifests.having("WorkerDeployment")
        for spec in (worker.at("spec", "template"), worker.at("spec", "deployment", "template"))
        for reference in config_references(spec)
        if reference.name and (reference.kind, reference.name) not in declared
    }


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
            file = Path(folder, name)
            if name.lower().endswith(_SUFFIXES) or name in KUSTOMIZATION_NAMES:
                yield file, scope
            elif name.lower().endswith(_TEMPLATE_SUFFIXES) and signs.files_show([file], signs.OBJECT):
                unknown.append(Unknown(str(file), signs.TEMPLATE))


def _read(file: Path, scope: str, manifests: Manifests, *, named: bool) -> None:
    """A file that was only come across, and has nothing to do with Temporal, may be as broken as it likes."""
    content = None
    try:
        content = read_bytes(file)
        if named or signs.text_shows(content, _OBJECT):
            manifests.documents += [Document(body, file, scope) for body in objects_in(_parse_once(content))]
    except BadFile as error:
        if (
            named
            or content is None
            or any(signs.text_shows(content, s) for s in (signs.OBJECT, signs.APPLICATION))
        ):
            is_template = content is not None and re.search(rb"\{\{|\{%", content)
            manifests.unknown.append(
                Unknown(str(file), f"{signs.TEMPLATE} ({error})" if is_template else str(error))
            )
