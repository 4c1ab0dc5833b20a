"""Large linear problems, solved through w = Xᵀc, so that no kernel value is ever made.

Many features call for dual coordinate descent, which is here, and few for Newton's method. Either
may stop short. The caller checks the result against the data, and goes on with working sets.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from svmref import tuning
from svmref.dual import Dual, group_limits, middle
from svmref.kernels import squared_norms
from svmref.numerics.arrays import Array, Matrix, is_sparse
from svmref.numerics.compiled import jit, prefetch
from svmref.solvers.large.linear_newton import newton_cost, solve_by_newton
from svmref.solvers.plain import Budget


def suits(dual: Dual, X: Matrix) -> bool:
    """Whether these methods are likely to be quicker than working sets."""
    newton, step_cost = newton_cost(dual, X), _step_cost(X)
    if newton < math.inf and dual.rows >= tuning.NEWTON_ALWAYS:
        return True
    free = dual.rows // 2 if dual.diagonal[0] else min(X.shape[1], dual.rows // 2)
    cheapest = min(newton, tuning.FEWEST_SWEEPS * dual.rows * step_cost)
    return cheapest < tuning.linear_working_sets_cost(dual.rows, free, step_cost)


def maximise_linear(
    dual: Dual, X: Matrix, c: Array, tol: float, gap: float, budget: Budget
) -> Array:
    """A feasible c, from the given one.

    Unless the methods stall, its KKT violation is at most tol and its relative gap about `gap`.
    Where p = 0 nothing sets the scale of f, and tol is relative to ‖w‖² / Σ|c|.
    """
    newton = newton_cost(dual, X)
    if newton > tuning.FEWEST_SWEEPS * dual.rows * _step_cost(X):
        c, solved = _descend(dual, X, c, tol, gap, budget, newton)
        few_rows = dual.rows < tuning.NEWTON_ALWAYS and newton > _working_sets_cost(dual, X, c)
        if solved or newton == math.inf or few_rows:
            return _balanced(dual, c)
    return _balanced(dual, solve_by_newton(dual, X, c, tol, gap, budget))


def _descend(
    dual: Dual, X: Matrix, c: Array, tol: float, gap: float, budget: Budget, newton: float
) -> tuple[Array, bool]:
    """Sweep until the answer is good, or another method would be quicker than more sweeps.

    One variable cannot move alone while its group's sum is fixed. The method of multipliers frees
    it: the bias is b = λ + ρ(Σc − Δ) for a small penalty ρ, and after each sweep λ becomes b. The
    origin's variable is not swept but solved for, which divides both terms by 1 + ρβ.
    """
    c, norms, m = c.copy(), squared_norms(X), len(c) - dual.has_origin
    w, b = np.zeros(X.shape[1]), np.zeros(len(dual.groups))
    if c.any():
        w = X.T @ dual.coef(c)
        b[:] = [middle(*limits) for limits in group_limits(dual, c, X @ w)]
    penalty, largest = tuning.SUM_PENALTY * float(norms.mean()) or 1.0, norms.max()
    softness = dual.diagonal[-1] if dual.has_origin else math.inf  # 1/β
    damping = softness / (softness + penalty) if dual.has_origin else 1.0
    group = (~dual.groups[0, :m]).astype(np.uint8)
    excess = np.bincount(group, c[:m]) - dual.delta
    n, columns = dual.rows, [dual.p, dual.lo, dual.hi, dual.diagonal, dual.at_variables(norms)]
    state = _rows(X), np.column_stack(columns)[:m], group, c, w, b, excess, penalty * damping
    everyone = np.flatnonzero(dual.lo[:n] < dual.hi[:n])
    active, shrink_at, recheck_at = everyone.copy(), math.inf, 0.0
    history: list[tuple[int, float]] = []
    steps, solved = 0, False
    b[:] = damping * (b + penalty * excess)
    while len(active) <= budget.steps_left:
        sweeps, is_whole = len(history), len(active) == len(everyone)
        kept, violation, slackness = _sweep(
            *state, active, shrink_at, tuning.relaxation(_rate(history)), sweeps
        )
        budget.steps += len(active)
        steps, shrink_at = steps + len(active), tuning.SWEEP_SHRINKING * violation
        if is_whole or sweeps % 8 == 0:
            value = c[:m] @ (dual.p[:m] - dual.diagonal[:m] * c[:m] / 2) - w @ w / 2
            value -= b @ b / softness / 2 if softness else 0
            enough = tol if dual.p.any() else tol * (w @ w) / np.abs(c).sum()
        if softness:  # Mending the sums at the end will move the gradient too.
            reach = max(largest, softness) if dual.has_origin else largest
            violation = max(violation, np.abs(excess - b / softness).max() * reach)
        shortfall = max(violation / enough, slackness and slackness / abs(gap * value))
        if (solved := is_whole and shortfall <= 1) or not math.isfinite(violation):
            break
        b[:] = damping * (b + penalty * excess)
        history.append((steps, shrink_at))
        recheck_at = tuning.RECHECK * shrink_at if is_whole else recheck_at
        active = everyone.copy() if shortfall <= 1 or shrink_at <= recheck_at else active[:kept]
        if sweeps % 8 == 7:
            other = min(newton, _working_sets_cost(dual, X, c)) / _step_cost(X)
            # A slow rate is believed only once it has cost a share of the other method.
            if other / 8 < steps and other < max(_steps_left(history, shortfall), steps / 4):
                break
    return c, solved


def _balanced(dual: Dual, c: Array) -> Array:
    """c with its sums mended. Shared by all free variables, that hardly moves the gradient."""
    if dual.has_origin:
        return np.append(c[:-1], -c[:-1].sum())
    room = np.minimum(dual.hi - c, c - dual.lo)
    for group, excess in zip(dual.groups, dual.imbalance(c), strict=True):
        if not (able := group & (room > abs(excess))).any():
            return dual.settled(c)
        c[able] -= excess / able.sum()
    return c


def _step_cost(X: Matrix) -> float:
    return tuning.coordinate_step_cost(X.shape, X.nnz if is_sparse(X) else None)


def _working_sets_cost(dual: Dual, X: Matrix, c: Array) -> float:
    free = int(np.count_nonzero((dual.lo < c) & (c < dual.hi)))
    return tuning.linear_working_sets_cost(dual.rows, free, _step_cost(X))


def _rate(history: list[tuple[int, float]]) -> float:
    """The factor by which a sweep has lately cut the violation, given each one's steps and that."""
    half = len(history) // 2
    if not half:
        return 0.0
    earlier, later = (min(v for _, v in part) for part in (history[:-half], history[-half:]))
    return (later / earlier) ** (1 / half) if 0 < later < earlier else 1.0


def _steps_left(history: list[tuple[int, float]], shortfall: float) -> float:
    """The steps to divide the violation by `shortfall`, at the rate of the later half of sweeps."""
    half, rate = len(history) // 2, _rate(history)
    steps_in_a_sweep = (history[-1][0] - history[-1 - half][0]) / half
    return steps_in_a_sweep * math.log(shortfall) / -math.log(rate) if rate < 1 else math.inf


def _rows(X: Matrix) -> tuple[Array, Array, Array]:
    """X as CSR's three arrays; dense rows have no indices. Unsigned ones need no test for < 0."""
    if is_sparse(X):
        indices = X.indices.astype(np.int32, copy=False).view(np.uint32)
        parts = X.data.view(), indices, X.indptr.astype(np.uint64)
    else:
        starts = np.arange(len(X) + 1, dtype=np.uint64) * np.uint64(X.shape[1])
        parts = X.ravel(), np.empty(0, np.uint32), starts
    parts[0].flags.writeable = parts[1].flags.writeable = False  # One signature to compile.
    return parts


@partial(jit, fastmath={"reassoc", "contract"})
def _sweep(
    X: tuple[Array, Array, Array],
    variables: Array,
    group: Array,
    c: Array,
    w: Array,
    b: Array,
    excess: Array,
    penalty: float,
    active: Array,
    shrink_at: float,
    relaxation: float,
    seed: int,
) -> tuple[int, float, float]:
    """Step once in each active row, in a random order, and keep c, w, b and Σc − Δ current.

    Each row of `variables` holds one variable's p, lo, hi, D and ‖x‖².
    A row that lies more than `shrink_at` inside its KKT conditions is shrunk. The result is how
    many are kept, at the front of `active`, and the violation and the gap that were met.
    """
    data, indices, starts = X
    random = np.uint64(seed + 1)
    for k in range(len(active) - 1, 0, -1):
        random = random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
        other = ((random >> np.uint64(32)) * np.uint64(k + 1)) >> np.uint64(32)
        active[k], active[other] = active[other], active[k]
    kept, violation, gap, n, last = 0, 0.0, 0.0, len(starts) - 1, len(active) - 1
    for position in range(len(active)):
        # Rows come in a random order, so memory is asked for them some steps ahead.
        i, soon, later = (
            active[position],
            active[min(position + 2, last)],
            active[min(position + 6, last)],
        )
        prefetch(starts, later)
        for j in range(later, len(variables), n):
            prefetch(variables, 5 * j)
            prefetch(variables, 5 * j + 4)
            prefetch(c, j)
        for k in range(starts[soon], min(starts[soon + 1], starts[soon] + np.uint64(256)), 8):
            prefetch(data, k)
            prefetch(indices, k if len(indices) else 0)
        start, stop, g = starts[i], starts[i + 1], 0.0
        if len(indices):
            for k in range(start, stop):
                g += data[k] * w[indices[k]]
        else:
            for k in range(stop - start):
                g += data[start + k] * w[k]
        worst, slope, stays = i, 0.0, False
        for j in range(i, len(variables), n):  # In regression a row has two.
            lo, hi, D = variables[j, 1], variables[j, 2], variables[j, 3]
            r = variables[j, 0] - g - D * c[j] - b[group[j]]
            room = hi - c[j] if r > 0 else c[j] - lo
            stays |= room > 0 or abs(r) <= shrink_at
            if room > 0:
                gap += abs(r) * (abs(r) / (2 * D) if D else room if room < math.inf else abs(c[j]))
                worst, slope = (j, r) if abs(r) > abs(slope) else (worst, slope)
        active[kept], kept, violation = i, kept + stays, max(violation, abs(slope))
        if slope == 0:
            continue
        j, curvature = worst, variables[worst, 4] + variables[worst, 3] + penalty
        new = min(max(c[j] + relaxation * slope / curvature, variables[j, 1]), variables[j, 2])
        t, c[j] = new - c[j], new
        excess[group[j]] += t
        b[group[j]] += penalty * t
        if len(indices):
            for k in range(start, stop):
                w[indices[k]] += t * data[k]
        else:
            for k in range(stop - start):
                w[k] += t * data[start + k]
    return kept, violation, gap
