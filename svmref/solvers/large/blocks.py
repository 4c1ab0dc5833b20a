"""The working set's block of the Hessian: kept from round to round, and solved."""

from __future__ import annotations

import math
from functools import partial

import numpy as np
from scipy.linalg.blas import dsymv

from svmref import tuning
from svmref.dual import Dual, spread
from svmref.numerics.arrays import Array, square
from svmref.numerics.compiled import jit_for_floats
from svmref.numerics.gram import Gram
from svmref.numerics.gram.triangle import Triangle
from svmref.numerics.precision import FLOAT64
from svmref.solvers.large.conjugate_gradients import projected_cg
from svmref.solvers.plain import Budget, StoppingRule, maximise, run_polish
from svmref.solvers.smo import Point, smo


class Block:
    """K + D for some variables, at the start of one store that is rearranged in place.

    The system gives the store memory only as far as it is written. Fresh memory can cost more
    than the kernel values that fill it, so nothing is ever copied to a second place.

    Attributes:
        members: The variables of the block, in its order.
        H: The block.
    """

    def __init__(self, dual: Dual, gram: Gram, entries: int) -> None:
        self.dual, self.gram = dual, gram
        self.store: Array = np.empty(entries, gram.precision.dtype)
        self.members, self.H = np.arange(0), square(self.store, 0)

    @property
    def capacity(self) -> int:
        """The most members that leave as much memory again for the polish's factor."""
        return math.isqrt(self.store.size // 2)

    @property
    def capacity_without_polish(self) -> int:
        """The most members that leave room for the float32 triangle of conjugate gradients."""
        return math.isqrt(self.store.size * 4 // 5) - 1

    def hold(self, wanted: Array) -> None:
        """Make the members the wanted variables, and perhaps a few old ones besides."""
        absent = np.zeros(len(self.dual.p), bool)
        absent[wanted] = True
        kept = absent[self.members].nonzero()[0]
        absent[self.members] = False
        fits = 2 * (len(self.members) + np.count_nonzero(absent)) ** 2 <= self.store.size
        if 10 * len(kept) > 9 * len(self.members) and (fits or not absent.any()):
            kept = np.arange(len(self.members))
            if not absent.any():
                return
        self.members = np.concatenate([self.members[kept], absent.nonzero()[0]])
        if self.gram.is_stored:  # Reading a stored matrix again is as quick as moving entries.
            self.members, kept = self.members[self.dual.row[self.members].argsort()], kept[:0]
        old, self.H = self.H, square(self.store, len(self.members))
        _move_to_corner(old, self.H, kept)
        self._complete(len(kept))

    def solve(self, x: Point, rule: StoppingRule, budget: Budget) -> None:
        """Maximise over the members: by cheap steps while those pay, then by the plain solver."""
        if rule.precision == FLOAT64:
            if self._cheap_steps_suffice(x, rule, budget):
                return
            run_polish(self.H, x, tuning.VIOLATORS, rule, budget)
            if rule.is_met(x):
                return
        fresh = StoppingRule(rule.bounds, rule.precision, rule.target)
        maximise(self.H, x.r + self.H @ x.c, x, fresh, budget)

    def _cheap_steps_suffice(self, x: Point, rule: StoppingRule, budget: Budget) -> bool:
        """Run SMO in bursts until it is done, which gives True, or the polish looks cheaper.

        SMO's rate so far tells how many steps are to come. Conjugate gradients take their turn
        for as long as they gain enough.
        """
        m, steps, products, tries_cg = len(self.H), 0, 0, True
        first = None if rule.is_met(x) else rule.violation
        while first and not budget.spent:
            # Duplicate rows can be selected for ever on noise alone, so the tolerance is
            # tightened a thousandfold at a time.
            tol, was_free = max(rule.tolerance, rule.violation / 1000), x.free
            burst = min(tuning.smo_burst(m, steps), budget.steps_left)
            b = spread(x.groups, rule.biases)  # SMO gets r without it, as in the plain solver.
            taken = smo(self.H, r := x.r - b, x.c, x.lo, x.hi, x.groups, float(tol), burst)
            x.r[:], steps, budget.steps = r + b, steps + taken, budget.steps + taken
            if (taken < burst and tol == rule.tolerance) or rule.is_met(x):
                break
            progress = math.log(first / rule.violation) / math.log(first / rule.tolerance)
            to_come = steps * (1 / progress - 1) if progress > 0 else math.inf
            f, changes = int(x.free.sum()), int((x.free != was_free).sum()) + 2
            fits = min(m, f + 2 * tuning.VIOLATORS) ** 2 <= self.store.size - self.H.size
            cost = tuning.costs(m, f, changes, steps, products, to_come)
            if tries_cg and cost.cg < min(cost.smo, cost.polish if fits else math.inf):
                before, most = rule.violation, min(cost.most_products, budget.steps_left)
                used = self._conjugate_gradients(x, rule.tolerance, most)
                budget.steps, products = budget.steps + used, products + used
                if rule.is_met(x):
                    break
                # SMO's rate is to count only what SMO has gained.
                tries_cg = rule.violation < before * tuning.CG_GAIN
                first *= rule.violation / before
            elif fits and cost.polish < cost.smo:
                return False
        return True

    def _conjugate_gradients(self, x: Point, tol: float, max_products: int) -> int:
        """Their time goes on reading the block, so they get a float32 copy if there is room."""
        H, spare = self.H, self.store[self.H.size :].view(np.float32)
        quick = exact = partial(dsymv, 1.0, H.T)
        has_room = spare.size >= Triangle.entries(len(H))
        if has_room and self.gram.loops and 1e-20 < H.diagonal().max() < 1e20:
            copy, whole = Triangle(spare, len(H)), slice(0, len(H))
            copy.write(whole, whole, H)

            def quick(v: Array) -> Array:  # type: ignore[misc]
                size = np.abs(v).max()
                return size * copy.product(v / size)

        return projected_cg(exact, quick, H.diagonal(), x, tol, max_products)

    def _complete(self, known: int) -> None:
        """Fill in the rows and columns of the members that follow the first `known`."""
        H, rows, new = self.H, self.dual.row[self.members], np.arange(known, len(self.H))
        origin = rows == self.dual.rows
        self.gram.complete(H, np.where(origin, 0, rows), known)
        if origin.any():
            D = self.dual.diagonal[-1]
            H[origin], H[:, origin], H[origin, origin] = 0 * D, 0 * D, D
            new = new[~origin[new]]
        H[new, new] += self.dual.diagonal[self.members[new]]


@jit_for_floats
def _move_to_corner(old: Array, new: Array, kept: Array) -> None:
    """Move the kept rows and columns of the old block to the corner of the new one.

    The two share their memory. No row is overwritten before it is read if those that move toward
    the start go first to last, and the others last to first.
    """
    row = np.empty(len(kept), old.dtype)
    for n in range(2 * len(kept)):
        i = n if n < len(kept) else 2 * len(kept) - 1 - n
        if (i * len(new) <= kept[i] * len(old)) == (n < len(kept)):
            for j in range(len(kept)):
                row[j] = old[kept[i], np.uint64(kept[j])]
            for j in range(len(kept)):
                new[i, j] = row[j]
