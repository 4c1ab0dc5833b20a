"""The working set's Gram block, kept from round to round so that only newcomers cost anything."""

from __future__ import annotations

import numpy as np

from svmref.numerics.arrays import Array
from svmref.numerics.gram import Gram


class BlockCache:
    """The Gram matrix of some variables, at the start of one store that is rearranged in place.

    The system gives the store memory only as far as it is written. Fresh memory can cost more
    than the kernel values that fill it, so nothing is ever copied to a second place.

    Attributes:
        members: The variables of the block, in its order.
        K: The block.
    """

    def __init__(self, gram: Gram, row: Array, entries: int) -> None:
        self.gram, self.row = gram, row
        self.store: Array = np.empty(entries, gram.precision.dtype)
        self.members, self.K = np.arange(0), square(self.store, 0)

    @property
    def spare(self) -> Array:
        """The part of the store that the block leaves unused."""
        return self.store[self.K.size :]

    def hold(self, wanted: Array) -> None:
        """Make the members the wanted variables, and perhaps a few old ones besides."""
        absent = np.zeros(len(self.row), bool)
        absent[wanted] = True
        kept = absent[self.members].nonzero()[0]
        absent[self.members] = False
        fits = 2 * (len(self.members) + np.count_nonzero(absent)) ** 2 <= self.store.size
        if 10 * len(kept) > 9 * len(self.members) and (fits or not absent.any()):
            kept = np.arange(len(self.members))
            if not absent.any():
                return
        self.members = np.concatenate([self.members[kept], absent.nonzero()[0]])
        old, self.K = self.K, square(self.store, len(self.members))
        self._move(old, kept)
        self.gram.complete(self.K, self.row[self.members], len(kept))

    def _move(self, old: Array, kept: Array) -> None:
        """Move the kept rows and columns of the old block to the corner of the new one."""
        if len(old) <= 400:
            self.K[: len(kept), : len(kept)] = old[kept].take(kept, axis=1)
            return
        # No row is overwritten before it is read if those that move toward the start go first
        # to last, and the others last to first.
        rows, all_kept = np.arange(len(kept)), len(kept) == len(old)
        toward_start = rows * len(self.K) <= kept * len(old)
        for i in np.concatenate([rows[toward_start], rows[~toward_start][::-1]]).tolist():
            self.K[i, : len(kept)] = old[i] if all_kept else old[kept[i]].take(kept, mode="clip")


def square(store: Array, size: int) -> Array:
    """The start of a flat array, seen as a square matrix."""
    return store[: size * size].reshape(size, size)
