"""Find histories, in files or on a server, and hand each to some work."""

import dataclasses
import functools
import hashlib
import os
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

lazy from temporalio.client import Client
lazy from temporalio.service import RPCError

from pinwatch_ci.corpus.index import INDEX, Corpus, Fixture, NotAnIndex
from pinwatch_core.findings import Unknown
from pinwatch_core.progress import Progress
from pinwatch_worker.concurrency import for_each
from pinwatch_worker.errors import PinwatchError
from pinwatch_worker.replay.pool import Pool
from pinwatch_worker.replay.protocol import MAX_HISTORY_BYTES, TOO_LARGE, Job, Problem, Result
from pinwatch_worker.replay.seeds import Again
lazy from pinwatch_core.visibility import DOWNLOADS_AT_ONCE, RUNNING, literal, matching_runs
lazy from pinwatch_worker.connection import connect
lazy from pinwatch_worker.replay.download import download
lazy from pinwatch_worker.runtime import quiet_runtime

EXPORT_READER = "pinwatch_ci.corpus.exports.loader:load_history"
_SUFFIXES = (".json", ".jsonl")
_LONG_BYTES = 2**20


@dataclass(frozen=True)
class History:
    name: str  # A file's path, or a run.
    job: Job
    again: Again  # Reads it anew, so that nobody need keep `data`.
    data: bytes = b""
    fixture: Fixture | None = None
    unreadable: str = ""

    async def on(self, pool: Pool, **changes: Any) -> Result:
        if self.unreadable:
            return Result("unreadable", [Problem(self.unreadable)])
        return await pool.run(dataclasses.replace(self.job, **changes), self.data)


Work = Callable[[History], Awaitable[None]]


@dataclass
class Files:
    """The history files under some paths, each with its entry in the nearest index above it."""

    namespace: str = ""
    found: dict[str, Fixture | None] = field(default_factory=dict)
    whole: list[Corpus] = field(default_factory=list)  # Corpora that lie wholly under the paths.
    folders: list[Path] = field(default_factory=list)
    _corpora: dict[Path, Corpus | None] = field(default_factory=dict)
    _piped: dict[str, bytes] = field(default_factory=dict)  # What can be read only once.

    @classmethod
    def under(cls, paths: Sequence[Path], namespace: str | None = None) -> Files:
        files, seen = cls(namespace or ""), set()
        for path in paths:
            if not path.exists():
                raise PinwatchError(f"{path} does not exist")
            if not (path.is_dir() or path.is_file()):
                files._piped[str(path)] = _bounded(path)
            for file in files._walk(path) if path.is_dir() else [path]:
                if (real := os.path.realpath(file)) not in seen:
                    seen.add(real)
                    files._add(file)
        return files

    def _walk(self, top: Path) -> Iterator[Path]:
        def refuse(error: OSError) -> None:
            raise error

        self.folders.append(top)
        entered = {top.resolve()}  # Links may lead in a circle.
        for folder, children, names in os.walk(top, onerror=refuse, followlinks=True):
            # Real folders come first, so that a history is named by its own path and not by a link's.
            visible = [Path(folder, child) for child in children if not child.startswith(".")]
            children.clear()
            for child in sorted(visible, key=lambda child: (child.is_symlink(), child)):
                if (real := child.resolve()) not in entered:
                    entered.add(real)
                    children.append(child.name)
            if INDEX in names and (corpus := self.corpus_of(Path(folder))) and corpus not in self.whole:
                self.whole.append(corpus)
            for name in sorted(names):
                if name.lower().endswith(_SUFFIXES) and not name.startswith("."):
                    yield Path(folder, name)

    @property
    def usual_namespace(self) -> str:
        named = Counter(fixture.namespace for fixture in self.found.values() if fixture and fixture.namespace)
        return named.most_common(1)[0][0] if named else self.namespace

    @property
    def corpora(self) -> list[Corpus]:
        """All that have a file under the paths, or hold one of them."""
        for folder in self.folders:
            self.corpus_of(folder)
        return [corpus for corpus in self._corpora.values() if corpus]

    def corpus_of(self, folder: Path) -> Corpus | None:
        """The index is beside a history or one folder above it."""
        for place in (folder, Path(os.path.normpath(folder / ".."))):
            key = place.resolve()
            if key not in self._corpora:
                try:
                    self._corpora[key] = Corpus.load(place) if (place / INDEX).is_file() else None
                except NotAnIndex:
                    if place == folder:
                        raise
                    return None
            if self._corpora[key]:
                return self._corpora[key]
        return None

    def _add(self, file: Path) -> None:
        corpus = self.corpus_of(file.parent)
        fixture = (
            corpus.fixtures.get(Path(os.path.relpath(file, corpus.folder)).as_posix()) if corpus else None
        )
        if not (fixture and fixture.is_retired):
            self.found[str(file)] = fixture

    def _read(self, name: str) -> History:
        fixture, path = self.found[name], Path(name)
        job = Job(
            workflow_id=(fixture and fixture.workflow_id) or path.stem,
            namespace=(fixture and fixture.namespace) or self.namespace,
            reader=EXPORT_READER,
        )
        history = History(name, job, functools.partial(self._again, name), fixture=fixture)
        if _size(name) > MAX_HISTORY_BYTES:
            return dataclasses.replace(history, unreadable=TOO_LARGE)
        try:
            if name not in self._piped and path.exists() and not path.is_file():
                return dataclasses.replace(history, unreadable="it is not a regular file")
            data = self._piped[name] if name in self._piped else path.read_bytes()
        except OSError as error:
            return dataclasses.replace(history, unreadable=f"cannot read it: {error.strerror}")
        return dataclasses.replace(history, data=data)

    async def _again(self, name: str, pool: Pool, until: int) -> Result:
        return await self._read(name).on(pool, until=until)

    async def each(self, work: Work, pool: Pool, doing: str) -> list[Unknown]:
        """Long histories go first, so that no runner is left alone with one. The rest go in a fixed shuffle,
        so that a few alike in a row are not taken for code that hangs on all of them.
        """

        async def one(name: str) -> None:
            await work(self._read(name))
            progress.advance()

        order = sorted(
            self.found, key=lambda n: (-(_size(n) // _LONG_BYTES), hashlib.sha256(os.fsencode(n)).digest())
        )
        with Progress(doing, len(order)) as progress:
            await for_each(order, one, at_once=2 * pool.size)
        return []


def _bounded(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(MAX_HISTORY_BYTES + 1)


def _size(name: str) -> int:
    try:
        return Path(name).stat().st_size
    except OSError:
        return 0


@dataclass(frozen=True)
class LiveRuns:
    """The runs that match a visibility query. Their histories are held in memory only."""

    client: Client
    query: str = ""  # Without one, the runs of the code's workflow types.
    open_only: bool = False
    limit: int | None = None
    private: bool = True  # Name a run by its random id alone: a workflow id is often personal.

    @classmethod
    async def connect(
        cls, address: str | None, namespace: str | None, profile: str | None, **fields: Any
    ) -> LiveRuns:
        return cls(await connect(address, namespace, profile, runtime=quiet_runtime()), **fields)

    def _not_downloaded(self, error: RPCError) -> str:
        """The server's message names the workflow id."""
        return f"cannot download its history: {error.status.name if self.private else error.message}"

    async def _full_query(self, pool: Pool) -> str:
        own_types = "" if pool.dynamic else f"WorkflowType IN ({', '.join(map(literal, pool.types))})"
        if pool.unmodified and not self.query.strip():
            await pool.sources()
            queues = (poll["queue"] for poll in pool.polls if poll["kind"] == "workflow")
            own_types = f"TaskQueue IN ({', '.join(map(literal, queues))})"
        query = self.query.strip() or own_types
        return (f"{RUNNING} AND ({query})" if query else RUNNING) if self.open_only else query

    async def each(self, work: Work, pool: Pool, doing: str) -> list[Unknown]:
        unknown: list[Unknown] = []

        async def again(run: tuple[str, str], pool: Pool, until: int) -> Result:
            try:
                data = await download(self.client, *run)
            except RPCError as error:
                return Result("unknown", [Problem(self._not_downloaded(error))])
            return await pool.run(Job(run[0], self.client.namespace, until=until), data)

        async def one(run: tuple[str, str]) -> None:
            name = f"run {run[1]}" if self.private else f"{run[0]} (run {run[1]})"
            try:
                data = await download(self.client, *run)
            except RPCError as error:
                unknown.append(Unknown(name, self._not_downloaded(error)))
            else:
                await work(
                    History(name, Job(run[0], self.client.namespace), functools.partial(again, run), data)
                )
            progress.advance()

        with Progress(doing) as progress:
            runs = matching_runs(self.client, await self._full_query(pool), self.limit)
            await for_each(runs, one, at_once=max(DOWNLOADS_AT_ONCE, 2 * pool.size))
        return unknown
