"""The five machines: their arguments, checked, and their reduction to the one dual."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from svmref.arrays import Array, Matrix, as_matrix, as_number, as_vector, dense, frozen, is_sparse
from svmref.dual import ULPS, Dual, pour
from svmref.errors import IndefiniteKernel, InvalidInput
from svmref.gram import Gram, gram_operator
from svmref.kernels import Kernel, Linear, Precomputed, as_kernel, squared_norms
from svmref.labels import as_labels, classes_of
from svmref.precision import FLOAT64, Precision, precision_of, total
from svmref.psd import negative_direction

#: The most rows on which a kernel that is not known to be PSD is tested, which takes n² memory.
MAX_TESTED_ROWS = 8_000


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
        X, kernel = as_matrix(self.X), as_kernel(self.kernel)
        if 0 in X.shape:
            raise InvalidInput(f"X has no {'features' if X.shape[0] else 'rows'}")
        if isinstance(kernel, Precomputed) and X.shape[0] != X.shape[1]:
            raise InvalidInput(f"a precomputed X must be square, but has shape {X.shape}")
        vars(self).update(X=X, kernel=kernel)
        if self.sample_weight is not None:
            vars(self).update(sample_weight=as_weights(self.sample_weight, self.n))

    @property
    def n(self) -> int:
        """The number of training rows."""
        return self.X.shape[0]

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


@dataclass(frozen=True, eq=False)
class TwoClasses(Problem):
    """A problem with two labels, the greater one positive.

    Attributes:
        y: Each row's label, as given.
        classes: The negative label and the positive one.
        signs: Each row's label as −1 or +1.
    """

    y: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(y=as_labels(self.y, self.n))
        if len(self.classes) > 2:
            raise InvalidInput(
                f"y has {len(self.classes)} classes, but this problem takes two; "
                "use OneVsOne for more, or Regression for numbers"
            )
        if self.sample_weight is not None:
            for label, weight in zip(self.classes.tolist(), self.class_weights, strict=True):
                if weight == 0:
                    raise InvalidInput(f"only one class is left: class {label!r} has weight zero")

    @cached_property
    def classes(self) -> Array:
        return classes_of(self.y)

    @cached_property
    def signs(self) -> Array:
        return frozen(np.where(self.y == self.classes[1], 1.0, -1.0))

    @property
    def class_weights(self) -> tuple[float, float]:
        """The total weight of the negative class and of the positive one."""
        return total(self.weights[self.signs < 0]), total(self.weights[self.signs > 0])

    def soft_margin_dual(self, C: Any, precision: Precision = FLOAT64) -> Dual:
        """cᵢ = αᵢyᵢ with 0 ≤ αᵢ ≤ Cwᵢ, p = y and Σc = 0."""
        y = precision.lift(self.signs)
        return self._dual(y, *self._box(C, precision), 0)

    def hull_dual(self, C: Any, mass: Any, precision: Precision = FLOAT64) -> Dual:
        """The nearest points of the classes' hulls: 0 ≤ αᵢ ≤ Cwᵢ, p = 0, Σα = mass in each."""
        p = precision.lift(np.zeros(self.n))
        return self._dual(p, *self._box(C, precision), mass, -mass, first=self.signs > 0)

    def _box(self, C: Any, precision: Precision) -> tuple[Array, Array]:
        zero, w = precision.lift(0.0), precision.lift(self.weights)
        most = np.where(self.weights > 0, C, zero) * w
        return np.where(self.signs > 0, zero, -most), np.where(self.signs > 0, most, zero)


@dataclass(frozen=True, eq=False)
class Classification(TwoClasses):
    """Minimise ½‖w‖² + C Σ wᵢ·max(0, 1 − yᵢf(xᵢ)). `C=math.inf` is the hard margin."""

    task = "classification"
    _: KW_ONLY
    C: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(C=_as_C(self.C, self.weights, infinite=True))

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        return self.soft_margin_dual(precision.lift(self.C), precision)


@dataclass(frozen=True, eq=False)
class NuClassification(TwoClasses):
    """Classification in which ν bounds the share of margin errors, in place of C."""

    task = "nu-classification"
    _: KW_ONLY
    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(nu=_as_nu(self.nu))
        if self.nu > self.max_nu * (1 + 4 * FLOAT64.eps):
            raise InvalidInput(
                f"nu = {self.nu:g} is infeasible: it must be at most {self.max_nu:.6g}, "
                "twice the smaller class's share of the weight"
            )

    @property
    def max_nu(self) -> float:
        """The largest feasible ν."""
        return 2 * min(self.class_weights) / sum(self.class_weights)

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """The dual before scaling. An answer is its solution divided by the margin ρ."""
        return self.hull_dual(precision.lift(1.0), self._mass(precision), precision)

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        """A scaled answer is optimal exactly when it solves the C-SVC with C = Σ|c| / (νΣw)."""
        c = precision.lift(coef)
        C = total(np.abs(c)) / (2 * self._mass(precision))
        if C == 0:
            raise InvalidInput("all coefficients are zero, which no ν-classifier's are")
        return self.soft_margin_dual(C, precision), c

    def _mass(self, precision: Precision) -> Any:
        w = precision.lift(self.weights)
        each = total(w[self.signs > 0]), total(w[self.signs < 0])
        return min(precision.lift(self.nu) * sum(each) / 2, *each)


@dataclass(frozen=True, eq=False)
class RealTargets(Problem):
    """A problem with real targets `y`. Each row has two variables, αᵢ and −αᵢ*."""

    y: Array
    _: KW_ONLY
    C: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(y=as_vector(self.y, "y", self.n), C=_as_C(self.C, self.weights))
        if np.abs(self.y).max() > 1e150:
            raise InvalidInput("y is too large for its square to fit in float64; scale it")

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        c, zero = precision.lift(coef), precision.lift(0.0)
        return self.dual(precision), np.concatenate([np.maximum(c, zero), np.minimum(c, zero)])

    def unit(self, g: Array) -> float:
        """The median non-zero |y − median y|, which no offset or lone huge target inflates."""
        y = self.y[self.weights > 0]
        deviations = np.abs(y - _median(y))
        if deviations.any():
            return _median(deviations[deviations > 0])
        return max(getattr(self, "epsilon", 0.0), abs(float(y[0]))) or 1.0

    def _box(self, precision: Precision) -> tuple[Array, Array]:
        most = precision.lift(self.C) * precision.lift(self.weights)
        return np.concatenate([0 * most, -most]), np.concatenate([most, 0 * most])


@dataclass(frozen=True, eq=False)
class Regression(RealTargets):
    """Minimise ½‖w‖² + C Σ wᵢ·max(0, |yᵢ − f(xᵢ)| − ε)."""

    task = "regression"
    _: KW_ONLY
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(epsilon=as_number(self.epsilon, "epsilon"))
        if self.epsilon < 0:
            raise InvalidInput(f"epsilon must not be negative, but is {self.epsilon:g}")

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = (α, −α*) with 0 ≤ α, α* ≤ Cw, p = (y − ε, y + ε) and Σc = 0."""
        y, epsilon = precision.lift(self.y), precision.lift(self.epsilon)
        return self._dual(np.concatenate([y - epsilon, y + epsilon]), *self._box(precision), 0)


@dataclass(frozen=True, eq=False)
class NuRegression(RealTargets):
    """Regression in which ν bounds the share of rows outside the tube, in place of ε."""

    task = "nu-regression"
    _: KW_ONLY
    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(nu=_as_nu(self.nu))

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = (α, −α*) with 0 ≤ α, α* ≤ Cw, p = (y, y) and Σα = Σα* = CνΣw / 2."""
        y, (lo, hi) = precision.lift(self.y), self._box(precision)
        mass = precision.lift(self.nu) * total(hi) / 2
        first = np.arange(2 * self.n) < self.n
        return self._dual(np.concatenate([y, y]), lo, hi, mass, -mass, first=first)

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        """Where the tube has closed to ε = 0, α and α* share the mass that c leaves unused."""
        dual, c = super().variables(coef, precision)
        unused = dual.delta[0] - max(total(c[: self.n]), -total(c[self.n :]))
        if unused <= ULPS * precision_of(coef).eps * dual.delta[0]:
            return dual, c
        shared = pour(unused, np.maximum(dual.hi[: self.n] - np.abs(dual.coef(c)), 0))
        return dual, c + np.concatenate([shared, -shared])


@dataclass(frozen=True, eq=False)
class OneClass(Problem):
    """Separate the rows from the origin in feature space, leaving at most a share ν outside."""

    task = "one-class"
    _: KW_ONLY
    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(nu=_as_nu(self.nu))

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = α with 0 ≤ αᵢ ≤ wᵢ, p = 0 and Σc = νΣw."""
        w = precision.lift(self.weights)
        return self._dual(0 * w, 0 * w, w, precision.lift(self.nu) * total(w))

    def unit(self, g: Array) -> float:
        """max|g|. If the origin lies in the hull, g vanishes, and 10⁻⁶ of its scale stands in."""
        scale = self.nu * float(self.weights @ self.gram().column_bounds)
        return max(float(np.abs(g[self.weights > 0]).max()), 1e-6 * scale) or 1.0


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


def _as_C(C: Any, weights: Array, infinite: bool = False) -> float:
    C = as_number(C, "C", above=0, infinite=infinite)
    if math.inf > C and not 1e-150 < C * float(weights.max()) < 1e150:
        raise InvalidInput(f"C = {C:g} times the largest weight must lie between 1e-150 and 1e150")
    return C


def _as_nu(nu: Any) -> float:
    nu = as_number(nu, "nu", above=0)
    if nu > 1:
        raise InvalidInput(f"nu must be at most 1, not {nu:g}")
    return nu


def _median(values: Array) -> float:
    """The median, without the fixed cost of `np.median`, which would double a small solve."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
