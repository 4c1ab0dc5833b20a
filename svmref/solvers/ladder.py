"""Solve by SMO and the finish, raising the precision until the certificate can vouch for it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmref.arrays import Array
from svmref.dual import ULPS
from svmref.errors import NotCertified, SvmrefError
from svmref.gram import FormulaGram
from svmref.precision import FLOAT64, LADDER, Precision
from svmref.problems import NuClassification, Problem, TwoClasses
from svmref.response import Response, affordable
from svmref.solution import Solution
from svmref.solvers import hulls
from svmref.solvers.answers import assemble
from svmref.solvers.budget import Budget
from svmref.solvers.optimise import feasible_start, optimise, warm_start
from svmref.threads import serial_blas


@dataclass(frozen=True, eq=False)
class Attempt:
    """The outcome of solving in one precision.

    Attributes:
        c: The variables of the working dual, from which the next precision starts.
        solution: The answer, or None if rounding hides whether there is any margin.
        error: The KKT violation plus the rounding error, in units u.
        can_go_on: Whether a higher precision is worth trying and within the limits.
    """

    c: Array
    solution: Solution | None
    error: float
    can_go_on: bool


def solve_by_smo(problem: Problem, tol: float, budget: Budget) -> Solution:
    """The optimum, with a KKT violation and a rounding error of at most tol·u together."""
    if hulls.goes_through_hulls(problem):
        _refuse_equal_rows(problem)
    attempts: list[Attempt] = []
    with serial_blas():
        for precision in LADDER:
            with precision.context():
                last = _attempt(
                    problem, precision, attempts[-1].c if attempts else None, tol, budget
                )
            attempts.append(last)
            if (
                last.solution
                and last.error <= tol
                and last.solution.certificate.relative_gap <= tol
            ):
                return last.solution
            if not last.can_go_on:
                break
    # With a huge C the gap magnifies rounding. If it cannot be closed, the KKT test decides.
    best = min(attempts, key=lambda attempt: attempt.error)
    if best.solution and best.error <= tol:
        return best.solution
    raise _failure(problem, best if best.solution else last, last, tol, budget)


def _attempt(
    problem: Problem, precision: Precision, start: Array | None, tol: float, budget: Budget
) -> Attempt:
    dual, gram = hulls.working_dual(problem, precision), problem.gram(precision, problem.centre)
    c = feasible_start(dual) if start is None else warm_start(dual, precision.lift(start))
    c, g = optimise(dual, gram, c, budget)
    coef = dual.coef(c)
    can_go_on = not budget.spent and affordable(gram, coef)
    if hulls.goes_through_hulls(problem):
        rho = hulls.margin(dual, c, g)
        if not rho > 4 * gram.rounding(coef):
            # A kernel that is given in float64 has no more digits to show.
            return Attempt(c, None, math.inf, can_go_on and isinstance(gram, FormulaGram))
        coef, g = coef / rho, g / rho
    u = problem.unit(g)
    response = Response(gram, g, gram.rounding(coef, tol * u / 10))
    solution = assemble(problem, coef, response, budget.steps)
    certificate = solution.certificate
    return Attempt(c, solution, (certificate.kkt_violation + certificate.rounding) / u, can_go_on)


def _refuse_equal_rows(problem: Problem) -> None:
    """Equal rows with opposite labels make the hulls meet under any kernel, with no solving."""
    assert isinstance(problem, TwoClasses)
    shared = hulls.shared_weights(problem)
    if not isinstance(problem, NuClassification):
        if shared.any():
            raise hulls.inseparable(problem, shared)
    elif hulls.separates_distinct_rows(problem):
        least = shared.sum() / problem.weights.sum()
        if problem.nu <= least * (1 + ULPS * FLOAT64.eps):
            raise hulls.degenerate(problem, least)


def _failure(
    problem: Problem, best: Attempt, last: Attempt, tol: float, budget: Budget
) -> SvmrefError:
    if last.solution is None and not budget.spent and not hulls.separates_distinct_rows(problem):
        assert isinstance(problem, TwoClasses)
        if isinstance(problem, NuClassification):
            return hulls.degenerate(problem, _least_nu(problem, budget))
        return hulls.inseparable(problem, np.abs(last.c))
    if budget.steps_left <= 0:
        why = f"it reached max_iter = {budget.max_steps:,} steps. Raise max_iter"
    else:
        why = (
            "float64 cannot resolve this problem, and higher precision is past its limit. "
            "Standardise the features, lower C, use fewer rows, or raise tol"
        )
    state = (
        f"the KKT violation plus rounding is {best.error:.2g} where tol = {tol:g}"
        if best.solution
        else "no margin was found"
    )
    return NotCertified(f"the answer is not certified optimal: {state}; {why}", best.solution)


def _least_nu(problem: NuClassification, budget: Budget) -> float:
    """The largest ν with no margin. It is the limit of Σα / (CΣw), from above, as C grows."""
    gram = problem.gram(FLOAT64, problem.centre)
    C = 1e9 / (float(gram.column_bounds @ problem.weights) or 1.0)
    dual = problem.soft_margin_dual(C)
    with serial_blas():
        c, _ = optimise(dual, gram, feasible_start(dual), budget)
    return max(problem.nu, float(np.abs(c).sum() / (C * problem.weights.sum())))
