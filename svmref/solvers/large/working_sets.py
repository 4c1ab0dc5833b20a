"""Solve a dual of any size by decomposition: one working set of variables at a time.

Each round takes the free variables and a batch of violators, solves their block roughly, and
updates the gradient of the rest. Variables that lie firmly on a bound are shrunk, that is, left
out from then on. So the last rounds, which solve to rounding level, see little but the free ones.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref import tuning
from svmref.dual import Dual
from svmref.numerics.arrays import Array, largest
from svmref.numerics.gram import Gram
from svmref.numerics.gram.triangle import Triangle, TriangleGram
from svmref.numerics.precision import FLOAT64
from svmref.progress import progress
from svmref.solvers.large.blocks import Block
from svmref.solvers.large.conjugate_gradients import projected_cg
from svmref.solvers.plain import Budget, StoppingRule, error_bounds
from svmref.solvers.smo import Point


class Decomposition:
    """One pass of rounds over x, which is changed in place. A shrunk variable's r goes stale.

    It follows so many `earlier` passes. Unless x `has_gradient`, its r is made here.

    Attributes:
        active: The variables that are not shrunk.
        thresholds: For each variable, a factor on how far inside its KKT condition it must lie
            to be shrunk. An outlier's r moves further, so its factor is larger.
        rough: The violation below which blocks are solved to rounding level.
        has_float32_error: Whether r was updated in float32, which rough rounds can afford.
        tries_cg: Whether to use conjugate gradients when the free variables outgrow a block.
        may_store: Whether storing the Gram matrix can pay: in the first pass, with a kernel.
    """

    def __init__(
        self, dual: Dual, gram: Gram, x: Point, budget: Budget, earlier: int, has_gradient: bool
    ) -> None:
        self.dual, self.gram, self.x, self.budget = dual, gram, x, budget
        entries = budget.entries
        if gram.precision != FLOAT64:
            # A block much larger than the rank of K + D would be wasted work.
            rank = math.inf if dual.diagonal[:-1].any() else gram.rank
            entries = 2 * int(min(tuning.MAX_PRECISE_BLOCK, 2 * rank + 64)) ** 2
        self.block = Block(dual, gram, min(entries, 2 * len(x.c) ** 2))
        self.bounds = error_bounds(dual, gram)
        relative_bounds = self.bounds / (self.bounds.mean() or 1)
        self.thresholds = tuning.PASS_FACTORS[earlier] * np.maximum(relative_bounds, 1)
        self.rule = StoppingRule(self.bounds, gram.precision)
        self.active, self.random = np.arange(len(x.c)), np.random.default_rng(0)
        self.tries_cg = gram.precision == FLOAT64
        self.may_store = not earlier and gram.precision == FLOAT64 and not gram.kernel.linear
        self.has_float32_error = False
        if not has_gradient:
            self._first_gradient()
        # With no bounds there is no active set for rough rounds to find.
        is_unbounded = (x.hi - x.c).min() == (x.c - x.lo).min() == math.inf
        self.rough = (1 if is_unbounded else tuning.ROUGH) * x.violation()[0]

    def run(self) -> None:
        """Raise the dual until the active variables violate only at rounding level."""
        with progress("solving", "rounds") as tick:
            for _ in range(1000 + len(self.x.c)):
                active = self.x[self.active]
                done = self.rule.is_met(active, self.x.c)
                rho = (self.rule.biases[-1] - self.rule.biases[0]) / 2  # Between two hulls.
                self.budget.has_given_up = abs(rho) + self.rule.violation < self.budget.least_margin
                if self.has_float32_error and (done or self.rule.violation <= self.rough):
                    self._refresh_gradient()
                elif done or self.budget.spent or not self._round(active):
                    return
                tick(f"violation {float(self.rule.violation):.1e}, {len(self.active):,} active")

    def _first_gradient(self) -> None:
        """Where sums must not be zero, the start already has a share ν of the support vectors."""
        coef = self.dual.coef(self.x.c)
        support = np.count_nonzero(coef)
        self._store_gram_if_it_pays(min(tuning.SUPPORT_OVER_NU * support / len(coef), 1))
        is_large = self.may_store and len(coef) * support > tuning.MIN_FLOAT32_ENTRIES
        gram = self.gram.in_float32 if is_large else self.gram
        self.x.r[:] = self.dual.gradient(self.x.c, gram.matvec(coef))
        self.has_float32_error = gram is not self.gram

    def _round(self, active: Point) -> bool:
        """Shrink, choose a working set, and solve for it. Say whether to go on."""
        x, violation, (rise, fall) = self.x, self.rule.violation, active.slopes()
        slopes, free = np.maximum(rise, fall), active.free
        threshold = tuning.SHRINKING * violation + 2 * self.rough
        stays, wanted = slopes > -threshold * self.thresholds[self.active], free | (slopes > 0)
        if self.may_store and len(W := self.block.members):
            # Violators overstate the support vectors to come if the last block took few of its own.
            taken = np.count_nonzero(x.c[W]) / len(W)
            support = np.count_nonzero(wanted | (active.c != 0)) * taken**0.5
            self._store_gram_if_it_pays(support / self.dual.rows)
        if self.tries_cg and self._outgrows_block(free, wanted):
            W, self.active = self.active[wanted], self.active[stays]
            return self._round_without_block(W)
        chosen, has_all = self._working_set(active, rise, fall)
        self.block.hold(self.active[chosen & stays])
        W, outside = self.block.members, _without(self.active[stays], self.block.members, len(x.c))
        self.active = np.concatenate([W, outside])
        part, rule = x[W], StoppingRule(self.bounds[W], self.gram.precision, self._target(has_all))
        self.block.solve(part, rule, self.budget)
        if not has_all and part.free.mean() < tuning.FEW_FREE:  # A poor start inflates violations.
            self.rough = min(self.rough, tuning.ROUGH * violation)
        change = part.c - x.c[W]
        x.c[W], x.r[W] = part.c, part.r
        self._update_gradient(outside, W, change)
        return bool(change.any())

    def _outgrows_block(self, free: Array, wanted: Array) -> bool:
        if self.gram.kernel.linear and self.dual.diagonal[:-1].any():
            return True  # Nearly all support vectors are free, and a product through w is cheap.
        capacity = self.block.capacity_without_polish
        return bool(free.sum() > tuning.CG_SHARE * capacity and wanted.sum() > capacity)

    def _target(self, has_all: bool) -> Any:
        """It is no use to solve a block well while violators are waiting outside it."""
        if has_all and self.rule.violation <= self.rough:
            return self.rule.tolerance / 2
        return self.rule.violation / (tuning.GAIN_WITH_ALL if has_all else tuning.GAIN_WITH_SOME)

    def _round_without_block(self, W: Array) -> bool:
        """Conjugate gradients on more variables than a block holds, with K in float32.

        That solves for a correction, so a few rounds still reach float64's rounding level. If one
        gains less than a digit, the problem is too badly conditioned, and blocks take over.
        """
        x, dual, before = self.x, self.dual, self.rule.violation
        W, self.block = np.sort(W), Block(dual, self.gram, self.block.store.size)
        rows, D = dual.row[W][dual.row[W] < dual.rows], dual.diagonal[W]
        with_K = self.gram.in_float32.restricted(rows, memory=8 * self.block.store.size)
        diagonal, part = dual.at_variables(self.gram.diagonal())[W] + D, x[W]

        def product(v: Array) -> Array:
            return np.pad(with_K(v[: len(rows)]), (0, len(v) - len(rows))) + D * v

        target = max(self._target(has_all=True), before * tuning.GAIN_IN_FLOAT32)
        most = min(tuning.MAX_PRODUCTS, self.budget.steps_left)
        self.budget.steps += projected_cg(product, product, diagonal, part, target, most)
        self.tries_cg = part.violation()[0] < before / 10
        change, x.c[W] = part.c - x.c[W], part.c
        x.r[W] -= D * change
        self._update_gradient(self.active, W, change)
        return True

    def _store_gram_if_it_pays(self, share: float) -> None:
        """If so large a share of the rows will be support vectors, make each kernel value once."""
        gram, n, entries = self.gram, self.dual.rows, self.block.store.size
        left = self.budget.entries - Triangle.entries(n)
        fits = left >= max((min(share, 1) * n) ** 2, self.block.H.size)
        if self.may_store and fits and gram.loops and tuning.storing_pays(gram.entry_cost, share):
            self.gram = self.block.gram = TriangleGram(gram)
            self.may_store = False
            self.block.store = self.block.store[: min(entries, left)]

    def _working_set(self, x: Point, rise: Array, fall: Array) -> tuple[Array, bool]:
        """A mask of the free variables and a batch of violators, and whether it has them all.

        The batch is drawn at random: the worst violators are alike, and a block of them would fit
        their noise. When violators run short, some variables that nearly violate join them.
        """
        chosen, sides, capacity = x.free, 2 * len(x.groups), self.block.capacity
        free = int(np.count_nonzero(chosen))
        if free > tuning.CROWDED * capacity and self.gram.precision == FLOAT64:
            capacity = self.block.capacity_without_polish
        if capacity >= len(chosen):  # Everything fits, so let it put no cap on the batch.
            capacity = 3 * len(chosen) + sides
        batch = min(self._batch_size(x, free), (capacity - free - sides) // 2)
        if batch < max(1, free // 50):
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
        if self.gram.is_stored:
            return self.dual.rows // tuning.STORED_BATCHES
        kernel_rows = self.gram.work(free) / self.gram.work(1)
        return tuning.batch_size(len(x.c), kernel_rows, free / (1 + np.count_nonzero(x.c)))

    def _update_gradient(self, at: Array, W: Array, change: Array) -> None:
        """Carry a change in some variables over to r at others, in float32 if that is harmless."""
        gram, is_rough = self.gram, self.rule.violation > self.rough
        if gram.precision == FLOAT64 and len(at) * len(W) > tuning.MIN_FLOAT32_ENTRIES:
            error = 2.0**-20 * np.linalg.norm(change * self.bounds[W])
            if error < (self.rough if is_rough and len(at) > len(W) else self.rule.tolerance):
                gram = gram.in_float32
                self.has_float32_error |= is_rough and gram is not self.gram
        self.x.r[at] -= self._product(gram, at, W, change)
        self.budget.charge(gram.precision, gram.work(np.count_nonzero(change)))

    def _refresh_gradient(self) -> None:
        """Recompute r in float64 for the active variables."""
        x, p, W = self.x, self.dual.p, self.block.members
        outside, support = _without(self.active, W, len(p)), x.c.nonzero()[0]
        others = _without(support, W, len(p))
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


def _without(variables: Array, others: Array, m: int) -> Array:
    """Those of the variables that are not among the others, of m in all."""
    is_other = np.zeros(m, bool)
    is_other[others] = True
    return variables[~is_other[variables]]


def _worst_violators(x: Point, rise: Array, fall: Array, count: int) -> Array:
    """In each group, so many variables with the steepest slope up, and as many down."""
    chosen = np.zeros(len(x.c), bool)
    for group in x.groups:
        for slope in (rise, fall):
            chosen[largest(np.where(group, slope, -math.inf), count)] = True
    return chosen
