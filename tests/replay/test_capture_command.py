"""`pinwatch capture`: what it keeps, and that nothing planted reaches the disk."""

import json
import shutil
import uuid
from datetime import UTC, date, datetime, timedelta

import pytest
import yaml
from temporalio.worker import Worker

from pinwatch_ci.corpus.exports.loader import load_history
from pinwatch_worker.replay.history.codec import Codec
from pinwatch_worker.replay.history.facts import read_facts
from pinwatch_worker.replay.protocol import Job
from tests.replay.recording import ORDER_ID, PLANTED, SAMPLES, SHOP, edited, everything_in, load
from tests.support.cli import pinwatch, pinwatch_async

KEY = "a key that is long enough"


def capture(project, *arguments, code=("--workflows", "shop"), **options):
    return pinwatch("capture", *arguments, *code, "--format", "json", cwd=project, **options)


def outcomes(result):
    return sorted(each["outcome"] for each in result.json["histories"])


def entries(corpus):
    return yaml.safe_load((corpus / "index.yaml").read_text())["histories"]


def test_no_planted_value_is_in_the_corpus(exported, captured):
    assert [value for value in PLANTED if value not in everything_in(exported)] == []
    assert [value for value in PLANTED if value in everything_in(captured)] == []
    assert "shop_recorded.py" not in everything_in(captured)  # A stack trace.


def test_the_index_lists_exactly_what_was_kept(captured):
    kept = {field for entry in entries(captured) for field in entry.get("kept", ())}
    assert {field for field in kept if field.startswith("WorkflowExecutionStarted.input")} == {
        "WorkflowExecutionStarted.input[0].tier",  # An enum.
        "WorkflowExecutionStarted.input[0].coupon",  # A literal.
        "WorkflowExecutionStarted.input[1]",  # The number of months, which decides how often the run loops.
    }
    assert all(entry.keys() >= {"sha256", "workflow_id", "build", "captured"} for entry in entries(captured))


async def test_from_a_server_it_only_adds_and_the_key_is_not_stored(project, shop):
    (scratch := project / "scratch").mkdir()
    variables = {"PINWATCH_REDACTION_KEY": KEY, "TMPDIR": str(scratch)}
    arguments = ("capture", "--into", "new", "--workflows", "shop", "--format", "json")
    first = await pinwatch_async(
        *arguments, "--query", "WorkflowType='Subscription'", client=shop, cwd=project, env=variables
    )
    assert (first.code, outcomes(first)) == (0, ["added"] * 2)
    before = {file: file.read_bytes() for file in (project / "new").rglob("*.json")}

    second = await pinwatch_async(*arguments, client=shop, cwd=project, env=variables)
    assert outcomes(second) == ["added"] * 7 + ["present"] * 2
    assert {file: file.read_bytes() for file in before} == before
    written = everything_in(project / "new") + (second.out + second.err).lower()
    assert [value for value in [*PLANTED, KEY] if value in written] == []
    assert not list(scratch.iterdir())
    # One key gives one pseudonym, so the runs of a chain still share an id.
    assert (
        len({entry["workflow_id"] for entry in entries(project / "new") if "Subscription" in entry["file"]})
        == 1
    )
    assert {entry["namespace"] for entry in entries(project / "new")} == {shop.namespace}


def test_a_few_are_kept_for_each_path(project, exported):
    (project / "many").mkdir()
    history = json.loads((exported / "monthly-next.json").read_text())
    for number in range(6):
        history["events"][0]["workflowExecutionStartedEventAttributes"]["originalExecutionRunId"] = str(
            uuid.uuid4()
        )
        (project / f"many/{number}.json").write_text(json.dumps(history))
    assert outcomes(capture(project, "many", "--into", "histories")) == ["added"] * 2 + ["alike"] * 4
    assert (
        outcomes(capture(project, "many", "--into", "histories", "--all")) == ["added"] * 4 + ["present"] * 2
    )


def test_bad_input_is_withheld_and_the_rest_is_added(project, exported):
    (project / "cut.json").write_text((exported / "plain.json").read_text()[:900])
    (project / "shop.py").write_text(edited(SHOP, "@workflow.defn\nclass Subscription", "class Subscription"))
    result = capture(project, "cut.json", exported / "monthly.json", exported / "child.json", "--into", "new")
    assert (result.code, outcomes(result)) == (1, ["added", "other-type", "withheld"])
    assert capture(project, exported, "--into", "new", env={"PINWATCH_REDACTION_KEY": "short"}).code == 2


async def test_a_run_that_is_stuck_is_told_from_one_that_other_code_made(temporal, exported, tmp_path):
    crash = "from temporalio import workflow\n@workflow.defn\nclass Gift:\n    @workflow.run\n"
    crash += (
        "    async def run(self, name: str):\n        await workflow.sleep(0.01)\n        raise KeyError\n"
    )
    client = await temporal.new_namespace()
    async with Worker(client, task_queue="shop", workflows=[load(tmp_path, "crash", crash).Gift]):
        handle = await client.start_workflow("Gift", "Ann", id="stuck", task_queue="shop")
        async for event in handle.fetch_history_events(wait_new_event=True):
            if event.HasField("workflow_task_failed_event_attributes"):
                break
    (tmp_path / "stuck.json").write_text((await handle.fetch_history()).to_json())

    def advice(file):
        return pinwatch("capture", file, "--into", "histories", "--workflows", "crash", cwd=tmp_path).out

    assert "The real run is stuck too" in advice("stuck.json")
    assert "Capture with the code that the runs were made by" in advice(exported / "child.json")


@pytest.fixture(scope="module")
async def vault(temporal, tmp_path_factory):
    """Two runs of the vault sample on a server; the path of the second depends on a text field."""
    folder = tmp_path_factory.mktemp("vault")
    module = load(folder, "vault", (SAMPLES / "vault.py").read_text())
    client = await temporal.new_namespace(data_converter=module.converter)
    served = {"workflows": [module.Pay], "activities": [module.book], "interceptors": module.app.interceptors}
    async with Worker(client, task_queue="vault", **served):
        for country in ("NOR", "PRT"):
            transfer = module.Transfer(
                id=ORDER_ID,
                holder="Zqname Zqsurname",
                born=date(1984, 3, 17),
                sent=datetime(2026, 5, 4, 3, 2, 1, tzinfo=UTC),
                hold=timedelta(days=3, seconds=5),
                amount="8231.55",
                rail="swift",
                speed="instant",
                country=country,
            )
            await client.execute_workflow(
                module.Pay.run, transfer, id=f"zquser-{country}", task_queue="vault"
            )
    return client, module, folder


async def test_models_behind_a_codec_are_redacted_and_still_decode(vault, tmp_path):
    client, module, folder = vault
    shutil.copy(folder / "vault.py", tmp_path)
    app = ("--app", "vault:app")
    # A made-up country could be the right one by chance, so the key is fixed.
    options = {"client": client, "code": app, "env": {"PINWATCH_REDACTION_KEY": KEY}}
    first = capture(tmp_path, "--into", "histories", **options)
    assert (first.code, outcomes(first)) == (1, ["added", "withheld"])
    assert "no substitute was found for WorkflowExecutionStarted.input[0].country" in first.out
    assert outcomes(capture(tmp_path, "--into", "histories", "--keep", "country", **options)) == [
        "added",
        "present",
    ]

    for file in (tmp_path / "histories/Pay").iterdir():
        history = load_history(file.read_bytes())
        assert await Codec(module.converter).decode(
            history, read_facts(history, Job(namespace=client.namespace))
        )
        text = str(history).lower()
        assert [value for value in [*PLANTED, "8231", "2026-05-04", "statement of"] if value in text] == []
        payload = history.events[0].workflow_execution_started_event_attributes.input.payloads[0]
        transfer = module.Transfer.model_validate_json(payload.data)
        assert (transfer.rail, transfer.speed, transfer.id.version) == (module.Rail.SWIFT, "instant", 4)

    assert pinwatch("replay", "histories", *app, cwd=tmp_path).code == 0
    (tmp_path / "vault.py").write_text(
        edited((folder / "vault.py").read_text(), "amount / 100", "amount / 10")
    )
    assert (
        "activity book: arguments changed at [1]" in pinwatch("replay", "histories", *app, cwd=tmp_path).out
    )


def test_a_payload_that_cannot_be_read_is_never_written(vault, tmp_path):
    client, _, folder = vault
    result = capture(folder, "--into", tmp_path, client=client, code=("--workflows", "vault"))
    assert (result.code, outcomes(result)) == (1, ["withheld"] * 2)
    assert "give --app, with the codec" in result.out
    assert not list(tmp_path.iterdir())
