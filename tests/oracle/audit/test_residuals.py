"""The residuals and the scales of an audit, against values worked out on paper."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from pytest import approx
from scipy.sparse import csr_array

from svmref import Classification, NegativeDistance, NuClassification, OneClass, Regression
from svmref.numerics.precision import FLOAT64, PRECISIONS
from svmref.oracle.audit.residuals import (
    capped_unit,
    half_widths,
    magnitude,
    product_to_tolerance,
    residuals_of,
    spreads,
    variation,
)
from svmref.oracle.report import Finding, Unusable
from tests.oracle.audit.on_paper import CLOUD, LINE, PLANE, TOL, TUBE, holds_up_to, residuals


def test_the_residuals_of_a_classifier():
    r = residuals(PLANE, [-0.25, 0.125, 0.5], bias=2)  # So w = 2.75.
    assert r.g.tolist() == [-5.5, 5.5, 11]
    assert (r.offset, r.t.tolist(), r.bias) == (-4.5, [9, 0, -5.5], 6.5)
    assert (r.room_to_rise.tolist(), r.room_to_fall.tolist()) == (
        [0.25, 0.875, 0.5],
        [0.75, 0.125, 0.5],
    )
    assert (r.delta, r.imbalance, r.best_biases) == (0, 0.375, (0, 9))
    assert (r.lengths.tolist(), r.kappa, r.u) == ([2, 2, 4], 16, 1)
    assert (r.signs.tolist(), r.coef.tolist()) == ([-1, 1, 1], [-0.25, 0.125, 0.5])
    assert r.relative_lengths.tolist() == [1, 1, 2]


def test_the_residuals_of_a_regression_have_a_variable_for_each_edge():
    r = residuals(LINE, [-0.875, 0, 0.875], bias=10)
    assert (r.t + r.offset).tolist() == [8, 9, 10, 10, 11, 12]
    assert r.c.tolist() == [0, 0, 0.875, -0.875, 0, 0]
    assert r.signs.tolist() == [1, 1, 1, -1, -1, -1]
    assert [r.number(j) for j in range(6)] == [0, 1, 2, 0, 1, 2]
    assert (r.u, r.S.tolist(), r.relative_lengths.tolist()) == (8, [2] * 6, [1, 1, 1])
    assert replace(r, rounding=0.5).limit == 8 * TOL + 0.5


def test_the_origin_has_a_variable_but_no_row():
    r = residuals(replace(PLANE, bias_penalty=1 / 48), [-0.125, 0.125, 0])
    assert (r.of_rows.tolist(), r.signs.tolist()) == ([True, True, True, False], [-1, 1, 1, 1])
    assert r.S.tolist() == [1 / 16, 1 / 16, 1 / 16, 1 / 64]


def test_the_offset_is_the_median_so_that_an_outlier_cannot_take_the_digits():
    problem = replace(PLANE, X=np.c_[[1, 2, 4, 8, 16, 32, 1e20]], y=[-1, 1, 1, 1, 1, 1, 1])
    assert residuals(problem, np.eye(7)[0]).offset == 1 - 8


def test_a_tube_that_would_have_a_negative_width_is_closed():
    assert residuals(replace(TUBE, C=9, nu=1), [-9, 0, 9]).epsilon == 0


def test_one_class_counts_its_sum_from_nu():
    r = residuals(CLOUD, [1, 1, 0.5, 0])
    assert (r.delta, r.imbalance) == (2, 0.5)


def test_a_narrow_box_narrows_S_but_an_empty_one_does_not():
    r = residuals(replace(PLANE, sample_weight=[1, 1 / 64, 0]), [-1 / 64, 1 / 64, 1])
    assert r.S.tolist() == [1 / 16, 1 / 64, 1 / 16]
    assert [side[2] for side in r.freedom] == [0, 0]


def test_kappa_bounds_a_kernel_that_is_not_psd_and_is_never_zero():
    assert residuals(replace(PLANE, kernel=NegativeDistance()), [-1, 1, 0]).kappa == 6
    r = residuals(replace(PLANE, X=np.zeros((3, 1))), [-1, 1, 0])
    assert 0 < r.kappa < 1e-100
    assert r.relative_lengths.tolist() == [1, 1, 1]


def test_freedom_grows_from_just_off_the_bound_to_S_from_it():
    r = residuals(PLANE, [-1 / 64, 63 / 64, 0.5])
    slack = 1e-4 * TOL * np.abs(r.c) * 16
    rise, fall = r.freedom
    assert rise == approx([0.25 - slack[0], 0.25 - slack[1], 1], rel=1e-12)
    assert fall.tolist() == [1, 1, 1]
    assert replace(r, coef_error=1 / 128).freedom[0] == approx([0.125, 0.125, 1], rel=1e-3)


def test_a_violation_is_the_residual_times_the_freedom_to_follow_it():
    r = replace(residuals(PLANE, [-1 / 64, 1 / 32, 0]), t=np.array([4.0, -4, -9]))
    assert r.violations(0) == approx([1, 2, 0], rel=1e-5)
    assert r.violations(-10) == approx([3.5, 6, 1], rel=1e-5)
    assert r.allowed_biases(3) == approx((-7, 2), rel=1e-5)


def test_under_a_squared_loss_an_error_in_c_explains_part_of_the_residual():
    problem = Classification([[0], [0], [1], [1]], [1, -1, 1, -1], loss="least-squares", C=1 / 4)
    r = residuals(replace(problem, bias_penalty=1 / 3), np.zeros(4))  # D is 2, and 3 at the origin.
    r = replace(r, t=np.array([5.0, -5, 0, 0, 7]), coef_error=0.5)
    assert r.sum_error == 1
    assert r.violations(0).tolist() == [4, 4, -1, -1, 4]
    assert r.allowed_biases(1) == (3, -3)


def test_a_ridge_widens_the_rounding_by_what_it_can_move(monkeypatch):
    coef = np.array([-3.0, 2, 1])
    product = product_to_tolerance(PLANE, coef, TOL)
    monkeypatch.setattr(Classification, "ridge", 0.5)
    assert residuals_of(PLANE, coef, 0, TOL, replace(product, rounding=2)).rounding == 3.5


@pytest.mark.parametrize(
    ("problem", "coef", "finding"),
    [
        (
            NuClassification(PLANE.X, PLANE.y, nu=0.5),
            [0, 0, 0],
            (
                "balance",
                "Every coefficient is zero, but at least a share ν must not be.",
                "nu-property",
            ),
        ),
        (PLANE, [0, 0, 1e299], ("not-finite", "The coefficients are so large that f overflows.")),
    ],
)
def test_coefficients_that_have_no_residuals(problem, coef, finding):
    with pytest.raises(Unusable) as raised, np.errstate(over="ignore"):
        residuals(problem, coef)
    assert raised.value.report.findings == (Finding(*finding),)


@pytest.mark.parametrize(
    ("problem", "coef", "u"),
    [(LINE, [-1.0, 0, 1], 8), (replace(CLOUD, X=CLOUD.X + 99), [1.0, 1, 0, 0], 20.3)],
)
def test_precision_rises_only_if_rounding_is_above_a_hundredth_of_the_tolerance(problem, coef, u):
    coef = np.array(coef)
    rounding = problem.gram().rounding(coef)
    assert holds_up_to(
        u / 100 / rounding,
        lambda digits: product_to_tolerance(problem, coef, 1 / digits).precision == FLOAT64,
    )


def test_huge_targets_cost_the_residuals_no_digits():
    problem = replace(LINE, y=LINE.y + 2.0**50, epsilon=0.1)
    r = residuals(problem, [-0.3, 0, 0.3], bias=2.0**50)
    assert r.t - r.bias == approx([4.3, 9.9, 15.5, 4.5, 10.1, 15.7], abs=1e-9)


def test_a_precise_bias_keeps_its_digits():
    with PRECISIONS[1].context():
        coef, bias = PRECISIONS[1].lift([-1, 0, 1]), PRECISIONS[1].lift(11 + Fraction(1, 2**80))
    r = residuals_of(replace(LINE, y=LINE.y + 1, epsilon=0), coef, bias, TOL)
    assert (r.offset, r.bias) == (11, 2.0**-80)


@pytest.mark.parametrize(
    ("edges", "b", "expected"),
    [([(5, 9), (1, 2)], 4, (2, 3)), ([(5, 6), (-4, 2)], 2.5, (2.5, 3.5))],
)
def test_the_half_widths_that_suit_both_edges(edges, b, expected):
    assert half_widths(edges, b) == expected


@pytest.mark.parametrize("bias", [None, 10, 12, 99, -99])
def test_nu_regression_takes_the_middle_of_the_tubes_that_suit_the_bias(bias):
    """With ν = 2/3 the edges may lie anywhere from 10 to 17, and from 3 to 10."""
    r = residuals(replace(TUBE, C=1 / 8, nu=2 / 3), [-1 / 8, 0, 1 / 8], bias)
    assert r.epsilon == 3.5
    assert (r.t + r.offset).tolist() == [-0.5, 6.5, 13.5, 6.5, 13.5, 20.5]
    assert np.add(r.best_biases, r.offset).tolist() == [6.5, 13.5]


@pytest.mark.parametrize(("bias", "epsilon"), [(None, 3.25), (10, 3), (11, 4), (99, 5), (-99, 1.5)])
def test_the_tube_follows_the_bias_if_one_edge_is_held(bias, epsilon):
    """The lower edge is held at 7, and the upper one may lie anywhere from 10 to 17."""
    problem = replace(TUBE, X=np.zeros((3, 1)), y=[7, 10, 17], nu=0.5, sample_weight=[2, 1, 1])
    assert residuals(problem, np.zeros(3), bias).epsilon == epsilon


@pytest.mark.parametrize(
    ("g", "u"),
    [
        ([1, -2, 3], 3),
        ([10, 11, 12], 5),
        ([100, 200, 400], 10),
        ([-1e6, -1e6 - 1, -1e6 - 3], 100.0001),
    ],
)
def test_the_unit_of_one_class_is_capped(g, u):
    problem = OneClass(np.ones((5, 1)), nu=0.5, sample_weight=[0.5, 0.5, 0.5, 0, 0])
    assert capped_unit(problem, np.array([*g, 1e9, 1e9])) == approx(u, rel=1e-12)


@pytest.mark.parametrize(("noise", "expected"), [((), 3), ((3 / 64,), 4), ((2,), 0)])
def test_variation_is_the_median_distance_from_the_median_above_the_noise(noise, expected):
    problem = Regression(np.ones((6, 1)), np.arange(6), sample_weight=[0.5] * 5 + [0])
    assert variation(problem, np.array([0, 1, 3, 7, 100, -50]) / 64, *noise) == expected / 64


@pytest.mark.parametrize(
    ("f", "expected"), [([-3, -1, 2, 4, 9, 99], 6), ([-1, 1, 0, -20, 30, 99], 20)]
)
def test_with_two_classes_variation_is_the_upper_quartile_or_the_distance_between_them(f, expected):
    labels, weights = [-1, -1, 1, 1, 1, -1], [1, 1, 1, 1, 1, 0]
    problem = Classification(np.ones((6, 1)), labels, sample_weight=weights)
    assert variation(problem, np.array(f, float)) == expected


def test_magnitude_is_measured_from_zero_but_in_regression_from_the_median():
    f, typical = np.array([-20.0, 50]), np.array([0, 10, 99])
    assert magnitude(PLANE, f, typical).tolist() == [20, 50]
    assert magnitude(LINE, f, typical).tolist() == [3, 4]


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_spreads_are_standard_deviations_and_a_constant_takes_their_median(store):
    deviations = np.array([0.25, 0.5, 4, 0, 0, 0])
    rows = np.resize([1, -1], (6, 1)) * deviations + [0, 9, 1e3, 0.1, 1e9 / 7, 0]
    rows = np.r_[rows, [[1e3] * 5 + [0]]]
    problem = OneClass(store(rows), sample_weight=[1] * 6 + [0])
    assert spreads(problem) == approx([0.25, 0.5, 4, 0.5, 0.5, 0.5])
    assert spreads(OneClass(store(np.ones((3, 2))))).tolist() == [1, 1]


def test_a_sparse_spread_counts_the_zeros():
    assert spreads(OneClass(csr_array(np.c_[[0, 0, 0, 0, 5.0]]))) == approx([2])


def test_an_outlier_does_not_inflate_a_spread():
    rows = np.c_[[10, 10.25, 10.5, 10.75, 1e6], [7, 7, 7, 7, 12]]
    assert spreads(OneClass(rows)) == approx([0.5, 2])


def test_a_huge_offset_does_not_blur_a_spread():
    assert spreads(OneClass(np.full((3, 1), 1e15 / 7 * math.pi))).tolist() == [1]
