"""The polish and its linear algebra, against dense formulas and the optimum's own conditions."""

import numpy as np
import pytest

from svmref.numerics.precision import FLOAT64, Precision
from svmref.solvers import polish as module
from svmref.solvers.polish import backward, cholesky, forward, line_search, pivots, polish
from svmref.solvers.smo import Point
from svmref.tuning import REFINEMENTS

PRECISIONS = [FLOAT64, Precision(bits=256)]


def start(n, rank, width, groups=1, seed=0, precision=FLOAT64):
    """K of this rank, p, and a point in the middle of boxes of this half-width."""
    rng = np.random.default_rng(seed)
    X, p = precision.lift(rng.normal(size=(n, rank))), precision.lift(rng.normal(size=n))
    K, c = X @ X.T, precision.lift(rng.uniform(-0.1, 0.1, n))
    masks = np.arange(n) % groups == np.arange(groups)[:, None]
    return K, p, Point(p - K @ c, c, c - width, c + width, masks)


def point(c, lo, hi):
    c, lo, hi = (np.array(values, float) for values in (c, lo, hi))
    return Point(0 * c, c, lo, hi, np.ones((1, len(c)), bool))


@pytest.fixture(params=[None, 3], ids=["whole", "in panels"])
def panels(request, monkeypatch):
    """Also run the code for large matrices, on small ones."""
    if request.param:
        monkeypatch.setattr(module, "PANEL", request.param)
        monkeypatch.setattr(module, "STRIP_ENTRIES", 100)


@pytest.mark.usefixtures("panels")
@pytest.mark.parametrize("precision", PRECISIONS)
@pytest.mark.parametrize("groups", [1, 2])
def test_with_no_bound_in_the_way_one_solve_reaches_the_maximum(groups, precision):
    with precision.context():
        K, p, x = start(20, 40, 100, groups, precision=precision)
        before, chosen = x.c.copy(), np.arange(2, 18)
        tol = 1e4 * precision.eps
        assert polish(K, x, chosen, tol, precision, 99) == 1
        assert np.flatnonzero(x.c != before).tolist() == chosen.tolist()
        assert np.abs(x.r - (p - K @ x.c)).max() <= tol
        for group in x.groups:
            assert abs((x.c - before)[group].sum()) <= tol
            assert np.ptp(x.r[chosen][group[chosen]]) <= tol
        assert polish(K, x, chosen, tol, precision, 99) == 0


@pytest.mark.usefixtures("panels")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("rank", "width"), [(40, 0.02), (2, 1), (2, 1e4)])
@pytest.mark.parametrize("groups", [1, 2])
def test_each_solve_fixes_a_variable_until_the_free_ones_agree(groups, rank, width, seed):
    K, p, x = start(30, rank, width, groups, seed)
    before, tol = x.c.copy(), 1e-11 * max(width, 1)
    solves = polish(K, x, np.arange(30), tol, FLOAT64, 999)
    fixed = np.count_nonzero(~x.free)
    assert 0 < fixed <= solves <= fixed + REFINEMENTS
    assert np.all((x.lo <= x.c) & (x.c <= x.hi))
    assert p @ x.c - x.c @ K @ x.c / 2 > p @ before - before @ K @ before / 2
    for group in x.groups:
        assert abs((x.c - before)[group].sum()) <= tol
        r = (p - K @ x.c)[group & x.free]
        assert np.abs(r - r[:1]).max(initial=0) <= 2 * tol


@pytest.mark.parametrize("seed", range(4))
def test_after_a_bound_the_rest_of_the_step_needs_no_refinement(seed):
    K, _, x = start(30, 40, 0.15, seed=seed)
    solves = polish(K, x, np.arange(30), 1e-11, FLOAT64, 999)
    assert 1 < solves == np.count_nonzero(~x.free) + 1


@pytest.mark.parametrize("limit", [0, 1, 2, 5, 17])
def test_it_takes_no_more_solves_than_it_is_allowed(limit):
    K, _, x = start(30, 2, 1)
    assert polish(K, x, np.arange(30), 0, FLOAT64, limit) == limit
    assert np.count_nonzero(~x.free) == limit


def test_a_tolerance_below_rounding_ends_after_a_few_refinements():
    K, _, x = start(20, 40, 100)
    assert polish(K, x, np.arange(20), 0, FLOAT64, 99) == REFINEMENTS


@pytest.mark.parametrize(("chosen", "solves"), [([], 0), ([3], 0), ([3, 4], 1)])
def test_it_needs_two_variables(chosen, solves):
    K, _, x = start(6, 9, 100)
    assert polish(K, x, np.array(chosen, int), 1e-9, FLOAT64, 99) == solves


@pytest.mark.parametrize(("tol", "solves"), [(1.9, 1), (2, 0)])
def test_residuals_within_half_the_tolerance_of_one_another_are_left(tol, solves):
    x = point([0, 0], [-9, -9], [9, 9])
    x.r[0] = 1
    assert polish(np.eye(2), x, np.arange(2), tol, FLOAT64, 99) == solves


@pytest.mark.parametrize("K", [np.zeros((2, 2)), np.array([[1, 1 + 1e-9], [1 + 1e-9, 1]])])
def test_with_no_curvature_or_slightly_less_it_runs_to_a_bound(K):
    x = point([0, 0], [-3, -5], [3, 5])
    x.r[0] = 1
    polish(K, x, np.arange(2), 1e-9, FLOAT64, 99)
    assert x.c == pytest.approx([3, -3])


@pytest.mark.parametrize(
    ("d", "t", "blocked", "c"),
    [
        ([1, -1, 0], 1, None, [2, 0, 1]),
        ([3, -2, 0], 1, None, [4, -1, 1]),
        ([4, -1, 12], 0.25, 2, [2, 0.75, 4]),
        ([0, -8, 6], 0.25, 1, [1, -1, 2.5]),
    ],
)
def test_the_line_search_stops_at_the_first_bound(d, t, blocked, c):
    x = point([1, 1, 1], [-1] * 3, [4] * 3)
    assert line_search(x, np.array(d, float)) == (t, blocked)
    assert x.c.tolist() == c


def test_the_line_search_lands_exactly_on_its_bound():
    for hi in np.arange(1, 30) / 10:
        x = point([0.03, 0], [-9, -9], [hi, 9])
        line_search(x, np.array([7, -7.0]))
        assert x.c[0] == hi


@pytest.mark.parametrize(
    ("c", "diagonal", "expected"),
    [
        ([0.5, 2, 3.9], [1, 1, 1], 1),
        ([3.9, 3, 0.5], [1, 1, 1], 1),
        ([1.9, 2, 2], [1, 9, 9], 0),
        ([0.1, 2, 2], [1, 9, 10], 1),
        ([1, 2, 1], [0, 0, 0], 1),
    ],
)
def test_the_pivot_has_room_and_a_small_diagonal(c, diagonal, expected):
    assert pivots(point(c, [0] * 3, [4] * 3), np.array(diagonal, float)) == [expected]


@pytest.mark.usefixtures("panels")
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_factor_and_its_triangular_solves(precision):
    with precision.context():
        K, v, _ = start(20, 40, 1, precision=precision)
        v[:3] = precision.lift(np.zeros(3))
        factor, tol = cholesky(K.copy()), 1e4 * precision.eps
        L = np.tril(factor)
        assert np.abs(L @ L.T - K).max() <= tol
        assert np.abs(L @ forward(factor, v) - v).max() <= tol
        assert np.abs(L.T @ backward(factor, v) - v).max() <= tol
        K[17, 17] *= 0
        assert cholesky(K) is None
        assert cholesky(precision.lift(np.zeros((1, 1)))) is None
