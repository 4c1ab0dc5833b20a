"""What every machine has: checked rows, a kernel, weights, and a reduction to the one dual."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from svmref.dual import Dual
from svmref.errors import IndefiniteKernel, InvalidInput
from svmref.kernels import Kernel, Linear, Precomputed, as_kernel, squared_norms
from svmref.numerics.arrays import (
    Array,
    Matrix,
    as_matrix,
    as_number,
    as_vector,
    dense,
    frozen,
    is_sparse,
)
from svmref.numerics.gram import Gram, gram_operator
from svmref.numerics.precision import FLOAT64, Precision
from svmref.psd import negative_direction

#: The most rows on which a kernel that is not known to be PSD is tested, which takes n² memory.
MAX_TESTED_ROWS = 8_000
#: The numbers that a machine may take besides its data and its kernel.
SCALARS = ("C", "nu", "epsilon")


@dataclass(frozen=True, eq=False)
class Problem(ABC):
    """What every machine has. A problem keeps its own read-only copy of each array.

    Attributes:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: How many times each row counts. It need not be whole, and may be zero.
    """

    task: ClassVar[str]
    X: Matrix
    _: KW_ONLY
    kernel: Kernel = Linear()  # noqa: RUF009 (immutable)
    sample_weight: Array | None = None

    def __post_init__(self) -> None:
        X, kernel = as_training_data(self.X, self.kernel)
        vars(self).update(X=X, kernel=kernel)
        if self.sample_weight is not None:
            vars(self).update(sample_weight=as_weights(self.sample_weight, self.n))

    @property
    def n(self) -> int:
        """The number of training rows."""
        return self.X.shape[0]

    @classmethod
    def scalar_names(cls) -> list[str]:
        """Which of C, nu and epsilon this machine takes."""
        return [field.name for field in fields(cls) if field.name in SCALARS]

    @property
    def scalars(self) -> dict[str, float]:
        """Their values, by name."""
        return {name: getattr(self, name) for name in self.scalar_names()}

    @cached_property
    def weights(self) -> Array:
        """Each row's weight: `sample_weight`, or all ones."""
        return frozen(np.ones(self.n)) if self.sample_weight is None else self.sample_weight

    @abstractmethod
    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """The problem in the form of the one dual."""

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        """The dual that judges an answer, and the answer's variables in it."""
        return self.dual(precision), precision.lift(coef)

    def unit(self, g: Array) -> float:
        """The unit u of the decision function, given g = Kc at the optimum."""
        return 1.0

    def gram(self, precision: Precision = FLOAT64, centre: Array | None = None) -> Gram:
        """The Gram operator of the training rows, less `centre` if one is given."""
        return gram_operator(self.kernel, self.X, precision=precision, centre=centre)

    @cached_property
    def centre(self) -> Array | None:
        """The mean row, where subtracting it changes only the bias and saves digits."""
        if not isinstance(self.kernel, Linear) or is_sparse(self.X) or self.task == "one-class":
            return None
        with np.errstate(over="ignore", invalid="ignore"):
            mean = self.weights @ self.X / self.weights.sum()
            mean_square = self.weights @ squared_norms(self.X) / self.weights.sum()
            return frozen(mean) if mean @ mean > 0.75 * mean_square else None

    def require_convex(self) -> None:
        """Raise `IndefiniteKernel` unless the Gram matrix is PSD on Σc = 0."""
        if not self.kernel.convex and (v := self._negative_direction) is not None:
            curvature, scale = v @ self.gram().matvec(v), self.gram().column_bounds.sum()
            hint = ". Float32 rounding would explain it: compute the kernel in float64" * bool(
                -curvature < 1e-7 * scale
            )
            raise IndefiniteKernel(
                "the kernel is indefinite on this data (not positive semidefinite): "
                f"vᵀKv = {curvature:.3g} for the witness v, which has Σv = 0. "
                f"The problem is not convex, so no answer can be certified optimal{hint}",
                witness=v,
            )

    @cached_property
    def _negative_direction(self) -> Array | None:
        rows = np.flatnonzero(self.weights)
        if isinstance(self.kernel, Precomputed):
            K = dense(self.X)[np.ix_(rows, rows)]
        elif len(rows) <= MAX_TESTED_ROWS:
            K = self.gram().block(rows, rows)
        else:
            raise InvalidInput(
                f"this kernel is not known to be PSD, and can be tested on at most "
                f"{MAX_TESTED_ROWS:,} rows, not {len(rows):,}. If you know that it is, "
                "pass Custom(function, assume_psd=True)"
            )
        v = negative_direction(as_matrix(K, "the Gram matrix"))
        return None if v is None else np.bincount(rows, v, minlength=self.n)

    def _dual(self, p: Array, lo: Array, hi: Array, *sums: Any, first: Any = None) -> Dual:
        """The dual with one group, or with two of which `first` marks the first."""
        groups = np.ones((1, len(p)), bool) if first is None else np.array([first, ~first])
        return Dual(p, lo, hi, groups, np.array(sums), np.arange(len(p)) % self.n, self.n)


def as_training_data(X: Any, kernel: Any) -> tuple[Matrix, Kernel]:
    """Checked training rows, and their kernel."""
    X, kernel = as_matrix(X), as_kernel(kernel)
    if 0 in X.shape:
        raise InvalidInput(f"X has no {'features' if X.shape[0] else 'rows'}")
    if isinstance(kernel, Precomputed) and X.shape[0] != X.shape[1]:
        raise InvalidInput(f"a precomputed X must be square, but has shape {X.shape}")
    return X, kernel


def as_weights(sample_weight: Any, rows: int) -> Array:
    """Checked sample weights: finite, not negative and not all zero."""
    w = as_vector(sample_weight, "sample_weight", rows)
    if w.min() < 0:
        raise InvalidInput(f"sample_weight[{w.argmin()}] = {w.min():g} is negative")
    if not w.any():
        raise InvalidInput("every sample_weight is zero")
    if not 1e-150 < w.max() < 1e150:
        raise InvalidInput("the largest sample_weight must lie between 1e-150 and 1e150")
    return w


def as_C(C: Any, weights: Array, infinite: bool = False) -> float:
    """A checked C, whose box leaves room in float64 for its square."""
    C = as_number(C, "C", above=0, infinite=infinite)
    if math.inf > C and not 1e-150 < C * float(weights.max()) < 1e150:
        raise InvalidInput(f"C = {C:g} times the largest weight must lie between 1e-150 and 1e150")
    return C


def as_nu(nu: Any) -> float:
    """A checked ν, in (0, 1]."""
    nu = as_number(nu, "nu", above=0)
    if nu > 1:
        raise InvalidInput(f"nu must be at most 1, not {nu:g}")
    return nu
