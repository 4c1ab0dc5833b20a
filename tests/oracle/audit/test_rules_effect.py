"""When small errors in the coefficients need a look at f, and what that look then decides."""

from dataclasses import replace

import numpy as np
import pytest

from svmref import Candidate, Classification, Precomputed, audit
from svmref.oracle.audit import coefficients
from svmref.oracle.audit.answer import Answer
from svmref.oracle.audit.coefficients import judge_by_effect, residuals_suffice, with_caveats
from svmref.oracle.audit.optimum import optima_of
from svmref.oracle.audit.outputs import NO_BIAS
from svmref.oracle.report import Finding, Report
from tests.oracle.audit.on_paper import LINE, PLANE, TOL, holds_up_to, residuals

RIGHT = np.array([-0.875, 0, 0.875])


def rounded_by(r, rounding):
    return replace(r, product=replace(r.product, rounding=rounding))


@pytest.mark.parametrize(
    ("rows_in_small", "tol", "limit"), [(3, TOL, 7e-6), (3, 1e-6, 7e-6 / 5), (2, TOL, 7 * TOL / 5)]
)
def test_residuals_suffice_if_they_are_small_beside_the_variation(
    rows_in_small, tol, limit, monkeypatch
):
    """The variation of f is 7, which is less than u."""
    monkeypatch.setattr(coefficients, "SMALL", rows_in_small)
    r = residuals(LINE, RIGHT, 10, tol)
    assert holds_up_to(limit, lambda d: residuals_suffice(rounded_by(r, d)))
    assert holds_up_to(limit, lambda d: residuals_suffice(replace(r, bias=r.bias + d)))
    assert holds_up_to(limit, lambda d: residuals_suffice(replace(r, bias=r.bias - d)))
    first, *_, last = np.eye(6)
    assert holds_up_to(limit, lambda d: residuals_suffice(replace(r, t=r.bias + d * first)))
    assert holds_up_to(limit, lambda d: residuals_suffice(replace(r, t=r.bias - d * last)))


@pytest.mark.parametrize(("bias", "shift", "size"), [(0, 0, 2), (None, 0, 2), (0, -1.5, 1)])
def test_a_remote_row_narrows_that_limit_unless_f_is_as_large_there(bias, shift, size, monkeypatch):
    monkeypatch.setattr(coefficients, "SMALL", 0)
    r = residuals(PLANE, [-0.125, 0.125, 0], 0)
    r = replace(r, lengths=np.array([2, 2, 16]), offset=shift, bias=bias)
    assert holds_up_to(TOL / 5 * size / 8, lambda d: residuals_suffice(rounded_by(r, d)))


def test_residuals_are_measured_from_the_given_bias():
    r = residuals(LINE, RIGHT, 10)
    moved = replace(r, t=r.t + 5, bias=r.bias + 5, offset=r.offset - 5, best_biases=(-99, 99))
    assert residuals_suffice(moved)


def test_variables_with_larger_residuals_must_be_too_near_their_bounds_to_move_f():
    r = residuals(LINE, RIGHT, 10)  # Variable 0 would fall, 5 would rise, and 2 is free.
    room = np.full(6, 9.0)

    def suffices(rise=0, fall=0, outside=0, imbalance=0):
        above = np.where([0, 0, 0, 0, 1, 1], rise / 2, room)
        below = np.where([1, 1, 0, 0, 0, 0], fall / 2, room)
        above[2] = -outside
        return residuals_suffice(
            replace(r, room_to_rise=above, room_to_fall=below, imbalance=imbalance)
        )

    limit = TOL * 7 / 4
    for name in "rise", "fall", "outside", "imbalance":
        assert holds_up_to(limit, lambda d, name=name: suffices(**{name: d}), inclusive=True)
    assert holds_up_to(limit / 2, lambda d: suffices(rise=d, imbalance=-d))


def by_effect(problem, coef, bias, rounding=None):
    r = residuals(problem, coef, bias)
    r = r if rounding is None else rounded_by(r, rounding)
    return judge_by_effect(optima_of(problem, TOL)[0], Answer(r.coef, bias), r)


def test_our_own_rounding_may_be_a_tenth_of_the_tolerance():
    assert holds_up_to(8 * TOL / 10, lambda d: by_effect(LINE, RIGHT, 10, d), inclusive=True)
    assert by_effect(LINE, RIGHT, 10, rounding=0.5) == Report(
        doubts=(
            "Our own rounding error, 0.5, hides the answer, and the problem is too large for "
            "higher precision. Centre and scale X.",
        )
    )


def test_where_the_conditions_hold_f_is_compared_at_the_rows_alone():
    assert by_effect(LINE, RIGHT, 10.0625).confirmed == (
        "The coefficients and the bias are optimal: the largest KKT residual is 0.062 "
        "(tolerance 0.125).",
        "At 3 points, f is within 0.062 of the optimum (tolerance 0.625).",
    )


#: The last row has no say in the optimum, f = x₀/2, but magnifies any error in w₁.
REMOTE = Classification([[-2, 0], [2, 0], [2, 0], [3, 0], [4, 1000]], [-1, 1, 1, 1, 1])


def test_a_remote_row_may_be_as_many_times_further_off_as_it_is_remote():
    optimum, r = optima_of(REMOTE, TOL)[0], residuals(REMOTE, [-0.125, 0.125, 0, 0, 0], 0)

    def report(error):
        return judge_by_effect(optimum, Answer(r.coef + np.array([0, 0, 0, 0, error / 1e6]), 0), r)

    assert report(0.99 * 5 * TOL * 2 * 500)
    failed = report(1.01 * 5 * TOL * 2 * 500)
    assert ([f.id for f in failed.findings], failed.confirmed, failed.notes) == (
        ["function"],
        (),
        (),
    )


def test_small_errors_are_a_note_whether_or_not_f_is_right():
    start = "The coefficients have errors that are small beside the largest, "
    errors = (
        "The coefficient of row 2 is -0.001, outside its box [0, 1]. "
        "The coefficients sum to -0.001, but must sum to 0."
    )
    right, wrong = (by_effect(PLANE, [-0.126, 0.126, -0.001], bias) for bias in (0, 1.5 * TOL))
    assert right.verdict == "pass"
    assert right.notes == (f"{start}and do not move f. {errors}",)
    assert wrong.verdict == "fail"
    assert wrong.notes == (f"{start}but may be what moves f. {errors}",)


def test_small_errors_are_excused_by_an_f_within_a_fifth_of_the_tolerance():
    assert holds_up_to(TOL, lambda bias: by_effect(PLANE, [-0.126, 0.126, -0.001], bias))


def test_a_misplaced_row_stays_a_note_if_f_has_its_shape():
    report = by_effect(PLANE, [-0.125, 0.12, 0.0025], 0)
    assert report
    assert (
        "do not move f. The coefficients sum to -0.0025, but must sum to 0. Row 2"
        in report.notes[0]
    )
    assert not report.confirmed[0].startswith("At 3 points")


def test_a_wrong_row_is_named_rather_than_the_wrong_f_that_it_causes():
    report = by_effect(PLANE, [-0.13, 0.13, 0], 0)
    assert ([finding.id for finding in report.findings], report.notes) == (["optimality"], ())


def test_rounded_vectors_are_a_note_if_they_move_f_by_more_than_its_tolerance():
    r = residuals(LINE, RIGHT, 10)

    def notes(moved):
        vectors = np.array([[-2], [2 + moved / 2 / 0.875]]), RIGHT[[0, 2]]
        return with_caveats(Report(), Answer(RIGHT, 10, rounded_vectors=vectors), r).notes

    assert holds_up_to(5 * TOL * 8, lambda moved: not notes(moved))
    assert notes(1.75) == (
        "The support vectors were matched to the training rows, and the verdict is on those. "
        "Their rounding moves f by 1.75, so keep more digits in a model that predicts.",
    )


def test_rounded_rows_of_a_gram_matrix_move_nothing():
    problem = replace(PLANE, X=PLANE.X @ PLANE.X.T, kernel=Precomputed())
    r = residuals(problem, [-0.125, 0.125, 0], 0)
    answer = Answer(r.coef, 0, rounded_vectors=(problem.X[:2] + 1, r.coef[:2]))
    assert with_caveats(Report(), answer, r) == Report()


def test_a_failure_on_rows_that_may_be_the_wrong_ones_is_only_a_doubt():
    r, failed = residuals(LINE, RIGHT, 10), Report((Finding("box", ""),))
    assert with_caveats(failed, Answer(RIGHT, 10), r) == failed
    assert with_caveats(Report(), Answer(RIGHT, 10, ambiguous=True), r) == Report()
    assert with_caveats(failed, Answer(RIGHT, 10, ambiguous=True), r) == Report(
        doubts=(
            "The support vectors are rounded so much that they fit several rows. With the nearest "
            "rows the answer fails. Give the rows as support, or more digits.",
        )
    )


def test_right_coefficients_without_a_bias_leave_that_doubt():
    assert audit(LINE, Candidate(coef=RIGHT)).doubts == (NO_BIAS,)
