"""The active-set finish: Newton's method on the variables that are not held at a bound.

SMO finds out which variables are free, but closes in on their values slowly. Those values solve
a linear system, so one Newton step reaches them, unless a bound is in the way. Then the variable
that hit it is pinned there, and the step is taken again.

It cannot cycle. Every step raises the dual, pins only accumulate, and a call ends at the maximum
over its variables, so no later call ends with the same variables on the same bounds.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from svmref.arrays import Array
from svmref.precision import Precision
from svmref.solvers.cholesky import backward, cholesky, forward
from svmref.solvers.point import Point

#: Full steps to take with one factor. All but the first mend the error that the ridge causes.
REFINEMENTS = 4


class Newton:
    """Newton directions that keep each group's sum and leave the pinned variables still.

    One variable of each group, its anchor, takes up whatever the others move. That leaves the
    Hessian H of the others. It may be singular, so a ridge the size of its rounding error is
    added. A direction then becomes very long where the dual is flat, and runs to a bound.
    """

    def __init__(self, K: Array, groups: Array, anchors: list[int], precision: Precision) -> None:
        self.groups, self.anchors, self.precision = groups, anchors, precision
        self.anchor_of = np.where(groups[0], anchors[0], anchors[-1])
        self.still = np.zeros(len(K), bool)
        self.still[anchors] = True
        self.pins = 0
        self.walls = np.empty((8, len(K)), K.dtype)
        size = np.abs(K.diagonal()) + np.abs(K[self.anchor_of, np.arange(len(K))])
        size = size + size[self.anchor_of]
        ridge = 4 * precision.eps * (size + precision.eps * (size.max() or 1))
        while (L := cholesky(self._hessian(K, ridge))) is None:
            ridge = ridge * max(16, precision.eps**-0.05)
        self.L = L

    def _hessian(self, K: Array, ridge: Array) -> Array:
        """Kᵢⱼ − Kᵢₐ − Kₐⱼ + Kₐₐ, with a the anchor of each."""
        E = self.groups.astype(K.dtype)
        V = K[self.anchors] - K[np.ix_(self.anchors, self.anchors)] @ E / 2
        H = np.concatenate([V, E]).T @ np.concatenate([E, V])
        np.subtract(K, H, out=H)
        H[self.anchors], H[:, self.anchors] = 0, 0
        H.flat[:: len(H) + 1] += ridge
        return H

    def slopes(self, r: Array) -> Array:
        """The dual's slope when one variable rises and its anchor falls."""
        return np.where(self.still, 0 * r, r - r[self.anchor_of])

    def direction(self, slopes: Array) -> Array:
        """The d that maximises r·d − ½ dᵀKd."""
        d = backward(self.L, self._along_walls(forward(self.L, slopes)))
        d[self.still] = 0
        for anchor, group in zip(self.anchors, self.groups, strict=True):
            d[anchor] = -d[group].sum()
        return d

    def pin(self, j: int) -> None:
        """Hold variable j still. In the coordinates Lᵀd, that is one more wall to move along."""
        normal = self.precision.lift(np.arange(len(self.still)) == j)
        normal = self._along_walls(forward(self.L, normal))
        if self.pins == len(self.walls):
            self.walls = np.concatenate([self.walls, self.walls])
        self.walls[self.pins] = normal / (normal @ normal) ** 0.5
        self.pins += 1
        self.still[j] = True

    def _along_walls(self, z: Array) -> Array:
        """z less its parts across the walls. The second pass removes the first one's rounding."""
        walls = self.walls[: self.pins]
        for _ in range(2 if self.pins else 0):
            z = z - (walls @ z) @ walls
        return z


def finish(K: Array, x: Point, chosen: Array, tol: Any, precision: Precision, most: int) -> int:
    """Maximise the dual over the chosen variables, in at most so many steps.

    Changes x in place, and gives the number of steps.
    """
    steps, before = 0, x.c.copy()
    face = x[chosen]
    while len(chosen) > 1:
        taken, left = _climb(K[np.ix_(chosen, chosen)], face, tol, precision, most - steps)
        steps += taken
        x.c[chosen] = face.c
        face, chosen = face[left], chosen[left]
    moved = np.flatnonzero(x.c != before)
    x.r[:] -= (x.c - before)[moved] @ K[moved]
    return steps


def _climb(K: Array, x: Point, tol: Any, precision: Precision, most: int) -> tuple[int, Array]:
    """Take Newton steps with one factorisation. Give their number and the variables left to do."""
    groups = x.groups[x.groups.any(axis=1)]
    room = np.minimum(x.hi - x.c, x.c - x.lo)
    anchors = [int(np.where(group, room, -1).argmax()) for group in groups]
    newton = Newton(K, groups, anchors, precision)
    loose = np.ones(len(K), bool)
    steps = 0
    while steps < min(most, newton.pins + REFINEMENTS):
        slopes = newton.slopes(x.r)
        if np.abs(slopes).max() <= tol / 2:
            break
        d = newton.direction(slopes)
        if not (slope := slopes @ d) > 0:
            break
        steps += 1
        if (blocker := line_search(K, x, d, slope)) is not None:
            loose[blocker] = False
            if blocker in anchors:
                return steps, np.flatnonzero(loose)
            newton.pin(blocker)
    return steps, np.arange(0)


def line_search(K: Array, x: Point, d: Array, slope: Any) -> int | None:
    """Move to the best point along d in the box, and name the variable that a bound stopped."""
    moving = np.flatnonzero(d)
    bound = np.where(d > 0, x.hi, x.lo)
    room = (bound - x.c)[moving] / d[moving]
    nearest = int(room.argmin())
    Kd = K @ d
    eta = d @ Kd
    t = min(slope / eta if eta > 0 else math.inf, room[nearest])
    x.c[:] = np.minimum(np.maximum(x.c + t * d, x.lo), x.hi)
    x.r[:] -= t * Kd
    if t < room[nearest]:
        return None
    x.c[moving[nearest]] = bound[moving[nearest]]
    return int(moving[nearest])
