"""Explicit feature maps: rows φ(x) whose inner products are a kernel's values."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmref.errors import IndefiniteKernel, InvalidInput
from svmref.kernels import RBF, Polynomial, squared_norms
from svmref.numerics.arrays import Array, as_matrix, as_number, dense
from svmref.psd import psd_tolerance, require_symmetric

#: The most entries, rows × features, that a map may compute: 200 MB of float64.
MAX_FEATURE_ENTRIES = 25_000_000
#: The highest order of a Taylor map.
MAX_ORDER = 100


def monomials(X: Array, degree: int) -> Iterator[Array]:
    """For k = 0, …, degree, the features whose inner product is (x·z)ᵏ.

    They are √(k! / a₁!…a_d!)·x₁^a₁…x_d^a_d for all exponents with sum k, in dictionary order.
    """
    d = X.shape[1]
    # Each monomial's first variable, and the exponent that it has there.
    block, first, exponent = np.ones((len(X), 1)), np.array([d]), np.array([0])
    yield block
    for k in range(1, degree + 1):
        # Put xⱼ in front of each monomial that has no earlier variable: those at the end.
        counts = len(first) - first.searchsorted(np.arange(d))
        j = np.repeat(np.arange(d), counts)
        rest = np.arange(len(j)) + len(first) - counts.cumsum()[j]
        first, exponent = j, np.where(first[rest] == j, exponent[rest] + 1, 1)
        block = X[:, j] * block[:, rest] * np.sqrt(k / exponent)
        yield block


def polynomial_features(X: Any, kernel: Polynomial) -> Array:
    """φ(x) for each row, with φ(x)·φ(z) = (γ x·z + r)ᵖ = Σ C(p, k)·rᵖ⁻ᵏ·(γ x·z)ᵏ.

    There are C(d + p, p) features, by rising degree; with r = 0, only those of degree p.

    Raises:
        InvalidInput: If r < 0, or the map is past `MAX_FEATURE_ENTRIES`, or it overflows.
    """
    if not isinstance(kernel, Polynomial) or not kernel.psd:
        raise InvalidInput(f"this map needs a Polynomial kernel with coef0 ≥ 0, not {kernel!r}")
    p, root = kernel.degree, np.sqrt(kernel.coef0)
    with np.errstate(over="ignore", invalid="ignore"):
        U = math.sqrt(kernel.gamma) * _rows(X, p)
        blocks = [
            math.sqrt(math.comb(p, k)) * root ** (p - k) * block
            for k, block in enumerate(monomials(U, p))
            if root > 0 or k == p
        ]
    return _joined(blocks)


def rbf_features(X: Any, kernel: RBF, order: int) -> Array:
    """φ(x) for each row, from exp(−γ‖x‖²)·exp(−γ‖z‖²)·Σ (2γ x·z)ᵏ / k! cut off after k = order.

    There are C(d + order, order) features. The error at (x, z) is at most √(e(x)·e(z)), where
    e(x) = 1 − ‖φ(x)‖². It grows with γ‖x‖², so centre the rows first.

    Raises:
        InvalidInput: If the map is past `MAX_ORDER` or `MAX_FEATURE_ENTRIES`, or it overflows.
    """
    if not isinstance(kernel, RBF):
        raise InvalidInput(f"this map needs an RBF kernel, not {kernel!r}")
    if as_number(order, "order") not in range(MAX_ORDER + 1):
        raise InvalidInput(f"order must be a whole number from 0 to {MAX_ORDER}, not {order}")
    with np.errstate(over="ignore", invalid="ignore"):
        U = math.sqrt(2 * kernel.gamma) * _rows(X, int(order))
        envelope = np.exp(-squared_norms(U) / 2)[:, None]
        blocks = [
            envelope * block / math.sqrt(math.factorial(k))
            for k, block in enumerate(monomials(U, int(order)))
        ]
    return _joined(blocks)


def mercer_features(K: Any) -> Array:
    """Φ = V√Λ, where K = VΛVᵀ: one row for each point, with ΦΦᵀ = K up to rounding.

    The largest eigenvalue comes first. Those that rounding cannot tell from zero are dropped,
    so Φ has as many columns as K has rank.

    Raises:
        IndefiniteKernel: If K is not PSD. Its `witness` is a unit vector v with vᵀKv < 0.
        InvalidInput: If K is not symmetric, or is past `MAX_FEATURE_ENTRIES`.
    """
    K = as_matrix(K, "K")
    _require_room(*K.shape)
    K = dense(K)
    require_symmetric(K)
    eigenvalues, V = np.linalg.eigh(K)
    tolerance = psd_tolerance(K)
    if eigenvalues[0] < -tolerance:
        raise IndefiniteKernel(
            f"K has no feature map, as it is not PSD: vᵀKv = {eigenvalues[0]:.3g} for a unit v",
            witness=V[:, 0],
        )
    kept = np.flatnonzero(eigenvalues > tolerance)[::-1]
    return V[:, kept] * np.sqrt(eigenvalues[kept])


def _rows(X: Any, degree: int) -> Array:
    """X, checked and dense, if there is room for all its monomials up to that degree."""
    X = as_matrix(X)
    _require_room(X.shape[0], math.comb(X.shape[1] + degree, degree))
    return dense(X)


def _require_room(rows: int, features: int) -> None:
    if max(rows, 1) * features > MAX_FEATURE_ENTRIES:
        count = f"{features:,}" if features < 10**15 else f"about 1e{math.log10(features):.0f}"
        raise InvalidInput(
            f"{rows:,} rows × {count} features is past the limit of {MAX_FEATURE_ENTRIES:,} "
            "entries for an explicit map; use fewer of either, or solve with the kernel itself"
        )


def _joined(blocks: list[Array]) -> Array:
    features = np.hstack(blocks)
    if not np.isfinite(features).all():
        raise InvalidInput("the features overflow float64; scale X")
    return features
