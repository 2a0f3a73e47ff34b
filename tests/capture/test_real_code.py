"""Capture of real runs whose code tests, validates and passes on private values."""

import json
import pickle
import re
import shutil
import time
import zlib
from datetime import date
from pathlib import Path

import pytest
import yaml
from temporalio.worker import Worker

from pinwatch_ci.corpus.exports.loader import load_history
from tests.replay.recording import edited, everything_in, load
from tests.support.cli import pinwatch

CLINIC = (Path(__file__).parent / "samples/clinic.py").read_text()
API_KEY, TOKEN, TENANT = (
    "zq_live_81hTTw0PPx4",
    "zqtoken0123456789abcdefgh",
    "7b1e4c52-9a3d-4f60-8c17-2d5e6f708192",
)
SECRETS = {"CLINIC_API_KEY": API_KEY, "CLINIC_SECRETS": f"{TOKEN},{TENANT}"}
TESTED = {
    "ssn": "078051120",
    "email": "zqjane.doe@corp.example",
    "note": "URGENT: zqlump found",
    "born": "1961-03-27",
    "seen": "27/11/2019",
    "fee": "2571.35",
    "age": 42,
    "account": 88213476,
    "doctor": "Zqi",
    "referrer": "Zqi",
    "due": int(time.time()) + 9 * 86400 + 4321,
    "ward": "BC-274913",
    "extra": '{"insured": true, "zqpolicy": "zqgold"}',
    "visits": 3,
    "count": 3,
}
VALIDATED = {
    "site": "https://zqada.example.org:8443/me?zqtoken=1",
    "home": "203.0.113.254",
    "office": "2001:db8:85a3::8a2e:370:7334",
    "network": "198.51.100.0/24",
    "id": "5d1c9e42-77ab-4c0d-9f31-0a6b2e8d4c57",
    "iban": "DE89370400440532013000",
    "card": "4111111111111111",
    "income": 54321,
    "share": "0.318309",
    "born": "1984-03-17",
    "start": "2026-05-04T03:02:01+05:30",
    "end": "2026-05-09T00:00:00Z",
}
CHART = {"diagnosis": "diabetes", "smoker": True, "region": "zqnorth", "pin": "987654321"}
RUNS = {
    "Tests": TESTED,
    "Validates": VALIDATED,
    "Sends": {"name": " Zqname ", "phone": "+49 (151) 234-56789", "cents": 421337, "due_in": 17712345},
    "Derives": {"email": "zquser@zqmail.example", "count": 2, "cents": 73519},
    "Admits": CHART,
    "Admits-by-pin": {**CHART, "pin": "123456789"},
}


@pytest.fixture(scope="module")
async def clinic(temporal, tmp_path_factory):
    """A folder with the code, and in runs/ an exported history for each of RUNS."""
    folder = tmp_path_factory.mktemp("clinic")
    (folder / "runs").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        for name, value in SECRETS.items():
            patch.setenv(name, value)
        module = load(folder, "clinic", CLINIC)
        client = await temporal.new_namespace(data_converter=module.converter)
        async with Worker(client, task_queue="clinic", workflows=module.WORKFLOWS, activities=[module.echo]):
            runs = {**RUNS, "Reads": module.Scan("Zqpatient", date(2019, 11, 27))}
            for name, value in runs.items():
                run = await client.start_workflow(
                    name.partition("-")[0], value, id=f"zq{name}", task_queue="clinic"
                )
                await run.result()
                (folder / f"runs/{name}.json").write_text((await run.fetch_history()).to_json())
    return folder


def capture(folder, into, *arguments):
    # CI sets variables whose values are ordinary words. The code does not read them.
    env = {
        **SECRETS,
        "GITHUB_WORKFLOW": "visit",
        "HOME_NAME": "clinic",
        "PINWATCH_REDACTION_KEY": "a key that is long enough",
    }
    return pinwatch(
        "capture", *arguments, "--into", into, "--app", "clinic:app", "--format", "json", cwd=folder, env=env
    )


@pytest.fixture(scope="module")
def report(clinic):
    return capture(clinic, "corpus", "runs")


def events(corpus, name):
    [file] = (corpus / name).iterdir()
    return load_history(file.read_bytes()).events


def argument(corpus, name):
    return events(corpus, name)[0].workflow_execution_started_event_attributes.input.payloads[0].data


def test_all_are_written_but_the_one_whose_path_needs_a_private_value(report):
    [withheld] = [each for each in report.json["histories"] if each["outcome"] != "added"]
    line = 1 + next(at for at, text in enumerate(CLINIC.splitlines()) if "zlib.crc32" in text)
    assert (report.code, withheld["source"]) == (1, "runs/Admits-by-pin.json")
    assert "no substitute was found for WorkflowExecutionStarted.input[0].pin" in withheld["message"]
    assert f"another branch at clinic.py:{line}" in withheld["message"]


def test_no_value_is_in_the_corpus_or_the_report(clinic, report):
    text = everything_in(clinic / "corpus") + (report.out + report.err).lower()
    values = [value for run in RUNS.values() for value in run.values()] + [
        API_KEY,
        TOKEN,
        TENANT,
        "4915123456789",
    ]
    assert [value for value in values if len(str(value)) > 5 and str(value).lower() in text] == [
        "diabetes"
    ] * 2
    assert not re.findall(r"zq(?:jane|lump|policy|gold|ada|token|name|user|mail|patient)", text)


def test_only_what_the_code_tests_stays_and_the_report_says_why(clinic, report):
    new = json.loads(argument(clinic / "corpus", "Tests"))
    assert [name for name in TESTED if new[name] == TESTED[name]] == ["visits"]
    why = {
        name.rpartition(".")[2]: " ".join(reasons) for name, reasons in report.json["kept_because"].items()
    }
    assert "under 100 that decides the path" in why["visits"]
    assert "a part that is a literal" in why["email"]
    assert "side of a threshold" in why["income"]
    assert "enum value" in why["diagnosis"]
    assert not why.keys() & {"count", "home", "id", "site", "region"}


def test_what_comes_from_the_environment_is_left_out_and_the_rest_is_compared(clinic, report, tmp_path):
    sent = [
        json.loads(payload.data or "null")
        for event in events(clinic / "corpus", "Sends")
        for payload in event.activity_task_scheduled_event_attributes.input.payloads
    ]
    tenant, generated, now, _ = sent[2]
    assert {sent[0]["key"], sent[1], tenant} == {"<pinwatch: not recorded>"}
    assert generated in everything_in(clinic / "runs") and now.lower() in everything_in(clinic / "runs")
    assert "ActivityTaskScheduled(echo).input[0].key" in report.json["not_compared"]

    def replay(source):  # With none of the secrets.
        (tmp_path / "clinic.py").write_text(source)
        files = [folder for folder in (clinic / "corpus").iterdir() if folder.is_dir()]
        return pinwatch("replay", *files, "--app", "clinic:app", cwd=tmp_path)

    assert replay(CLINIC).code == 0
    assert "arguments changed" in replay(edited(CLINIC, 'p["cents"] * 2', 'p["cents"] * 3')).out


def test_a_payload_that_only_the_teams_converter_reads_is_redacted_too(clinic, report):
    scan = pickle.loads(zlib.decompress(argument(clinic / "corpus", "Reads")))
    assert scan["patient"] != "Zqpatient" and scan["taken"] != date(2019, 11, 27)


def test_saved_fields_hold_for_later_captures_with_no_flags(clinic, tmp_path):
    fields = ("--keep", "pin", "--never-keep", "diagnosis", "--never-keep", "smoker")
    assert capture(clinic, tmp_path, "runs/Admits.json", *fields, "--save-fields").code == 0
    shutil.rmtree(tmp_path / "Admits")
    index = yaml.safe_load((tmp_path / "index.yaml").read_text())
    (tmp_path / "index.yaml").write_text(yaml.safe_dump({**index, "histories": []}))

    later = capture(clinic, tmp_path, "runs/Admits-by-pin.json")
    chart = json.loads(argument(tmp_path, "Admits"))
    assert (later.code, chart["pin"], chart["smoker"]) == (0, "123456789", False)
    assert "diabetes" not in everything_in(tmp_path) and "zqnorth" not in everything_in(tmp_path)
    assert (
        "named as a field to keep" in later.json["kept_because"]["WorkflowExecutionStarted.input[0].pin"][0]
    )
    assert "both to keep and never" in capture(clinic, tmp_path, "runs", "--keep", "smoker").out


def test_a_field_never_to_keep_withholds_a_history_whose_path_needs_it(clinic, tmp_path):
    result = capture(clinic, tmp_path, "runs/Tests.json", "--never-keep", "visits")
    assert result.code == 1
    assert re.search(
        r"input\[0\]\.visits: .* It is a field never to keep", result.json["histories"][0]["message"]
    )


def test_a_failure_while_capturing_prints_no_value(clinic, tmp_path):
    raises = 'raise ValueError(p["name"] + p["phone"])\n        await send(base64'
    (tmp_path / "clinic.py").write_text(edited(CLINIC, "await send(base64", raises))
    (tmp_path / "cut.json").write_text((clinic / "runs/Sends.json").read_text()[:900])
    result = capture(tmp_path, "corpus", clinic / "runs/Sends.json", "cut.json")
    assert [each.get("verdict") for each in result.json["histories"]] == ["fail", None]
    text = (result.out + result.err).lower() + everything_in(tmp_path / "corpus")
    assert [value for value in ("zqname", "56789", API_KEY.lower(), TENANT) if value in text] == []
