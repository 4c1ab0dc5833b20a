"""A trained machine, with the certificate that says how good it is."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from svmref.certificate import Certificate
from svmref.errors import InvalidInput, Unavailable
from svmref.kernels import Kernel
from svmref.numerics.arrays import Array, Matrix, as_matrix, dense, frozen, is_sparse, used_columns
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import FLOAT64, Precision, precision_of

#: The most features for which `w` is made, as it is dense.
MAX_W_FEATURES = 100_000_000


@dataclass(frozen=True, eq=False)
class Solution:
    """The decision function f(x) = Σ coefᵢ·k(xᵢ, x) + bias. It keeps no rows but the support.

    Where float64 was not enough, `coef` and `bias` hold `gmpy2.mpfr` numbers, because rounding
    them would change f. Predictions are made in that precision and returned in float64.

    Attributes:
        task: The `task` of the problem that was solved.
        kernel: The problem's kernel.
        coef: One signed coefficient for each training row.
        bias: The middle of `bias_interval`, or the finite end of a half-line.
        bias_interval: The least and the greatest optimal bias.
        certificate: The duality gap and the KKT violation.
        support_vectors: The rows in `support`; with a precomputed kernel they have no columns.
        classes: The negative and the positive label, or None if the task has no labels.
        epsilon: The tube's half-width in regression, whether given or found from ν.
        centre: None, or a row m such that f(x) = Σ coefᵢ·k(xᵢ − m, x − m) + `centred_bias`.
            Predictions use that form, which loses no digits far from the origin.
        centred_bias: f at the centre. Without a centre it is `bias`.
        iterations: The steps that the solver took.
        loss: The problem's loss, or None for its machine's default.
        bias_penalty: The problem's β.
    """

    task: str
    kernel: Kernel
    coef: Array = field(repr=False)
    bias: Any
    bias_interval: tuple[Any, Any]
    certificate: Certificate
    support_vectors: Matrix = field(repr=False)
    classes: Array | None = field(repr=False)
    epsilon: float | None = field(repr=False)
    centre: Array | None = field(repr=False)
    centred_bias: Any = field(repr=False)
    iterations: int
    loss: str | None = field(default=None, repr=False)
    bias_penalty: float = field(default=0.0, repr=False)

    @cached_property
    def support(self) -> Array:
        """The training rows whose coefficient is not zero."""
        return frozen(self.coef.nonzero()[0])

    @cached_property
    def precision(self) -> Precision:
        """The arithmetic of `coef`."""
        return precision_of(self.coef)

    @property
    def n_features(self) -> int:
        """The columns that new rows must have; with a precomputed kernel, the training rows."""
        return self.support_vectors.shape[1] if self.kernel.takes_features else len(self.coef)

    @property
    def w(self) -> Array:
        """The normal of the plane, w = Σ coefᵢ·xᵢ. Only the linear kernel has one."""
        if not self.kernel.linear:
            raise Unavailable(
                f"w exists only for the linear kernel; under {self.kernel} it lives in feature "
                "space. Use decision_function, or solve a linear problem on explicit features"
            )
        if self.n_features > MAX_W_FEATURES:
            raise Unavailable(
                f"w would have {self.n_features:,} entries, past the limit of "
                f"{MAX_W_FEATURES:,}; use coef and support_vectors, which stay sparse"
            )
        X, c, lift = self.support_vectors, self.coef[self.support], self.precision.lift
        if self.precision == FLOAT64 and self.centre is None:
            return X.T @ c
        w = np.zeros(self.n_features)
        columns: Array | slice = slice(None)
        if is_sparse(X):
            columns, (X,) = used_columns(X)
        with self.precision.context():
            w[columns] = (lift(dense(X)) - lift(0.0 if self.centre is None else self.centre)).T @ c
        return w

    @property
    def boundary_width(self) -> float:
        """How far from zero rounding may leave f at a one-class machine's free support vectors."""
        error = self.certificate.kkt_violation + self.certificate.rounding
        return 2 * min(error, 1e-6 * abs(float(self.bias)))

    def decision_function(self, Z: Any) -> Array:
        """f at each row of Z."""
        Z = as_matrix(Z, "Z", keep=False)
        precomputed = not self.kernel.takes_features
        if Z.shape[1] != self.n_features:
            columns = "kernel values, one for each training row" if precomputed else "features"
            raise InvalidInput(
                f"Z has {Z.shape[1]} columns, but the model takes {self.n_features} {columns}"
            )
        X = self.support if precomputed else self.support_vectors
        # The operator keeps copies of its rows, so it is given some at a time.
        step = 16_384 if self.precision == FLOAT64 else 1024
        f = np.empty(Z.shape[0])
        with self.precision.context(), np.errstate(over="ignore", invalid="ignore"):
            for start in range(0, len(f), step):
                gram = gram_operator(
                    self.kernel, X, Z[start : start + step], self.precision, self.centre
                )
                f[start : start + step] = gram.matvec(self.coef[self.support]) + self.centred_bias
        if not np.isfinite(f).all():
            raise InvalidInput(f"{self.kernel} overflows float64 on Z; scale it like X")
        return f

    def predict(self, Z: Any) -> Array:
        """The value f in regression, and otherwise a label: the positive one where f > 0.

        One-class labels are −1 for an outlier and +1 for inside. The boundary, where the free
        support vectors lie to within rounding, is inside.
        """
        f = self.decision_function(Z)
        if self.task == "one-class":
            return np.where(f >= -self.boundary_width, 1, -1)
        return f if self.classes is None else self.classes[(f > 0).astype(int)]
