"""Judge a plane against ‖w‖₁ + √β·|b| + C Σ v·max(0, 1 − y·f(x))², which is LIBLINEAR's `-s 5`.

This objective has no kernel form, so it is no `Problem`. A `Classification` holds its data, its C
and its β, and cvxpy finds the optimum.
"""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np

from svmref.kernels import squared_norms
from svmref.numerics.arrays import Array, is_sparse
from svmref.oracle.adapters.machines import Part
from svmref.oracle.audit.residuals import function_tolerance
from svmref.oracle.report import Finding, Report, worst
from svmref.problems import Problem

#: The most non-zero entries of X, and the most features, that go to cvxpy.
MAX_ENTRIES, MAX_FEATURES = 2_000_000, 5_000


def l1_norm(problem: Problem, w: Array, bias: float) -> float:
    """The penalty, ‖w‖₁ + √β·|b|."""
    return float(np.abs(w).sum() + (math.sqrt(problem.bias_penalty) * abs(bias) if bias else 0))


def l1_optimum(problem: Problem) -> tuple[Array, float] | None:
    """An optimal w and b, or None if the problem is too large or too badly scaled."""
    X, beta = problem.X, problem.bias_penalty
    if (X.nnz if is_sparse(X) else X.size) > MAX_ENTRIES or X.shape[1] > MAX_FEATURES:
        return None
    import cvxpy as cp

    w: Any = cp.Variable(X.shape[1])
    b: Any = cp.Constant(0) if beta == math.inf else cp.Variable()
    penalty = cp.norm1(w) + (0 if beta == math.inf else math.sqrt(beta) * cp.abs(b))
    losses = cp.square(cp.pos(1 - cp.multiply(problem.targets, X @ w + b)))
    program = cp.Problem(cp.Minimize(penalty + problem.scalars["C"] * problem.weights @ losses))
    try:
        with warnings.catch_warnings(action="ignore"):  # The status says the same.
            program.solve(solver=cp.CLARABEL)
    except cp.SolverError:
        return None
    return (w.value, float(b.value)) if program.status == cp.OPTIMAL else None


def audit_l1(part: Part, tol: float, seek_cause: bool) -> Report:
    """Compare with one optimum. All optimal planes share their slacks and their penalty."""
    problem, w, bias = part.problem, part.candidate.w, float(part.candidate.bias)
    if not np.isfinite(np.append(w, bias)).all():
        return Report(findings=(Finding("not-finite", "The weights are not all finite."),))
    if (optimum := l1_optimum(problem)) is None:
        doubt = (
            "The optimum of the L1 objective could not be found: the features are badly scaled, "
            f"or there are over {MAX_FEATURES:,} of them or over {MAX_ENTRIES:,} non-zero entries."
        )
        return Report(doubts=(doubt,))
    rows, allowed = np.flatnonzero(problem.weights), function_tolerance(tol)
    X, y = problem.X[rows], problem.alpha_signs[rows]
    given, best = (np.minimum(y * (X @ normal + b), 1) for normal, b in ((w, bias), optimum))
    excess = np.abs(given - best) / (allowed * np.maximum(np.abs(best), 1)) - 1
    if excess[i := excess.argmax()] > 0:
        message = (
            f"At row {rows[i]}, the model has the slack {1 - given[i]:.6g}, but the optimum of its "
            f"own objective has {1 - best[i]:.6g}. They disagree at {(excess > 0).sum()} of "
            f"{len(rows)} rows."
        )
        size = float(abs(given[i] - best[i]))
        return Report((Finding("function", message, None, size, allowed, worst(excess, rows)),))
    norm, least = l1_norm(problem, w, bias), l1_norm(problem, *optimum)
    allowed *= max(least, 1 / math.sqrt(squared_norms(X).max() or 1))
    if norm - least > allowed:
        message = (
            f"The slacks are optimal, but the penalty is {norm:.6g} where {least:.6g} would do."
        )
        return Report((Finding("w", message, "w-recovery", norm - least, allowed),))
    error = np.abs(given - best).max()
    return Report(confirmed=(f"At every row, the slack is within {error:.2g} of the optimum's.",))
