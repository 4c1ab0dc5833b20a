"""Each shortcut of the Gram operator saves the work that it is there to save. Work is counted."""

import tracemalloc
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.sparse import csr_array, issparse

from svmref import RBF, Custom, Linear, NegativeDistance, Polynomial, Precomputed, tuning
from svmref.numerics import compiled
from svmref.numerics.gram import base, gram_operator
from svmref.numerics.precision import FLOAT64, PRECISIONS
from tests.samples import data

X, _, C = data(80)
SIDE, PRECISE = 10, PRECISIONS[1]


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(tuning, "tile_side", lambda *_: SIDE)
    monkeypatch.setattr(tuning, "KEPT_TILE_SIDE", 2 * SIDE)
    monkeypatch.setattr(tuning, "NARROWEST_TILE", 16)
    monkeypatch.setattr(tuning, "DIAGONAL_SIDE", 4 * SIDE)


def tiles_made(gram):
    """A list that gets the shape of each tile that the operator makes from now on."""
    shapes, tile = [], gram.tile
    gram.tile = lambda i, j: shapes.append((len(i), len(j))) or tile(i, j)
    return shapes


def values_in(shapes):
    return sum(rows * columns for rows, columns in shapes)


def watched(A, products):
    """A, but the factors of any matrix product that it or a part of it joins go on the list."""

    class Watched(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs, **options):
            inputs = [np.asarray(a) for a in inputs]
            if ufunc is np.matmul:
                products.append(inputs)
            return getattr(ufunc, method)(*inputs, **options)

    return A.view(Watched)


def first(count):
    """Coefficients of which only the first so many are not zero."""
    return np.where(np.arange(len(C)) < count, C, 0)


@pytest.mark.parametrize(
    ("use", "expected"),
    [
        (lambda K, rows: K.block(rows[:4], rows[:25]), [(4, 25)]),
        (lambda K, rows: K.block(rows[:5], rows[:40]), [(5, 20)] * 2),
        (lambda K, rows: K.block(rows[:10], rows[:60]), [(5, 20)] * 6),
        (lambda K, rows: K.matvec(first(20), rows[:10]), [(5, 20)] * 2),
        (lambda K, rows: K.matvec(first(2), rows[:12]), [(6, 2)] * 2),
        (lambda K, rows: K.matvec(np.c_[first(2), first(3)], rows[:4]), [(4, 3)]),
        (lambda K, rows: K.matrix(), [(10, 10)] * 36),
        (lambda K, rows: K.complete(np.empty((40, 40)), rows[:40], 20), [(10, 10)] * 7),
        (lambda K, rows: K.restricted(rows[:40])(C[:40]), [(10, 10)] * 10),
        (lambda K, rows: K.restricted(rows[:40], 2**20)(C[:40]), [(20, 20)] * 3),
        (lambda K, rows: K.diagonal(), [(40, 40)] * 2),
        (lambda K, rows: K.column_bounds, [(80, 2)] * 40),
    ],
)
def test_tiles_fit_the_cache_and_skip_zeros_and_mirror_images(use, expected, small_tiles):
    gram = gram_operator(NegativeDistance(), X)
    made = tiles_made(gram)
    use(gram, gram.all_rows)
    assert made == expected


@pytest.mark.parametrize(("n", "tiles"), [(20, 1), (21, 6)])
def test_a_small_matrix_is_one_tile(n, tiles, small_tiles):
    gram = gram_operator(RBF(1), X[:n])
    made = tiles_made(gram)
    np.testing.assert_allclose(gram.matrix(), RBF(1)(X[:n]))
    assert len(made) == tiles


def test_a_product_with_many_support_vectors_makes_each_pair_of_them_once(small_tiles):
    def values(support, rows, Z=None):
        gram = gram_operator(RBF(1), X, Z)
        made = tiles_made(gram)
        gram.matvec(first(support), np.arange(rows))
        return values_in(made)

    many = tuning.SYMMETRIC_STRIPS * SIDE
    assert values(many, 50) == 50 * many - many * (many - SIDE) / 2
    assert values(many - 1, 50) == 50 * (many - 1)
    assert values(many, 50, Z=X + 1) == 50 * many


def test_a_restricted_product_keeps_its_tiles_if_they_just_fit(small_tiles):
    gram = gram_operator(RBF(1), X)
    made, product = tiles_made(gram), gram.restricted(np.arange(40), memory=3 * 20 * 20 * 8)
    product(C[:40]), product(C[:40])
    assert len(made) == 3


@pytest.mark.parametrize("pays", [False, True])
@pytest.mark.parametrize(
    ("use", "values"),
    [
        (lambda K, rows: K.matvec(first(7), rows[:50]), 7 * 50),
        (lambda K, rows: K.complete(np.empty((41, 41)), rows[:41], 20), (41**2 - 20**2) // 2),
        (lambda K, rows: K.restricted(rows[:41])(C[:41]), 41**2 // 2),
    ],
)
def test_threads_are_used_if_they_pay_for_the_values_to_be_made(use, values, pays, monkeypatch):
    monkeypatch.setattr(tuning, "threads_pay", asked := Mock(return_value=pays))
    monkeypatch.setattr(base, "for_each", for_each := Mock())
    gram = gram_operator(RBF(1), X)
    use(gram, gram.all_rows)
    asked.assert_called_once_with(values, gram.entry_cost)
    assert for_each.call_args.args[2] is pays


def test_the_longest_strips_start_first_so_that_threads_end_together(small_tiles, monkeypatch):
    monkeypatch.setattr(base, "for_each", for_each := Mock())
    gram_operator(RBF(1), X).restricted(np.arange(40))(C[:40])
    assert list(for_each.call_args.args[1]) == [3, 2, 1, 0]


@pytest.mark.parametrize(
    ("kernel", "rows", "features", "slow_to_start"),
    [
        (RBF(1), X, 3, False),
        (
            RBF(1),
            csr_array(np.eye(3, 9) + np.eye(3, 9, 7)),
            5 * tuning.SPARSE_ENTRY_COST // 3,
            True,
        ),
        (RBF(1), csr_array(np.eye(1, 9)), tuning.SPARSE_ENTRY_COST, True),
        (Custom(np.inner), X, tuning.CUSTOM_ENTRY_COST - tuning.FORMULA_COST, True),
    ],
)
def test_a_value_costs_by_the_entries_of_a_row(kernel, rows, features, slow_to_start, monkeypatch):
    monkeypatch.setattr(tuning, "most_densified", lambda *_: 0)
    gram = gram_operator(kernel, rows)
    assert gram.entry_cost == tuning.FORMULA_COST + features
    assert gram.tile_side == tuning.tile_side(gram.entry_cost, slow_to_start)


@pytest.mark.parametrize(
    ("kernel", "new_rows", "precision", "loops"),
    [
        (RBF(1), 5, FLOAT64, compiled if compiled.ENABLED else None),
        (RBF(1), 4, FLOAT64, None),
        (RBF(1), 5, PRECISE, None),
        (Linear(), 5, FLOAT64, None),
    ],
)
def test_loops_are_compiled_for_many_floats(kernel, new_rows, precision, loops, monkeypatch):
    monkeypatch.setattr(tuning, "MIN_COMPILED_ENTRIES", 5 * len(X))
    assert gram_operator(kernel, X, X[:new_rows], precision).loops is loops


def test_a_polynomial_of_low_degree_takes_the_loop():
    for degree in range(1, tuning.MAX_LOOP_DEGREE + 2):
        gram = gram_operator(Polynomial(degree), X)
        gram.loops = Mock()
        gram.tile(gram.all_rows, gram.all_rows)
        assert gram.loops.polynomial.called == (1 < degree <= tuning.MAX_LOOP_DEGREE)


@pytest.mark.parametrize(
    ("stored", "most", "precision", "columns", "stays_sparse"),
    [
        (5, 0, FLOAT64, 2, True),
        (6, 0, FLOAT64, 6, True),  # With an entry for each column, empty ones cost little.
        (6, 4 * 6 - 1, FLOAT64, 6, True),
        (6, 4 * 6, FLOAT64, 6, False),
        (6, 0, PRECISE, 2, False),
    ],
)
def test_sparse_rows_lose_their_empty_columns_and_turn_dense_if_that_is_small(
    stored, most, precision, columns, stays_sparse, monkeypatch
):
    monkeypatch.setattr(tuning, "most_densified", asked := Mock(return_value=most))
    rows = np.zeros((4, 6))
    rows[:, :2].flat[:stored] = 1
    gram = gram_operator(Linear(), csr_array(rows), precision=precision)
    assert (gram.X.shape[1], issparse(gram.X)) == (columns, stays_sparse)
    assert all(call.args == (stored, True) for call in asked.call_args_list)


@pytest.mark.parametrize(
    ("precision", "count", "picked"), [(FLOAT64, 0, True), (FLOAT64, 1, False), (PRECISE, 9, True)]
)
def test_a_linear_product_picks_out_rows_only_if_they_are_few(precision, count, picked):
    count += len(X) // tuning.ROW_PICKING_COST
    gram, products = gram_operator(Linear(), X, precision=precision), []
    gram.X = gram.Z = watched(gram.X, products)
    gram.matvec(precision.lift(first(count)), np.arange(count))
    assert [A.size for A, _ in products] == [X[:count].size if picked else X.size] * 2


@pytest.mark.parametrize(
    ("rows", "dtype", "whole"), [(40, float, 1), (39, float, 0), (40, object, 0)]
)
def test_a_stored_matrix_is_read_whole_if_much_of_it_is_needed(rows, dtype, whole):
    precision = PRECISE if dtype is object else FLOAT64
    gram = gram_operator(Precomputed(), X @ X.T, precision=precision)
    made, support = tiles_made(gram), 2 * len(X) // tuning.ENTRY_PICKING_COST
    gram.matvec(precision.lift(first(support)), np.arange(rows))
    assert values_in(made) == (0 if whole else rows * support)


@pytest.mark.parametrize("kernel", [Polynomial(2), RBF(1)], ids=repr)
@pytest.mark.parametrize(("more", "shift", "halved"), [(1, 0, True), (0, 0, False), (1, 1, False)])
def test_a_symmetric_tile_of_wide_rows_is_a_product_with_itself(kernel, more, shift, halved):
    """NumPy does half the work if both factors lie in the same memory."""
    gram, products = gram_operator(kernel, data(9, tuning.MIRRORING_COST + more)[0] / 9), []
    assert gram.left is gram.right
    gram.left = gram.right = watched(gram.left, products)
    gram.tile(np.arange(8), np.arange(8) + shift)
    assert np.shares_memory(*products[0]) == halved


def test_products_in_float32_convert_no_tile_to_float64(small_tiles):
    twin, products = gram_operator(RBF(1), X).in_float32, []
    twin.loops = Mock(gaussian=lambda K, *sizes: products.append(sizes) or watched(K, products))
    twin.matvec(C)
    assert {a.dtype for factors in products for a in factors} == {np.dtype(np.float32)}


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_gaussian_tile_is_made_in_place():
    gram = gram_operator(RBF(1), data(300)[0])
    assert peak_memory(gram.matrix) < 1.5 * 8 * 300**2


def test_the_direct_formula_is_only_for_close_pairs_of_far_rows(monkeypatch):
    """Two rows at the centre, and four at each of three places far from it and from one another."""
    angles = np.repeat([0, 2, 4], 4) * np.pi / 3
    rows = np.r_[9 * np.c_[np.cos(angles), np.sin(angles)], np.zeros((2, 2))]
    gram = gram_operator(RBF(1), rows)
    monkeypatch.setattr("svmref.numerics.gram.squared_norms", direct := Mock(return_value=0))
    gram.matrix()
    assert sum(len(call.args[0]) for call in direct.call_args_list) == 3 * 4 * 4


def test_the_differences_of_far_rows_take_no_more_memory_than_a_few_tiles():
    rows = data(240, 60)[0] / 9 + np.resize([99, -99], (240, 1))
    assert peak_memory(gram_operator(RBF(1), rows).matrix) < 10 * 8 * 240**2
