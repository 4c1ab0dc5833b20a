"""The plain solver: SMO and the polish in turn on a dense Hessian, down to rounding level.

It solves every small problem whole, and each hard block of a large one.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref import tuning
from svmref.dual import Dual, spread
from svmref.numerics.arrays import Array, largest
from svmref.numerics.compiled import jit
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64, MAX_PRECISE_WORK, Precision
from svmref.solvers.polish import pivots, polish
from svmref.solvers.smo import Point, smo

#: The smallest cache: a block of 32 variables and its factor.
LEAST_ENTRIES = 2 * 32**2


def solve_small(dual: Dual, gram: Gram, c: Array, budget: Budget) -> tuple[Array, Array]:
    """The optimum from a feasible c, and its g = Kc. It holds the whole Gram matrix."""
    K, rule = gram.matrix(), StoppingRule(error_bounds(dual, gram), gram.precision)
    x = Point(dual.p.copy(), c.copy(), dual.lo, dual.hi, dual.groups)
    maximise(hessian(dual, K), dual.p, x, rule, budget)
    c = cleaned(dual, x, rule)
    return c, K @ dual.coef(c)


def maximise(H: Array, p: Array, x: Point, rule: StoppingRule, budget: Budget) -> None:
    """Maximise p·c − ½ cᵀHc from the feasible point x, which is changed in place."""
    for _ in range(100 + 20 * len(p)):
        x.r[:] = p - H @ x.c  # Afresh, since each update adds its rounding error.
        if rule.is_met(x) or budget.spent:
            return
        x.r[:] -= spread(x.groups, rule.biases)  # Small numbers do not round tiny updates away.
        # SMO is compiled for float64. On a well-conditioned problem it needs no help.
        if rule.precision == FLOAT64:
            burst = min(tuning.smo_steps_before_polish(len(p)), budget.steps_left)
            taken = smo(H, x.r, x.c, x.lo, x.hi, x.groups, float(rule.tolerance), burst)
            budget.steps += taken
            if taken < burst:
                continue
        # Several violators can block each other at their bounds. A single pair always moves.
        if not run_polish(H, x, tuning.VIOLATORS, rule, budget):
            run_polish(H, x, 1, rule, budget)
    x.r[:] = p - H @ x.c


def run_polish(H: Array, x: Point, violators: int, rule: StoppingRule, budget: Budget) -> bool:
    """Polish the free variables and so many violators on each side. Say whether c changed.

    The violators are the worst ones, in the group that has the worst of all.
    """
    free, slopes, before = x.free, x.slopes(), x.c.copy()
    group, chosen = x.groups[x.groups[:, np.maximum(*slopes).argmax()].argmax()], free.copy()
    for slope in slopes:
        worst = largest(np.where(group & ~free, slope, -math.inf), violators)
        chosen[worst[slope[worst] > rule.tolerance / 4]] = True
    steps = polish(H, x, chosen.nonzero()[0], rule.tolerance, rule.precision, budget.steps_left)
    budget.charge_polish(rule.precision, steps, int(chosen.sum()), len(H))
    return bool((x.c != before).any())


class StoppingRule:
    """Stop when the violation is down to the rounding level: the typical error of r.

    Attributes:
        bounds: For each variable, a bound on the entries of its column of the Hessian.
        precision: The arithmetic.
        target: A violation that is good enough, even if it is far above the rounding level.
        level: The rounding level at the last point that was tested.
        violation: The violation there.
        biases: Each group's bias there.
        tolerance: The violation to aim for from there.
    """

    def __init__(self, bounds: Array, precision: Precision, target: Any = 0) -> None:
        self.bounds, self.precision, self.target = bounds, precision, target
        self.level = self.tolerance = 0.0
        self.violation = self._least = math.inf
        self.biases: list[Any] = []
        self._allowance = 1.0

    def is_met(self, x: Point, whole: Array | None = None) -> bool:
        """Test the solver's latest point, and update the attributes from it.

        If x has only some of the variables, `whole` is the c of them all.
        """
        self.violation, self.biases = x.violation()
        c = FLOAT64.lift(x.c if whole is None else whole)
        offset = float(max(map(abs, self.biases)) + self.violation)
        self.level = rounding_level(c, self.bounds, offset, self.precision.eps)
        # The level is an estimate. It is raised while the violation stays near it and stalls.
        is_near = self.violation <= tuning.NEAR_ROUNDING * self._allowance * self.level
        stalled = is_near and self.violation > self._least / 2
        self._allowance *= 2 if stalled else 1
        self._least, level = min(self._least, self.violation), self._allowance * self.level
        if self.target >= level:
            self.tolerance = self.target
        else:
            # The gap is about the violation times the free variables' boxes: wide ones need less.
            widths = float((x.hi - x.lo)[x.free].sum())
            share = tuning.share_of_level(np.abs(c).sum() / widths) if 0 < widths < math.inf else 1
            self.tolerance = max(self.target, share * level)
        return self.violation <= max(self.tolerance, level if stalled else 0)


@jit
def rounding_level(c: Array, bounds: Array, offset: float, eps: float) -> float:
    """The typical error of Kc + offset. Those of its terms add like random ones, to ε‖c·bounds‖."""
    top, squares = 1e-300, 0.0
    for k in range(len(c)):
        top = max(top, abs(c[k]) * bounds[k])
    for k in range(len(c)):
        term = c[k] * bounds[k] * (1 / top)  # Unscaled, the squares could overflow.
        squares += term * term
    return 2 * eps * (top * math.sqrt(squares) + offset)


@dataclass
class Budget:
    """What one solve may spend, which is why it always ends. It never looks at the clock.

    Attributes:
        max_steps: The most steps of SMO and of the polish, together.
        entries: The most kernel values to hold in memory.
        max_precise_work: The most multiplications beyond float64.
        least_margin: A distance between two hulls below which the search is given up.
        has_given_up: Whether it was.
        steps: The steps taken so far.
        precise_work: The multiplications beyond float64 so far.
    """

    max_steps: int
    entries: int
    max_precise_work: int = MAX_PRECISE_WORK
    least_margin: float = 0.0
    has_given_up: bool = False
    steps: int = 0
    precise_work: int = 0

    @classmethod
    def of(cls, rows: int, max_steps: int | None, cache_size: float) -> Budget:
        """The budget that `solve`'s arguments give a problem with so many rows."""
        max_steps = 10_000_000 + 2_000 * rows if max_steps is None else max_steps
        return cls(max_steps, max(int(cache_size * 2**17), LEAST_ENTRIES))

    @property
    def steps_left(self) -> int:
        return self.max_steps - self.steps

    @property
    def spent(self) -> bool:
        too_precise = self.precise_work > self.max_precise_work
        return self.steps_left <= 0 or too_precise or self.has_given_up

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


def has_diverged(dual: Dual, c: Array) -> bool:
    """Whether c has run off, as unbounded variables can when rounding makes K indefinite.

    The dual starts at zero and rises, so any real progress has ½ cᵀDc ≤ p·c.
    """
    return not (dual.diagonal * c) @ c <= 4 * np.abs(dual.p) @ np.abs(c) < math.inf


def cleaned(dual: Dual, x: Point, rule: StoppingRule) -> Array:
    """c with the drift in its sums removed, and on a bound wherever only rounding keeps it off.

    Such a variable would pass for a free one, and so close the interval of the bias.
    """
    if has_diverged(dual, x.c):
        x.c[:] = feasible_start(dual)
    size = np.abs(x.c)
    # Rounding is relative to the largest coefficient, save in a box that is tiny beside it.
    scale = np.where(dual.hi - dual.lo > 1e-8 * size.max(), size.max(), size)
    slack = 16 * rule.precision.eps * scale
    x.c[:] = dual.snapped(x.c, slack)
    for j, excess in zip(pivots(x, rule.bounds), dual.imbalance(x.c), strict=True):
        if dual.lo[j] < x.c[j] < dual.hi[j]:
            x.c[j] -= excess
    x.c[:] = dual.snapped(x.c, slack)  # The drift may have been all that kept a pivot free.
    return x.c
