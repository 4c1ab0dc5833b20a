"""How a claim and its negative controls become tests.

A claim is one function. Hypothesis draws the arguments that `claim` names; an argument with a
default is a part that a control may swap for a broken one. A control holds no assertion of its
own. It only returns a pinned instance and a change, and the claim's function judges both.

A claim's test also fails if it does not run each listing that its chapter shows beside it, and,
for a ★ claim, if one of its asserts has no control that trips it.
"""

import ast
import functools
import inspect
import sys
import textwrap
import traceback
from dataclasses import dataclass
from inspect import Parameter, Signature
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.claims.listings import listings_not_run, stated_claims


def claim(**strategies):
    """Test `test_some_name` as the claim `some-name`, on arguments drawn from `strategies`."""

    def decorate(statement):
        @functools.wraps(statement)
        def on_drawn(**drawn):
            statement(**drawn)

        # Hypothesis refuses a function with defaults, so it sees the drawn arguments alone.
        on_drawn.__signature__ = Signature(
            [Parameter(name, Parameter.KEYWORD_ONLY) for name in strategies]
        )

        def on_examples():
            given(**strategies)(on_drawn)()

        def test():
            on_examples()
            _in_hypothesis(lambda: _check_against_chapter(test))

        test.statement, test.on_examples, test.controls = statement, on_examples, []
        test.claim_id = statement.__name__.removeprefix("test_").replace("_", "-")
        return test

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
        def test():
            _in_hypothesis(lambda: refute(claim_test.statement, make_case()))

        claim_test.controls.append(make_case)
        test.claim_id = claim_test.claim_id
        return test

    return decorate


def refute(statement, case):
    """The line of an `assert` in `statement` that passes on the instance and fails once changed."""
    passed = _lines_run(statement, case.instance)
    try:
        statement(**case.instance | case.change)
    except AssertionError as error:
        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        if frame.f_code is not statement.__code__:
            pytest.fail("the control was rejected by a helper, not by an assert of the claim")
        if line not in passed:
            pytest.fail(f"the pinned instance never reaches the assert on line {line}")
        return line
    pytest.fail("the claim accepts its negative control")


def asserts_not_tripped(statement, cases):
    """The asserts of `statement` at which none of these controls' cases fails."""
    tripped = {refute(statement, case) for case in cases}
    lines, first = inspect.getsourcelines(statement)
    tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first - 1)
    return [
        ast.unparse(node)
        for node in ast.walk(tree)
        if isinstance(node, ast.Assert)
        and tripped.isdisjoint(range(node.lineno, node.end_lineno + 1))
    ]


def _check_against_chapter(test):
    """Hold a claim's test to its chapter. Pinned instances are used, so that chance has no part."""
    statement = test.statement
    stated = stated_claims(Path(inspect.getfile(statement)).parents[2]).get(test.claim_id)
    if stated is None:  # The site's build reports a test that no chapter shows.
        return
    instances = (make_case().instance for make_case in test.controls)
    if unused := listings_not_run(stated.listings, statement, instances):
        pytest.fail(f"no control's pinned instance runs the listing {', '.join(unused)}")
    if stated.star and (idle := asserts_not_tripped(statement, [c() for c in test.controls])):
        pytest.fail("a ★ claim needs a control that trips each of\n" + "\n".join(idle))


def _in_hypothesis(action):
    """Do the action once inside Hypothesis, so that a claim may call `assume` or `note`."""

    @settings(max_examples=1)
    @given(st.none())
    def once(_):
        action()

    once()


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
