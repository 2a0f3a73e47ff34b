"""Which answers stand, which can count, and what a run's copy of the saga has missed. All pure."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from pinwatch_renewal.domain.answers import standing_answer
from pinwatch_renewal.domain.lease import Address
from pinwatch_renewal.domain.messages import Choice, Decision, Terms
from pinwatch_renewal.domain.receipts import Receipt, objection
from pinwatch_renewal.domain.saga import Phase, Recorded, Saga
from pinwatch_renewal.settings import Settings

END = 1_900_000_000.0
SENT = Saga(Address("L-1", "20300317"), Phase.OFFER_SENT, 2, END, terms=Terms(1000), offer=1, offer_sent=1)
ACCEPT, VACATE = Decision("k", Choice.ACCEPTED), Decision("k", Choice.NOTICE_TO_VACATE)
CANCEL = Decision("w", Choice.CANCELLED, by="a manager")


def ended(phase, *decisions, **fields):
    return replace(SENT, phase=Phase(phase), decisions=tuple(Recorded(*each) for each in decisions), **fields)


def moved(days):
    return Address("L-1", f"{date(2030, 3, 17) + timedelta(days):%Y%m%d}")


@pytest.mark.parametrize("phase", ["accepted", "declined", "notice_to_vacate"])
@pytest.mark.parametrize(("days", "stands"), [(-400, True), (-1, True), (1, True), (335, True), (364, False)])
def test_an_answer_stands_until_the_lease_runs_a_whole_term_longer(phase, days, stands):
    answer = standing_answer(moved(days), [ended(phase)], [], reopening=False)
    assert (answer and answer.choice) == (phase if stands else None)


@pytest.mark.parametrize(
    ("saga", "days", "stands"),
    [
        (ended("accepted", terms=Terms(1000, 6)), 181, False),
        (ended("accepted", terms=Terms(1000, 24)), 365, True),
        (ended("notice_to_vacate", terms=Terms(1000, 1)), 31, True),
        (ended("holdover"), 3, False),
        (ended("holdover", (VACATE, "late")), 3, True),
        (ended("cancelled", (CANCEL, "on_time"), (CANCEL, "late")), 3, False),
        (ended("cancelled", (ACCEPT, "superseded"), (CANCEL, "on_time")), 3, False),
    ],
)
def test_what_counts_as_an_answer_and_as_a_term(saga, days, stands):
    assert bool(standing_answer(moved(days), [saga], [], reopening=False)) == stands


@pytest.mark.parametrize(
    ("saga", "unread", "held"),
    [
        (ended("notice_to_vacate", (VACATE, "on_time")), [], False),
        (ended("cancelled", (CANCEL, "on_time")), [], False),
        (ended("cancelled", (CANCEL, "on_time")), [VACATE], True),
        (ended("accepted", (ACCEPT, "on_time")), [], True),
        (ended("notice_to_vacate", (VACATE, "on_time"), (CANCEL, "late")), [], True),
        (ended("notice_to_vacate", (VACATE, "on_time"), (ACCEPT, "late")), [], True),
    ],
)
def test_reopening_is_held_where_the_manager_may_not_know_the_answer(saga, unread, held):
    receipts = [Receipt(saga.address, 0, decision) for decision in unread]
    assert bool(standing_answer(saga.address, [saga], receipts, reopening=True)) == held


@pytest.mark.parametrize(
    ("phase", "received_at", "arrival"),
    [
        ("offer_sent", END - 1, "on_time"),
        ("offer_sent", END, "late"),
        ("offer_sent", None, "on_time"),
        ("holdover", END - 1, "on_time"),
        ("holdover", END + 1, "late"),
        ("holdover", None, "late"),
        ("cancelled", END - 1, "late"),
    ],
)
def test_arrival_follows_the_time_of_receipt(phase, received_at, arrival):
    assert ended(phase).arrival_of(replace(ACCEPT, received_at=received_at)) == arrival


def test_a_key_of_the_tenants_is_not_a_managers_too():
    saga = ended("offer_sent", (ACCEPT, "superseded", 1))
    assert objection(saga, ACCEPT) is None
    assert "already used" in objection(saga, replace(ACCEPT, by="a manager"))


@pytest.mark.parametrize(
    ("stored", "copy", "overtakes"),
    [
        (SENT, SENT, False),
        (SENT, replace(SENT, revision=3), False),
        (SENT, replace(SENT, revision=1), True),
        (SENT, replace(SENT, reminders=1), True),
        (ended("offer_sent", (ACCEPT, "superseded")), replace(SENT, revision=9), True),
        (ended("awaiting_report"), ended("prepared", document="a link"), False),
    ],
)
def test_when_the_stored_saga_overtakes_a_copy(stored, copy, overtakes):
    assert stored.overtakes(copy) == overtakes


def test_an_idle_cycle_wakes_seldom_but_daily_unless_a_person_chose_otherwise():
    assert 10 * 3600 <= Settings().timing.upgrade_check_seconds < 23 * 3600
    assert not Settings(upgrade_check_seconds=3600).timing.has_former_default
