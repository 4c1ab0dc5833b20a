"""The polish and its linear algebra, against dense formulas and the optimum's own conditions."""

import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest

from svmref.numerics.precision import FLOAT64, Precision
from svmref.solvers import polish as module
from svmref.solvers.polish import Newton, backward, cholesky, forward, line_search, pivots, polish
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


@pytest.fixture
def small_panels(monkeypatch):
    """A matrix of more than 12 rows then takes the paths of a large one."""
    monkeypatch.setattr(module, "PANEL", 3)
    monkeypatch.setattr(module, "SMALL_FACTOR", 12)
    monkeypatch.setattr(module, "STRIP_ENTRIES", 100)


@pytest.fixture(params=["whole", "in panels"])
def panels(request):
    if request.param == "in panels":
        request.getfixturevalue("small_panels")


@pytest.fixture
def spy(monkeypatch):
    """Record the calls of one of the module's functions, by its name."""

    def watch(name):
        monkeypatch.setattr(module, name, calls := Mock(wraps=getattr(module, name)))
        return calls

    return watch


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


def test_fixing_a_variable_loses_none_of_the_precise_digits():
    precision = PRECISIONS[1]
    with precision.context():
        K, p, x = start(8, 12, 0.15, precision=precision)
        solves = polish(K, x, np.arange(8), 1e-70, precision, 99)
        assert 1 < solves == np.count_nonzero(~x.free) + 1
        assert np.ptp((p - K @ x.c)[x.free]) <= 1e-70


@pytest.mark.parametrize("limit", [0, 1, 2, 5, 17])
def test_it_takes_no_more_solves_than_it_is_allowed(limit):
    K, _, x = start(30, 2, 1)
    assert polish(K, x, np.arange(30), 0, FLOAT64, limit) == limit
    assert np.count_nonzero(~x.free) == limit


def test_a_tolerance_below_rounding_ends_after_a_few_refinements():
    K, _, x = start(20, 40, 100)
    assert polish(K, x, np.arange(20), 0, FLOAT64, 99) == REFINEMENTS


@pytest.mark.parametrize(
    ("chosen", "limit", "solves"), [([], 9, 0), ([3], 9, 0), ([3, 4], 0, 0), ([3, 4], 9, 1)]
)
def test_it_factorises_only_with_two_variables_and_a_step_to_spare(chosen, limit, solves, spy):
    (K, _, x), factorisations = start(6, 9, 100), spy("cholesky")
    assert polish(K, x, np.array(chosen, int), 1e-9, FLOAT64, limit) == solves
    assert factorisations.call_count == solves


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


def factor(K, precision=FLOAT64):
    """The factor of the reduced Hessian, with the first variable as the pivot."""
    n = len(K)
    face = point([2] + [0] * (n - 1), [0] * n, [4] * n)
    return np.tril(Newton(precision.lift(K), np.arange(n), face, precision).L)


@pytest.mark.parametrize("scale", [2.0**-40, 2.0**40])
def test_the_ridge_scales_with_the_kernel_even_at_rows_of_zeros(scale):
    K = np.diag([0.0, 0, 1])
    assert factor(K).diagonal().min() > 0
    assert (factor(scale**2 * K) == scale * factor(K)).all()


def test_a_ridge_that_underflows_still_grows():
    assert factor(np.full((2, 2), 1e-320)).diagonal().min() > 0


@pytest.mark.parametrize("precision", PRECISIONS)
def test_in_any_precision_the_ridge_reaches_the_size_of_the_kernel_in_twenty_tries(precision, spy):
    factorisations = spy("cholesky")
    with precision.context():
        assert factor(np.array([[1, 2], [2, 1]]), precision)[1, 1] > 0
    assert 1 < factorisations.call_count <= 21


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
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_pivot_has_room_and_a_small_diagonal(c, diagonal, expected, scale):
    assert pivots(point(c, [0] * 3, [4] * 3), scale * np.array(diagonal)) == [expected]


def test_how_the_pivot_is_chosen_does_not_depend_on_the_number_of_variables():
    for copies in 1, 50:
        x = point([1.2, 2] * copies, [0] * 2 * copies, [4] * 2 * copies)
        assert pivots(x, np.array([0, 1.0] * copies)) == [0]


@pytest.mark.usefixtures("panels")
@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_factor_and_its_triangular_solves(precision):
    with precision.context():
        K, v, _ = start(20, 40, 1, precision=precision)
        v[:3] = precision.lift(np.zeros(3))
        stored, tol = cholesky(K.copy()), 1e4 * precision.eps
        L = np.tril(stored)
        assert np.abs(L @ L.T - K).max() <= tol
        assert np.abs(L @ forward(stored, v) - v).max() <= tol
        assert np.abs(L.T @ backward(stored, v) - v).max() <= tol
        K[17, 17] *= 0
        assert cholesky(K) is None
        assert cholesky(precision.lift(np.zeros((1, 1)))) is None


def test_a_precise_solve_does_not_read_the_rows_before_the_first_nonzero():
    L = np.array([[None, None, None], [5, 2, None], [7, 1, 4]])
    assert forward(L, np.array([0, 6, 11], object)).tolist() == [0, 3, 2]


def test_a_small_matrix_is_factorised_in_its_own_lower_triangle():
    K = start(100, 120, 1)[0]
    H = K.copy()
    tracemalloc.start()
    cholesky(H)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < H.nbytes / 2
    assert (np.triu(H, 1) == np.triu(K, 1)).all()


@pytest.mark.parametrize(("n", "widths"), [(12, [12]), (13, [2, 3, 2, 3, 3])])
def test_only_a_large_matrix_is_factorised_in_panels(n, widths, small_panels, spy):
    factorised = spy("_factor_panel")
    cholesky(np.eye(n))
    assert [call.args[0].shape[1] for call in factorised.call_args_list] == widths


@pytest.mark.parametrize(
    ("n", "precision", "threaded"),
    [(12, FLOAT64, set()), (13, FLOAT64, {"fill", "subtract"}), (13, PRECISIONS[1], set())],
)
def test_threads_share_a_large_factor_but_never_precise_numbers(
    n, precision, threaded, small_panels, monkeypatch
):
    """Another thread would not be in the precision's context, and would round to 53 bits."""
    shared = set()

    def for_each(work, pieces, threaded=True):
        if threaded and len(pieces) > 1:
            shared.add(work.__name__)
        for piece in pieces:
            work(piece)

    monkeypatch.setattr(module, "for_each", for_each)
    with precision.context():
        factor(np.eye(n), precision)
    assert shared == threaded


def test_the_kernel_is_copied_a_strip_at_a_time(small_panels):
    sizes = []

    class Watched(np.ndarray):
        def __getitem__(self, index):
            sizes.append((part := np.asarray(self)[index]).size)
            return part

    K, _, x = start(30, 40, 100)
    assert polish(K.view(Watched), x, np.arange(30), 1e-9, FLOAT64, 99) == 1
    assert max(sizes) <= module.STRIP_ENTRIES + len(K)


def test_the_hessian_is_made_only_as_far_above_its_diagonal_as_the_factor_reads(small_panels):
    (K, _, x), chosen = start(30, 40, 1), np.arange(30)
    newton = Newton(K, chosen, x, FLOAT64)
    H = newton._reduced_hessian(K, chosen, np.ones(30), np.full((30, 30), np.nan))
    assert np.isnan(H[np.triu_indices(30, 10)]).all()
    assert np.isfinite(np.tril(cholesky(H))).all()


def test_with_no_variable_fixed_there_is_nothing_to_project():
    K, z, x = start(6, 9, 1)
    assert Newton(K, np.arange(6), x, FLOAT64).projected(z) is z
