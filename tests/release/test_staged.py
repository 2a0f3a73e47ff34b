"""When production's pull request may open. tests/release/test_adoption.py has the real server."""

import pytest

from pinwatch_ci.release.staged import releases_in
from pinwatch_core.findings import Finding, Severity, Unknown
from pinwatch_core.report import findings_report
from pinwatch_worker.errors import PinwatchError
from tests.support.manifests import CLEAN, load, write


def finding(check, build):
    return Finding(check=check, severity=Severity.CRITICAL, message="", remedy="", build_id=build)


# The builds, the findings, what was not seen, and whether to go on, to wait or to give up.
STATES = {
    "current and healthy": ({"v0-aaaa": "Draining", "v1-b7c9": "Current"}, [], [], "go"),
    "not yet synced": ({"v0-aaaa": "Current"}, [], [], "wait"),
    "ramping": ({"v0-aaaa": "Current", "v1-b7c9": "Ramping"}, [], [], "wait"),
    "a tag that only starts alike": ({"v1-rc1-b7c9": "Current", "v10-b7c9": "Current"}, [], [], "wait"),
    "current, with dead workers": ({"v1-b7c9": "Current"}, [finding("Dead", "v1-b7c9")], [], "wait"),
    "current, but not all was seen": ({"v1-b7c9": "Current"}, [], [Unknown("runs", "denied")], "wait"),
    "failing": ({"v1-b7c9": "Current"}, [finding("BuildFailing", "v1-b7c9")], [], "give up"),
    "the build before is failing": (
        {"v1-b7c9": "Inactive"},
        [finding("BuildFailing", "v0-aaaa")],
        [],
        "wait",
    ),
}


@pytest.mark.parametrize(("builds", "findings", "unknown", "expected"), STATES.values(), ids=STATES)
def test_only_a_build_that_is_current_and_healthy_goes_on(tmp_path, builds, findings, unknown, expected):
    (release,) = releases_in(tmp_path / "all.yaml", load(write(tmp_path, {"all.yaml": CLEAN})))
    assert (release.namespace, release.deployment) == ("orders", "team/shop")
    versions = [{"build_id": build, "status": status} for build, status in builds.items()]
    check = findings_report("check", findings, unknown, looked_at="", data={"versions": versions})
    assert expected == (
        "give up" if release.has_failed(check) else "wait" if release.obstacle(check) else "go"
    )


def test_a_file_that_makes_no_worker_is_refused(tmp_path):
    with pytest.raises(PinwatchError, match="no worker is rendered"):
        releases_in(tmp_path / "other.yaml", load(write(tmp_path, {"all.yaml": CLEAN, "other.yaml": "a: b"})))
