"""Turn the dual's interior point into a `Solution`, and accept it only on its certificate."""

from __future__ import annotations

import math

import numpy as np

from svmref.arrays import Array
from svmref.dual import ULPS, Dual, bias_limits, middle, offsets
from svmref.errors import NotCertified
from svmref.gram import Gram
from svmref.precision import FLOAT64
from svmref.problems import NuClassification, Problem, RealTargets
from svmref.response import Response
from svmref.solution import Solution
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


def best_biases(r: Array, lo: Array, hi: Array, delta: float) -> tuple[float, float]:
    """The interval of b that minimises the primal's loss, Σ max(lo·(r − b), hi·(r − b)) + bΔ.

    The slope starts at Δ − Σhi, and rises by hi − lo as b passes each r. So unlike the KKT
    conditions, this does not ask which coefficients are on a bound.
    """
    width = hi - lo
    if np.isinf(width).any():
        b = middle(*bias_limits(r, 0 * r, lo, hi, np.True_))
        return b, b
    order = np.flatnonzero(width)[np.argsort(r[width > 0])]
    kinks = np.concatenate([[-math.inf], r[order], [math.inf]])
    slopes = delta - hi.sum() + np.concatenate([[0], np.cumsum(width[order])])
    flat = ULPS * FLOAT64.eps * width.sum()
    return kinks[np.sum(slopes < -flat)], kinks[np.sum(slopes <= flat)]


def _roundings(problem: Problem, gram: Gram, optimum: DualOptimum) -> list[Array]:
    """The interior point with its crumbs swept onto their bounds, from boldly to not at all."""
    dual = problem.dual()
    regression = isinstance(problem, RealTargets)
    c = np.concatenate([optimum.alpha, -optimum.alpha_star]) if regression else optimum.coef
    g = gram.matvec(optimum.coef)
    r = np.abs(dual.residuals(g, _group_biases(dual, g))) / problem.unit(g)
    size = np.minimum(
        dual.hi - dual.lo, max(np.abs(c).max(), 1e-3 * min(1, largest_alpha(problem)))
    )
    # Where w = 0 solves a regression, the objective is so flat that the crumbs are large.
    found = [0 * optimum.coef] if regression else []
    for slack in (np.clip(r, 1e-7, 1e-3) * size, 1e-10 * size, 0):
        swept = dual.snapped(c, slack)
        free = (dual.lo < swept) & (swept < dual.hi)
        falling = dual.spread([excess > 0 for excess in dual.imbalance(swept)])
        preference = np.where(falling, -1, 1) * free / (1 + r)
        found.append(dual.coef(dual.balanced(swept, preference, ULPS * FLOAT64.eps * size.max())))
    return found


def _group_biases(dual: Dual, g: Array) -> list[float]:
    r = dual.p - g[dual.row]
    return [
        middle(*best_biases(r[group], dual.lo[group], dual.hi[group], delta))
        for group, delta in zip(dual.groups, dual.delta, strict=True)
    ]


def _solution(problem: Problem, gram: Gram, coef: Array, iterations: int) -> Solution | None:
    """The solution with these coefficients and their best bias; None if they show no margin."""
    g = gram.matvec(coef)
    if isinstance(problem, NuClassification):
        positive, negative = _group_biases(problem.dual(), g)
        if not (rho := (negative - positive) / 2) > gram.rounding(coef):
            return None
        coef, g = coef / rho, g / rho
    dual, c = problem.variables(coef)
    r = dual.residuals(g, offsets(dual, c, g))
    interval = best_biases(r, dual.lo, dual.hi, dual.delta.sum())
    return assemble(problem, coef, Response(gram, g, gram.rounding(coef)), iterations, interval)


def _error(problem: Problem, gram: Gram, solution: Solution) -> float:
    """The relative gap with what rounding could hide, or the KKT test where that is kinder.

    An optimal value of zero has no relative gap to speak of, and then the KKT test decides.
    """
    proof, u = solution.certificate, problem.unit(gram.matvec(solution.coef))
    hidden = proof.rounding * np.abs(solution.coef).sum()
    by_gap = proof.relative_gap + (hidden / abs(proof.dual) if proof.dual else math.inf)
    return min(max(by_gap, proof.rounding / u), (proof.kkt_violation + proof.rounding) / u)
