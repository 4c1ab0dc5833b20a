"""The widest street between two classes, and the nearest points of their hulls."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st
from numpy.linalg import norm

from docs.figures import example
from svmref import Classification, Infeasible, certify, solve
from svmref.geometry import distance, geometric_margin, hull_points, margins
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    classifications,
    factors,
    linear,
    lists,
    normals,
    numbers,
    planes,
    separable,
    vectors,
)
from tests.claims.tolerances import close, f_error, rounding, value_error, w_error


@claim(w=normals(3), b=numbers, x=vectors(3), z=vectors(3))
def test_plane_distance(w, b, x, z, distance=distance):
    foot, other = (p - (w @ p + b) / (w @ w) * w for p in (x, z))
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
    error = rounding(problem.X * w, b)
    scaled = scale(w, b, s)
    assert close(margins(problem, *scaled), s * margins(problem, w, b), s * error)
    before = geometric_margin(problem, w, b)
    assert close(geometric_margin(problem, *scaled), before, error / norm(w))


@control(test_margin_scaling)
def test_margin_scaling_control():
    """Scale w alone, which moves the plane."""
    case = pinned(case=(example.problem(), np.ones(2), -3), s=2)
    return case.but(scale=lambda w, b, s: (s * w, b))


@claim(case=planes(separable()))
def test_max_margin(case, plane=lambda problem, best: (best.w, best.bias)):
    problem, *rival = case
    best = solve(problem)
    w, b = plane(problem, best)
    u, v = hull_points(problem, best.coef * problem.signs)
    width = 2 * geometric_margin(problem, w, b)
    error = 4 * width * f_error(problem, best)
    assert close(width, norm(u - v), error)
    assert close(width, 2 / norm(w), error)
    assert 2 * geometric_margin(problem, *rival) <= width + error


def perceptron(problem, _):
    w, b = np.zeros(problem.X.shape[1]), 0
    while (m := margins(problem, w, b)).min() <= 0:
        y, x = problem.signs[m.argmin()], problem.X[m.argmin()]
        w, b = w + y * x, b + y
    return w, b


@control(test_max_margin)
def test_max_margin_control():
    """A perceptron's plane separates the classes, by a narrower street."""
    return pinned(case=(example.problem(), np.ones(2), 0)).but(plane=perceptron)


@claim(problem=separable() | classifications())
def test_support_on_margin(problem, implies=lambda p, q: ~p | q):
    best = solve(problem)
    alpha = best.coef * problem.signs
    free = (alpha > 0) & (alpha < problem.C)
    m = problem.signs * best.decision_function(problem.X)
    on_margin = abs(m - 1) <= f_error(problem, best)
    assert all(implies(free, on_margin))


@control(test_support_on_margin)
def test_support_on_margin_control():
    """The converse: on a lattice, (0, 2) is on the margin with α = 0."""
    lattice = Classification([(2, 2), (4, 3), (0, 2), (1, 1)], example.Y, C=math.inf)
    return pinned(problem=lattice).but(implies=lambda p, q: p | ~q)


@claim(problem=separable() | classifications(linear), spared=lists(st.booleans(), 8))
def test_support_suffices(problem, spared, needed=lambda coef: coef != 0):
    before = solve(problem)
    keep = needed(before.coef) | spared[: problem.n]
    fewer = replace(problem, X=problem.X[keep], y=problem.y[keep])
    assert norm(solve(fewer).w - before.w) <= 2 * w_error(problem, before)
    old = certify(fewer, before.coef[keep], before.bias)
    assert old.gap <= value_error(problem, before)


@control(test_support_suffices)
def test_support_suffices_control():
    """Delete the support vector x₄."""
    case = pinned(problem=example.problem(), spared=np.zeros(8, bool))
    return case.but(needed=lambda coef: np.arange(4) != 3)


@claim(problem=separable() | classifications(linear, C=st.just(math.inf)))
def test_hard_infeasible(problem, solve=solve):
    try:
        best = solve(problem)
    except Infeasible as error:
        u, v = hull_points(problem, error.witness)
        assert error.witness.min() >= 0
        assert close(u, v, rounding(problem.X))
    else:
        assert geometric_margin(problem, best.w, best.bias) > 0


@control(test_hard_infeasible)
def test_hard_infeasible_control():
    """Separable data has no witness: even the hulls' nearest points differ."""

    def give_up(problem):
        raise Infeasible("not separable", witness=abs(solve(problem).coef))

    return pinned(problem=example.with_point((1, 1), +1)).but(
        problem=example.problem(), solve=give_up
    )
