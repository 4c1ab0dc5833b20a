"""The SVM's relatives: other losses, a penalised bias, and two solvers for linear models."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from docs.figures import example
from svmref import Classification, Precomputed, solve
from svmref.geometry import primal_objective
from svmref.learning import (
    coordinate_descent,
    coordinate_step,
    hinge_objective,
    hinge_subgradient,
    pegasos,
)
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import classifications, linear, lists, planes, points
from tests.claims.tolerances import TOL, close, rounding, value_error

small = classifications(X=points())
betas = st.sampled_from([1, 0.01, 0.25, 30])


@claim(percent=st.integers(1, 99).filter(lambda k: k != 50))
def test_hinge_target(percent, expected_loss=primal_objective):
    pi = percent / 100
    # Both labels at one point, weighted by their probabilities.
    twins = Classification([[0], [0]], [1, -1], C=1, sample_weight=[pi, 1 - pi])
    f = np.arange(-12, 13) / 4
    losses = [expected_loss(twins, [0], b) for b in f]
    assert f[np.argmin(losses)] == np.sign(2 * pi - 1)
    assert close(min(losses), 2 * min(pi, 1 - pi), rounding(1))
    assert close(solve(twins).bias, np.sign(2 * pi - 1), TOL)


@control(test_hinge_target)
def test_hinge_target_control():
    """The logistic loss is least at the log-odds."""

    def logistic(problem, w, b):
        return problem.weights @ np.log1p(np.exp(-problem.signs * b))

    return pinned(percent=90).but(expected_loss=logistic)


def with_ridge(K, C):
    return K + np.eye(len(K)) / (2 * C)


@claim(problem=small)
def test_squared_hinge(problem, with_ridge=with_ridge):
    K, y, C = problem.kernel(problem.X), problem.signs, problem.C
    hard = solve(Classification(with_ridge(K, C), y, kernel=Precomputed(), C=math.inf))
    squared = solve(replace(problem, loss="squared-hinge"))
    f = K @ hard.coef + hard.bias
    assert close(f, squared.decision_function(problem.X), TOL)
    assert close(hard.coef * y, 2 * C * np.maximum(0, 1 - y * f), 2 * C * TOL)


@control(test_squared_hinge)
def test_squared_hinge_control():
    """Add I/C to the Gram matrix."""
    return pinned(problem=example.problem(1)).but(with_ridge=lambda K, C: K + np.eye(4) / C)


def least_squares(K, y, C):
    """c and b, from one linear system."""
    ones = np.ones((len(y), 1))
    system = np.block([[with_ridge(K, C), ones], [ones.T, 0]])
    *c, b = np.linalg.solve(system, np.append(y, 0))
    return np.array(c), b


@claim(problem=small)
def test_least_squares(problem, kept=lambda alpha: alpha):
    problem = replace(problem, loss="least-squares")
    K, y, C = problem.kernel(problem.X), problem.signs, problem.C
    c, b = least_squares(K, y, C)
    f = K @ (kept(c * y) * y) + b
    assert close(f, solve(problem).decision_function(problem.X), TOL)
    assert close(c, 2 * C * (y - f), 2 * C * TOL)

    ridge = np.linalg.solve(with_ridge(K, C), y)
    no_bias = solve(replace(problem, bias_penalty=math.inf))
    assert close(K @ ridge, no_bias.decision_function(problem.X), TOL)


@control(test_least_squares)
def test_least_squares_control():
    """Take it to be sparse, and drop the points beyond their margin boundary."""
    return pinned(problem=example.problem(1)).but(kept=lambda alpha: np.maximum(alpha, 0))


def with_constant(problem, beta):
    """The machine with no bias on the kernel k + 1/β."""
    K = problem.kernel(problem.X) + 1 / beta
    return replace(problem, X=K, kernel=Precomputed(), bias_penalty=math.inf)


@claim(problem=small, beta=betas)
def test_bias_penalty(problem, beta, shift=0):
    svm = solve(problem)
    problem = replace(problem, X=problem.X + shift)
    penalised = solve(replace(problem, bias_penalty=beta))
    constant = solve(with_constant(problem, beta))
    P, error = constant.certificate.primal, value_error(problem, svm) + TOL
    assert close(P, penalised.certificate.primal, error)
    assert close(penalised.bias, constant.coef.sum() / beta, math.sqrt(error / beta))
    assert -error <= P - svm.certificate.primal <= beta * svm.bias**2 / 2 + error


@control(test_bias_penalty)
def test_bias_penalty_control():
    """Shift the data, which would not change the SVM's value."""
    return pinned(problem=example.problem(10), beta=1).but(shift=10)


def conjugate_loss(e, lo, hi, Lambda):
    """The maximum of c·e − ½Λc² over the box, for each variable."""
    with np.errstate(divide="ignore", invalid="ignore"):
        c = np.clip(np.nan_to_num(e / Lambda), lo, hi)
    return c * e - Lambda * c**2 / 2


LOSSES = {
    "hinge": lambda m: np.maximum(0, 1 - m),
    "squared-hinge": lambda m: np.maximum(0, 1 - m) ** 2,
    "least-squares": lambda m: (1 - m) ** 2,
}


@claim(problem=small, loss=st.sampled_from([*LOSSES]), beta=betas | st.just(0))
def test_diagonal_dual(problem, loss, beta, diagonal=lambda dual: dual.diagonal):
    problem = replace(problem, loss=loss, bias_penalty=beta)
    model, K = solve(problem), problem.kernel(problem.X)
    dual, c = problem.variables(model.coef)
    Lambda, g, b = diagonal(dual), K @ model.coef, model.bias

    textbook = problem.C * LOSSES[loss](problem.signs * (g + b)).sum() + beta * b**2 / 2
    e = dual.p - dual.at_variables(g) - b
    error = TOL * (1 + textbook)
    assert close(conjugate_loss(e, dual.lo, dual.hi, Lambda).sum(), textbook, error)
    half_norm = model.coef @ g / 2
    D = dual.p @ c - half_norm - Lambda @ c**2 / 2
    assert close(D, half_norm + textbook, error)


@control(test_diagonal_dual)
def test_diagonal_dual_control():
    """Put 1/C on the diagonal."""
    case = pinned(problem=example.problem(1), loss="squared-hinge", beta=0)
    return case.but(diagonal=lambda dual: 2 * dual.diagonal)


@claim(problem=classifications(linear, X=points()), picks=lists(st.integers(0, 7), 12))
def test_dcd_step(problem, picks, step=coordinate_step):
    X, y, C = problem.X, problem.signs, problem.C
    *before, i = order = picks % problem.n
    alpha = coordinate_descent(X, y, C, before)
    best = step(alpha[i], y[i] * (alpha * y @ X @ X[i]), X[i] @ X[i], C)

    def D(alpha_i):
        a = np.where(np.arange(problem.n) == i, alpha_i, alpha)
        return a.sum() - norm(a * y @ X) ** 2 / 2

    error = rounding(C * problem.n, (C * abs(X).sum()) ** 2)
    rivals = np.clip(best + np.array([-C, -0.01, -1e-4, 1e-4, 0.01, C]), 0, C)
    assert 0 <= best <= C
    assert max(map(D, rivals)) <= D(best) + error
    assert close(D(coordinate_descent(X, y, C, order)[i]), D(best), error)


@control(test_dcd_step)
def test_dcd_step_control():
    """Leave out Kᵢᵢ."""
    case = pinned(problem=example.problem(1), picks=np.array([2, 0]))
    return case.but(step=lambda alpha_i, m_i, K_ii, C: coordinate_step(alpha_i, m_i, 1, C))


def no_bias(X, y, C):
    return solve(Classification(X, y, C=C, bias_penalty=math.inf))


@claim(case=planes(classifications(linear)), lam=st.sampled_from([1, 0.01, 0.1, 5]))
def test_lambda_c(case, lam, C=lambda lam, n: 1 / (lam * n)):
    problem, w, _ = case
    X, y = problem.X, problem.signs
    best = no_bias(X, y, C(lam, problem.n))
    least = hinge_objective(X, y, lam, best.w)
    assert close(least, lam * best.certificate.dual, TOL)
    assert least <= hinge_objective(X, y, lam, w) + TOL


@control(test_lambda_c)
def test_lambda_c_control():
    """Take C = 1/λ."""
    case = pinned(case=(example.problem(1), np.ones(2), 0), lam=1)
    return case.but(C=lambda lam, n: 1 / lam)


@claim(problem=classifications(linear), strength=st.sampled_from([1, 0.1, 0.3, 4]))
def test_pegasos(problem, strength, descend=pegasos):
    X, y, T = problem.X, problem.signs, 200
    R = norm(X, axis=1).max() or 1
    lam, everything = strength * R**2, np.arange(problem.n)
    path = np.array([*descend(X, y, lam, [everything] * T)])
    best = no_bias(X, y, 1 / (lam * problem.n))
    excess = hinge_objective(X, y, lam, path.mean(axis=0)) - hinge_objective(X, y, lam, best.w)
    assert excess <= 2 * R**2 * (1 + math.log(T)) / (lam * T)

    # λw is the mean of the earlier steps' means of yx over the points with a loss.
    u = (y * (path[:-1] @ X.T) < 1) * y @ X / problem.n
    kinks = np.isclose(y * (path @ X.T), 1).any(axis=1).sum()
    assert close(lam * path[-1], u.mean(axis=0), R * (kinks / (T - 1) + TOL))


@control(test_pegasos)
def test_pegasos_control():
    """Take a large constant step."""

    def constant(X, y, lam, batches):
        w = np.zeros(X.shape[1])
        for _ in batches:
            yield w
            w = w - 2.1 / lam * hinge_subgradient(X, y, lam, w)

    return pinned(problem=example.problem(1), strength=1).but(descend=constant)
