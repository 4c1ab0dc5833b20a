"""What a kernel must satisfy on any set of points, and the first law that a function breaks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array, dense
from svmref.oracle.campaign.program import Fault, Overrun, guarded, hang, within
from svmref.psd import check_psd

#: How far each value may be off, relative to the largest. A user's formula may cancel some
#: digits, or pass through float32, which `check_psd` does not allow for.
FLOAT64_ERROR, FLOAT32_ERROR = 1e-11, 1e-6


@dataclass(frozen=True)
class Sampled:
    """A user's kernel as a function of two matrices, whichever form it has.

    Attributes:
        function: k(X, Z) for two matrices or, if `pairwise`, k(x, z) for two vectors.
    """

    function: Callable[[Any, Any], Any]
    pairwise: bool
    limit: float

    def __call__(self, X: Array, Z: Array) -> Array:
        try:
            return within(self.limit, lambda: self._matrix(X, Z))
        except Overrun as overrun:
            raise hang(self.limit, overrun.where) from None

    def _matrix(self, X: Array, Z: Array) -> Array:
        with np.errstate(all="ignore"):
            if not self.pairwise:
                return _real(guarded(self.function, X.copy(), Z.copy()), (len(X), len(Z)))
            pairs = [[guarded(self.function, x.copy(), z.copy()) for z in Z] for x in X]
        return _real(pairs, (len(X), len(Z)))


@dataclass(frozen=True, eq=False)
class Breach:
    """A broken law.

    Attributes:
        kind: "not-psd", "asymmetric", "inconsistent", "not-finite", "crash", "hang" or
            "malformed"; or "overflow" or "doubtful", which prove nothing.
        message: What is wrong.
        matrix: The Gram matrix, if there is one.
        witness: For "not-psd", a vector v with vᵀKv < 0.
    """

    kind: str
    message: str
    matrix: Array | None = None
    witness: Array | None = None

    @property
    def proven(self) -> bool:
        """Whether this shows that the function is no kernel."""
        return self.kind not in ("overflow", "doubtful")


def first_breach(kernel: Sampled, X: Array, zero_sum: bool = False) -> Breach | None:
    """The first law that the kernel breaks on these points. `zero_sum` is as in `check_psd`."""
    try:
        K = kernel(X, X)
        alone = K[:1, -1:] if kernel.pairwise else kernel(X[:1], X[-1:])
    except Fault as fault:
        kind = "overflow" if fault.variety == "OverflowError" else fault.kind
        return Breach(kind, f"{fault.message}\n{fault.where}".rstrip())
    # On large points, a NaN is as likely to be ∞/∞ as a fault.
    if np.isnan(K).any() and np.abs(X).max() <= 4:
        i, j = np.argwhere(np.isnan(K))[0]
        return Breach("not-finite", f"It is not a number at K[{i}, {j}].", K)
    if not np.abs(K).max() < 1e300:
        return Breach("overflow", "It is not finite.", K)
    error = np.abs(K).max() * FLOAT32_ERROR
    i, j = np.unravel_index(np.abs(K - K.T).argmax(), K.shape)
    if abs(K[i, j] - K[j, i]) > 2 * error:
        values = f"K[{i}, {j}] = {K[i, j]:.8g}, but K[{j}, {i}] = {K[j, i]:.8g}"
        return Breach("asymmetric", f"It is not symmetric: {values}.", K)
    if not abs(alone[0, 0] - K[0, -1]) <= 100 * error:
        values = f"K[0, {len(K) - 1}] = {K[0, -1]:.6g}, but that pair alone gives {alone[0, 0]:.6g}"
        return Breach("inconsistent", f"It depends on the other rows: {values}.", K)
    result = check_psd((K + K.T) / 2, zero_sum=zero_sum)
    if result.witness is not None and result.min_eigenvalue < -len(K) * error:
        v = _tidy(result.witness, K, len(K) * error)
        return Breach("not-psd", f"It is not positive semidefinite: vᵀKv = {v @ K @ v:.6g}.", K, v)
    flaw = max(-result.min_eigenvalue / len(K), abs(K[i, j] - K[j, i]) / 2)
    if flaw > FLOAT64_ERROR * np.abs(K).max() and not _is_float32(K):
        message = (
            f"It misses being symmetric and positive semidefinite by {flaw / np.abs(K).max():.1g} "
            "of its largest value. That is too much for float64 rounding, but float32 or a "
            "formula that cancels would explain it."
        )
        return Breach("doubtful", message, K)
    return None


def _real(values: Any, shape: tuple[int, int]) -> Array:
    try:
        K = np.asarray(dense(values))
    except (TypeError, ValueError) as error:
        raise Fault("malformed", f"Its values are not an array of numbers: {error}") from None
    if K.dtype.kind not in "biuf" or K.shape[:2] != shape or K.size != shape[0] * shape[1]:
        found = f"{K.dtype} values of shape {K.shape} for {shape[0]} × {shape[1]} pairs"
        raise Fault("malformed", f"It gave {found}, not one real number for each.")
    return K.astype(float).reshape(shape)


def _is_float32(K: Array) -> bool:
    with np.errstate(over="ignore"):
        return bool((K.astype(np.float32) == K).all())


def _tidy(v: Array, K: Array, error: float) -> Array:
    """A vector of small whole numbers near v that is as good a witness, if there is one."""
    v = v / v[np.abs(v).argmax()]
    options = (np.round(v * scale) + 0 for scale in (1, 2, 3, 5, 10, 100, 1e3, 1e4, 1e6))
    return next((w for w in options if w @ K @ w < -error * (w @ w)), v)
