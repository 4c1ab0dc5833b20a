"""The points at which two functions are compared: training rows, midpoints and jittered rows."""

from __future__ import annotations

import numpy as np

from svmref.kernels import Custom, Precomputed
from svmref.numerics.arrays import Array, Matrix, is_sparse, spaced, stacked
from svmref.problems import Problem

#: The standard deviation of the jitter, as a share of each feature's own.
JITTER = 0.25


def probes(problem: Problem, most_rows: int, most_others: int) -> tuple[Matrix, Array]:
    """The points, and for each its training row, or −1. They are the same in every run."""
    rng = np.random.default_rng(0)
    counted = np.flatnonzero(problem.weights)
    rows = counted[spaced(len(counted), most_rows)]
    first, second, third = rng.choice(counted, (3, min(max(len(counted), 24), most_others)))
    X = problem.X
    parts = [X[rows], (X[first] + X[second]) / 2]
    # A row of kernel values that is not a mixture of the training rows' belongs to no point.
    if not isinstance(problem.kernel, Precomputed):
        parts.append(_jittered(problem, X[third], rng))
    Z = stacked(parts)
    return Z, np.concatenate([rows, np.full(Z.shape[0] - len(rows), -1)])


def spreads(problem: Problem) -> Array:
    """Each feature's standard deviation. A constant feature takes a typical one of the others."""
    X = problem.X[np.flatnonzero(problem.weights)]
    if is_sparse(X):
        square = (X * X).mean(axis=0)
        variance = square - X.mean(axis=0) ** 2
        sigma = np.sqrt(np.where(variance > 1e-12 * square, variance, 0))
    else:
        sigma = (X - X[0]).std(axis=0)
    varying = np.sort(sigma[sigma > 0])
    return np.where(sigma > 0, sigma, varying[(len(varying) - 1) // 2] if len(varying) else 1.0)


def _jittered(problem: Problem, Z: Matrix, rng: np.random.Generator) -> Matrix:
    if is_sparse(Z):
        Z.data *= np.exp(rng.normal(0, JITTER, Z.nnz))
        return Z
    Z = Z + rng.normal(0, JITTER, Z.shape) * spreads(problem)
    # A user's kernel may be defined only where the data lies.
    bounded = isinstance(problem.kernel, Custom)
    return Z.clip(problem.X.min(axis=0), problem.X.max(axis=0)) if bounded else Z
