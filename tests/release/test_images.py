"""Both images, built by buildah, and the publish gate in front of a real registry."""

import contextlib
import json
import re
import shutil
import urllib.request
from pathlib import Path

import pytest

from pinwatch.local.processes import Process, eventually, free_port
from pinwatch.local.temporal import connection_variables, set_current
from pinwatch_ci.release.registry import build
from pinwatch_ci.release.start_check import check_start
from pinwatch_ci.runners.candidate import Candidate
from pinwatch_ci.runners.containers import ContainerEngine
from pinwatch_worker.replay.protocol import Code
from tests.polyglot import workers
from tests.support import ROOT, images
from tests.support.cli import pinwatch, pinwatch_async
from tests.support.images import BUILDAH_VARIABLES, buildah, container_of, crane
from tests.support.isolation import need_isolation
from tests.support.manifests import write

pytestmark = pytest.mark.timeout(1200)  # On a new machine the first test builds the base image.
ENGINE = BUILDAH_VARIABLES | {"PINWATCH_CONTAINER_ENGINE": "buildah"}


def configuration(image):
    return json.loads(buildah("inspect", "--type", "image", image))["OCIv1"]["config"]


def started(container, image, variables, log, *arguments):
    """The image's own entrypoint, as its own user, who may write nowhere but /tmp."""
    settings = configuration(image)
    flags = [f"--env={name}={value}" for name, value in variables.items()]
    command = [
        "buildah",
        "run",
        *flags,
        container,
        "--",
        *settings["Entrypoint"],
        *(arguments or settings.get("Cmd", [])),
    ]
    return Process(command, log, env=BUILDAH_VARIABLES)


def worker_variables(client):
    return connection_variables(client) | {
        "TEMPORAL_DEPLOYMENT_NAME": "team/worker",
        "TEMPORAL_WORKER_BUILD_ID": "v1",
        "PINWATCH_HEALTH_PORT": 0,
        "PINWATCH_METRICS_PORT": 0,
    }


async def test_the_worker_image_is_slim_and_registers(client, tmp_path):
    image = images.worker_image()
    assert configuration(image)["User"] == "65532:65532"
    with container_of(image) as container:
        installed = buildah("run", container, "--", "sh", "-c", "ls /opt/venv/lib/*/site-packages").split()
        assert {"temporalio", "pinwatch_renewal"} <= set(installed)
        assert not {"kopf", "kubernetes", "pinwatch_core", "pip"} & set(installed)
        variables = worker_variables(client) | {"RENEWAL_DATABASE_URL": "sqlite:////tmp/renewal.db"}
        with started(container, image, variables, tmp_path / "log") as worker:
            await worker.wait_for(lambda: "ready on renewals" in worker.output, "the worker", seconds=180)


async def test_the_operator_image_scans(cluster, tmp_path):
    image = images.operator_image()
    assert configuration(image)["User"] == "65532:65532"
    login = tmp_path / "kubeconfig"
    login.write_text(cluster.kubectl("config", "view", "--raw", "--flatten"))
    ports = {name: free_port() for name in ("metrics", "health", "status")}

    def scanned():
        with (
            contextlib.suppress(OSError),
            urllib.request.urlopen(f"http://127.0.0.1:{ports['metrics']}/metrics") as page,
        ):
            return re.search(rb"^pinwatch_scans_total [1-9]", page.read(), re.MULTILINE)

    with container_of(image) as container:
        buildah("copy", container, login, "/kubeconfig")
        flags = [f"--{name}-port={port}" for name, port in ports.items()]
        flags += ["-n", cluster.new_namespace()]
        with started(
            container, image, {"KUBECONFIG": "/kubeconfig"}, tmp_path / "log", "operator", *flags
        ) as operator:
            await operator.wait_for(scanned, "a scan", seconds=180)


async def test_publish_pushes_only_what_replays_and_moves_no_tag(client, tmp_path):
    """A new user's whole way: init, build, run, capture, and two attempts at a release."""
    source = tmp_path / "repository"
    source.mkdir()
    code = ("--app", "drill_app:app")
    original = shutil.copy(ROOT / "tests/drills/app/drill_app.py", source)
    assert pinwatch("init", "shop", *code, "--pinwatch", ROOT, cwd=source).code == 0
    image = images.build("shop:test", source / "Dockerfile", source)
    with (
        container_of(image) as container,
        started(container, image, worker_variables(client), tmp_path / "log") as worker,
    ):
        await worker.wait_for(lambda: "ready on" in worker.output, "the worker", seconds=180)
        await set_current(client, "team/worker", "v1")
        await client.execute_workflow("Job", args=[0, 0, False], id="job", task_queue="drill")

    async def listed():
        return (await client.count_workflows()).count

    await eventually(listed, "the run to be listed")
    assert (
        await pinwatch_async("capture", "--into", "histories", *code, client=client, cwd=source)
    ).code == 0

    async with images.registry(tmp_path) as registry:

        def publish(tag, *flags):
            base = f"BASE_IMAGE={images.BASE_IMAGE}"
            return pinwatch(
                "publish",
                f"{registry}/shop:{tag}",
                *code,
                "--build-arg",
                base,
                *flags,
                cwd=source,
                env=ENGINE,
            )

        good, step = Path(original).read_text(), "        await self._work(work_seconds)\n"
        Path(original).write_text(good.replace(step, "        await workflow.sleep(1)\n" + step))
        refused = publish("v2")
        assert (refused.code, refused.out) == (1, ""), refused.err
        assert crane("catalog", registry) == ""

        # The database cannot be reached, so this starts only if its lifespan is left out.
        lifespan = "lambda _: __import__('socket').create_connection(('127.0.0.1', 1))"
        Path(original).write_text(
            f"{good}\napp = __import__('dataclasses').replace(app, lifespan={lifespan})\n"
        )
        broken = publish("v2", "--command", "python -m no_such_module")
        assert broken.code == 1 and "ImageDoesNotStart" in broken.err and "No module named" in broken.err
        assert crane("catalog", registry) == ""
        published = publish("v2", "--report", "replay.json")
        digest = crane("digest", f"{registry}/shop:v2")
        assert published.out == f"{registry}/shop:v2@{digest}\n", published.err
        flags = ["--replay", "replay.json"]
        assert pinwatch("bump", "manifests/shop/staging.yaml", published.out, *flags, cwd=source).code == 0

        Path(original).write_text(good + "# A harmless change.\n")
        again = publish("v2")
        assert again.code == 2 and "never moved" in again.err
        assert crane("digest", f"{registry}/shop:v2") == digest
        assert "expect to move" in publish("latest").err
    unreachable = publish("v3")
    assert unreachable.code == 2 and "cannot tell whether" in unreachable.err


async def test_publish_starts_a_go_image_and_replays_on_it(client, tmp_path):
    need_isolation()
    source, runs = tmp_path / "repository", tmp_path / "runs"
    command = workers.worker_command("go")
    write(source, {"Dockerfile": 'FROM scratch\nCOPY orders /\nUSER 65532\nENTRYPOINT ["/orders"]\n'})
    shutil.copy(command[0], source)
    write(
        runs, {f"{name}.json": text for name, text in (await workers.record(client, "go", tmp_path)).items()}
    )
    assert pinwatch("init", "shop", "--gate", "Gift", cwd=source).code == 0
    captured = pinwatch("capture", runs, "--into", "histories", "--command", command[0], cwd=source)
    assert captured.code == 0, captured.out

    async with images.registry(tmp_path) as registry:

        def publish(tag, *flags, **variables):
            flags += tuple(word for name in variables for word in ("--env", name))
            name = f"{registry}/shop:{tag}"
            result = pinwatch("publish", name, *flags, "--format", "json", cwd=source, env=ENGINE | variables)
            return result.code, {finding["check"] for finding in result.json["findings"]}

        assert publish("v1", CHANGE="amount") == (1, set())
        assert publish("v1", "--command", "/orders /nothing") == (1, {"ImageDoesNotStart"})
        assert publish("v1", "--skip-start", " ")[0] == 2
        assert crane("catalog", registry) == ""
        assert publish("v1") == (0, set())
        assert publish("v2", "--skip-start", "it needs its database") == (0, {"ImageStartWaived"})
        assert crane("ls", f"{registry}/shop").split() == ["v1", "v2"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("", None),
        ("TEMPORAL_WORKER_BUILD_ID=", "It polls gifts without versioning."),
        ("TEMPORAL_WORKER_BUILD_ID=fixed", "It polls gifts as pinwatch/stand-in:fixed, but was told"),
    ],
)
@pytest.mark.slow
async def test_a_worker_must_poll_under_the_version_that_it_is_given(change, message):
    need_isolation()
    faults = await check_start(Candidate(Code(), command=f"{change} {workers.worker_command('go')[0]}"))
    assert [fault.check for fault in faults] == ["ImageNotVersioned"] * 2 * bool(message)
    assert not message or faults[0].message.startswith(message)


@pytest.mark.slow
async def test_an_image_with_workflows_cannot_pass_as_having_only_activities():
    need_isolation()
    faults = await check_start(
        Candidate(Code(), command=workers.worker_command("go")[0]), activities_only=True
    )
    assert {fault.check for fault in faults} == {"ImageHasWorkflows"}


@pytest.mark.slow
def test_a_new_value_of_a_build_argument_reaches_the_image(tmp_path, monkeypatch):
    images.base_image()
    for name, value in BUILDAH_VARIABLES.items():
        monkeypatch.setenv(name, value)

    def built(dockerfile, *arguments):
        write(tmp_path, {"Dockerfile": dockerfile})
        return build(ContainerEngine("buildah"), tmp_path, None, arguments)

    for default, arguments, expected in (("a", ["SHAPE=b"], "b"), ("a", [], "a"), ("c", [], "c")):
        image = built(f"FROM scratch\nARG SHAPE={default}\nENV SHAPE=$SHAPE\nCOPY Dockerfile /\n", *arguments)
        assert f"SHAPE={expected}" in configuration(image)["Env"]
    cached = "ARG BASE=scratch\nFROM $BASE\nCOPY Dockerfile /\n"
    assert built(cached) == built(cached)


def test_a_first_publish_with_no_corpus_says_what_to_do(tmp_path):
    result = pinwatch("publish", "registry.example.com/shop:v1", "--app", "shop:app", cwd=tmp_path)
    assert result.code == 2 and "pinwatch capture --into histories" in result.err
