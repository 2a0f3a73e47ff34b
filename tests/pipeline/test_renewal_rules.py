"""The pure parts: gates, triage, settings, and the harness's own diff."""

import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinwatch_renewal.domain.gates import FORCEABLE, Facts, Force, Reason, judge
from pinwatch_renewal.domain.lease import Address, Lease, Occupancy, Signer
from pinwatch_renewal.domain.saga import Failure, Saga
from pinwatch_renewal.domain.triage import Triage, triage
from pinwatch_renewal.settings import Settings
from pinwatch_worker.errors import PinwatchError
from tests.pipeline import golden
from tests.pipeline.model import Pin
from tests.support import ROOT

NOW = datetime(2030, 1, 1, tzinfo=UTC)
WINDOW = timedelta(days=90)
LEASE = Lease("L-1", "P-1", NOW + WINDOW, 1, "O-1", (Occupancy("O-1", (Signer("A", "a@example.com"),)),))
CLEAN = Facts(NOW, WINDOW, LEASE, False, False, False, False)
SAGA = Saga(Address("L-1", "20300401"))

leases = st.builds(
    replace,
    st.just(LEASE),
    ends_at=st.integers(-5, 200).map(lambda days: NOW + timedelta(days=days)),
    occupancy_id=st.sampled_from(["O-1", "O-2"]),
    non_renewal_reason=st.sampled_from([None, "sale"]),
    needs_review=st.booleans(),
)


@given(st.builds(Facts, st.just(NOW), st.just(WINDOW), leases), st.sets(st.sampled_from(Reason)))
def test_forcing_passes_only_the_named_forceable_gates_and_says_which(facts, force):
    plain, forced = judge(facts), judge(facts, tuple(force))
    assert set(forced.forced) == set(plain.reasons) & force & set(FORCEABLE)
    assert list(forced.reasons) == [r for r in Reason if r in plain.reasons and r not in forced.forced]
    assert (forced.disposition == "start") == (not forced.reasons)


@pytest.mark.parametrize(
    ("seconds", "reasons"),
    [(0, ("lease_ended",)), (1, ()), (90 * 86400, ()), (90 * 86400 + 1, ("outside_window",))],
)
def test_the_edges_of_the_window(seconds, reasons):
    lease = replace(LEASE, ends_at=NOW + timedelta(seconds=seconds))
    assert judge(replace(CLEAN, lease=lease)).reasons == reasons


@pytest.mark.parametrize(
    "email", [None, "", "n/a", "N/A", "none", "a@b", "a@b.", "a b@c.org", "a@b.org; c@d.org"]
)
def test_what_is_not_an_email(email):
    assert Signer("A", email).valid_email is None


@pytest.mark.parametrize(
    "email", ["o'neil+flat@mail.example.co.uk", " padded@example.com\n", "é@bücher.example"]
)
def test_what_is_an_email(email):
    assert Signer("A", email).valid_email == email.strip()


def test_one_instant_is_one_cycle_in_any_time_zone():
    elsewhere = replace(LEASE, ends_at=LEASE.ends_at.astimezone(timezone(timedelta(hours=-8))))
    assert elsewhere.address.workflow_id == LEASE.address.workflow_id == "renewal-L-1-20300401"


def test_a_force_does_not_outlive_a_reopening():
    saga = SAGA.with_force(Force((Reason.SUPPRESSED,))).with_force(Force((Reason.CYCLE_FINISHED,)))
    assert saga.with_force(Force((Reason.HUMAN_REVIEW,))).forced_gates == ("cycle_finished", "human_review")


@pytest.mark.parametrize(
    ("kind", "failures", "expected"),
    [
        (None, 9, Triage(True)),
        ("rejected", 1, Triage(False, "manager")),
        ("unavailable", 2, Triage(True)),
        ("unavailable", 3, Triage(True, "operations")),
        ("timeout", 30, Triage(True, "manager")),
    ],
)
def test_triage(kind, failures, expected):
    assert triage(replace(SAGA, failure=kind and Failure(kind), failures=failures)) == expected


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("REMIND_SECONDS", "7d"),
        ("REMIND_SECONDS", "nan"),
        ("RUN_AGE_SECONDS", "5184000"),
        ("PMS_URL", "pms:80"),
    ],
)
def test_a_bad_setting_is_named(name, value):
    with pytest.raises(PinwatchError, match=f"RENEWAL_{name}"):
        Settings.from_environment({f"RENEWAL_{name}": value})


def test_importing_the_app_touches_nothing_and_loads_no_adapter(tmp_path):
    code = "import sys, pinwatch_renewal.app; print({'sqlalchemy', 'aiohttp'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "set()\n"
    assert not list(tmp_path.iterdir())


GOOD, BAD = {"phase": "accepted"}, {"violations": ["lost_decision"]}
PIN = Pin("a signal with no start", GOOD)


@pytest.mark.parametrize(
    ("before", "after", "pin", "status"),
    [
        (GOOD, GOOD, None, "UNCHANGED"),
        (BAD, BAD, PIN, "UNCHANGED"),
        (BAD, GOOD, PIN, "FIXED_DEFECT"),
        (BAD, {"phase": "declined"}, PIN, "REGRESSION"),
        (BAD, GOOD | BAD, PIN, "REGRESSION"),
        (GOOD, BAD, None, "REGRESSION"),
        (GOOD, None, None, "REGRESSION"),
    ],
)
def test_the_diff(before, after, pin, status):
    sides = ({"a | b": before}, {"a | b": after} if after else {}, {"a | b": pin})
    assert golden.table(*sides).splitlines()[2].startswith(f"| {status} |")
    assert golden.passes(*sides) == (status != "REGRESSION")


def test_a_new_scenario_passes_against_an_older_copy_unless_it_brings_a_violation():
    assert golden.passes({}, {"new": GOOD}, {})
    assert not golden.passes({}, {"new": BAD}, {})


def test_the_diff_command_fails_on_a_regression(tmp_path):
    outcomes = golden.read()
    golden.write({**outcomes, next(iter(outcomes)): {"phase": "another"}}, tmp_path / "base.json")
    command = [sys.executable, "-m", "tests.pipeline", "--base", tmp_path / "base.json"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert (done.returncode, done.stdout.count("| REGRESSION |")) == (1, 1)
