"""Is a matrix positive semidefinite? If not, a vector that shows it."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_matrix, dense, spaced
from svmref.numerics.precision import FLOAT32_ROUNDING, FLOAT64

#: A matrix does not show how long the sums in its entries were, so they are taken to be this long.
#: The bound is for the worst case, and in practice covers far longer sums.
TERMS = 4096
#: The relative error of a kernel value that was computed in float32, and not only stored so.
FLOAT32_ERROR = 8 * FLOAT32_ROUNDING


@dataclass(frozen=True, eq=False)
class PSDResult:
    """What `check_psd` found. It is true when the matrix is PSD.

    Attributes:
        is_psd: Whether no eigenvalue is below −`tolerance`.
        min_eigenvalue: The least eigenvalue.
        tolerance: How far below zero rounding alone could push an eigenvalue.
        witness: A unit vector u with uᵀKu < 0, or None if the matrix is PSD.
    """

    is_psd: bool
    min_eigenvalue: float
    tolerance: float
    witness: Array | None

    def __bool__(self) -> bool:
        return self.is_psd


def psd_tolerance(K: Array, terms: int = 0) -> float:
    """How far below zero float64 rounding can push an eigenvalue: 8n·ε·‖K‖ + ½·terms·ε·tr K.

    The first part is for storing the entries and computing the eigenvalues, where ‖K‖ is the
    largest absolute row sum. The second is for entries that are sums of so many `terms`.
    """
    size, trace = np.abs(K).sum(axis=1).max(), np.abs(K.diagonal()).sum()
    return float(FLOAT64.eps * (8 * len(K) * size + terms * trace / 2))


def check_psd(K: Any, *, zero_sum: bool = False, terms: int = TERMS) -> PSDResult:
    """Test whether uᵀKu ≥ 0 for every u, up to rounding.

    Args:
        K: A symmetric matrix. If its type is float32, that rounding is allowed for.
        zero_sum: Test only the u with Σu = 0, which are the directions an SVM can move in.
        terms: How many products each entry is a sum of, which is the number of features.

    Returns:
        The verdict, the least eigenvalue and, if K is not PSD, a vector that shows it.

    Raises:
        InvalidInput: If K is not square, finite and symmetric.
    """
    K, tolerance = _checked(K, terms)
    eigenvalues, eigenvectors = np.linalg.eigh(centred(K) if zero_sum else K)
    is_psd = bool(eigenvalues[0] >= -tolerance)
    return PSDResult(
        is_psd, float(eigenvalues[0]), tolerance, None if is_psd else eigenvectors[:, 0]
    )


def centred(K: Array) -> Array:
    """The Gram matrix after moving the mean in feature space to the origin."""
    means = K.mean(axis=1)
    return K - means - means[:, None] + means.mean()


def require_symmetric(K: Array, allowed: Any = None) -> None:
    """Refuse a matrix that differs from its transpose by more than rounding, or than `allowed`."""
    K = _square(K)
    excess = np.abs(K - K.T) - (psd_tolerance(K) if allowed is None else allowed)
    i, j = divmod(int(excess.argmax()), len(K))
    if excess[i, j] > 0:
        raise InvalidInput(
            f"the Gram matrix is not symmetric: K[{i}, {j}] = {float(K[i, j])!r} "
            f"but K[{j}, {i}] = {float(K[j, i])!r}"
        )


def entry_errors(K: Array) -> Array:
    """How far each entry may lie from its true value, to judge by the digits that K has.

    A matrix of short numbers, such as whole ones, counts as having six digits.
    """
    size = np.abs(K)
    lengths = np.sqrt(size.diagonal())
    errors = TERMS * FLOAT64.eps / 2 * np.outer(lengths, lengths)
    sample = np.unique(size.flat[spaced(K.size, 4096)])
    digits = next((d for d in range(6, 14) if all(float(f"{x:.{d}g}") == x for x in sample)), 17)
    with np.errstate(over="ignore"):
        # Nine digits are how float32 numbers are printed.
        if digits <= 9 or (sample.astype(np.float32) == sample).all():
            errors += FLOAT32_ERROR * np.maximum(size, np.outer(lengths, lengths))
    if digits < 17:
        errors += 5 * 10.0**-digits * size
        places = next(
            (p for p in range(6, 14) if all(round(x, p) == x for x in sample.tolist())), 0
        )
        errors += min(0.5 * 10.0**-places, 5e-5 * size.max()) if places else 0
    return errors


def convexity(K: Array, zero_sum: bool, given: bool) -> tuple[float, Array | None]:
    """A δ that makes K + δI PSD, and None; or, if no rounding explains δ, zero and a witness.

    Errors of at most E in the entries change uᵀKu by at most |u|ᵀE|u|. A unit vector u that is
    further below zero than that shows K to be truly indefinite. Only a matrix that was `given`,
    and not computed here, has such errors. Factors cost far less than eigenvalues, so they decide.
    """
    K = _square(K)
    tolerance = psd_tolerance(K)
    tested = centred(K) if zero_sum else K
    if not K.any() or (np.abs(K - K.T).max() <= tolerance and _inverse(tested, tolerance)):
        return 0.0, None
    errors = entry_errors(K) if given else np.zeros_like(K)
    require_symmetric(K, tolerance + errors + errors.T)
    K = (K + K.T) / 2
    tested = centred(K) if zero_sum else K
    if not (inverse := _inverse(tested, tolerance + errors.sum(axis=1).max())):
        return 0.0, _witness(K, zero_sum, errors + tolerance / len(K))
    from scipy.sparse.linalg import eigsh

    u = eigsh(inverse, k=1, v0=np.sin(np.arange(1.0, len(K) + 1) ** 2), tol=1e-4)[1][:, 0]
    u -= u.mean() if zero_sum else 0
    least = u @ tested @ u
    if least < -tolerance - np.abs(u) @ errors @ np.abs(u):
        return 0.0, u
    delta = max(-1.25 * least, tolerance)
    while not _inverse(tested, delta):
        delta *= 2
    return float(delta), None


def _inverse(K: Array, shift: float) -> Any:
    """The operator (K + shift·I)⁻¹, or None if that matrix is not positive definite."""
    from scipy.linalg import cho_factor, cho_solve
    from scipy.sparse.linalg import LinearOperator

    shifted = K.copy()
    shifted.flat[:: len(K) + 1] += shift
    try:
        factor = cho_factor(shifted.T, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        return None
    return LinearOperator(K.shape, lambda x: cho_solve(factor, x, check_finite=False), dtype=float)


def _witness(K: Array, zero_sum: bool, errors: Array) -> Array:
    """The eigenvector of the least eigenvalue. A few rows usually show it, far sooner than all."""
    for size in (256, 1024, len(K)):
        corner = K[:size, :size]
        values, vectors = np.linalg.eigh(centred(corner) if zero_sum else corner)
        if size >= len(K) or values[0] < -errors[:size, :size].sum(axis=1).max():
            break
    return np.pad(vectors[:, 0], (0, len(K) - len(corner)))


def _checked(K: Any, terms: int) -> tuple[Array, float]:
    """K as a symmetric float64 matrix, and how far below zero rounding can push an eigenvalue."""
    single = getattr(K, "dtype", None) == np.float32
    K = _square(K, "K")
    tolerance = psd_tolerance(K, terms)
    if single:
        tolerance += float(FLOAT32_ERROR * np.abs(K).sum(axis=1).max())
    require_symmetric(K, tolerance)
    return K, tolerance


def _square(K: Any, name: str = "the Gram matrix") -> Array:
    K = dense(as_matrix(K, name, keep=False))
    if K.shape[0] != K.shape[1] or K.size == 0:
        raise InvalidInput(f"a Gram matrix must be square and not empty, but has shape {K.shape}")
    return K
