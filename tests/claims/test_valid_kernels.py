"""Which functions are kernels."""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np
from hypothesis import strategies as st
from scipy.spatial import distance_matrix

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
from svmref.psd import centred, psd_tolerance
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
    rotations,
    vectors,
)
from tests.claims.tolerances import ROUNDING, TOL, close, rounding, value_error, w_error

LINE = np.array([[0.0], [1.0], [2.0]])
NEGATIVE_DISTANCE = NegativeDistance()


def has_feature_map(K):
    try:
        phi = mercer_features(K)
    except IndefiniteKernel:
        return False
    return close(phi @ phi.T, K, 2 * psd_tolerance(K))


@claim(
    K=st.builds(lambda kernel, X: kernel(X), psd_kernels, points()),
    U=rotations(3),
    eigenvalues=vectors(3),
)
def test_mercer(K, U, eigenvalues):
    assert has_feature_map(K)
    K = U * eigenvalues @ U.T
    assert has_feature_map(K) == all(eigenvalues >= 0)


@control(test_mercer)
def test_mercer_control():
    """An indefinite matrix has no map: two unit vectors cannot have inner product 2."""
    case = pinned(K=np.array([[2, 1], [1, 2]]), U=np.eye(3), eigenvalues=np.ones(3))
    return case.but(K=np.array([[1, 2], [2, 1]]))


@claim(X=points(), first=psd_kernels, second=psd_kernels, a=factors)
def test_closure(X, first, second, a, add=np.add):
    A, B = first(X), second(X)
    assert check_psd(add(A, B)).is_psd
    assert check_psd(a * A).is_psd
    assert check_psd(A * B).is_psd
    assert check_psd(-A).is_psd == (not A.any())


@control(test_closure)
def test_closure_control():
    """Subtract one kernel from another."""
    return pinned(X=LINE, first=RBF(1), second=Linear(), a=2).but(add=np.subtract)


def by_definition(kernel, X):
    """The Gram matrix from the formulas of the claim."""
    match kernel:
        case Polynomial(degree=q, gamma=gamma, coef0=kappa):
            return (gamma * X @ X.T + kappa) ** q
        case RBF(gamma=gamma):
            return np.exp(-gamma * distance_matrix(X, X) ** 2)
    return X @ X.T


@claim(X=points(), polynomial=any_polynomials, gamma=factors)
def test_gram_psd(
    X, polynomial, gamma, gram=lambda kernel, X: kernel(X), known=lambda kernel: kernel.psd
):
    for kernel in polynomial, Linear(), RBF(gamma):
        K = gram(kernel, X)
        assert check_psd(K).is_psd
        assert close(K, by_definition(kernel, X), ROUNDING * abs(K).max())
        assert known(kernel)


QUADRATIC = pinned(X=LINE, polynomial=Polynomial(2), gamma=1)


@control(test_gram_psd)
def test_gram_psd_negative_constant_control():
    """κ < 0: (x·z − 1)² on the points 0, 1, 2."""
    return QUADRATIC.but(polynomial=Polynomial(2, coef0=-1))


@control(test_gram_psd)
def test_gram_psd_negative_gamma_control():
    """γ < 0: (1 − x·z)² on the same points."""
    return QUADRATIC.but(gram=lambda _, X: (1 - X @ X.T) ** 2)


@control(test_gram_psd)
def test_gram_psd_fractional_degree_control():
    """q = ½: √(1 + x·z) on the same points."""
    return QUADRATIC.but(gram=lambda _, X: (1 + X @ X.T) ** 0.5)


@control(test_gram_psd)
def test_gram_psd_zero_control():
    """A matrix of zeros is PSD, but it is not the kernel's."""
    return QUADRATIC.but(gram=lambda _, X: np.zeros((3, 3)))


@control(test_gram_psd)
def test_gram_psd_flag_control():
    """Call a polynomial safe only for κ > 0, and so miss κ = 0."""
    case = pinned(X=LINE, polynomial=Polynomial(2, coef0=0), gamma=1)
    return case.but(known=lambda kernel: kernel.coef0 > 0)


@claim(X=points(distinct=True))
def test_negative_distance(X, kernel=NEGATIVE_DISTANCE, check_psd=check_psd):
    K = kernel(X)
    result = check_psd(K)
    assert not result.is_psd
    assert result.witness @ K @ result.witness < 0
    assert close(K, -distance_matrix(X, X), rounding(X))


@control(test_negative_distance)
def test_negative_distance_control():
    """RBF on the same points has no witness against it."""
    return pinned(X=LINE).but(kernel=RBF(1))


@control(test_negative_distance)
def test_negative_distance_witness_control():
    """Give the eigenvector of the largest eigenvalue as the witness."""

    def wrong_end(K):
        return replace(check_psd(K), witness=np.linalg.eigh(K).eigenvectors[:, -1])

    return pinned(X=LINE).but(check_psd=wrong_end)


@control(test_negative_distance)
def test_negative_distance_sign_control():
    """Flip the sign. Plain distance is not PSD either, but it is another function."""
    return pinned(X=LINE).but(kernel=lambda X: -NEGATIVE_DISTANCE(X))


def fixed_cut(K, d):
    return np.linalg.eigvalsh(K).min() >= -1


def within_tolerance(K, d):
    return np.linalg.eigvalsh(K).min() >= -psd_tolerance(K, terms=d)


@claim(
    X=points(distinct=True),
    scale=st.integers(-12, 12).map(lambda k: 10.0**k),
    copies=st.sampled_from([1, 10, 1000]),
)
def test_psd_tolerance(X, scale, copies, accepts=within_tolerance):
    X = np.tile(scale * X / 0.7, copies)  # Many features, but no more rank.
    d = X.shape[1]
    K = (X[:, None] * X).cumsum(axis=2)[..., -1]  # x·z, added up term by term.
    assert accepts(K, d)
    assert not accepts(NegativeDistance()(X), d)
    assert check_psd(K) and not check_psd(NegativeDistance()(X))


@control(test_psd_tolerance)
def test_psd_tolerance_large_control():
    """Cut at −1: on large data it rejects the linear kernel."""
    return pinned(X=circles(0)[0], scale=1e8, copies=1).but(accepts=fixed_cut)


@control(test_psd_tolerance)
def test_psd_tolerance_small_control():
    """Cut at −1: on small data it accepts negative distance."""
    return pinned(X=circles(0)[0], scale=1e-3, copies=1).but(accepts=fixed_cut)


@control(test_psd_tolerance)
def test_psd_tolerance_dimension_control():
    """Ignore the dimension: two parallel rows of 1,000 features are then rejected."""
    case = pinned(X=np.array([[4.0], [5.0]]), scale=1, copies=1000)
    return case.but(accepts=lambda K, d: within_tolerance(K, 0))


def anchored(X, Z):
    """‖x‖ + ‖z‖ − ‖x − z‖."""
    lengths = np.linalg.norm(X, axis=1)[:, None] + np.linalg.norm(Z, axis=1)
    return lengths + NegativeDistance()(X, Z)


@claim(problem=classifications(st.just(NegativeDistance())))
def test_conditional_psd(problem):
    X, K, n = problem.X, problem.kernel(problem.X), problem.n
    Q = np.eye(n) - 1 / n  # Projects on Σc = 0.
    assert close(centred(K), Q @ K @ Q, psd_tolerance(K))
    assert check_psd(K, zero_sum=True).is_psd
    for i, j in combinations(range(n), 2):
        eta = curvature(K[i, i], K[j, j], K[i, j])
        assert close(eta, 2 * math.dist(X[i], X[j]), rounding(eta))

    assert check_psd(anchored(X, X)).is_psd
    twin = replace(problem, kernel=anchored)
    ours, theirs = solve(problem), solve(twin)
    values = ours.certificate.primal, theirs.certificate.primal
    assert close(*values, 2 * value_error(twin, theirs))
    difference = ours.decision_function(X) - theirs.decision_function(X)
    assert np.ptp(difference) <= 2 * w_error(twin, theirs) * np.sqrt(-2 * K.min()) + TOL
    bias = ours.bias - ours.coef @ np.linalg.norm(X, axis=1)
    assert is_optimal(twin, replace(ours, bias=bias))


@control(test_conditional_psd)
def test_conditional_psd_control():
    """The sigmoid kernel is not PSD even on Σc = 0."""
    problem = Classification([[1], [20]], [1, -1], kernel=NegativeDistance())
    return pinned(problem=problem).but(problem=replace(problem, kernel=Sigmoid()))


@claim(gamma=gammas, kappa=numbers)
def test_sigmoid_curvature(gamma, kappa, make=Sigmoid):
    far = (20 - kappa) / gamma  # So far out that tanh has reached 1.
    K = make(gamma, kappa)([[1], [far]])
    eta = curvature(K[0, 0], K[1, 1], K[0, 1])
    assert eta < 0
    assert close(eta, math.tanh(gamma + kappa) - 1, ROUNDING)
    assert not check_psd(K, zero_sum=True).is_psd


@control(test_sigmoid_curvature)
def test_sigmoid_curvature_control():
    """Without the tanh, γx·z + κ has positive curvature."""
    return pinned(gamma=1, kappa=0).but(make=lambda gamma, kappa: Polynomial(1, gamma, kappa))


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
    t = math.tanh(gamma)
    assert close([first[1], second[1]], [4 * C, 2 * C + (1 - t) * C**2 / 2], rounding(C**2))


@control(test_sigmoid)
def test_sigmoid_control():
    """Under the linear kernel the first is still a KKT point, so the second cannot be."""
    return pinned(gamma=1, factor=2).but(make=lambda _: Linear())
