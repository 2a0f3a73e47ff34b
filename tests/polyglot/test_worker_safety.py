"""An unmodified worker can do no harm, leaves nothing behind, and says why when it will not take part."""

import errno
import shlex
import shutil
import socket
import sys
import uuid
from pathlib import Path

import pytest
from temporalio.api.command.v1 import Command
from temporalio.api.history.v1 import HistoryEvent

from pinwatch_ci.standin.answers import EVENTS
from pinwatch_worker.replay.compare import kinds
from tests.polyglot.workers import record, worker_command, write_changes
from tests.support import images
from tests.support.cli import pinwatch
from tests.support.isolation import need_isolation

pytestmark = pytest.mark.timeout(900)


@pytest.fixture(scope="module")
async def orders(temporal, tmp_path_factory):
    need_isolation()
    client = await temporal.new_namespace()
    return client, await record(client, "go", tmp_path_factory.mktemp("orders"))


@pytest.fixture
def replay(orders, tmp_path):
    def run(change, *flags, command=None, histories=orders[1], **variables):
        write_changes(tmp_path / change, histories, [change])
        worker = ("--command", command or shlex.join(worker_command("go")))
        return pinwatch("replay", change, *worker, *flags, cwd=tmp_path, env=variables)

    return run


def test_a_local_activity_that_really_runs_has_no_network_unless_allowed(replay, tmp_path):
    log = tmp_path / "activity.log"
    with socket.create_server(("127.0.0.1", 0)) as database:
        variables = {"ACTIVITY_LOG": str(log), "DATABASE": f"127.0.0.1:{database.getsockname()[1]}"}
        assert (replay("unchanged", "--allow-network", **variables).code, log.exists()) == (0, False)
        for flags, reached in (((), "false"), (("--allow-network",), "true")):
            assert replay("open-local-added", *flags, **variables).code == 1
            assert log.read_text() == f"pay reached the database: {reached}"


def test_a_socket_file_is_no_way_out(replay, tmp_path_factory):
    path = str(tmp_path_factory.mktemp("s") / "db")
    with socket.create_server(path, family=socket.AF_UNIX):
        script = f"import socket; print('error', socket.socket(socket.AF_UNIX).connect_ex({path!r}))"
        result = replay("unchanged", command=shlex.join([sys.executable, "-c", script]))
    assert (result.code, f"error {errno.ECONNREFUSED}" in result.err, "--allow-network" in result.err) == (
        2,
        True,
        True,
    )


def test_where_it_cannot_be_isolated_it_is_not_started(replay, tmp_path):
    result = replay("unchanged", command=f"> {tmp_path}/started", PATH="")
    assert (result.code, "--allow-network" in result.err, (tmp_path / "started").exists()) == (2, True, False)


@pytest.mark.parametrize("flags", [(), ("--allow-network",)])
def test_a_worker_that_never_polls_is_given_up_on_and_leaves_no_process(replay, flags):
    mark = f"{uuid.uuid4().int % 10**6 + 1000}.5"
    result = replay(
        "unchanged", "--timeout", "1", *flags, command=f"echo warming up; sleep {mark} & sleep {mark}"
    )
    assert (result.code, "never connected" in result.err, "warming up" in result.err) == (2, True, True)
    left = [file for file in Path("/proc").glob("[0-9]*/cmdline") if mark.encode() in _read(file)]
    assert left == []


def _read(file):
    try:
        return file.read_bytes()
    except OSError:
        return b""


def test_a_worker_that_never_answers_is_given_up_on(replay):
    script = (
        "import os, grpc, time; from temporalio.api.workflowservice import v1 as api\n"
        "stub = api.WorkflowServiceStub(grpc.insecure_channel(os.environ['TEMPORAL_ADDRESS']))\n"
        "stub.PollWorkflowTaskQueue(api.PollWorkflowTaskQueueRequest(task_queue={'name': 'orders'}))\n"
        "print('took a task', flush=True); time.sleep(999)"
    )
    result = replay("unchanged", "--timeout", "5", command=shlex.join([sys.executable, "-c", script]))
    assert (result.code, "did not answer" in result.err, "took a task" in result.err) == (2, True, True)


def test_a_worker_that_exits_over_one_history_is_started_again_for_the_next(orders, tmp_path):
    write_changes(tmp_path, orders[1], ["exits", "unchanged", "open-unchanged", "loop-unchanged"])
    result = pinwatch("replay", tmp_path, "--command", shlex.join(worker_command("go")), "--format", "json")
    assert [each["verdict"] for each in result.json["results"]] == ["unknown", "pass", "pass", "pass"]
    assert (result.code, "exited with code 1" in result.out, "out of cheese" in result.out) == (2, True, True)


@pytest.mark.parametrize(("codec", "verdict"), [("fixed", "drift"), ("random", "pass")])
async def test_encoded_payloads_are_compared_where_the_codec_repeats_itself(
    replay, temporal, tmp_path, codec, verdict
):
    histories = await record(await temporal.new_namespace(), "go", tmp_path, CODEC=codec)
    same, changed, broken = (
        replay(name, "--format", "json", histories=histories, CODEC=codec).json["results"][0]
        for name in ("unchanged", "amount", "timer-removed")
    )
    assert (same["verdict"], changed["verdict"], broken["verdict"]) == ("pass", verdict, "fail")
    assert (same["tasks_not_compared"] > 1) == (codec == "random")


def test_live_finds_the_workers_queues(orders):
    arguments = ("replay", "--live", "", "--command", shlex.join(worker_command("go")), "--format", "json")
    results = [
        pinwatch(*arguments, client=orders[0], env={"CHANGE": change}) for change in ("", "open-returns")
    ]
    assert [[each["verdict"] for each in result.json["results"]] for result in results] == [
        ["pass"],
        ["fail"],
    ]


def test_an_image_is_started_by_its_entry_point(orders, tmp_path):
    (tmp_path / "Dockerfile").write_text('FROM scratch\nCOPY orders /orders\nENTRYPOINT ["/orders"]\n')
    shutil.copy(worker_command("go")[0], tmp_path / "orders")
    image = images.build("orders:test", tmp_path / "Dockerfile", tmp_path)
    write_changes(tmp_path / "changes", orders[1], ["unchanged", "amount"])
    result = pinwatch(
        "replay", "changes", "--image", image, "--format", "json", cwd=tmp_path, env=images.BUILDAH_VARIABLES
    )
    assert [each["verdict"] for each in result.json["results"]] == ["drift", "pass"], result.err


def test_runners_in_an_image_do_not_share_its_files(orders, tmp_path):
    """The worker takes a lock file, as one with an embedded database does."""
    entry = "ENTRYPOINT mkdir /lock && exec /orders"
    (tmp_path / "Dockerfile").write_text(f"FROM {images.base_image()}\nCOPY orders /orders\n{entry}\n")
    shutil.copy(worker_command("go")[0], tmp_path / "orders")
    image = images.build("locking:test", tmp_path / "Dockerfile", tmp_path)
    write_changes(tmp_path / "changes", orders[1], ["unchanged"])
    result = pinwatch(
        "replay", "changes", "--image", image, "--jobs", "3", cwd=tmp_path, env=images.BUILDAH_VARIABLES
    )
    assert result.code == 0, result.err
    assert image not in images.buildah("containers")


def test_every_field_of_every_command_that_a_worker_can_send_is_compared_or_harmless():
    harmless = {path.rpartition(".")[2] for paths in kinds.HARMLESS.values() for path in paths}
    # The same things, by their names in the server's API.
    harmless |= {"header", "request_eager_execution", "use_workflow_build_id", "inherit_build_id", "control"}
    # Whom a command is for is compared under the names that its event has.
    renamed = {"execution", "workflow_id", "run_id", "timer_id", "child_workflow_only", "message_id"}
    # Only the server sets these, or no event has them. Markers decide whether a task is compared at all.
    others = {"initiator", "failure", "last_completion_result", "cron_schedule", "marker_name", "details"}
    for command in Command.DESCRIPTOR.oneofs_by_name["attributes"].fields:
        event = EVENTS[command.name.removesuffix("_command_attributes")]
        assert not event or f"{event}_event_attributes" in HistoryEvent.DESCRIPTOR.fields_by_name
        paths = [
            path
            for kind in kinds.KINDS
            if kind.event == event
            for path in (
                *(pair[0] for pair in (kind.name, kind.key) if pair),
                *(a.event for a in kind.aspects),
            )
        ]
        compared = {path.partition(".")[0] for path in paths}
        assert set(command.message_type.fields_by_name) - compared - harmless - renamed - others == set()
