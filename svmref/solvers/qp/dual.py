"""Each machine's textbook dual. Rows of weight zero are left out, as their α is zero."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmref.numerics.arrays import Array
from svmref.problems import Problem, TwoClasses
from svmref.solvers.qp.overlap import require_margin
from svmref.solvers.qp.program import (
    gram_matrix,
    linear_features,
    per_row,
    require_solvable,
    run,
    split_off_mean,
)

#: The objective to maximise, and the constraints besides α ≥ 0. The first is the bias's, on Σc.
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


def classification(alpha: Any, quadratic: Form, y: Array, v: Array, C: float) -> Program:
    """Maximise Σα − ½ Σ αᵢαⱼyᵢyⱼKᵢⱼ subject to Σαy = 0 and 0 ≤ αᵢ ≤ Cvᵢ.

    `quadratic(c)` is cᵀKc.
    """
    box = [alpha <= C * v] if math.isfinite(C) else []
    return cp.sum(alpha) - quadratic(cp.multiply(y, alpha)) / 2, [y @ alpha == 0, *box]


def squared_classification(alpha: Any, quadratic: Form, y: Array, v: Array, C: float) -> Program:
    """The hard margin's dual, less Σ αᵢ²/(4Cvᵢ). Least squares also lets α be negative."""
    objective, constraints = classification(alpha, quadratic, y, v, math.inf)
    return objective - (1 / (4 * C * v)) @ alpha**2, constraints


def nu_classification(alpha: Any, quadratic: Form, y: Array, v: Array, nu: float) -> Program:
    """Maximise −½ Σ αᵢαⱼyᵢyⱼKᵢⱼ subject to Σαy = 0, Σα = νΣv and 0 ≤ αᵢ ≤ vᵢ."""
    constraints = [y @ alpha == 0, cp.sum(alpha) == nu * v.sum(), alpha <= v]
    return -quadratic(cp.multiply(y, alpha)) / 2, constraints


def regression(
    alpha: Any, alpha_star: Any, quadratic: Form, y: Array, Cv: Array, epsilon: float
) -> Program:
    """Maximise y·c − εΣ(α + α*) − ½ cᵀKc, where c = α − α*, with Σc = 0 and 0 ≤ α, α* ≤ Cv."""
    c = alpha - alpha_star
    objective = y @ c - epsilon * cp.sum(alpha + alpha_star) - quadratic(c) / 2
    return objective, [cp.sum(c) == 0, alpha <= Cv, alpha_star <= Cv]


def squared_regression(
    alpha: Any, alpha_star: Any, quadratic: Form, y: Array, Cv: Array, epsilon: float
) -> Program:
    """Regression with no upper bounds, less Σ (αᵢ² + αᵢ*²)/(4Cvᵢ)."""
    objective, (balance, *_) = regression(alpha, alpha_star, quadratic, y, Cv, epsilon)
    return objective - (1 / (4 * Cv)) @ (alpha**2 + alpha_star**2), [balance]


def nu_regression(
    alpha: Any, alpha_star: Any, quadratic: Form, y: Array, Cv: Array, nu: float
) -> Program:
    """Regression with no ε term, and with Σ(α + α*) = CνΣv."""
    objective, constraints = regression(alpha, alpha_star, quadratic, y, Cv, epsilon=0)
    return objective, [*constraints, cp.sum(alpha + alpha_star) == nu * Cv.sum()]


def one_class(alpha: Any, quadratic: Form, v: Array, nu: float) -> Program:
    """Maximise −½ αᵀKα subject to Σα = νΣv and 0 ≤ αᵢ ≤ vᵢ."""
    return -quadratic(alpha) / 2, [cp.sum(alpha) == nu * v.sum(), alpha <= v]


def with_bias_penalty(program: Program, c: Any, beta: float) -> Program:
    """Adding ½βb² to the primal turns the constraint Σc = 0 into the term −(Σc)²/(2β)."""
    objective, (_, *others) = program
    return objective - cp.sum(c) ** 2 / (2 * beta) if beta < math.inf else objective, others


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
    unit = scale if "C" in problem.scalars else scale**2
    nonneg = problem.loss != "least-squares"
    alpha, alpha_star = (scale * cp.Variable(len(rows), nonneg=nonneg) for _ in range(2))
    objective, constraints = program = _program(problem, alpha, alpha_star, rows)
    if problem.bias_penalty:
        c = (
            alpha - alpha_star
            if problem.is_regression
            else cp.multiply(_signs(problem)[rows], alpha)
        )
        objective, constraints = with_bias_penalty(program, c, problem.bias_penalty)
    value, steps = run(cp.Maximize(objective / unit), constraints, max_iter)
    a = per_row(alpha.value, rows, problem.n)
    a_star = per_row(alpha_star.value, rows, problem.n) if problem.is_regression else 0 * a
    coef = a * _signs(problem) - a_star
    return DualOptimum(value * unit, a, a_star, coef, steps)


def largest_alpha(problem: Problem) -> float:
    """The most that any α can be, given its box and the sum that ν sets."""
    most = min(problem.weights.max(), problem.scalars.get("nu", 1.0) * problem.weights.sum())
    return float(problem.scalars.get("C", 1.0) * most)


def _signs(problem: Problem) -> Array:
    return problem.signs if isinstance(problem, TwoClasses) else np.ones(problem.n)


def _program(problem: Problem, alpha: Any, alpha_star: Any, rows: Array) -> Program:
    quadratic, v, scalars = _quadratic_form(problem, rows), problem.weights[rows], problem.scalars
    if problem.targets is None:
        return one_class(alpha, quadratic, v, scalars["nu"])
    y = problem.targets[rows]
    if problem.is_classification:
        if problem.has_nu:
            return nu_classification(alpha, quadratic, y, v, scalars["nu"])
        state = squared_classification if problem.squared_loss else classification
        return state(alpha, quadratic, y, v, scalars["C"])
    # Where Σc = 0, an offset in y changes nothing but the digits that are lost.
    y, Cv = y if problem.bias_penalty else y - np.median(y), scalars["C"] * v
    if problem.has_nu:
        return nu_regression(alpha, alpha_star, quadratic, y, Cv, scalars["nu"])
    tube = squared_regression if problem.squared_loss else regression
    return tube(alpha, alpha_star, quadratic, y, Cv, scalars["epsilon"])


def _quadratic_form(problem: Problem, rows: Array) -> Form:
    """cᵀKc as cvxpy needs it, which is convex in every direction and not only on Σc = 0."""
    if (X := linear_features(problem, rows)) is not None:
        return lambda c: cp.sum_squares(X.T @ c)
    K = gram_matrix(problem, rows)
    if problem.kernel.psd or problem.bias_penalty:
        return lambda c: cp.quad_form(c, K, assume_PSD=True)
    K, a = split_off_mean(K)
    return lambda c: cp.quad_form(c, K, assume_PSD=True) + 2 * problem.coef_sum * (a @ c)
