"""Explicit feature maps: rows φ(x) whose inner products equal, or approximate, a kernel."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from svmref.errors import IndefiniteKernel, InvalidInput
from svmref.kernels import RBF, Polynomial, as_kernel, squared_norms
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
    """φ(x) for each row, with φ(x)·φ(z) = (γ x·z + κ)^q = Σ C(q, k)·κ^(q − k)·(γ x·z)ᵏ.

    Args:
        X: The rows to map, with d features each.
        kernel: A polynomial kernel.

    Returns:
        C(d + q, q) features for each row, by rising degree; with κ = 0, only those of degree q.

    Raises:
        InvalidInput: If κ < 0, or the map is past `MAX_FEATURE_ENTRIES`, or it overflows.
    """
    if not isinstance(kernel, Polynomial) or not kernel.psd:
        raise InvalidInput(f"this map needs a Polynomial kernel with coef0 ≥ 0, not {kernel!r}")
    q, root = kernel.degree, np.sqrt(kernel.coef0)
    with np.errstate(over="ignore", invalid="ignore"):
        U = math.sqrt(kernel.gamma) * _rows(X, q)
        blocks = [
            math.sqrt(math.comb(q, k)) * root ** (q - k) * block
            for k, block in enumerate(monomials(U, q))
            if root > 0 or k == q
        ]
    return _joined(blocks)


def rbf_features(X: Any, kernel: RBF, order: int) -> Array:
    """φ(x) for each row, from exp(−γ‖x‖²)·exp(−γ‖z‖²)·Σ (2γ x·z)ᵏ / k! cut off after k = order.

    The error at (x, z) is at most √(e(x)·e(z)), where e(x) = 1 − ‖φ(x)‖². It grows with γ‖x‖²,
    so centre the rows first.

    Args:
        X: The rows to map, with d features each.
        kernel: An RBF kernel.
        order: The last power of the Taylor series to keep.

    Returns:
        C(d + order, order) features for each row.

    Raises:
        InvalidInput: If the map is past `MAX_ORDER` or `MAX_FEATURE_ENTRIES`, or it overflows.
    """
    _require_rbf(kernel)
    order = _whole(order, "order", 0, MAX_ORDER)
    with np.errstate(over="ignore", invalid="ignore"):
        U = math.sqrt(2 * kernel.gamma) * _rows(X, order)
        envelope = np.exp(-squared_norms(U) / 2)[:, None]
        blocks = [
            envelope * block / math.sqrt(math.factorial(k))
            for k, block in enumerate(monomials(U, order))
        ]
    return _joined(blocks)


def mercer_features(K: Any) -> Array:
    """Φ = V√Λ, where K = VΛVᵀ: one row for each point, with ΦΦᵀ = K up to rounding.

    Args:
        K: A PSD Gram matrix.

    Returns:
        Φ, with the largest eigenvalue's column first. Eigenvalues that rounding cannot tell from
        zero are dropped, so Φ has as many columns as K has rank.

    Raises:
        IndefiniteKernel: If K is not PSD. Its `witness` is a unit vector u with uᵀKu < 0.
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
            f"K has no feature map, as it is not PSD: uᵀKu = {eigenvalues[0]:.3g} for a unit u",
            witness=V[:, 0],
        )
    kept = np.flatnonzero(eigenvalues > tolerance)[::-1]
    return V[:, kept] * np.sqrt(eigenvalues[kept])


def nystrom_features(X: Any, kernel: Any, landmarks: Any) -> Array:
    """φ(x) for each row, projected on the span of the landmarks' φ(z): Nyström's approximation.

    The inner products are k(X, Z)·k(Z, Z)⁺·k(Z, X) for the landmarks Z, and are exact wherever one
    of the two points is a landmark.

    Args:
        X: The rows to map.
        kernel: A PSD kernel, or a function of two matrices.
        landmarks: Rows like those of X, such as a random sample. Use the same ones for new rows.

    Returns:
        One row of features for each row of X, with at most one feature for each landmark.

    Raises:
        IndefiniteKernel: If the kernel is not PSD on the landmarks.
        InvalidInput: If the kernel is precomputed, or the map is past `MAX_FEATURE_ENTRIES`.
    """
    X, Z, kernel = as_matrix(X), as_matrix(landmarks, "landmarks"), as_kernel(kernel)
    if not kernel.takes_features:
        raise InvalidInput("this map evaluates the kernel at the landmarks, so it needs a formula")
    if not Z.shape[0] or Z.shape[1] != X.shape[1]:
        raise InvalidInput(f"landmarks must be rows of {X.shape[1]} features, not shape {Z.shape}")
    _require_room(max(X.shape[0], Z.shape[0]), Z.shape[0])
    root = mercer_features(kernel(Z))  # V√Λ, whose columns have the squared lengths Λ.
    return _joined([kernel(X, Z) @ (root / squared_norms(root.T))])


def fourier_features(X: Any, kernel: RBF, frequencies: int, *, seed: int = 0) -> Array:
    """Random Fourier features for RBF: cos(ω·x) and sin(ω·x) for N draws of ω ~ N(0, 2γI), over √N.

    φ(x)·φ(z) is the mean of cos(ω·(x − z)), and misses k(x, z) by about 1/√N at most.

    Args:
        X: The rows to map.
        kernel: An RBF kernel.
        frequencies: N, the number of draws.
        seed: The seed of the draws. Use the same one for new rows.

    Returns:
        2N features for each row.

    Raises:
        InvalidInput: If the map or its frequencies are past `MAX_FEATURE_ENTRIES`.
    """
    _require_rbf(kernel)
    X, N = as_matrix(X), _whole(frequencies, "frequencies", 1, MAX_FEATURE_ENTRIES)
    _require_room(max(X.shape), 2 * N)
    rng = np.random.default_rng(_whole(seed, "seed", 0, 2**53))
    omega = rng.normal(0, math.sqrt(2 * kernel.gamma), (X.shape[1], N))
    with np.errstate(over="ignore", invalid="ignore"):
        angles = X @ omega
        return _joined([np.cos(angles), np.sin(angles)]) / math.sqrt(N)


def _require_rbf(kernel: object) -> None:
    if not isinstance(kernel, RBF):
        raise InvalidInput(f"this map needs an RBF kernel, not {kernel!r}")


def _whole(value: Any, name: str, least: int, most: int) -> int:
    number = as_number(value, name)
    if not (number.is_integer() and least <= number <= most):
        raise InvalidInput(f"{name} must be a whole number from {least} to {most:,}, not {value}")
    return int(number)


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
