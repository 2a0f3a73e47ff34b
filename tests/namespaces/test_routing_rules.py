"""The resolver. Stamps are tested on real databases, with the renewal store."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pinwatch_worker.routing import Rule, Rules

NOW = datetime(2030, 1, 1, tzinfo=UTC)


def rules(*written):
    return Rules("old", [Rule(cohort, to, NOW + timedelta(hours=hour)) for cohort, to, hour in written])


@pytest.mark.parametrize(
    ("written", "goes_to", "old_still_gets"),
    [
        pytest.param([], "old", ["*"], id="no rule"),
        pytest.param([("a", "new", -1)], "new", ["*"], id="its cohort"),
        pytest.param([("c", "new", -1)], "old", ["*"], id="another cohort"),
        pytest.param([("a", "new", -2), ("a", "old", -1)], "old", ["*", "a"], id="flipped back"),
        pytest.param([("a", "old", -2), ("*", "new", -1)], "new", [], id="all overrides what came before"),
        pytest.param([("*", "new", -2), ("a", "old", -1)], "old", ["a"], id="an exception to all"),
        pytest.param([("a", "new", -2), ("b", "old", -1)], "old", ["*", "b"], id="the later of two matches"),
        pytest.param([("*", "new", 1)], "old", ["*"], id="not yet in effect"),
        pytest.param([("*", "new", -1), ("a", "old", 5)], "new", ["a"], id="a pending rule points back"),
        pytest.param(
            [("*", "new", -1), ("a", "old", 5), ("a", "new", 5)], "new", [], id="a pending rule undone"
        ),
    ],
)
def test_where_work_goes(written, goes_to, old_still_gets):
    assert rules(*written).resolve(["a", "b"], NOW) == goes_to
    assert rules(*written).cohorts_bound_for("old", NOW) == old_still_gets


@given(
    st.lists(st.tuples(st.sampled_from("abc*"), st.sampled_from(["old", "new"]), st.integers(-3, 3))),
    st.sets(st.sampled_from("abcd")),
    st.integers(0, 4),
)
def test_no_work_ever_goes_to_a_namespace_that_nothing_is_bound_for(written, key, hours):
    namespace = rules(*written).resolve(key, NOW + timedelta(hours=hours))
    assert rules(*written).cohorts_bound_for(namespace, NOW)
