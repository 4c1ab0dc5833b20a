"""Do the classes' hulls meet in feature space? One linear program finds how far."""

from __future__ import annotations

import math

import cvxpy as cp
import numpy as np
from scipy.linalg import orth

from svmref.features import polynomial_features
from svmref.kernels import Polynomial
from svmref.numerics.arrays import Array, dense
from svmref.problems import Problem, TwoClasses
from svmref.psd import centred, psd_tolerance
from svmref.solvers import hulls
from svmref.solvers.qp.program import MAX_QP_ROWS, gram_matrix, linear_features, per_row, run

#: Two means are the same point if they differ by this much of the data's spread.
SAME = 1e-12


def require_margin(problem: Problem) -> None:
    """Refuse a hard margin on classes that overlap, and a ν that their overlap uses up."""
    if not problem.solved_by_hulls:
        return
    assert isinstance(problem, TwoClasses)
    hulls.refuse_overlap(problem, overlap(problem), slack=1e-9)


def overlap(problem: TwoClasses) -> Array:
    """The α of greatest sum with Σ αᵢyᵢφ(xᵢ) = 0, Σαy = 0 and 0 ≤ αᵢ ≤ vᵢ, as far as is sure."""
    rows = np.flatnonzero(problem.weights)
    basis = None if problem.kernel.separates_distinct_rows else _span(problem, rows)
    if basis is not None:
        balance = (basis * problem.signs[rows, None]).T
        most = problem.weights[rows] if problem.has_nu else 1
        alpha = cp.Variable(len(rows), nonneg=True)
        run(cp.Maximize(cp.sum(alpha)), [balance @ alpha == 0, alpha <= most])
        found = alpha.value
        if found.sum() > 1e-9 * np.min(most) and abs(balance @ found).max() <= SAME * found.sum():
            return per_row(np.where(found > SAME * found.max(), found, 0), rows, problem.n)
    return hulls.shared_weights(problem)


def _span(problem: Problem, rows: Array) -> Array | None:
    """An orthonormal basis of the values that w·φ + b can take at the rows, if one can be had."""
    features = linear_features(problem, rows)
    if isinstance(problem.kernel, Polynomial) and problem.kernel.psd:
        # Rounding wipes out the small eigenvalues of such a Gram matrix, but not its features.
        d, degree = problem.X.shape[1], problem.kernel.degree
        if math.comb(d + degree, d) > MAX_QP_ROWS:
            return None
        features = polynomial_features(dense(problem.X[rows]), problem.kernel)
    if features is None:
        K = gram_matrix(problem, rows)
        eigenvalues, eigenvectors = np.linalg.eigh(centred(K))
        features = eigenvectors[:, eigenvalues > psd_tolerance(K)]
    sizes = np.abs(features).max(axis=0)
    return orth(np.column_stack([features[:, sizes > 0] / sizes[sizes > 0], np.ones(len(rows))]))
