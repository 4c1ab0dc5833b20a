"""The KKT residuals of an answer's coefficients, and the scales against which errors count.

Whatever can cancel is subtracted here, in as high a precision as it takes. What comes out is small
enough for float64, so the rules need no other arithmetic.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmref.certificate import GramProduct, accurate_product
from svmref.dual import best_biases, centres, group_biases, middle
from svmref.numerics.arrays import Array, is_sparse, spaced
from svmref.numerics.precision import FLOAT64, PRECISIONS, precision_of, total
from svmref.oracle.report import Finding, Unusable
from svmref.problems import Problem, RealTargets, TwoClasses

#: Our own rounding is negligible below this share of a tolerance.
NEGLIGIBLE = 0.01
#: A bound may be missed by tol times this share of the coefficient, as when C is a float32.
RELATIVE = 1e-4
#: A slope of the loss in b below this share of its terms is zero, since weights are often rounded.
BIAS_SLACK = 1e-6


@dataclass(frozen=True, eq=False)
class Residuals:
    """An answer's variables in the dual, in float64. Every bias here is measured from `offset`.

    Attributes:
        problem: The problem.
        coef: The coefficients, one for each row.
        product: g = Kc, in the precision that it needed.
        c: The dual's variables.
        lo: Their lower bounds.
        hi: Their upper bounds.
        diagonal: Their entries of D.
        row: The training row of each. The origin's is one past the last.
        row_numbers: What messages call each training row.
        t: p − g − Dc, the bias at which each variable's residual r = t − b would vanish.
        room_to_rise: hi − c.
        room_to_fall: c − lo.
        delta: The sum Δ that the variables must have.
        imbalance: Σc − Δ.
        bias: The answer's bias, if it gave one.
        best_biases: The interval of the biases that minimise the primal objective for this g.
        offset: The median t. Subtracting it keeps the digits that a huge bias would take.
        lengths: √k(x, x) for each row.
        kappa: κ, the largest |k(x, z)|. A change δ in one coefficient moves f by at most κδ.
        u: The unit of the decision function.
        tol: The tolerance, in units u.
        rounding: An estimate from above of our own error in t.
        epsilon: In ν-regression, the half-width of the tube that suits the answer best.
        coef_error: How far off each coefficient may be before the rules count it.
    """

    problem: Problem
    coef: Array
    product: GramProduct
    c: Array
    lo: Array
    hi: Array
    diagonal: Array
    row: Array
    row_numbers: Array
    t: Array
    room_to_rise: Array
    room_to_fall: Array
    delta: float
    imbalance: float
    bias: float | None
    best_biases: tuple[float, float]
    offset: float
    lengths: Array
    kappa: float
    u: float
    tol: float
    rounding: float
    epsilon: float | None = None
    coef_error: float = 0.0

    @property
    def g(self) -> Array:
        """Kc at each training row."""
        return FLOAT64.lift(self.product.g)

    @property
    def of_rows(self) -> Array:
        """Whether each variable belongs to a training row, as all but the origin's do."""
        return self.row < self.problem.n

    @property
    def signs(self) -> Array:
        """The y in each variable's c = yα: its label or, in regression, its edge of the tube."""
        if self.problem.is_classification:
            return np.append(self.problem.alpha_signs, 1)[self.row]
        return np.where(self.hi > 0, 1, -1)

    def number(self, j: int) -> int:
        """What messages call the row of variable j."""
        return int(self.row_numbers[self.row[j]])

    @property
    def limit(self) -> float:
        """The largest violation that passes."""
        return self.tol * self.u + self.rounding

    @cached_property
    def S(self) -> Array:
        """The change in each variable that can move its residual by u, or its box if less."""
        S = np.minimum(self.hi - self.lo, self.u / (self.kappa + self.diagonal))
        return np.where(S > 0, S, S.max())

    @cached_property
    def freedom(self) -> tuple[Array, Array]:
        """How free each variable is to rise and to fall, from 0 on its bound to 1 at S from it."""
        slack = RELATIVE * self.tol * np.abs(self.c) + self.coef_error
        slack = np.where(self.hi > self.lo, slack, math.inf)
        rise, fall = (
            np.clip(room - slack, 0, self.S) for room in (self.room_to_rise, self.room_to_fall)
        )
        return rise / self.S, fall / self.S

    @property
    def relative_lengths(self) -> Array:
        """Each row's length as a multiple of the median, or 1. It magnifies any error in w."""
        return np.maximum(self.lengths / (np.median(self.lengths) or math.inf), 1)

    @property
    def sum_error(self) -> float:
        """What independent errors of size `coef_error` do to a sum of the coefficients."""
        return self.coef_error * math.sqrt(self.problem.n)

    def violations(self, bias: float) -> Array:
        """Each residual r = t − b, weighted by its variable's freedom to follow it."""
        (rise, fall), r = self.freedom, self.t - bias
        return np.maximum((r - self._diagonal_error) * rise, (-r - self._diagonal_error) * fall)

    def allowed_biases(self, limit: float) -> tuple[float, float]:
        """The biases at which no violation passes the limit. The ends cross if there is none."""
        rise, fall = self.freedom
        with np.errstate(divide="ignore", over="ignore"):
            least = (self.t - self._diagonal_error - limit / rise).max()
            return float(least), float((self.t + self._diagonal_error + limit / fall).min())

    @cached_property
    def _diagonal_error(self) -> Array:
        """The part of each residual that `coef_error` explains, through Dc."""
        return self.diagonal * np.where(self.of_rows, self.coef_error, self.sum_error)


def residuals_of(
    problem: Problem,
    coef: Array,
    bias: Any,
    tol: float,
    product: GramProduct | None = None,
    row_numbers: Array | None = None,
) -> Residuals:
    """An answer's residuals. A ν-machine's are those of the C-machine with the same answer.

    `product` is Kc, if it is known, and `row_numbers` is as in `Answer`.

    Raises:
        Unusable: If they cannot be computed.
    """
    if problem.has_nu and problem.is_classification and not coef.any():
        message = "Every coefficient is zero, but at least a share ν must not be."
        raise Unusable(Finding("balance", message, "nu-property"))
    product = product or product_to_tolerance(problem, coef, tol)
    if not (np.abs(FLOAT64.lift(product.g)) < 1e300).all():
        raise Unusable(Finding("not-finite", "The coefficients are so large that f overflows."))
    u = capped_unit(problem, product.g)
    precision = max(product.precision, precision_of(coef))
    if problem.targets is not None:
        too_coarse = precision.eps * np.abs(problem.targets).max() > NEGLIGIBLE * tol * u
        precision = max(precision, PRECISIONS[1]) if too_coarse else precision
    with precision.context():
        if isinstance(problem, RealTargets):  # Keep α or α* at zero, also in ν-regression.
            dual, c = RealTargets.variables(problem, coef, precision)
        else:
            dual, c = problem.variables(coef, precision)
        t = dual.gradient(c, product.g)
        offset = t[np.argpartition(FLOAT64.lift(t), len(t) // 2)[len(t) // 2]]
        t, to_rise, to_fall = map(FLOAT64.lift, (t - offset, dual.hi - c, c - dual.lo))
        edges = group_biases(dual, FLOAT64.lift(dual.residuals(product.g, [offset])), BIAS_SLACK)
        bias = None if bias is None else float(precision.lift(bias) - offset)
        delta, imbalance = float(dual.delta.sum()), float(total(c) - dual.delta.sum())
        lengths = np.sqrt(np.abs(FLOAT64.lift(product.gram.diagonal())))
        kappa = lengths.max() ** 2 if problem.kernel.psd else product.gram.column_bounds.max()
    residuals = Residuals(
        problem=problem,
        coef=FLOAT64.lift(coef),
        product=product,
        c=FLOAT64.lift(c),
        lo=FLOAT64.lift(dual.lo),
        hi=FLOAT64.lift(dual.hi),
        diagonal=FLOAT64.lift(dual.diagonal),
        row=dual.row,
        row_numbers=np.arange(problem.n) if row_numbers is None else row_numbers,
        t=t,
        room_to_rise=to_rise,
        room_to_fall=to_fall,
        delta=delta,
        imbalance=imbalance,
        bias=bias,
        best_biases=edges[0],
        offset=float(offset),
        lengths=lengths,
        kappa=max(float(kappa), 1e-150),
        u=u,
        tol=tol,
        rounding=product.rounding + problem.ridge * float(np.abs(coef).max()),
    )
    return residuals if len(edges) == 1 else _with_tube(residuals, edges)


def product_to_tolerance(problem: Problem, coef: Array, tol: float) -> GramProduct:
    """Kc, in a precision that makes its rounding negligible beside tol·u."""
    product = accurate_product(problem, coef, NEGLIGIBLE * tol)
    u = capped_unit(problem, product.g)
    if problem.is_one_class and product.rounding > NEGLIGIBLE * tol * u:
        return accurate_product(problem, coef, NEGLIGIBLE * tol * u / problem.unit(product.g))
    return product


def function_tolerance(tol: float) -> float:
    """The share of u by which f may differ from the optimum, if its residuals may be tol·u."""
    return 5 * tol


def capped_unit(problem: Problem, g: Array) -> float:
    """The unit u of the decision function, given g = Kc.

    One-class has no margin, and its own unit max|g| grows with the rows and with any offset while
    f = g − ρ may not. So it is capped, but never so far that LIBSVM's absolute tolerance or its
    float32 kernel would be too coarse.
    """
    if not problem.is_one_class:
        return problem.unit(g)
    floats = FLOAT64.lift(g)
    size = float(np.median(np.abs(floats[problem.weights > 0])))
    return min(problem.unit(g), max(5, variation(problem, floats) / 10, 1e-4 * size))


def variation(problem: Problem, f: Array, noise: float = 0.0) -> float:
    """How much f varies over typical rows, which no outlier inflates.

    It is the median distance of f from its median, over the rows where that is more than noise.
    With two classes most rows may crowd one margin, so it is the upper quartile of that distance,
    or the distance between the classes' medians if that is larger.
    """
    counted = problem.weights > 0
    distances = np.abs(f[counted] - _quantile(f[counted], 0.5))
    distances = distances[distances > noise]
    if not isinstance(problem, TwoClasses):
        return _quantile(distances, 0.5)
    negative, positive = (np.median(f[counted & (problem.signs == y)]) for y in (-1, 1))
    return max(_quantile(distances, 0.75), float(abs(positive - negative)))


def magnitude(problem: Problem, f: Array, typical: Array) -> Array:
    """How large each value of f is. Where that is more than u, a tolerance grows with it.

    In regression zero means nothing, so it is a tenth of the distance from the `typical` values.
    """
    return np.abs(f - np.median(typical)) / 10 if problem.is_regression else np.abs(f)


def spreads(problem: Problem) -> Array:
    """Each feature's standard deviation, less any outlier's part. A constant takes the median."""
    X = problem.X if problem.weights.all() else problem.X[np.flatnonzero(problem.weights)]
    if is_sparse(X):
        mean, square = (np.bincount(X.indices, X.data**k, X.shape[1]) / X.shape[0] for k in (1, 2))
        sigma = np.sqrt(np.where(square - mean**2 > 1e-12 * square, square - mean**2, 0))
    else:
        sample, sigma = X[spaced(len(X), 256)], (X - X[0]).std(axis=0)
        robust = 2 * np.median(np.abs(sample - np.median(sample, axis=0)), axis=0)
        sigma = np.where(robust > 0, np.minimum(sigma, robust), sigma)
    return np.where(sigma > 0, sigma, np.median(sigma[sigma > 0]) if sigma.any() else 1.0)


def half_widths(edges: list[tuple[float, float]], b: float) -> tuple[float, float]:
    """The least and the greatest ε that put b + ε and b − ε in the intervals of the two edges."""
    (top_least, top_most), (low_least, low_most) = edges
    return max(top_least - b, b - low_most), min(top_most - b, b - low_least)


def _with_tube(r: Residuals, edges: list[tuple[float, float]]) -> Residuals:
    """The tube's edges b + ε and b − ε are the multipliers of ν-regression's two sums."""
    least, most = centres(edges)
    b = middle(least, most) if r.bias is None else min(max(r.bias, least), most)
    epsilon = max(middle(*half_widths(edges, b)), 0)
    t = r.t - np.repeat([epsilon, -epsilon], r.problem.n)
    return replace(r, t=t, epsilon=epsilon, best_biases=best_biases(t, r.lo, r.hi, 0, BIAS_SLACK))


def _quantile(values: Array, share: float) -> float:
    """Between two values it is the lesser, since the greater may be an outlier. Of none, 0."""
    return float(np.quantile(values, share, method="lower")) if len(values) else 0.0
