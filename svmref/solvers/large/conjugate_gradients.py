"""Projected conjugate gradients, for more free variables than it pays to factorise.

It needs only products with the Hessian. It is a short cut and no more: each step raises the dual,
and where it makes no headway the caller goes on with SMO and the polish.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from svmref.dual import spread
from svmref.numerics.arrays import Array
from svmref.solvers.smo import Point
from svmref.tuning import GAIN_IN_FLOAT32

Product = Callable[[Array], Array]


def projected_cg(
    product: Product, quick: Product, diagonal: Array, x: Point, tol: float, max_products: int
) -> int:
    """Lower the violation towards tol, changing x in place. Give the number of products used.

    Each step solves for the free variables and the violators as if they had no bounds, and
    projects the result into the box. The solves use `quick`, which may be the product in float32.
    """
    used, scale = 0, 1 / np.maximum(diagonal, 1e-3 * np.abs(diagonal).mean() or 1)
    while used + 1 < max_products:
        violation, biases = x.violation()
        if violation <= tol:
            break
        e, moves = x.r - spread(x.groups, biases), x.free | (np.maximum(*x.slopes()) > tol / 4)
        aim = max(tol / 4, violation * GAIN_IN_FLOAT32)
        d, count = _direction(quick, scale * moves, x, e, aim, max_products - used - 1)
        c = _projected(x, x.c + d)
        step, used = c - x.c, used + count + 1
        change = product(step)
        slope, curvature = e @ step, step @ change
        if not slope > 0:
            break
        t = 1 if curvature < 2 * slope else slope / curvature
        x.c[:] = c if t == 1 else np.clip(x.c + t * step, x.lo, x.hi)
        x.r[:] -= t * change
    return used


def _direction(
    product: Product, scale: Array, x: Point, e: Array, tol: float, max_products: int
) -> tuple[Array, int]:
    """Solve Hd = e for a d that keeps each group's sum, and is zero where `scale` is.

    `scale` is the inverse of the diagonal, which preconditions. It is no use to solve well for a
    d that leaves the box.
    """
    weights = x.groups * scale
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    d, direction, previous, rough = np.zeros(len(e)), np.zeros(len(e)), 1.0, 0.0
    moves, masks = 1.0 * (scale > 0), 1.0 * (x.groups & (scale > 0))
    for count in range(max_products):
        e = e * moves - (weights @ e) @ masks
        size = np.abs(e).max()
        rough = rough or size / 10
        if size <= tol or (size <= rough and (((c := x.c + d) < x.lo) | (c > x.hi)).any()):
            return d, count
        norm = e @ (scaled := scale * e)
        direction, previous = scaled + norm / previous * direction, norm
        change = product(direction)
        if not (curvature := direction @ change) > 0:
            return d, count + 1
        d, e = d + norm / curvature * direction, e - norm / curvature * change
    return d, max_products


def _projected(x: Point, c: Array) -> Array:
    """A point of the box near c, with the sums of x.c. If none is found, x.c itself."""
    c = np.clip(c, x.lo, x.hi)
    for group in x.groups:
        while excess := (c - x.c)[group].sum():
            if not (inside := group & (x.lo < c) & (c < x.hi)).any():
                return x.c
            shifted = c - inside * (excess / inside.sum())
            if ((c := np.clip(shifted, x.lo, x.hi)) == shifted).all():
                break
    return c
