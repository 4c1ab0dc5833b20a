"""Solve a dual of any size, one dense block of variables at a time.

Each round takes the free variables and a batch of violators, solves their block roughly, and
updates the gradient of the rest. Variables that are pressed firmly on a bound are set aside, so
the last rounds, which solve to rounding level, see little but the free ones.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref.dual import Dual
from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.progress import progress
from svmref.solvers.budget import Budget
from svmref.solvers.dense import Block, noise, solve_dense
from svmref.solvers.large.cache import BlockCache
from svmref.solvers.large.selection import working_set
from svmref.solvers.point import Point

#: So many variables are solved as one block, in float64 and beyond it.
ONE_BLOCK, ONE_PRECISE_BLOCK = 400, 48
#: The largest block beyond float64, where factorising it takes some seconds.
MAX_PRECISE_BLOCK = 400
#: Rounds are rough until the violation has fallen to this share of the first.
ROUGH = 1 / 200


def ascend(dual: Dual, gram: Gram, x: Point, budget: Budget, caution: float = 1.0) -> None:
    """Raise the dual until the variables not set aside violate only at rounding level.

    Changes x in place, but leaves r out of date for those that were set aside. A larger
    `caution` sets fewer aside, and takes a hopeful view of the rounding level.
    """
    m, precision = len(x.c), gram.precision
    one_block, entries = ONE_BLOCK, max(budget.entries, 2 * 32**2)
    if precision != FLOAT64:
        # A block much larger than the rank of K would be wasted work.
        largest = int(min(MAX_PRECISE_BLOCK, 2 * gram.rank + 64))
        one_block, entries = ONE_PRECISE_BLOCK, 2 * largest**2
    bounds = gram.column_bounds[dual.row] / min(caution, 100)
    if m <= one_block and 2 * m * m <= entries:
        K = gram.block(dual.row, dual.row)
        solve_dense(Block(K, x, bounds, precision, np.empty(K.size, K.dtype)), 0, budget)
        return
    cache = BlockCache(gram, dual.row, min(entries, 2 * m * m))
    rounds = Rounds(dual, cache, x, bounds, budget, caution)
    with progress("solving", "rounds") as tick:
        for _ in range(1000 + m):
            if (violation := rounds.play()) is None:
                return
            tick(f"violation {float(violation):.1e}, {len(rounds.active):,} variables in play")


class Rounds:
    """What one round hands to the next.

    Attributes:
        active: The variables still in play, whose r is kept up to date. The block's come first.
        reach: How many times its usual distance each r may travel. An outlier's goes further.
        rough: The violation below which blocks are solved to rounding level.
        blurred: Whether r carries float32 errors, which rough rounds can afford.
        least: The least violation so far.
        idle: How many rounds near rounding level have gone by since then.
    """

    def __init__(
        self, dual: Dual, cache: BlockCache, x: Point, bounds: Array, budget: Budget, caution: float
    ) -> None:
        self.dual, self.cache, self.gram, self.x = dual, cache, cache.gram, x
        self.bounds, self.budget = bounds, budget
        self.reach = caution * np.maximum(bounds / (bounds.mean() or 1), 1)
        self.random, self.least, self.idle = np.random.default_rng(0), math.inf, 0
        self.active, self.rough, self.blurred = np.arange(len(x.c)), ROUGH * x.state()[0], False

    def play(self) -> Any:
        """Play a round and give the violation that it began with, or None if it is all over."""
        some, precision = self.x[self.active], self.gram.precision
        violation, biases = some.state()
        floor = noise(self.x.c, self.bounds, biases, precision)
        if self.blurred and violation <= max(self.rough, 2 * floor):
            self._sharpen()
            return violation
        if self._at_rounding_level(violation, floor) or self.budget.spent:
            return None
        rise, fall = some.pulls()
        travel = (0.7 * violation + 2 * self.rough) * self.reach[self.active]
        in_play = np.maximum(rise, fall) > -travel
        chosen, whole = working_set(some, rise, fall, self.gram, self.cache.store.size, self.random)
        W, outside = self._enter(self.active[chosen & in_play], self.active[in_play])
        # It is no use to solve a block well while violators are waiting outside it.
        target = violation / (50 if whole else 10)
        if whole and violation <= self.rough:
            target = floor
        block = Block(self.cache.K, self.x[W], self.bounds[W], precision, self.cache.spare)
        solve_dense(block, target, self.budget)
        change = block.x.c - self.x.c[W]
        self.x.c[W], self.x.r[W] = block.x.c, block.x.r
        self._update(outside, W, change, may_blur=violation > self.rough)
        return violation if change.any() else None

    def _at_rounding_level(self, violation: Any, floor: Any) -> bool:
        """The floor is an estimate, so it rises while the rounds hover above it to no avail."""
        if violation < self.least:
            self.least, self.idle = violation, 0
        elif violation <= 10_000 * floor:
            self.idle += 1
        return violation <= floor * 2 ** (1 + self.idle // 2)

    def _enter(self, wanted: Array, in_play: Array) -> tuple[Array, Array]:
        """Bring the wanted variables into the block. Give its variables, and the others in play."""
        self.cache.hold(wanted)
        outside = np.zeros(len(self.x.c), bool)
        outside[in_play], outside[self.cache.members] = True, False
        self.active = np.concatenate([self.cache.members, outside.nonzero()[0]])
        return self.cache.members, self.active[len(self.cache.members) :]

    def _update(self, outside: Array, W: Array, change: Array, may_blur: bool) -> None:
        """Carry the block's change over to r outside it, in float32 where that is harmless."""
        gram = self.gram
        if may_blur and len(outside) > max(len(W), 500_000 // len(W)):
            harmless = 2.0**-20 * np.linalg.norm(FLOAT64.lift(change) * self.bounds[W]) < self.rough
            gram = gram.quick if harmless else gram
            self.blurred |= gram is not self.gram
        self.x.r[outside] -= self._product(gram, outside, W, change)
        self.budget.charge(gram.precision, gram.work(np.count_nonzero(change)))

    def _sharpen(self) -> None:
        """Recompute r in float64 for the variables in play."""
        x, p, W = self.x, self.dual.p, self.cache.members
        outside, support = self.active[len(W) :], x.c.nonzero()[0]
        others = np.setdiff1d(support, W, assume_unique=True)
        x.r[W] = p[W] - self.cache.K @ x.c[W] - self._product(self.gram, W, others, x.c[others])
        x.r[outside] = p[outside] - self._product(self.gram, outside, support, x.c[support])
        self.blurred = False

    def _product(self, gram: Gram, at: Array, variables: Array, values: Array) -> Array:
        """Kc at some variables, where c has these values. Two that share a row share the work."""
        dual, c = self.dual, np.zeros(len(self.x.c), values.dtype)
        c[variables] = values
        if len(c) == dual.rows:
            return gram.matvec(c, at)
        rows, position = np.unique(dual.row[at], return_inverse=True)
        return gram.matvec(dual.coef(c), rows)[position]
