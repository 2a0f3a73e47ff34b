"""`pinwatch replay` as a release engineer runs it."""

import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from pinwatch_ci.corpus.index import checksum
from tests.replay.recording import SHOP, edited
from tests.support.cli import pinwatch, pinwatch_async

SLEEP = "await asyncio.sleep(0.01)"


def replay(project, *arguments, source=None, **options):
    if source:
        (project / "shop.py").write_text(source)
    arguments = arguments if "--format" in arguments else (*arguments, "--format", "json")
    return pinwatch(
        "replay",
        *arguments,
        "--workflows",
        "shop",
        cwd=project,
        env={"PYTHONDONTWRITEBYTECODE": "1"},
        **options,
    )


def verdicts(result):
    return {Path(each["file"]).stem: each["verdict"] for each in result.json["results"]}


def checks(result):
    return sorted(finding["check"] for finding in result.json["findings"])


def line_of(text):
    return SHOP[: SHOP.index(text)].count("\n") + 1


def git(project, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=project, check=True, capture_output=True)


def rewrite_index(project, change):
    index = project / "histories/index.yaml"
    document = yaml.safe_load(index.read_text())
    change(document["histories"])
    index.write_text(yaml.safe_dump(document))


def test_unchanged_code_passes_and_coverage_names_what_no_history_reaches(project):
    result = replay(project, "histories", "--coverage")
    assert (result.code, set(verdicts(result).values()), checks(result)) == (0, {"pass"}, [])
    (reach,) = result.json["coverage"]
    refund = line_of('return {"refund"')
    assert (reach["missing_lines"], reach["missing_branches"]) == ([refund], [[refund - 1, refund]])


def test_every_broken_file_is_reported_in_one_run_with_the_line_at_fault(project, exported):
    shutil.copytree(exported, project / "exports")
    (project / "exports/cut.json").write_text((exported / "plain.json").read_text()[:5000])
    (project / 'exports/odd "name"\n::error::<b>.json').write_text("[]")
    broken = edited(SHOP, SLEEP, "await workflow.execute_activity(reserve, 'x', **SHORT)")
    result = replay(project, "exports", source=broken)
    assert result.code == 1
    assert {name for name, verdict in verdicts(result).items() if verdict == "fail"} == {
        "old",
        "plain",
        "gift",
    }
    assert verdicts(result)["cut"] == "unreadable"
    assert (
        f"the history has a timer, but the code produced activity reserve (at shop.py:{line_of(SLEEP)})"
        in result.out
    )

    annotations = replay(project, "exports", "--format", "github").out.splitlines()
    assert sum(line.startswith("::error ") for line in annotations) == len(annotations) - 1 == 5
    assert f"file=shop.py,line={line_of(SLEEP)}::" in annotations[1]
    assert ElementTree.fromstring(replay(project, "exports", "--format", "junit").out).get("failures") == "5"


def test_nothing_to_replay_is_never_a_pass(project, exported):
    (project / "empty").mkdir()
    empty = replay(project, "empty")
    assert (empty.code, checks(empty)) == (1, ["NoHistories"])
    events = json.loads((exported / "plain.json").read_text())["events"]
    (project / "empty/waiting.json").write_text(json.dumps(events[:2]))
    assert checks(replay(project, "empty")) == ["NoHistories"]
    assert replay(project, "nowhere").code == 2


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import nothing_like_it", "cannot import shop: ModuleNotFoundError"),
        ("x = 1", "shop has no @workflow.defn class"),
        (SHOP + "\nimport random\nSEED = random.random()", "a worker would not start with this code"),
    ],
    ids=["import", "no workflows", "sandbox"],
)
def test_code_that_cannot_load_is_named(project, source, words):
    result = replay(project, "histories", source=source)
    assert result.code == 2
    assert words in result.json["unknown"][0]["cause"]


def test_a_hang_or_a_crash_is_blamed_on_its_file_and_the_rest_go_on(project, exported):
    trouble = (
        "if order.gift:\n            while True: pass\n"
        "        if order.coupon == 'spring':\n            asyncio.base_events.os._exit(3)\n"
        "        if not order.coupon:\n            10**10**10\n"  # Never lets go of the interpreter.
        f"        {SLEEP}"
    )
    result = replay(project, exported, "--timeout", "8", source=edited(SHOP, SLEEP, trouble))
    broken = {name: verdict for name, verdict in verdicts(result).items() if verdict != "pass"}
    assert broken == {"gift": "timeout", "plain": "unknown", "old": "timeout"}
    assert f"shop.py:{line_of(SLEEP) + 1})" in result.out
    assert f"shop.py:{line_of(SLEEP) + 5})" in result.out


def test_code_that_hangs_on_every_history_is_given_up_on(project, exported):
    (project / "many").mkdir()
    for number in range(60):
        shutil.copy(exported / "monthly.json", project / f"many/{number}.json")
    shutil.copy(exported / "plain.json", project / "many")
    result = replay(
        project, "many", source=edited(SHOP, "for month in range(months):", "while True: pass\n        if 0:")
    )
    assert sorted(verdicts(result).values()) == ["pass"] + ["timeout"] * 60
    assert result.out.count("not replayed, because Subscription keeps hanging at shop.py") > 45


def test_accepted_drift_is_recorded_and_other_drift_still_blocks(project):
    intended = edited(SHOP, 'return "ended"', 'return "over"')
    assert replay(project, "histories", source=intended).code == 1
    assert replay(project, "histories", "--accept-drift").code == 0
    index = (project / "histories/index.yaml").read_text()
    assert "the workflow's completion: result changed" in index.replace("''", "'")
    assert "ended" not in index
    assert replay(project, "histories/Subscription").code == 0
    other = replay(project, "histories", source=edited(SHOP, 'return "ended"', 'return "done"'))
    assert (other.code, list(verdicts(other).values()).count("drift")) == (1, 1)


def test_fixtures_leave_only_by_retirement(project):
    git(project, "init", "--initial-branch", "main")
    git(project, "add", "histories")
    git(project, "commit", "--message", "Add histories")
    git(project, "switch", "--create", "change")
    first, second, third, windows, *_ = sorted((project / "histories/Checkout").iterdir())
    windows.write_bytes(windows.read_bytes().replace(b"\n", b"\r\n"))
    first.write_text(first.read_text() + " ")
    second.unlink()
    third.rename(project / "histories/Checkout/stray.json")
    assert checks(replay(project, "histories")) == [
        "FixtureEdited",
        "FixtureNotIndexed",
        *["FixtureRemoved"] * 2,
    ]

    def cover_up(entries):
        entries[0]["sha256"] = checksum(first.read_bytes())
        entries[2]["retired"] = {"date": "2020-01-01", "reason": "no such run is open"}
        del entries[1]

    (project / "histories/Checkout/stray.json").unlink()
    rewrite_index(project, cover_up)
    git(project, "commit", "--all", "--message", "Edit both")
    assert checks(replay(project, "histories")) == ["FixtureEdited", "FixtureRemoved"]
    assert replay(project, "histories", "--base", "HEAD").code == 0
    assert replay(project, "histories", "--base", "no-such-branch").code == 2

    (project / "histories/index.yaml").unlink()
    assert checks(replay(project, "histories")) == ["FixtureRemoved"] * 9


def test_a_new_workflow_type_needs_a_history(project):
    result = replay(
        project,
        "histories",
        source=SHOP + "\n@workflow.defn\nclass Refund:\n    @workflow.run\n    async def run(self): ...",
    )
    assert (result.code, checks(result)) == (1, ["WorkflowTypeNotCovered"])


def test_another_interpreter_needs_only_temporalio(project):
    venv.create(project / "other")
    packages = next((project / "other").glob("lib/*/site-packages"))
    for name in ("temporalio", "google", "nexusrpc", "typing_extensions.py"):
        (packages / name).symlink_to(Path(sysconfig.get_path("purelib"), name))
    python = project / "other/bin/python"
    assert subprocess.run([python, "-c", "import pinwatch_worker"], capture_output=True).returncode
    guarded = f"import sys\nassert sys.executable != {sys.executable!r}\n" + SHOP
    assert replay(project, "histories", "--python", python, source=guarded).code == 0

    (packages / "temporalio").unlink()
    lacking = replay(project, "histories", "--python", python)
    assert (lacking.code, "No module named 'temporalio'" in lacking.err) == (2, True)


async def test_live_replays_open_runs_and_stores_nothing(project, shop):
    (project / "shop.py").write_text(edited(SHOP, "timedelta(days=1)", "timedelta(days=2)"))
    before = set(project.rglob("*.json"))
    arguments = ("replay", "--workflows", "shop", "--format", "json", "--live")
    result = await pinwatch_async(*arguments, "WorkflowType='Checkout'", client=shop, cwd=project)
    assert [(each["file"].split()[0], each["verdict"]) for each in result.json["results"]] == [
        ("run", "drift")
    ]
    assert "zq" not in result.out and "2 days" not in result.out
    shown = await pinwatch_async(
        *arguments, "WorkflowType='Checkout'", "--show-values", client=shop, cwd=project
    )
    assert "open-zquser@zqmail.example" in shown.out and "is now 2 days" in shown.out
    assert set(project.rglob("*.json")) == before
    assert checks(await pinwatch_async(*arguments, "WorkflowType='Gift'", client=shop, cwd=project)) == [
        "NoHistories"
    ]
