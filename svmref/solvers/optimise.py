"""Maximise a dual in one precision, checking the result against the data."""

from __future__ import annotations

import math

import numpy as np

from svmref.arrays import Array
from svmref.dual import ULPS, Dual
from svmref.gram import Gram
from svmref.precision import FLOAT64
from svmref.solvers.budget import Budget
from svmref.solvers.point import Point
from svmref.solvers.working_sets import ascend


def feasible_start(dual: Dual) -> Array:
    """Zero or, where a group's sum is not zero, as few variables as it takes to reach it."""
    zero = np.minimum(dual.hi, np.maximum(dual.lo, 0 * dual.p))
    return dual.balanced(zero, preference=dual.p) if dual.delta.any() else zero


def warm_start(dual: Dual, c: Array) -> Array:
    """A solution from a lower precision, made feasible in this one by moving free variables."""
    c = dual.snapped(c, ULPS * FLOAT64.eps * np.abs(c))
    free = (dual.lo < c) & (c < dual.hi)
    falling = dual.spread([excess > 0 for excess in dual.imbalance(c)])
    return dual.balanced(c, preference=np.where(falling, -1, 1) * free)


def optimise(dual: Dual, gram: Gram, c: Array, budget: Budget) -> tuple[Array, Array]:
    """The optimum to rounding level, from a feasible c, and its g = Kc made afresh from the data.

    The solver's own gradient drifts as it is updated. While the fresh one shows a violation that
    rounding does not explain, and that is still falling, the solver starts again from it.
    """
    g = gram.matvec(dual.coef(c))
    x = Point(dual.p - g[dual.row], c.copy(), dual.lo, dual.hi, dual.groups)
    previous = math.inf
    while True:
        ascend(dual, gram, x, budget)
        x.c[:] = tidied(dual, x.c, gram.precision.eps)
        coef = dual.coef(x.c)
        g = gram.matvec(coef)
        budget.charge(gram.precision, gram.work(np.count_nonzero(coef)))
        x.r[:] = dual.p - g[dual.row]
        violation = x.violation()
        rounding = gram.rounding(coef, math.inf) + 8 * gram.precision.eps * x.bias_size()
        if violation <= rounding or not violation < previous / 2 or budget.spent:
            return x.c, g
        previous = violation


def tidied(dual: Dual, c: Array, eps: float) -> Array:
    """c with the drift in its sums removed, and the crumbs that rounding leaves beside bounds.

    A crumb would pass for a free variable, and so close the interval of the bias.
    """
    size = np.abs(c)
    c = dual.snapped(
        c, 16 * eps * np.where(dual.hi - dual.lo > 1e-8 * size.max(), size.max(), size)
    )
    for group, excess in zip(dual.groups, dual.imbalance(c), strict=True):
        room = np.where(group, np.minimum(dual.hi - c, c - dual.lo), 0)
        j = room.argmax()
        if room[j] > abs(excess):
            c[j] -= excess
    return c
