"""The Gram operator: all that the solver and the certificate see of the data.

It never holds the whole matrix.
"""

from __future__ import annotations

import math

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import RBF, DistanceKernel, InnerProductKernel, Kernel, Linear, Precomputed
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse, used_columns
from svmref.numerics.gram.base import Gram, StoredGram
from svmref.numerics.gram.formulas import (
    DistanceGram,
    FormulaGram,
    GaussianGram,
    InnerProductGram,
    LinearGram,
)
from svmref.numerics.precision import FLOAT64, MAX_PRECISE_WORK, Precision

__all__ = ["FormulaGram", "Gram", "gram_operator"]


def gram_operator(
    kernel: Kernel,
    X: Matrix,
    Z: Matrix | None = None,
    precision: Precision = FLOAT64,
    centre: Array | None = None,
) -> Gram:
    """The operator K[i, j] = k(Z[i] − centre, X[j] − centre); Z defaults to X.

    For a precomputed kernel, X is the square matrix or, with Z, the columns of Z to use.
    Beyond float64, build and use the operator inside `precision.context()`.
    """
    if isinstance(kernel, Precomputed):
        Z, X = (X, np.arange(X.shape[0])) if Z is None else (Z, X)
        return StoredGram(kernel, Z, X, precision)
    if not isinstance(kernel, InnerProductKernel | DistanceKernel):
        return Gram(kernel, X if Z is None else Z, X, precision)
    data = _working_copies([X] if Z is None else [X, Z], precision, centre)
    kind: type[Gram] = DistanceGram
    if isinstance(kernel, InnerProductKernel):
        kind = LinearGram if isinstance(kernel, Linear) else InnerProductGram
    elif isinstance(kernel, RBF) and precision == FLOAT64:
        kind = GaussianGram
    return kind(kernel, data[-1], data[0], precision)


def _working_copies(data: list[Matrix], precision: Precision, centre: Array | None) -> list[Matrix]:
    """The data as tiles want it. Sparse data turns dense only where that is small."""
    if centre is not None:
        return [precision.lift(dense(M)) - precision.lift(centre) for M in data]
    if any(map(is_sparse, data)):
        used, data = used_columns(*data)
        if not len(used):
            return [precision.lift(np.zeros((M.shape[0], 1))) for M in data]
        entries, stored = sum(math.prod(M.shape) for M in data), sum(M.nnz for M in data)
        if precision == FLOAT64 and entries > min(1 << 24, max(1 << 18, 24 * stored)):
            return data
    if precision != FLOAT64 and 16 * sum(math.prod(M.shape) for M in data) > MAX_PRECISE_WORK:
        raise InvalidInput(f"data of shape {data[-1].shape} is too large for {precision} numbers")
    return [precision.lift(dense(M)) for M in data]
