"""Sequential minimal optimisation: its step, its choice of pair, its stopping rule, its polish."""

import math
from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from docs.examples.complete_smo import train
from docs.figures import example
from docs.figures.smo import near_twins, needle, random_pairs
from svmref import RBF, Classification, certify, solve
from svmref.dual import bias_limits
from svmref.geometry import dual_objective
from svmref.numerics.precision import FLOAT64
from svmref.solvers.polish import polish
from svmref.solvers.smo import Point, curvature, select_pair, smo, step
from svmref.tuning import REFINEMENTS
from tests.claims.harness import claim, control, pinned
from tests.claims.strategies import classifications, dual_points, linear, points, seeds, smo_state
from tests.claims.tolerances import close, dual_error, f_error, r_error, rounding

# SMO alone takes steps in proportion to C, so the runs to the end keep it moderate.
modest = st.sampled_from([1, 0.01, 0.1, 3])
moderate = classifications(C=modest)
tolerances = st.sampled_from([1e-3, 0.01, 0.5])
# Each point comes twice, so close together that rounding can make a curvature negative.
crowded = classifications(X=points(2).map(lambda X: np.vstack([X, X + 1e-9]) / 0.7))
orders = st.permutations(range(40))


@claim(case=dual_points(classifications() | crowded), order=orders)
def test_smo_step(case, order, step=step):
    problem, alpha = case
    K, r, c, lo, hi, _ = smo_state(problem, alpha)
    j, i = sorted([k for k in order if k < problem.n][:2], key=r.item)
    start, u = c.copy(), np.eye(problem.n)[i] - np.eye(problem.n)[j]
    ends = max(lo[i] - c[i], c[j] - hi[j]), min(hi[i] - c[i], c[j] - lo[j])
    t = step(K, r, c, lo, hi, i, j)
    assert ends[0] <= t <= ends[1]
    assert close(c, start + t * u, rounding(start, t))
    assert close(r, problem.signs - K @ c, r_error(problem))

    def D(t):
        return dual_objective(problem, (start + t * u) * problem.signs)

    rivals = np.clip([*np.linspace(*ends, 5), 0.999 * t, 1.001 * t], *ends)
    assert D(t) >= max(map(D, rivals)) - dual_error(problem, abs(start) + abs(c))


@control(test_smo_step)
def test_smo_step_control():
    """Swap the clip bounds: measure each variable's room to the bound behind it."""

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


@control(test_smo_step)
def test_smo_step_rounding_control():
    """Test η == 0 in place of η > 0, and so divide by a curvature that rounded below zero."""

    def trusting(K, r, c, lo, hi, i, j):
        eta = curvature(K[i, i], K[j, j], K[i, j])
        room = min(hi[i] - c[i], c[j] - lo[j])
        return room if eta == 0 else min((r[i] - r[j]) / eta, room)

    return pinned(case=(near_twins(), 0), order=[0, 1]).but(step=trusting)


def platt_step(a1, a2, y1, y2, E1, E2, eta, C):
    """The pair's new multipliers, in Platt's symbols."""
    if y1 != y2:
        L, H = max(0, a2 - a1), min(C, C + a2 - a1)
    else:
        L, H = max(0, a1 + a2 - C), min(C, a1 + a2)
    new_a2 = np.clip(a2 + y2 * (E1 - E2) / eta, L, H)
    return a1 + y1 * y2 * (a2 - new_a2), new_a2


@claim(case=dual_points(classifications(linear)), order=orders)
def test_smo_platt(case, order, update=platt_step):
    problem, alpha = case
    K, r, c, lo, hi, _ = smo_state(problem, alpha)
    one, two = pair = [k for k in order if k < problem.n][:2]
    eta = curvature(K[one, one], K[two, two], K[one, two])
    if eta > 0:
        y, E = problem.signs, -r  # With b = 0, as the bias cancels.
        new = update(*alpha[pair], *y[pair], *E[pair], eta, problem.C)
        step(K, r, c, lo, hi, *sorted(pair, key=r.item, reverse=True))
        assert close(new, (c * y)[pair], rounding(problem.C))


@control(test_smo_platt)
def test_smo_platt_control():
    """Use the L and H of equal labels for opposite ones."""

    def swapped(a1, a2, y1, y2, E1, E2, eta, C):
        new_a2 = platt_step(a1, a2, y2, y2, E1, E2, eta, C)[1]
        return a1 + y1 * y2 * (a2 - new_a2), new_a2

    case = pinned(case=(example.problem(1), np.zeros(4)), order=[0, 2])
    return case.but(update=swapped)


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
    steps = run(K, r, c, lo, hi, groups, tol, 10**8)
    least, greatest = bias_limits(r, c, lo, hi, True)
    assert (least, greatest) == (r[c < hi].max(), r[c > lo].min())
    b = (least + greatest) / 2
    most = problem.n * problem.C * tol / 2 + dual_error(problem, c, b)
    assert best.certificate.dual - dual_objective(problem, abs(c)) <= most
    proof = certify(problem, c, b)
    assert proof.gap <= most
    assert proof.kkt_violation <= tol / 2 + r_error(problem)

    # It stops at the first chance: one step earlier, a pair still violates.
    K, r, c, lo, hi, groups = smo_state(problem)
    assert steps > 0
    run(K, r, c, lo, hi, groups, tol, steps - 1)
    assert r[c < hi].max() - r[c > lo].min() > tol


@control(test_smo_stop)
def test_smo_stop_control():
    """Stop after three passes in which random partners made no progress."""
    return pinned(problem=needle(), tol=1e-3).but(run=random_pairs)


@claim(problem=classifications(C=modest, X=points()), tol=tolerances, seed=seeds)
def test_smo_ends(problem, tol, seed, patience=10**8):
    K, r, c, lo, hi, groups = smo_state(problem)
    assert 0 < smo(K, r, c, lo, hi, groups, tol, patience) < patience
    assert r[c < hi].max() - r[c > lo].min() <= tol

    # It also ends if each step takes any violating pair at all.
    K, r, c, lo, hi, groups = smo_state(problem)
    rng = np.random.default_rng(seed)
    for _ in range(patience):
        pairs = np.argwhere((r[:, None] - r > tol) & (c < hi)[:, None] & (c > lo))
        if not len(pairs):
            break
        step(K, r, c, lo, hi, *pairs[rng.integers(len(pairs))])
    assert not len(pairs)


@control(test_smo_ends)
def test_smo_ends_control():
    """With C = ∞ on inseparable points, the dual climbs for ever."""
    overlapping = example.with_point((1, 1), +1, C=1)
    case = pinned(problem=overlapping, tol=1e-3, seed=0, patience=10**4)
    return case.but(problem=replace(overlapping, C=math.inf))


@claim(problem=moderate | crowded, tol=tolerances)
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
def test_smo_finish(case, polish=polish):
    problem, alpha = case
    K, *state = smo_state(problem, alpha)
    x = Point(*state)
    free, error = x.free, r_error(problem)
    solves = polish(K, x, np.flatnonzero(free), 0, FLOAT64, 10**4)
    assert all((x.lo <= x.c) & (x.c <= x.hi))
    assert all(abs(x.c[~free]) == alpha[~free])
    assert close(x.c.sum(), 0, rounding(problem.n * problem.C))
    D = dual_objective(problem, abs(x.c))
    assert D - dual_objective(problem, alpha) >= -dual_error(problem, alpha + abs(x.c))
    r = problem.signs - K @ x.c
    assert close(r[x.free], r[x.free][:1], error)  # Those still free agree on one bias.

    # One solve for each that leaves S, and a last one. Floats need a few refinements of each.
    assert solves <= (free.sum() - x.free.sum() + 1) * (1 + REFINEMENTS)
    # Only a violating pair with a member on a bound can keep D from the optimum.
    slopes = np.where((x.c < x.hi)[:, None] & (x.c > x.lo), r[:, None] - r, 0)
    V = np.where(x.free[:, None] & x.free, 0, slopes).max()
    assert solve(problem).certificate.dual - D <= problem.n * problem.C * (V + 4 * error)


@control(test_smo_finish)
def test_smo_finish_control():
    """Twenty steps of SMO come close, but not to rounding level."""

    def more_smo(K, x, *_):
        return smo(K, x.r, x.c, x.lo, x.hi, x.groups, 0.0, 20)

    problem = replace(example.problem(10), kernel=RBF(0.25))
    return pinned(case=(problem, np.ones(4))).but(polish=more_smo)
