"""Maximise a dual in one precision, checking the result against the data."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref.certificate import dual_value, slackness
from svmref.dual import ULPS, Dual
from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.solvers.budget import Budget
from svmref.solvers.large.working_sets import ascend
from svmref.solvers.point import Point

#: The caution of each pass. Nearly every solve ends after the first or the second.
CAUTIONS = (1, 100, 1e4, *[math.inf] * 20)


def feasible_start(dual: Dual) -> Array:
    """Zero or, where a group's sum is not zero, as few variables as it takes to reach it."""
    zero = np.minimum(dual.hi, np.maximum(dual.lo, 0 * dual.p))
    if not dual.delta.any():
        return zero
    # Where p ties, both groups fill the same rows, so that constant targets start at their optimum.
    ties = -dual.row * dual.spread(np.sign(FLOAT64.lift(dual.delta)))
    return dual.balanced(zero, preference=np.lexsort([ties, FLOAT64.lift(dual.p)]).argsort())


def warm_start(dual: Dual, c: Array) -> Array:
    """A solution from a lower precision, made feasible in this one by moving free variables."""
    return dual.settled(dual.snapped(c, ULPS * FLOAT64.eps * np.abs(c)))


def optimise(dual: Dual, gram: Gram, c: Array, budget: Budget) -> tuple[Array, Array]:
    """The optimum to rounding level, from a feasible c, and its g = Kc made afresh from the data.

    The solver's own gradient drifts, and leaves out the variables that it set aside. While the
    fresh one shows a violation that rounding does not explain, the solver goes on from it, each
    time setting fewer aside.
    """
    coef, previous = dual.coef(c), math.inf
    g = gram.matvec(coef)
    x = Point(dual.p - g[dual.row], c.copy(), dual.lo, dual.hi, dual.groups)
    for caution in CAUTIONS:
        ascend(dual, gram, x, budget, caution)
        x.c[:] = tidied(dual, x.c, gram.precision.eps)
        change, coef = dual.coef(x.c) - coef, dual.coef(x.c).copy()
        # By linearity, the second pass can correct the first one's g with the columns it touched.
        correction = caution == CAUTIONS[1] and 8 * np.abs(change).sum() < np.abs(coef).sum()
        g = g + gram.matvec(change) if correction else gram.matvec(coef)
        budget.charge(gram.precision, gram.work(np.count_nonzero(coef)))
        x.r[:] = dual.p - g[dual.row]
        violation, biases = x.state()
        rounding = gram.rounding(coef, math.inf) + 8 * gram.precision.eps * max(map(abs, biases))
        done = violation <= rounding and (caution > 1 or _gap_is_closed(dual, x, g, biases))
        if done or not violation < previous / 2 or budget.spent:
            break
        previous = violation if caution == math.inf or violation < 1000 * rounding else math.inf
    return x.c, g


def _gap_is_closed(dual: Dual, x: Point, g: Array, biases: list[Any]) -> bool:
    """A large C multiplies each residual in the gap, so that a second polish can still pay."""
    gap = slackness(dual, x.c, dual.residuals(g, biases)).sum()
    return gap <= 1e-11 * abs(dual_value(dual, x.c, g, biases))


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
