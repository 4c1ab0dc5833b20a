"""Every fast path of the Gram operator gives the kernel's own values, within its stated error."""

import numpy as np
import pytest
from scipy.sparse import csr_array, random_array

from svmref import RBF, Custom, Polynomial, Sigmoid
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import LADDER
from tests.samples import KERNELS, data

RNG = np.random.default_rng(0)
LAYOUTS = {
    "dense": data(700)[0],
    "sparse": csr_array(np.maximum(data(700)[0] - 1, 0)),
    "very sparse": csr_array(random_array((700, 5000), density=0.001, rng=RNG)),
}
HARD_LAYOUTS = {
    "plain": data()[0],
    "offset": data()[0] + 1e6,
    "two far clusters": data()[0] + np.resize([1e5, -1e5], (30, 1)),
    "two near clusters": data()[0] + np.resize([9, -9], (30, 1)),
    "one far row": data()[0] * np.r_[1e7, np.ones(29)][:, None],
}


@pytest.mark.parametrize("kernel", [*KERNELS, Sigmoid(), Custom(RBF(1))], ids=repr)
@pytest.mark.parametrize("X", LAYOUTS.values(), ids=LAYOUTS)
def test_tiles_add_up_to_the_matrix(kernel, X):
    rng = np.random.default_rng(0)
    K, gram, rows = kernel(X), gram_operator(kernel, X), rng.integers(700, size=600)
    c = rng.normal(size=700) * (rng.random(700) < 0.9)
    np.testing.assert_allclose(gram.block(rows, rows), K[np.ix_(rows, rows)], atol=1e-12)
    np.testing.assert_allclose(gram.diagonal(), K.diagonal(), atol=1e-12)
    np.testing.assert_allclose(gram.matvec(c), K @ c, atol=1e-10)
    np.testing.assert_allclose(gram_operator(kernel, X, X[:9]).matvec(c), K[:9] @ c, atol=1e-10)


@pytest.mark.parametrize("kernel", [*KERNELS, Sigmoid()], ids=repr)
@pytest.mark.parametrize("X", HARD_LAYOUTS.values(), ids=HARD_LAYOUTS)
def test_the_rounding_estimate_is_above_the_error(kernel, X):
    c, gram, precise = data(seed=2)[2], gram_operator(kernel, X), LADDER[1]
    with precise.context():
        true = kernel.matrix(precise.lift(X), precise.lift(X)) @ precise.lift(c)
        error = abs(true - gram.matvec(c)).max()
    assert 0 < error <= gram.rounding(c)


@pytest.mark.parametrize("kernel", KERNELS[1:3], ids=repr)
def test_the_float32_twin_is_near_and_leaves_the_original_exact(kernel):
    X, _, c = data(700)
    gram = gram_operator(kernel, X)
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
