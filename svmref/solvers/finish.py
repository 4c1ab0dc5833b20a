"""The active-set finish: Newton's method on the variables that are not held at a bound.

SMO finds out which variables are free, but closes in on their values slowly. Those values solve
a linear system, so one Newton step reaches them, unless a bound is in the way. Then the variable
that hit it is pinned there, and the others go on.

It cannot cycle. Every step raises the dual, pins only accumulate, and a call ends at the maximum
over its variables, so no later call ends with the same variables on the same bounds.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmref.dual import spread
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, Precision
from svmref.numerics.threads import even_slices, for_each
from svmref.solvers.cholesky import PANEL, backward, cholesky, forward
from svmref.solvers.large.cache import square
from svmref.solvers.point import Point

#: Full steps to take with one factor. All but the first mend the error that the ridge causes.
REFINEMENTS = 4


class Newton:
    """Newton directions for the chosen variables that keep each group's sum and honour the pins.

    One variable of each group, its anchor, takes up whatever the others move. That leaves the
    Hessian H = LLᵀ of the others. It may be singular, so a ridge the size of its rounding error
    is added. A direction then becomes very long where the dual is flat, and runs to a bound.

    In the coordinates z = Lᵀd the dual is round, so the Newton step is just its slope there, and
    each pin is a wall for that step to slide along.
    """

    def __init__(
        self, K: Array, chosen: Array, face: Point, precision: Precision, scratch: Array
    ) -> None:
        self.groups, self.precision = face.groups[face.groups.any(axis=1)], precision
        room = np.minimum(face.hi - face.c, face.c - face.lo)
        self.anchors = [int(np.where(group, room, -1).argmax()) for group in self.groups]
        self.anchor_of = spread(self.groups, self.anchors)
        self.still = np.arange(len(chosen)) == self.anchor_of
        self.pins, self.walls = 0, np.empty((8, len(chosen)), K.dtype)
        size = np.abs(K[chosen, chosen]) + np.abs(K[chosen, chosen[self.anchor_of]])
        size = size + size[self.anchor_of]
        ridge = 4 * precision.eps * (size + precision.eps * (size.max() or 1))
        while (
            L := cholesky(self._hessian(K, chosen, ridge, square(scratch, len(chosen))))
        ) is None:
            ridge = ridge * max(16, precision.eps**-0.05) + 1e-300
        self.L = L

    def _hessian(self, K: Array, chosen: Array, ridge: Array, H: Array) -> Array:
        """Kᵢⱼ − Kₐⱼ − (Kᵢₐ − Kₐₐ), with a the anchor of each index, as far as `cholesky` reads."""
        anchor = chosen[self.anchor_of]

        def fill(i: slice) -> None:
            rows, j = K[chosen[i]] - K[anchor[i]], slice(i.stop + PANEL)
            H[i, j] = rows.take(chosen[j], 1) - rows.take(anchor[j], 1)

        threaded = self.precision == FLOAT64 and len(H) > 4 * PANEL
        for_each(fill, even_slices(len(H), 1 + 2**17 // len(K)), threaded)
        H.flat[:: len(H) + 1] += ridge
        return H

    def slopes(self, r: Array) -> Array:
        """The dual's slope when one variable rises and its anchor falls."""
        return np.where(self.still, 0 * r, r - r[self.anchor_of])

    def direction(self, z: Array) -> Array:
        """The step in c for the step z."""
        d = backward(self.L, z)
        d[self.still] = 0
        for anchor, group in zip(self.anchors, self.groups, strict=True):
            d[anchor] = -d[group].sum()
        return d

    def pin(self, j: int) -> None:
        """Hold variable j still from now on."""
        normal = self.precision.lift(np.arange(len(self.still)) == j)
        normal = self.along_walls(forward(self.L, normal))
        if self.pins == len(self.walls):
            self.walls = np.concatenate([self.walls, self.walls])
        self.walls[self.pins] = normal / (normal @ normal) ** 0.5
        self.pins += 1
        self.still[j] = True

    def along_walls(self, z: Array) -> Array:
        """z less its parts across the walls. The second pass removes the first one's rounding."""
        walls = self.walls[: self.pins]
        for _ in range(2 if self.pins else 0):
            z = z - (walls @ z) @ walls
        return z


def finish(
    K: Array,
    x: Point,
    chosen: Array,
    tol: Any,
    precision: Precision,
    most: int,
    scratch: Array | None = None,
) -> int:
    """Maximise the dual over the chosen variables, in at most so many steps.

    Changes x in place, and gives the number of steps. The factor goes in `scratch`, if given.
    """
    steps, newton = 0, None
    scratch = np.empty(K.size, K.dtype) if scratch is None else scratch
    while len(chosen) > 1 and steps < most:
        face = x[chosen]
        if newton is None:
            newton, refinements = Newton(K, chosen, face, precision, scratch), 0
        slopes = newton.slopes(face.r)
        if refinements == REFINEMENTS or np.abs(slopes).max() <= tol / 2:
            break
        taken, anchor = _follow(newton, face, slopes, most - steps)
        steps, refinements = steps + taken, refinements + 1
        _move(K, x, chosen, face.c)
        if anchor is not None:
            loose = ~newton.still
            loose[newton.anchors], loose[anchor] = True, False
            chosen, newton = chosen[loose], None
    return steps


def _move(K: Array, x: Point, chosen: Array, c: Array) -> None:
    """Set the chosen variables to c and update r, a few rows of K at a time."""
    change, x.c[chosen] = c - x.c[chosen], c
    for i in even_slices(len(chosen), 1 + 2**16 // len(K)):
        x.r[:] -= change[i] @ K[chosen[i]]


def _follow(newton: Newton, face: Point, slopes: Array, most: int) -> tuple[int, int | None]:
    """Take one Newton step, bending it at each bound that it meets.

    Gives the number of straight pieces, and any anchor that was stopped, as that ends the factor.
    """
    z = forward(newton.L, slopes)
    for steps in range(1, most + 1):
        z = newton.along_walls(z)
        t, blocker = line_search(face, newton.direction(z))
        if blocker is None or blocker in newton.anchors:
            return steps, blocker
        newton.pin(blocker)
        z = (1 - t) * z
    return most, None


def line_search(x: Point, d: Array) -> tuple[Any, int | None]:
    """Move c to c + t·d for the largest t ≤ 1 in the box. Give t and the variable that set it."""
    target = x.c + d
    outside = ((target < x.lo) | (target > x.hi)).nonzero()[0]
    if not len(outside):
        x.c[:] = target
        return 1, None
    bound = np.where(d > 0, x.hi, x.lo)[outside]
    reach = (bound - x.c[outside]) / d[outside]
    first = reach.argmin()
    x.c[:] = np.minimum(np.maximum(x.c + reach[first] * d, x.lo), x.hi)
    x.c[outside[first]] = bound[first]
    return reach[first], int(outside[first])
