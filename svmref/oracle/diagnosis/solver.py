"""Faults of the solver itself. Most leave only a symptom, which names a kind of fault."""

from __future__ import annotations

import numpy as np

from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.rules import judge
from svmref.oracle.diagnosis.trial import Trial, Trials, broken, optimum, sizes


def dropped_small(case: Case) -> Trials:
    """Put our own small coefficients where the answer has zeros."""
    if case.answer.coef is None or "box" in broken(case) or not broken(case) - {"bias"}:
        return
    coef, size = FLOAT64.lift(case.answer.coef), sizes(case)
    # Dropping leaves the sum off, unless nothing is left. That spares other answers a solve.
    if abs(case.standing.imbalance) < 1e-7 * size.sum() or (ours := optimum(case)) is None:
        return
    missing = np.where(size == 0, FLOAT64.lift(ours.solution.coef), 0)
    largest = float(np.abs(missing).max())
    if not 0 < largest < 0.999 * size.min(where=size > 0, initial=np.inf):
        return
    # Our coefficients are not the program's to the last digit, so the sum needs a nudge.
    excess = case.standing.imbalance + missing.sum()
    if abs(excess) <= 0.05 * np.abs(missing).sum():
        restored = coef + missing - excess * np.abs(missing) / np.abs(missing).sum()
        message = (
            "Small coefficients were dropped: the answer is optimal with "
            f"{np.count_nonzero(missing)} more, of up to {largest:.3g}. A fixed threshold for "
            "support vectors fails when C is small or the kernel's values are large."
        )
        yield Trial(message, case.corrected(coef=restored), largest)
        if "balance" in broken(case):
            yield Trial(message, case.corrected((), coef=restored, bias=None), largest)


def outside_box(case: Case) -> Trials:
    if "box" in broken(case):
        message = (
            "The solver lets a multiplier go outside its box, 0 ≤ α ≤ C·weight. "
            "In SMO, check the limits L and H to which each step is clipped."
        )
        yield Trial(message, tested=_passes_in_a_wider_box(case))


def unbalanced(case: Case) -> Trials:
    if "balance" in broken(case):
        message = (
            "The solver does not keep the equality constraint on the sum of the coefficients. "
            "Start from a point that meets it, and move two at a time by opposite amounts."
        )
        yield Trial(message, tested=False)


def stopped_early(case: Case) -> Trials:
    if broken(case) == {"optimality"} and not sizes(case).any():
        yield Trial("The solver stopped early, before its first step: every coefficient is zero.")
    if broken(case) in ({"optimality"}, {"function"}):
        message = (
            "The solver stopped early, or solves a problem that is not among the known mistakes. "
            "Stop only when no pair violates the KKT conditions, never on a count of steps."
        )
        if case.answer.coef is not None and (u := case.standing.u) < 0.1:
            message += (
                f" Here f is only of size {u:.2g}, so an absolute tolerance such as LIBSVM's 0.001 "
                "is too coarse."
            )
        yield Trial(message, tested=False)


def bias_formula(case: Case) -> Trials:
    if broken(case) == {"bias"}:
        message = (
            "The formula for the bias is wrong, or its value is stale. Average y − g over the free "
            "support vectors; with none, take any value in the interval."
        )
        yield Trial(message, tested=False)


def _passes_in_a_wider_box(case: Case) -> bool:
    """Unless several coefficients reach the same wider bound, which points to another C."""
    s = case.standing
    reach = np.abs(s.c) / np.where(s.hi > s.lo, s.hi - s.lo, np.inf)
    at_widest = np.count_nonzero(reach > max(1, 0.9999 * reach.max()))
    wrong_sign = (s.c * (s.hi + s.lo)).min() < 0
    if at_widest > 1 or wrong_sign:
        return False
    return bool(judge(case.problem, s.within(np.minimum(s.lo, s.c), np.maximum(s.hi, s.c))))
