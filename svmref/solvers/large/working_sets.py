"""Solve a dual of any size by decomposition: one working set of variables at a time.

Each round takes the free variables and a batch of violators, solves their block roughly, and
updates the gradient of the rest. Variables that lie firmly on a bound are shrunk, that is, left
out from then on. So the last rounds, which solve to rounding level, see little but the free ones.
"""

from __future__ import annotations

import math

import numpy as np

from svmref import tuning
from svmref.dual import Dual
from svmref.numerics.arrays import Array, largest
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.progress import progress
from svmref.solvers.large.blocks import Block
from svmref.solvers.plain import Budget, StoppingRule, error_bounds
from svmref.solvers.smo import Point


class Decomposition:
    """One pass of rounds over x, which is changed in place. A shrunk variable's r goes stale.

    Attributes:
        active: The variables that are not shrunk. Those of the block come first.
        margins: How far inside its KKT condition each variable must lie to be shrunk, in
            violations. An outlier's r moves further, so its margin is wider.
        rough: The violation below which blocks are solved to rounding level.
        has_float32_error: Whether r was updated in float32, which rough rounds can afford.
    """

    def __init__(self, dual: Dual, gram: Gram, x: Point, budget: Budget, margin: float) -> None:
        self.dual, self.gram, self.x, self.budget = dual, gram, x, budget
        entries = budget.entries
        if gram.precision != FLOAT64:
            # A block much larger than the rank of K + D would be wasted work.
            rank = math.inf if dual.diagonal[:-1].any() else gram.rank
            entries = 2 * int(min(tuning.MAX_PRECISE_BLOCK, 2 * rank + 64)) ** 2
        self.block = Block(dual, gram, min(entries, 2 * len(x.c) ** 2))
        self.bounds = error_bounds(dual, gram)
        self.margins = margin * np.maximum(self.bounds / (self.bounds.mean() or 1), 1)
        self.rule = StoppingRule(self.bounds, gram.precision)
        self.active, self.random = np.arange(len(x.c)), np.random.default_rng(0)
        self.rough, self.has_float32_error = tuning.ROUGH * x.violation()[0], False

    def run(self) -> None:
        """Raise the dual until the active variables violate only at rounding level."""
        with progress("solving", "rounds") as tick:
            for _ in range(1000 + len(self.x.c)):
                active = self.x[self.active]
                done = self.rule.is_met(active, self.x.c)
                if self.has_float32_error and (done or self.rule.violation <= self.rough):
                    self._refresh_gradient()
                elif done or self.budget.spent or not self._round(active):
                    return
                tick(f"violation {float(self.rule.violation):.1e}, {len(self.active):,} active")

    def _round(self, active: Point) -> bool:
        """Shrink, choose a working set, and solve for it. Say whether c changed."""
        x, violation, (rise, fall) = self.x, self.rule.violation, active.slopes()
        margins = (tuning.SHRINKING_MARGIN * violation + 2 * self.rough) * self.margins[self.active]
        stays = np.maximum(rise, fall) > -margins
        chosen, has_all = self._working_set(active, rise, fall)
        W, outside = self._enter(self.active[chosen & stays], self.active[stays])
        # It is no use to solve a block well while violators are waiting outside it.
        target = violation / (tuning.GAIN_WITH_ALL if has_all else tuning.GAIN_WITH_SOME)
        if has_all and violation <= self.rough:
            target = self.rule.tolerance / 2
        part = x[W]
        self.block.solve(
            part, StoppingRule(self.bounds[W], self.gram.precision, target), self.budget
        )
        change = part.c - x.c[W]
        x.c[W], x.r[W] = part.c, part.r
        self._update_gradient(outside, W, change, is_rough=violation > self.rough)
        return bool(change.any())

    def _working_set(self, x: Point, rise: Array, fall: Array) -> tuple[Array, bool]:
        """A mask of the free variables and a batch of violators, and whether it has them all.

        The batch is drawn at random: the worst violators are alike, and a block of them would fit
        their noise. When violators run short, some variables that nearly violate join them.
        """
        chosen, sides, entries = x.free, 2 * len(x.groups), self.block.store.size
        free = int(np.count_nonzero(chosen))
        capacity = math.isqrt(entries // 2)  # The other half is for the polish's factor.
        if free > 0.9 * capacity and self.gram.precision == FLOAT64:
            capacity = math.isqrt(entries)
        if capacity >= len(chosen):  # Everything fits, so let it put no cap on the batch.
            capacity = 3 * len(chosen) + sides
        batch = min(self._batch_size(x, free), (capacity - free - sides) // 2)
        if batch < 1:
            return _worst_violators(x, rise, fall, capacity // sides), False
        has_all = True
        for slope in (rise, fall):
            priority = np.where(chosen, -math.inf, slope)
            violators = (priority > 0).nonzero()[0]
            priority[violators] = self.random.random(len(violators))
            count = min(batch, tuning.NEAR_VIOLATORS + 3 * len(violators) // 2)
            chosen[largest(priority, count)] = True
            has_all &= len(violators) <= batch
        return chosen if has_all else chosen | _worst_violators(x, rise, fall, 1), has_all

    def _batch_size(self, x: Point, free: int) -> int:
        if self.gram.precision != FLOAT64:
            return tuning.PRECISE_BATCH
        kernel_rows = self.gram.work(free) / self.gram.work(1)
        return tuning.batch_size(len(x.c), kernel_rows, free / (1 + np.count_nonzero(x.c)))

    def _enter(self, wanted: Array, active: Array) -> tuple[Array, Array]:
        """Bring the wanted variables into the block. Give its members, and the other active."""
        self.block.hold(wanted)
        members, outside = self.block.members, np.zeros(len(self.x.c), bool)
        outside[active], outside[members] = True, False
        self.active = np.concatenate([members, outside.nonzero()[0]])
        return members, self.active[len(members) :]

    def _update_gradient(self, outside: Array, W: Array, change: Array, is_rough: bool) -> None:
        """Carry the block's change over to r outside it, in float32 where that is harmless."""
        gram = self.gram
        if is_rough and len(outside) > max(len(W), tuning.MIN_FLOAT32_ENTRIES // len(W)):
            error = 2.0**-20 * np.linalg.norm(FLOAT64.lift(change) * self.bounds[W])
            gram = gram.in_float32 if error < self.rough else gram
            self.has_float32_error |= gram is not self.gram
        self.x.r[outside] -= self._product(gram, outside, W, change)
        self.budget.charge(gram.precision, gram.work(np.count_nonzero(change)))

    def _refresh_gradient(self) -> None:
        """Recompute r in float64 for the active variables."""
        x, p, W = self.x, self.dual.p, self.block.members
        outside, support = self.active[len(W) :], x.c.nonzero()[0]
        others = np.setdiff1d(support, W, assume_unique=True)
        x.r[W] = p[W] - self.block.H @ x.c[W] - self._product(self.gram, W, others, x.c[others])
        x.r[outside] = (p - self.dual.diagonal * x.c)[outside]
        x.r[outside] -= self._product(self.gram, outside, support, x.c[support])
        self.rule, self.has_float32_error = StoppingRule(self.bounds, FLOAT64), False

    def _product(self, gram: Gram, at: Array, variables: Array, values: Array) -> Array:
        """Kc at some variables, where c has these values. Two that share a row share the work."""
        dual, c = self.dual, np.zeros(len(self.x.c), values.dtype)
        c[variables] = values
        if len(c) == dual.rows:
            return gram.matvec(c, at)
        g, needed = np.zeros(dual.rows + 1, values.dtype), np.zeros(dual.rows + 1, bool)
        needed[dual.row[at]] = True
        rows = needed[:-1].nonzero()[0]
        g[rows] = gram.matvec(dual.coef(c), rows)
        return g[dual.row[at]]


def _worst_violators(x: Point, rise: Array, fall: Array, count: int) -> Array:
    """In each group, so many variables with the steepest slope up, and as many down."""
    chosen = np.zeros(len(x.c), bool)
    for group in x.groups:
        for slope in (rise, fall):
            chosen[largest(np.where(group, slope, -math.inf), count)] = True
    return chosen
