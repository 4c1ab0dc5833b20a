"""Solve a dual of up to a few thousand variables, in one compiled call.

At that size the arithmetic of a round of working sets takes less time than the Python around it.
Here SMO steps over all the variables for as long as it keeps meeting new ones. Then SMO and
Newton steps go on in a block of those that may still move, and the gradient of the rest catches up.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref import tuning
from svmref.dual import middle
from svmref.numerics.arrays import Array
from svmref.numerics.compiled import jit, subtract
from svmref.numerics.precision import FLOAT64
from svmref.solvers.large.lazy_rows import LazyHessian, make_rows
from svmref.solvers.large.newton_step import newton_step
from svmref.solvers.plain import rounding_level
from svmref.solvers.smo import compiled_bias_limits, select_pair, smo, step

EPS = FLOAT64.eps
_bias_limits, _middle = vars(compiled_bias_limits)["compiled"], jit(middle)


@jit
def maximise_lazily(
    H: LazyHessian,
    r: Array,
    c: Array,
    lo: Array,
    hi: Array,
    groups: Array,
    bounds: Array,
    max_steps: int,
) -> tuple[int, bool]:
    """Raise the dual from c, in place. Give the steps, and whether rounding level was reached.

    It stops short when the rows outgrow their store, or the free variables a quick factor.
    The gradient r is changed too, and has the biases taken out of it.
    """
    violation, offset = _take_out_biases(r, c, lo, hi, groups, 0.0)
    steps, rough, previous, is_solved = 0, tuning.LAZY_ROUGH * violation, math.inf, True
    for _ in range(tuning.LAZY_ROUNDS):
        level = rounding_level(c, bounds, offset + violation, EPS)
        if violation <= level:
            return steps, True
        has_stalled = violation > previous / 2
        if has_stalled and (violation < tuning.NEAR_ROUNDING * level or not is_solved):
            return steps, is_solved
        steps += _explore(H, r, c, lo, hi, groups, max(rough, level), max_steps - steps)
        previous, offset = _take_out_biases(r, c, lo, hi, groups, offset)
        level = rounding_level(c, bounds, offset + previous, EPS)
        if previous <= level:
            return steps, True
        W = _working_set(H, r, c, lo, hi, previous)
        if not len(W) or steps == max_steps or not make_rows(H, W):
            break
        tol = max(level, previous / tuning.GAIN_WITH_SOME if previous > rough else 0.0)
        taken, is_solved = _solve_block(H, r, c, lo, hi, groups, W, tol, max_steps - steps)
        steps += taken
        violation, offset = _take_out_biases(r, c, lo, hi, groups, offset)
    return steps, False


@jit
def _take_out_biases(
    r: Array, c: Array, lo: Array, hi: Array, groups: Array, offset: float
) -> tuple[float, float]:
    """Subtract each group's bias from r. Give the violation, and the largest |bias| so far."""
    violation = 0.0
    for group in groups:
        least, greatest = _bias_limits(r, c, lo, hi, group)
        violation, b = max(violation, least - greatest), _middle(least, greatest)
        offset = max(offset, abs(b))
        for k in range(len(r)):
            r[k] -= b if group[k] else 0.0
    return violation, offset


@jit
def _explore(
    H: LazyHessian, r: Array, c: Array, lo: Array, hi: Array, groups: Array, tol: float, most: int
) -> int:
    """SMO on all the variables, until its steps seldom take one off a bound. Count the steps.

    A row that is not yet made reads as zeros. That can spoil the choice of a partner, but any
    violating pair will do.
    """
    diagonal, was_met = np.empty(len(c)), np.empty(len(c))
    for k in range(len(c)):
        diagonal[k], was_met[k] = H.diagonal[k] + H.D[k], lo[k] < c[k] < hi[k]
    pair, patience = np.empty(2, np.int64), tuning.PATIENCE
    K: Any = H  # SMO takes a matrix, but only ever asks it for a row.
    for steps in range(most):
        i, j = pair[0], pair[1] = select_pair(K, diagonal, r, c, lo, hi, groups, tol)
        if i < 0 or patience <= 0 or not make_rows(H, pair):
            return steps
        newcomers, was_met[i], was_met[j] = 2 - was_met[i] - was_met[j], 1, 1
        patience = min(patience + tuning.STEPS_FOR_A_NEWCOMER * newcomers, tuning.PATIENCE) - 1
        step(K, r, c, lo, hi, i, j)
    return most


@jit
def _working_set(
    H: LazyHessian, r: Array, c: Array, lo: Array, hi: Array, violation: float
) -> Array:
    """The variables that may still move; or none, if they are too many.

    Those whose row is at hand need only be near violating. Of many others, the worst will do.
    """
    slope, count, free, newcomers = np.empty(len(r)), 0, 0, 0
    for k in range(len(r)):
        slope[k] = max(r[k] if c[k] < hi[k] else -math.inf, -r[k] if c[k] > lo[k] else -math.inf)
        newcomers += (H.place[k] < 0) & (slope[k] > 0)
        free += lo[k] < c[k] < hi[k]
    steep = tuning.STEEP * violation if newcomers > tuning.MANY_NEWCOMERS else 0.0
    W, near = np.empty(len(r), np.int64), -tuning.SHRINKING * violation
    for k in range(len(r)):
        W[count] = k
        count += slope[k] > (steep if H.place[k] < 0 else near)
    return W[: count if free <= tuning.LAZY_FREE and count * count <= H.store.size else 0]


@jit
def _solve_block(
    H: LazyHessian,
    r: Array,
    c: Array,
    lo: Array,
    hi: Array,
    groups: Array,
    W: Array,
    tol: float,
    max_steps: int,
) -> tuple[int, bool]:
    """SMO and Newton steps in turn on the variables W. Give the steps, and whether tol was met."""
    m, steps, is_solved = len(W), 0, False
    K, part, masks = np.empty((m, m)), np.empty((4, m)), np.empty((len(groups), m), np.bool_)
    for k, i in enumerate(W):
        part[0, k], part[1, k], part[2, k], part[3, k], row = r[i], c[i], lo[i], hi[i], H[i]
        masks[0, k], masks[-1, k] = groups[0, i], groups[-1, i]
        for n in range(m):
            K[k, n] = row[np.uint64(W[n])]
    for turn in range(tuning.LAZY_TURNS):
        burst = min(10 + (m // 3 if turn else m), max_steps - steps)
        taken = smo(K, part[0], part[1], part[2], part[3], masks, tol, burst)
        steps, is_solved = steps + taken, taken < burst
        if is_solved or steps == max_steps:
            break
        steps += newton_step(K, part[0], part[1], part[2], part[3], masks, max_steps - steps)
    for k, i in enumerate(W):
        if part[1, k] != c[i]:
            subtract(r, part[1, k] - c[i], H.store[H.place[i]])
            c[i] = part[1, k]
    return steps, is_solved
