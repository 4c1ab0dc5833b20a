"""The RBF kernel and its limits."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from scipy.spatial import distance_matrix
from scipy.spatial.distance import pdist
from scipy.special import factorial

from svmref import RBF, Classification, Polynomial, Sigmoid, check_psd, rbf_features, solve
from svmref.numerics.precision import Precision
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import separates
from tests.claims.strategies import classifications, linear, points, rbfs
from tests.claims.tolerances import EPS, ROUNDING, TOL, close

small_points = points().map(lambda X: X / 4)
distinct = classifications(rbfs, X=points(distinct=True))


@claim(X=small_points, sigma=st.floats(1, 4), q=st.integers(0, 24))
def test_rbf_series(X, sigma, q, features=rbf_features):
    kernel = RBF(sigma=sigma)
    phi = features(X, kernel, order=q)
    K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / (2 * sigma**2))
    t = 2 * kernel.gamma * (X**2).sum(axis=1).max()
    assert close(phi @ phi.T, K, t ** (q + 1) / math.factorial(q + 1) + ROUNDING)
    assert close(kernel(X), K, ROUNDING)


@control(test_rbf_series)
def test_rbf_series_control():
    """Drop the factorials."""

    def features(X, kernel, order):
        return rbf_features(X, kernel, order) * np.sqrt(factorial(range(order + 1)))

    return pinned(X=np.array([[0.5], [1]]), sigma=1, q=10).but(features=features)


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
    assert list(solve(replace(problem, kernel=kernel)).support) == list(range(n))
    assert close(kernel(problem.X), np.eye(n), (2 * n) ** -factor * (1 + TOL))


@control(test_rbf_large_gamma)
def test_rbf_large_gamma_control():
    """A small γ needs only the two points nearest the boundary."""
    problem = Classification([[0], [1], [2], [3]], [-1, -1, 1, 1], C=1000)
    return pinned(problem=problem, factor=1).but(factor=0.01)


@claim(problem=classifications(linear), gamma=st.sampled_from([1e-6, 1e-9, 1e-12]))
def test_rbf_small_gamma(problem, gamma, penalty=lambda C, gamma: C / (2 * gamma)):
    straight = solve(problem)
    curved = solve(replace(problem, kernel=RBF(gamma), C=penalty(problem.C, gamma)))

    X, R, most = problem.X, pdist(problem.X).max(), problem.n * problem.C
    A = gamma * R**4 / 4
    expansion = 1 - gamma * distance_matrix(X, X) ** 2
    assert close(RBF(gamma)(X), expansion, 2 * gamma * A + ROUNDING)

    error = most**2 * A / 2 + most * TOL
    difference = curved.decision_function(X) - straight.decision_function(X)
    assert np.ptp(difference) <= 2 * R * math.sqrt(error) + most * A + TOL
    assert close(2 * gamma * curved.certificate.dual, straight.certificate.dual, error)


@control(test_rbf_small_gamma)
def test_rbf_small_gamma_control():
    """Hold C fixed: the RBF machine's f flattens to a constant."""
    case = pinned(problem=Classification([[0], [2]], [-1, 1]), gamma=1e-9)
    return case.but(penalty=lambda C, gamma: C)


@claim(X=small_points, gamma=st.floats(0.01, 0.25), kappa=st.floats(-10, -2))
def test_sigmoid_limit(X, gamma, kappa, scale=np.exp, make=Sigmoid):
    K = (1 + make(gamma, kappa)(X)) / (2 * math.exp(2 * kappa))
    a = scale(gamma * (X**2).sum(axis=1))
    limit = np.outer(a, a) * RBF(gamma)(X)
    assert check_psd(limit).is_psd

    # Adding 1 to tanh leaves an error of about ε. Here |γx·z| ≤ ¾ and κ ≥ −10.
    bound = np.exp(2 * (gamma * X @ X.T + kappa))
    lost = EPS * math.exp(1.5 + 20)
    assert close(K / limit, 1, bound + lost)
    assert close(K / limit, 1 / (1 + bound), lost)


TWO_NORMS = pinned(X=np.array([[0.5], [1]]), gamma=0.25, kappa=-9)


@control(test_sigmoid_limit)
def test_sigmoid_limit_control():
    """Leave out each point's scale, and so take the limit for RBF itself."""
    return TWO_NORMS.but(scale=np.ones_like)


@control(test_sigmoid_limit)
def test_sigmoid_limit_cancellation_control():
    """κ = −20 is nearer to the limit, but 1 + tanh has no digits left."""
    return TWO_NORMS.but(kappa=-20)


@control(test_sigmoid_limit)
def test_sigmoid_limit_far_control():
    """The kernel with κ = 0 is far from the limit."""
    return TWO_NORMS.but(make=lambda gamma, kappa: Sigmoid(gamma, 0))
