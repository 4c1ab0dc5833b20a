"""Solve a dual of any size, one dense block of variables at a time."""

from __future__ import annotations

import math

import numpy as np

from svmref.dual import Dual
from svmref.gram import Gram
from svmref.precision import FLOAT64
from svmref.solvers.budget import Budget
from svmref.solvers.dense import noise, solve_dense
from svmref.solvers.point import Point


def ascend(dual: Dual, gram: Gram, x: Point, budget: Budget) -> None:
    """Raise the dual until its violation is at rounding level, changing x in place."""
    precision, n = gram.precision, len(x.c)
    bounds = gram.column_bounds[dual.row]
    whole = n <= (512 if precision == FLOAT64 else 64)
    capacity = (
        math.isqrt(budget.entries // 3) if precision == FLOAT64 else min(400, 2 * gram.rank + 64)
    )
    first = x.violation()
    for _ in range(1000 + n):
        violation, floor = x.violation(), noise(x, bounds, precision)
        if violation <= 2 * floor or budget.spent:
            return
        free = x.free
        batch = 256 if precision == FLOAT64 else 16
        W = np.arange(n) if whole else np.flatnonzero(free | x.keenest(batch, ~free))
        if len(W) > capacity:
            W = np.flatnonzero(x.keenest(int(capacity) // 2 // len(x.groups), np.True_))
        block = x[W]
        K = gram.block(dual.row[W], dual.row[W])
        target = violation / 10 if violation > first / 200 and not whole else floor
        solve_dense(K, block, bounds[W], target, precision, budget)
        change = 0 * x.c
        change[W] = block.c - x.c[W]
        x.c[W] = block.c
        if not whole:
            x.r[:] -= gram.matvec(dual.coef(change))[dual.row]
        x.r[W] = block.r
        budget.charge(
            precision, gram.work(np.count_nonzero(change)) + len(W) * gram.work(len(W)) // dual.rows
        )
        if not change.any():
            return
