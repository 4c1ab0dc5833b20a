"""From the primal problem to its dual, and from the dual's answer back to the plane."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from docs.figures import example
from svmref import RBF, Polynomial, solve
from svmref.geometry import dual_objective, lagrangian, normal, primal_objective, slack
from svmref.solvers.qp import solve_dual, solve_primal
from svmref.solvers.trace import trace
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    amounts,
    both_sides,
    classifications,
    dual_points,
    factors,
    linear,
    lists,
    planes,
    points,
    rotations,
    separable,
    vectors,
)
from tests.claims.tolerances import (
    close,
    dual_error,
    f_error,
    qp_error,
    rounding,
    value_error,
    w_error,
)

four_points = planes(classifications(linear, X=points(4)))
BEST = example.problem(10), np.ones(2), -3
ALPHA = np.array([1, 0, 0.5, 0.5])


@claim(case=four_points, extra=lists(amounts, 12), t=factors)
def test_lagrangian(case, extra, t):
    (problem, w, b), (spare, alpha, eta) = case, extra.reshape(3, 4)
    none, first = np.zeros(4), np.eye(4)[0]

    xi = slack(problem, w, b) + spare  # Feasible.
    cost = w @ w / 2 + problem.C * xi.sum()
    error = rounding(cost, t, problem.C)
    assert lagrangian(problem, w, b, xi, alpha, eta) <= cost + error
    assert close(lagrangian(problem, w, b, xi, none, none), cost, error)

    xi[0] -= spare[0] + 1  # One constraint now fails by 1.
    cost = w @ w / 2 + problem.C * xi.sum()
    by_alpha = lagrangian(problem, w, b, xi, t * first, none)
    by_eta = lagrangian(problem, w, b, xi, none, t * first)
    assert max(by_alpha, by_eta) >= cost + t - error


@control(test_lagrangian)
def test_lagrangian_control():
    """Allow α < 0: a constraint that holds can then be charged for."""
    case = pinned(case=BEST, extra=np.repeat([0, 1, 0], 4), t=100)
    return case.but(extra=np.repeat([0, -1, 0], 4))


@claim(case=four_points, extra=lists(amounts, 12))
def test_dual_function(case, extra, normal=normal):
    (problem, w, b), (xi, alpha, eta) = case, extra.reshape(3, 4)
    terms = [
        dual_objective(problem, alpha),
        norm(w - normal(problem, alpha)) ** 2 / 2,
        -b * (alpha @ problem.signs),
        (problem.C - alpha - eta) @ xi,
    ]
    error = rounding(*terms, w @ w, (alpha @ abs(problem.X)) ** 2, extra**2)
    assert close(lagrangian(problem, w, b, xi, alpha, eta), sum(terms), error)


@control(test_dual_function)
def test_dual_function_control():
    """Forget the labels in Σαyx."""
    case = pinned(case=BEST, extra=np.ones(12))
    return case.but(normal=lambda problem, alpha: alpha @ problem.X)


@claim(case=both_sides(classifications(linear)))
def test_weak_duality(case):
    problem, w, b, alpha = case
    best = solve(problem)
    D = dual_objective(problem, alpha) - dual_error(problem, alpha, b)
    assert primal_objective(problem, w, b) >= D
    assert primal_objective(problem, best.w, best.bias) >= D


@control(test_weak_duality)
def test_weak_duality_control():
    """Drop Σαy = 0: the dual value is 3, above the primal value 1."""
    return pinned(case=(*BEST, ALPHA)).but(case=(*BEST, np.array([1, 0, 1, 1])))


@claim(case=dual_points(classifications()), push=lists(st.integers(-1, 1), 8))
def test_signed_dual(case, push, signed=lambda alpha, y: alpha * y):
    problem, alpha = case
    dual, K, y = problem.dual(), problem.kernel(problem.X), problem.signs
    c, error = signed(alpha, y), dual_error(problem, alpha)
    assert close(dual.p @ c - c @ K @ c / 2, dual_objective(problem, alpha), error)
    assert close(dual.imbalance(c), 0, rounding(alpha))

    alpha = alpha + push[: problem.n] * problem.C / 2  # Some leave [0, C].
    c = signed(alpha, y)
    inside = (alpha >= 0) & (alpha <= problem.C)
    assert all(inside == (dual.lo <= c) & (c <= dual.hi))


@control(test_signed_dual)
def test_signed_dual_control():
    """Take α itself for the coefficient."""
    case = pinned(case=(example.problem(10), ALPHA), push=np.zeros(8))
    return case.but(signed=lambda alpha, y: alpha)


@claim(problem=classifications() | separable())
def test_strong_duality(problem, smo=solve):
    answer = smo(problem)
    D = dual_objective(problem, answer.coef * problem.signs)
    assert close(D, solve_primal(problem).value, qp_error(problem, answer))
    assert close(D, solve_dual(problem).value, qp_error(problem, answer))
    assert answer.certificate.gap <= value_error(problem, answer)


@control(test_strong_duality)
def test_strong_duality_control():
    """Stop SMO one step early."""
    case = pinned(problem=example.problem(10))
    return case.but(smo=lambda problem: list(trace(problem))[-2])


@claim(problem=separable() | classifications(linear) | classifications())
def test_w_recovery(problem, space=lambda problem, qp: qp.features):
    best, qp = solve(problem), solve_primal(problem)
    X = space(problem, qp)  # The rows themselves, if the kernel is linear.
    w = best.coef @ X
    f = best.decision_function(problem.X)
    assert close(X @ w + best.bias, f, problem.n * f_error(problem, best))
    assert norm(w - qp.w) <= 2 * np.sqrt(2 * qp_error(problem, best))


@control(test_w_recovery)
def test_w_recovery_control():
    """Under RBF, sum the rows in place of their features."""
    case = pinned(problem=replace(example.problem(10), kernel=RBF(1)))
    return case.but(space=lambda problem, qp: problem.X)


@claim(problem=classifications(linear) | separable())
def test_uniqueness(problem, compared=normal):
    best = solve(problem)
    by_smo = compared(problem, best.coef * problem.signs)
    by_qp = compared(problem, solve_dual(problem).alpha)
    error = w_error(problem, best) + np.sqrt(2 * qp_error(problem, best))
    assert norm(by_smo - by_qp) <= error


@control(test_uniqueness)
def test_uniqueness_control():
    """Compare α, with x₁ given twice."""
    case = pinned(problem=example.with_point(example.X[0], +1))
    return case.but(compared=lambda problem, alpha: alpha)


@claim(problem=classifications(linear), t=factors)
def test_bias(problem, t, used=lambda alpha, C: (alpha > 0) & (alpha < C)):
    best, C = solve(problem), problem.C
    least, greatest = best.bias_interval
    r = problem.signs - problem.X @ best.w
    if (free := used(abs(best.coef), C)).any():
        assert close(r[free].mean(), [least, greatest], f_error(problem, best))
        assert close(r[free], best.bias, f_error(problem, best))

    def excess(b):
        return primal_objective(problem, best.w, b) - best.certificate.dual

    error = value_error(problem, best) + rounding(problem.n * C * t)
    assert max(map(excess, [least, best.bias, greatest])) <= error
    assert min(map(excess, [least - t, greatest + t])) >= C * t - error


@control(test_bias)
def test_bias_control():
    """Average over all the support vectors, capped ones too."""
    return pinned(problem=example.problem(0.5), t=1).but(used=lambda alpha, C: alpha > 0)


@claim(
    case=dual_points(classifications(X=points(d=3))),
    Q=rotations(3),
    shift=vectors(3),
)
def test_inner_products(case, Q, shift, may_shift=lambda k: not isinstance(k, Polynomial)):
    problem, alpha = case
    moved = replace(problem, X=problem.X @ Q + shift * may_shift(problem.kernel))
    error = dual_error(problem, alpha) + dual_error(moved, alpha)
    assert close(dual_objective(moved, alpha), dual_objective(problem, alpha), error)


@control(test_inner_products)
def test_inner_products_control():
    """Stretch one axis."""
    case = pinned(case=(example.problem(10), ALPHA), Q=np.eye(2)[::-1], shift=np.ones(2))
    return case.but(Q=np.diag([2, 1]))


@control(test_inner_products)
def test_inner_products_polynomial_control():
    """Shift the data under a polynomial kernel."""
    problem = replace(example.problem(10), kernel=Polynomial(degree=2, gamma=1, coef0=1))
    case = pinned(case=(problem, ALPHA), Q=np.eye(2), shift=np.ones(2))
    return case.but(may_shift=lambda k: True)
