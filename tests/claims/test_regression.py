"""Regression in a tube."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from svmref import Regression, solve
from svmref.dual import bias_limits
from svmref.solvers.qp import solve_dual, solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.machines import is_optimal
from tests.claims.strategies import factors, linear, regressions
from tests.claims.tolerances import (
    QP_GAP,
    close,
    f_error,
    qp_error,
    qp_residual,
    rounding,
    value_error,
)

EXAMPLE = Regression([[0], [1], [2]], [0, 2, 4], C=1, epsilon=1)


@claim(problem=regressions())
def test_svr_duality(problem, toll=lambda epsilon, c: epsilon * np.abs(c).sum()):
    solution = solve(problem)
    c, K = solution.coef, problem.kernel(problem.X)
    D = problem.y @ c - toll(problem.epsilon, c) - c @ K @ c / 2

    error = qp_error(problem, solution) + QP_GAP
    assert close(D, solve_primal(problem).value, error)
    assert close(D, solve_dual(problem).value, error)


@control(test_svr_duality)
def test_svr_duality_control():
    """Drop the ε term from the dual."""
    return pinned(problem=EXAMPLE).but(toll=lambda epsilon, c: 0)


@claim(problem=regressions(linear))
def test_svr_stationarity(problem, combine=np.subtract):
    qp, best, C = solve_primal(problem), solve(problem), problem.C
    c, error = combine(qp.alpha, qp.alpha_star), qp_residual(C)
    assert close(qp.w, problem.X.T @ c, problem.n * error)
    assert close(c.sum(), 0, error)
    assert close(qp.alpha + qp.mu, C, error)
    assert close(qp.alpha_star + qp.mu_star, C, error)

    gap = qp_error(problem, best) + QP_GAP
    assert norm(qp.w - problem.X.T @ best.coef) <= 2 * np.sqrt(2 * gap)


@control(test_svr_stationarity)
def test_svr_stationarity_control():
    """Use α + α* for the coefficients."""
    return pinned(problem=replace(EXAMPLE, y=[4, 2, 0])).but(combine=np.add)


@claim(problem=regressions(epsilon=st.sampled_from([1, 0.125, 0.5, 2])))
def test_svr_exclusive(problem):
    qp = solve_dual(problem)
    shared = np.minimum(qp.alpha, qp.alpha_star).sum()
    # What is shared costs 2ε ≥ ¼ apiece, so the QP's gap can hide only so much.
    assert shared / 4 <= qp_residual(qp.value)
    best = solve(problem)
    assert close(qp.value, best.certificate.primal, qp_error(problem, best) + QP_GAP)


@control(test_svr_exclusive)
def test_svr_exclusive_control():
    """At ε = 0 sharing is free, and the QP returns both multipliers positive."""
    return pinned(problem=EXAMPLE).but(problem=replace(EXAMPLE, epsilon=0))


def optimal_biases(problem, c):
    """The least and the greatest bias that suit c, from the variables α and −α*."""
    dual, g = problem.dual(), problem.kernel(problem.X) @ c
    variables = np.concatenate([np.maximum(c, 0), np.minimum(c, 0)])
    r = dual.p - np.concatenate([g, g])
    return bias_limits(r, variables, dual.lo, dual.hi, True)


@claim(problem=regressions())
def test_svr_points(problem, reach=1, outside=lambda excess, error: excess > -error):
    solution = solve(problem)
    c, miss = solution.coef, problem.y - solution.decision_function(problem.X)
    excess = np.abs(miss) - reach * problem.epsilon  # How far beyond the tube's edge.
    error, bounded = f_error(problem, solution), np.abs(c) == problem.C

    assert np.all(c[excess < -error] == 0)
    assert close(excess[(c != 0) & ~bounded], 0, error)
    assert np.all((c == np.sign(miss) * problem.C)[excess > error])
    assert np.all(outside(excess[bounded], error))

    free = (c != 0) & ~bounded
    b = miss + solution.bias - problem.epsilon * np.sign(c)
    least, greatest = optimal_biases(problem, c)
    assert close(b[free, None], [least, greatest], 2 * error)
    assert close(solution.bias_interval, [least, greatest], 2 * error)


@control(test_svr_points)
def test_svr_points_control():
    """Take ε for the tube's whole width."""
    return pinned(problem=EXAMPLE).but(reach=0.5)


@control(test_svr_points)
def test_svr_points_edge_control():
    """Demand that bounded points lie strictly outside: at C = ½ they are on the edge."""
    case = pinned(problem=replace(EXAMPLE, C=0.5))
    return case.but(outside=lambda excess, error: excess > error)


def tube_loss(problem, f):
    """Σ max(0, |y − f| − ε)."""
    return np.maximum(0, np.abs(problem.y - f) - problem.epsilon).sum()


@claim(problem=regressions(), push=factors)
def test_svr_robust(problem, push, movable=lambda c, C: np.abs(c) == C):
    solution = solve(problem)
    c = solution.coef
    y = problem.y + push * np.sign(c) * movable(c, problem.C)
    pushed = replace(problem, y=y)
    assert is_optimal(pushed, solution)

    f = solution.decision_function(problem.X)
    rise = tube_loss(pushed, f) - tube_loss(problem, f)
    error = problem.n * f_error(pushed, solution) + rounding(y)
    assert close(rise, np.abs(y - problem.y).sum(), error)


@control(test_svr_robust)
def test_svr_robust_control():
    """Push the free support vectors too."""
    return pinned(problem=EXAMPLE, push=1).but(movable=lambda c, C: c != 0)


@claim(problem=regressions(), spare=st.sampled_from([0, 0.125, 3]))
def test_svr_flat(problem, spare):
    y, epsilon = problem.y, np.ptp(problem.y) / 2 + spare
    problem = replace(problem, epsilon=epsilon)
    solution = solve(problem)
    error = f_error(problem, solution)
    assert close(solution.decision_function(problem.X), solution.bias, error)
    ends = y.max() - epsilon, y.min() + epsilon
    assert close(solution.bias_interval, ends, error)
    assert close(optimal_biases(problem, np.zeros(problem.n)), ends, error)
    assert close(solution.certificate.primal, 0, value_error(problem, solution))


@control(test_svr_flat)
def test_svr_flat_control():
    """A tube that is slightly too narrow has to tilt."""
    return pinned(problem=EXAMPLE, spare=0).but(spare=-0.125)
