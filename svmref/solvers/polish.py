"""The active-set polish: Newton's method on the variables that are not held at a bound.

SMO finds out which variables are free, but closes in on their values slowly. Those values solve
a linear system, so one Newton step reaches them, unless a bound is in the way. Then the variable
that meets it is fixed there, and the others go on.

It cannot cycle. Every step raises the dual, fixed variables stay fixed, and a call ends at the
maximum over its variables, so no later call ends with the same variables on the same bounds.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.linalg import blas, lapack

from svmref.dual import spread
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, Precision
from svmref.numerics.threads import even_slices, for_each
from svmref.solvers.smo import Point
from svmref.tuning import PANEL, REFINEMENTS, SMALL_FACTOR, STRIP_ENTRIES


def polish(
    K: Array,
    x: Point,
    chosen: Array,
    tol: Any,
    precision: Precision,
    max_steps: int,
) -> int:
    """Maximise the dual over the chosen variables, until their residuals agree to within tol.

    Changes x in place, and gives the number of linear solves.
    """
    steps, newton = 0, None
    while len(chosen) > 1 and steps < max_steps:
        face = x[chosen]
        if newton is None:
            newton, refinements = Newton(K, chosen, face, precision), 0
        gradient = newton.reduced_gradient(face.r)
        if refinements == REFINEMENTS or np.abs(gradient).max() <= tol / 2:
            break
        taken, blocked_pivot = _step_to_bounds(newton, face, gradient, max_steps - steps)
        steps, refinements = steps + taken, refinements + 1
        _move(K, x, chosen, face.c)
        if blocked_pivot is not None:  # The factor depends on the pivots, so it is made anew.
            chosen, newton = chosen[newton.unfixed(but=blocked_pivot)], None
    return steps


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


def pivots(x: Point, diagonal: Array) -> list[int]:
    """In each group, the variable to balance its sum with: far from its bounds, of small Kᵢᵢ."""
    room = FLOAT64.lift(np.minimum(np.minimum(x.hi - x.c, x.c - x.lo), np.abs(x.c).max() or 1))
    size = np.abs(FLOAT64.lift(diagonal))
    merit = room / (1 + size / (size.sum() / len(size) or 1))
    return [int(np.where(group, merit, -1).argmax()) for group in x.groups if group.any()]


class Newton:
    """Newton directions for the chosen variables that keep each group's sum.

    One variable of each group, its pivot, is eliminated: it takes up whatever the others move.
    That leaves the reduced Hessian H = LLᵀ. It may be singular, so a ridge the size of its
    rounding error is added. A direction is then very long where the dual is flat, and runs to
    a bound.

    In the coordinates z = Lᵀd the Hessian is the identity, so the Newton step is the gradient.
    Fixing a variable is a linear constraint on z, which we project out; no new factor is needed.
    """

    def __init__(self, K: Array, chosen: Array, face: Point, precision: Precision) -> None:
        f, diagonal = len(chosen), K[chosen, chosen]
        self.groups, self.precision = face.groups[face.groups.any(axis=1)], precision
        self.pivots = pivots(face, diagonal)
        self.pivot_of = spread(self.groups, self.pivots)
        self.fixed = np.arange(f) == self.pivot_of
        self.constraints, self.normals = 0, np.empty((8, f), K.dtype)
        size = np.abs(diagonal) + np.abs(K[chosen, chosen[self.pivot_of]])
        size = size + size[self.pivot_of]
        ridge = 4 * precision.eps * (size + precision.eps * (size.max() or 1))
        H = np.empty((f, f), K.dtype)
        while (L := cholesky(self._reduced_hessian(K, chosen, ridge, H))) is None:
            ridge = ridge * max(16, precision.eps**-0.05) + 1e-300
        self.L = L

    def _reduced_hessian(self, K: Array, chosen: Array, ridge: Array, H: Array) -> Array:
        """Kᵢⱼ − Kₐⱼ − (Kᵢₐ − Kₐₐ), with a the pivot of each index, as far as `cholesky` reads."""
        pivot = chosen[self.pivot_of]

        def fill(i: slice) -> None:
            rows, j = K[chosen[i]] - K[pivot[i]], slice(i.stop + PANEL)
            H[i, j] = rows.take(chosen[j], 1) - rows.take(pivot[j], 1)

        threaded = self.precision == FLOAT64 and len(H) > SMALL_FACTOR
        for_each(fill, even_slices(len(H), 1 + STRIP_ENTRIES // len(K)), threaded)
        H.flat[:: len(H) + 1] += ridge
        return H

    def reduced_gradient(self, r: Array) -> Array:
        """The dual's slope when one variable rises and its pivot falls."""
        return np.where(self.fixed, 0 * r, r - r[self.pivot_of])

    def direction(self, z: Array) -> Array:
        """The step in c for the step z."""
        d = backward(self.L, z)
        d[self.fixed] = 0
        for pivot, group in zip(self.pivots, self.groups, strict=True):
            d[pivot] = -d[group].sum()
        return d

    def fix(self, j: int) -> None:
        """Hold variable j still from now on."""
        unit = self.precision.lift(np.arange(len(self.fixed)) == j)
        normal = self.projected(forward(self.L, unit))
        if self.constraints == len(self.normals):
            self.normals = np.concatenate([self.normals, self.normals])
        self.normals[self.constraints] = normal / (normal @ normal) ** 0.5
        self.constraints += 1
        self.fixed[j] = True

    def unfixed(self, but: int) -> Array:
        """A mask of the variables that have met no bound, leaving out one more."""
        mask = ~self.fixed
        mask[self.pivots], mask[but] = True, False
        return mask

    def projected(self, z: Array) -> Array:
        """z less its parts along the constraints' normals. A second pass removes the rounding."""
        normals = self.normals[: self.constraints]
        for _ in range(2 if self.constraints else 0):
            z = z - (normals @ z) @ normals
        return z


def _step_to_bounds(
    newton: Newton, face: Point, gradient: Array, max_steps: int
) -> tuple[int, int | None]:
    """Take one Newton step, fixing each variable that meets a bound on the way.

    Gives the number of straight pieces, and the pivot that met a bound, if one did.
    """
    z = forward(newton.L, gradient)
    for steps in range(1, max_steps + 1):
        z = newton.projected(z)
        t, blocked = line_search(face, newton.direction(z))
        if blocked is None or blocked in newton.pivots:
            return steps, blocked
        newton.fix(blocked)
        z = (1 - t) * z
    return max_steps, None


def _move(K: Array, x: Point, chosen: Array, c: Array) -> None:
    """Set the chosen variables to c and update r, a few rows of K at a time."""
    change, x.c[chosen] = c - x.c[chosen], c
    for i in even_slices(len(chosen), 1 + STRIP_ENTRIES // len(K)):
        x.r[:] -= change[i] @ K[chosen[i]]


def cholesky(H: Array) -> Array | None:
    """L with LLᵀ = H, in the lower triangle of H's own memory; None if H is not definite.

    A large H is done a panel of columns at a time, so that threads share the products and
    Ctrl-C is heard. Nothing more than a panel's width above the diagonal is read.
    """
    width = 1 if H.dtype == object else PANEL if len(H) > SMALL_FACTOR else len(H)
    for j in even_slices(len(H), width):
        _subtract_earlier_columns(H, j)
        if not _factor_panel(H[j.start :, j]):
            return None
    return H


def forward(L: Array, v: Array) -> Array:
    """L⁻¹v."""
    if L.dtype != object:
        return blas.dtrsv(L.T, v, trans=True)
    x = v.copy()
    for j in range(int(np.argmax(v != 0)), len(x)):
        x[j] = (x[j] - L[j, :j] @ x[:j]) / L[j, j]
    return x


def backward(L: Array, v: Array) -> Array:
    """L⁻ᵀv."""
    if L.dtype != object:
        return blas.dtrsv(L.T, v)
    return forward(L.T[::-1, ::-1], v[::-1])[::-1]


def _subtract_earlier_columns(H: Array, j: slice) -> None:
    panel, done = H[j.start :, j], H[j.start :, : j.start]

    def subtract(i: slice) -> None:
        panel[i] -= done[i] @ H[j, : j.start].T

    if j.start:
        for_each(subtract, even_slices(len(panel), len(H) if H.dtype == object else 2 * PANEL))


def _factor_panel(panel: Array) -> bool:
    if panel.dtype == object:
        if definite := panel[0, 0] > 0:
            panel /= panel[0, 0] ** 0.5
        return definite
    top, rest = panel[: panel.shape[1]], panel[panel.shape[1] :]
    U, failed = lapack.dpotrf(top.T, clean=False, overwrite_a=True)
    top[:] = U.T
    if len(rest) and not failed:
        rest[:] = blas.dtrsm(1.0, U, rest.T, trans_a=True).T
    return not failed
