"""Capture on workers in other languages, which show nothing of their code."""

import base64
import json
import shlex
from pathlib import Path

import pytest

from pinwatch_ci.corpus.redaction.other_source import read_folder
from tests.polyglot import workers
from tests.replay.recording import everything_in
from tests.support.cli import pinwatch
from tests.support.isolation import need_isolation

pytestmark = pytest.mark.timeout(900)


def planted(text):
    """The runs' own values, swapped for some that are easy to find."""
    history = json.loads(text)

    def swap(node):
        for key, value in node.items() if isinstance(node, dict) else enumerate(node):
            if key == "data" and isinstance(value, str):
                data = base64.b64decode(value).replace(b"home", b"12 Zqstreet").replace(b'pen"', b'zqwish"')
                node[key] = base64.b64encode(data.replace(b"1250", b"48211937")).decode()
            elif isinstance(value, dict | list):
                swap(value)

    swap(history)
    return json.dumps(history)


@pytest.mark.parametrize("language", workers.LANGUAGES)
async def test_histories_are_redacted_and_still_guard_the_code(language, temporal, tmp_path):
    need_isolation()
    (runs := tmp_path / "runs").mkdir()
    for name, text in (await workers.record(await temporal.new_namespace(), language, tmp_path)).items():
        (runs / f"{name}.json").write_text(planted(text))
    (runs / "other.json").write_text((runs / "gift.json").read_text().replace('"Gift"', '"Unheard"'))
    private, corpus = ["zqstreet", "zqwish", "48211937"], tmp_path / "corpus"
    assert all(value in everything_in(runs) for value in private)

    worker = ("--command", shlex.join(workers.worker_command(language)), "--format", "json")
    source = Path(workers.__file__).with_name(language)
    result = pinwatch("capture", runs, "--into", corpus, *worker, cwd=source)
    outcomes = [(each["outcome"], each.get("verdict")) for each in result.json["histories"]]
    assert outcomes == [("added", "pass")] * 4 + [("other-type", None)], result.out
    assert [value for value in private if value in everything_in(corpus) + result.out] == []

    assert pinwatch("replay", corpus, *worker).code == 0
    closed = max((corpus / "Order").iterdir(), key=lambda file: file.stat().st_size).read_text()
    changed = pinwatch(
        "replay", workers.write_changes(tmp_path / "new", {"closed": closed}, ["amount"]), *worker
    )
    assert "activity charge: arguments changed" in changed.out


def test_the_vocabulary_of_other_languages_leaves_out_comments_tests_and_dependencies(tmp_path):
    files = {
        "order.go": 'type O struct { Total int `json:"total_cents"` } // Zqcomment\n'
        'if s == "gold" && n > 2_500 {',
        "Order.java": "enum Tier { PLAIN } int getDueDay() {} /* zqblock */",
        "order_test.go": '"zqtest"',
        "node_modules/x/index.js": '"zqlibrary"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    vocabulary = read_folder(tmp_path)
    assert vocabulary.knows("total_cents") and vocabulary.knows("dueDay") and vocabulary.has_number(2500)
    assert {"gold", "PLAIN"} <= vocabulary.literals
    assert not [word for word in vocabulary.words if word.startswith("zq")]
