"""What holds for any convex problem, and strong duality for the one dual."""

import itertools
import operator

import numpy as np
from hypothesis import strategies as st

from docs.figures import example
from svmref import solve
from svmref.dual import bias_limits, middle
from svmref.geometry import margins, primal_objective
from svmref.solvers.smo import smo
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import (
    amounts,
    classifications,
    linear,
    lists,
    planes,
    points,
    vectors,
)
from tests.claims.tolerances import close, rounding, value_error


@claim(case=planes(classifications(linear)), theta=st.floats(0, 1))
def test_convexity(case, theta, P=primal_objective):
    problem, w0, b0 = case
    best = solve(problem)
    w1, b1 = best.w, best.bias
    P0, P1 = P(problem, w0, b0), P(problem, w1, b1)
    error = rounding(P0) + value_error(problem, best)

    w, b = w0 + theta * (w1 - w0), b0 + theta * (b1 - b0)
    chord = (1 - theta) * P0 + theta * P1
    sag = theta * (1 - theta) * (w1 - w0) @ (w1 - w0) / 2
    assert P(problem, w, b) <= chord - sag + error
    # The chord ends at the global minimum.
    assert close(P1, best.certificate.dual, error)


@control(test_convexity)
def test_convexity_control():
    """Count errors in place of the hinge loss."""

    def zero_one(problem, w, b):
        return w @ w / 2 + problem.C * np.sum(margins(problem, w, b) <= 0)

    case = (example.problem(10), np.ones(2), -10)
    return pinned(case=case, theta=0.25).but(P=zero_one)


def max_min(L):
    """L is a table, with a row for each z and a column for each u."""
    return L.min(axis=0).max()


def min_max(L):
    return L.max(axis=1).min()


@claim(L=points(st.integers(1, 4), st.integers(1, 4)))
def test_minimax(L, compare=operator.le):
    assert compare(max_min(L), min_max(L))
    saddles = [L[z, u] for z, u in np.ndindex(L.shape) if max(L[z]) == L[z, u] == min(L[:, u])]
    assert (max_min(L) == min_max(L)) == bool(saddles)
    assert all(value == max_min(L) for value in saddles)


@control(test_minimax)
def test_minimax_control():
    """Claim equality, in a game that the second player always wins."""
    return pinned(L=np.array([[1, -1], [-1, 1]])).but(compare=operator.eq)


GRID = np.array([*itertools.product(np.arange(-4, 5) / 4, repeat=3)])


def planted(H, U, alpha, A, b):
    """F and Q, such that z = 0 meets KKT with these multipliers.

    Each Q is a ball. Those with α = 0 have room to spare.
    """
    slope = -(alpha @ U + b * A)

    def F(Z):
        return np.vecdot(Z @ H, Z) / 2 + Z @ slope

    def Q(Z):
        return np.vecdot(Z, Z)[:, None] / 4 + Z @ U.T - (alpha == 0)

    return F, Q


@claim(
    H=points(3, 3).map(lambda B: B @ B.T / 16),
    U=points(2, 3),
    alpha=lists(amounts, 2),
    A=lists(st.integers(-1, 1), 3),
    b=st.integers(-3, 3),
)
def test_kkt_general(H, U, alpha, A, b):
    F, Q = planted(H, U, alpha, A, b)
    origin = np.zeros((1, 3))

    def L(Z):
        return F(Z) + Q(Z) @ alpha + b * Z @ A

    # Every number here is a short binary fraction, so all is exact.
    assert all(L(np.eye(3)) == L(-np.eye(3)))  # No gradient at 0.
    assert np.all((Q(origin) <= 0) & (alpha * Q(origin) == 0))
    feasible = (Q(GRID) <= 0).all(axis=1) & (GRID @ A == 0)
    assert F(GRID[feasible]).min() == F(origin)


BOWL = {"H": np.eye(3), "U": np.eye(3)[:2], "alpha": np.array([1, 0]), "A": np.eye(3)[2], "b": -1}


@control(test_kkt_general)
def test_kkt_general_indefinite():
    """An indefinite F: the KKT point is a saddle of F."""
    return pinned(**BOWL).but(H=np.diag([1, -4, 1]))


@control(test_kkt_general)
def test_kkt_general_negative_multiplier():
    """One α < 0: F falls on moving into the feasible set."""
    return pinned(**BOWL).but(alpha=np.array([-1, 0]))


@st.composite
def duals(draw):
    """Features, p, a feasible c, its boxes, and up to three groups, each with c's own sum."""
    Phi = draw(points())
    n = len(Phi)
    p, c, below, above = (draw(vectors(n)) for _ in range(4))
    group = draw(lists(st.integers(0, 2), n))
    return Phi, p, c, c - abs(below), c + abs(above), np.unique(group)[:, None] == group


def one_primal(Phi, p, lo, hi, groups, delta, w, b):
    """P, with one bias b and one sum Δ for each group."""
    e = p - Phi @ w - b @ groups
    return w @ w / 2 + delta @ b + np.maximum(lo * e, hi * e).sum()


def biases(r, c, lo, hi, groups):
    limits = [bias_limits(r, c, lo, hi, group) for group in groups]
    return np.array([middle(*pair) for pair in limits])


@claim(dual=duals(), away=vectors(6))
def test_one_dual_strong(dual, away, biases=biases):
    Phi, p, c, lo, hi, groups = dual
    K, c, delta, tau = Phi @ Phi.T, c.copy(), groups @ c, 1e-9
    smo(K, p - K @ c, c, lo, hi, groups, tau, 10**7)
    D = p @ c - c @ K @ c / 2
    w, b = c @ Phi, biases(p - K @ c, c, lo, hi, groups)

    def P(w, b):
        return one_primal(Phi, p, lo, hi, groups, delta, w, b)

    # Each error e misses its condition by at most τ.
    error = tau * (1 + (hi - lo).sum())
    assert close(P(w, b), D, error)
    assert P(w + away[: len(w)], b + away[-len(b) :]) >= D - error


@control(test_one_dual_strong)
def test_one_dual_strong_control():
    """Use one bias for two groups."""
    Phi, groups = np.array(example.X, float), np.array([[1, 1, 0, 0], [0, 0, 1, 1]], bool)
    lo, hi = np.array([0.0, 0, -1, -1]), np.array([1.0, 1, 0, 0])
    dual = Phi, np.zeros(4), (lo + hi) / 4, lo, hi, groups
    case = pinned(dual=dual, away=np.ones(6))
    return case.but(biases=lambda *state: np.full(2, biases(*state).mean()))
