from temporalio.common import WorkerDeploymentVersion as Version

from pinwatch_core.formats import render
from pinwatch_operator.rescue.outcomes import Outcome, rescue_report

ODD = 'a"b <i>|`x`\x1b[2J\nmoved  everything'


def report(*outcomes):
    return rescue_report(outcomes, Version("shop/orders", "v2"), acted=True, journal=None)


def test_only_a_stranded_or_failed_run_makes_the_exit_code_one():
    settled = [Outcome("a", "", "moved", ""), Outcome("b", "", "closed", "")]
    assert report(*settled).exit_code == 0
    for ending in ("refused", "rolled-back", "unknown"):
        assert report(*settled, Outcome("c", "", ending, "")).exit_code == 1
    assert report(Outcome("c", "", "moved", "", alarming=True)).exit_code == 1


def test_runs_with_one_fate_share_an_entry_and_json_lists_them_all():
    many = report(*(Outcome(f"run-{number}", "", "moved", "moved to v2") for number in range(1000)))
    assert len(render(many, "text").splitlines()) < 10
    assert len(many.to_json()["runs"]) == 1000


def test_odd_ids_and_messages_stay_text():
    odd = report(Outcome(ODD, "", "refused", ODD))
    for output_format in ("text", "markdown"):
        shown = render(odd, output_format)
        assert "\x1b[2J" not in shown
        assert "\nmoved" not in shown
    assert "<i>" not in render(odd, "markdown")
    assert odd.to_json()["runs"][0]["workflow_id"] == ODD
