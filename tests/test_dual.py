"""The dual's bookkeeping, and its biases, which are exactly those at which the primal is least."""

from math import inf
from numbers import Rational

import numpy as np
import pytest

from svmref import Classification, NuRegression, Regression, certify, solve
from svmref.dual import (
    Dual,
    best_biases,
    best_multipliers,
    bias_interval,
    centres,
    group_biases,
    group_limits,
    middle,
    offsets,
    pour,
)
from svmref.numerics.precision import EXACT
from tests.samples import sample

X, LABELS, TARGETS = np.c_[[0.0, 1, 2, 4]], [1, -1, 1, -1], [3, 0, 1, 7]


def boxed(lo, hi, first=None, delta=(0,)):
    """A dual with these boxes and p = 0. `first` marks the first of two groups."""
    n = len(lo)
    groups = np.ones((1, n), bool) if first is None else np.array([first, np.logical_not(first)])
    return Dual(
        np.zeros(n), floats(lo), floats(hi), groups, floats(delta), np.arange(n), n, np.zeros(n)
    )


def floats(values):
    return np.array(values, float)


@pytest.mark.parametrize("method", ["smo", "qp"])
@pytest.mark.parametrize(
    ("task", "changes"),
    [
        ("classification", {"y": np.resize([1, -1], 20), "C": 0.01}),
        ("regression", {"C": 0.01}),
        ("nu-regression", {"C": 0.01, "nu": 0.5}),
        ("nu-regression", {"C": 0.01, "nu": 1}),
        ("one-class", {"nu": 0.5}),
    ],
)
def test_the_bias_interval_is_all_optimal_and_cannot_be_wider(task, changes, method):
    problem = sample(task, n=20, **changes)
    solution = solve(problem, method)
    least, greatest = solution.bias_interval
    assert least + 1e-4 < solution.bias < greatest - 1e-4
    biases = least - 1e-5, least, solution.bias, greatest, greatest + 1e-5
    optimal = [certify(problem, solution.coef, b).gap < 1e-10 for b in biases]
    assert optimal == [False, True, True, True, False]


def test_pouring_fills_rooms_in_order():
    assert pour(5, np.array([2, 0, np.inf, 9])).tolist() == [2, 0, 3, 0]
    assert pour(5, np.array([1.0, 2])).tolist() == [1, 2]


@pytest.mark.parametrize("beta", [0, 2])
@pytest.mark.parametrize("kind", [Classification, Regression])
def test_variables_are_summed_into_rows_and_rows_spread_over_variables(kind, beta):
    y = LABELS if kind is Classification else TARGETS
    dual = kind(X, y, loss=kind.losses[1], bias_penalty=beta).dual()
    of_row = np.eye(5)[dual.row, :4]  # The origin belongs to no row.
    c, g = 2.0 ** np.arange(len(dual.p)), floats([5, -3, 11, 7])
    assert dual.has_origin == (beta > 0)
    assert dual.coef(c).tolist() == (c @ of_row).tolist()
    assert dual.gradient(c, g).tolist() == (dual.p - of_row @ g - dual.diagonal * c).tolist()
    assert dual.residuals(g, [3]).tolist() == (dual.p - of_row @ g - 3).tolist()


@pytest.mark.parametrize(("beta", "D"), [(4, 0.25), (inf, 0)])
def test_the_origin_is_an_unbounded_variable_that_keeps_rationals_exact(beta, D):
    dual = Regression(X, [1, 1, 0, 7], epsilon=1, bias_penalty=beta).dual(EXACT)
    assert (dual.p[-1], dual.lo[-1], dual.hi[-1], dual.diagonal[-1]) == (0, -inf, inf, D)
    assert all(isinstance(number, Rational) for number in (*dual.p, *dual.diagonal))


def test_snapping_moves_to_the_nearer_bound_only_what_is_outside_or_within_the_slack():
    dual = boxed([1] * 6, [9] * 6)
    assert dual.snapped(floats([0, 2, 2.5, 7.5, 8, 10]), 1).tolist() == [1, 1, 2.5, 7.5, 9, 9]
    assert dual.snapped(np.full(6, 5.0), 4).tolist() == [1] * 6


@pytest.mark.parametrize(
    ("delta", "slack", "expected"),
    [(9, 0, [2, 4, 3]), (3, 0, [0, 2, 1]), (6.5, 0, [2, 2.5, 2]), (7, 1, [2, 2, 2])],
)
def test_the_preferred_variable_is_the_first_to_rise_and_the_last_to_fall(delta, slack, expected):
    dual, c = boxed([0] * 3, [4] * 3, delta=[delta]), np.full(3, 2.0)
    preference = floats([1, 3, 2])
    assert dual.balanced(c, preference, slack).tolist() == expected
    assert c.tolist() == [2, 2, 2]


def test_of_variables_that_are_preferred_alike_the_first_falls_first():
    dual = boxed([0] * 200, [1] * 200, delta=[170])
    c = dual.balanced(np.ones(200), preference=np.resize([0.0, 1], 200))
    assert np.flatnonzero(c == 0).tolist() == list(range(0, 60, 2))


def test_each_group_is_balanced_alone_and_lands_exactly_on_bounds():
    dual = boxed([0.1, 0.1, 0, 0], [0.9] * 4, first=[True, True, False, False], delta=[0.6, 1])
    c = dual.balanced(floats([0.7, 0.7, 0.3, 0.3]), np.arange(4))
    assert c[0] == 0.1
    assert c == pytest.approx([0.1, 0.5, 0.3, 0.7])
    assert dual.imbalance(c) == pytest.approx([0, 0])


@pytest.mark.parametrize(
    ("delta", "expected"),
    [(8.5, [2, 0, 2.5, 4]), (7.5, [2, 0, 1.5, 4]), (11, [3, 0, 4, 4]), (5, [1, 0, 0, 4])],
)
def test_settling_moves_free_variables_first_and_the_most_willing_of_them(delta, expected):
    dual, c = boxed([0] * 4, [4] * 4, delta=[delta]), floats([2, 0, 2, 4])
    assert dual.settled(c, willingness=floats([1, 9, 2, 9])).tolist() == expected
    assert (dual.settled(c)[[1, 3]] == c[[1, 3]]).all()
    assert dual.settled(c).sum() == delta
    assert dual.settled(c, slack=3).tolist() == c.tolist()


def test_the_best_multiplier_is_the_clipped_quotient_or_the_bound_that_the_error_points_to():
    e, lo, hi = floats([0.5, -0.5, 0, 1, 9, -9]), np.full(6, -2.0), np.full(6, 3.0)
    assert best_multipliers(e, lo, hi, np.zeros(6)).tolist() == [3, -2, -2, 3, 3, -2]
    D = floats([0, 0, 0.5, 0.5, 0.5, 0.5])
    assert best_multipliers(e, lo, hi, D).tolist() == [3, -2, 0, 2, 3, -2]


@pytest.mark.parametrize(
    ("ends", "expected"), [((1, 4), 2.5), ((-inf, 4), 4), ((1, inf), 1), ((-inf, inf), 0)]
)
def test_the_middle_of_an_interval_is_finite(ends, expected):
    assert middle(*ends) == expected


@pytest.mark.parametrize(
    ("c", "expected"),
    [
        ([0, 0, 4, 4], (2, 6)),
        ([4, 4, 0, 0], (5, 5)),  # The limits cross, and no variable is free.
        ([2, 4, 2, 0], (3.5, 3.5)),  # They cross, and two are free.
        ([4, 2, 4, 0], (2, 2)),
    ],
)
def test_limits_that_cross_meet_at_the_mean_residual_of_the_free_variables(c, expected):
    r = floats([1, 2, 6, 9])
    assert group_limits(boxed([0] * 4, [4] * 4), floats(c), -r) == [expected]


@pytest.mark.parametrize(("beta", "expected"), [(0.5, 1), (1, 1), (2, 1.5), (inf, 0)])
def test_the_origin_gives_the_bias_unless_a_small_penalty_magnifies_its_error(beta, expected):
    problem = Classification(X, LABELS, C=9, bias_penalty=beta)
    dual, c = problem.variables(floats([4, -1, 1, -1]))
    # Every row is free and asks for b = 1. The origin asks for Σcoef / β.
    assert bias_interval(dual, c, problem.signs - 1) == (expected, expected)


@pytest.mark.parametrize(
    ("top", "bottom", "expected"),
    [
        ((5, 7), (1, 2), (3, 4.5)),
        ((1, 7), (3, 9), (3, 7)),  # b + ε cannot be below b − ε.
        ((1, 2), (4, 8), (3, 3)),
    ],
)
def test_the_centre_of_a_tube_lies_between_the_biases_of_its_edges(top, bottom, expected):
    assert centres([top, bottom]) == expected


def loss(dual, group, t, b):
    """The primal's terms for one group of variables, from the definition."""
    total = 0
    for i in np.flatnonzero(group & (t != b)):
        e, lo, hi, D = t[i] - b, dual.lo[i], dual.hi[i], dual.diagonal[i]
        if D:
            c = np.clip(e / D, lo, hi)
            total += c * e - D * c * c / 2
        else:
            total += max(lo * e, hi * e)
    return total


@pytest.mark.parametrize(
    "problem",
    [
        *(
            Classification(
                X, LABELS, C=0.5, sample_weight=[1, 2, 3, 2], loss=name, bias_penalty=beta
            )
            for name in Classification.losses
            for beta in (0, 4)
        ),
        Regression(X, TARGETS, C=2, epsilon=1),
        Regression(X, TARGETS, C=2, epsilon=1, loss="squared-epsilon"),
        NuRegression(X, TARGETS, C=2, nu=0.5),
        NuRegression(X, TARGETS, C=0.25, nu=0.75),
    ],
)
def test_the_best_biases_are_those_of_least_loss(problem):
    dual, rng = problem.dual(), np.random.default_rng(0)
    for _ in range(30):
        t = dual.p - dual.at_variables(rng.integers(-4, 5, 4) * 0.75)
        intervals = group_biases(dual, t, 0)
        for group, delta, (least, greatest) in zip(dual.groups, dual.delta, intervals, strict=True):
            biases = least - 1e-3, least, greatest, greatest + 1e-3
            below, *ends, above = (loss(dual, group, t, b) + b * delta for b in biases)
            assert least <= greatest
            assert ends[0] == pytest.approx(ends[1], abs=1e-12)
            assert min(below, above) > ends[0] + 1e-9


@pytest.mark.parametrize(
    ("lo", "hi", "delta", "flat", "expected"),
    [
        ([0, -inf], [inf, 0], 0, 0, (1, 5)),  # A hard margin.
        ([0, 0], [1, 1], 0, 0, (5, inf)),
        ([0, 0], [1, 1], 2, 0, (-inf, 1)),
        ([-1, -1], [0, 0], -2, 0, (5, inf)),
        ([-1, -1], [1, 1.01], 0, 0, (5, 5)),
        ([-1, -1], [1, 1.01], 0, 0.1, (1, 5)),
        ([-1.01, -1], [1, 1], 0, 0, (1, 1)),
        ([-1.01, -1], [1, 1], 0, 0.1, (1, 5)),
    ],
)
def test_the_best_biases_may_be_unbounded_and_forgive_a_slight_slope(lo, hi, delta, flat, expected):
    assert best_biases(floats([1, 5]), floats(lo), floats(hi), delta, flat) == expected


def test_a_hard_margin_that_is_broken_has_the_best_biases_of_a_very_large_C():
    t, side = floats([1, 2, 3, 4, 5]), floats([-1, -1, -1, 1, 1])
    for C in 1e9, inf:
        lo, hi = np.minimum(C * side, 0), np.maximum(C * side, 0)
        assert best_biases(t, lo, hi, 0, 0) == (2, 3)


@pytest.mark.parametrize("name", Classification.losses)
@pytest.mark.parametrize("g", [[-9, -9, -9, -9], [9, 9, 9, 9], [3, -2, 0.5, -4]])
def test_with_no_bias_the_best_bias_is_a_zero_with_no_sign(name, g):
    dual = Classification(X, LABELS, loss=name, bias_penalty=inf).dual()
    assert str(group_biases(dual, dual.residuals(floats(g), [0]), 0)) == "[(0.0, 0.0)]"


@pytest.mark.parametrize(("nu", "epsilon"), [(0.125, 5), (0.25, 3.5), (0.625, 1), (1, 0.5)])
def test_the_offset_of_a_tube_leaves_a_share_nu_outside(nu, epsilon):
    dual = NuRegression(X, TARGETS, C=3, nu=nu).dual()
    g = floats([1, 1, 1, 1])  # With b = 1 the errors are 1, −2, −1 and 5.
    assert offsets(dual, g, 1.0, 2.0**-52) == [epsilon, -epsilon]


def test_a_row_of_weight_zero_does_not_widen_the_tube():
    dual = NuRegression(X, TARGETS, nu=0.125, sample_weight=[1, 1, 1, 0]).dual()
    assert offsets(dual, np.zeros(4), 0.0, 2.0**-52) == [3, -3]
