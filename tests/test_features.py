import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.sparse import csr_array

from svmref import (
    RBF,
    IndefiniteKernel,
    InvalidInput,
    Linear,
    Polynomial,
    Precomputed,
    Sigmoid,
    features,
    fourier_features,
    mercer_features,
    nystrom_features,
    polynomial_features,
    rbf_features,
)

ROOT2 = math.sqrt(2)


def rows(n, d):
    return np.random.default_rng(0).uniform(-1, 1, (n, d))


@pytest.mark.parametrize(
    ("coef0", "expected"),
    [(1, [1, 2 * ROOT2, 3 * ROOT2, 4, 6 * ROOT2, 9]), (0, [4, 6 * ROOT2, 9])],
)
@pytest.mark.parametrize("form", [list, csr_array])
def test_the_quadratic_map_is_the_textbook_one(form, coef0, expected):
    assert_allclose(polynomial_features(form([[2, 3]]), Polynomial(2, 1, coef0)), [expected])


@pytest.mark.parametrize("coef0", [0, 0.3, 2])
@pytest.mark.parametrize(("d", "p"), [(1, 1), (1, 7), (2, 5), (3, 4), (9, 2)])
def test_polynomial_features_give_the_kernel(d, p, coef0):
    X, kernel = rows(6, d), Polynomial(p, 0.7, coef0)
    phi = polynomial_features(X, kernel)
    assert phi.shape == (6, math.comb(d + p - (coef0 == 0), p))
    assert_allclose(phi @ phi.T, kernel(X), atol=1e-12)


def test_the_highest_degree_has_a_map():
    X, kernel = np.array([[0.1], [0.2]]), Polynomial(1000, 0.5, 1)
    phi = polynomial_features(X, kernel)
    assert_allclose(phi @ phi.T, kernel(X), rtol=1e-11)


@pytest.mark.parametrize("order", [0, 1, 2.0, 5, features.MAX_ORDER])
def test_rbf_features_give_the_cut_off_series(order):
    X = rows(5, 2)
    phi = rbf_features(X, RBF(0.8), order)
    series = sum((1.6 * X @ X.T) ** k / math.factorial(k) for k in range(int(order) + 1))
    envelope = np.exp(-0.8 * (X * X).sum(axis=1))
    assert phi.shape == (5, (order + 1) * (order + 2) / 2)
    assert_allclose(phi @ phi.T, np.outer(envelope, envelope) * series, atol=1e-14)


@pytest.mark.parametrize("scale", [1e-100, 1, 1e100])
def test_mercer_features_keep_the_rank_at_any_scale(scale):
    K = Linear()(scale * rows(9, 3))
    phi = mercer_features(K)
    assert phi.shape == (9, 3)
    assert_allclose(phi @ phi.T, K, atol=1e-14 * scale**2)
    assert (np.diff(np.linalg.norm(phi, axis=0)) < 0).all()


def test_a_zero_matrix_has_no_features():
    assert mercer_features(np.zeros((3, 3))).shape == (3, 0)


def test_an_indefinite_matrix_is_refused_with_its_witness():
    K = np.array([[1.0, 2, 0], [2, 1, 0], [0, 0, 5]])
    with pytest.raises(IndefiniteKernel, match="uᵀKu = -1 ") as refusal:
        mercer_features(K)
    v = refusal.value.witness
    assert v @ K @ v == pytest.approx(-1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: polynomial_features([[1]], Polynomial(2, 1, -1)), "coef0 ≥ 0"),
        (lambda: polynomial_features([[1]], RBF(1)), "needs a Polynomial"),
        (lambda: polynomial_features([[1e200]], Polynomial(2)), "overflow"),
        (lambda: polynomial_features([[math.nan]], Polynomial(2)), r"X\[0, 0\] is NaN"),
        (lambda: polynomial_features(np.ones((9, 784)), Polynomial(3)), "9 rows × 80,931,145"),
        (lambda: polynomial_features(np.ones((0, 784)), Polynomial(3)), "past the limit"),
        (lambda: polynomial_features(csr_array((9, 10**9)), Polynomial(1000)), "about 1e6432 "),
        (lambda: rbf_features([[1]], Linear(), 2), "needs an RBF"),
        (lambda: rbf_features([[1]], RBF(1), -1), "from 0 to 100, not -1"),
        (lambda: rbf_features([[1]], RBF(1), 1.5), "whole number"),
        (lambda: rbf_features([[1]], RBF(1), 101), "from 0 to 100"),
        (lambda: rbf_features([[1]], RBF(1), None), "order must be a number"),
        (lambda: rbf_features([[1e200]], RBF(1), 2), "overflow"),
        (lambda: rbf_features(np.ones((9, 50)), RBF(1), 9), "past the limit"),
        (lambda: mercer_features([[1, 2], [3, 1]]), "not symmetric"),
        (lambda: mercer_features([[1, 2]]), "square"),
        (lambda: mercer_features(csr_array((10**6, 10**6))), "past the limit"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, cause):
    with pytest.raises(InvalidInput, match=cause):
        call()


def test_the_limit_itself_is_allowed(monkeypatch):
    monkeypatch.setattr(features, "MAX_FEATURE_ENTRIES", 12)
    assert polynomial_features(rows(2, 2), Polynomial(2)).size == 12
    with pytest.raises(InvalidInput, match="limit of 12 entries"):
        polynomial_features(rows(13, 0), Polynomial(2))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_nystrom_features_agree_with_the_formula_on_new_rows(form):
    X, Z, kernel = rows(9, 3), rows(13, 3)[9:], RBF(0.7)
    Phi = features.nystrom_features(form(X), kernel, form(np.vstack([Z, Z[:1]])))
    assert Phi.shape == (9, 4)  # The repeated landmark adds nothing.
    assert_allclose(Phi @ Phi.T, kernel(X, Z) @ np.linalg.solve(kernel(Z), kernel(Z, X)))


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_fourier_features_map_new_rows_alike_under_one_seed(form):
    X, kernel = rows(6, 3), RBF(0.7)
    Phi = features.fourier_features(form(X), kernel, 4000, seed=3)
    assert_allclose(features.fourier_features(X[4:], kernel, 4000, seed=3), Phi[4:], atol=1e-15)
    assert_allclose(Phi @ Phi.T, kernel(X), atol=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: features.nystrom_features(X, Precomputed(), X), "needs a formula"),
        (lambda X: features.nystrom_features(X, Sigmoid(1, -1), X), "not PSD"),
        (lambda X: features.nystrom_features(X, RBF(1), X[:, :1]), "rows of 3 features"),
        (lambda X: features.nystrom_features(X, RBF(1), X[:0]), "rows of 3 features"),
        (lambda X: features.nystrom_features(X, RBF(1), rows(6000, 3)), "past the limit"),
        (lambda X: features.fourier_features(X, Linear(), 10), "RBF kernel"),
        (lambda X: features.fourier_features(X, RBF(1), 0), "whole number"),
        (lambda X: features.fourier_features(X, RBF(1), 10, seed=-1), "seed"),
        (lambda X: features.fourier_features(X, RBF(1), 10**7), "past the limit"),
        (lambda X: features.fourier_features(X * 1e300, RBF(1e100), 10), "overflow"),
    ],
)
def test_approximate_maps_refuse_bad_input(call, message):
    with pytest.raises(InvalidInput, match=message):
        call(rows(3, 3))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mercer_features([[math.nan]]), r"K\[0, 0\] is NaN"),
        (lambda: nystrom_features([[1]], Linear(), [[math.nan]]), r"landmarks\[0, 0\] is NaN"),
        (lambda: nystrom_features([[1]], Precomputed(), [[1]]), "this map .* needs a formula$"),
        (lambda: fourier_features([[1]], RBF(1), 0), "frequencies must be a whole number from 1 "),
        (lambda: fourier_features([[1]], RBF(1), 1, seed=-1), f"seed must .* 0 to {2**53:,},"),
        (lambda: fourier_features([[1e308]], RBF(1e9), 1), "the features overflow .*; scale X$"),
    ],
)
def test_a_refusal_names_its_argument(make, message):
    with pytest.raises(InvalidInput, match=f"^{message}"):
        make()


def test_a_map_that_just_fits_the_limit_is_made(monkeypatch):
    monkeypatch.setattr("svmref.features.MAX_FEATURE_ENTRIES", 6)
    X = np.arange(3.0)[:, None]
    assert (fourier_features(X, RBF(1), 1) == fourier_features(X, RBF(1), 1, seed=0)).all()
    assert nystrom_features(X, RBF(1), X[:2]).shape == (3, 2)
    with pytest.raises(InvalidInput, match="3 rows × 3 features"):
        nystrom_features(X, RBF(1), X)
    with pytest.raises(InvalidInput, match="4 rows × 2 features"):
        nystrom_features(np.ones((4, 1)), RBF(1), X[:2])
