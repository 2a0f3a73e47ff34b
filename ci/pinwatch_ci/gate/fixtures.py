"""A fixture stays as it was captured, and leaves only by retirement: against the index, and against git."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from pinwatch_ci.corpus.checks import FIXTURE_EDITED, FIXTURE_REDACTED_AGAIN, FIXTURE_REMOVED
from pinwatch_ci.corpus.histories import Files
from pinwatch_ci.corpus.index import INDEX, Corpus, NotAnIndex
from pinwatch_ci.gate.base import NO_BASE, Base, read_base
from pinwatch_ci.git import GitError
from pinwatch_core.findings import Finding, Unknown
lazy from pinwatch_ci.corpus.lineage import same_run


@dataclass
class Guarded:
    """Each corpus that some of the files belong to, with its base. Naming part of one spares no rule."""

    corpora: list[tuple[Corpus, Base | None]] = field(default_factory=list)
    unknown: list[Unknown] = field(default_factory=list)

    @classmethod
    def of(cls, files: Files, revision: str | None) -> Guarded:
        guarded, corpora = cls(), files.corpora
        indexed = {corpus.folder.resolve() for corpus in corpora}
        # Deleting the index must not switch its rules off.
        near = {place: None for top in files.folders for place in (top.resolve(), top.resolve().parent)}
        for corpus in (*corpora, *(Corpus(place) for place in near if place not in indexed)):
            try:
                base = read_base(corpus.folder, revision, corpus.fixtures.keys())
            except GitError as error:
                if corpus.fixtures or (revision and not guarded.unknown):
                    cause = f"cannot tell whether histories were edited or removed: {error}. Or give the "
                    cause += (
                        f"commit to compare with as --base REVISION, or --base {NO_BASE} for no comparison"
                    )
                    guarded.unknown.append(Unknown(str(corpus.folder), cause))
                base = None
            except NotAnIndex:
                base = None
            if base or corpus.folder.resolve() in indexed:
                guarded.corpora.append((corpus, base))
        return guarded

    def findings(self, checksums: Mapping[str, str]) -> Iterator[Finding]:
        """`checksums` has each file that was read, by its real path."""
        for corpus, base in self.corpora:
            yield from _broken(corpus, base, checksums)


def _broken(corpus: Corpus, base: Base | None, checksums: Mapping[str, str]) -> Iterator[Finding]:
    earlier, at_base = base.fixtures if base else {}, f"the index at {base and base.name}"
    redacted_again = 0
    for name in sorted({*corpus.fixtures, *earlier}):
        now, then, file = corpus.fixtures.get(name), earlier.get(name), corpus.folder / name
        if (now or earlier[name]).is_retired:
            continue
        actual = checksums.get(os.path.realpath(file)) or (now and file.is_file() and now.sha256)
        if now is None:
            yield FIXTURE_REMOVED.found(f"It is in {at_base}, but no longer in {INDEX}.", file=str(file))
        elif not actual:
            yield FIXTURE_REMOVED.found(f"It is in {INDEX}, but the file is gone.", file=str(file))
        elif actual != now.sha256:
            yield FIXTURE_EDITED.found(f"It does not match its checksum in {INDEX}.", file=str(file))
        elif base and then and actual != then.sha256:
            if then.sha256 in now.replaces and _is_same_run(base, name, file):
                redacted_again += 1
            else:
                yield FIXTURE_EDITED.found(f"It does not match its checksum in {at_base}.", file=str(file))
    if base and redacted_again:
        message = f"{redacted_again:,} of its histories were redacted again since {base.name}."
        yield FIXTURE_REDACTED_AGAIN.found(message, file=str(corpus.index))


def _is_same_run(base: Base, name: str, file: Path) -> bool:
    return same_run(base.read(name), file.read_bytes())
