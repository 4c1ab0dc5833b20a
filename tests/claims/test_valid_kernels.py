"""Which functions are kernels."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from docs.figures.datasets import circles
from svmref import (
    RBF,
    Classification,
    IndefiniteKernel,
    Linear,
    NegativeDistance,
    Polynomial,
    Sigmoid,
    check_psd,
    mercer_features,
    solve,
)
from svmref.certificate import kkt_violation
from svmref.psd import psd_tolerance
from svmref.solvers.smo import curvature
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import is_optimal
from tests.claims.strategies import (
    any_polynomials,
    classifications,
    factors,
    gammas,
    numbers,
    points,
    psd_kernels,
)
from tests.claims.tolerances import close, rounding

LINE = np.array([[0.0], [1.0], [2.0]])
NEGATIVE_DISTANCE = NegativeDistance()


def has_feature_map(K):
    try:
        phi = mercer_features(K)
    except IndefiniteKernel:
        return False
    return close(phi @ phi.T, K, 2 * psd_tolerance(K))


@claim(K=st.builds(lambda kernel, X: kernel(X), psd_kernels, points()))
def test_mercer(K):
    assert has_feature_map(K)


@control(test_mercer)
def test_mercer_control():
    """An indefinite matrix has no map: two unit vectors cannot have inner product 2."""
    return pinned(K=np.array([[2, 1], [1, 2]])).but(K=np.array([[1, 2], [2, 1]]))


@claim(X=points(), first=psd_kernels, second=psd_kernels, a=factors)
def test_closure(X, first, second, a, add=np.add):
    A, B = first(X), second(X)
    assert check_psd(add(A, B)).is_psd
    assert check_psd(a * A).is_psd
    assert check_psd(A * B).is_psd


@control(test_closure)
def test_closure_control():
    """Subtract one kernel from another."""
    return pinned(X=LINE, first=RBF(1), second=Linear(), a=2).but(add=np.subtract)


@claim(X=points(), kernel=st.just(Linear()) | any_polynomials | st.builds(RBF, factors))
def test_gram_psd(X, kernel):
    assert check_psd(kernel(X)).is_psd


@control(test_gram_psd)
def test_gram_psd_negative_r_control():
    """r < 0: (x·z − 1)² on the points 0, 1, 2."""
    return pinned(X=LINE, kernel=Polynomial(2)).but(kernel=Polynomial(2, coef0=-1))


@control(test_gram_psd)
def test_gram_psd_negative_gamma_control():
    """γ < 0: (1 − x·z)² on the same points."""
    return pinned(X=LINE, kernel=Polynomial(2)).but(kernel=lambda X: (1 - X @ X.T) ** 2)


@control(test_gram_psd)
def test_gram_psd_fractional_degree_control():
    """p = ½: √(1 + x·z) on the same points."""
    return pinned(X=LINE, kernel=Polynomial(2)).but(kernel=lambda X: (1 + X @ X.T) ** 0.5)


@claim(X=points(distinct=True))
def test_negative_distance(X, kernel=NEGATIVE_DISTANCE):
    K = kernel(X)
    result = check_psd(K)
    assert not result.is_psd
    assert result.witness @ K @ result.witness < 0
    assert K.trace() == 0


@control(test_negative_distance)
def test_negative_distance_control():
    """RBF on the same points has no witness against it."""
    return pinned(X=LINE).but(kernel=RBF(1))


def fixed_cut(K):
    return np.linalg.eigvalsh(K).min() >= -1


@claim(X=points(distinct=True), scale=st.integers(-12, 12).map(lambda k: 10.0**k))
def test_psd_tolerance(X, scale, accepts=check_psd):
    assert accepts(Linear()(scale * X))
    assert not accepts(NegativeDistance()(scale * X))


@control(test_psd_tolerance)
def test_psd_tolerance_large_control():
    """Cut at −1: on large data it rejects the linear kernel."""
    return pinned(X=circles(0)[0], scale=1e8).but(accepts=fixed_cut)


@control(test_psd_tolerance)
def test_psd_tolerance_small_control():
    """Cut at −1: on small data it accepts negative distance."""
    return pinned(X=circles(0)[0], scale=1e-3).but(accepts=fixed_cut)


def anchored(X, Z):
    """‖x‖ + ‖z‖ − ‖x − z‖."""
    lengths = np.linalg.norm(X, axis=1)[:, None] + np.linalg.norm(Z, axis=1)
    return lengths + NegativeDistance()(X, Z)


@claim(problem=classifications(st.just(NegativeDistance())))
def test_conditional_psd(problem):
    X, K = problem.X, problem.kernel(problem.X)
    assert check_psd(K, zero_sum=True).is_psd
    eta = curvature(K[0, 0], K[1, 1], K[0, 1])
    assert close(eta, 2 * math.dist(X[0], X[1]), rounding(eta))

    assert check_psd(anchored(X, X)).is_psd
    solution = solve(problem)
    bias = solution.bias - solution.coef @ np.linalg.norm(X, axis=1)
    assert is_optimal(replace(problem, kernel=anchored), replace(solution, bias=bias))


@control(test_conditional_psd)
def test_conditional_psd_control():
    """The sigmoid kernel is not PSD even on Σc = 0."""
    problem = Classification([[1], [20]], [1, -1], kernel=NegativeDistance())
    return pinned(problem=problem).but(problem=replace(problem, kernel=Sigmoid()))


@claim(gamma=gammas, r=numbers)
def test_sigmoid_curvature(gamma, r, make=Sigmoid):
    far = (20 - r) / gamma  # So far out that tanh has reached 1.
    K = make(gamma, r)([[1], [far]])
    assert curvature(K[0, 0], K[1, 1], K[0, 1]) < 0
    assert not check_psd(K, zero_sum=True).is_psd


@control(test_sigmoid_curvature)
def test_sigmoid_curvature_control():
    """Without the tanh, γx·z + r has positive curvature."""
    return pinned(gamma=1, r=0).but(make=lambda gamma, r: Polynomial(1, gamma, r))


def violation_and_value(problem, c, b):
    g, y = problem.kernel(problem.X) @ c, problem.signs
    return kkt_violation(problem.dual(), c, y - g - b), c @ y - c @ g / 2


@claim(gamma=st.floats(1, 4), factor=st.floats(1.01, 100))
def test_sigmoid(gamma, factor, make=Sigmoid):
    C = factor * 4 / (1 - math.tanh(gamma))
    X, y = [[1], [-1], [20], [-20]], [1, 1, -1, -1]
    problem = Classification(X, y, kernel=make(gamma), C=C)
    first = violation_and_value(problem, C * np.array([1, 1, -1, -1]), b=0)
    second = violation_and_value(problem, C * np.array([1, 0, -1, 0]), b=-1)

    both_are_kkt_points = max(first[0], second[0]) <= rounding(C)
    assert both_are_kkt_points
    assert first[1] < second[1]


@control(test_sigmoid)
def test_sigmoid_control():
    """Under the linear kernel the first is still a KKT point, so the second cannot be."""
    return pinned(gamma=1, factor=2).but(make=lambda _: Linear())
