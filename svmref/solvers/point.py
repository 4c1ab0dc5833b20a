"""The state that the solvers work on: a feasible point of the dual, and its gradient."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.dual import bias_limits, middle, spread
from svmref.numerics.arrays import Array


@dataclass(frozen=True, eq=False)
class Point:
    """Variables c in their box, with the gradient r = p − Kc. Solvers change c and r in place."""

    r: Array
    c: Array
    lo: Array
    hi: Array
    groups: Array

    def __getitem__(self, some: Array) -> Point:
        """A copy of some of the variables."""
        groups = self.groups.take(some, axis=1)
        return Point(self.r[some], self.c[some], self.lo[some], self.hi[some], groups)

    @property
    def free(self) -> Array:
        """Which variables lie strictly inside their box."""
        return (self.lo < self.c) & (self.c < self.hi)

    def state(self) -> tuple[Any, list[Any]]:
        """The violation, and the bias of each group that violates least.

        The violation is the largest rᵢ − rⱼ in any group where cᵢ can rise and cⱼ can fall, or 0.
        """
        limits = [self._limits(group) for group in self.groups]
        return max(0, *(a - b for a, b in limits)), [middle(a, b) for a, b in limits]

    def pulls(self) -> tuple[Array, Array]:
        """How much each variable wants to rise, and to fall; −∞ where it has no room to.

        That is r − b, with b the mean r of the group's free variables if it has any.
        """
        free, biases = self.free, []
        for group in self.groups:
            r = self.r[free & group]
            limits = (r.sum() / len(r),) * 2 if len(r) else self._limits(group)
            biases.append(middle(*limits))
        r = self.r - spread(self.groups, biases)
        return np.where(self.c < self.hi, r, -math.inf), np.where(self.c > self.lo, -r, -math.inf)

    def _limits(self, group: Array) -> tuple[Any, Any]:
        return bias_limits(self.r, self.c, self.lo, self.hi, group)


def largest(values: Array, count: int) -> Array:
    """The positions of so many of the largest values, leaving out any that are −∞."""
    finite = (values > -math.inf).nonzero()[0]
    return finite if count >= len(finite) else finite[values[finite].argpartition(-count)[-count:]]
