"""The widest street between two classes, and the nearest points of their hulls."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from docs.figures import example
from docs.figures.margin import lattice, on_a_line
from svmref import Infeasible, certify, solve
from svmref.geometry import distance, geometric_margin, hull_points, margins, normal
from svmref.solvers.qp import solve_primal
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    classifications,
    factors,
    linear,
    normals,
    numbers,
    planes,
    seeds,
    separable,
    vectors,
)
from tests.claims.tolerances import close, f_error, qp_error, rounding, value_error, w_error


@claim(w=normals(3), b=numbers, x=vectors(3), z=vectors(3))
def test_plane_distance(w, b, x, z, distance=distance):
    foot, other = (a - (w @ a + b) / (w @ w) * w for a in (x, z))
    error = rounding(x, z, foot, other)
    assert close(w @ foot + b, 0, error * norm(w))
    assert close(w @ (other - foot), 0, error * norm(w))
    assert close(distance([x], w, b), norm(x - foot), error)
    assert norm(x - foot) <= norm(x - other) + error


@control(test_plane_distance)
def test_plane_distance_control():
    """Divide by ‖w‖² in place of ‖w‖."""
    case = pinned(w=np.array([3, 4, 0]), b=-2, x=np.ones(3), z=np.zeros(3))
    return case.but(distance=lambda X, w, b: abs(X @ w + b) / (w @ w))


@claim(case=planes(classifications(linear)), s=factors)
def test_margin_scaling(case, s, scale=lambda w, b, s: (s * w, s * b)):
    problem, w, b = case
    m = problem.signs * (problem.X @ w + b)
    error = rounding(problem.X * w, b)
    scaled = scale(w, b, s)
    assert close(margins(problem, *scaled), s * m, s * error)
    margin = geometric_margin(problem, *scaled)
    assert close(margin, m.min() / norm(w), error / norm(w))


@control(test_margin_scaling)
def test_margin_scaling_control():
    """Scale w alone, which moves the hyperplane."""
    case = pinned(case=(example.problem(), np.ones(2), -3), s=2)
    return case.but(scale=lambda w, b, s: (s * w, b))


@claim(case=planes(separable()))
def test_max_margin(case, plane=lambda problem, best: (best.w, best.bias)):
    problem, *rival = case
    best = solve(problem)
    w, b = plane(problem, best)
    x_plus, x_minus = hull_points(problem, abs(best.coef))
    width = 2 * geometric_margin(problem, w, b)
    error = 4 * width * f_error(problem, best)
    assert close(width, norm(x_plus - x_minus), error)
    assert close(width, 2 / norm(w), error)
    assert 2 * geometric_margin(problem, *rival) <= width + error

    qp = solve_primal(problem)
    assert close(qp.value, w @ w / 2, qp_error(problem, best))


def perceptron(problem, _):
    w, b = np.zeros(problem.X.shape[1]), 0
    while (m := margins(problem, w, b)).min() <= 0:
        y, x = problem.signs[m.argmin()], problem.X[m.argmin()]
        w, b = w + y * x, b + y
    return w, b


@control(test_max_margin)
def test_max_margin_control():
    """A perceptron's hyperplane separates the classes, by a narrower street."""
    return pinned(case=(example.problem(), np.ones(2), 0)).but(plane=perceptron)


@claim(problem=separable() | classifications())
def test_support_on_margin(problem, implies=lambda p, q: ~p | q):
    best = solve(problem)
    alpha = best.coef * problem.signs
    assert set(best.support) == set(np.flatnonzero(alpha > 0))

    free = (alpha > 0) & (alpha < problem.C)
    m = problem.signs * best.decision_function(problem.X)
    on_boundary = abs(m - 1) <= f_error(problem, best)
    assert all(implies(free, on_boundary))


@control(test_support_on_margin)
def test_support_on_margin_control():
    """The converse: on a lattice, (0, 2) is on its margin boundary with α = 0."""
    return pinned(problem=lattice()).but(implies=lambda p, q: p | ~q)


@claim(problem=separable() | classifications(linear), seed=seeds)
def test_support_suffices(
    problem,
    seed,
    needed=lambda alpha: alpha > 0,
    bias=lambda before, after: before.bias,
):
    before = solve(problem)
    alpha = abs(before.coef)
    spared = np.random.default_rng(seed).random(problem.n) < 0.25
    keep = needed(alpha) | spared
    fewer = replace(problem, X=problem.X[keep], y=problem.y[keep])
    after = solve(fewer)

    w = normal(fewer, alpha[keep])
    assert norm(w - before.w) <= rounding(alpha @ abs(problem.X))
    assert norm(w - after.w) <= 2 * w_error(problem, before)
    for task, c in (fewer, before.coef[keep]), (problem, before.coef):
        gap = certify(task, c, bias(before, after)).gap
        assert gap <= value_error(problem, before)


@control(test_support_suffices)
def test_support_suffices_control():
    """Delete the support vector x₄."""
    case = pinned(problem=example.problem(), seed=1)
    return case.but(needed=lambda alpha: np.arange(4) != 3)


@control(test_support_suffices)
def test_support_suffices_bias_control():
    """Take the bias found after the deletion for an optimum of the whole data."""
    case = pinned(problem=on_a_line(), seed=4)
    return case.but(bias=lambda before, after: after.bias)


@claim(problem=separable() | classifications(linear, C=st.just(math.inf)))
def test_hard_infeasible(problem, solve=solve):
    X, y = problem.X, problem.signs
    try:
        best = solve(problem)
    except Infeasible as error:
        theta = error.witness
        assert theta.min() >= 0
        common = np.average(X[y > 0], axis=0, weights=theta[y > 0])
        assert close(hull_points(problem, theta), common, rounding(X))
    else:
        assert geometric_margin(problem, best.w, best.bias) > 0


@control(test_hard_infeasible)
def test_hard_infeasible_control():
    """Separable data has no witness: even the hulls' nearest points differ."""

    def give_up(problem):
        raise Infeasible("not separable", witness=abs(solve(problem).coef))

    case = pinned(problem=example.with_point((1, 1), +1))
    return case.but(problem=example.problem(), solve=give_up)
