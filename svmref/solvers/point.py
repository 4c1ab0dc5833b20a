"""The state that the solvers work on: a feasible point of the dual, and its gradient."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.arrays import Array
from svmref.dual import bias_limits, middle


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

    def limits(self) -> list[tuple[Any, Any]]:
        """Each group's `bias_limits`."""
        return [bias_limits(self.r, self.c, self.lo, self.hi, group) for group in self.groups]

    def violation(self) -> Any:
        """The largest rᵢ − rⱼ in any group, where cᵢ can rise and cⱼ can fall; or 0."""
        return max(0, *(least - greatest for least, greatest in self.limits()))

    def bias_size(self) -> Any:
        """The largest |b|. The residuals that matter are near b, so they are rounded like it."""
        return max(abs(middle(*limits)) for limits in self.limits())

    def keenest(self, count: int, among: Any) -> Array:
        """In each group, the `count` variables keenest to rise and the `count` keenest to fall."""
        chosen = np.zeros(len(self.c), bool)
        for group in self.groups:
            for can_move, keenness in ((self.c < self.hi, self.r), (self.c > self.lo, -self.r)):
                candidates = np.flatnonzero(among & group & can_move)
                if len(candidates) > count:
                    candidates = candidates[np.argpartition(keenness[candidates], -count)[-count:]]
                chosen[candidates] = True
        return chosen

    def violators(self) -> Array:
        """Which variables belong to some violating pair."""
        found = np.zeros(len(self.c), bool)
        for group, (least, greatest) in zip(self.groups, self.limits(), strict=True):
            rising, falling = (
                (self.c < self.hi) & (self.r > greatest),
                (self.c > self.lo) & (self.r < least),
            )
            found |= group & (rising | falling)
        return found
