"""The machine with no targets."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

import numpy as np

from svmref.dual import Dual
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64, Precision, total
from svmref.problems.base import Problem, as_nu


@dataclass(frozen=True, eq=False)
class OneClass(Problem):
    """Separate the rows from the origin in feature space, leaving at most a share ν outside."""

    task = "one-class"
    _: KW_ONLY
    nu: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        vars(self).update(nu=as_nu(self.nu))

    def dual(self, precision: Precision = FLOAT64) -> Dual:
        """c = α with 0 ≤ αᵢ ≤ wᵢ, p = 0 and Σc = νΣw."""
        w = precision.lift(self.weights)
        return self._dual(0 * w, 0 * w, w, precision.lift(self.nu) * total(w))

    def unit(self, g: Array) -> float:
        """max|g|. If the origin lies in the hull, g vanishes, and 10⁻⁶ of its scale stands in."""
        scale = self.nu * float(self.weights @ self.gram().column_bounds)
        return max(float(np.abs(g[self.weights > 0]).max()), 1e-6 * scale) or 1.0
