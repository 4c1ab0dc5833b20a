"""Each rule on a function turns at the limit that the page on verdicts states, and says why."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from svmref import Classification, OneClass, Regression
from svmref.oracle.audit.function import (
    bias_finding,
    compare_values,
    judge_output,
    line_through,
)
from svmref.oracle.audit.outputs import NO_BIAS
from svmref.oracle.report import Finding, Report
from tests.oracle.audit.on_paper import LINE, PLANE, TOL, holds_up_to, labels, optimum, values

#: f = x/32 + b, with any b from −15/16 to 15/16.
LOOSE = Classification([[-2], [2]], [-1, 1], C=1 / 128)
#: f = x/32, which varies by 1/16 where u is 9.
FLAT = Regression([[-2], [0], [2]], [-9, 0, 9], C=1 / 128, epsilon=0)


def judged(problem, output, w=None, **scales):
    return judge_output(optimum(problem, **scales), output, TOL, w)


def ids(report):
    return [finding.id for finding in report.findings]


def test_right_values_are_confirmed_with_their_error_in_the_least_tolerance():
    report = judged(PLANE, values(PLANE, [-1, 1, 2.05], {8: 4.2}))
    assert report == Report(
        confirmed=("At 4 points, f is within 0.05 of the optimum (tolerance 0.0781).",)
    )


@pytest.mark.parametrize(
    ("problem", "f", "x", "at_x", "size"),
    [
        (PLANE, [-1, 1, 2], 0.5, 0.25, 1),
        (PLANE, [-1, 1, 2], -8, -4, 4),
        (LINE, [3, 10, 17], 1, 13.5, 8),
        (LINE, [3, 10, 17], 100, 360, 35),
    ],
)
def test_a_value_may_be_off_by_five_tol_of_u_or_of_its_own_size(problem, f, x, at_x, size):
    ours = optimum(problem, noise=1e-3)

    def report(error):
        output = values(problem, f, {x: at_x + error})
        return compare_values(ours, output, TOL, row_factor=1e-3)

    assert holds_up_to(5 * TOL * size + 1e-3, report)
    (finding,) = report(9).findings
    claim = "svr-duality" if problem is LINE else "uniqueness"
    assert (finding.id, finding.claim, finding.size) == ("function", claim, approx(9))
    assert finding.message.endswith("1 of 4 points, none of them a training row.")


@pytest.mark.parametrize("row", [0, 1])
def test_a_row_may_be_as_far_off_as_a_probe(row):
    error = np.eye(3)[row]
    assert holds_up_to(5 * TOL, lambda d: judged(PLANE, values(PLANE, [-1, 1, 2] + d * error)))


@pytest.mark.parametrize(("row", "near"), [(0, 0.02), (2, -0.02)])
def test_a_value_within_its_tolerance_must_still_give_a_row_its_label(row, near):
    problem = Classification(
        np.insert([-2.0, 2], row, 2 * near)[:, None],
        np.insert([-1, 1], row, 1),
        sample_weight=np.insert([1.0, 1], row, 1e-9),
    )
    f = np.insert([-1.0, 1], row, -near)
    assert holds_up_to(
        0.02 / (5 * TOL), lambda v: not judged(problem, values(problem, f), variation=v)
    )
    (finding,) = judged(problem, values(problem, f), variation=0.1).findings
    assert (finding.id, finding.claim, finding.rows) == ("labels", "uniqueness", (row,))
    assert judged(PLANE, values(PLANE, [-1, 1, 2], {2 * near: -near}), variation=0.1)


@pytest.mark.parametrize("row", [0, 1])
def test_the_tolerance_at_every_row_can_be_scaled(row):
    def report(d):
        output = values(LINE, [3, 10, 17] + d * np.eye(3)[row])
        return compare_values(optimum(LINE), output, TOL, row_factor=3)

    assert holds_up_to(3 * 5 * TOL * 8, report)


def test_a_function_that_is_right_but_for_a_constant_has_only_a_wrong_bias():
    def report(error):
        return judged(LINE, values(LINE, [5, 12, 19], {100: 362 + error}))

    message = "The bias 12 lies outside [10, 10], the interval of optimal biases."
    assert report(0) == Report(
        (Finding("bias", message, "bias", approx(2), approx(5 * TOL * 8)),),
        confirmed=("f is optimal but for a constant.",),
    )
    assert holds_up_to(TOL * 35, lambda error: ids(report(error)) == ["bias"])


def test_values_without_a_bias_are_judged_by_their_shape():
    right, wrong = (values(LINE, [-7, 0, f], lacks_bias=True) for f in (7, 8.5))
    assert judged(LINE, right).doubts == (NO_BIAS,)
    (finding,) = judged(LINE, wrong).findings
    assert (finding.id, "Many biases" in finding.message) == ("function", False)


def test_any_optimal_bias_passes_and_a_failure_says_which_was_taken():
    f = np.array([-1, 1]) / 16
    assert optimum(LOOSE).shifts == approx((-15 / 16, 15 / 16))
    assert holds_up_to(15 / 16 + 5 * TOL, lambda b: judged(LOOSE, values(LOOSE, f + b)))
    assert "within 0 of the optimum" in judged(LOOSE, values(LOOSE, f + 0.5)).confirmed[0]
    (finding,) = judged(LOOSE, values(LOOSE, [0.25, 0.75])).findings
    assert finding.message.endswith(
        " points. Many biases are optimal, and this f has the one that suits the answer best."
    )


@pytest.mark.parametrize(("bias", "size"), [(-3, 2), (5, 4.75)])
def test_a_bias_is_shown_from_zero_and_sized_from_its_interval(bias, size):
    finding = bias_finding(100, bias, (-1, 0.25), 0.125)
    message = f"The bias {100 + bias} lies outside [99, 100], the interval of optimal biases."
    assert finding == Finding("bias", message, "bias", size, 0.125)


def test_a_bound_that_is_zero_but_for_rounding_is_shown_as_zero():
    assert holds_up_to(0.04, lambda b: "[0, 0]" in bias_finding(0, 9, (-b, b), 4).message, True)


def test_an_optimum_that_is_known_less_well_than_the_tolerance_decides_nothing():
    output = values(PLANE, [-1, 1, 2])
    assert holds_up_to(5 * TOL, lambda noise: judged(PLANE, output, noise=noise), inclusive=True)
    doubt = "The optimum itself is known only to 0.5."
    assert judged(PLANE, output, noise=0.5) == Report(doubts=(doubt,))


@pytest.mark.parametrize("row", [0, 1])
def test_where_f_hardly_varies_its_shape_must_be_right_to_a_quarter_of_that(row):
    def bent(d):
        return values(FLAT, np.array([-1, 0, 1]) / 16 + 0.25 + d * np.eye(3)[row], {9: 0.75})

    assert holds_up_to(1 / 64 + 1e-3, lambda d: judged(FLAT, bent(d), noise=1e-3))
    assert judged(FLAT, values(FLAT, [0, 0, 0])) == Report(
        doubts=(
            "The optimal f varies by only about 0.0625 over the rows, and the answer's shape "
            "differs from it by 0.0625. A smaller tol decides whether that matters.",
        )
    )


def test_a_row_that_is_far_from_the_median_may_be_a_quarter_of_that_distance_off():
    problem = replace(FLAT, y=FLAT.y + 5)

    def bent(d):
        return values(problem, [5 - 1 / 16 - d, 5, 5 + 1 / 16])

    assert holds_up_to(1 / 64, lambda d: judged(problem, bent(d), variation=1e-3))


@pytest.mark.parametrize("scales", [{"variation": 9}, {"variation": 1e-3, "noise": 1e-3}])
def test_shape_is_no_question_if_f_varies_by_u_or_only_by_noise(scales):
    assert judged(FLAT, values(FLAT, [0, 0, 0]), **scales)


def test_w_is_compared_in_directions_that_the_rows_do_not_span():
    """The optimum has w = (1.75, 1.75), and each feature has the spread √(8/3)."""
    problem = replace(LINE, X=np.tile(LINE.X, 2))
    output, step = values(problem, [3, 10, 17]), (8 / 3) ** 0.5 / 2

    def report(d, **scales):
        return judged(problem, output, np.array([1.75 - d / 2, 1.75 + d]), **scales)

    length = step * 1.25**0.5
    assert holds_up_to(5 * TOL * 8 / length, report)
    assert holds_up_to(5 * TOL * step * 1.75 * 2**0.5 / length, lambda d: report(d, u=1))
    message = (
        "w is right at the training rows, but not away from them: w[1] is 3.75, where the optimum "
        "has 1.75."
    )
    assert report(2) == Report((Finding("w", message, "w-recovery", approx(2 * length), 0.625),))


def test_right_labels_pass_with_a_note_on_what_was_not_seen():
    assert judged(PLANE, labels(PLANE, [-1, 1, 1], {1: 1})) == Report(
        confirmed=("At 4 points, the labels are the optimum's.",),
        notes=(
            "Only the boundary was seen: it lies where the optimum has |f| ≤ 0.078. "
            "The values of f and the coefficients were not checked.",
        ),
    )


def test_a_probe_may_have_either_label_within_its_band_and_a_row_within_its_own():
    def report(f):
        return judged(PLANE, labels(PLANE, [-1, 1, 1], {2 * f: -1}), variation=1e-3)

    assert holds_up_to(5 * TOL / 10, report, inclusive=True)
    assert ids(report(1)) == ["labels"]
    for f, given in ([-1e-3, 1, 2], [1, 1, 1]), ([-1, 1e-3, 2], [-1, -1, 1]):
        output = replace(labels(PLANE, given), Z=PLANE.X)
        assert ids(judged(PLANE, output, f=np.array(f), edges=[(0, 0)], variation=1e-3)) == [
            "labels"
        ]


@pytest.mark.parametrize(
    ("problem", "output", "scales", "doubt"),
    [
        (
            PLANE,
            labels(PLANE, [-1, 1, 1], covers_data=False),
            {},
            "Labels at these points do not show where the boundary lies. Give predict as a "
            "function, or its labels at svmref.probe_points(problem).",
        ),
        (
            PLANE,
            labels(PLANE, [-1, 1, 1], {8: 1}),
            {"noise": 1},
            "The optimum has no clear boundary among these points. Give coef and bias.",
        ),
        (
            LOOSE,
            labels(LOOSE, [1, 1]),
            {},
            "Many biases are optimal, and the boundary is not that of the middle one, where it was "
            "probed. Give coef and bias.",
        ),
    ],
)
def test_labels_that_do_not_show_the_boundary_leave_a_doubt(problem, output, scales, doubt):
    assert judged(problem, output, **scales).doubts == (doubt,)


def rejecting(count, depth, n=100, lacks_bias=False, weight=2):
    """The report on a one-class f that should be 0 at every row, but is −depth at so many."""
    problem = OneClass(np.ones((n, 1)), nu=0.25, sample_weight=np.full(n, weight))
    f = np.where(np.arange(n) < count, -depth, 0)
    output = values(problem, f, {1: -depth}, lacks_bias=lacks_bias)
    return compare_values(optimum(problem, noise=1e-3, variation=5), output, TOL)


@pytest.mark.parametrize(("n", "most"), [(100, 35), (20, 10)])
def test_one_class_may_clearly_reject_a_tenth_or_five_rows_more_than_nu(n, most):
    assert rejecting(most, 0.1, n) == Report(confirmed=rejecting(most, 0.1, n).confirmed)
    assert rejecting(most + 1, 0.1, n).findings
    assert rejecting(most + 1, 0.1, n, lacks_bias=True)


def test_rows_are_clearly_rejected_from_a_fifth_of_tol_and_else_are_a_note():
    depth, message = 5 * TOL / 5 + 1e-3, "It rejects 40% of the training rows, where ν is 0.25."
    assert holds_up_to(depth, lambda d: rejecting(40, d), inclusive=True)
    assert holds_up_to(1e-3, lambda d: not rejecting(40, d).notes, inclusive=True)
    assert rejecting(40, 0.01).notes == (
        f"{message} The surplus lie on the boundary, where the solver's tolerance decides.",
    )
    finding = Finding("labels", message, "nu-property", 0.1, approx(depth), (0, 1, 2, 3, 4))
    assert rejecting(40, 0.1) == Report((finding,))


def test_the_line_through_points_is_that_of_weighted_least_squares():
    x, y, weights = np.array([1.0, 2, 4, 7]), np.array([3.0, -1, 5, 2]), np.array([1, 4, 2, 0.5])
    assert line_through(x, y, weights) == approx(np.polyfit(x, y, 1, w=weights**0.5))
    assert line_through(np.ones(4), y) == (0, 2.25)
