"""lint, plan, bump and init, each at a usual size and at ten times that."""

import shutil

from bench.measure import PINWATCH, Row, timed
from pinwatch_ci.git import git
from pinwatch_core.programs import tool
from tests.support import ROOT
from tests.support.manifests import CLEAN, IMAGE, NEXT_IMAGE, write

# What a team would write for itself: PyYAML's fastest loader over every file, with no checks and no lines.
ONLY_PARSE = """
import pathlib, sys, yaml
files = pathlib.Path(sys.argv[1]).rglob("*.yaml")
[list(yaml.load_all(file.read_bytes(), yaml.CSafeLoader)) for file in files]
"""


def workers(count, image=IMAGE):
    """One file for each worker, with its Connection, a ConfigMap and a Secret."""
    text = CLEAN.replace(IMAGE, image)
    return {
        f"team-{n // 10}/{n}.yaml": text.replace("namespace: team", f"namespace: t{n}") for n in range(count)
    }


def bystanders(count):
    """What else a GitOps repository holds: other teams' objects, in plain files and under Kustomize."""
    web = "apiVersion: v1\nkind: Service\nmetadata: {name: web-%d}\nspec: {ports: [{port: 80}]}\n"
    files = {f"teams/{n // 10}/{n}.yaml": web % n for n in range(count)}
    for first in range(0, count, 20):
        listed = [f"{n}.yaml" for n in range(first, first + 10)]
        files[f"teams/{first // 10}/kustomization.yaml"] = f"resources: {listed}\n"
    return files


def applications(folder, count):
    for name in ("charts", "manifests"):
        shutil.copytree(ROOT / name, folder / name)
    staging = (folder / "manifests/argocd/applications/renewal-staging.yaml").read_text()
    more = {
        f"manifests/argocd/applications/{n}.yaml": staging.replace("renewal-staging", f"s{n}")
        for n in range(count - 3)
    }
    write(folder, more)
    for file in (folder / "manifests").rglob("*.yaml"):  # lint refuses a placeholder image.
        file.write_text(file.read_text().replace("unreleased", "v1").replace("0" * 64, "1" * 64))
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-m", "Start")
    return folder


async def run(folder):
    tool("helm"), tool("kustomize")
    for count in (10, 1_000, 10_000):
        old, new = (
            write(folder / f"{side}-{count}", workers(count, image))
            for side, image in (("old", IMAGE), ("new", NEXT_IMAGE))
        )
        target = (
            "under 2 s; stock only parses" if count == 1_000 else "stock only parses" if count > 10 else ""
        )
        parsed = timed([PINWATCH[0], "-c", ONLY_PARSE, old]) if count >= 1_000 else None
        yield Row(f"lint, {count:,} workers", timed([*PINWATCH, "lint", old]), parsed, target)
        yield Row(f"plan, {count:,} workers all changed", timed([*PINWATCH, "plan", old, new]))
        usual = write(folder / f"usual-{count}", workers(count) | workers(1, NEXT_IMAGE))
        yield Row(f"plan, {count:,} workers one changed", timed([*PINWATCH, "plan", old, usual]))
    for count in (1, 100, 1_000):
        (file := folder / "one-file.yaml").write_text("---\n".join(workers(count).values()))
        yield Row(f"bump, {count:,} in one file", timed([*PINWATCH, "bump", file, NEXT_IMAGE]))
    for count in (3, 30):
        repository = applications(folder / f"helm-{count}", count)
        bump = ["bump", "manifests/renewal/production.yaml", NEXT_IMAGE, "--pull-request", folder / "body.md"]
        for name, words in (
            ("lint", ["lint", "manifests"]),
            ("bump with its pull request", bump),
            ("plan from git", ["plan", "HEAD", "manifests"]),
        ):
            yield Row(f"{name}, {count} Helm Applications", timed([*PINWATCH, *words], cwd=repository))
    for count in (2_000, 20_000):
        repository = applications(write(folder / f"root-{count}", bystanders(count)), 3)
        timed([*PINWATCH, "bump", "manifests/renewal/production.yaml", NEXT_IMAGE], cwd=repository)
        yield Row(
            f"plan at a root with {count:,} other files",
            timed([*PINWATCH, "plan", "HEAD", "."], cwd=repository),
        )
    for count in (100, 1_000):
        repository = write(folder / f"init-{count}", {f"shop/m{n}.py": "" for n in range(count)})
        init = [*PINWATCH, "init", "shop", "--app", "shop.m0:app"]
        yield Row(f"init, beside {count:,} modules", timed(init, cwd=repository))
