"""A symmetric matrix in half the memory: the rows of its lower triangle, one after another."""

from __future__ import annotations

from functools import partial

import numpy as np

from svmref import tuning
from svmref.numerics.arrays import Array
from svmref.numerics.compiled import jit
from svmref.numerics.gram.base import Gram, used_rows
from svmref.numerics.threads import even_slices, for_each


class Triangle:
    """A symmetric n × n matrix, at the start of a flat array of float64 or float32."""

    def __init__(self, store: Array, n: int) -> None:
        self.packed, self.n = store[: self.entries(n)], n

    @staticmethod
    def entries(n: int) -> int:
        """The entries that an n × n matrix takes."""
        return n * (n + 1) // 2

    def write(self, i: slice, j: slice, tile: Array) -> None:
        """Set the entries in these rows and columns. Those above the diagonal are not read."""
        _write(self.packed, i.start, j.start, tile)

    def read(self, rows: Array, columns: Array) -> Array:
        """The entries in the given rows and columns, as a new array."""
        return _read(self.packed, rows, columns, np.empty((len(rows), len(columns))))

    def product(self, v: Array) -> Array:
        """The matrix times v, in one pass over the entries.

        Each strip of rows adds to a sum of its own, so threads do not change the order.
        """
        strips = even_slices(self.n, tuning.TRIANGLE_STRIP[self.packed.itemsize])[::-1]
        v, sums = v.astype(self.packed.dtype), np.zeros((len(strips), self.n), self.packed.dtype)
        for_each(
            lambda k: _add_strip(self.packed, strips[k].start, strips[k].stop, v, sums[k]),
            range(len(strips)),
            threaded=self.packed.nbytes > tuning.THREADED_BYTES,
        )
        return np.ascontiguousarray(sums.T, float).sum(axis=1)  # NumPy adds along rows pairwise.


class TriangleGram(Gram):
    """An operator that makes each of another's values once, and then reads them from memory."""

    thread_safe = is_stored = True
    entry_cost = 1

    def __init__(self, gram: Gram) -> None:
        n = len(gram.all_rows)
        super().__init__(gram.kernel, gram.Z, gram.X, gram.precision)
        self.triangle = Triangle(np.empty(Triangle.entries(n)), n)
        gram.each_lower_tile(self.triangle.write, gram.all_rows)

    def tile(self, rows: Array, columns: Array) -> Array:
        return self.triangle.read(rows, columns)

    def matvec(self, c: Array, rows: Array | None = None) -> Array:
        """One pass over all the entries is quicker than picking out many of them."""
        rows = self.all_rows if rows is None else rows
        picking = tuning.ENTRY_PICKING_COST * len(rows) * len(used_rows(c))
        if c.ndim > 1 or picking < self.triangle.packed.size:
            return super().matvec(c, rows)
        return self.triangle.product(c)[rows]


@jit
def _write(packed: Array, top: int, left: int, tile: Array) -> None:
    for i in range(top, top + len(tile)):
        row, values = packed[i * (i + 1) // 2 + left :], tile[i - top]
        for j in range(min(len(values), i + 1 - left)):
            row[j] = values[j]


@jit
def _read(packed: Array, rows: Array, columns: Array, out: Array) -> Array:
    last = 0
    for j in columns:
        last = max(last, j)
    for k, i in enumerate(rows):
        row = packed[i * (i + 1) // 2 :]
        if i >= last:
            for n in range(len(columns)):
                out[k, n] = row[np.uint64(columns[n])]
        else:
            for n, j in enumerate(columns):
                out[k, n] = row[j] if j <= i else packed[j * (j + 1) // 2 + i]
    return out


@partial(jit, fastmath={"reassoc", "contract"})
def _add_strip(packed: Array, top: int, bottom: int, v: Array, total: Array) -> None:
    """Add the share of some rows to the product. Each entry serves for its mirror image too.

    The rows go last to first, so that a row's own large sum is added after the small terms.
    """
    for i in range(bottom - 1, top - 1, -1):
        row, v_i = packed[i * (i + 1) // 2 :], v[i]
        own = row[i] * v_i
        for j in range(i):
            own += row[j] * v[j]
            total[j] += row[j] * v_i
        total[i] += own
