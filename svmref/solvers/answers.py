"""Turn a solver's coefficients into a `Solution`: find the bias, and have it certified."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.arrays import Array, frozen
from svmref.certificate import judge
from svmref.dual import ULPS, bias_interval, middle, offsets
from svmref.gram import gram_operator
from svmref.kernels import Precomputed
from svmref.precision import LADDER
from svmref.problems import NuRegression, Problem
from svmref.response import Response
from svmref.solution import Solution


def assemble(
    problem: Problem,
    coef: Array,
    response: Response,
    iterations: int,
    interval: tuple[Any, Any] | None = None,
) -> Solution:
    """The solution with these coefficients. Call it inside the response's precision.

    Args:
        problem: The problem that was solved.
        coef: One signed coefficient for each training row.
        response: Kc, from `problem.gram(precision, problem.centre)`.
        iterations: The steps that the solver took.
        interval: The optimal biases for that g. By default they are read from the KKT
            conditions, which needs coefficients that sit exactly on their bounds.
    """
    precision, g = response.precision, response.g
    dual, a = problem.variables(coef, precision)
    c = dual.snapped(a, ULPS * precision.eps * np.abs(a))
    least, greatest = interval or bias_interval(dual, c, g)
    bias = middle(least, greatest)
    support = coef.nonzero()[0]
    shift = _shift(problem, coef, support, response)
    number = float if coef.dtype != object else precision.lift
    tube = float(offsets(dual, c, g)[0]) if isinstance(problem, NuRegression) else None
    precomputed = isinstance(problem.kernel, Precomputed)
    return Solution(
        task=problem.task,
        kernel=problem.kernel,
        coef=frozen(coef + 0),  # Adding zero turns −0.0 into 0.0.
        bias=number(bias - shift),
        bias_interval=(number(least - shift), number(greatest - shift)),
        certificate=judge(dual, a, bias, response, precision.eps),
        support_vectors=np.empty((len(support), 0)) if precomputed else problem.X[support],
        classes=getattr(problem, "classes", None),
        epsilon=getattr(problem, "epsilon", tube),
        centre=problem.centre,
        centred_bias=number(bias),
        iterations=iterations,
    )


def without_proof(solution: Solution) -> Solution:
    """A KKT point of a problem that is not convex: its gap bounds nothing."""
    void = replace(solution.certificate, primal=math.inf, gap=math.inf, relative_gap=math.inf)
    return replace(solution, certificate=void)


def _shift(problem: Problem, coef: Array, support: Array, response: Response) -> Any:
    """w·m: how far centring on m has moved the bias. Its terms cancel, so it may need digits."""
    if (m := problem.centre) is None or not len(support):
        return 0
    for precision in LADDER[LADDER.index(response.precision) :]:
        with precision.context():
            gram = gram_operator(problem.kernel, problem.X[support], m[None], precision)
            shift = gram.matvec(precision.lift(coef[support]))[0]
            if gram.rounding(coef[support], math.inf) <= 1e-10 * problem.unit(response.g):
                break
    return shift
