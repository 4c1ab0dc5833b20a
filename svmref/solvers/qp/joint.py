"""Crammer–Singer and Weston–Watkins, by their textbook dual. `svmref.joint` states it."""

from __future__ import annotations

import math

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from svmref.certificate import Certificate, certify
from svmref.errors import InvalidInput, NotCertified
from svmref.joint import coefficients, feasible
from svmref.multiclass import OnePerClass
from svmref.numerics.arrays import Array, Matrix, frozen, used_columns
from svmref.problems import Multiclass
from svmref.solution import Solution
from svmref.solvers.qp.program import gram_matrix, require_finite_and_convex, run, split_off_mean

#: The most rows × classes. Time grows with the cube of this.
MAX_JOINT_SIZE = 4_000
#: The linear kernel may go past that, up to so many features × classes and non-zeros × classes.
MAX_JOINT_WEIGHTS, MAX_JOINT_ENTRIES = 5_000, 2_000_000


def solve_joint(problem: Multiclass, tol: float, max_iter: int | None) -> OnePerClass:
    """The optimum, if its relative gap, rounding included, is at most tol."""
    X = _narrow_features(problem)
    if X is None and problem.membership.size > MAX_JOINT_SIZE:
        raise InvalidInput(
            f"{problem.strategy} takes at most {MAX_JOINT_SIZE:,} rows × classes, not "
            f"{problem.membership.size:,} (or, with the linear kernel, {MAX_JOINT_WEIGHTS:,} "
            f"features × classes and {MAX_JOINT_ENTRIES:,} non-zeros × classes); "
            'use strategy="one-vs-one" or "one-vs-rest"'
        )
    require_finite_and_convex(problem)
    alpha, bias, steps = _solve_dual(problem, X, max_iter)
    # An interior point has no exact zeros. Of the ways to round it, the boldest good one is kept.
    answers = []
    for share in (1e-7, 1e-10, 0):
        rounded = feasible(problem, np.where(alpha > share * alpha.max(), alpha, 0))
        coef = coefficients(problem, rounded)
        answers.append((coef, certify(problem, coef, bias)))
    errors = [_error(*answer) for answer in answers]
    enough = max(min(errors), min(tol, 1e-10))
    coef, certificate = answers[np.argmax(np.array(errors) <= enough)]
    model = _model(problem, coef, bias, certificate, steps)
    if not min(errors) <= tol:
        raise NotCertified(
            f"the QP's answer is not certified optimal: after {steps} steps its relative gap, "
            f"rounding included, is {min(errors):.2g} where tol = {tol:g}. Standardise the "
            'features, lower C, raise max_iter if you set it, or use strategy="one-vs-one"',
            model,
        )
    return model


def _solve_dual(problem: Multiclass, X: Matrix, max_iter: int | None) -> tuple[Array, Array, int]:
    """α, each class's bias, and the steps taken. X is None unless ‖w‖² goes through features."""
    cost, beta, own = problem.C * problem.weights, problem.bias_penalty, problem.membership
    other, row = np.nonzero(~own & (cost > 0))
    label, count, counted = own.argmax(axis=0)[row], len(row), np.flatnonzero(cost)
    # Clarabel's tolerances are absolute for small numbers, so small ones are magnified.
    scale = min(1.0, cost.max())
    alpha = scale * cp.Variable(count, nonneg=True)
    signs = [(label == m) - 1.0 * (other == m) for m in range(len(own))]
    c = [_by_row(sign, row, problem.n) @ alpha for sign in signs]

    if problem.strategy == "crammer-singer":
        constraints = [_by_row(np.ones(count), row, problem.n)[counted] @ alpha <= cost[counted]]
    else:
        constraints = [alpha <= cost[row]]
    if X is None:
        K = gram_matrix(problem, counted)
        # A kernel that is PSD only on Σc = 0 is centred, which moves nothing but the biases.
        K, means = (K, 0 * counted) if beta else split_off_mean(K)
        norms = sum(cp.quad_form(c_m[counted], K, assume_PSD=True) for c_m in c)
    else:
        means = 0 * counted
        norms = sum(cp.sum_squares(X.T @ c_m) for c_m in c)
    objective, sums = cp.sum(alpha) - norms / 2, np.array(signs) @ alpha
    if beta == 0:
        # The sums add up to zero, so the last follows from the others, and its bias is set to 0.
        constraints.append(sums[:-1] == 0)
    elif beta < math.inf:
        objective -= cp.sum_squares(sums) / (2 * beta)
    _, steps = run(cp.Maximize(objective / scale), constraints, max_iter)

    found = np.zeros(own.shape)
    found[other, row] = alpha.value
    if beta:
        return found, sums.value / beta + 0.0, steps
    bias = np.append(scale * constraints[-1].dual_value, 0)
    bias -= coefficients(problem, found)[:, counted] @ means
    return found, bias - bias.mean(), steps


def _by_row(values: Array, row: Array, n: int) -> Matrix:
    """The matrix that adds up each training row's multipliers, each times its value."""
    used = np.flatnonzero(values)
    return csr_array((values[used], (row[used], used)), (n, len(row)))


def _narrow_features(problem: Multiclass) -> Matrix | None:
    """The rows, if the kernel is linear and w is a smaller program than K and within the limits."""
    if not problem.kernel.linear:
        return None
    X, k = used_columns(problem.X)[1][0], len(problem.classes)
    within = X.shape[1] * k <= MAX_JOINT_WEIGHTS and X.nnz * k <= MAX_JOINT_ENTRIES
    return X if within and 0 < X.shape[1] <= problem.n else None


def _error(coef: Array, certificate: Certificate) -> float:
    hidden = certificate.rounding * np.abs(coef).sum()
    return certificate.relative_gap + hidden / certificate.primal


def _model(
    problem: Multiclass, coef: Array, bias: Array, certificate: Certificate, steps: int
) -> OnePerClass:
    solutions = [
        Solution(
            task="classification",
            kernel=problem.kernel,
            coef=frozen(c + 0),
            bias=b,
            bias_interval=(b, b),
            certificate=certificate,
            support_vectors=problem.kernel.support_vectors(problem.X, np.flatnonzero(c)),
            classes=frozen(np.array([-1, 1])),
            epsilon=None,
            centre=None,
            centred_bias=b,
            iterations=steps,
            bias_penalty=problem.bias_penalty,
        )
        for c, b in zip(coef, bias.tolist(), strict=True)
    ]
    return OnePerClass(problem.strategy, problem.classes, tuple(solutions))
