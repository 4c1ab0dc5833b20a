"""From the primal problem to its dual, and from the dual's answer back to the plane."""

from dataclasses import replace

import numpy as np
from numpy.linalg import norm

from docs.figures import example
from svmref import RBF, Linear, Polynomial, certify, solve
from svmref.dual import bias_limits
from svmref.geometry import (
    dual_objective,
    lagrangian,
    margins,
    normal,
    primal_objective,
    residuals,
    slack,
)
from svmref.solvers.qp import solve_dual, solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import smo_alone
from tests.claims.strategies import (
    amounts,
    both_sides,
    classifications,
    dual_points,
    factors,
    linear,
    lists,
    numbers,
    planes,
    points,
    rotations,
    seeds,
    separable,
    vectors,
)
from tests.claims.tolerances import (
    close,
    dual_error,
    f_error,
    qp_error,
    r_error,
    rounding,
    value_error,
    w_error,
)

four_points = planes(classifications(linear, X=points(4)))
BEST = example.problem(10), np.ones(2), -3
ALPHA = np.array([1, 0, 0.5, 0.5])


@claim(case=four_points, extra=lists(amounts, 12), t=factors)
def test_lagrangian(case, extra, t):
    (problem, w, b), (spare, alpha, mu) = case, extra.reshape(3, 4)
    none, first = np.zeros(4), np.eye(4)[0]

    xi = slack(problem, w, b) + spare  # Feasible.
    cost = w @ w / 2 + problem.C * xi.sum()
    error = rounding(cost, t, problem.C)
    assert lagrangian(problem, w, b, xi, alpha, mu) <= cost + error
    assert close(lagrangian(problem, w, b, xi, none, none), cost, error)

    xi[0] -= spare[0] + 1  # One constraint now fails by 1.
    cost = w @ w / 2 + problem.C * xi.sum()
    by_alpha = lagrangian(problem, w, b, xi, t * first, none)
    by_mu = lagrangian(problem, w, b, xi, none, t * first)
    assert max(by_alpha, by_mu) >= cost + t - error


@control(test_lagrangian)
def test_lagrangian_control():
    """Allow α < 0: a constraint that holds can then be charged for."""
    case = pinned(case=BEST, extra=np.repeat([0, 1, 0], 4), t=100)
    return case.but(extra=np.repeat([0, -1, 0], 4))


@claim(case=four_points, extra=lists(amounts, 12))
def test_dual_function(case, extra, normal=normal):
    (problem, w, b), (xi, alpha, mu) = case, extra.reshape(3, 4)
    terms = [
        dual_objective(problem, alpha),
        norm(w - normal(problem, alpha)) ** 2 / 2,
        -b * (alpha @ problem.signs),
        (problem.C - alpha - mu) @ xi,
    ]
    error = rounding(*terms, w @ w, (alpha @ abs(problem.X)) ** 2, extra**2)
    assert close(lagrangian(problem, w, b, xi, alpha, mu), sum(terms), error)


@control(test_dual_function)
def test_dual_function_control():
    """Forget the labels in Σαyx."""
    case = pinned(case=BEST, extra=np.ones(12))
    return case.but(normal=lambda problem, alpha: alpha @ problem.X)


@claim(case=both_sides(classifications(linear)))
def test_weak_duality(case):
    problem, w, b, alpha = case  # Any w, and not just Σαyx.
    m, xi = margins(problem, w, b), slack(problem, w, b)
    terms = [
        norm(w - normal(problem, alpha)) ** 2 / 2,
        alpha @ (m - 1 + xi),
        (problem.C - alpha) @ xi,
    ]
    P, D = primal_objective(problem, w, b), dual_objective(problem, alpha)
    error = dual_error(problem, alpha, b) + rounding(P, alpha * m)
    assert P + error >= D
    assert close(P - D, sum(terms), error)
    assert min(terms) >= -error
    assert solve(problem).certificate.primal + error >= D


@control(test_weak_duality)
def test_weak_duality_control():
    """Drop Σαy = 0: the dual value is 3, above the primal value 1."""
    return pinned(case=(*BEST, ALPHA)).but(case=(*BEST, np.array([1, 0, 1, 1])))


@claim(case=dual_points(classifications()), b=numbers, seed=seeds)
def test_signed_dual(case, b, seed, signed=lambda alpha, y: alpha * y):
    problem, alpha = case
    dual, K, y = problem.dual(), problem.kernel(problem.X), problem.signs
    c, error = signed(alpha, y), dual_error(problem, alpha, b)
    D = dual_objective(problem, alpha)
    assert close(dual.p @ c - c @ K @ c / 2, D, error)
    assert close(dual.imbalance(c), 0, rounding(alpha))

    r, m = residuals(problem, alpha), y * (K @ c + b)
    assert close(1 - m, y * (r - b), r_error(problem))

    # Move c by any u. Some multipliers leave [0, C].
    u = np.random.default_rng(seed).integers(-1, 2, problem.n) * problem.C / 2
    moved = alpha + y * u
    gain = dual_objective(problem, moved) - D
    assert close(gain, r @ u - u @ K @ u / 2, 2 * dual_error(problem, alpha + abs(u)))
    c = signed(moved, y)
    in_box = (dual.lo <= c) & (c <= dual.hi)
    assert all(in_box == (moved >= 0) & (moved <= problem.C))


@control(test_signed_dual)
def test_signed_dual_control():
    """Take α itself for the coefficient."""
    case = pinned(case=(example.problem(10), ALPHA), b=-3, seed=0)
    return case.but(signed=lambda alpha, y: alpha)


@claim(problem=classifications() | separable())
def test_strong_duality(problem, smo=smo_alone, dual_qp=solve_dual, solver=solve):
    P = solve_primal(problem).value  # By cvxpy.
    best = solver(problem)
    error = qp_error(problem, best)

    alpha = smo(problem) * problem.signs  # By SMO's steps alone.
    assert close(dual_objective(problem, alpha), P, error)
    assert close(dual_qp(problem).value, P, error)
    assert close(dual_objective(problem, abs(best.coef)), P, error)
    assert close(best.certificate.primal, P, error)


@control(test_strong_duality)
def test_strong_duality_control():
    """Stop SMO after its first step."""
    case = pinned(problem=example.problem(10))
    return case.but(smo=lambda problem: smo_alone(problem, max_steps=1))


@control(test_strong_duality)
def test_strong_duality_box_control():
    """Give cvxpy a dual with no upper bound C."""
    case = pinned(problem=example.problem(0.5))
    return case.but(dual_qp=lambda problem: solve_dual(replace(problem, C=np.inf)))


@control(test_strong_duality)
def test_strong_duality_solve_control():
    """Let `solve` work with half of C."""
    case = pinned(problem=example.problem(0.5))
    return case.but(solver=lambda problem: solve(replace(problem, C=problem.C / 2)))


@control(test_strong_duality)
def test_strong_duality_bias_control():
    """Keep the right multipliers, but report the primal value of a wrong bias."""

    def with_wrong_bias(problem):
        best = solve(problem)
        return replace(best, certificate=certify(problem, best.coef, best.bias + 1))

    return pinned(problem=example.problem(10)).but(solver=with_wrong_bias)


@claim(problem=separable() | classifications(linear) | classifications())
def test_w_recovery(problem, normal=normal, space=lambda problem, qp: qp.features):
    best, qp = solve(problem), solve_primal(problem)
    X = space(problem, qp)  # The rows themselves, if the kernel is linear.
    w = normal(replace(problem, X=X, kernel=Linear()), abs(best.coef))
    f = best.decision_function(problem.X)
    assert close(X @ w + best.bias, f, problem.n * f_error(problem, best))
    assert norm(w - qp.w) <= 2 * np.sqrt(2 * qp_error(problem, best))


@control(test_w_recovery)
def test_w_recovery_control():
    """Under RBF, sum the rows in place of their features."""
    case = pinned(problem=replace(example.problem(10), kernel=RBF(1)))
    return case.but(space=lambda problem, qp: problem.X)


@control(test_w_recovery)
def test_w_recovery_span_control():
    """Add to w a vector at right angles to every row: the same f at the rows, but a longer w."""
    flat = replace(example.problem(10), X=np.pad(example.X, [(0, 0), (0, 1)]))
    return pinned(problem=flat).but(normal=lambda *given: normal(*given) + np.eye(3)[2])


@claim(problem=classifications(linear) | separable())
def test_uniqueness(problem, compared=normal):
    best = solve(problem)
    by_smo = compared(problem, abs(best.coef))
    by_qp = compared(problem, solve_dual(problem).alpha)
    error = w_error(problem, best) + np.sqrt(2 * qp_error(problem, best))
    assert norm(by_smo - by_qp) <= error
    assert norm(by_smo - solve_primal(problem).w) <= error


@control(test_uniqueness)
def test_uniqueness_control():
    """Compare α, with x₁ given twice."""

    def alpha_of_x1(problem, alpha):
        return alpha[[0, 0]]

    return pinned(problem=example.with_point(example.X[0], +1)).but(compared=alpha_of_x1)


@claim(problem=classifications(linear), t=factors)
def test_bias(problem, t, used=lambda alpha, C: (alpha > 0) & (alpha < C)):
    best, dual, C = solve(problem), problem.dual(), problem.C
    r = problem.signs - problem.X @ best.w
    least, greatest = bias_limits(r, best.coef, dual.lo, dual.hi, True)
    error = 2 * f_error(problem, best)
    assert close(best.bias_interval, [least, greatest], error)
    if (free := used(abs(best.coef), C)).any():
        assert close(r[free].mean(), [least, greatest], error)
        assert close(r[free], best.bias, error)

    def excess(b):
        return primal_objective(problem, best.w, b) - best.certificate.dual

    error = value_error(problem, best) + rounding(problem.n * C * t)
    assert max(map(excess, [least, best.bias, greatest])) <= error
    assert min(map(excess, [least - t, greatest + t])) > error


@control(test_bias)
def test_bias_control():
    """Average over all the support vectors, bounded ones too."""
    return pinned(problem=example.problem(0.5), t=1).but(used=lambda alpha, C: alpha > 0)


@claim(case=dual_points(classifications(d=3)), Q=rotations(3), shift=vectors(3))
def test_inner_products(case, Q, shift, may_shift=lambda k: not isinstance(k, Polynomial)):
    problem, alpha = case
    K, c = problem.kernel(problem.X), alpha * problem.signs
    X = problem.X @ Q + shift * may_shift(problem.kernel)
    moved = replace(problem, X=X)
    error = dual_error(problem, alpha) + dual_error(moved, alpha)
    assert close(dual_objective(moved, alpha), alpha.sum() - c @ K @ c / 2, error)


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
