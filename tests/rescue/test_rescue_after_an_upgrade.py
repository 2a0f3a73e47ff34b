"""What pinwatch 0.1.0 left behind, and what its workers still say.

That version wrote the fixtures: a rescue that was killed just after its wake, and a proof of three runs.
"""

import json
import shutil

from google.protobuf.json_format import Parse
from temporalio.api.history.v1 import History

from pinwatch_operator.rescue.asking import _read
from pinwatch_worker.proof import from_header, to_header
from pinwatch_worker.replay.history.facts import attributes
from tests.rescue.depot import Depot
from tests.support import ROOT

RELEASED = ROOT / "tests/fixtures/released"


def events_in(name):
    return Parse((RELEASED / name).read_text(), History()).events


def test_a_worker_is_asked_as_it_expects_and_its_proof_is_not_taken_for_a_rehearsal():
    events = events_in("proof.json")
    question = attributes(events[0]).header
    runs = dict(from_header(question)["runs"])
    assert to_header(runs=list(runs.items())) == question

    proofs = _read(events, "build v2")
    verdicts = {name: proofs[run_id].verdict for name, run_id in runs.items()}
    assert verdicts == {"plain": "pass", "drifting": "drift", "incompatible": "fail"}
    assert [proof.rehearsal for proof in proofs.values()] == [None] * 3


async def test_a_half_finished_rescue_is_finished_or_undone_and_its_journal_goes_on(client, tmp_path):
    override, wake = map(attributes, events_in("marks.json"))
    journal = shutil.copy(RELEASED / "journal.jsonl", tmp_path / "journal.jsonl")
    before = journal.read_text()
    with Depot(client, tmp_path) as depot:
        depot.launch("v1")
        depot.launch("v2", "next")
        await depot.promote("v1")
        kinds = {"woken": "plain", "unwoken": "plain", "incompatible": "incompatible"}
        await depot.start(kinds)
        await depot.workers["v2"].ready()
        depot.workers["v1"].kill()
        for name in kinds:
            await (await depot.describe(name)).set_override(override.versioning_override, override.identity)
        await client.get_workflow_handle("woken").signal(wake.signal_name)
        await depot.listed(3, "v2")

        again = ("--to", "v2", "--yes", "--journal", str(journal))
        done = await depot.rescue("--workflow-id", "woken", "--workflow-id", "unwoken", *again)
        assert (done.code, done.outcomes) == (0, {"woken": "moved", "unwoken": "moved"})
        assert "a person's override (depot/parcels:v1) was removed" in done.messages["woken"]
        assert {await depot.place(name) for name in done.outcomes} == {("v2", None)}
        assert (await depot.rescue("--build", "v1", *again)).outcomes == {"incompatible": "rolled-back"}
        assert await depot.place("incompatible") == ("v1", "v1")

    assert journal.read_text().startswith(before)
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    old, new = lines[: before.count("\n")], {line["step"]: line for line in lines[before.count("\n") :]}
    for line in old:
        assert line.keys() <= new[line["step"]].keys()
        assert line["format"] == new[line["step"]]["format"]
