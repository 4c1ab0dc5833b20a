"""The RBF kernel and its limits."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.special import factorial

from svmref import RBF, Classification, Polynomial, Sigmoid, rbf_features, solve
from svmref.numerics.precision import Precision
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import separates
from tests.claims.strategies import classifications, linear, points, rbfs
from tests.claims.tolerances import ROUNDING, TOL, close

small_points = points().map(lambda X: X / 4)
distinct = classifications(rbfs, X=points(distinct=True))


@claim(X=small_points, sigma=st.floats(1, 4), m=st.integers(0, 24))
def test_rbf_series(X, sigma, m, features=rbf_features):
    kernel = RBF(sigma=sigma)
    phi = features(X, kernel, order=m)
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / (2 * sigma**2))
    t = 2 * kernel.gamma * (X**2).sum(axis=1).max()
    assert close(phi @ phi.T, K, t ** (m + 1) / math.factorial(m + 1) + ROUNDING)


@control(test_rbf_series)
def test_rbf_series_control():
    """Drop the factorials."""

    def features(X, kernel, order):
        return rbf_features(X, kernel, order) * np.sqrt(factorial(range(order + 1)))

    return pinned(X=np.array([[0.5], [1]]), sigma=1, m=10).but(features=features)


def squared_heights(K):
    """The squared distance of each φ(xᵢ) from the span of those before it."""
    while len(K):
        yield K[0, 0]
        K = K[1:, 1:] - np.outer(K[0, 1:], K[0, 1:]) / K[0, 0]


@claim(X=points(distinct=True), kernel=rbfs)
def test_rbf_full_rank(X, kernel):
    precision = Precision(bits=1024)  # The heights can be far below float64's reach.
    with precision.context():
        X = precision.lift(X)
        assert min(squared_heights(kernel.matrix(X, X))) > precision.eps**0.5


@control(test_rbf_full_rank)
def test_rbf_full_rank_control():
    """The three features of (1 + xz)² leave no room for a fourth point."""
    X = np.array([[0.0], [1], [2], [3]])
    return pinned(X=X, kernel=RBF(1)).but(kernel=Polynomial(degree=2))


@claim(problem=distinct)
def test_rbf_separates(problem):
    assert separates(problem.X, problem.y, problem.kernel)


@control(test_rbf_separates)
def test_rbf_separates_control():
    """Two equal points with opposite labels."""
    problem = Classification([[0], [0.001]], [1, -1], kernel=RBF(1))
    return pinned(problem=problem).but(problem=replace(problem, X=[[0], [0]]))


@claim(problem=distinct, factor=st.floats(1, 100))
def test_rbf_large_gamma(problem, factor):
    n, delta = problem.n, pdist(problem.X).min()
    kernel = RBF(gamma=factor * math.log(2 * n) / delta**2)
    assert len(solve(replace(problem, kernel=kernel)).support) == n
    assert close(kernel(problem.X), np.eye(n), (2 * n) ** -factor * (1 + TOL))


@control(test_rbf_large_gamma)
def test_rbf_large_gamma_control():
    """A small γ needs only the two points nearest the boundary."""
    problem = Classification([[0], [1], [2], [3]], [-1, -1, 1, 1], C=1000)
    return pinned(problem=problem, factor=1).but(factor=0.01)


@claim(problem=classifications(linear), gamma=st.sampled_from([1e-6, 1e-9, 1e-12]))
def test_rbf_small_gamma(problem, gamma, price=lambda C, gamma: C / (2 * gamma)):
    straight = solve(problem)
    curved = solve(replace(problem, kernel=RBF(gamma), C=price(problem.C, gamma)))

    X, R, most = problem.X, pdist(problem.X).max(), problem.n * problem.C
    E = gamma * R**4 / 4
    error = most**2 * E / 2 + most * TOL
    difference = curved.decision_function(X) - straight.decision_function(X)
    assert np.ptp(difference) <= 2 * R * math.sqrt(error) + most * E + TOL
    assert close(2 * gamma * curved.certificate.dual, straight.certificate.dual, error)


@control(test_rbf_small_gamma)
def test_rbf_small_gamma_control():
    """Hold C fixed: the RBF machine fades to a constant."""
    case = pinned(problem=Classification([[0], [2]], [-1, 1]), gamma=1e-9)
    return case.but(price=lambda C, gamma: C)


@claim(X=small_points, gamma=st.floats(0.01, 0.25), r=st.floats(-10, -8))
def test_sigmoid_limit(X, gamma, r):
    K = (1 + Sigmoid(gamma, r)(X)) / (2 * math.exp(2 * r))
    scales = np.exp(gamma * (X**2).sum(axis=1))
    limit = np.outer(scales, scales) * RBF(gamma)(X)
    # Here |γx·z| ≤ ¾. The first term is the bound at r = −8, the second rounding at r = −10.
    assert close(K / limit, 1, math.exp(1.5 - 16) + 2.0**-53 * math.exp(1.5 + 20))


@control(test_sigmoid_limit)
def test_sigmoid_limit_control():
    """r = 0 is far from the limit."""
    return pinned(X=np.array([[0.5], [1]]), gamma=0.25, r=-9).but(r=0)


@control(test_sigmoid_limit)
def test_sigmoid_limit_cancellation_control():
    """r = −20 is nearer to it, but 1 + tanh has no digits left."""
    return pinned(X=np.array([[0.5], [1]]), gamma=0.25, r=-9).but(r=-20)
