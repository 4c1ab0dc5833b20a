"""Solve by SMO and the finish, raising the precision until the certificate can vouch for it."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmref.dual import ULPS, group_limits
from svmref.errors import NotCertified, SvmrefError
from svmref.numerics.arrays import Array
from svmref.numerics.gram import FormulaGram
from svmref.numerics.precision import FLOAT64, LADDER, MAX_PRECISE_WORK, Precision, total
from svmref.numerics.response import Response, affordable
from svmref.numerics.threads import serial_blas
from svmref.problems import NuClassification, OneClass, Problem, TwoClasses
from svmref.solution import Solution
from svmref.solvers import hulls
from svmref.solvers.answers import assemble
from svmref.solvers.budget import Budget
from svmref.solvers.large.repeats import optimise_once_each
from svmref.solvers.optimise import feasible_start, optimise, warm_start

#: A problem is small if a product with its coefficients takes at most so many multiplications.
SMALL = 500_000


@dataclass(frozen=True, eq=False)
class Attempt:
    """The outcome of solving in one precision.

    Attributes:
        c: The variables of the working dual, from which the next precision starts.
        solution: The answer, or None if rounding hides whether there is any margin.
        error: The KKT violation plus the rounding error, in units u.
        final: Whether a higher precision is needless, useless or past the limits.
    """

    c: Array
    solution: Solution | None
    error: float
    final: bool


def solve_by_smo(problem: Problem, tol: float, budget: Budget) -> Solution:
    """The optimum, with a KKT violation and a rounding error of at most tol·u together."""
    if hulls.goes_through_hulls(problem):
        _refuse_equal_rows(problem)
    attempts: list[Attempt] = []
    # Whatever overflows on the way shows in the certificate.
    with serial_blas(), np.errstate(all="ignore"):
        for precision in LADDER:
            with precision.context():
                start = attempts[-1].c if attempts else None
                attempts.append(_attempt(problem, precision, start, tol, budget))
            if attempts[-1].final:
                break
            if attempts[0].solution is None and hulls.separates_distinct_rows(problem):
                # The margin is below float64's noise, so the search starts from nothing, and
                # only small problems finish it. The others should hear so soon.
                budget.max_precise_work = MAX_PRECISE_WORK // 10
    best = min(attempts, key=lambda attempt: attempt.error)
    if best.solution and best.error <= tol:
        return best.solution
    raise _failure(problem, attempts, best, tol, budget)


def _attempt(
    problem: Problem, precision: Precision, start: Array | None, tol: float, budget: Budget
) -> Attempt:
    dual, gram = hulls.working_dual(problem, precision), problem.gram(precision, problem.centre)
    if start is None:
        c, g = optimise_once_each(dual, gram, problem.weights, budget)
    else:
        c, g = optimise(dual, gram, warm_start(dual, precision.lift(start)), budget)
    coef = dual.coef(c)
    last = budget.spent or not affordable(gram, coef)
    if hulls.goes_through_hulls(problem):
        rho = hulls.margin(group_limits(dual, c, g))
        if not rho > 4 * gram.rounding(coef, rho / 8):
            # A kernel that is given in float64 has no more digits to show.
            return Attempt(c, None, math.inf, last or not isinstance(gram, FormulaGram))
        coef, g = coef / rho, g / rho
    u = problem.unit(g)
    # The optimum can magnify the rounding of K, so where digits are cheap we keep a reserve.
    wanted = tol / 100 if gram.work(np.count_nonzero(coef)) <= SMALL else tol
    response = Response(gram, g, gram.rounding(coef, wanted * u / 2))
    solution = assemble(problem, coef, response, budget.steps)
    proof = solution.certificate
    error = (proof.kkt_violation + proof.rounding) / u
    # A huge C magnifies rounding in the gap, and a huge offset magnifies it in coef and bias.
    # But a one-class optimum of zero, where the hull holds the origin, has no relative gap.
    zero = isinstance(problem, OneClass) and -proof.dual <= proof.rounding * coef.sum()
    closed = proof.relative_gap <= tol or zero
    good = error <= wanted and closed and _uncentred_error(solution) <= tol * u
    return Attempt(c, solution, error, last or good)


def _uncentred_error(solution: Solution) -> float:
    """By how much Σ coefᵢ·k(xᵢ, x) + bias, taken exactly as it stands, can miss f."""
    if (m := solution.centre) is None:
        return 0.0
    return abs(total(solution.coef)) * (m @ m) + solution.precision.eps * abs(solution.bias)


def _refuse_equal_rows(problem: Problem) -> None:
    """Equal rows with opposite labels make the hulls meet under any kernel, with no solving."""
    assert isinstance(problem, TwoClasses)
    # Under other kernels the least ν may be larger, so the solver must find the range to report.
    if not isinstance(problem, NuClassification) or hulls.separates_distinct_rows(problem):
        hulls.refuse_overlap(problem, hulls.shared_weights(problem), slack=ULPS * FLOAT64.eps)


def _failure(
    problem: Problem, attempts: list[Attempt], best: Attempt, tol: float, budget: Budget
) -> SvmrefError:
    out_of_steps = budget.steps_left <= 0
    if best.solution is None and not out_of_steps and not hulls.separates_distinct_rows(problem):
        assert isinstance(problem, TwoClasses)
        if isinstance(problem, NuClassification):
            return hulls.degenerate(problem, _least_nu(problem, budget))
        meeting = attempts[0] if budget.spent else attempts[-1]
        return hulls.inseparable(problem, np.abs(FLOAT64.lift(meeting.c)))
    advice = "Standardise the features, lower C, use fewer rows, or raise tol"
    if isinstance(problem, NuClassification) and not out_of_steps:
        advice = f"The margin is too thin: use nu above {_least_nu(problem, budget):.3g}"
    if out_of_steps:
        why = f"it reached max_iter = {budget.max_steps:,} steps. Raise max_iter"
    elif len(attempts) == len(LADDER):
        why = f"not even {LADDER[-1]} numbers resolve this problem. {advice}"
    else:
        why = f"float64 cannot resolve this problem, and more precision is past its limit. {advice}"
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
        c, _ = optimise(dual, gram, feasible_start(dual), Budget(budget.max_steps, budget.entries))
    return max(problem.nu, float(np.abs(c).sum() / (C * problem.weights.sum())))
