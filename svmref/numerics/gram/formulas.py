"""Operators for the kernels with a formula, which know their shortcuts and rounding errors."""

from __future__ import annotations

import math
from functools import cached_property
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import RBF, Kernel, Polynomial, inner_products, squared_norms
from svmref.numerics.arrays import Array, Matrix, is_sparse, with_columns
from svmref.numerics.gram.base import TILE_ENTRIES, TILE_WIDTH, Gram, used_rows
from svmref.numerics.precision import FLOAT64, Precision
from svmref.numerics.threads import even_slices, for_each


class FormulaGram(Gram):
    """A kernel with a formula, which can be evaluated in any precision."""

    def __init__(self, kernel: Any, Z: Matrix, X: Matrix, precision: Precision) -> None:
        super().__init__(kernel, Z, X, precision)
        self.features = X.shape[1]

    def tile(self, rows: Array, columns: Array) -> Array:
        return self.kernel.matrix(self.Z[rows], self.X[columns])

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        """Between support vectors K is symmetric, so with many of them each tile serves twice."""
        square = rows is None and self.Z is self.X and c.ndim == 1 and c.dtype != object
        # The upper limit keeps the partial sums, a row for each strip, below 100 MB.
        if not square or not 1_000 <= np.count_nonzero(c) <= 50_000:
            return super().matvec(c, rows)
        support, g = c.nonzero()[0], np.empty(len(c))
        g[c == 0] = super().matvec(c, self.all_rows[c == 0])
        strips, c = even_slices(len(support), 256), c[support]
        partial = np.zeros((len(strips), len(support)))

        def add_strip(k: int) -> None:
            i = strips[k]
            partial[k, i] = self.tile(support[i], support[i]) @ c[i]
            for j in even_slices(i.start, TILE_WIDTH):
                K = self.tile(support[i], support[j])
                partial[k, i] += K @ c[j]
                partial[k, j] = c[i] @ K

        for_each(add_strip, range(len(strips))[::-1], self.threaded(len(support) ** 2 // 2))
        g[support] = partial.sum(axis=0)
        return g

    def work(self, columns: Any) -> int:
        return super().work(columns) * (self.features + 8)


class DistanceGram(FormulaGram):
    """A kernel that is a function of ‖x − z‖, by its definition."""

    @cached_property
    def column_bounds(self) -> Array:
        if self.kernel.psd:
            return np.ones(len(self.all_rows))
        return _in_range(self.kernel, super().column_bounds)


class InnerProductGram(FormulaGram):
    """A kernel that is a function of x·z."""

    operands: tuple[str, ...] = ("Z", "X")

    def diagonal(self) -> Array:
        return self.kernel.of_inner_product(squared_norms(self.X))

    @property
    def rank(self) -> float:
        if isinstance(self.kernel, Polynomial):
            return math.comb(self.features + self.kernel.degree, self.features)
        return math.inf

    @cached_property
    def column_bounds(self) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            lengths = np.sqrt(FLOAT64.lift(squared_norms(self.X)))
            bounds = self.kernel.magnitude(lengths * lengths.max())
        return _in_range(self.kernel, bounds)

    def _magnitudes(self, size: Array) -> Array:
        A = abs(self.X)
        return self._product(
            lambda i, j: self.kernel.magnitude(inner_products(A[i], A[j])), size, self.all_rows
        )


class LinearGram(InnerProductGram):
    """The linear kernel, whose products go through w = Xᵀc and need no kernel values."""

    operands = ()

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        columns = used_rows(c)
        # In float64, picking out a row costs as much as multiplying several.
        few = len(self.all_rows) if c.dtype == object else len(self.all_rows) / 4
        w = self.X[columns].T @ c[columns] if len(columns) <= few else self.X.T @ c
        if rows is None:
            return self.Z @ w
        return self.Z[rows] @ w if len(rows) <= few else (self.Z @ w)[rows]

    def work(self, columns: Any) -> int:
        return (len(self.all_rows) + columns) * self.features

    @property
    def rank(self) -> float:
        return self.features

    def _magnitudes(self, size: Array) -> Array:
        A = abs(self.X)
        return A @ (A.T @ size)


class GaussianGram(FormulaGram):
    """RBF in float64: each tile is one matrix product and one `exp`.

    With x and z centred and scaled by √(2γ), the exponent is x·z − ½‖x‖² − ½‖z‖². That cancels
    when both rows are far from the centre, so those pairs take the direct formula unless
    they are too far apart to matter.
    """

    operands = ("left", "right")
    #: A row is far when γ‖x‖² is above this.
    FAR = 32.0
    #: Exponents are kept above this, since `exp` is fifty times slower when it underflows.
    LOWEST = -60.0

    def __init__(self, kernel: RBF, Z: Matrix, X: Matrix, precision: Precision) -> None:
        super().__init__(kernel, Z, X, precision)
        centre = None if is_sparse(X) or not len(X) else X.sum(axis=0) / len(X)
        with np.errstate(over="ignore", invalid="ignore"):
            x, self.x_size = self._scaled(X, centre)
            z, self.z_size = (x, self.x_size) if Z is X else self._scaled(Z, centre)
        self.left = with_columns(z, -self.z_size, 1.0)
        self.right = with_columns(x, 1.0, -self.x_size)
        x_most, z_most = self.x_size.max(initial=0), self.z_size.max(initial=0)
        _in_range(kernel, x_most + z_most)
        self.may_underflow = (math.sqrt(x_most) + math.sqrt(z_most)) ** 2 > 80
        self.has_far_pairs = min(x_most, z_most) > self.FAR
        # Below this exponent, which allows for its own error, k times that error is under ε.
        size = x_most + z_most + 1
        self.negligible = -math.log(16 * size) - 16 * FLOAT64.eps * size

    def tile(self, rows: Array, columns: Array) -> Array:
        K = inner_products(self.left[rows], self.right[columns])
        if self.has_far_pairs:
            self._mend_far_pairs(K, rows, columns)
        if self.may_underflow:
            np.maximum(K, self.LOWEST, out=K)
        return np.exp(K, out=K)

    def _mend_far_pairs(self, exponents: Array, rows: Array, columns: Array) -> None:
        far = (self.z_size[rows] > self.FAR).nonzero()[0]
        doubtful = (exponents[far] > self.negligible) & (self.x_size[columns] > self.FAR)
        i, j = np.divmod(np.flatnonzero(doubtful), len(columns))
        for k in even_slices(len(i), 256 + TILE_ENTRIES // (1 + self.features)):
            differences = self.Z[rows[far[i[k]]]] - self.X[columns[j[k]]]
            exponents[far[i[k]], j[k]] = -self.kernel.gamma * squared_norms(differences)

    def diagonal(self) -> Array:
        return np.ones(len(self.all_rows))

    @cached_property
    def column_bounds(self) -> Array:
        return 1 + 2 * np.minimum(self.x_size, self.FAR)

    def _magnitudes(self, size: Array) -> Array:
        return self.matvec(size * self.column_bounds)

    def _scaled(self, X: Matrix, centre: Array | None) -> tuple[Matrix, Array]:
        x = (X if centre is None else X - centre) * math.sqrt(2 * self.kernel.gamma)
        return x, squared_norms(x) / 2


def _in_range(kernel: Kernel, sizes: Any) -> Any:
    if not sizes.max() < 1e300:
        raise InvalidInput(f"{kernel} overflows float64 on this data; scale the features")
    return sizes
