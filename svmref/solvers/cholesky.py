"""Cholesky factors and their triangular solves: LAPACK's in float64, plain loops beyond it."""

from __future__ import annotations

import numpy as np
from scipy.linalg import blas, lapack

from svmref.numerics.arrays import Array
from svmref.numerics.threads import even_slices, for_each

PANEL = 192


def cholesky(H: Array) -> Array | None:
    """L with LLᵀ = H, in the lower triangle of H's own memory; None if H is not definite.

    A large H is done a panel of columns at a time, so that threads share the products and
    Ctrl-C is heard. Nothing more than a panel's width above the diagonal is read.
    """
    width = 1 if H.dtype == object else PANEL if len(H) > 4 * PANEL else len(H)
    for j in even_slices(len(H), width):
        _subtract_earlier_columns(H, j)
        if not _factor_panel(H[j.start :, j]):
            return None
    return H


def forward(L: Array, v: Array) -> Array:
    """L⁻¹v."""
    if L.dtype != object:
        return blas.dtrsv(L.T, v, trans=True)
    x = v.copy()
    for j in range(int(np.argmax(v != 0)), len(x)):
        x[j] = (x[j] - L[j, :j] @ x[:j]) / L[j, j]
    return x


def backward(L: Array, v: Array) -> Array:
    """L⁻ᵀv."""
    if L.dtype != object:
        return blas.dtrsv(L.T, v)
    return forward(L.T[::-1, ::-1], v[::-1])[::-1]


def _subtract_earlier_columns(H: Array, j: slice) -> None:
    panel, done = H[j.start :, j], H[j.start :, : j.start]

    def subtract(i: slice) -> None:
        panel[i] -= done[i] @ H[j, : j.start].T

    if j.start:
        for_each(subtract, even_slices(len(panel), len(H) if H.dtype == object else 2 * PANEL))


def _factor_panel(panel: Array) -> bool:
    if panel.dtype == object:
        if definite := panel[0, 0] > 0:
            panel /= panel[0, 0] ** 0.5
        return definite
    top, rest = panel[: panel.shape[1]], panel[panel.shape[1] :]
    U, failed = lapack.dpotrf(top.T, clean=False, overwrite_a=True)
    top[:] = U.T
    if len(rest) and not failed:
        rest[:] = blas.dtrsm(1.0, U, rest.T, trans_a=True).T
    return not failed
