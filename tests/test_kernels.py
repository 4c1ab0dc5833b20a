"""Each kernel against values worked out on paper, and the arguments that it refuses."""

import math
from fractions import Fraction

import numpy as np
import pytest
from scipy.sparse import csr_array

from svmref import (
    RBF,
    Custom,
    InvalidInput,
    Linear,
    NegativeDistance,
    Polynomial,
    Precomputed,
    Sigmoid,
)
from svmref.kernels import as_kernel, squared_distances, squared_norms
from svmref.numerics.precision import EXACT, PRECISIONS

X = np.array([[1.0, 0, 2], [0, 0, -1]])
Z = np.array([[3.0, 0, 1], [1, 0, 2], [0, 0, 0]])
INNER = np.array([[5, 5, 0], [-1, -2, 0]])
SQUARED = np.array([[5, 0, 5], [13, 10, 1]])
VALUES = [
    (Linear(), INNER),
    *((Polynomial(p, 0.5, 3), (INNER / 2 + 3) ** p) for p in range(1, 8)),
    (Polynomial(), (INNER + 1) ** 3),
    (Sigmoid(0.5, -1), np.tanh(INNER / 2 - 1)),
    (Sigmoid(), np.tanh(INNER)),
    (RBF(0.25), np.exp(-SQUARED / 4)),
    (RBF(sigma=0.5), np.exp(-2 * SQUARED)),
    (NegativeDistance(), -np.sqrt(SQUARED)),
]


@pytest.mark.parametrize(("kernel", "expected"), VALUES)
def test_values(kernel, expected):
    for left, right in (X, Z), (csr_array(X), Z), (X, csr_array(Z)), (csr_array(X), csr_array(Z)):
        np.testing.assert_allclose(kernel(left, right), expected, rtol=1e-15)
    np.testing.assert_array_equal(kernel(X.tolist()), kernel(X, X))


@pytest.mark.parametrize(("kernel", "expected"), VALUES)
def test_values_beyond_float64(kernel, expected):
    with PRECISIONS[1].context():
        K = kernel.matrix(PRECISIONS[1].lift(X), PRECISIONS[1].lift(Z))
    assert K[0, 0].precision == 256
    np.testing.assert_allclose(K.astype(float), expected, rtol=1e-15)


def test_a_polynomial_of_rationals_is_exact():
    K = Polynomial(3, 0.1, 0.3).matrix(EXACT.lift(X), EXACT.lift(Z))
    assert K[0, 0] == (Fraction(0.1) * 5 + Fraction(0.3)) ** 3


def test_distances_do_not_cancel_far_from_the_origin():
    np.testing.assert_array_equal(squared_distances(X + 1e15, Z + 1e15), SQUARED)


def test_squared_norms():
    assert squared_norms(Z).tolist() == squared_norms(csr_array(Z)).tolist() == [10, 5, 0]


def test_sparse_rows_cost_nothing_for_empty_columns():
    wide = csr_array(([3.0, 4.0], [5, 10**12], [0, 1, 2]), shape=(2, 10**13))
    assert NegativeDistance()(wide).tolist() == [[0, -5], [-5, 0]]


@pytest.mark.parametrize(
    ("kernel", "psd", "convex"),
    [
        (Linear(), True, True),
        (RBF(1), True, True),
        (Polynomial(coef0=0), True, True),
        (Polynomial(coef0=-0.1), False, False),
        (Sigmoid(), False, False),
        (NegativeDistance(), False, True),
        (Precomputed(), False, False),
        (Custom(np.inner), False, False),
        (Custom(np.inner, assume_psd=True), True, True),
    ],
)
def test_what_is_known_of_definiteness(kernel, psd, convex):
    assert (kernel.psd, kernel.convex) == (psd, convex)


@pytest.mark.parametrize(
    ("kernel", "magnitude"),
    [(Linear(), 6), (Polynomial(3, 0.5, -1), 3 * 4**3), (Sigmoid(0.5, -1), 4)],
)
def test_the_size_of_rounding_ignores_cancellation(kernel, magnitude):
    assert kernel.magnitude(np.array([6.0])).tolist() == [magnitude]


def test_arguments_are_shown_as_plain_numbers():
    assert repr(Polynomial(np.float32(2), 1, np.int8(0))) == repr(Polynomial(2, 1.0, 0.0))
    assert repr(Sigmoid(1, 2)) == "Sigmoid(gamma=1.0, coef0=2.0)"
    assert (RBF(sigma=2).gamma, RBF(1 / 8).sigma) == (1 / 8, 2)
    assert Polynomial(1000).degree == 1000


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (RBF, "^RBF takes exactly one of gamma and sigma$"),
        (lambda: RBF(1, sigma=1), "exactly one"),
        (lambda: RBF(0), "^gamma must be positive"),
        (lambda: RBF("scale"), "^gamma must be a number, not 'scale'"),
        (lambda: RBF(sigma=0), "^sigma must be positive"),
        (lambda: RBF(sigma=1e-200), "^gamma must be a finite number"),
        (lambda: Polynomial(-1), "^degree must be a whole"),
        (lambda: Polynomial(2.5), "whole number from 0 to 1000, not 2.5"),
        (lambda: Polynomial(1001), "whole number from 0 to 1000"),
        (lambda: Polynomial(gamma=0), "^gamma must be positive"),
        (lambda: Sigmoid(coef0=math.nan), "^coef0 must be a finite number"),
        (lambda: Linear()(X, Z[:, :1]), "X has 3 features, but Z has 1"),
        (lambda: Linear()([[math.nan]]), r"^X\[0, 0\] is NaN"),
        (lambda: Linear()([[1]], [[math.inf]]), r"^Z\[0, 0\] is infinite"),
        (lambda: as_kernel("rbf"), "a kernel such as .* not 'rbf'"),
        (lambda: as_kernel(Linear), "a kernel such as"),
        (
            lambda: Custom(lambda A, B: A)(X[:, :1], Z[:, :1]),
            r"shape \(2, 1\) for 2 and 3 rows; it must take two matrices .* all their pairs$",
        ),
        (lambda: Custom(lambda A, B: [[math.nan]])([[1]]), r"^the kernel's matrix\[0, 0\] is NaN"),
    ],
)
def test_refusals_name_the_cause(make, message):
    with pytest.raises(InvalidInput, match=message):
        make()


def test_a_callable_becomes_a_kernel_whose_matrix_may_be_written_to():
    K = as_kernel(lambda A, B: csr_array(A @ B.T))(X, Z)
    np.testing.assert_array_equal(K, INNER)
    assert as_kernel(np.inner)(X, Z).flags.writeable
    assert as_kernel(RBF(1)) == RBF(1)


def test_precomputed_rows_are_their_own_values():
    np.testing.assert_array_equal(Precomputed()(csr_array(X), Z), X)


def test_only_the_built_in_kernels_have_names():
    class Scaled(RBF):
        pass

    assert [Polynomial().name, RBF(1).name] == ["poly", "rbf"]
    assert Scaled(1).name == Custom(np.inner).name == ""


def test_a_polynomial_of_degree_zero_is_one_everywhere():
    assert Polynomial(0)(X, Z).tolist() == [[1] * 3] * 2
    with pytest.raises(InvalidInput, match=r"^degree must be a number"):
        Polynomial("two")


def test_a_precomputed_subset_takes_rows_and_columns_and_its_support_vectors_have_none():
    K, rows = np.arange(9).reshape(3, 3), np.array([2, 0])
    assert Precomputed().subset(K, rows).tolist() == [[8, 6], [2, 0]]
    assert Precomputed().support_vectors(K, rows).shape == (2, 0)


def test_sparse_rows_with_no_entries_have_no_length():
    assert squared_norms(csr_array((2, 3))).tolist() == [0, 0]
