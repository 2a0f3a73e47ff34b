"""Where a team's repository gets pinwatch's parts: the command, the charts, the pipelines and the library.

Each is referred to by version where it can be, and copied into the repository where it cannot.
"""

import re
from dataclasses import dataclass
from urllib.parse import urlsplit

from pinwatch_ci.sources import kit
from pinwatch_worker.errors import PinwatchError

COPY = "copy"
PIPELINES = ".github/workflows/pinwatch.yaml"
WORD = r"[\w@%+=:,./~#-]+"  # Safe as it stands in YAML and in a shell.


@dataclass(frozen=True)
class Home:
    pip: str  # What CI installs.
    url: str | None  # Its git repository, unless it comes as a file or from an index.
    revision: str
    charts: str | None = None  # A registry, COPY, or None for the git repository.
    library: str | None = None  # A requirement, or COPY.

    @classmethod
    def of(cls, pip: str | None, charts: str | None, library: str | None) -> Home:
        pip = pip or "git+{}@{}".format(*kit.installed_from() or (kit.EXAMPLE_HOME, f"v{kit.version()}"))
        if not re.fullmatch(WORD, pip, re.ASCII):
            raise PinwatchError(f"{pip!r} is not a URL or path that pip can install")
        if charts not in (None, COPY) and not re.fullmatch(r"oci://[\w.:/-]+", str(charts), re.ASCII):
            raise PinwatchError(f"--charts is {charts!r}, and neither oci://HOST/PATH nor {COPY}")
        if library not in (None, COPY) and not re.fullmatch(r"pinwatch[-_]worker[ -!#-&(-~]*", str(library)):
            raise PinwatchError(
                f"--library is {library!r}, and neither a requirement of pinwatch-worker nor {COPY}"
            )
        in_git = re.fullmatch(r"git\+(\w+://[^/]*/[^@#]+)(?:@([^#]+))?(?:#.*)?", pip)
        if not in_git:
            return cls(pip, None, f"v{kit.version()}", charts or COPY, library or COPY)
        if urlsplit(in_git[1]).password:
            raise PinwatchError(
                "--pinwatch holds a password, which would be committed. Give the URL without it"
            )
        return cls(pip, in_git[1], in_git[2] or "main", charts, library)

    def chart_source(self, chart: str) -> list[str]:
        """The lines of an Application's source. A copy needs none."""
        if self.charts:
            is_version = re.fullmatch(r"v?\d+\.\d+\.\d+", self.revision)
            version = self.revision.removeprefix("v") if is_version else kit.version()
            return [f"repoURL: {self.chart_repository}", f"chart: {chart}", f"targetRevision: {version}"]
        return [f"repoURL: {self.url}", f'targetRevision: "{self.revision}"', f"path: charts/{chart}"]

    @property
    def chart_repository(self) -> str | None:
        if self.charts == COPY:
            return None
        return self.charts.removeprefix("oci://").rstrip("/") if self.charts else self.url

    @property
    def _on_github(self) -> str | None:
        """As OWNER/NAME."""
        found = re.fullmatch(r"\w+://(?:git@)?github\.com/([^/]+/[^/]+?)(?:\.git)?/?", self.url or "")
        return found[1] if found else None

    @property
    def web_pages(self) -> str:
        url = re.sub(r"^\w+://([^/]*@)?", "https://", self.url or kit.EXAMPLE_HOME)
        return f"{url.removesuffix('.git')}/blob/{self.revision}"

    @property
    def pipelines(self) -> str | None:
        """What a workflow `uses`. GitHub calls only workflows that are on GitHub."""
        return self._on_github and f"{self._on_github}/{PIPELINES}@{self.revision}"

    @property
    def requirement(self) -> str | None:
        """None for a copy, as over SSH, for which a build has no key. An archive needs no git."""
        if self.library:
            return None if self.library == COPY else self.library
        if self.url == kit.EXAMPLE_HOME or not str(self.url).startswith(("https:", "http:", "git:")):
            return None
        if self._on_github:
            where = f"https://github.com/{self._on_github}/archive/{self.revision}.tar.gz"
        else:
            where = f"git+{self.url}@{self.revision}"
        return f"pinwatch-worker @ {where}#subdirectory=worker"
