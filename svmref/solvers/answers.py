"""Turn a solver's coefficients into a `Solution`: find the bias, and have it certified."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.certificate import GramProduct, certificate_of
from svmref.dual import ULPS, Dual, bias_interval, middle, offsets
from svmref.numerics.arrays import Array, frozen
from svmref.numerics.precision import FLOAT64, PRECISIONS, total
from svmref.problems import NuRegression, Problem
from svmref.solution import Solution


def assemble(
    problem: Problem,
    coef: Array,
    product: GramProduct,
    iterations: int,
    interval: tuple[Any, Any] | None = None,
) -> Solution:
    """The solution with these coefficients. Call it inside the product's precision.

    Args:
        problem: The problem that was solved.
        coef: One signed coefficient for each training row.
        product: Kc, from `problem.gram(precision, problem.centre)`.
        iterations: The steps that the solver took.
        interval: The optimal biases for that g. By default they are read from the KKT
            conditions, which needs coefficients that sit exactly on their bounds.
    """
    precision, g = product.precision, product.g
    dual, a = problem.variables(coef, precision)
    c = dual.snapped(a, ULPS * precision.eps * np.abs(a))
    if problem.centre is not None:
        coef = _summing_to_zero(dual, c, coef)
    least, greatest = interval or bias_interval(dual, c, g)
    bias = middle(least, greatest)
    support = coef.nonzero()[0]
    shift = _shift(problem, coef, support, product)
    number = float if coef.dtype != object else precision.lift
    tube = (
        float(offsets(dual, g, bias, precision.eps)[0])
        if isinstance(problem, NuRegression)
        else None
    )
    certificate = certificate_of(dual, a, bias, product, precision.eps)
    return Solution(
        task=problem.task,
        kernel=problem.kernel,
        coef=frozen(coef + 0),  # Adding zero turns −0.0 into 0.0.
        bias=number(bias - shift + 0),
        bias_interval=(number(least - shift), number(greatest - shift)),
        certificate=replace(certificate, ridge=problem.ridge) if problem.ridge else certificate,
        support_vectors=problem.kernel.support_vectors(problem.X, support),
        classes=getattr(problem, "classes", None),
        epsilon=getattr(problem, "epsilon", tube),
        centre=problem.centre,
        centred_bias=number(bias),
        iterations=iterations,
        loss=problem.loss if problem.squared_loss else None,
        bias_penalty=problem.bias_penalty,
    )


def without_proof(solution: Solution) -> Solution:
    """A KKT point of a problem that is not convex: its gap bounds nothing."""
    void = replace(solution.certificate, primal=math.inf, gap=math.inf, relative_gap=math.inf)
    return replace(solution, certificate=void)


def _summing_to_zero(dual: Dual, c: Array, coef: Array) -> Array:
    """coef with no bits left in its sum, since far from the origin k(m, m) multiplies them.

    The smallest free coefficient has the finest bits to give.
    """
    coef, room = coef.copy(), np.minimum(c - dual.lo, dual.hi - c)
    for _ in range(3):
        excess = total(coef)
        able = dual.row[room > 2 * abs(excess)]
        if excess != 0 and len(able := able[np.abs(coef[able]) > 2 * abs(excess)]):
            coef[able[np.abs(coef[able]).argmin()]] -= excess
    return coef


def _shift(problem: Problem, coef: Array, support: Array, product: GramProduct) -> Any:
    """w·m: how far centring on m has moved the bias. Its terms cancel, so it may need digits."""
    if (m := problem.centre) is None or not len(support):
        return 0
    X, c = problem.X[support], coef[support]
    size = float(np.abs(FLOAT64.lift(c)) @ np.abs(X - m) @ np.abs(m))
    precision = product.precision
    if precision == FLOAT64 and precision.eps * size > 1e-10 * problem.unit(product.g):
        precision = PRECISIONS[1]
    with precision.context():
        m = precision.lift(m)
        return precision.lift(c) @ (precision.lift(X) - m) @ m
