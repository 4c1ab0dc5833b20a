"""The machines with two labels."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmref.dual import Dual
from svmref.errors import InvalidInput
from svmref.labels import as_labels, classes_of
from svmref.numerics.arrays import Array, frozen
from svmref.numerics.precision import FLOAT64, Precision, total
from svmref.problems.base import Problem, as_C, as_nu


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
        vars(self).update(C=as_C(self.C, self.weights, infinite=True))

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
        vars(self).update(nu=as_nu(self.nu))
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
