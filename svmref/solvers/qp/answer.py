"""Turn the dual's interior point into a `Solution`, and accept it only on its certificate."""

from __future__ import annotations

import math

import numpy as np

from svmref.certificate import GramProduct
from svmref.dual import ULPS, Dual, centres, group_biases, middle
from svmref.errors import NotCertified
from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64
from svmref.problems import NuClassification, Problem
from svmref.solution import Solution
from svmref.solvers import hulls
from svmref.solvers.answers import assemble
from svmref.solvers.qp.dual import DualOptimum, largest_alpha, solve_dual


def solve_by_qp(problem: Problem, tol: float, max_iter: int | None) -> Solution:
    """The textbook dual's optimum, if its relative gap, rounding included, is at most tol."""
    optimum = solve_dual(problem, max_iter)
    gram = problem.gram(FLOAT64, problem.centre)
    coefs = _roundings(problem, gram, optimum)
    solutions = filter(None, (_solution(problem, gram, coef, optimum.iterations) for coef in coefs))
    errors = [(_error(problem, gram, solution), solution) for solution in solutions]
    least, best = min(errors, key=lambda pair: pair[0], default=(math.inf, None))
    for error, solution in errors:
        if error <= min(tol, max(10 * least, 1e-10)):
            return solution
    stopped = max_iter is not None and optimum.iterations >= max_iter
    advice = "Raise max_iter" if stopped else 'Standardise the features, or use method="smo"'
    raise NotCertified(
        f"the QP's answer is not certified optimal: after {optimum.iterations} steps its relative "
        f"gap, rounding included, is {least:.2g} where tol = {tol:g}. {advice}",
        best,
    )


def _roundings(problem: Problem, gram: Gram, optimum: DualOptimum) -> list[Array]:
    """The interior point with values near a bound put on it, from boldly to not at all."""
    dual = problem.dual()
    regression = problem.is_regression
    c = np.concatenate([optimum.alpha, -optimum.alpha_star]) if regression else optimum.coef
    c = np.append(c, -c.sum()) if dual.has_origin else c
    g = gram.matvec(optimum.coef)
    biases = dual.spread([middle(*interval) for interval in _intervals(dual, g)])
    r = np.abs(dual.gradient(c, g) - biases) / problem.unit(g)
    size = np.minimum(
        dual.hi - dual.lo, max(np.abs(c).max(), 1e-3 * min(1, largest_alpha(problem)))
    )
    # Where w = 0 solves a regression, the objective is so flat that α stops far from zero.
    found = [0 * optimum.coef] if regression else []
    for slack in (np.clip(r, 1e-7, 1e-3) * size, 1e-10 * size, 0):
        swept = dual.snapped(c, slack)
        found.append(dual.coef(dual.settled(swept, 1 / (1 + r), ULPS * FLOAT64.eps * size.max())))
    return found


def _intervals(dual: Dual, g: Array) -> list[tuple[float, float]]:
    return group_biases(dual, dual.p - dual.at_variables(g), ULPS * FLOAT64.eps)


def _solution(problem: Problem, gram: Gram, coef: Array, iterations: int) -> Solution | None:
    """The solution with these coefficients and their best bias; None if they show no margin."""
    g = gram.matvec(coef)
    if isinstance(problem, NuClassification):
        if not (rho := hulls.margin(_intervals(problem.dual(), g))) > gram.rounding(coef):
            return None
        coef, g = coef / rho, g / rho
    interval = centres(_intervals(problem.variables(coef)[0], g))
    return assemble(problem, coef, GramProduct(gram, g, gram.rounding(coef)), iterations, interval)


def _error(problem: Problem, gram: Gram, solution: Solution) -> float:
    """The relative gap with what rounding could hide, or the KKT test where that is kinder.

    An optimal value of zero has no relative gap to speak of, and then the KKT test decides.
    """
    proof, u = solution.certificate, problem.unit(gram.matvec(solution.coef))
    hidden = proof.rounding * np.abs(solution.coef).sum()
    by_gap = proof.relative_gap + (hidden / abs(proof.dual) if proof.dual else math.inf)
    return min(max(by_gap, proof.rounding / u), (proof.kkt_violation + proof.rounding) / u)
