"""The machine with no targets."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np

from svmref.dual import Dual
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, Precision, total
from svmref.problems.base import Problem, as_nu


@dataclass(frozen=True, eq=False)
class OneClass(Problem):
    """Separate the rows from the origin in feature space, leaving at most a share ν outside.

    Args:
        X: The training rows, dense or sparse; or the Gram matrix, for `Precomputed()`.
        kernel: A kernel, or any function from two sets of rows to their matrix.
        sample_weight: v, how many times each row counts.
        nu: ν, above 0 and at most 1.
    """

    task = "one-class"
    is_one_class = True
    _: KW_ONLY
    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(nu=as_nu(self.nu))

    @property
    def labels(self) -> list[int]:
        return [-1, 1]

    @property
    def coef_sum(self) -> float:
        return self.nu * float(self.weights.sum())

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = α with 0 ≤ αᵢ ≤ vᵢ, p = 0 and Σc = νΣv."""
        v = precision.lift(self.weights)
        return self._dual(0 * v, 0 * v, v.copy(), 0 * v, precision.lift(self.nu) * total(v))

    def unit(self, g: Array) -> float:
        """max|g|. If the origin lies in the hull, g vanishes, and 10⁻⁶ of its scale stands in."""
        return max(float(np.abs(g[self.weights > 0]).max()), 1e-6 * self._scale) or 1.0

    @cached_property
    def _scale(self) -> float:
        return self.nu * float(self.weights @ self.gram().column_bounds)
