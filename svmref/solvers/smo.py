"""Sequential minimal optimisation on a dense Gram matrix.

The state is c and the gradient r = p − Kc. A step raises cᵢ and lowers cⱼ by the same t, which
keeps Σc. Along that line the dual changes by t·(rᵢ − rⱼ) − ½t²·η, where η is the curvature.

Under a squared loss or a penalised bias, K stands for the dual's whole Hessian K + D.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.dual import middle, spread
from svmref.numerics.arrays import Array
from svmref.numerics.compiled import jit, jit_for_floats

#: Stands in for a curvature of zero, or below, when pairs are compared.
MIN_CURVATURE = 1e-200


@jit
def curvature(Kii: float, Kjj: float, Kij: float) -> float:
    """η = ‖φ(xᵢ) − φ(xⱼ)‖², the dual's curvature along a pair's line."""
    return Kii + Kjj - 2 * Kij


@jit
def step_length(slope: float, eta: float, room: float) -> float:
    """The t in [0, room] that maximises t·slope − ½t²·η, for a positive slope."""
    return min(slope / eta, room) if eta > 0 else room


@jit
def step(K: Array, r: Array, c: Array, lo: Array, hi: Array, i: int, j: int) -> float:
    """Raise cᵢ and lower cⱼ as far as pays and the box allows. Update r, and give the length."""
    K_i, K_j, room_i, room_j = K[i], K[j], hi[i] - c[i], c[j] - lo[j]
    eta = curvature(K_i[i], K_j[j], K_i[j])
    t = step_length(r[i] - r[j], eta, min(room_i, room_j))
    c[i] = hi[i] if t == room_i else c[i] + t
    c[j] = lo[j] if t == room_j else c[j] - t
    for k in range(len(r)):
        r[k] -= t * (K_i[k] - K_j[k])
    return t


@jit
def select_pair(
    K: Array, diagonal: Array, r: Array, c: Array, lo: Array, hi: Array, groups: Array, tol: float
) -> tuple[int, int]:
    """The pair to step on, or (−1, −1) if no pair violates the KKT conditions by more than tol.

    In each group, i has the largest r of the variables that can rise. Its partner j can fall, and
    promises the largest gain (rᵢ − rⱼ)²/η. The group with the best gain is taken.
    """
    best, pair = 0.0, (-1, -1)
    score = np.empty(len(r))
    for g in range(len(groups)):
        for k in range(len(r)):
            r_k, can_rise = r[k], groups[g, k] & (c[k] < hi[k])
            score[k] = r_k if can_rise else -math.inf
        i = argmax(score)
        r_i, K_i, K_ii = score[i], K[i], diagonal[i]
        for k in range(len(r)):
            slope = r_i - r[k]
            gain = slope * slope / max(curvature(K_ii, diagonal[k], K_i[k]), MIN_CURVATURE)
            violates = groups[g, k] & (c[k] > lo[k]) & (slope > tol)
            score[k] = gain if violates else 0.0
        j = argmax(score)
        if score[j] > best:
            best, pair = score[j], (i, j)
    return pair


@jit
def smo(
    K: Array, r: Array, c: Array, lo: Array, hi: Array, groups: Array, tol: float, max_steps: int
) -> int:
    """Step until no pair violates by more than tol. Change c and r in place; count the steps."""
    diagonal = np.empty(len(r))
    for k in range(len(r)):
        diagonal[k] = K[k, k]
    for steps in range(max_steps):
        i, j = select_pair(K, diagonal, r, c, lo, hi, groups, tol)
        if i < 0:
            return steps
        step(K, r, c, lo, hi, i, j)
    return max_steps


@jit
def argmax(values: Array) -> int:
    """The first position of the largest value.

    The compiler vectorises a maximum of integers but not one of floats. So this compares the
    floats' bits, which are in the same order once those of the negative ones are flipped.
    """
    bits = values.view(np.int64)
    largest = -(2**63)
    for k in range(len(bits)):
        largest = max(largest, bits[k] ^ ((bits[k] >> 63) & (2**63 - 1)))
    largest ^= (largest >> 63) & (2**63 - 1)
    first = len(bits)
    for k in range(len(bits)):
        first = min(first, k if bits[k] == largest else len(bits))
    return first


@dataclass(frozen=True, eq=False)
class Point:
    """The state that SMO and the polish change in place: a feasible c, and its gradient r."""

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

    def violation(self) -> tuple[Any, list[Any]]:
        """rᵢ − rⱼ of the maximal violating pair, or 0; and each group's least violating bias."""
        limits = [
            compiled_bias_limits(self.r, self.c, self.lo, self.hi, group) for group in self.groups
        ]
        return max(0, *[a - b for a, b in limits]), [middle(a, b) for a, b in limits]

    def slopes(self) -> tuple[Array, Array]:
        """The dual's slope as each variable rises, and as it falls; −∞ where it has no room to.

        That is ±(r − b), with b the mean r of the group's free variables if it has any.
        """
        free, biases = self.free, []
        for k, group in enumerate(self.groups):
            r = self.r[free & group]
            biases.append(r.sum() / len(r) if len(r) else self.violation()[1][k])
        e = self.r - spread(self.groups, biases)
        return np.where(self.c < self.hi, e, -math.inf), np.where(self.c > self.lo, -e, -math.inf)


@jit_for_floats
def compiled_bias_limits(r: Array, c: Array, lo: Array, hi: Array, group: Array) -> tuple[Any, Any]:
    """`dual.bias_limits` as one loop. The certificate keeps the other, so it needs no compiler."""
    least, greatest = -math.inf, math.inf
    for k in range(len(r)):
        r_k, can_rise, can_fall = r[k], group[k] & (c[k] < hi[k]), group[k] & (c[k] > lo[k])
        least = max(least, r_k if can_rise else -math.inf)
        greatest = min(greatest, r_k if can_fall else math.inf)
    return least, greatest
