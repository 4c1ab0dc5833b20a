"""A negative control counts only when the claim's own assertion rejects it."""

import pytest
from hypothesis import strategies as st

from tests.claims.harness import claim, pinned, refute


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
