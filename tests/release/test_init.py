"""What init writes and asks for, in the kinds of repository that teams have. Nothing is built here."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from pinwatch.cli.main import main
from pinwatch_ci.git import git
from pinwatch_ci.lint.run import lint
from pinwatch_ci.release.bump import prepare
from pinwatch_ci.sources import kit
from pinwatch_core.programs import tool
from tests.support import ROOT
from tests.support.github import matches
from tests.support.manifests import NEXT_IMAGE, WORKER, load, write

VERSION = kit.version()
HOME = f"git+https://github.com/acme/pinwatch.git@v{VERSION}"
ARCHIVE = f"pinwatch-worker @ https://github.com/acme/pinwatch/archive/v{VERSION}.tar.gz#subdirectory=worker"
WHEEL = f"vendor/pinwatch_worker-{VERSION}-py3-none-any.whl"
APP = ("--app", "shop.app:app")
PLAIN = ("--workflows", "flows", "--command", "python -m flows", "--gate", "Smoke")
RUN_APP = 'ENTRYPOINT ["python", "-m", "pinwatch_worker", "run", "shop.app:app"]'
PYPROJECT = (
    '[project]\nname = "shop"\nrequires-python = ">=3.10"\ndependencies = [\n  "temporalio==1.9.0",\n]\n'
)
PIP = "FROM python:3.10-slim\nCOPY requirements.txt .\nRUN pip install \\\n  -r requirements.txt\n"
PIP += "COPY shop shop\nCMD python x"
WORKSPACE = """
[manifest]
members = ["shop", "money", "other"]
[[package]]
name = "shop"
source = {editable = "apps/shop"}
dependencies = [{name = "money"}, {name = "temporalio"}]
[[package]]
name = "money"
source = {editable = "libs/money"}
[[package]]
name = "other"
source = {editable = "apps/other"}
[[package]]
name = "temporalio"
version = "1.9.0"
"""


@pytest.fixture(autouse=True)
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PINWATCH_CONTAINER_ENGINE", "none")
    git(tmp_path, "init", "--initial-branch=main")


def init(*arguments, files=None, home=HOME, code=0):
    write(Path(), files or {})
    result = CliRunner().invoke(main, ["init", "--pinwatch", home, *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.output


def patched(printed):
    patch = printed[printed.index("git apply") : printed.rindex("END_OF_PATCH") + 12]
    subprocess.run(["bash", "-c", patch], check=True)


def text(name):
    return Path(name).read_text()


def written():
    return set(git(Path(), "ls-files", "--others").split("\n"))


def workflow(name="shop"):
    return yaml.safe_load(text(f".github/workflows/{name}-worker.yaml"))


def releases(file, name="shop"):
    return matches(workflow(name)[True]["push"]["paths"], file)


def released(name="shop"):
    for stage in ("staging", "production"):
        prepare(Path(f"manifests/{name}/{stage}.yaml"), NEXT_IMAGE).write()
    return load(Path("manifests"))


def test_a_team_adds_nine_files_and_refers_to_the_rest_by_version():
    git(Path(), "remote", "add", "origin", "https://me:secret@github.com/acme/shop.git")
    printed = init("shop", *APP, "--repository", "ghcr.io/acme/shop", files={"src/shop/app.py": ""})
    assert len(written() - {"src/shop/app.py"}) == 9 and "Replace" not in printed
    assert ARCHIVE in text("requirements.txt") and "COPY src/shop shop" in text("Dockerfile")
    assert (
        workflow()["jobs"]["pinwatch"]["uses"] == f"acme/pinwatch/.github/workflows/pinwatch.yaml@v{VERSION}"
    )
    assert not any(word in text(file) for file in written() for word in ("renewal", "example.com", "secret@"))
    assert {each["check"] for each in lint(load(Path("manifests"))).data["findings"]} == {"PlaceholderImage"}
    manifests = released()
    assert lint(manifests).summary == "0 findings in 4 objects." and manifests.having("WorkerHealth")
    assert "Wrote 0 files" in init("shop", *APP, "--repository", "ghcr.io/acme/shop")


@pytest.mark.parametrize("charts", [(), ("--charts", "oci://ghcr.io/acme/charts"), ("--charts", "copy")])
def test_each_application_is_within_its_project(charts):
    init("shop", *PLAIN, "--platform", *charts, "--git-url", "git@host:shop.git", files={"flows.py": ""})
    init(
        "mail",
        "--activities-only",
        "--context",
        "mail",
        *charts,
        "--git-url",
        "git@host:shop.git",
        files={"mail/Dockerfile": "FROM a"},
    )
    released("mail")
    manifests = released()
    projects = {each.name: each.body["spec"] for each in manifests.having("AppProject")}
    assert "AppProject" in str(projects["temporal-workers-root"]["namespaceResourceWhitelist"])
    for application in manifests.having("Application"):
        spec = application.body["spec"]
        assert spec["destination"] in projects[spec["project"]]["destinations"]
        assert {each["repoURL"] for each in spec.get("sources") or [spec["source"]]} <= {
            *projects[spec["project"]]["sourceRepos"]
        }
    assert [each["namespace"] for each in projects["mail-worker"]["destinations"]] == [
        "mail-staging",
        "mail-production",
    ]
    # Only a published chart knows the operator's image.
    expected = [] if "oci://ghcr.io/acme/charts" in charts else ["manifests/operator/values.yaml"]
    assert [each["file"] for each in lint(manifests).data["findings"]] == expected
    assert Path("charts").exists() == ("copy" in charts)
    gates = {
        each.namespace: bool(each.at("spec", "rollout", "gate"))
        for each in manifests.having("WorkerDeployment")
    }
    assert gates["shop-staging"] and not gates["mail-staging"]


def test_the_platform_comes_alone_too():
    init("--platform")
    assert "manifests/argocd/root.yaml" in written() and not Path(".github").exists()
    assert f"https://github.com/acme/pinwatch/blob/v{VERSION}/RUNBOOK.md" in text(
        "manifests/operator/values.yaml"
    )


def test_with_no_git_home_everything_is_copied_and_passes_actionlint():
    init("shop", *APP, files={"shop/app.py": ""}, home="https://files.test/pinwatch.whl")
    assert {WHEEL, ".github/workflows/pinwatch.yaml", "charts/versioned-worker/Chart.yaml"} <= written()
    subprocess.run([tool("actionlint")], check=True)


def test_whatever_enters_the_image_starts_a_release():
    init("shop", "--gate", "Smoke", files={"Dockerfile": "FROM golang\nCOPY . .\nUSER 1000\n"})
    for file in (
        "go.sum",
        "uv.lock",
        "prompts/reply.md",
        "Dockerfile",
        ".dockerignore",
        "manifests/data.json",
    ):
        assert releases(file), file
    for file in ("histories/index.yaml", "manifests/shop/staging.yaml", "manifests/mail/production.yaml"):
        assert not releases(file) and any(
            matches([each, f"{each}/**"], file) for each in text(".dockerignore").split("\n")
        )
    assert not {"requirements.txt", WHEEL} & written()
    assert (
        released()
        .having("WorkerDeployment")[0]
        .at("spec", "template", "spec", "securityContext")["runAsUser"]
        == 1000
    )


def test_a_dockerfile_that_copies_from_the_root_is_built_there():
    dockerfile = 'ARG APP\nFROM go\nCOPY --chown=a go.* ./\nCOPY ["lib", "lib"]\nCOPY apps/${APP} app\n'
    dockerfile += "COPY --from=x /a /a\nRUN --mount=type=bind,source=tools.txt,target=t x\n"
    files = {"apps/shop/Dockerfile": dockerfile, "lib/a.go": "", "tools.txt": "", "apps/mail/a.go": ""}
    printed = init(
        "shop",
        "--context",
        "apps/shop",
        "--gate",
        "G",
        "--build-arg",
        "APP=shop",
        "--command",
        "/app -q 'a b'",
        files=files,
    )
    assert "docker build --tag shop --file apps/shop/Dockerfile --build-arg APP=shop .\n" in printed
    assert """capture --into apps/shop/histories --command "/app -q 'a b'" --image shop""" in printed
    assert all(map(releases, ("go.sum", "lib/x/a.go", "tools.txt", "apps/shop/main.go")))
    assert not any(map(releases, ("apps/mail/a.go", "apps/shop/histories/index.yaml", "a")))
    assert yaml.safe_load(text("manifests/shop/values.yaml"))["command"] == ["/app", "-q", "a b"]


def test_a_member_of_a_uv_workspace_takes_the_lock_and_its_own_dependencies():
    files = {
        "uv.lock": WORKSPACE,
        "pyproject.toml": "",
        "apps/shop/pyproject.toml": PYPROJECT,
        ".python-version": "3.13",
    }
    files |= {
        "apps/shop/shop/app.py": "import helpers.x",
        "apps/shop/helpers/x.py": "",
        "apps/shop/tests/a.py": "",
    }
    printed = init(
        "shop", *APP, "--context", "apps/shop", files=files | {"libs/money/a": "", "apps/other/a": ""}
    )
    assert f"uv add --no-sync --directory apps/shop 'temporalio<2,>=1.38' '{ARCHIVE}'" in printed
    dockerfile = text("apps/shop/Dockerfile")
    assert all(
        part in dockerfile
        for part in ("python:3.13-", "--package shop", "COPY libs/money", "helpers helpers")
    )
    assert "tests" not in dockerfile and not list(Path().rglob("requirements.txt"))
    assert releases("uv.lock") and releases("libs/money/a") and not releases("apps/other/a")


def test_an_sdk_that_is_locked_through_a_group_is_left_alone():
    lock = '[[package]]\nname = "temporalio"\nversion = "1.30.0"\n'
    assert "uv add" not in init(
        "shop", *PLAIN, files={"uv.lock": lock, "pyproject.toml": PYPROJECT, "flows.py": ""}
    )


def test_a_folder_with_no_list_of_its_own_takes_the_repositorys():
    files = {"requirements.txt": "-r base.txt\n", "base.txt": "temporalio\n", "workers/shop/flows.py": ""}
    init("shop", *PLAIN, "--context", "workers/shop", files=files)
    assert (
        "COPY base.txt" in text("workers/shop/Dockerfile")
        and not Path("workers/shop/requirements.txt").exists()
    )
    assert releases("requirements.txt") and releases("base.txt") and not releases("workers/mail/a.py")


# The files, more options, and what each file must hold after the printed patch.
EDITS = {
    "requirements": (
        {"Dockerfile": PIP, "requirements.txt": "temporalio[otel]==1.9.0  # old\nrich"},
        (),
        {
            "Dockerfile": ["python:3.11-slim", f"CMD python x\nUSER 65532:65532\n{RUN_APP}\nCMD []\n"],
            "requirements.txt": [f"  # old\nrich\n{ARCHIVE}\n", "temporalio[otel]==1.3"],
        },
    ),
    "as Windows saves it": (
        {"Dockerfile": "\ufeff" + PIP.replace("\n", "\r\n"), "requirements.txt": "\ufefftemporalio<1.20\r\n"},
        (),
        {"Dockerfile": ["python:3.11-slim", RUN_APP], "requirements.txt": [ARCHIVE, "temporalio==1.3"]},
    ),
    "a copy, behind a .dockerignore": (
        {"Dockerfile": PIP, "requirements.txt": "", ".dockerignore": "*\n!shop\n!requirements.txt\n"},
        ("--library", "copy"),
        {
            "Dockerfile": ["COPY vendor vendor\nRUN pip"],
            ".dockerignore": ["!vendor/*.whl"],
            "requirements.txt": [WHEEL],
        },
    ),
    "from git, in a slim image": (
        {"Dockerfile": PIP, "requirements.txt": ""},
        ("--pinwatch", "git+https://git.test/pinwatch.git@v1"),
        {"Dockerfile": ["slim\nRUN apt-get update"], "requirements.txt": ["@v1#subdirectory=worker"]},
    ),
    "hashes": (
        {"Dockerfile": PIP, "requirements.txt": "rich==1 --hash=sha256:0"},
        (),
        {"Dockerfile": [f"requirements.txt\nRUN python3 -m pip install --no-cache-dir '{ARCHIVE}'\n"]},
    ),
    "pyproject.toml alone": (
        {"pyproject.toml": PYPROJECT},
        (),
        {"pyproject.toml": [f'["{ARCHIVE}",\n', '">=3.11"'], "Dockerfile": ["-r pyproject.toml"]},
    ),
    "uv in two stages": (
        {
            "Dockerfile": "FROM uv AS build\nWORKDIR /src\nRUN uv sync\nFROM python:3.12\n"
            "COPY --from=build /src /srv\nUSER 65532",
            "pyproject.toml": PYPROJECT,
            "uv.lock": "",
        },
        (),
        {"Dockerfile": [f"USER 65532\nENV PATH=/srv/.venv/bin:$PATH\n{RUN_APP}\n"]},
    ),
}


@pytest.mark.parametrize(("files", "options", "expected"), EDITS.values(), ids=EDITS)
def test_the_printed_patch_gives_a_kept_file_what_it_needs(files, options, expected):
    printed = init("shop", *APP, *options, files=files | {"shop/app.py": ""})
    assert all(Path(name).read_bytes() == content.encode() for name, content in files.items())
    patched(printed)
    for name, parts in expected.items():
        assert all(part in text(name) for part in parts), text(name)
    assert "git apply" not in init("shop", *APP, *options)


def test_a_kept_file_of_the_kit_is_told_what_it_lacks_and_an_ignored_one_is_added():
    files = {"shop/app.py": "", ".gitignore": "vendor\n", "manifests/shop/values.yaml": "argoHealth: true\n"}
    printed = init("shop", *APP, "--library", "copy", files=files)
    assert "It lacks: autoHalt: true" in printed and "It lacks: argoHealth" not in printed
    assert f"git add --force {WHEEL}\n" in printed


def test_a_repository_of_the_first_release_gets_its_copies_back_and_no_second_pipeline():
    """The fixture is part of what 0.1.0 wrote, after the `rm -r` with which its docs begin an upgrade."""
    shutil.copytree(ROOT / "tests/release/first_init", Path(), dirs_exist_ok=True)
    before = written()
    assert "git apply" not in init("shop", *APP)
    assert {"charts/pinwatch-operator/Chart.yaml", "vendor/pinwatch_worker/run.py"} <= written()
    assert all(
        each.startswith(("charts/", "vendor/pinwatch_worker/", "manifests/argocd/health/"))
        for each in written() - before
    )
    assert len(released().having("WorkerDeployment")) == 2

    for stage in ("staging", "production"):
        Path(f"manifests/argocd/applications/shop-{stage}.yaml").unlink()
    patched(init("shop", *APP))
    assert "sourceRepos:\n    - https://github.com/acme/pinwatch.git\n" in text(
        "manifests/argocd/project.yaml"
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("../up", *PLAIN), "is not a name"),
        (("operator", *PLAIN), "part of the kit"),
        (("shop", *PLAIN, "--repository", "a/b:v1"), "not an image repository"),
        (("shop", *PLAIN, "--git-url", "x\nkind: y"), "not a git URL"),
        (("shop", *PLAIN, "--context", ".."), "outside this repository"),
        (("shop", *PLAIN, "--charts", "ghcr.io"), "neither oci://"),
        (("shop", *PLAIN, "--command", "a ${{ secrets.A }}"), "not a command"),
        (("shop", *PLAIN, "--pinwatch", "git+https://a:b@host/p.git"), "holds a password"),
        (("shop", *PLAIN, "--context", "wide"), "not UTF-8"),
        (("shop", *PLAIN, "--context", "poetry"), "Write your own"),
        (("shop", *PLAIN, "--context", "two"), "Choose with --file"),
        (("shop", "--app", "elsewhere:app"), "there is no elsewhere"),
        (("shop", "--workflows", "flows"), "go together"),
        (("shop", "--gate", "Smoke"), "there is no Dockerfile"),
        (("shop",), "give --gate"),
        (APP, "NAME"),
    ],
)
def test_bad_input_writes_nothing(arguments, cause):
    files = {
        "flows.py": "",
        "wide/requirements.txt": "a\0",
        "poetry/poetry.lock": "",
        "two/Dockerfile": "",
        "two/Dockerfile.worker": "",
    }
    assert cause in init(*arguments, files=files, code=2)
    assert written() == set(files)


def test_a_worker_deployment_that_the_repository_already_has_is_pointed_out():
    init("shop", *APP, "--platform", files={"shop/app.py": ""}, home=str(ROOT))
    git(Path(), "add", ".")
    assert "There is a WorkerDeployment" not in init("shop", *APP, home=str(ROOT))
    write(Path(), {"k8s/worker.yaml": WORKER})
    git(Path(), "add", ".")
    assert "There is a WorkerDeployment in k8s/worker.yaml" in init("shop", *APP, home=str(ROOT))
