"""How a claim and its negative control become tests.

A claim is one function. Hypothesis draws the arguments that `claim` names; an argument with a
default is a part that a control may swap for a broken one. A control holds no assertion of its
own. It only returns a pinned instance and a change, and the claim's function judges both.
"""

import functools
import sys
import traceback
from dataclasses import dataclass
from inspect import Parameter, Signature

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st


def claim(**strategies):
    """Test `test_some_name` as the claim `some-name`, on arguments drawn from `strategies`."""

    def decorate(statement):
        @functools.wraps(statement)
        def test(**drawn):
            statement(**drawn)

        # Hypothesis refuses a function with defaults, so it sees the drawn arguments alone.
        test.__signature__ = Signature([Parameter(n, Parameter.KEYWORD_ONLY) for n in strategies])
        test = given(**strategies)(test)
        test.statement = statement
        return _with_id(test, statement)

    return decorate


@dataclass(frozen=True)
class Pinned:
    """Arguments on which a claim holds, and a change to them that must break it."""

    instance: dict
    change: dict

    def but(self, **change):
        """Replace parts of the claim, or of the instance, by broken ones."""
        return Pinned(self.instance, change)


def pinned(**instance):
    """Give a fixed value to each argument that the claim draws."""
    return Pinned(instance, {})


def control(claim_test):
    """Test that `claim_test` rejects the `pinned(...).but(...)` that the function returns."""

    def decorate(make_case):
        @settings(max_examples=1)
        @given(st.none())  # Inside Hypothesis, so that the claim may call `assume` or `note`.
        def test(_):
            refute(claim_test.statement, make_case())

        return _with_id(test, claim_test.statement)

    return decorate


def refute(statement, case):
    """Fail unless one `assert` of `statement` passes on the instance and fails once changed."""
    passed = _lines_run(statement, case.instance)
    try:
        statement(**case.instance | case.change)
    except AssertionError as error:
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        if frame.f_code is not statement.__code__:
            pytest.fail("the control was rejected by a helper, not by an assert of the claim")
        if line not in passed:
            pytest.fail(f"the pinned instance never reaches the assert on line {line}")
    else:
        pytest.fail("the claim accepts its negative control")


def _lines_run(statement, arguments):
    lines = set()

    def trace(frame, _event, _argument):
        if frame.f_code is not statement.__code__:
            return None
        lines.add(frame.f_lineno)
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        statement(**arguments)
    finally:
        sys.settrace(previous)
    return lines


def _with_id(test, statement):
    test.claim_id = statement.__name__.removeprefix("test_").replace("_", "-")
    return test
