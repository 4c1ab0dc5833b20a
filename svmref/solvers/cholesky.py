"""Cholesky factors and their triangular solves: LAPACK's in float64, plain loops beyond it."""

from __future__ import annotations

import numpy as np
from scipy.linalg import blas, lapack

from svmref.arrays import Array


def cholesky(H: Array) -> Array | None:
    """L with LLᵀ = H, in the lower triangle of H's own memory; None if H is not definite."""
    if H.dtype != object:
        L, failed = lapack.dpotrf(H.T, lower=True, clean=False, overwrite_a=True)
        return None if failed else L
    for j in range(len(H)):
        column = H[j:, j] - H[j:, :j] @ H[j, :j]
        if not column[0] > 0:
            return None
        H[j:, j] = column / column[0] ** 0.5
    return H


def forward(L: Array, v: Array) -> Array:
    """L⁻¹v."""
    if L.dtype != object:
        return blas.dtrsv(L, v, lower=True)
    x = v.copy()
    for j in range(int(np.argmax(v != 0)), len(x)):
        x[j] = (x[j] - L[j, :j] @ x[:j]) / L[j, j]
    return x


def backward(L: Array, v: Array) -> Array:
    """L⁻ᵀv."""
    if L.dtype != object:
        return blas.dtrsv(L, v, lower=True, trans=True)
    return forward(L.T[::-1, ::-1], v[::-1])[::-1]
