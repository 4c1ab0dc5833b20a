"""The machines with real targets."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

import numpy as np

from svmref.dual import ULPS, Dual, pour
from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, as_number, as_vector
from svmref.numerics.precision import FLOAT64, Precision, precision_of, total
from svmref.problems.base import Problem, as_C, as_nu


@dataclass(frozen=True, eq=False)
class RealTargets(Problem):
    """A problem with real targets `y`. Each row has two variables, αᵢ and −αᵢ*."""

    y: Array
    _: KW_ONLY
    C: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(y=as_vector(self.y, "y", self.n), C=as_C(self.C, self.weights))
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
        vars(self).update(nu=as_nu(self.nu))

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


def _median(values: Array) -> float:
    """The median, without the fixed cost of `np.median`, which would double a small solve."""
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2
