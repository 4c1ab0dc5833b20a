"""Each KKT rule turns at the limit that the page on verdicts states, and says what it found."""

from dataclasses import astuple, replace

import numpy as np
import pytest
from pytest import approx

from svmref import Classification, Regression, Sigmoid
from svmref.oracle.audit.coefficients import gross_findings, judge_conditions, kkt_findings
from svmref.oracle.audit.residuals import residuals_of
from svmref.oracle.report import Report
from tests.oracle.audit.on_paper import CLOUD, LINE, PLANE, TOL, TUBE, holds_up_to, residuals

NOT_OPTIMAL = "The coefficients are not optimal. "


def found(r, id, rules=kkt_findings):
    """The last finding with this id, or None."""
    return {finding.id: finding for finding in rules(r)}.get(id)


def facts(finding):
    """Its claim, size, tolerance and rows, to compare with ones worked out on paper."""
    claim, size, tolerance, rows = astuple(finding)[2:6]
    return claim, approx(size, rel=1e-5), approx(tolerance, rel=1e-9), rows


def test_the_optimum_is_confirmed_with_its_largest_residual():
    r = residuals(LINE, [-0.875, 0, 0.875], 10 + 1.234e-6)
    assert judge_conditions(replace(r, rounding=1e-4)) == Report(
        confirmed=(
            "The coefficients and the bias are optimal: the largest KKT residual is 1.2e-06 "
            "(tolerance 0.125).",
        )
    )
    without_bias = judge_conditions(residuals(LINE, [-0.875, 0, 0.875]))
    assert without_bias == Report(confirmed=("The coefficients are optimal.",))


def test_the_box_may_be_left_by_a_tenth_of_S_and_a_share_of_the_coefficient():
    problem = replace(LINE, C=1e3)
    limit = TOL * (2 / 10 + 1e-4 * 1e3)
    assert holds_up_to(limit, lambda d: not found(residuals(problem, [0, 0, 1e3 + d]), "box"))


@pytest.mark.parametrize(
    ("coef", "more", "rows"),
    [
        ([0, 3, 0], "", (1,)),
        ([0, 3, -1], " So is 1 more.", (1, 2)),
        ([0.5, 3, -1], " So are 2 more.", (1, 2, 0)),
    ],
)
def test_the_box_names_the_worst_coefficient_and_counts_the_others(coef, more, rows):
    finding = found(residuals(PLANE, coef), "box")
    assert finding.message == "The coefficient of row 1 is 3, outside its box [0, 1]." + more
    assert facts(finding) == ("kkt-dual-feasible", 2, TOL * (3e-4 + 1 / 160), rows)


def test_a_coefficient_exactly_at_its_tolerance_is_in_the_box():
    r = replace(residuals(PLANE, [0.5, 1, 0]), tol=0, coef_error=0.5)
    assert not found(r, "box")
    worse = found(replace(r, room_to_rise=np.array([-0.5, -0.75, 1])), "box")
    assert (worse.rows, "more" in worse.message) == ((1,), False)


@pytest.mark.parametrize(
    ("problem", "coef", "limit"),
    [(LINE, [-1, 0, 1], 2 * TOL), (replace(CLOUD, nu=1 / 256), [1, 0, 0, 0], TOL / 64)],
)
def test_the_sum_may_be_off_by_tol_times_S_or_times_itself_if_less(problem, coef, limit):
    r = residuals(problem, coef)
    assert holds_up_to(limit, lambda d: not found(replace(r, imbalance=-d), "balance"), True)
    loose, limit = replace(r, coef_error=1), limit + problem.n**0.5
    assert holds_up_to(limit, lambda d: not found(replace(loose, imbalance=d), "balance"))


@pytest.mark.parametrize(
    ("problem", "coef", "sums", "S"),
    [
        (PLANE, [-0.75, 0.25, 0], "-0.5, but must sum to 0", 1 / 16),
        (CLOUD, [1, 0.5, 0, 0], "1.5, but must sum to νΣv = 2", 5 / 36),
    ],
)
def test_a_wrong_sum_is_shown_beside_the_right_one(problem, coef, sums, S):
    finding = found(residuals(problem, coef), "balance")
    assert finding.message == f"The coefficients sum to {sums}."
    assert facts(finding) == ("kkt-stationarity", 0.5, TOL * S, ())


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(("C", "S", "budget"), [(1 / 6, 1 / 6, 1 / 4), (1 / 12, 1 / 12, 1 / 8)])
def test_nu_regression_must_spend_its_budget(C, S, budget, sign):
    def spending(total):
        return residuals(replace(TUBE, C=C), [-total / 2, 0, total / 2])

    limit = TOL * (2 * S + 1e-4 * budget)
    assert holds_up_to(limit, lambda d: not found(spending(budget + sign * d), "balance"))
    finding = found(replace(spending(budget + sign / 16), coef_error=1e-3), "balance")
    assert finding.message == (
        f"The sizes of the coefficients sum to {budget + sign / 16:.3g}, but must sum to "
        f"CνΣv = {budget}."
    )
    assert facts(finding) == ("nu-property", 1 / 16, limit + 1e-3 * 3**0.5, ())


def test_nu_regression_may_spend_less_but_not_more_if_its_tube_has_closed():
    less, more = (residuals(TUBE, [-c, 0, c]) for c in (1 / 16, 1 / 6))
    assert holds_up_to(less.limit, lambda e: not found(replace(less, epsilon=e), "balance"), True)
    assert not found(replace(less, epsilon=0), "balance")
    assert found(replace(more, epsilon=0), "balance")
    exactly = {"tol": 0, "coef_error": 0, "c": np.array([0, 0, 0.125, -0.125, 0, 0])}
    assert not found(replace(less, hi=np.array([0.25, 0.25, 0, 0, 0, 0]), **exactly), "balance")


@pytest.mark.parametrize("sign", [1, -1])
def test_the_bias_may_be_off_by_tol_times_u(sign):
    r = replace(residuals(LINE, [-0.875, 0, 0.875]), rounding=0)
    best = 10 - r.offset
    assert holds_up_to(8 * TOL, lambda d: not kkt_findings(replace(r, bias=best + sign * d)), True)


def test_a_wrong_bias_is_shown_beside_its_interval_with_the_rows_that_it_misplaces():
    (finding,) = kkt_findings(residuals(CLOUD, [1, 1, 0, 0], -32))
    assert (
        finding.message == "The bias -32 lies outside [-20, -15], the interval of optimal biases."
    )
    assert facts(finding) == ("bias", 12, 5 * TOL, (2, 3))
    assert facts(*kkt_findings(residuals(CLOUD, [1, 1, 0, 0], -10))) == ("bias", 5, 5 * TOL, (1,))


@pytest.mark.parametrize("bias", [None, 0])
def test_residuals_may_differ_by_tol_on_each_side_of_the_bias(bias):
    r = replace(residuals(PLANE, [-0.125, 0.125, 0], bias), rounding=0)
    assert holds_up_to(
        TOL, lambda d: not kkt_findings(replace(r, t=np.array([-d, d, -1]))), inclusive=True
    )


def test_a_bias_among_the_best_can_still_leave_a_row_too_far_from_its_margin():
    r = residuals(PLANE, [-0.125, 0.125, 0], 0)
    r = replace(r, t=np.array([0, 1.5 * TOL, -1]), best_biases=(0, 1.5 * TOL))
    assert facts(*kkt_findings(r)) == ("kkt-slackness", 1.5 * TOL, TOL, (1,))


@pytest.mark.parametrize(
    ("problem", "coef", "bias", "fault", "size", "rows"),
    [
        (PLANE, [-1 / 16, 1 / 16, 0], 0.25,
         "Row 0 has y·f(x) = 0.25, short of the margin, "
         "so its multiplier must be 1, but it is 0.0625.",
         0.75, (0, 1)),
        (PLANE, [-0.25, 0.25, 0], -0.25,
         "Row 0 has y·f(x) = 2.25, beyond the margin, "
         "so its multiplier must be 0, but it is 0.25.",
         1.25, (0, 1)),
        (PLANE, [-0.125, 0, 0.125], None,
         "Row 0 has y·f(x) = 2.25, beyond the margin, "
         "so its multiplier must be 0, but it is 0.125.",
         1.25, (0, 2, 1)),
        (replace(PLANE, C=np.inf), [0, 0, 0], 0.001,
         "Row 0 has y·f(x) = -0.001, short of the margin, which a hard margin forbids.",
         1.001, (0, 1, 2)),
        (replace(PLANE, loss="squared-hinge"), [-1 / 16, 1 / 16, 0], 0.25,
         "Row 0 has y·f(x) = 0.25, short of the margin, "
         "so its multiplier must be 1.5, but it is 0.0625.",
         0.75 - 1 / 32, (0, 1)),
        (LINE, [-0.8125, 0, 0.8125], 9.875,
         "Row 2 lies 0.625 above the tube's upper edge, "
         "so its multiplier must be 10, but it is 0.812.",
         0.625, (2, 0)),
        (LINE, [-0.8125, 0, 0.8125], 10.125,
         "Row 0 lies 0.625 below the tube's lower edge, "
         "so its multiplier must be 10, but it is 0.812.",
         0.625, (0, 2)),
        (CLOUD, [1, 0.75, 0.25, 0], -16.25,
         "Row 2 has f(x) = 4.75, inside the boundary, "
         "so its multiplier must be 0, but it is 0.25.",
         4.75, (2, 1)),
        (CLOUD, [1, 0.5, 0.5, 0], -17.25,
         "Row 2 has f(x) = 4.75, inside the boundary, "
         "so its multiplier must be 0, but it is 0.5.",
         4.75, (2, 1)),
        (replace(CLOUD, X=CLOUD.X / 4), [1, 0.5, 0.5, 0], -1.5,
         "Row 1 has f(x) = -0.469, outside the boundary, "
         "so its multiplier must be 1, but it is 0.5.",
         15 / 32 * 6 / 11, (1, 2)),
        (replace(PLANE, X=PLANE.X + 2, bias_penalty=0.5), [-0.125, 0.125, 0], -1,
         "With the penalty β on the bias, b must be Σc/β = 0, but they need -1.", 1, ()),
        (replace(PLANE, X=PLANE.X + 2, bias_penalty=0.5), [-0.5, 0.125, 0], -1,
         "With the penalty β on the bias, b must be Σc/β = -0.75, but they need -1.", 0.25, ()),
    ],
)  # fmt: skip
def test_the_worst_row_is_described(problem, coef, bias, fault, size, rows):
    r = residuals(problem, coef, bias)
    finding = found(r, "optimality")
    assert finding.message == NOT_OPTIMAL + fault
    claim = "svr-points" if problem is LINE else "kkt-slackness"
    assert facts(finding) == (claim, size, TOL * r.u, rows)


@pytest.mark.parametrize(
    ("problem", "coef", "size"),
    [
        (LINE, [-5, 0, 5], 5),
        (LINE, [0, 0, 0], 2),
        (replace(LINE, C=0.5), [0, 0, 0], 0.5),
        (replace(PLANE, C=0.125, sample_weight=[1, 0.5, 0.5]), [0, 0, 0], 0.125),
        (replace(LINE, X=[[-3], [3], [9]]), [0, 0, 0], 8 / 9),
        (Regression([[0], [0], [1e8]], LINE.y, C=99), [0, 0, 0], 8),
    ],
)
def test_an_error_is_gross_from_three_tol_of_the_largest_coefficient_that_could_matter(
    problem, coef, size
):
    r = residuals(problem, coef)
    finding = found(replace(r, imbalance=99), "balance", gross_findings)
    assert finding.tolerance == approx(TOL * r.S.max() + 3 * TOL * size * 3**0.5)


def test_a_wrong_bias_alone_and_a_gross_error_each_decide_without_a_solve():
    biased, gross = residuals(LINE, [-0.875, 0, 0.875], 11), residuals(LINE, [-2, 0, 2], 10)
    optimal = ("The coefficients are optimal.",)
    assert judge_conditions(biased) == Report(kkt_findings(biased), confirmed=optimal)
    assert [finding.id for finding in judge_conditions(gross).findings] == ["optimality"]


def test_residuals_within_the_tolerance_but_not_tiny_are_left_to_the_function():
    r = residuals(LINE, [-0.875, 0, 0.875], 10.01)
    assert (kkt_findings(r), judge_conditions(r)) == ((), None)


def test_a_small_error_with_a_wrong_bias_is_left_to_the_function():
    r = residuals(PLANE, [-0.126, 0.126, -0.001], 5)
    assert kkt_findings(r)
    assert judge_conditions(r) is None


def test_with_an_indefinite_kernel_the_conditions_are_only_a_note():
    problem = Classification([[1], [2]], [-1, 1], kernel=Sigmoid())
    met, missed = (judge_conditions(residuals(problem, [-1, c])) for c in (1, 0.5))
    with pytest.raises(ValueError) as raised:
        problem.require_convex()
    assert met.doubts == (f"T{str(raised.value)[1:]}.",)
    assert met.notes == (
        "The answer meets the KKT conditions, as a solver for convex problems would leave it.",
    )
    assert missed.notes[0] == (
        "It is not even a KKT point. The coefficients sum to -0.5, but must sum to 0."
    )


def test_a_margin_that_is_just_missed_is_not_shown_as_one():
    finding = found(residuals(PLANE, [-0.12499, 0.12499, 0], 1e-5, tol=1e-6), "optimality")
    assert "Row 0 has y·f(x) = 0.9999, short of the margin" in finding.message


def test_a_penalised_bias_is_shown_from_zero_however_large_the_offset():
    r = residuals(replace(LINE, bias_penalty=1), [-0.875, 0, 0.875], 10)
    assert found(r, "optimality").message.endswith("must be Σc/β = 0, but they need 10.")


def test_rows_are_called_by_the_numbers_that_the_user_knows():
    r = residuals_of(PLANE, np.array([0, 3.0, 0]), 0, TOL, row_numbers=np.array([5, 7, 9]))
    assert found(r, "box").message.startswith("The coefficient of row 7 ")
