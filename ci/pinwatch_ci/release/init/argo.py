"""The Argo CD manifests: the platform's, once for a cluster, and each worker's own."""

import re
from pathlib import Path

import yaml

from pinwatch_ci.release.init.draft import Draft, read_text
from pinwatch_ci.release.init.home import COPY, Home
from pinwatch_ci.release.init.project import EXAMPLE_GIT_URL, Repository
from pinwatch_ci.sources.kit import EXAMPLE_HOME, kit_path
from pinwatch_ci.sources.remote_charts import OPERATOR_CHART, WORKER_CHART

STAGES = ("staging", "production")
APPLICATIONS = Path("manifests/argocd/applications")
OPERATOR_VALUES = Path("manifests/operator/values.yaml")
ROOT_APPLICATION, PLATFORM_PROJECT = Path("manifests/argocd/root.yaml"), Path("manifests/argocd/project.yaml")
_EXAMPLE, _PLATFORM = "renewal", "temporal-workers"  # The names in this repository's own manifests.
_CHART_SOURCE = re.compile(r"^  source:\n(?:    .*\n)*?    path: charts/(.+)\n((?:    .*\n)*)", re.MULTILINE)


def uses_copy(chart: str) -> bool:
    """Whether an Application here takes it from this repository, as all of 0.1.0's did."""
    return any(f"\n    path: charts/{chart}\n" in read_text(file) for file in APPLICATIONS.glob("*.yaml"))


def in_platform_project(name: str) -> bool:
    """0.1.0 gave a worker no project of its own."""
    return f"namespace: {name}-staging" in read_text(PLATFORM_PROJECT)


def add_chart(draft: Draft, chart: str) -> None:
    draft.add_tree(kit_path("charts") / chart, f"charts/{chart}")


def add_platform(draft: Draft, repository: Repository, home: Home) -> None:
    folder = kit_path("manifests")
    for file in sorted(folder.rglob("*")):
        path = "manifests" / file.relative_to(folder)
        if file.is_file() and _EXAMPLE not in str(path):
            text = _own(re.sub(rf".*namespace: {_EXAMPLE}-.*\n", "", read_text(file)), repository, home)
            if path == PLATFORM_PROJECT and home.chart_repository not in (None, repository.url):
                text = text.replace("  sourceRepos:\n", f"  sourceRepos:\n    - {home.chart_repository}\n")
            if path == ROOT_APPLICATION:  # A worker in this repository brings a project of its own.
                text = re.sub(r"(.*kind: )Application}\n", r"\g<0>\1AppProject}\n", text)
            if path == OPERATOR_VALUES and home.charts not in (
                None,
                COPY,
            ):  # A published chart names its image.
                text = re.sub(r"(#.*\n)*image:\n(  .*\n)+", "", text)
            draft.add(path, text.replace(f"{EXAMPLE_HOME.removesuffix('.git')}/blob/main", home.web_pages))
    draft.add("renovate.json", read_text(kit_path("renovate.json")))
    if home.charts == COPY:
        add_chart(draft, OPERATOR_CHART)


def add_applications(draft: Draft, name: str, repository: Repository, home: Home) -> None:
    project = _PLATFORM if in_platform_project(name) else f"{name}-worker"
    if project != _PLATFORM:
        draft.add(APPLICATIONS / f"{name}-appproject.yaml", _project(name, repository, home))
    elif home.chart_repository and home.chart_repository not in (text := read_text(PLATFORM_PROJECT)):
        for number, line in enumerate(text.split("\n")):
            if line == "  sourceRepos:":
                draft.insert(PLATFORM_PROJECT, number + 1, f"    - {home.chart_repository}")
    for stage in STAGES:
        text = read_text(kit_path(str(APPLICATIONS)) / f"{_EXAMPLE}-{stage}.yaml").replace(_EXAMPLE, name)
        text = text.replace(f"project: {_PLATFORM}", f"project: {project}")
        draft.add(APPLICATIONS / f"{name}-{stage}.yaml", _own(text, repository, home))
    if home.charts == COPY:
        add_chart(draft, WORKER_CHART)


def _project(name: str, repository: Repository, home: Home) -> str:
    """The platform's, cut down to this worker's repository and namespaces."""
    project = yaml.safe_load(read_text(kit_path(str(PLATFORM_PROJECT))))
    server = project["spec"]["destinations"][0]["server"]
    project["metadata"] |= {"name": f"{name}-worker", "annotations": {"argocd.argoproj.io/sync-wave": "-3"}}
    project["spec"] |= {
        "description": f"The {name} worker",
        "sourceRepos": list(dict.fromkeys(filter(None, (repository.url, home.chart_repository)))),
        "destinations": [{"server": server, "namespace": f"{name}-{stage}"} for stage in STAGES],
        "clusterResourceWhitelist": [{"group": "", "kind": "Namespace"}],
    }
    return yaml.safe_dump(project, sort_keys=False)


def _own(text: str, repository: Repository, home: Home) -> str:
    """A manifest of ours, as the team's. The chart stays at home, and only the values are theirs."""

    def two_sources(found: re.Match[str]) -> str:
        helm = re.sub(r"(?<=[\[ ])/manifests/", "$values/manifests/", found[2]).splitlines()
        values = [f"repoURL: {EXAMPLE_GIT_URL}", "targetRevision: main", "ref: values"]
        chart = [*home.chart_source(found[1]), *(line.removeprefix("    ") for line in helm)]
        return "  sources:\n" + "".join("    - " + "\n      ".join(lines) + "\n" for lines in (values, chart))

    text = text if home.charts == COPY else _CHART_SOURCE.sub(two_sources, text)
    branch = yaml.safe_dump(repository.branch).split("\n")[0]
    return text.replace("targetRevision: main", f"targetRevision: {branch}").replace(
        EXAMPLE_GIT_URL, repository.url
    )
