"""The one dual that every machine reduces to, in signed coefficients.

    maximise  p·c − ½ cᵀ(K + D)c    subject to  lo ≤ c ≤ hi  and  Σc = Δ within each group

D is diagonal. It is zero for LIBSVM's five machines, and 1/(2Cv) under a squared loss, where v is
the row's weight. A penalty ½βb² on the bias is one more observation, "f(origin) = 0": a last,
unbounded variable with p = 0, D = 1/β and a zero row of K.
"""

from __future__ import annotations

import math
from bisect import bisect_left
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, total

#: A sum or a bound that is missed by this many ε, relative to its size, is missed by rounding.
ULPS = 64


@dataclass(frozen=True, eq=False)
class Dual:
    """The dual's data. Its variables are one to a row (two in regression), then any origin's.

    Attributes:
        p: The linear term.
        lo: Each variable's lower bound.
        hi: Each variable's upper bound.
        groups: One mask of variables for each equality constraint. They partition the variables.
        delta: The sum Δ that each group must have.
        row: The training row of each variable. The origin's is `rows`, one past the last.
        rows: How many training rows there are.
        diagonal: D, one entry for each variable.
    """

    p: Array
    lo: Array
    hi: Array
    groups: Array
    delta: Array
    row: Array
    rows: int
    diagonal: Array

    @property
    def has_origin(self) -> bool:
        """Whether the last variable is the origin's, so that the bias is penalised or absent."""
        return bool(self.row[-1] == self.rows)

    def with_origin(self, beta: Any) -> Dual:
        """The dual of the same primal plus ½βb². It must have one group."""
        zero = 0 * self.p[0]
        return replace(
            self,
            p=np.append(self.p, zero),
            lo=np.append(self.lo, -math.inf),
            hi=np.append(self.hi, math.inf),
            groups=np.ones((1, len(self.p) + 1), bool),
            row=np.append(self.row, self.rows),
            diagonal=np.append(self.diagonal, zero if beta == math.inf else 1 / beta),
        )

    def coef(self, c: Array) -> Array:
        """One coefficient for each training row: the sum of its variables."""
        c = c[:-1] if self.has_origin else c
        return c if len(c) == self.rows else c[: self.rows] + c[self.rows :]

    def at_variables(self, g: Array) -> Array:
        """g = Kc at each variable, given it at the training rows. At the origin it is zero."""
        return (np.append(g, 0 * g[:1]) if self.has_origin else g)[self.row]

    def gradient(self, c: Array, g: Array) -> Array:
        """The dual's gradient p − Kc − Dc, given g = Kc at the training rows."""
        return self.p - self.at_variables(g) - self.diagonal * c

    def spread(self, per_group: Any) -> Array:
        """One value for each variable, from one for each group."""
        return spread(self.groups, per_group)

    def residuals(self, g: Array, biases: Any) -> Array:
        """e = p − g − b, given g = Kc at the training rows and each group's bias."""
        return self.p - self.spread(biases) - self.at_variables(g)

    def imbalance(self, c: Array) -> list[Any]:
        """Σc − Δ for each group."""
        return [total(c[group]) - d for group, d in zip(self.groups, self.delta, strict=True)]

    def snapped(self, c: Array, slack: Any) -> Array:
        """c with whatever lies outside the box, or within `slack` of a bound, on that bound."""
        to_fall, to_rise = c - self.lo, self.hi - c
        nearest = np.where(to_fall <= to_rise, self.lo, self.hi)
        return np.where(np.minimum(to_fall, to_rise) <= slack, nearest, c)

    def balanced(self, c: Array, preference: Array, slack: Any = 0) -> Array:
        """c, which is in its box, moved so that each group has its sum to within `slack`.

        Variables of high preference are the first to rise, and the last to fall.
        """
        c = c.copy()
        for group, excess in zip(self.groups, self.imbalance(c), strict=True):
            if abs(excess) > slack:
                order = np.flatnonzero(group)[np.argsort(preference[group], kind="stable")]
                order, bound = (order, self.lo) if excess > 0 else (order[::-1], self.hi)
                room = np.abs(bound[order] - c[order])
                moved = pour(abs(excess), room)
                step = -moved if excess > 0 else moved
                c[order] = np.where(moved == room, bound[order], c[order] + step)
        return c

    def settled(self, c: Array, willingness: Any = 1, slack: Any = 0) -> Array:
        """c `balanced` by its free variables as far as they can, the most willing first."""
        free = (self.lo < c) & (c < self.hi)
        way = self.spread([-1 if excess > 0 else 1 for excess in self.imbalance(c)])
        return self.balanced(c, way * free * willingness, slack)


def spread(groups: Array, per_group: Any) -> Array:
    """One value for each variable, from one for each of at most two groups."""
    return np.where(groups[0], per_group[0], per_group[-1])


def best_multipliers(e: Array, lo: Array, hi: Array, D: Array) -> Array:
    """ĉ, which maximises ĉe − ½Dĉ² over the box. That maximum is the loss at the residual e.

    It is e/D clipped to the box or, where D = 0, the bound that e points to.
    """
    bound = np.where(e > 0, hi, lo)
    if not D.any():
        return bound
    return np.minimum(np.maximum(np.divide(e, D, out=bound, where=D > 0), lo), hi)


def pour(amount: Any, room: Array) -> Array:
    """Fill the rooms in order until the amount is used up, and give what each one took."""
    room = np.minimum(room, amount)
    before = np.concatenate([room[:1] * 0, np.cumsum(room[:-1])])
    return np.minimum(room, np.maximum(amount - before, 0))


def bias_limits(r: Array, c: Array, lo: Array, hi: Array, group: Any) -> tuple[Any, Any]:
    """The least and the greatest bias that a group's KKT conditions allow, for the gradient r.

    A variable that can rise needs r ≤ b, and one that can fall needs r ≥ b. The limits cross
    when c is not optimal, and the amount by which they cross is the violation.
    """
    least = np.where(group & (c < hi), r, -math.inf).max(axis=0)
    greatest = np.where(group & (c > lo), r, math.inf).min(axis=0)
    return least, greatest


def middle(least: Any, greatest: Any) -> Any:
    """The middle of an interval, or the finite end of a half-line."""
    if abs(least) == math.inf:
        return 0.0 if abs(greatest) == math.inf else greatest
    return least if abs(greatest) == math.inf else (least + greatest) / 2


def group_limits(dual: Dual, c: Array, g: Array) -> list[tuple[Any, Any]]:
    """Each group's interval of biases by the KKT conditions."""
    r = dual.gradient(c, g)
    return [_allowed_biases(dual, c, r, group) for group in dual.groups]


def _allowed_biases(dual: Dual, c: Array, r: Array, some: Array) -> tuple[Any, Any]:
    """Limits that cross meet at the mean r of the free variables, or else halfway."""
    least, greatest = bias_limits(r, c, dual.lo, dual.hi, some)
    if least <= greatest:
        return least, greatest
    b = middle(least, greatest)
    free = r[some & (dual.lo < c) & (c < dual.hi)]
    b += (free - b).sum() / max(len(free), 1)
    return b, b


def bias_interval(dual: Dual, c: Array, g: Array) -> tuple[Any, Any]:
    """Every bias that is optimal with c. One free variable closes the interval to a point."""
    if not dual.has_origin:
        return centres(group_limits(dual, c, g))
    # The origin gives b = Σcoef / β. A small β magnifies that sum's rounding, so the rows decide.
    r = dual.gradient(c, g)
    b = r[-1]
    if dual.diagonal[-1] >= 1:
        least, greatest = _allowed_biases(dual, c, r, dual.row < dual.rows)
        b = min(max(b, least), greatest)
    return b, b


def centres(limits: list[tuple[Any, Any]]) -> tuple[Any, Any]:
    """The machine's biases, from its groups'. In ν-regression those are b + ε and b − ε, ε ≥ 0."""
    if len(limits) == 1:
        return limits[0]
    (top_least, top_greatest), (bottom_least, bottom_greatest) = limits
    least = (max(top_least, bottom_least) + bottom_least) / 2
    greatest = (top_greatest + min(top_greatest, bottom_greatest)) / 2
    return (least, greatest) if least <= greatest else (middle(least, greatest),) * 2


def best_biases(t: Array, lo: Array, hi: Array, delta: Any, flat: Any) -> tuple[Any, Any]:
    """The b that minimise the primal's loss, Σ max(lo·e, hi·e) + bΔ with e = t − b.

    Its slope at b is Δ, less hi of each variable with t above b, less lo of each with t below.
    So they are a weighted quantile of t, and unlike the KKT conditions this does not ask which
    coefficients are on a bound. A slope within a share `flat` of those sums counts as zero.
    """
    order = np.argsort(t)
    ends = np.concatenate([[-math.inf], t[order], [math.inf]])
    up, down = (np.where(side == math.inf, 1e200, side) for side in (hi[order], -lo[order]))
    pull_up = max(-delta, 0) + np.append(up[::-1].cumsum()[::-1], 0)
    pull_down = max(delta, 0) + np.append(0, down.cumsum())
    falling = np.count_nonzero(pull_down < pull_up * (1 - flat))
    rising = np.count_nonzero(pull_up < pull_down * (1 - flat))
    return ends[falling], ends[len(ends) - 1 - rising]


def group_biases(dual: Dual, t: Array, flat: float) -> list[tuple[float, float]]:
    """Each group's interval of the b that minimise the loss at residuals t − b, in float64."""
    lo, hi = FLOAT64.lift(dual.lo), FLOAT64.lift(dual.hi)
    if dual.has_origin or dual.diagonal.any():
        D = FLOAT64.lift(dual.diagonal)
        least, greatest = _least_bias(t, lo, hi, D), -_least_bias(-t, -hi, -lo, D)
        return [(min(least, greatest) + 0.0, max(least, greatest) + 0.0)]
    return [
        best_biases(t[group], lo[group], hi[group], float(delta), flat)
        for group, delta in zip(dual.groups, dual.delta, strict=True)
    ]


def _least_bias(t: Array, lo: Array, hi: Array, D: Array) -> float:
    """The least b with Σĉ ≤ 0 at the residuals t − b. That sum falls, linearly between the t."""

    def total_at(b: float) -> float:
        return best_multipliers(t - b, lo, hi, D).sum()

    kinks = np.sort(t)
    k = bisect_left(kinks, True, key=lambda b: total_at(b) <= 0)
    left, right = kinks[max(k - 1, 0)], kinks[min(k, len(t) - 1)]
    curved = (D > 0) & (np.where(t > left, hi, -lo) == math.inf)
    slope = (1 / D[curved]).sum()
    return float(min(left + total_at(left) / slope, right) if k and slope else right)


def offsets(dual: Dual, g: Array, b: Any, eps: Any) -> list[Any]:
    """How far each group's bias lies from b: 0 or, in ν-regression, ±ε for the best ε ≥ 0."""
    if len(dual.groups) == 1:
        return [0]
    outward = dual.spread([1, -1]) * dual.residuals(g, [b, b])
    width, mass = dual.hi - dual.lo, dual.delta[0] - dual.delta[1]
    least, greatest = best_biases(outward, 0 * width, width, mass, flat=ULPS * eps)
    epsilon = middle(max(least, 0 * b), max(greatest, 0 * b))
    return [epsilon, -epsilon]
