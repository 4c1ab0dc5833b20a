"""The Gram operator: all that the solver and the certificate see of the data.

It never holds the whole matrix. Each kind of kernel has its shortcuts and its rounding errors.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from svmref import tuning
from svmref.errors import InvalidInput
from svmref.kernels import (
    RBF,
    InnerProductKernel,
    Kernel,
    Polynomial,
    inner_products,
    squared_norms,
)
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse, used_columns
from svmref.numerics.gram.base import Gram, StoredGram, used_rows
from svmref.numerics.precision import FLOAT64, MAX_PRECISE_WORK, Precision
from svmref.numerics.threads import even_slices

__all__ = ["Gram", "gram_operator"]


def gram_operator(
    kernel: Kernel,
    X: Matrix,
    Z: Matrix | None = None,
    precision: Precision = FLOAT64,
    centre: Array | None = None,
) -> Gram:
    """The operator K[i, j] = k(Z[i] − centre, X[j] − centre); Z defaults to X.

    For a precomputed kernel, X is the square matrix or, with Z, the columns of Z to use.
    Beyond float64, build and use the operator inside `precision.context()`.
    """
    if not kernel.takes_features:
        Z, X = (X, np.arange(X.shape[0])) if Z is None else (Z, X)
        return StoredGram(kernel, Z, X, precision)
    if not kernel.has_formula:
        return Gram(kernel, X if Z is None else Z, X, precision)
    data = _working_copies(kernel, [X] if Z is None else [X, Z], precision, centre)
    kind: type[Gram] = FormulaGram
    if isinstance(kernel, InnerProductKernel):
        kind = LinearGram if kernel.linear else InnerProductGram
    elif isinstance(kernel, RBF) and precision == FLOAT64:
        kind = GaussianGram
    return kind(kernel, data[-1], data[0], precision)


def _working_copies(
    kernel: Kernel, data: list[Matrix], precision: Precision, centre: Array | None
) -> list[Matrix]:
    """The data as tiles want it. Sparse data turns dense only where that is small."""
    if centre is not None:
        return [precision.lift(dense(M)) - precision.lift(centre) for M in data]
    if any(map(is_sparse, data)):
        # Dropping the empty columns saves little where the entries outnumber the columns.
        is_full = all(is_sparse(M) for M in data) and data[0].shape[1] <= sum(M.nnz for M in data)
        if precision != FLOAT64 or not is_full:
            data = used_columns(*data)[1]
        if not data[0].shape[1]:
            return [precision.lift(np.zeros((M.shape[0], 1))) for M in data]
        entries, stored = sum(math.prod(M.shape) for M in data), sum(M.nnz for M in data)
        if precision == FLOAT64 and entries > tuning.most_densified(stored, kernel.linear):
            return data
    if precision != FLOAT64 and 16 * sum(math.prod(M.shape) for M in data) > MAX_PRECISE_WORK:
        raise InvalidInput(f"data of shape {data[-1].shape} is too large for {precision} numbers")
    return [precision.lift(dense(M)) for M in data]


class FormulaGram(Gram):
    """A kernel with a formula, which can be evaluated in any precision.

    Attributes:
        left: The rows whose inner products with `right` a tile starts from.
        right: The same for the columns.
    """

    thread_safe = True
    kernel: Any

    def __init__(self, kernel: Kernel, Z: Matrix, X: Matrix, precision: Precision) -> None:
        super().__init__(kernel, Z, X, precision)
        self.features, self.left, self.right = X.shape[1], Z, X

    def tile(self, rows: Array, columns: Array) -> Array:
        return self.kernel.matrix(self.Z[rows], self.X[columns])

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        """Between support vectors K is symmetric, so with many of them each tile serves twice."""
        many = tuning.SYMMETRIC_STRIPS * self.tile_side
        if self.Z is not self.X or c.ndim > 1 or c.dtype == object or len(used_rows(c)) < many:
            return super().matvec(c, rows)
        rows, asked = self.all_rows if rows is None else rows, np.zeros(len(c), bool)
        asked[rows] = True
        support, others = np.flatnonzero(asked & (c != 0)), np.flatnonzero(asked & (c == 0))
        g = np.empty(len(c))
        g[others] = super().matvec(c, others)
        g[support] = super().matvec(c * ~asked, support) + self.restricted(support)(c[support])
        return g[rows]

    @cached_property
    def column_bounds(self) -> Array:
        return _in_range(self.kernel, super().column_bounds)

    def work(self, columns: int | np.integer) -> int:
        return super().work(columns) * (self.features + tuning.FORMULA_COST)

    @cached_property
    def entry_cost(self) -> int:
        if not is_sparse(self.X):
            return tuning.FORMULA_COST + self.features
        rows = max(self.X.shape[0], 1)
        return tuning.FORMULA_COST + tuning.SPARSE_ENTRY_COST * self.X.nnz // rows

    def _inner_products(self, rows: Array, columns: Array) -> Array:
        if not is_sparse(self.left):
            A = self.left.take(rows, axis=0)
            wide = self.features > tuning.MIRRORING_COST
            same = wide and self.left is self.right and np.array_equal(rows, columns)
            return A @ (A if same else self.right.take(columns, axis=0)).T
        if not self.loops:
            return inner_products(self.left[rows], self.right[columns])
        (A, rest_of_A), (B, rest_of_B) = self._frequent_and_rest
        factors = rest_of_A[rows], rest_of_B[columns].tocsc()
        arrays = ((M.data, M.indices, M.indptr) for M in factors)
        return self.loops.sparse_products(*arrays, A[rows] @ B[columns].T)

    @cached_property
    def _frequent_and_rest(self) -> tuple[tuple[Array, Matrix], ...]:
        """For `left` and `right`, the frequent features as a dense matrix, and the sparse rest.

        In text, a few dozen words make most of the multiplications.
        """
        counts = np.bincount(self.right.indices, minlength=self.features)
        is_frequent = counts >= tuning.FREQUENT_FEATURE * max(self.right.shape[0], 100)
        sides = [self.left] if self.left is self.right else [self.left, self.right]
        parts = [(M[:, is_frequent].toarray(), M[:, ~is_frequent]) for M in sides]
        return parts[0], parts[-1]

    def _float32_copy(self) -> Gram:
        size = 0 if is_sparse(self.right) else max(self.right.max(), -self.right.min())
        if self.precision != FLOAT64 or not 1e-3 < size < 1e4 or self.column_bounds.max() > 1e20:
            return self
        twin = copy.copy(self)
        twin.left = twin.right = self.right.astype(np.float32)
        return twin


class InnerProductGram(FormulaGram):
    """A kernel that is a function of x·z."""

    @cached_property
    def in_float32(self) -> Gram:
        return self if self.kernel.linear else self._float32_copy()

    def tile(self, rows: Array, columns: Array) -> Array:
        s, k = self._inner_products(rows, columns), self.kernel
        if self.loops and isinstance(k, Polynomial) and 2 <= k.degree <= tuning.MAX_LOOP_DEGREE:
            return self.loops.polynomial(s, s.dtype.type(k.gamma), s.dtype.type(k.coef0), k.degree)
        return k.of_inner_product(s)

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

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        columns = used_rows(c)
        few = len(self.all_rows) / (1 if c.dtype == object else tuning.ROW_PICKING_COST)
        w = self.X[columns].T @ c[columns] if len(columns) <= few else self.X.T @ c
        if rows is None:
            return self.Z @ w
        return self.Z[rows] @ w if len(rows) <= few else (self.Z @ w)[rows]

    def restricted(self, rows: Array, memory: int = 0) -> Callable[[Array], Array]:
        A = self.X[rows]
        return lambda c: A @ (A.T @ c)

    def work(self, columns: int | np.integer) -> int:
        return (len(self.all_rows) + int(columns)) * self.features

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

    #: A row is far when γ‖x‖² is above this.
    FAR = 32.0

    def __init__(self, kernel: RBF, Z: Matrix, X: Matrix, precision: Precision) -> None:
        super().__init__(kernel, Z, X, precision)
        centre = None if is_sparse(X) or not len(X) else X.sum(axis=0) / len(X)
        with np.errstate(over="ignore", invalid="ignore"):
            self.right, self.x_size = self._scaled(X, centre)
            self.left, self.z_size = (
                (self.right, self.x_size) if Z is X else self._scaled(Z, centre)
            )
        x_most, z_most = self.x_size.max(initial=0), self.z_size.max(initial=0)
        _in_range(kernel, x_most + z_most)
        self.has_far_pairs = min(x_most, z_most) > self.FAR
        # Below this exponent, which allows for its own error, k times that error is under ε.
        size = x_most + z_most + 1
        self.negligible = -math.log(16 * size) - 16 * FLOAT64.eps * size

    def tile(self, rows: Array, columns: Array) -> Array:
        K = self._inner_products(rows, columns)
        left = self.z_size[rows].astype(K.dtype)
        right = self.x_size[columns].astype(K.dtype)
        if self.has_far_pairs and min(left.max(initial=0), right.max(initial=0)) > self.FAR:
            self._mend_far_pairs(K, rows, columns, left, right)
        if self.loops:
            return self.loops.gaussian(K, left, right)
        K -= left[:, None]
        K -= right
        return np.exp(np.maximum(K, tuning.LOWEST_EXPONENT, out=K), out=K)

    def _mend_far_pairs(
        self, K: Array, rows: Array, columns: Array, left: Array, right: Array
    ) -> None:
        """Put whole exponents in the far rows of K, and leave `left` and `right` to match."""
        far = (left > self.FAR).nonzero()[0]
        K -= right
        K[far] = exponents = K[far] - left[far, None]
        doubtful = (exponents > self.negligible) & (right > self.FAR)
        left[far], right[:] = 0, 0
        i, j = np.divmod(np.flatnonzero(doubtful), len(columns))
        for k in even_slices(len(i), 256 + self.tile_side**2 // self.entry_cost):
            differences = self.Z[rows[far[i[k]]]] - self.X[columns[j[k]]]
            K[far[i[k]], j[k]] = -self.kernel.gamma * squared_norms(differences)

    @cached_property
    def in_float32(self) -> Gram:
        return self._float32_copy()

    def diagonal(self) -> Array:
        return np.ones(len(self.all_rows))

    @cached_property
    def column_bounds(self) -> Array:
        return 1 + 2 * np.minimum(self.x_size, self.FAR)

    def _magnitudes(self, size: Array) -> Array:
        return self.matvec(size * self.column_bounds)

    def _scaled(self, X: Matrix, centre: Array | None) -> tuple[Matrix, Array]:
        x = X.copy() if centre is None else X - centre
        x *= math.sqrt(2 * self.kernel.gamma)
        return x, squared_norms(x) / 2


def _in_range(kernel: Kernel, sizes: Array) -> Array:
    if not sizes.max() < 1e300:
        raise InvalidInput(f"{kernel} overflows float64 on this data; scale the features")
    return sizes
