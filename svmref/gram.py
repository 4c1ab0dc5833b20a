"""The Gram operator: all that the solver and the certificate see of the data.

It never holds the whole matrix. Entries are made in tiles that fit the processor's cache.
"""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from svmref.arrays import Array, Matrix, dense, is_sparse, used_columns
from svmref.errors import InvalidInput
from svmref.kernels import (
    RBF,
    DistanceKernel,
    InnerProductKernel,
    Kernel,
    Linear,
    Polynomial,
    Precomputed,
    inner_products,
    squared_norms,
)
from svmref.precision import FLOAT64, MAX_PRECISE_WORK, Precision
from svmref.threads import even_slices, for_each

TILE_ENTRIES = 1 << 17
TILE_WIDTH = 512
#: Measured errors of Kc reach twice ε·max|K||c|. The estimate allows twice that.
SAFETY = 4

Tile = Callable[[Array, Array], Array]


class Gram:
    """K[i, j] = k(Z[i], X[j]). In training Z is X; in prediction it holds the new rows.

    This class serves any kernel that is given in float64. Its subclasses know more.
    """

    #: The arrays whose product makes a tile.
    operands: tuple[str, ...] = ()

    def __init__(self, kernel: Any, Z: Matrix, X: Matrix, precision: Precision) -> None:
        self.kernel, self.Z, self.X, self.precision = kernel, Z, X, precision
        self.all_rows = np.arange(Z.shape[0])

    def tile(self, rows: Array, columns: Array) -> Array:
        """A small block, as a new array."""
        return self.precision.lift(self.kernel.matrix(self.Z[rows], self.X[columns]))

    def block(self, rows: Array, columns: Array) -> Array:
        """The entries in the given rows and columns."""
        if len(rows) * len(columns) <= TILE_ENTRIES:
            return self.tile(rows, columns)
        K: Array = np.empty((len(rows), len(columns)), self.precision.dtype)

        def fill(i: slice, j: slice) -> None:
            K[i, j] = self.tile(rows[i], columns[j])

        self._each_tile(fill, len(rows), len(columns))
        return K

    def complete(self, K: Array, rows: Array, known: int) -> None:
        """Fill in the symmetric block of these rows, given its `known` × `known` corner."""
        strips = even_slices(len(rows) - known, 256, start=known)
        pieces = [(i, j) for i in strips for j in even_slices(known, 256)]
        pieces += [(i, j) for k, i in enumerate(strips) for j in strips[: k + 1]]

        def fill(piece: tuple[slice, slice]) -> None:
            i, j = piece
            K[i, j] = tile = self.tile(rows[i], rows[j])
            if i != j:
                K[j, i] = tile.T

        for_each(fill, pieces, self.threaded)

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        """Kc, at all rows or at the given ones. Zeros in c cost nothing; c may be a matrix."""
        return self._product(self.tile, c, self.all_rows if rows is None else rows)

    def diagonal(self) -> Array:
        """k(x, x) for each training row."""
        pieces = np.array_split(self.all_rows, len(self.all_rows) // 64 + 1)
        return np.concatenate([self.tile(rows, rows).diagonal() for rows in pieces])

    def rounding(self, c: Array, enough: float = 0.0) -> float:
        """An estimate from above of the rounding error in Kc: a multiple of ε·max|K||c|.

        A coarse estimate that costs no kernel values is returned if it is at most `enough`.
        """
        size, scale = np.abs(FLOAT64.lift(c)), SAFETY * self.precision.eps
        coarse = scale * float(self.column_bounds @ size)
        if coarse <= enough or self.precision != FLOAT64:
            return coarse
        return scale * float(self._magnitudes(size).max())

    def work(self, columns: Any) -> int:
        """About how many multiplications Kc takes when c has that many non-zero entries."""
        return len(self.all_rows) * columns

    @cached_property
    def quick(self) -> Gram:
        """The same operator in float32, at twice the speed, or itself if it has no such form."""
        operands = {name: getattr(self, name) for name in self.operands}
        sizes = (0 if is_sparse(A) else max(A.max(), -A.min()) for A in operands.values())
        if self.precision != FLOAT64 or not operands or self.column_bounds.max() > 1e20:
            return self
        if not all(1e-3 < size < 1e4 for size in sizes):
            return self
        twin = copy.copy(self)
        vars(twin).update({name: A.astype(np.float32) for name, A in operands.items()})
        return twin

    @property
    def threaded(self) -> bool:
        """Whether threads may make tiles. Precise numbers and users' functions are not safe."""
        return self.precision == FLOAT64 and type(self) is not Gram

    @property
    def rank(self) -> float:
        """An upper bound on the rank of K."""
        return math.inf

    @cached_property
    def column_bounds(self) -> Array:
        """For each column, a float64 bound on its entries and on their errors in units of ε."""
        if self.kernel.psd:
            lengths = np.sqrt(np.abs(FLOAT64.lift(self.diagonal())))
            return lengths * lengths.max()
        pieces = np.array_split(self.all_rows, len(self.all_rows) ** 2 // TILE_ENTRIES + 1)
        tiles = (self.tile(self.all_rows, columns) for columns in pieces if len(columns))
        return FLOAT64.lift(np.concatenate([np.abs(K).max(axis=0) for K in tiles]))

    def _magnitudes(self, size: Array) -> Array:
        """|K||c|, given size = |c|."""
        return self._product(lambda i, j: np.abs(self.tile(i, j)), size, self.all_rows)

    def _product(self, tile: Tile, c: Array, rows: Array) -> Array:
        columns = _used(c)
        product: Array = np.zeros((len(rows), *c.shape[1:]), self.precision.dtype)
        c = c[columns]

        def add(i: slice, j: slice) -> None:
            K = tile(rows[i], columns[j])
            product[i] += K @ c[j].astype(K.dtype, copy=False)

        self._each_tile(add, len(rows), len(columns))
        return product

    def _each_tile(self, work: Callable[[slice, slice], None], rows: int, columns: int) -> None:
        """Visit every tile. One thread does a whole strip of rows, so sums keep their order."""
        across = even_slices(columns, TILE_WIDTH)
        strips = even_slices(rows, TILE_ENTRIES // min(max(columns, 16), TILE_WIDTH))

        def do_strip(i: slice) -> None:
            for j in across:
                work(i, j)

        for_each(do_strip, strips, self.threaded)


class StoredGram(Gram):
    """A precomputed matrix Z. X lists the columns of Z that are meant."""

    def tile(self, rows: Array, columns: Array) -> Array:
        return self.precision.lift(dense(self.Z[np.ix_(rows, self.X[columns])]))


class FormulaGram(Gram):
    """A kernel with a formula, which can be evaluated in any precision."""

    def __init__(self, kernel: Any, Z: Matrix, X: Matrix, precision: Precision) -> None:
        super().__init__(kernel, Z, X, precision)
        self.features = X.shape[1]

    def tile(self, rows: Array, columns: Array) -> Array:
        return self.kernel.matrix(self.Z[rows], self.X[columns])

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
        columns = _used(c)
        w = self.X[columns].T @ c[columns]
        return (self.Z if rows is None else self.Z[rows]) @ w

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
        self.left = _with_columns(z, -self.z_size, 1.0)
        self.right = _with_columns(x, 1.0, -self.x_size)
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
    if isinstance(kernel, Precomputed):
        Z, X = (X, np.arange(X.shape[0])) if Z is None else (Z, X)
        return StoredGram(kernel, Z, X, precision)
    if not isinstance(kernel, InnerProductKernel | DistanceKernel):
        return Gram(kernel, X if Z is None else Z, X, precision)
    data = _working_copies([X] if Z is None else [X, Z], precision, centre)
    kind: type[Gram] = DistanceGram
    if isinstance(kernel, InnerProductKernel):
        kind = LinearGram if isinstance(kernel, Linear) else InnerProductGram
    elif isinstance(kernel, RBF) and precision == FLOAT64:
        kind = GaussianGram
    return kind(kernel, data[-1], data[0], precision)


def _working_copies(data: list[Matrix], precision: Precision, centre: Array | None) -> list[Matrix]:
    """The data as tiles want it. Sparse data turns dense only where that is small."""
    if centre is not None:
        return [precision.lift(dense(M)) - precision.lift(centre) for M in data]
    if any(map(is_sparse, data)):
        _, data = used_columns(*data)
        entries, stored = sum(math.prod(M.shape) for M in data), sum(M.nnz for M in data)
        if precision == FLOAT64 and entries > min(1 << 24, max(1 << 18, 24 * stored)):
            return data
    if precision != FLOAT64 and 16 * sum(math.prod(M.shape) for M in data) > MAX_PRECISE_WORK:
        raise InvalidInput(f"data of shape {data[-1].shape} is too large for {precision} numbers")
    return [precision.lift(dense(M)) for M in data]


def _in_range(kernel: Kernel, sizes: Any) -> Any:
    if not sizes.max() < 1e300:
        raise InvalidInput(f"{kernel} overflows float64 on this data; scale the features")
    return sizes


def _used(c: Array) -> Array:
    """The rows of c that are not zero."""
    return (c if c.ndim == 1 else (c != 0).any(axis=1)).nonzero()[0]


def _with_columns(X: Matrix, first: Any, second: Any) -> Matrix:
    """X with two more columns."""
    extra = np.empty((X.shape[0], 2))
    extra[:, 0], extra[:, 1] = first, second
    if not is_sparse(X):
        return np.concatenate([X, extra], axis=1)
    from scipy.sparse import csr_array, hstack

    return hstack([X, csr_array(extra)], format="csr")
