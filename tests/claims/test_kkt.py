"""The four conditions of optimality, and what the gap says when they are nearly met."""

from dataclasses import replace

import numpy as np

from docs.figures import example
from svmref import certify, solve
from svmref.certificate import slackness
from svmref.geometry import dual_objective, normal, primal_objective
from svmref.solvers.qp import solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    classifications,
    dual_points,
    kkt_points,
    linear,
    numbers,
    points,
    separable,
    shares,
)
from tests.claims.tolerances import (
    close,
    dual_error,
    f_error,
    qp_error,
    qp_residual,
    value_error,
)


def perturbed(**changes):
    """The QP's optimum, with each change added to the part that it names."""

    def optimum(problem):
        qp = solve_primal(problem)
        return replace(qp, **{k: getattr(qp, k) + d for k, d in changes.items()})

    return optimum


@claim(problem=classifications())
def test_kkt_stationarity(problem, optimum=solve_primal):
    qp = optimum(problem)
    c = qp.alpha * problem.signs
    assert close(qp.w, c @ qp.features, qp_residual(qp.w, c))
    assert close(c.sum(), 0, qp_residual(c))
    assert close(qp.alpha + qp.eta, problem.C, qp_residual(problem.C))


@control(test_kkt_stationarity)
def test_kkt_stationarity_control():
    """Raise η₂. As ξ₂ = 0, the other three conditions still hold."""
    case = pinned(problem=example.problem(0.5))
    return case.but(optimum=perturbed(eta=[0, 0.01, 0, 0]))


@control(test_kkt_stationarity)
def test_kkt_stationarity_normal_control():
    """Turn w a little."""
    return pinned(problem=example.problem(0.5)).but(optimum=perturbed(w=[0.01, 0]))


@claim(problem=classifications() | separable())
def test_kkt_primal_feasible(problem, optimum=solve_primal):
    qp = optimum(problem)
    m = problem.signs * (qp.features @ qp.w + qp.b)
    assert min(m - 1 + qp.xi) >= -qp_residual(m)
    assert min(qp.xi) >= -qp_residual(qp.xi)


@control(test_kkt_primal_feasible)
def test_kkt_primal_feasible_control():
    """Give x₁ less slack than it needs."""
    case = pinned(problem=example.problem(0.5))
    return case.but(optimum=perturbed(xi=[-0.01, 0, 0, 0]))


@claim(problem=classifications() | separable())
def test_kkt_dual_feasible(problem, optimum=solve_primal):
    qp = optimum(problem)
    assert min(qp.alpha) >= -qp_residual(qp.alpha)
    assert min(qp.eta) >= -qp_residual(qp.eta)
    alpha = solve(problem).coef * problem.signs
    assert all((alpha >= 0) & (alpha <= problem.C))


@control(test_kkt_dual_feasible)
def test_kkt_dual_feasible_control():
    """Let x₂ pull with a negative multiplier."""
    case = pinned(problem=example.problem(0.5))
    return case.but(optimum=perturbed(alpha=[0, -0.01, 0, 0]))


@claim(problem=classifications())
def test_kkt_slackness(problem, optimum=solve_primal):
    qp, best, y, C = optimum(problem), solve(problem), problem.signs, problem.C
    m = y * (qp.features @ qp.w + qp.b)
    assert close(qp.alpha * (m - 1 + qp.xi), 0, qp_error(problem, best))
    assert close((C - qp.alpha) * qp.xi, 0, qp_error(problem, best))

    alpha, m = best.coef * y, y * best.decision_function(problem.X)
    assert all(alpha[m > 1 + f_error(problem, best)] == 0)
    assert all(alpha[m < 1 - f_error(problem, best)] == C)


@control(test_kkt_slackness)
def test_kkt_slackness_control():
    """Move weight from x₁ to x₂, which is outside the margin."""
    case = pinned(problem=example.problem(10))
    return case.but(optimum=perturbed(alpha=[-0.01, 0.01, 0, 0]))


@claim(planted=kkt_points())
def test_kkt_sufficient(planted):
    problem, w, b, xi, alpha = planted
    best = solve(problem)
    P = np.dot(w, w) / 2 + problem.C * sum(xi)
    error = value_error(problem, best) + dual_error(problem, alpha, b)
    assert close(best.certificate.primal, P, error)
    assert close(best.certificate.dual, dual_objective(problem, alpha), error)
    assert close(solve_primal(problem).value, P, qp_error(problem, best))


def three_of_four(C, w, b, alpha):
    """The example's KKT point at C = ½, against this point with no slack."""
    good = example.problem(0.5), (0.5, 0.5), -2, (1, 0, 0, 0), (0.5, 0, 0.25, 0.25)
    return pinned(planted=good).but(planted=(example.problem(C), w, b, [0], alpha))


@control(test_kkt_sufficient)
def test_kkt_sufficient_control():
    """All but slackness: the optimum, doubled."""
    return three_of_four(C=10, w=(2, 2), b=-6, alpha=(2, 0, 1, 1))


@control(test_kkt_sufficient)
def test_kkt_sufficient_stationarity_control():
    """All but stationarity: a separating plane, and α = 0."""
    return three_of_four(C=10, w=(2, 2), b=-6, alpha=(0, 0, 0, 0))


@control(test_kkt_sufficient)
def test_kkt_sufficient_primal_control():
    """All but primal feasibility: w = 0 and α = 0."""
    return three_of_four(C=10, w=(0, 0), b=0, alpha=(0, 0, 0, 0))


@control(test_kkt_sufficient)
def test_kkt_sufficient_dual_control():
    """All but dual feasibility: α₁ is above C, so η₁ < 0."""
    return three_of_four(C=0.5, w=(1, 1), b=-3, alpha=(1, 0, 0.5, 0.5))


@claim(case=dual_points(classifications(linear)), b=numbers)
def test_gap_is_slackness(case, b):
    problem, alpha = case
    c, w = alpha * problem.signs, normal(problem, alpha)
    terms = slackness(problem.dual(), c, problem.signs - problem.X @ w - b)
    gap = primal_objective(problem, w, b) - dual_objective(problem, alpha)
    error = dual_error(problem, alpha, b)
    assert terms.min() >= 0
    assert close(terms.sum(), gap, error)
    assert close(certify(problem, c, b).gap, gap, error)


@control(test_gap_is_slackness)
def test_gap_is_slackness_control():
    """With Σαy ≠ 0 the terms are still not negative, but P − D is not their sum."""
    problem = example.problem(10)
    case = pinned(case=(problem, np.array([1, 0, 0.5, 0.5])), b=-1)
    return case.but(case=(problem, np.array([1, 0, 1, 1])))


@claim(
    case=dual_points(classifications() | separable()),
    t=shares,
    Z=points(2, 3),
)
def test_gap_bounds_error(case, t, Z):
    problem, alpha = case
    best, k, X = solve(problem), problem.kernel, problem.X
    c = (1 - t) * best.coef + t * alpha * problem.signs
    d, optimum = c - best.coef, best.certificate.dual
    half = d @ k(X) @ d / 2  # ½‖w − w*‖²
    error = value_error(problem, best) + dual_error(problem, alpha)
    assert half <= optimum - dual_objective(problem, c * problem.signs) + error

    proof = certify(problem, c, best.bias)
    bound = proof.gap * (2 if np.isinf(problem.C) else 1) + 2 * error
    assert 2 * half <= bound
    Z = Z[:, : X.shape[1]]
    for change, k_zz in zip(k(Z, X) @ d, k(Z).diagonal(), strict=True):
        assert change**2 <= (bound * k_zz if k_zz else 0)  # The bound may be infinite.


@control(test_gap_bounds_error)
def test_gap_bounds_error_control():
    """An α with Σαy ≠ 0 has a dual value above the optimum, yet w is wrong."""
    problem = example.problem(10)
    case = pinned(case=(problem, np.array([2, 0, 1, 1])), t=1, Z=np.eye(2))
    return case.but(case=(problem, np.array([1, 0, 1, 1])))
