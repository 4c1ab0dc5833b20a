"""The hard margin and the ν-classifier, through the nearest points of the classes' hulls.

The hull problem always has a solution, even when no plane separates the classes. If its margin ρ
is positive, dividing by ρ gives the classifier. If ρ is zero, the hulls meet at that solution.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from svmref.dual import ULPS, middle
from svmref.errors import Infeasible, InvalidInput
from svmref.numerics.arrays import Array, row_kinds
from svmref.numerics.precision import FLOAT64
from svmref.problems import NuClassification, Problem, TwoClasses


def margin(limits: list[tuple[Any, Any]]) -> Any:
    """ρ, from the two classes' intervals of biases: the groups' biases are b − ρ and b + ρ."""
    (positive_least, positive_greatest), (negative_least, negative_greatest) = limits
    return middle(negative_least - positive_greatest, negative_greatest - positive_least) / 2


def shared_weights(problem: TwoClasses) -> Array:
    """The most weight that each row can take so that equal rows of opposite label cancel."""
    X, v, positive = problem.X, problem.weights, problem.signs > 0
    kind = row_kinds(X)
    ours = np.bincount(2 * kind + positive, v, minlength=2 * problem.n)
    own, other = ours[2 * kind + positive], ours[2 * kind + ~positive]
    return v * np.divide(np.minimum(own, other), own, out=np.zeros(problem.n), where=own > 0)


def refuse_overlap(problem: TwoClasses, alpha: Array, slack: float) -> None:
    """Refuse a hard margin if the hulls meet at the weights α, and a ν that α uses up.

    `slack` is the relative error of Σα.
    """
    if not isinstance(problem, NuClassification):
        if alpha.any():
            raise inseparable(problem.signs, alpha)
    elif problem.nu <= (least := alpha.sum() / problem.weights.sum()) * (1 + slack):
        raise degenerate(problem, least)


def prepare(problem: Problem, tol: float, precise_work: int) -> float:
    """Refuse hulls that meet in equal rows, and give the least margin that is worth a search.

    That is zero, save for a ν-classifier that is too large for more digits and whose kernel leaves
    it some margin. Under the other kernels the solver must go on to show whether there is one.
    """
    assert isinstance(problem, TwoClasses)
    # Under other kernels the least ν may be larger, so the solver must find the range to report.
    if problem.hard_margin or problem.kernel.separates_distinct_rows:
        refuse_overlap(problem, shared_weights(problem), slack=ULPS * FLOAT64.eps)
    if not isinstance(problem, NuClassification) or not problem.kernel.separates_distinct_rows:
        return 0.0
    gram = problem.gram()
    if 2 * gram.work(int(problem.nu * problem.n)) <= precise_work:
        return 0.0
    rounding = FLOAT64.eps * problem.nu * float(gram.column_bounds @ problem.weights)
    return rounding / max(tol, 1e-6) / 4


def inseparable(signs: Array, alpha: Array) -> Infeasible:
    """The error for a hard margin whose hulls meet at the weights α."""
    witness = np.asarray(alpha, dtype=float)
    witness = witness / witness[signs > 0].sum()
    negative, positive = (_listed(np.flatnonzero(witness * signs * sign > 0)) for sign in (-1, 1))
    return Infeasible(
        "the classes are not separable, so the hard margin is infeasible: in feature space, a "
        f"weighted mean of {positive} equals one of {negative}, which is the witness. "
        "Use a finite C",
        witness=witness,
    )


def degenerate(problem: NuClassification, least: float) -> InvalidInput:
    """The error for a ν that is too small, given the largest ν at which the hulls meet."""
    usable = (
        f"Use nu above {least:.6g} and at most {problem.max_nu:.6g}"
        if least < problem.max_nu * (1 - 1e-6)
        else "No nu is usable with this kernel"
    )
    return InvalidInput(
        f"nu = {problem.nu:g} is degenerate: the classes overlap so much that the margin is zero "
        f"and w = 0. {usable}"
    )


def _listed(rows: Array) -> str:
    shown = ", ".join(map(str, rows[:8])) + (", …" if len(rows) > 8 else "")
    return f"rows {shown}" if len(rows) > 1 else f"row {shown}"
