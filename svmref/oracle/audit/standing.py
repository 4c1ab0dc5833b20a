"""Where an answer stands in its dual: residuals, room to move, and the scales that weigh them.

Whatever can cancel is subtracted here, in the precision of the response. What comes out is small
enough for float64, so the rules need no other arithmetic.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmref.dual import Dual, best_biases, centres, group_biases, middle
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, LADDER, precision_of, total
from svmref.oracle.audit.evidence import NEGLIGIBLE, Evidence, Geometry, unit
from svmref.problems import NuRegression, Problem, RealTargets

#: A bound may be missed by tol times this share of the coefficient: float32 rounding, and more.
RELATIVE = 1e-4
#: A slope of the loss in b below this share of its terms is flat, since weights are often rounded.
FLAT = 1e-6


@dataclass(frozen=True, eq=False)
class Standing:
    """An answer's variables, in float64. Every bias here is measured from `anchor`.

    Attributes:
        c: The variables.
        lo: Their lower bounds.
        hi: Their upper bounds.
        row: The training row of each.
        t: p − g, the bias at which each variable's residual would vanish.
        above: hi − c, the room to rise.
        below: c − lo, the room to fall.
        delta: The sum Δ that the variables must have.
        imbalance: Σc − Δ.
        bias: The answer's bias, if it gave one.
        anchor: A typical p − g.
        u: The unit of the decision function.
        geometry: How the rows lie in feature space.
        tol: The tolerance, in units u.
        rounding: An estimate from above of our own error in t.
        epsilon: In ν-regression, the half-width of the tube that suits the answer best.
    """

    c: Array
    lo: Array
    hi: Array
    row: Array
    t: Array
    above: Array
    below: Array
    delta: float
    imbalance: float
    bias: float | None
    anchor: float
    u: float
    geometry: Geometry
    tol: float
    rounding: float
    epsilon: float | None = None

    @cached_property
    def S(self) -> Array:
        """The change in each variable that moves f by about u, or its whole box if that is less."""
        S = np.minimum(self.hi - self.lo, self.u / self.geometry.kappa)
        return np.where(S > 0, S, S.max())

    @cached_property
    def freedom(self) -> tuple[Array, Array]:
        """How free each variable is to rise and to fall, from 0 on its bound to 1."""
        slack = np.where(self.hi > self.lo, RELATIVE * self.tol * np.abs(self.c), math.inf)
        rise, fall = (np.clip(room - slack, 0, self.S) for room in (self.above, self.below))
        return rise / self.S, fall / self.S

    def within(self, lo: Array, hi: Array) -> Standing:
        """The same variables in another box."""
        return replace(self, lo=lo, hi=hi, above=hi - self.c, below=self.c - lo)

    def violations(self, bias: float) -> Array:
        """Each residual r = t − b, weighted by its variable's freedom to follow it."""
        (rise, fall), r = self.freedom, self.t - bias
        return np.maximum(r * rise, -r * fall)

    def allowed_biases(self, limit: float) -> tuple[float, float]:
        """The biases at which no violation passes the limit. The ends cross if there is none."""
        rise, fall = self.freedom
        with np.errstate(divide="ignore", over="ignore"):
            return float((self.t - limit / rise).max()), float((self.t + limit / fall).min())

    @cached_property
    def best_biases(self) -> tuple[float, float]:
        """The biases that minimise the primal loss for this g."""
        return best_biases(self.t, self.lo, self.hi, self.delta, FLAT)


def stand(problem: Problem, evidence: Evidence, bias: Any, tol: float) -> Standing:
    """The standing of an answer. A ν-machine stands in the dual of its C-machine."""
    response, u = evidence.response, unit(problem, evidence.response.g, evidence.geometry)
    precision = max(response.precision, precision_of(evidence.coef))
    targets = np.abs(problem.y).max() if isinstance(problem, RealTargets) else 0
    if precision.eps * targets > NEGLIGIBLE * tol * u:
        precision = max(precision, LADDER[1])
    with precision.context():
        if isinstance(problem, NuRegression):
            dual, c = RealTargets.variables(problem, evidence.coef, precision)
        else:
            dual, c = problem.variables(evidence.coef, precision)
        t = dual.p - response.g[dual.row]
        anchor = t[np.argpartition(FLOAT64.lift(t), len(t) // 2)[len(t) // 2]]
        standing = Standing(
            c=FLOAT64.lift(c),
            lo=FLOAT64.lift(dual.lo),
            hi=FLOAT64.lift(dual.hi),
            row=dual.row,
            t=FLOAT64.lift(t - anchor),
            above=FLOAT64.lift(dual.hi - c),
            below=FLOAT64.lift(c - dual.lo),
            delta=float(dual.delta.sum()),
            imbalance=float(total(c) - dual.delta.sum()),
            bias=None if bias is None else float(precision.lift(bias) - anchor),
            anchor=float(anchor),
            u=u,
            geometry=evidence.geometry,
            tol=tol,
            rounding=response.rounding,
        )
    return _with_tube(standing, dual) if isinstance(problem, NuRegression) else standing


def half_widths(edges: list[tuple[float, float]], b: float) -> tuple[float, float]:
    """The least and the greatest ε that put b + ε and b − ε in the intervals of the two edges."""
    (top_least, top_most), (low_least, low_most) = edges
    return max(top_least - b, b - low_most), min(top_most - b, b - low_least)


def _with_tube(s: Standing, dual: Dual) -> Standing:
    """The tube's edges b + ε and b − ε are the multipliers of ν-regression's two sums."""
    edges = group_biases(dual, s.t, FLAT)
    least, most = centres(edges)
    b = middle(least, most) if s.bias is None else min(max(s.bias, least), most)
    epsilon = max(middle(*half_widths(edges, b)), 0)
    return replace(s, t=s.t - dual.spread([epsilon, -epsilon]), epsilon=epsilon)
