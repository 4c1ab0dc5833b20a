"""Every fast path of the Gram operator gives the kernel's own values, within its stated error."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import RBF, Custom, Polynomial, Sigmoid
from svmref.kernels import DistanceKernel
from svmref.numerics.compiled import gaussian
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import PRECISIONS
from tests.samples import KERNELS, data

RNG = np.random.default_rng(0)
LAYOUTS = {
    "dense": data(700)[0],
    "sparse": csr_array(np.maximum(data(700)[0] - 1, 0)),
    "very sparse": csr_array(
        (RNG.random(3500), RNG.integers([[700], [5000]], size=(2, 3500))), (700, 5000)
    ),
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


@pytest.mark.parametrize("kernel", [*KERNELS, Sigmoid(), Custom(RBF(1))], ids=repr)
@pytest.mark.parametrize("X", LAYOUTS.values(), ids=LAYOUTS)
def test_tiles_add_up_to_the_matrix(kernel, X, operator):
    rng = np.random.default_rng(0)
    K, gram, rows = kernel(X), operator(kernel, X), rng.integers(700, size=600)
    c = rng.normal(size=700) * (rng.random(700) < 0.9)
    np.testing.assert_allclose(gram.block(rows, rows), K[np.ix_(rows, rows)], atol=1e-12)
    np.testing.assert_allclose(gram.diagonal(), K.diagonal(), atol=1e-12)
    np.testing.assert_allclose(gram.matvec(c), K @ c, atol=1e-10)
    np.testing.assert_allclose(gram.matvec(c, rows), K[rows] @ c, atol=1e-10)
    np.testing.assert_allclose(gram.stored().matvec(c, rows), K[rows] @ c, atol=1e-10)
    np.testing.assert_allclose(
        gram.stored().block(rows, rows[:9]), K[rows][:, rows[:9]], atol=1e-12
    )
    np.testing.assert_allclose(operator(kernel, X, X[:9]).matvec(c), K[:9] @ c, atol=1e-10)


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
    X, _, c = data(700)
    gram = operator(kernel, X)
    exact = gram.matvec(c)
    assert 0 < abs(gram.in_float32.matvec(c) - exact).max() < 1e-5 * abs(exact).max()
    assert gram.matvec(c).tolist() == exact.tolist()


@pytest.mark.parametrize("kernel", [RBF(0.5), Polynomial(2)], ids=repr)
@pytest.mark.parametrize("zeros", [0, 300])
def test_a_product_with_many_support_vectors_is_the_plain_one(kernel, zeros):
    rng = np.random.default_rng(0)
    X, c = rng.normal(size=(1400, 3)), rng.normal(size=1400)
    c[rng.permutation(1400)[:zeros]] = 0
    gram = gram_operator(kernel, X)
    assert np.abs(gram.matvec(c) - kernel(X) @ c).max() <= gram.rounding(c)


@pytest.mark.parametrize("memory", [0, 2**21, 2**30])
def test_a_restricted_product_keeps_no_more_than_its_memory(memory):
    X, _, c = data(1400)
    sizes = []

    def kernel(A, B):
        sizes.append(8 * len(A) * len(B))
        return A @ B.T

    gram = gram_operator(Custom(kernel), X)
    gram.tile_side = 100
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
