"""Solve for each repeated row once, and let its copies share the coefficient by weight.

That is the same problem, since a weight means repetition. It has fewer kernel values, and none of
the flat directions between copies that the polish would follow one by one.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from svmref import tuning
from svmref.dual import ULPS, Dual
from svmref.numerics.arrays import Array, is_sparse, row_kinds
from svmref.numerics.gram import Gram, gram_operator
from svmref.numerics.precision import FLOAT64


def solve_merged(
    dual: Dual,
    gram: Gram,
    first: Array,
    weights: Array,
    solve: Callable[[Dual, Gram], tuple[Array, Array]],
) -> tuple[Array, Array]:
    """c and Kc, from those that `solve` gives for the distinct rows. `first` is `first_copies`."""
    rows, kind = np.unique(first, return_inverse=True)
    share = weights / np.where(weights > 0, _sums(kind, weights)[kind], 1)
    share, row = np.append(share, 1)[dual.row], np.append(kind, len(rows))[dual.row]
    # In regression each row has a second variable, and those follow all the first ones.
    merged_into = row % len(rows) + len(rows) * (np.arange(len(row)) // dual.rows)
    kept = np.unique(merged_into, return_index=True)[1]
    merged = replace(
        dual,
        p=dual.p[kept],
        lo=_sums(merged_into, dual.lo),
        hi=_sums(merged_into, dual.hi),
        groups=dual.groups.take(kept, axis=1),
        row=row[kept],
        rows=len(rows),
        diagonal=_sums(merged_into, dual.diagonal * share**2),
    )
    smaller = gram_operator(gram.kernel, gram.X[rows]).compile()
    c, g = solve(merged, smaller)
    shared = c[merged_into] * share
    shared = np.where((c == merged.hi)[merged_into], dual.hi, shared)
    shared = np.where((c == merged.lo)[merged_into], dual.lo, shared)
    return dual.settled(shared, slack=ULPS / 4 * gram.precision.eps * np.abs(c).sum()), g[kind]


def _sums(kind: Array, values: Array) -> Array:
    """The sum for each kind. `np.bincount` adds one by one, and so loses digits on many copies."""
    order = np.argsort(kind, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(kind[order], prepend=-1)))


def first_copies(dual: Dual, gram: Gram) -> Array | None:
    """For each row, the first with its features and target; None if under 1% are repeats.

    One random projection finds the suspects, so that only they are compared in full.
    """
    X, n = gram.X, dual.rows
    if n < tuning.MIN_ROWS_TO_MERGE or gram.precision != FLOAT64 or not gram.kernel.has_formula:
        return None
    direction = np.random.default_rng(0).normal(size=X.shape[1])
    projection = X @ direction if is_sparse(X) else np.vecdot(X, direction)
    ordered = np.sort(projection)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated) < n / 100:
        return None
    suspects = np.isin(projection, repeated).nonzero()[0]
    p = dual.p[dual.row < n].reshape(-1, n)
    targets = np.column_stack([p.T, dual.groups[0, :n]])[suspects]
    both = row_kinds(np.column_stack([row_kinds(X[suspects]), targets]))
    first = np.arange(n)
    first[suspects] = suspects[np.unique(both, return_index=True)[1]][both]
    return first
