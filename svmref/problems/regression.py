"""The machines with real targets."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from svmref.dual import ULPS, Dual, pour
from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_number, as_vector
from svmref.numerics.precision import FLOAT64, Precision, precision_of, total
from svmref.problems.base import Problem, as_C, as_nu


@dataclass(frozen=True, eq=False)
class RealTargets(Problem):
    """A problem with real targets `y`. Each row has two variables, αᵢ and −αᵢ*."""

    is_regression = True
    losses: ClassVar[tuple[str, ...]] = ("epsilon",)
    y: Array
    _: KW_ONLY
    loss: str = "epsilon"
    C: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(y=as_vector(self.y, "y", self.n), C=as_C(self.C, self.weights))
        if np.abs(self.y).max() > 1e150:
            raise InvalidInput("y is too large for its square to fit in float64; scale it")

    @property
    def targets(self) -> Array:
        return self.y

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        c, zero = precision.lift(coef), precision.lift(0.0)
        both_sides = np.concatenate([np.maximum(c, zero), np.minimum(c, zero)])
        return self._shared_dual(precision), self._with_origin(both_sides)

    def unit(self, g: Array) -> float:
        """The median non-zero |y − median y|, which no offset or lone huge target inflates."""
        return self._spread

    @cached_property
    def _spread(self) -> float:
        y = self.y[self.weights > 0]
        deviations = np.abs(y - np.median(y))
        if deviations.any():
            return float(np.median(deviations[deviations > 0]))
        return max(self.scalars.get("epsilon", 0.0), abs(float(y[0]))) or 1.0

    def _box(self, precision: Precision) -> tuple[Array, Array, Array]:
        """lo, hi and D, for α and then for −α*."""
        most, D = self._bound_and_diagonal(precision.lift(self.C), precision)
        zero = 0 * D
        return np.concatenate([zero, -most]), np.concatenate([most, zero]), np.concatenate([D, D])


@dataclass(frozen=True, eq=False)
class Regression(RealTargets):
    """Minimise ½‖w‖² + ½βb² + C Σ vᵢ·loss(|yᵢ − f(xᵢ)| − ε).

    Args:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        y: Each row's target.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: v, how many times each row counts.
        loss: "epsilon" for max(0, ξ), or "squared-epsilon" for its square.
        bias_penalty: β. 0 is the SVM, 1 is LIBLINEAR's `-B 1`, and `math.inf` is no bias.
        C: The weight of the loss.
        epsilon: ε, the half-width of the tube in which errors cost nothing.
    """

    task = "regression"
    losses = ("epsilon", "squared-epsilon")
    _: KW_ONLY
    epsilon: float = 0.1

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(epsilon=as_number(self.epsilon, "epsilon"))
        if self.epsilon < 0:
            raise InvalidInput(f"epsilon must not be negative, but is {self.epsilon:g}")

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = (α, −α*) with 0 ≤ α, α* ≤ Cv, p = (y − ε, y + ε) and Σc = 0."""
        y, epsilon = precision.lift(self.y), precision.lift(self.epsilon)
        return self._dual(np.concatenate([y - epsilon, y + epsilon]), *self._box(precision), 0)


@dataclass(frozen=True, eq=False)
class NuRegression(RealTargets):
    """Regression in which ν bounds the share of rows outside the tube, in place of ε.

    Args:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        y: Each row's target.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: v, how many times each row counts.
        C: The weight of the loss.
        nu: ν, above 0 and at most 1.
    """

    task = "nu-regression"
    _: KW_ONLY
    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(nu=as_nu(self.nu))

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = (α, −α*) with 0 ≤ α, α* ≤ Cv, p = (y, y) and Σα = Σα* = CνΣv / 2."""
        y, (lo, hi, D) = precision.lift(self.y), self._box(precision)
        mass = precision.lift(self.nu) * total(hi) / 2
        first = np.arange(2 * self.n) < self.n
        return self._dual(np.concatenate([y, y]), lo, hi, D, mass, -mass, first=first)

    def variables(self, coef: Array, precision: Precision = FLOAT64) -> tuple[Dual, Array]:
        """Where the tube has closed to ε = 0, α and α* share the mass that c leaves unused."""
        dual, c = super().variables(coef, precision)
        unused = dual.delta[0] - max(total(c[: self.n]), -total(c[self.n :]))
        if unused <= ULPS * precision_of(coef).eps * dual.delta[0]:
            return dual, c
        shared = pour(unused, np.maximum(dual.hi[: self.n] - np.abs(dual.coef(c)), 0))
        return dual, c + np.concatenate([shared, -shared])
