"""The working set's block of the Hessian: kept from round to round, and solved."""

from __future__ import annotations

import math

import numpy as np

from svmref import tuning
from svmref.dual import Dual
from svmref.numerics.arrays import Array, square
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.solvers.plain import Budget, StoppingRule, maximise, run_smo
from svmref.solvers.smo import Point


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
    def spare(self) -> Array:
        """The part of the store that the block leaves unused."""
        return self.store[self.H.size :]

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
        old, self.H = self.H, square(self.store, len(self.members))
        self._move(old, kept)
        self._complete(len(kept))

    def solve(self, x: Point, rule: StoppingRule, budget: Budget) -> None:
        """Maximise over the members, by SMO while that pays and then by the plain solver."""
        if rule.precision != FLOAT64 or not self._smo_suffices(x, rule, budget):
            fresh = StoppingRule(rule.bounds, rule.precision, rule.target)
            maximise(self.H, x.r + self.H @ x.c, x, fresh, budget, self.spare)

    def _smo_suffices(self, x: Point, rule: StoppingRule, budget: Budget) -> bool:
        """Run SMO in bursts until it is done, which gives True, or the polish looks cheaper."""
        m, start = len(self.H), budget.steps
        if rule.is_met(x):
            return True
        first = rule.violation
        while not budget.spent:
            # Duplicate rows can be selected for ever on noise alone, so the tolerance is
            # tightened a thousandfold at a time.
            tol, was_free = max(rule.tolerance, rule.violation / 1000), x.free
            converged = run_smo(self.H, x, tol, tuning.smo_burst(m, budget.steps - start), budget)
            if (converged and tol == rule.tolerance) or rule.is_met(x):
                break
            spent = (budget.steps - start) * tuning.smo_step_cost(m)
            done, to_do = (
                math.log(first / rule.violation),
                math.log(rule.violation / rule.tolerance),
            )
            remaining = spent * to_do / done if done > 0 else math.inf
            if not converged and self._polish_is_cheaper(x.free, was_free, spent, remaining):
                return False
        return True

    def _polish_is_cheaper(self, free: Array, was_free: Array, spent: int, to_come: float) -> bool:
        """Weigh a polish against what SMO has spent, and has yet to spend at its rate so far.

        As many variables are expected to meet a bound as met or left one in the last burst. While
        those would cost more than SMO has so far, more SMO is the cheaper way to settle them.
        """
        f = int(free.sum())
        bounds_cost = (int((free != was_free).sum()) + 2) * tuning.bound_cost(f)
        fits = min(len(free), f + 2 * tuning.VIOLATORS) ** 2 <= len(self.spare)
        return fits and tuning.factor_cost(f) + bounds_cost < 2 * to_come and bounds_cost < spent

    def _move(self, old: Array, kept: Array) -> None:
        """Move the kept rows and columns of the old block to the corner of the new one."""
        if len(old) <= 400:
            self.H[: len(kept), : len(kept)] = old[kept].take(kept, axis=1)
            return
        # No row is overwritten before it is read if those that move toward the start go first
        # to last, and the others last to first.
        rows, all_kept = np.arange(len(kept)), len(kept) == len(old)
        toward_start = rows * len(self.H) <= kept * len(old)
        for i in np.concatenate([rows[toward_start], rows[~toward_start][::-1]]).tolist():
            self.H[i, : len(kept)] = old[i] if all_kept else old[kept[i]].take(kept, mode="clip")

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
