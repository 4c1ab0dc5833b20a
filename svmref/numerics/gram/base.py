"""What every Gram operator does: products and blocks, made in tiles that fit the cache."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from types import ModuleType
from typing import Self

import numpy as np

from svmref import tuning
from svmref.kernels import Kernel
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse
from svmref.numerics.precision import FLOAT64, Precision
from svmref.numerics.threads import even_slices, for_each

#: Measured errors of Kc reach twice ε·max|K||c|. The estimate allows twice that.
SAFETY = 4

Tile = Callable[[Array, Array], Array]


class Gram:
    """K[i, j] = k(Z[i], X[j]). In training Z is X; in prediction it holds the new rows.

    This class serves any kernel that is given in float64. Its subclasses know more.
    """

    #: Whether tiles can be made in several threads at once. A user's function may not be safe.
    thread_safe = False
    #: Whether its values are read from memory, and not computed.
    is_stored = False

    def __init__(self, kernel: Kernel, Z: Matrix, X: Matrix, precision: Precision) -> None:
        self.kernel, self.Z, self.X, self.precision = kernel, Z, X, precision
        self.all_rows = np.arange(Z.shape[0])
        self.loops: ModuleType | None = None
        if Z.shape[0] * X.shape[0] >= tuning.MIN_COMPILED_ENTRIES and not kernel.linear:
            self.compile()

    def compile(self) -> Self:
        """Make tiles with compiled `loops` from now on. Loading Numba takes half a second."""
        from svmref.numerics import compiled

        self.loops = compiled if compiled.ENABLED and self.precision == FLOAT64 else None
        return self

    def tile(self, rows: Array, columns: Array) -> Array:
        """A small block, as a new array."""
        return self.precision.lift(self.kernel.matrix(self.Z[rows], self.X[columns]))

    def block(self, rows: Array, columns: Array) -> Array:
        """The entries in the given rows and columns."""
        if len(rows) * len(columns) <= self.tile_side**2:
            return self.tile(rows, columns)
        K: Array = np.empty((len(rows), len(columns)), self.precision.dtype)

        def fill(i: slice, j: slice) -> None:
            K[i, j] = self.tile(rows[i], columns[j])

        self._each_tile(fill, len(rows), len(columns))
        return K

    def matrix(self) -> Array:
        """The whole Gram matrix of the training rows."""
        rows = self.all_rows
        if len(rows) <= 2 * self.tile_side:
            return np.ascontiguousarray(self.tile(rows, rows))
        K: Array = np.empty((len(rows), len(rows)), self.precision.dtype)
        self.complete(K, rows, known=0)
        return K

    def complete(self, K: Array, rows: Array, known: int) -> None:
        """Fill in the symmetric block of these rows, given its `known` × `known` corner."""

        def fill(i: slice, j: slice, tile: Array) -> None:
            K[i, j] = tile
            if i != j:
                K[j, i] = tile.T

        self.each_lower_tile(fill, rows, known)

    def each_lower_tile(
        self, use: Callable[[slice, slice, Array], None], rows: Array, known: int = 0
    ) -> None:
        """Make each tile on or below the diagonal of these rows' block, past the `known` rows."""
        strips = even_slices(len(rows) - known, self.tile_side, start=known)
        places = [(i, j) for i in strips for j in even_slices(known, self.tile_side)]
        places += [(i, j) for k, i in enumerate(strips) for j in strips[: k + 1]]
        for_each(
            lambda place: use(*place, self.tile(rows[place[0]], rows[place[1]])),
            places,
            self.threaded((len(rows) ** 2 - known**2) // 2),
        )

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        """Kc, at all rows or at the given ones. Zeros in c cost nothing; c may be a matrix."""
        return self._product(self.tile, c, self.all_rows if rows is None else rows)

    def restricted(self, rows: Array, memory: int = 0) -> Callable[[Array], Array]:
        """The product with the symmetric block of these rows, in which each tile serves twice.

        It keeps as many tiles for later products as fit in so many bytes.
        """
        side = max(self.tile_side, tuning.KEPT_TILE_SIDE if memory else 0)
        strips, shares = even_slices(len(rows), side), tuning.STRIPS_AT_ONCE
        kept: dict[tuple[int, int], Array] = {}

        def tile(i: slice, j: slice) -> Array:
            if (K := kept.get((i.start, j.start))) is None:
                K = self.tile(rows[i], rows[j])
                if i.stop * (i.stop + side) / 2 * K.itemsize <= memory:
                    kept[i.start, j.start] = K
            return K

        def product(c: Array) -> Array:
            # Strips that run at once add to separate sums, so threads do not change the order.
            sums = np.zeros((min(shares, len(strips)), len(rows)))

            def add_strip(k: int) -> None:
                i, total = strips[k], sums[k % shares]
                for j in strips[: k + 1]:
                    K = tile(i, j)
                    total[i] += K @ c[j].astype(K.dtype)
                    if j is not i:
                        total[j] += c[i].astype(K.dtype) @ K

            for stop in range(len(strips), 0, -shares):
                for_each(add_strip, range(stop)[::-1][:shares], self.threaded(len(rows) ** 2 // 2))
            return sums.sum(axis=0)

        return product

    def diagonal(self) -> Array:
        """k(x, x) for each training row."""
        pieces = (self.all_rows[i] for i in even_slices(len(self.all_rows), tuning.DIAGONAL_SIDE))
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

    @cached_property
    def column_bounds(self) -> Array:
        """For each column, a float64 bound on its entries and on their errors in units of ε."""
        if self.kernel.psd:
            lengths = np.sqrt(np.abs(FLOAT64.lift(self.diagonal())))
            return lengths * lengths.max()
        rows = self.all_rows
        strips = even_slices(len(rows), 1 + self.tile_side**2 // len(rows))
        tiles = (self.tile(rows, rows[j]) for j in strips)
        return FLOAT64.lift(np.concatenate([np.abs(K).max(axis=0) for K in tiles]))

    @property
    def rank(self) -> float:
        """An upper bound on the rank of K."""
        return math.inf

    @property
    def in_float32(self) -> Gram:
        """The same operator in float32, at twice the speed, or itself if it has no such form."""
        return self

    @property
    def entry_cost(self) -> int:
        """The time that one entry takes, in multiplications of a dense matrix product."""
        return tuning.CUSTOM_ENTRY_COST

    def work(self, columns: int | np.integer) -> int:
        """About how many multiplications Kc takes on dense rows, if c has so many non-zeros."""
        return len(self.all_rows) * int(columns)

    @cached_property
    def tile_side(self) -> int:
        """The rows and the columns of a square tile."""
        return tuning.tile_side(self.entry_cost, is_sparse(self.X) or not self.thread_safe)

    def threaded(self, entries: int) -> bool:
        """Whether threads should make so many entries. Precise numbers are not safe in them."""
        safe = self.thread_safe and self.precision == FLOAT64
        return safe and tuning.threads_pay(entries, self.entry_cost)

    def _magnitudes(self, size: Array) -> Array:
        """|K||c|, given size = |c|."""
        return self._product(lambda i, j: np.abs(self.tile(i, j)), size, self.all_rows)

    def _product(self, tile: Tile, c: Array, rows: Array) -> Array:
        columns = used_rows(c)
        product: Array = np.zeros((len(rows), *c.shape[1:]), self.precision.dtype)
        c = c[columns]

        def add(i: slice, j: slice) -> None:
            K = tile(rows[i], columns[j])
            product[i] += K @ c[j].astype(K.dtype)

        self._each_tile(add, len(rows), len(columns))
        return product

    def _each_tile(self, work: Callable[[slice, slice], None], rows: int, columns: int) -> None:
        """Visit every tile. One thread does a whole strip of rows, so sums keep their order."""
        width = min(max(columns, tuning.NARROWEST_TILE), 2 * self.tile_side)
        across, strips = even_slices(columns, width), even_slices(rows, self.tile_side**2 // width)

        def do_strip(i: slice) -> None:
            for j in across:
                work(i, j)

        for_each(do_strip, strips, self.threaded(rows * columns))


class StoredGram(Gram):
    """A precomputed matrix Z. X lists the columns of Z that are meant."""

    thread_safe = is_stored = True
    entry_cost = 1

    def tile(self, rows: Array, columns: Array) -> Array:
        if is_sparse(self.Z):
            return self.precision.lift(dense(self.Z[rows][:, self.X[columns]]))
        if self.loops:
            return self.loops.submatrix(self.Z, rows, self.X[columns])
        return self.precision.lift(self.Z[np.ix_(rows, self.X[columns])])

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        """Reading whole rows of Z is several times as fast as picking out their entries."""
        rows = self.all_rows if rows is None else rows
        picking = tuning.ENTRY_PICKING_COST * len(rows) * len(used_rows(c))
        if c.dtype == object or picking < math.prod(self.Z.shape):
            return super().matvec(c, rows)
        weights = np.zeros((self.Z.shape[1], *c.shape[1:]))
        np.add.at(weights, self.X, c)
        return (self.Z @ weights)[rows]


def used_rows(c: Array) -> Array:
    """The rows of c that are not zero."""
    return (c if c.ndim == 1 else (c != 0).any(axis=1)).nonzero()[0]
