"""Is a matrix positive semidefinite? If not, a vector that shows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_matrix, dense
from svmref.numerics.precision import FLOAT64


@dataclass(frozen=True, eq=False)
class PSDResult:
    """What `check_psd` found. It is true when the matrix is PSD.

    Attributes:
        is_psd: Whether no eigenvalue is below −`tolerance`.
        min_eigenvalue: The least eigenvalue.
        tolerance: How far below zero rounding alone could push an eigenvalue.
        witness: A unit vector v with vᵀKv < 0, or None if the matrix is PSD.
    """

    is_psd: bool
    min_eigenvalue: float
    tolerance: float
    witness: Array | None

    def __bool__(self) -> bool:
        return self.is_psd


def psd_tolerance(K: Array) -> float:
    """A few times n·ε·‖K‖: what rounding the entries and the eigenvalues can add up to.

    ‖K‖ is the largest absolute row sum, which is at least the largest eigenvalue.
    """
    return float(8 * len(K) * FLOAT64.eps * np.abs(K).sum(axis=1).max())


def check_psd(K: Any, *, zero_sum: bool = False) -> PSDResult:
    """Test whether vᵀKv ≥ 0 for every v, up to rounding.

    Args:
        K: A symmetric matrix.
        zero_sum: Test only the v with Σv = 0, which are the directions an SVM can move in.

    Raises:
        InvalidInput: If K is not square, finite and symmetric.
    """
    K = dense(as_matrix(K, "K"))
    require_symmetric(K)
    tolerance = psd_tolerance(K)
    eigenvalues, eigenvectors = np.linalg.eigh(centred(K) if zero_sum else K)
    is_psd = bool(eigenvalues[0] >= -tolerance)
    return PSDResult(
        is_psd, float(eigenvalues[0]), tolerance, None if is_psd else eigenvectors[:, 0]
    )


def centred(K: Array) -> Array:
    """The Gram matrix after moving the mean in feature space to the origin."""
    means = K.mean(axis=1)
    return K - means - means[:, None] + means.mean()


def require_symmetric(K: Array) -> None:
    """Refuse a matrix that is not square, or differs from its transpose by more than rounding."""
    if K.shape[0] != K.shape[1] or K.size == 0:
        raise InvalidInput(f"a Gram matrix must be square and not empty, but has shape {K.shape}")
    difference = np.abs(K - K.T)
    i, j = divmod(int(difference.argmax()), len(K))
    if difference[i, j] > psd_tolerance(K):
        raise InvalidInput(
            f"the Gram matrix is not symmetric: K[{i}, {j}] = {float(K[i, j])!r} "
            f"but K[{j}, {i}] = {float(K[j, i])!r}"
        )


def negative_direction(K: Array) -> Array | None:
    """A v with Σv = 0 and vᵀKv < 0, or None. This is `check_psd` made cheap for large K.

    One Cholesky factorisation accepts a good matrix, and a few rows usually expose a bad one.
    """
    require_symmetric(K)
    shifted = centred(K)
    shifted.flat[:: len(K) + 1] += psd_tolerance(K)
    try:
        np.linalg.cholesky(shifted)
    except np.linalg.LinAlgError:
        for size in (256, 1024, len(K)):
            witness = check_psd(K[:size, :size], zero_sum=True).witness
            if witness is not None:
                return np.pad(witness, (0, len(K) - len(witness)))
    return None
