"""How the solution moves with C, and two ways to trade a kernel for a few features."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import eigvalsh, norm

from docs.figures import example
from svmref import RBF, Classification, Linear, certify, solve
from svmref.features import fourier_features, nystrom_features
from svmref.geometry import normal
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import classifications, gammas, points, rbfs, seeds
from tests.claims.tolerances import TOL, close, rounding, value_error, w_error


def kinds(alpha, C):
    """0 for a multiplier of zero, 1 for a free one, and 2 for a bounded one."""
    return np.sign(alpha) + (alpha == C)


@claim(problem=classifications(rbfs), theta=st.floats(0, 1))
def test_c_path(problem, theta, kinds=kinds):
    penalties = problem.C * np.array([1, 1.01, 1.1, 2])
    path = [(C, solve(replace(problem, C=C))) for C in penalties]
    for (C0, start), (C1, end) in pairwise(path):
        if all(kinds(abs(start.coef), C0) == kinds(abs(end.coef), C1)):
            between = replace(problem, C=C0 + theta * (C1 - C0))
            c = start.coef + theta * (end.coef - start.coef)
            b = start.bias + theta * (end.bias - start.bias)
            assert certify(between, c, b).gap <= 4 * value_error(between, end)

    C, model = path[0]
    kind, m = kinds(abs(model.coef), C), problem.signs * model.decision_function(problem.X)
    assert all(m[kind < 2] >= 1 - TOL)
    assert all(m[kind > 0] <= 1 + TOL)


@control(test_c_path)
def test_c_path_control():
    """Interpolate across a change of kind."""
    problem = replace(example.problem(1), kernel=RBF(0.25))
    return pinned(problem=problem, theta=0.5).but(kinds=lambda alpha, C: 0 * alpha)


@claim(X=points(st.sampled_from([2, 4, 6, 12])), share=st.floats(0.01, 1))
def test_small_c(X, share, signs=(1, -1)):
    n, y = len(X), np.resize(signs, len(X))
    diam = norm(X[:, None] - X, axis=2).max() or 1
    problem = Classification(X, y, C=share * 4 / (n * diam**2))
    means = X[y > 0].mean(axis=0) - X[y < 0].mean(axis=0)
    best = solve(problem)
    assert close(best.w, n * problem.C / 2 * means, w_error(problem, best))
    assert close(best.w, normal(problem, np.full(n, problem.C)), w_error(problem, best))


@control(test_small_c)
def test_small_c_control():
    """Make the classes unequal."""
    return pinned(X=np.array(example.X), share=1).but(signs=(1, -1, -1, -1))


@claim(problem=classifications(), N=st.integers(1, 4))
def test_nystrom(problem, N, features=nystrom_features):
    X, kernel, n, C = problem.X, problem.kernel, problem.n, problem.C
    Phi, K = features(X, kernel, X[:N]), kernel(X)
    rest = K - Phi @ Phi.T
    # Inverting the landmarks' matrix magnifies rounding by its condition number.
    spectrum = eigvalsh(K[:N, :N])[::-1][: Phi.shape[1]]
    error = rounding(K) * max(spectrum, default=1) / min(spectrum, default=1)
    assert eigvalsh(rest)[0] >= -error
    assert close(rest[:N], 0, math.sqrt(error * K.max()))  # Exact at the landmarks.

    exact = solve(problem).certificate.primal
    rough = solve(replace(problem, X=np.c_[Phi, np.zeros(n)], kernel=Linear())).certificate.primal
    slack = TOL * exact + n * C**2 * error
    assert -slack <= rough - exact <= n * C**2 * norm(rest, 2) / 2 + slack


@control(test_nystrom)
def test_nystrom_control():
    """Leave out the inverse, and take the kernel values themselves for features."""
    case = pinned(problem=replace(example.problem(1), kernel=RBF(0.25)), N=2)
    return case.but(features=lambda X, kernel, Z: kernel(X, Z))


@claim(X=points(2), gamma=gammas, seed=seeds)
def test_random_features(X, gamma, seed, features=fourier_features):
    N, risk = 20_000, 1e-15
    Phi = features(X, RBF(gamma), N, seed=seed)
    t = math.sqrt(2 * math.log(2 / risk) / N)
    assert close(Phi @ Phi.T, RBF(gamma)(X), t)


@control(test_random_features)
def test_random_features_control():
    """Draw the frequencies with variance γ."""

    def narrow(X, kernel, N, seed):
        return fourier_features(X, RBF(kernel.gamma / 2), N, seed=seed)

    return pinned(X=np.array([[0], [1]]), gamma=1, seed=0).but(features=narrow)
