"""A negative control counts only when the claim's own assertion rejects it."""

import numpy as np
import pytest
from hypothesis import strategies as st

from svmref import NegativeDistance
from svmref.solvers.smo import step
from tests.claims.harness import asserts_not_tripped, claim, pinned, refute
from tests.claims.listings import listings_not_run


def statement(x, double=lambda x: 2 * x):
    if x < 0:
        assert double(x) < 0
    assert double(x) == x + x


def asserting_helper(x):
    assert x is None


def test_a_broken_part_is_rejected():
    refute(statement, pinned(x=3).but(double=lambda x: x * x))


@pytest.mark.parametrize(
    ("case", "message"),
    [
        (pinned(x=2).but(double=lambda x: x * x), "accepts its negative control"),
        (pinned(x=3), "accepts its negative control"),
        (pinned(x=3).but(double=asserting_helper), "rejected by a helper"),
        (pinned(x=3).but(x=-3, double=abs), "never reaches the assert"),
    ],
)
def test_a_control_that_proves_nothing_fails(case, message):
    with pytest.raises(pytest.fail.Exception, match=message):
        refute(statement, case)


def test_a_crash_is_no_rejection():
    with pytest.raises(ZeroDivisionError):
        refute(statement, pinned(x=3).but(double=lambda x: x / 0))


def test_the_pinned_instance_must_satisfy_the_claim():
    with pytest.raises(AssertionError):
        refute(statement, pinned(x=3, double=abs).but(x=4))


def test_a_false_claim_fails():
    with pytest.raises(AssertionError):
        claim(x=st.integers(min_value=0), double=st.just(abs))(statement)()


def test_an_assert_that_no_control_trips_is_named():
    on_positive = pinned(x=3).but(double=lambda x: x * x)
    on_negative = pinned(x=-3).but(double=abs)
    assert asserts_not_tripped(statement, [on_positive]) == ["assert double(x) < 0"]
    assert asserts_not_tripped(statement, [on_positive, on_negative]) == []


def takes_a_step(pairs, step=step):
    K, r, c = np.eye(2), np.array([1.0, -1.0]), np.zeros(2)
    for i, j in pairs:
        step(K, r, c, np.full(2, -9.0), np.full(2, 9.0), i, j)


@pytest.mark.parametrize(
    ("instances", "not_run"),
    [([[]], ["curvature", "step", "smo"]), ([[], [(0, 1)]], ["smo"])],
)
def test_a_listing_that_is_not_run_is_named_even_if_compiled(instances, not_run):
    listings = [f"svmref.solvers.smo.{name}" for name in ("curvature", "step", "smo")]
    found = listings_not_run(listings, takes_a_step, [{"pairs": pairs} for pairs in instances])
    assert found == [f"svmref.solvers.smo.{name}" for name in not_run]


def test_a_class_counts_as_run_when_a_method_that_it_shows_runs():
    def uses(call):
        kernel = NegativeDistance()
        return call and kernel([[0], [1]])

    shown = ["svmref.NegativeDistance"]
    assert listings_not_run(shown, uses, [{"call": False}]) == shown
    assert listings_not_run(shown, uses, [{"call": True}]) == []
