"""The plain solver: SMO and the polish in turn on a dense Hessian, down to rounding level.

It solves every small problem whole, and each hard block of a large one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg.blas import dnrm2

from svmref.dual import Dual, spread
from svmref.numerics.arrays import Array, largest
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64, MAX_PRECISE_WORK, Precision
from svmref.solvers.polish import pivots, polish
from svmref.solvers.smo import Point, smo
from svmref.tuning import SMO_STEPS_PER_VARIABLE, VIOLATORS


def solve_small(dual: Dual, gram: Gram, c: Array, budget: Budget) -> tuple[Array, Array]:
    """The optimum from a feasible c, and its g = Kc. It holds the whole Gram matrix."""
    K, rule = gram.matrix(), StoppingRule(error_bounds(dual, gram), gram.precision)
    x = Point(dual.p.copy(), c.copy(), dual.lo, dual.hi, dual.groups)
    maximise(hessian(dual, K), dual.p, x, rule, budget)
    c = cleaned(dual, x, rule)
    return c, K @ dual.coef(c)


def maximise(
    H: Array, p: Array, x: Point, rule: StoppingRule, budget: Budget, scratch: Array | None = None
) -> None:
    """Maximise p·c − ½ cᵀHc from the feasible point x, which is changed in place."""
    violators = VIOLATORS
    for _ in range(100 + 20 * len(p)):
        x.r[:] = p - H @ x.c  # Afresh, since each update adds its rounding error.
        if rule.is_met(x) or budget.spent:
            return
        # SMO is compiled for float64. On a well-conditioned problem it needs no help.
        burst = SMO_STEPS_PER_VARIABLE * (len(p) + 30)
        if rule.precision == FLOAT64 and run_smo(H, x, rule.tolerance, burst, budget):
            continue
        before, chosen = x.c.copy(), free_and_violators(x, violators, rule.tolerance)
        steps = polish(H, x, chosen, rule.tolerance, rule.precision, budget.steps_left, scratch)
        budget.charge_polish(rule.precision, steps, len(chosen), len(p))
        # Several violators can block each other at their bounds. A single pair always moves.
        violators = VIOLATORS if (x.c != before).any() else 1


def run_smo(H: Array, x: Point, tol: float, steps: int, budget: Budget) -> bool:
    """Take at most so many steps of SMO, and say whether the violation came down to tol."""
    steps = min(steps, budget.steps_left)
    # Less its bias r is small, so the many tiny updates to it are not rounded away.
    bias = spread(x.groups, x.violation()[1])
    r = x.r - bias
    taken = smo(H, r, x.c, x.lo, x.hi, x.groups, float(tol), steps)
    np.add(r, bias, out=x.r)
    budget.steps += taken
    return taken < steps


def free_and_violators(x: Point, count: int, tol: Any) -> Array:
    """The free variables, and so many violators on each side in the group that has the worst."""
    free, slopes = x.free, x.slopes()
    group = x.groups[x.groups[:, np.maximum(*slopes).argmax()].argmax()]
    chosen = free.copy()
    for slope in slopes:
        worst = largest(np.where(group & ~free, slope, -math.inf), count)
        chosen[worst[slope[worst] > tol / 4]] = True
    return chosen.nonzero()[0]


class StoppingRule:
    """Stop when the violation is down to the rounding level: the typical error of r.

    Attributes:
        bounds: For each variable, a bound on the entries of its column of the Hessian.
        precision: The arithmetic.
        target: A violation that is good enough, even if it is far above the rounding level.
        level: The rounding level at the last point that was tested.
        violation: The violation there.
        tolerance: The violation to aim for from there.
    """

    def __init__(self, bounds: Array, precision: Precision, target: Any = 0) -> None:
        self.bounds, self.precision, self.target = bounds, precision, target
        self.level = self.tolerance = 0.0
        self.violation = self._least = math.inf
        self._allowance = 1.0

    def is_met(self, x: Point, whole: Array | None = None) -> bool:
        """Test the solver's latest point. If x has only some of the variables, c is `whole`."""
        self.violation, biases = x.violation()
        c, eps = FLOAT64.lift(x.c if whole is None else whole), self.precision.eps
        self.level = 2 * eps * (dnrm2(c * self.bounds) + max(map(abs, biases)) + self.violation)
        # The level is an estimate. It is raised while the violation stays near it and stalls.
        stalled = self._least / 2 < self.violation <= 1000 * self._allowance * self.level
        self._allowance *= 2 if stalled else 1
        self._least = min(self._least, self.violation)
        # The gap is about the violation times the free variables' boxes, so wide ones ask for less.
        widths = FLOAT64.lift((x.hi - x.lo)[x.free]).sum()
        share = min(1, 30 * np.abs(c).sum() / widths + 0.01) if 0 < widths < math.inf else 1
        self.tolerance = max(self.target, share * self._allowance * self.level)
        return self.violation <= max(self.tolerance, stalled * self._allowance * self.level)


@dataclass
class Budget:
    """What one solve may spend, which is why it always ends. It never looks at the clock.

    Attributes:
        max_steps: The most steps of SMO and of the polish, together.
        entries: The most kernel values to hold in memory.
        max_precise_work: The most multiplications beyond float64.
        steps: The steps taken so far.
        precise_work: The multiplications beyond float64 so far.
    """

    max_steps: int
    entries: int
    max_precise_work: int = MAX_PRECISE_WORK
    steps: int = 0
    precise_work: int = 0

    @property
    def steps_left(self) -> int:
        return self.max_steps - self.steps

    @property
    def spent(self) -> bool:
        return self.steps_left <= 0 or self.precise_work > self.max_precise_work

    def charge(self, precision: Precision, multiplications: int) -> None:
        if precision != FLOAT64:
            self.precise_work += multiplications

    def charge_polish(self, precision: Precision, steps: int, f: int, m: int) -> None:
        """A factor for f of the m variables, its triangular solves, and the new gradient."""
        self.steps += min(max(steps, 1), self.steps_left)
        self.charge(precision, f**3 // 6 + (3 * f * f + 2000) * steps + (3 * f + m) * m)


def hessian(dual: Dual, K: Array) -> Array:
    """K + D with a row and a column for each variable, from K with one for each training row."""
    if len(dual.p) == dual.rows and not dual.diagonal.any():
        return K
    if dual.has_origin:
        K = np.pad(K, (0, 1), constant_values=0 * K[0, 0])
    H = K.take(dual.row, axis=1)[dual.row]
    H.flat[:: len(H) + 1] += dual.diagonal
    return H


def error_bounds(dual: Dual, gram: Gram) -> Array:
    """For each variable, a bound on its column of K + D, and on the errors there in units of ε."""
    return dual.at_variables(gram.column_bounds) + FLOAT64.lift(dual.diagonal)


def feasible_start(dual: Dual) -> Array:
    """Zero or, where a group's sum is not zero, as few variables as it takes to reach it."""
    zero = np.minimum(dual.hi, np.maximum(dual.lo, 0 * dual.p))
    if not dual.delta.any():
        return zero
    # Where p ties, both groups fill the same rows, so that constant targets start at their optimum.
    ties = -dual.row * dual.spread(np.sign(FLOAT64.lift(dual.delta)))
    return dual.balanced(zero, preference=np.lexsort([ties, FLOAT64.lift(dual.p)]).argsort())


def cleaned(dual: Dual, x: Point, rule: StoppingRule) -> Array:
    """c with the drift in its sums removed, and on a bound wherever only rounding keeps it off.

    Such a variable would pass for a free one, and so close the interval of the bias.
    """
    size = np.abs(x.c)
    scale = np.where(dual.hi - dual.lo > 1e-8 * size.max(), size.max(), size)
    x.c[:] = dual.snapped(x.c, 16 * rule.precision.eps * scale)
    for j, excess in zip(pivots(x, rule.bounds), dual.imbalance(x.c), strict=True):
        if dual.lo[j] + abs(excess) < x.c[j] < dual.hi[j] - abs(excess):
            x.c[j] -= excess
    return x.c
