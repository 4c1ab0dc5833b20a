"""Sequential minimal optimisation: its step, its choice of pair, its stopping rule, its finish."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from docs.examples.complete_smo import train
from docs.figures import example
from docs.figures.smo import needle, random_pairs
from svmref import RBF, Classification, certify, solve
from svmref.geometry import dual_objective
from svmref.numerics.precision import FLOAT64
from svmref.solvers.finish import finish
from svmref.solvers.point import Point
from svmref.solvers.smo import curvature, select_pair, smo, step
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import classifications, dual_points, smo_state
from tests.claims.tolerances import close, dual_error, f_error, r_error, rounding

# SMO alone takes steps in proportion to C, so the runs to the end keep it moderate.
moderate = classifications(C=st.sampled_from([1, 0.01, 0.1, 3]))
tolerances = st.sampled_from([1e-3, 0.01, 0.5])


@claim(case=dual_points(classifications()), order=st.permutations(range(8)))
def test_smo_step(case, order, step=step):
    problem, alpha = case
    K, r, c, lo, hi, _ = smo_state(problem, alpha)
    j, i = sorted([k for k in order if k < problem.n][:2], key=r.item)
    start, d = c.copy(), np.eye(problem.n)[i] - np.eye(problem.n)[j]
    ends = max(lo[i] - c[i], c[j] - hi[j]), min(hi[i] - c[i], c[j] - lo[j])
    t = step(K, r, c, lo, hi, i, j)
    assert ends[0] <= t <= ends[1]
    assert close(c, start + t * d, rounding(start, t))

    def D(t):
        return dual_objective(problem, (start + t * d) * problem.signs)

    rivals = np.clip([*np.linspace(*ends, 5), 0.999 * t, 1.001 * t], *ends)
    assert D(t) >= max(map(D, rivals)) - dual_error(problem, abs(start) + abs(c))


@control(test_smo_step)
def test_smo_step_control():
    """Swap the clip bounds: measure each variable's room to the wall behind it."""

    def swapped(K, r, c, lo, hi, i, j):
        return step(K, r, c, 2 * c - hi, 2 * c - lo, i, j)

    case = pinned(case=(example.problem(1), 0), order=[0, 2])
    return case.but(step=swapped)


@control(test_smo_step)
def test_smo_step_flat_control():
    """Skip a pair of zero curvature: two equal points with opposite labels."""

    def skipping(K, r, c, lo, hi, i, j):
        flat = curvature(K[i, i], K[j, j], K[i, j]) <= 0
        return 0 if flat else step(K, r, c, lo, hi, i, j)

    twins = Classification([[1], [1]], [1, -1], C=1)
    return pinned(case=(twins, 0), order=[0, 1]).but(step=skipping)


@claim(case=dual_points(classifications()))
def test_smo_ascent(case, step=step):
    problem, alpha = case
    K, r, c, lo, hi, groups = smo_state(problem, alpha)
    for _ in range(10):
        i, j = select_pair(K, K.diagonal().copy(), r, c, lo, hi, groups, 1e-9)
        if i < 0:
            break
        before, slope = abs(c), r[i] - r[j]
        t = step(K, r, c, lo, hi, i, j)
        assert all((lo <= c) & (c <= hi))
        assert close(c.sum(), 0, rounding(alpha, problem.C))
        gain = dual_objective(problem, abs(c)) - dual_objective(problem, before)
        assert gain >= t * slope / 2 - dual_error(problem, alpha + before + abs(c))
        assert t > 0


@control(test_smo_ascent)
def test_smo_ascent_control():
    """Triple the step, by dividing the curvature by three."""
    case = pinned(case=(example.problem(10), 0))
    return case.but(step=lambda K, *state: step(K / 3, *state))


@claim(case=dual_points(classifications()))
def test_smo_pair(case, select=select_pair):
    problem, alpha = case
    K, r, c, lo, hi, groups = smo_state(problem, alpha)
    i, j = select(K, K.diagonal().copy(), r, c, lo, hi, groups, 1e-9)
    slope = r[c < hi].max() - r
    partners = (c > lo) & (slope > 1e-9)
    assert (i >= 0) == partners.any()
    if i >= 0:
        assert c[i] < hi[i] and slope[i] == 0 and partners[j]
        eta = np.maximum(K[i, i] + K.diagonal() - 2 * K[i], 0)
        effort = eta[partners] / slope[partners] ** 2  # 1 / (2 × promised gain)
        assert eta[j] / slope[j] ** 2 <= effort.min() + rounding(effort.min())


@control(test_smo_pair)
def test_smo_pair_control():
    """Take the steepest partner, here the distant one, and ignore curvature."""

    def steepest(K, diagonal, r, c, lo, hi, *_):
        return np.where(c < hi, r, -np.inf).argmax(), np.where(c > lo, r, np.inf).argmin()

    line = Classification([[0], [9], [1]], [1, -1, -1], C=10)
    return pinned(case=(line, 0)).but(select=steepest)


@claim(problem=moderate, tol=tolerances)
def test_smo_stop(problem, tol, run=smo):
    best = solve(problem)
    K, r, c, lo, hi, groups = smo_state(problem, abs(best.coef))
    assert r[c < hi].max() - r[c > lo].min() <= 2 * f_error(problem, best)

    K, r, c, lo, hi, groups = smo_state(problem)
    run(K, r, c, lo, hi, groups, tol, 10**8)
    b = (r[c < hi].max() + r[c > lo].min()) / 2
    most = problem.n * problem.C * tol / 2 + dual_error(problem, c, b)
    assert best.certificate.dual - dual_objective(problem, abs(c)) <= most
    assert certify(problem, c, b).gap <= most


@control(test_smo_stop)
def test_smo_stop_control():
    """Stop after three passes in which random partners made no progress."""
    return pinned(problem=needle(), tol=1e-3).but(run=random_pairs)


@claim(problem=moderate, tol=tolerances)
def test_smo_ends(problem, tol, patience=10**8):
    K, r, c, lo, hi, groups = smo_state(problem)
    assert smo(K, r, c, lo, hi, groups, tol, patience) < patience
    assert r[c < hi].max() - r[c > lo].min() <= tol


@control(test_smo_ends)
def test_smo_ends_control():
    """With C = ∞ on inseparable points, the dual climbs for ever."""
    case = pinned(problem=example.with_point((1, 1), +1, C=1), tol=1e-3, patience=10**4)
    return case.but(problem=example.with_point((1, 1), +1, C=math.inf))


@claim(problem=moderate, tol=tolerances)
def test_smo_complete(problem, tol, sign=1):
    c, b = train(problem.kernel(problem.X), problem.signs, problem.C, tol)
    proof, best = certify(problem, c, sign * b), solve(problem)
    assert proof.kkt_violation <= tol / 2 + f_error(problem, best)
    most = problem.n * problem.C * tol / 2 + dual_error(problem, c, b)
    assert proof.primal - best.certificate.dual <= most


@control(test_smo_complete)
def test_smo_complete_control():
    """Return the threshold −b, as programs that write f = g − ρ do."""
    return pinned(problem=example.problem(1), tol=1e-3).but(sign=-1)


@claim(case=dual_points(classifications()))
def test_smo_finish(case, finish=finish):
    problem, alpha = case
    K, *state = smo_state(problem, alpha)
    x = Point(*state)
    free, error = x.free, r_error(problem)
    finish(K, x, np.flatnonzero(free), 0, FLOAT64, 5 * problem.n)
    assert all(abs(x.c[~free]) == alpha[~free])
    assert close(x.c.sum(), 0, rounding(problem.n * problem.C))
    gain = dual_objective(problem, abs(x.c)) - dual_objective(problem, alpha)
    assert gain >= -dual_error(problem, alpha + abs(x.c))
    r = (problem.signs - K @ x.c)[x.free]
    assert close(r, r[:1], error)  # Those still free agree on one bias.


@control(test_smo_finish)
def test_smo_finish_control():
    """As many steps of SMO come close, but not to rounding level."""

    def more_smo(K, x, free, tol, precision, steps):
        smo(K, x.r, x.c, x.lo, x.hi, x.groups, 0.0, steps)

    problem = replace(example.problem(10), kernel=RBF(0.25))
    return pinned(case=(problem, np.ones(4))).but(finish=more_smo)
