"""Solve the dual, and raise the precision until the certificate can vouch for the answer."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from svmref import tuning
from svmref.certificate import GramProduct, affordable
from svmref.dual import ULPS, Dual, group_limits
from svmref.errors import NotCertified, SvmrefError
from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram
from svmref.numerics.precision import FLOAT64, PRECISIONS, total
from svmref.numerics.threads import serial_blas
from svmref.problems import NuClassification, Problem, TwoClasses
from svmref.solution import Solution
from svmref.solvers import hulls
from svmref.solvers.answers import assemble
from svmref.solvers.large import solve_large
from svmref.solvers.plain import Budget, feasible_start, solve_small


@dataclass(frozen=True, eq=False)
class Attempt:
    """The outcome of solving in one precision.

    Attributes:
        c: The variables of the working dual, from which the next precision starts.
        solution: The answer, or None if rounding hides whether there is any margin.
        error: The KKT violation plus the rounding error, in units u.
        is_final: Whether a higher precision is needless, useless or past the limits.
    """

    c: Array
    solution: Solution | None
    error: float
    is_final: bool


def solve_by_smo(problem: Problem, tol: float, budget: Budget) -> Solution:
    """The optimum, with a KKT violation and a rounding error of at most tol·u together."""
    if problem.solved_by_hulls:
        budget.least_margin = hulls.prepare(problem, tol, budget.max_precise_work // 10)
    attempts: list[Attempt] = []
    # Whatever overflows on the way shows in the certificate.
    with serial_blas(), np.errstate(all="ignore"):
        for precision in PRECISIONS:
            budget.charge(precision, problem.X.size)  # For converting the data.
            if attempts and budget.spent:
                break
            with precision.context():
                dual = problem.working_dual(precision)
                gram = problem.gram(precision, problem.centre).compile()
                c = _warm_start(dual, gram, attempts[-1].c) if attempts else feasible_start(dual)
                if _is_small(dual, gram, budget):
                    c, g = solve_small(dual, gram, c, budget)
                else:
                    enough = _target_violation(problem, gram, tol)
                    c, g = solve_large(dual, gram, c, budget, problem.weights, enough)
                attempts.append(_certified(problem, dual, gram, c, g, tol, budget))
            if attempts[-1].is_final:
                break
    best = min(attempts, key=lambda attempt: attempt.error)
    if best.solution and best.error <= tol:
        return best.solution
    raise _failure(problem, attempts, best, tol, budget)


def _is_small(dual: Dual, gram: Gram, budget: Budget) -> bool:
    most = tuning.SMALL_DUAL if gram.precision == FLOAT64 else tuning.SMALL_PRECISE_DUAL
    return len(dual.p) <= min(most, math.isqrt(budget.entries // 2))


def _target_error(gram: Gram, support: int | np.integer, tol: float) -> float:
    """The optimum can magnify the rounding of K, so where digits are cheap we keep a reserve."""
    return tol / 100 if gram.work(support) <= tuning.CHEAP_PRODUCT else tol


def _target_violation(problem: Problem, gram: Gram, tol: float) -> float:
    """A violation that the certificate will accept, as `solve_large` measures it."""
    if problem.hard_margin:  # Its gap is the largest violation, not a mean of them.
        return min(tol / 400, tuning.LINEAR_GAP / 4)
    # These machines measure it against a typical f, of which the unit may be only a tenth.
    is_relative = problem.solved_by_hulls or problem.is_one_class
    unit = 0.1 if is_relative else problem.unit(np.zeros(problem.n))
    # The support is not known yet, and none gives the strictest target. Rounding gets the rest.
    return _target_error(gram, 0, tol) * unit / 4


def _warm_start(dual: Dual, gram: Gram, c: Array) -> Array:
    """A solution from a lower precision, made feasible in this one by moving free variables."""
    c = gram.precision.lift(c)
    return dual.settled(dual.snapped(c, ULPS * FLOAT64.eps * np.abs(c)))


def _certified(
    problem: Problem, dual: Dual, gram: Gram, c: Array, g: Array, tol: float, budget: Budget
) -> Attempt:
    """Make the solution with its certificate, and decide whether more digits would help."""
    coef = dual.coef(c)
    cannot_improve = budget.spent or not affordable(gram, coef)
    if problem.solved_by_hulls:
        rho = hulls.margin(group_limits(dual, c, g))
        if not rho > 4 * gram.rounding(coef, rho / 8):
            if gram.precision == FLOAT64 and gram.kernel.separates_distinct_rows:
                # There is a margin, but the search for it starts from nothing, and only small
                # problems finish it. The others should hear so soon.
                budget.max_precise_work //= 10
                cannot_improve |= 2 * gram.work(np.count_nonzero(c)) > budget.max_precise_work
            # A kernel that is given in float64 has no more digits to show.
            return Attempt(c, None, math.inf, cannot_improve or not gram.kernel.has_formula)
        coef, g = coef / rho, g / rho
    u = problem.unit(g)
    target = _target_error(gram, np.count_nonzero(coef), tol)
    product = GramProduct(gram, g, gram.rounding(coef, target * u / 2))
    solution = assemble(problem, coef, product, budget.steps)
    proof = solution.certificate
    error = (proof.kkt_violation + proof.rounding) / u
    # A huge C magnifies rounding in the gap, and a huge offset magnifies it in coef and bias.
    # But a one-class optimum of zero, where the hull holds the origin, has no relative gap.
    is_zero = problem.is_one_class and -proof.dual <= proof.rounding * coef.sum()
    is_closed = proof.relative_gap <= tol or is_zero
    is_good = error <= target and is_closed and _uncentred_error(solution) <= tol * u
    return Attempt(c, solution, error, is_good or cannot_improve)


def _uncentred_error(solution: Solution) -> float:
    """By how much Σ coefᵢ·k(xᵢ, x) + bias, taken exactly as it stands, can miss f."""
    if (m := solution.centre) is None:
        return 0.0
    return abs(total(solution.coef)) * (m @ m) + solution.precision.eps * abs(solution.bias)


def _failure(
    problem: Problem, attempts: list[Attempt], best: Attempt, tol: float, budget: Budget
) -> SvmrefError:
    out_of_steps = budget.steps_left <= 0
    if best.solution is None and not out_of_steps and not problem.kernel.separates_distinct_rows:
        assert isinstance(problem, TwoClasses)
        if isinstance(problem, NuClassification):
            return hulls.degenerate(problem, _nu_at(problem, 1e9, budget))
        meeting = attempts[0] if budget.spent else attempts[-1]
        return hulls.inseparable(problem.signs, np.abs(FLOAT64.lift(meeting.c)))
    advice = "Standardise the features, lower C, use fewer rows, or raise tol"
    if isinstance(problem, NuClassification) and not out_of_steps:
        advice = f"The margin is too thin: use nu above {_nu_at(problem, 1e6, budget):.3g}"
    if out_of_steps:
        why = f"it reached max_iter = {budget.max_steps:,} steps. Raise max_iter"
    elif len(attempts) == len(PRECISIONS):
        why = f"not even {PRECISIONS[-1]} numbers resolve this problem. {advice}"
    else:
        why = f"float64 cannot resolve this problem, and more precision is past its limit. {advice}"
    state = (
        f"the KKT violation plus rounding is {best.error:.2g} where tol = {tol:g}"
        if best.solution
        else "no margin was found"
    )
    return NotCertified(f"the answer is not certified optimal: {state}; {why}", best.solution)


def _nu_at(problem: NuClassification, scaled_C: float, budget: Budget) -> float:
    """The ν = Σα / (CΣv) of a C-SVC. As C grows, it falls to the largest ν with no margin."""
    gram = problem.gram(FLOAT64, problem.centre).compile()
    C = scaled_C / (float(gram.column_bounds @ problem.weights) or 1.0)
    dual = problem.soft_margin_dual(C)
    with serial_blas():
        fresh = Budget(budget.max_steps, budget.entries)
        c, _ = solve_large(dual, gram, feasible_start(dual), fresh, problem.weights)
    return max(problem.nu, float(np.abs(c).sum() / (C * problem.weights.sum())))
