"""What every Gram operator does: products and blocks, made in tiles that fit the cache."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from svmref.numerics.arrays import Array, Matrix, dense, is_sparse
from svmref.numerics.precision import FLOAT64, Precision
from svmref.numerics.threads import even_slices, for_each

TILE_ENTRIES = 1 << 17
TILE_WIDTH = 512
#: Below about a millisecond of multiplications, waking a thread costs more than it saves.
THREADED_WORK = 30_000_000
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

    def matrix(self) -> Array:
        """The whole Gram matrix of the training rows."""
        rows = self.all_rows
        if len(rows) ** 2 <= TILE_ENTRIES:
            return self.tile(rows, rows)
        K: Array = np.empty((len(rows), len(rows)), self.precision.dtype)
        self.complete(K, rows, known=0)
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

        for_each(fill, pieces, self.threaded((len(rows) ** 2 - known**2) // 2))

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

    def threaded(self, entries: int) -> bool:
        """Whether threads should make so many entries.

        Precise numbers and users' functions are not safe in threads.
        """
        safe = self.precision == FLOAT64 and type(self) is not Gram
        return safe and entries * (self.work(1) / len(self.all_rows) + 16) >= THREADED_WORK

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
        columns = used_rows(c)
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

        for_each(do_strip, strips, rows > 0 and self.threaded(rows * columns))


class StoredGram(Gram):
    """A precomputed matrix Z. X lists the columns of Z that are meant."""

    def tile(self, rows: Array, columns: Array) -> Array:
        return self.precision.lift(dense(self.Z[np.ix_(rows, self.X[columns])]))


def used_rows(c: Array) -> Array:
    """The rows of c that are not zero."""
    return (c if c.ndim == 1 else (c != 0).any(axis=1)).nonzero()[0]
