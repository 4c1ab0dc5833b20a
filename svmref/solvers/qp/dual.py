"""Each machine's textbook dual. Rows of weight zero are left out, as their α is zero."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmref.numerics.arrays import Array
from svmref.problems import Problem, RealTargets, TwoClasses
from svmref.solvers.qp.overlap import require_margin
from svmref.solvers.qp.program import (
    gram_matrix,
    linear_features,
    per_row,
    require_solvable,
    run,
    split_off_mean,
    total_coef,
)

#: The objective to maximise, and the constraints besides α ≥ 0.
Program = tuple[Any, list[Any]]
#: c ↦ cᵀKc, which is ‖w‖².
Form = Callable[[Any], Any]


@dataclass(frozen=True, eq=False)
class DualOptimum:
    """The solution of a textbook dual, in LIBSVM's scaling but not divided by a ν-SVC's ρ.

    Attributes:
        value: The dual objective.
        alpha: α, one for each training row.
        alpha_star: α*, the multipliers of the tube's other side; zero but in regression.
        coef: The signed coefficients: αy, α − α*, or α for one class.
        iterations: The interior-point steps taken.
    """

    value: float
    alpha: Array
    alpha_star: Array
    coef: Array
    iterations: int


def classification(alpha: Any, quadratic: Form, y: Array, weights: Array, C: float) -> Program:
    """Maximise Σα − ½ Σ αᵢαⱼyᵢyⱼKᵢⱼ subject to Σαy = 0 and 0 ≤ αᵢ ≤ Cwᵢ."""
    box = [alpha <= C * weights] if math.isfinite(C) else []
    return cp.sum(alpha) - quadratic(cp.multiply(y, alpha)) / 2, [y @ alpha == 0, *box]


def nu_classification(alpha: Any, quadratic: Form, y: Array, weights: Array, nu: float) -> Program:
    """Maximise −½ Σ αᵢαⱼyᵢyⱼKᵢⱼ subject to Σαy = 0, Σα = νΣw and 0 ≤ αᵢ ≤ wᵢ."""
    constraints = [y @ alpha == 0, cp.sum(alpha) == nu * weights.sum(), alpha <= weights]
    return -quadratic(cp.multiply(y, alpha)) / 2, constraints


def regression(
    alpha: Any, star: Any, quadratic: Form, y: Array, most: Array, epsilon: float
) -> Program:
    """Maximise y·c − εΣ(α + α*) − ½ cᵀKc, where c = α − α*, with Σc = 0 and 0 ≤ α, α* ≤ Cw."""
    c = alpha - star
    objective = y @ c - epsilon * cp.sum(alpha + star) - quadratic(c) / 2
    return objective, [cp.sum(c) == 0, alpha <= most, star <= most]


def nu_regression(
    alpha: Any, star: Any, quadratic: Form, y: Array, most: Array, nu: float
) -> Program:
    """Regression with no ε term, and with Σ(α + α*) = CνΣw."""
    objective, constraints = regression(alpha, star, quadratic, y, most, epsilon=0)
    return objective, [*constraints, cp.sum(alpha + star) == nu * most.sum()]


def one_class(alpha: Any, quadratic: Form, weights: Array, nu: float) -> Program:
    """Maximise −½ αᵀKα subject to Σα = νΣw and 0 ≤ αᵢ ≤ wᵢ."""
    return -quadratic(alpha) / 2, [cp.sum(alpha) == nu * weights.sum(), alpha <= weights]


def solve_dual(problem: Problem, max_iter: int | None = None) -> DualOptimum:
    """The optimum of the problem's textbook dual, as Clarabel leaves it: no certificate is made.

    Raises:
        InvalidInput: For an indefinite kernel, a ν with no margin, or too many rows.
        Infeasible: For a hard margin on classes that cannot be separated.
        NotCertified: If Clarabel gives no answer.
    """
    require_solvable(problem)
    require_margin(problem)
    rows = np.flatnonzero(problem.weights)
    # Clarabel's tolerances are absolute for small numbers, so small ones are magnified.
    scale = min(1.0, max(largest_alpha(problem), 1e-150))
    unit = scale if hasattr(problem, "C") else scale**2
    alpha, star = (scale * cp.Variable(len(rows), nonneg=True) for _ in range(2))
    objective, constraints = _program(problem, alpha, star, rows)
    value, steps = run(cp.Maximize(objective / unit), constraints, max_iter)
    a = per_row(alpha.value, rows, problem.n)
    a_star = per_row(star.value, rows, problem.n) if isinstance(problem, RealTargets) else 0 * a
    coef = a * problem.signs if isinstance(problem, TwoClasses) else a - a_star
    return DualOptimum(value * unit, a, a_star, coef, steps)


def largest_alpha(problem: Problem) -> float:
    """The most that any α can be, given its box and the sum that ν sets."""
    most = min(problem.weights.max(), getattr(problem, "nu", 1.0) * problem.weights.sum())
    return float(getattr(problem, "C", 1.0) * most)


def _program(problem: Any, alpha: Any, star: Any, rows: Array) -> Program:
    quadratic, weights = _quadratic_form(problem, rows), problem.weights[rows]
    if isinstance(problem, RealTargets):
        # As Σc = 0, an offset in y changes nothing but the digits that are lost.
        y, most = problem.y[rows] - np.median(problem.y[rows]), problem.C * weights
    match problem.task:
        case "classification":
            return classification(alpha, quadratic, problem.signs[rows], weights, problem.C)
        case "nu-classification":
            return nu_classification(alpha, quadratic, problem.signs[rows], weights, problem.nu)
        case "regression":
            return regression(alpha, star, quadratic, y, most, problem.epsilon)
        case "nu-regression":
            return nu_regression(alpha, star, quadratic, y, most, problem.nu)
    return one_class(alpha, quadratic, weights, problem.nu)


def _quadratic_form(problem: Problem, rows: Array) -> Form:
    """cᵀKc as cvxpy needs it, which is convex in every direction and not only on Σc = 0."""
    if (X := linear_features(problem, rows)) is not None:
        return lambda c: cp.sum_squares(X.T @ c)
    K = gram_matrix(problem, rows)
    if problem.kernel.psd:
        return lambda c: cp.quad_form(c, K, assume_PSD=True)
    K, a = split_off_mean(K)
    total = total_coef(problem)
    return lambda c: cp.quad_form(c, K, assume_PSD=True) + 2 * total * (a @ c)
