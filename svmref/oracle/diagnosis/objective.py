"""Answers that minimise another objective: a squared loss, or a bias that is penalised or absent.

None of these is a `Problem`, but each changes the dual in a small way.

    squared loss C·ξ²   no upper bound, and c / 2Cw is added to g
    penalty ½b²         no equality constraint, and b = Σc
    no bias             no equality constraint, and b = 0
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from svmref.errors import SvmrefError
from svmref.kernels import Precomputed
from svmref.oracle.audit.case import Case
from svmref.oracle.audit.comparison import guess, leeway
from svmref.oracle.audit.evidence import decision_values
from svmref.oracle.audit.rules import box, judge
from svmref.oracle.diagnosis.trial import SEARCHED_ROWS, Trial, Trials, broken, easy
from svmref.problems import Classification, Regression

PENALISED = "the bias is regularised (½b² is added, as by a constant feature or K + 1)"


def squared_loss(case: Case) -> Trials:
    loss = "hinge" if isinstance(case.problem, Classification) else "ε-insensitive loss"
    for softness, term in ((0.5, "C·Σξ²"), (1.0, "½C·Σξ²")):
        message = f"The answer is optimal for the squared {loss}, {term}, in place of C·Σξ"
        if _solves(case, softness, None):
            yield Trial(f"{message}.")
        elif _solves(case, softness, 1.0):
            yield Trial(f"{message}, and {PENALISED}. That is LIBLINEAR's default.")


def penalised_bias(case: Case) -> Trials:
    if _solves(case, 0.0, 1.0):
        yield Trial(f"The answer is optimal if {PENALISED}. An SVM leaves b free, so that Σc = 0.")


def no_bias(case: Case) -> Trials:
    if _solves(case, 0.0, 0.0):
        yield Trial(
            "The bias is missing: the answer is optimal for a machine with b = 0, "
            "whose dual lacks the constraint Σc = 0."
        )


def _solves(case: Case, softness: float, constant: float | None) -> bool:
    """Whether the answer is optimal once softness·c / Cw is added to g, and b = constant·Σc."""
    problem = case.problem
    if not isinstance(problem, Classification | Regression) or not broken(case):
        return False
    if softness and math.isinf(problem.C):
        return False
    if case.answer.coef is None:
        return _matches(case, problem, softness, constant)
    s = case.standing
    if softness:
        width = s.hi - s.lo
        lo, hi = np.where(s.lo < 0, -math.inf, 0), np.where(s.hi > 0, math.inf, 0)
        t = s.t - softness * s.c / np.where(width > 0, width, math.inf)
        # The loss adds to the curvature, so a smaller change in c moves a residual by u.
        geometry = replace(s.geometry, kappa=s.geometry.kappa + softness / width.max())
        s = replace(s, t=t, geometry=geometry).within(lo, hi)
    if constant is None:
        return bool(judge(problem, s))
    b = constant * s.imbalance - s.anchor
    given = b if s.bias is None else s.bias
    return not box(s) and max(s.violations(given).max(), abs(given - b)) <= s.tol * s.u


def _matches(
    case: Case, problem: Classification | Regression, softness: float, constant: float | None
) -> bool:
    """Solve the other objective on a precomputed matrix, and compare the functions.

    To be rid of the bias, add each row's mirror image (−φ(x), −y): by symmetry b is then zero.
    """
    rows, output = np.flatnonzero(problem.weights), case.outputs[0]
    if not easy(case, SEARCHED_ROWS) or output.labels is not None:
        return False
    y, w = getattr(problem, "signs", problem.y)[rows], problem.weights[rows]
    K = problem.gram().block(rows, rows) + (constant or 0)
    if constant is not None:
        K, y, w = np.block([[K, -K], [-K, K]]), np.append(y, -y), np.tile(w / 2, 2)
    K = K + np.diag(softness / (problem.C * w))
    # Under a squared loss c = Cwξ / softness, and no slack ξ comes near this bound.
    C = problem.C * (1e3 * (1 + np.ptp(y)) if softness else 1)
    try:
        other = replace(problem, X=K, y=y, kernel=Precomputed(), sample_weight=w, C=C)
        solution = guess(other, case.tol)
    except SvmrefError:
        return False
    c, b = solution.coef.astype(float), float(solution.bias)
    if constant is not None:
        c = c[: len(rows)] - c[len(rows) :]
        b = constant * c.sum()
    f = decision_values(problem, np.bincount(rows, c, problem.n), b, output.Z)
    allowed = leeway(problem, f, problem.unit(f), case.tol)
    return bool((output.errors(f, allowed) <= allowed).all())
