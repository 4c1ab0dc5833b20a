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

    is_classification = True
    y: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(y=as_labels(self.y, self.n))
        if len(self.classes) > 2:
            raise InvalidInput(
                f"y has {len(self.classes)} classes, but this problem takes two; "
                "use Multiclass for more, or Regression for numbers"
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
    def solved_by_hulls(self) -> bool:
        return self.hard_margin or self.has_nu

    @property
    def targets(self) -> Array:
        return self.signs

    @property
    def labels(self) -> list[Any]:
        return self.classes.tolist()

    @property
    def alpha_signs(self) -> Array:
        return self.signs

    @property
    def class_weights(self) -> tuple[float, float]:
        """The total weight of the negative class and of the positive one."""
        return total(self.weights[self.signs < 0]), total(self.weights[self.signs > 0])

    def soft_margin_dual(self, C: Any, precision: Precision = FLOAT64) -> Dual:
        """cᵢ = αᵢyᵢ with 0 ≤ αᵢ ≤ Cvᵢ, p = y and Σc = 0."""
        y = precision.lift(self.signs)
        return self._dual(y, *self._box(C, precision), 0)

    def hull_dual(self, C: Any, mass: Any, precision: Precision = FLOAT64) -> Dual:
        """The nearest points of the classes' hulls: 0 ≤ αᵢ ≤ Cvᵢ, p = 0, Σα = mass in each."""
        p = precision.lift(np.zeros(self.n))
        return self._dual(p, *self._box(C, precision), mass, -mass, first=self.signs > 0)

    def _box(self, C: Any, precision: Precision) -> tuple[Array, Array, Array]:
        """lo, hi and D. Least squares also punishes yf > 1, so its α may be negative."""
        most, D = self._bound_and_diagonal(C, precision)
        least = -most if self.loss == "least-squares" else precision.lift(0.0)
        positive = self.signs > 0
        return np.where(positive, least, -most), np.where(positive, most, 0 - least), D


@dataclass(frozen=True, eq=False)
class Classification(TwoClasses):
    """Minimise ½‖w‖² + ½βb² + C Σ vᵢ·loss(1 − yᵢf(xᵢ)).

    Args:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        y: Each row's label, of which there must be two. The greater is the positive one.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: v, how many times each row counts.
        loss: "hinge" for max(0, ξ), "squared-hinge" for its square, or "least-squares" for ξ².
        bias_penalty: β. 0 is the SVM, 1 is LIBLINEAR's `-B 1`, and `math.inf` is no bias.
        C: The weight of the loss. `math.inf` is the hard margin.
    """

    task = "classification"
    losses = ("hinge", "squared-hinge", "least-squares")
    _: KW_ONLY
    C: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(C=as_C(self.C, self.weights, infinite=True))
        if self.hard_margin and (self.squared_loss or self.bias_penalty):
            raise InvalidInput(
                "the hard margin, C = inf, takes only loss='hinge' and bias_penalty=0; "
                "give a finite C"
            )

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        return self.soft_margin_dual(precision.lift(self.C), precision)

    def working_dual(self, precision: Precision) -> Dual:
        """Under a hard margin, the hulls' nearest points: each class has mass 1 and no cap."""
        if self.hard_margin:
            return self.hull_dual(precision.lift(self.C), precision.lift(1.0), precision)
        return super().working_dual(precision)


@dataclass(frozen=True, eq=False)
class NuClassification(TwoClasses):
    """Classification in which ν bounds the share of margin errors, in place of C.

    Args:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        y: Each row's label, of which there must be two. The greater is the positive one.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: v, how many times each row counts.
        nu: ν, above 0 and at most `max_nu`.
    """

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
        """The largest feasible ν: twice the smaller class's share of the weight."""
        return 2 * min(self.class_weights) / sum(self.class_weights)

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """The dual before scaling. An answer is its solution divided by the margin ρ."""
        return self.hull_dual(precision.lift(1.0), self._mass(precision), precision)

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        """A scaled answer is optimal exactly when it solves the C-SVC with C = Σ|c| / (νΣv)."""
        c = precision.lift(coef)
        C = total(np.abs(c)) / (2 * self._mass(precision))
        if C == 0:
            raise InvalidInput("all coefficients are zero, which no ν-classifier's are")
        return self.soft_margin_dual(C, precision), c

    def _mass(self, precision: Precision) -> Any:
        v = precision.lift(self.weights)
        each = total(v[self.signs > 0]), total(v[self.signs < 0])
        return min(precision.lift(self.nu) * sum(each) / 2, *each)
