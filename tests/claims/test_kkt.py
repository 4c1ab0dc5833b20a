"""The four conditions of optimality, and what the gap says when they are nearly met."""

from dataclasses import replace

import numpy as np

from docs.figures import example
from svmref import Linear, certify, solve
from svmref.certificate import kkt_violation, slackness
from svmref.geometry import (
    dual_objective,
    lagrangian,
    margins,
    normal,
    primal_objective,
    slack,
    slackness_products,
)
from svmref.solvers.qp import solve_dual, solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    classifications,
    dual_points,
    kkt_points,
    linear,
    numbers,
    points,
    seeds,
    separable,
    shares,
)
from tests.claims.tolerances import (
    close,
    dual_error,
    f_error,
    qp_error,
    qp_residual,
    r_error,
    value_error,
)


def perturbed(**changes):
    """The QP's optimum, with each change added to the part that it names."""

    def optimum(problem):
        qp = solve_primal(problem)
        return replace(qp, **{k: getattr(qp, k) + d for k, d in changes.items()})

    return optimum


def on_features(problem, qp):
    """The linear problem that the QP solved. Under the linear kernel, the problem itself."""
    return replace(problem, X=qp.features, kernel=Linear())


@claim(problem=classifications(), seed=seeds)
def test_kkt_stationarity(problem, seed, optimum=solve_primal):
    qp = optimum(problem)
    c = qp.alpha * problem.signs
    assert close(qp.w, c @ qp.features, qp_residual(qp.w, c))
    assert close(c.sum(), 0, qp_residual(c))
    assert close(qp.alpha + qp.mu, problem.C, qp_residual(problem.C))

    # So a move from the optimum changes the Lagrangian only to second order.
    rng = np.random.default_rng(seed)
    dw, db, dxi = (rng.uniform(-1, 1, np.shape(a)) for a in (qp.w, qp.b, qp.xi))
    moved = qp.w + dw, qp.b + db, qp.xi + dxi
    value = lagrangian(on_features(problem, qp), *moved, qp.alpha, qp.mu)
    error = problem.n * qp_residual(qp.w, c, problem.C, qp.value)
    assert close(value, qp.value + dw @ dw / 2, error)


@control(test_kkt_stationarity)
def test_kkt_stationarity_control():
    """Raise μ₂. As ξ₂ = 0, the other three conditions still hold."""
    case = pinned(problem=example.problem(0.5), seed=0)
    return case.but(optimum=perturbed(mu=[0, 0.01, 0, 0]))


@control(test_kkt_stationarity)
def test_kkt_stationarity_normal_control():
    """Turn w a little."""
    case = pinned(problem=example.problem(0.5), seed=0)
    return case.but(optimum=perturbed(w=[0.01, 0]))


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
    assert min(qp.mu) >= -qp_residual(qp.mu)

    alpha = solve(problem).coef * problem.signs
    assert all((alpha >= 0) & (alpha <= problem.C))
    dual = solve_dual(problem)
    error = qp_residual(dual.alpha)
    assert all((dual.alpha >= -error) & (dual.alpha <= problem.C + error))
    assert close(dual.value, qp.value, 2 * qp_residual(qp.value))


@control(test_kkt_dual_feasible)
def test_kkt_dual_feasible_control():
    """Let x₂ pull with a negative multiplier."""
    case = pinned(problem=example.problem(0.5))
    return case.but(optimum=perturbed(alpha=[0, -0.01, 0, 0]))


@claim(case=dual_points(classifications()))
def test_kkt_slackness(case, optimum=solve_primal, solver=solve):
    problem, rival = case
    qp, best = optimum(problem), solver(problem)
    lifted, y = on_features(problem, qp), problem.signs
    first, second = slackness_products(lifted, qp.w, qp.b, qp.xi, qp.alpha)
    assert close(first, 0, qp_error(problem, best))
    assert close(second, 0, qp_error(problem, best))

    # The same for svmref's own answer, whose multipliers reach 0 and C exactly.
    alpha, m = best.coef * y, y * best.decision_function(problem.X)
    assert all(alpha[m > 1 + f_error(problem, best)] == 0)
    assert all(alpha[m < 1 - f_error(problem, best)] == problem.C)

    # For any other feasible multipliers, the products add up to the gap.
    w = normal(lifted, rival)
    products = slackness_products(lifted, w, qp.b, slack(lifted, w, qp.b), rival)
    gap = certify(problem, rival * y, qp.b).gap
    assert close(np.sum(products), gap, problem.n * dual_error(problem, rival, qp.b))


def solved_with(C):
    """A solver that uses this C, whatever the problem says."""
    return lambda problem: solve(replace(problem, C=C))


@control(test_kkt_slackness)
def test_kkt_slackness_control():
    """Move weight from x₁ to x₂, which is outside the street."""
    case = pinned(case=(example.problem(10), np.zeros(4)))
    return case.but(optimum=perturbed(alpha=[-0.01, 0.01, 0, 0]))


@control(test_kkt_slackness)
def test_kkt_slackness_slack_control():
    """Take weight from x₁, which is inside the street, so that α₁ < C."""
    case = pinned(case=(example.problem(0.5), np.zeros(4)))
    return case.but(optimum=perturbed(alpha=[-0.01, 0, 0, 0]))


@control(test_kkt_slackness)
def test_kkt_slackness_outside_control():
    """Raise the bias, so that a support vector lies outside the street."""

    def shifted(problem):
        best = solve(problem)
        return replace(best, centred_bias=best.centred_bias + 0.1)

    return pinned(case=(example.problem(10), np.zeros(4))).but(solver=shifted)


@control(test_kkt_slackness)
def test_kkt_slackness_inside_control():
    """Solve with half of C: points inside the street then have α < C."""
    case = pinned(case=(example.problem(0.5), np.zeros(4)))
    return case.but(solver=solved_with(C=0.25))


@control(test_kkt_slackness)
def test_kkt_slackness_gap_control():
    """With Σαy ≠ 0 the products no longer add up to the gap."""
    problem = example.problem(10)
    case = pinned(case=(problem, np.array([2, 0, 1, 1])))
    return case.but(case=(problem, np.array([2, 0, 0, 1])))


@claim(planted=kkt_points())
def test_kkt_sufficient(planted):
    problem, w, b, xi, alpha = planted
    best = solve(problem)
    P = np.dot(w, w) / 2 + problem.C * sum(xi)
    error = value_error(problem, best) + dual_error(problem, alpha, b)
    assert close(best.certificate.primal, P, error)
    assert close(primal_objective(problem, w, b), P, error)
    assert close(dual_objective(problem, alpha), P, error)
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
    """All but dual feasibility: α₁ is above C, so μ₁ < 0."""
    return three_of_four(C=0.5, w=(1, 1), b=-3, alpha=(1, 0, 0.5, 0.5))


@claim(case=dual_points(classifications(linear)), b=numbers)
def test_gap_is_slackness(case, b):
    problem, alpha = case
    y, w = problem.signs, normal(problem, alpha)
    c, m = alpha * y, margins(problem, w, b)
    e = y - problem.X @ w - b
    terms = slackness(problem.dual(), c, e)
    gap = primal_objective(problem, w, b) - dual_objective(problem, alpha)
    error = dual_error(problem, alpha, b)
    by_case = np.where(m >= 1, alpha * (m - 1), (problem.C - alpha) * (1 - m))
    assert close(terms, by_case, error)
    products = slackness_products(problem, w, b, slack(problem, w, b), alpha)
    assert close(sum(products), by_case, error)
    assert terms.min() >= 0
    assert close(terms.sum(), gap, error)
    assert close(certify(problem, c, b).gap, gap, error)

    worst = np.concatenate([(1 - m)[alpha < problem.C], (m - 1)[alpha > 0], [0]]).max()
    assert close(kkt_violation(problem.dual(), c, e), worst, r_error(problem))


@control(test_gap_is_slackness)
def test_gap_is_slackness_control():
    """With Σαy ≠ 0 the terms are still not negative, but P − D is not their sum."""
    problem = example.problem(10)
    case = pinned(case=(problem, np.array([1, 0, 0.5, 0.5])), b=-1)
    return case.but(case=(problem, np.array([1, 0, 1, 1])))


@claim(case=dual_points(classifications() | separable()), t=shares, b=numbers, Z=points(2, 3))
def test_gap_bounds_error(case, t, b, Z, bias_counts=False):
    problem, alpha = case
    best, k, X = solve(problem), problem.kernel, problem.X
    # Any feasible answer, at any distance from the optimum.
    c = (1 - t) * best.coef + t * alpha * problem.signs
    b = (1 - t) * best.bias + t * b
    u, optimum = c - best.coef, best.certificate.dual
    half = u @ k(X) @ u / 2  # ½‖w − w*‖²
    proof = certify(problem, c, b)
    error = value_error(problem, best) + dual_error(problem, alpha, b)

    assert close(proof.dual, dual_objective(problem, abs(c)), error)
    assert half <= optimum - proof.dual + error
    if hard := np.isinf(problem.C):
        assert optimum <= proof.primal + error
    else:
        assert half <= proof.primal - optimum + error

    bound = (2 if hard else 1) * (proof.gap + 2 * error)
    assert 2 * half <= bound
    Z = Z[:, : X.shape[1]]
    changes = k(Z, X) @ u + (b - best.bias if bias_counts else 0)
    for change, k_zz in zip(changes, k(Z).diagonal(), strict=True):
        assert change**2 <= (bound * k_zz if k_zz else 0)  # The bound may be infinite.


@control(test_gap_bounds_error)
def test_gap_bounds_error_control():
    """An α with Σαy ≠ 0 has a dual value above the optimum, yet w is wrong."""
    problem = example.problem(10)
    case = pinned(case=(problem, np.array([2, 0, 1, 1])), t=1, b=-3, Z=np.eye(2))
    return case.but(case=(problem, np.array([1, 0, 1, 1])))


@control(test_gap_bounds_error)
def test_gap_bounds_error_bias_control():
    """Apply the bound to f, bias included: at C = 1e-9, b = 100 has a tiny gap."""
    case = pinned(case=(example.problem(1e-9), np.full(4, 1e-9)), t=1, b=100, Z=np.eye(2))
    return case.but(bias_counts=True)
