"""Every fast path of the Gram operator gives the kernel's own values, within its stated error."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import RBF, Custom, Linear, NegativeDistance, Polynomial, Precomputed, Sigmoid, tuning
from svmref.errors import InvalidInput
from svmref.kernels import DistanceKernel
from svmref.numerics.compiled import gaussian
from svmref.numerics.gram import gram_operator
from svmref.numerics.gram.base import SAFETY
from svmref.numerics.precision import FLOAT64, PRECISIONS
from tests.samples import KERNELS, data

RNG = np.random.default_rng(0)
LAYOUTS = {
    "dense": data(70)[0],
    "wide": data(70, 120)[0] / 10,
    "sparse": csr_array(np.maximum(data(70)[0] - 1, 0)),
    "very sparse": csr_array(RNG.random((70, 300)) * (RNG.random((70, 300)) < 0.02)),
}
HARD_LAYOUTS = {
    "plain": data()[0],
    "offset": data()[0] + 1e6,
    "two far clusters": data()[0] + np.resize([1e5, -1e5], (30, 1)),
    "two near clusters": data()[0] + np.resize([9, -9], (30, 1)),
    "one far row": data()[0] * np.r_[1e7, np.ones(29)][:, None],
}


@dataclass(frozen=True)
class LargeCauchy(DistanceKernel):
    """A PSD function of the distance whose values are far above 1."""

    psd = True

    def of_squared_distance(self, d2):
        return 3e8 / (1 + d2 / 7)


@pytest.fixture(params=["NumPy", "compiled"])
def operator(request):
    if request.param == "compiled":
        return lambda *arguments: gram_operator(*arguments).compile()
    return gram_operator


@pytest.fixture
def small_tiles(monkeypatch):
    """Seventy rows then take the paths of many thousands."""
    monkeypatch.setattr(tuning, "tile_side", lambda *_: 16)
    monkeypatch.setattr(tuning, "KEPT_TILE_SIDE", 16)
    monkeypatch.setattr(tuning, "MIN_THREADED_WORK", 0)
    monkeypatch.setattr(tuning, "most_densified", lambda *_: 1000)


def assert_is_the_matrix(gram, K):
    """Each way to read a square operator gives K."""
    rng, close = np.random.default_rng(0), partial(np.testing.assert_allclose, atol=1e-11)
    rows, c = rng.integers(len(K), size=60), rng.normal(size=len(K))
    close(gram.matrix(), K)
    close(gram.diagonal(), K.diagonal())
    for some in rows[:3], rows:
        close(gram.block(rows, some), K[np.ix_(rows, some)])
        close(gram.restricted(some)(c[: len(some)]), K[np.ix_(some, some)] @ c[: len(some)])
        for share in 0.1, 0.9:
            sparse = c * (rng.random(len(K)) < share)
            close(gram.matvec(sparse), K @ sparse)
            close(gram.matvec(sparse, some), K[some] @ sparse)
    close(gram.matvec(np.column_stack([c, sparse])), K @ np.column_stack([c, sparse]))
    known = np.full((60, 60), np.nan)
    known[:25, :25] = 7
    gram.complete(known, rows, known=25)
    close(known, np.where(np.maximum(*np.ogrid[:60, :60]) < 25, 7, K[np.ix_(rows, rows)]))
    assert (gram.column_bounds >= np.abs(K).max(axis=0) * (1 - 1e-12)).all()


@pytest.mark.parametrize("kernel", [*KERNELS, Polynomial(1), Sigmoid(), Custom(RBF(1))], ids=repr)
@pytest.mark.parametrize("X", LAYOUTS.values(), ids=LAYOUTS)
def test_tiles_add_up_to_the_matrix(kernel, X, operator, small_tiles):
    K, c = kernel(X), data(70)[2]
    assert_is_the_matrix(operator(kernel, X), K)
    np.testing.assert_allclose(operator(kernel, X, X[:9]).matvec(c), K[:9] @ c, atol=1e-11)


@pytest.mark.parametrize("store", [np.array, csr_array])
def test_a_precomputed_matrix_is_read_at_the_columns_that_are_meant(store, operator, small_tiles):
    X, _, c = data(70)
    K = RBF(1)(X)
    assert_is_the_matrix(operator(Precomputed(), store(K)), K)
    for columns in np.arange(3, 6), np.arange(69, 9, -1):
        gram = operator(Precomputed(), columns, store(K[:20]))
        np.testing.assert_allclose(gram.matvec(c[columns]), K[:20, columns] @ c[columns])


def test_a_restricted_product_is_right_when_strips_share_their_sums(small_tiles, monkeypatch):
    monkeypatch.setattr(tuning, "STRIPS_AT_ONCE", 2)
    X, c = data(70)[0], np.ones(70)
    np.testing.assert_allclose(gram_operator(RBF(1), X).matvec(c), RBF(1)(X) @ c)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("store", [np.array, csr_array])
@pytest.mark.parametrize("scale", [0, 1, 99])
def test_new_rows_may_be_stored_otherwise_and_any_rows_may_be_empty(kernel, store, scale):
    X, Z = scale * np.eye(4, 6), scale * np.eye(3, 6, 1)
    gram, none = gram_operator(kernel, csr_array(X), store(Z)), np.arange(0)
    np.testing.assert_allclose(gram.matvec(np.eye(4)), kernel(Z, X), atol=1e-20)
    assert gram.block(none, np.arange(4)).shape == (0, 4)
    assert gram.block(np.arange(3), none).shape == (3, 0)
    assert gram_operator(kernel, X[:0], Z).matvec(np.zeros(0)).tolist() == [0] * 3
    assert gram_operator(kernel, X, Z[:0]).matvec(np.ones(4)).tolist() == []


def test_precise_tiles_keep_their_digits(small_tiles):
    (X, _, c), precise, kernel = data(50, 1), PRECISIONS[1], Polynomial(2)
    with precise.context():
        gram, c = gram_operator(kernel, X, precision=precise), precise.lift(c)
        K = kernel.matrix(gram.X, gram.X)
        assert (gram.matrix() == K).all()
        assert (gram.block(gram.all_rows, gram.all_rows) == K).all()
        assert abs(gram.matvec(c) - K @ c).max() < 1e-70


def test_data_that_is_too_large_for_precise_numbers_is_refused(monkeypatch):
    monkeypatch.setattr("svmref.numerics.gram.MAX_PRECISE_WORK", 16 * 90)
    X = data(28)[0]
    assert gram_operator(Linear(), X[:20], X[:10], PRECISIONS[1]).X.shape == (20, 3)
    assert gram_operator(Linear(), X, X[:3]).X.shape == (28, 3)
    with pytest.raises(InvalidInput, match=r"shape \(3, 3\) is too large for 256-bit"):
        gram_operator(Linear(), X, X[:3], PRECISIONS[1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("size", [1e151, 1e200])
def test_a_kernel_that_overflows_is_named_with_no_warning(kernel, size):
    if kernel == NegativeDistance():
        size = 1e200  # Its square overflows.
    with pytest.raises(InvalidInput, match=rf"^{type(kernel).__name__}\(.* overflows float64"):
        gram_operator(kernel, np.array([[size], [-size], [0]])).rounding(np.ones(3))


@pytest.mark.parametrize("size", [5, 30, 1e4, 1e7, 1e10])
def test_each_gaussian_value_is_within_its_columns_bound_however_far_the_rows(size, operator):
    """The rows lie in two clusters, each of which is a few widths across."""
    X = 2 * data(60, 2)[0] + np.resize([size, -size], (60, 1))
    gram = operator(RBF(1), X)
    error = np.abs(gram.matrix() - RBF(1)(X))
    assert (error <= SAFETY * FLOAT64.eps * gram.column_bounds).all()


def test_an_offset_in_each_feature_adds_nothing_to_the_gaussians_error():
    X = data()[0]
    moved, plain = (gram_operator(RBF(1), rows) for rows in (X + np.array([1e3, 0, -5e3]), X))
    assert moved.column_bounds == pytest.approx(plain.column_bounds)


def test_a_centre_is_subtracted_from_both_sides():
    X, _, c = data()
    gram = gram_operator(Linear(), X, csr_array(X[:9]), centre=X[0])
    np.testing.assert_allclose(gram.matvec(c), (X[:9] - X[0]) @ (X - X[0]).T @ c)


@pytest.mark.parametrize(
    ("kernel", "rank", "work", "threaded"),
    [
        (Linear(), 3, (30 + 5) * 3, True),
        (Polynomial(2), 10, 30 * 5 * (3 + 8), True),
        (Sigmoid(), math.inf, 30 * 5 * (3 + 8), True),
        (RBF(1), math.inf, 30 * 5 * (3 + 8), True),
        (Custom(RBF(1)), math.inf, 30 * 5, False),
    ],
    ids=repr,
)
def test_an_operator_knows_its_rank_and_its_costs(kernel, rank, work, threaded):
    gram = gram_operator(kernel, data()[0])
    assert (gram.rank, gram.work(5)) == (rank, work)
    assert (gram.threaded(1000), gram.threaded(10**7)) == (False, threaded)
    assert not gram_operator(kernel, data()[0], precision=PRECISIONS[1]).threaded(10**7)


@pytest.mark.parametrize(
    ("kernel", "bounds", "sizes"),
    [
        (Linear(), [3, 9], [[1, 3], [3, 9]]),
        (Polynomial(2), [32, 200], [[8, 32], [32, 200]]),
        (Custom(np.inner, assume_psd=True), [3, 9], [[1, 3], [3, 9]]),
        (NegativeDistance(), [4, 4], [[0, 4], [4, 0]]),
        (RBF(0.5), [5, 5], [[5, 5 * math.exp(-8)], [5 * math.exp(-8), 5]]),
    ],
)
def test_the_rounding_estimates_of_two_rows_on_paper(kernel, bounds, sizes):
    gram, c = gram_operator(kernel, np.array([[1.0], [-3.0]])), np.array([5.0, -2.0])
    unit = SAFETY * FLOAT64.eps
    assert gram.column_bounds == pytest.approx(bounds)
    assert gram.rounding(c, math.inf) / unit == pytest.approx(np.dot(bounds, abs(c)))
    assert gram.rounding(c) / unit == pytest.approx(np.dot(sizes, abs(c)).max())


@pytest.mark.parametrize("kernel", [*KERNELS, Polynomial(5), Sigmoid(), LargeCauchy()], ids=repr)
@pytest.mark.parametrize("X", HARD_LAYOUTS.values(), ids=HARD_LAYOUTS)
def test_the_rounding_estimate_is_above_the_error(kernel, X, operator):
    c, gram, precise = data(seed=2)[2], operator(kernel, X), PRECISIONS[1]
    with precise.context():
        true = kernel.matrix(precise.lift(X), precise.lift(X)) @ precise.lift(c)
        error = abs(true - gram.matvec(c)).max()
    assert 0 < error <= gram.rounding(c) <= gram.rounding(c, enough=math.inf) * (1 + 1e-9)


@pytest.mark.parametrize("kernel", KERNELS[1:3], ids=repr)
def test_the_float32_twin_is_near_and_leaves_the_original_exact(kernel, operator):
    X, _, c = data(70)
    gram = operator(kernel, X)
    exact = gram.matvec(c)
    assert 0 < abs(gram.in_float32.matvec(c) - exact).max() < 1e-5 * abs(exact).max()
    assert gram.matvec(c).tolist() == exact.tolist()


@pytest.mark.parametrize(
    ("kernel", "entry", "has_twin"),
    [
        (Linear(), 1, False),
        (Polynomial(2), 1e-3, False),
        (Polynomial(2), -2e-3, True),
        (Polynomial(2), 9e3, True),
        (Polynomial(2), 1e4, False),
        (Polynomial(3), 9e3, False),
    ],
)
def test_there_is_a_float32_twin_only_where_it_pays_and_holds_the_values(kernel, entry, has_twin):
    gram = gram_operator(kernel, np.array([[entry], [0.0]]))
    assert (gram.in_float32 is not gram) == has_twin


def test_sparse_rows_have_no_float32_twin(small_tiles):
    gram = gram_operator(RBF(1), LAYOUTS["very sparse"])
    assert gram.in_float32 is gram


@pytest.mark.parametrize("memory", [0, 8000, 2**30])
def test_a_restricted_product_keeps_no_more_than_its_memory(memory, small_tiles):
    X, _, c = data(70)
    sizes = []

    def kernel(A, B):
        sizes.append(8 * len(A) * len(B))
        return A @ B.T

    gram = gram_operator(Custom(kernel), X)
    product = gram.restricted(gram.all_rows, memory)
    first, made = product(c), sum(sizes)
    assert product(c).tolist() == first.tolist()
    np.testing.assert_allclose(first, X @ (X.T @ c))
    kept = 2 * made - sum(sizes)
    assert min(memory, made) / 3 <= kept <= memory


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_compiled_exponential_is_right_to_the_last_bits(dtype):
    x = np.linspace(-59, 1e-3, 100_000, dtype=dtype).reshape(100, -1)
    found = gaussian(x.copy(), np.zeros(100, dtype), np.zeros(1000, dtype))
    np.testing.assert_allclose(found, np.exp(x.astype(float)), rtol=3 * np.finfo(dtype).eps)
