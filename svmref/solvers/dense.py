"""Solve the dual on a dense Gram block, by SMO and the finish in turn."""

from __future__ import annotations

from typing import Any

import numpy as np

from svmref.arrays import Array
from svmref.precision import FLOAT64, Precision
from svmref.solvers.budget import Budget
from svmref.solvers.finish import finish
from svmref.solvers.point import Point
from svmref.solvers.smo import smo

MAX_TURNS = 200
#: The finish takes the free variables, and this many violators on each side.
VIOLATORS = 4


def noise(x: Point, bounds: Array, precision: Precision, background: Any = 0) -> Any:
    """The typical rounding error of r. A violation this small means nothing."""
    sizes = FLOAT64.lift(x.c) * bounds
    return 2 * precision.eps * (np.hypot(np.linalg.norm(sizes), background) + x.bias_size())


def solve_dense(
    K: Array, x: Point, bounds: Array, target: Any, precision: Precision, budget: Budget
) -> None:
    """Bring the violation down to the target or to rounding level, changing x in place."""
    m = len(K)
    burst = 3000 + 4 * m
    for _ in range(MAX_TURNS):
        tol = max(target, noise(x, bounds, precision))
        if precision == FLOAT64:
            allowed = min(burst, budget.steps_left)
            steps = smo(K, x.r, x.c, x.lo, x.hi, x.groups, float(tol), allowed)
            budget.steps += steps
            if steps < allowed:
                return
            tol = max(target, noise(x, bounds, precision))
        if budget.spent or x.violation() <= tol:
            return
        free = x.free
        chosen = np.flatnonzero(free | (x.keenest(VIOLATORS, ~free) & x.violators()))
        steps = finish(K, x, chosen, noise(x, bounds, precision), precision, budget.steps_left)
        budget.steps += steps
        f = len(chosen)
        budget.charge(precision, f**3 // 6 + 5 * f * f * (steps + 1) + f * m)
        burst = max(m, int((f**3 / 150 + steps * (60_000 + 1.5 * f * f)) / (m + 50)))
        burst = min(burst, 300_000_000 // (m + 50))
