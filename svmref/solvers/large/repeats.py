"""Solve for each repeated row once, with the sum of its weights.

That is the same problem, since a weight means repetition. It has fewer kernel values, and none
of the flat directions between copies that the finish would have to follow one by one.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from svmref.dual import ULPS, Dual
from svmref.numerics.arrays import Array, is_sparse, row_kinds
from svmref.numerics.gram import FormulaGram, Gram, gram_operator
from svmref.solvers.budget import Budget
from svmref.solvers.optimise import feasible_start, optimise

#: With fewer rows than this, looking for repeats costs more than it can save.
MIN_ROWS = 2_000


def optimise_once_each(
    dual: Dual, gram: Gram, weights: Array, budget: Budget
) -> tuple[Array, Array]:
    """`optimise` in float64 from a cold start. Copies share their coefficient by weight."""
    kind = _repeats(dual, gram) if dual.rows >= MIN_ROWS else None
    if kind is None:
        return optimise(dual, gram, feasible_start(dual), budget)
    _, rows, kind = np.unique(kind, return_index=True, return_inverse=True)
    # In regression each row has a second variable, and those follow all the first ones.
    second = np.arange(len(dual.p)) // dual.rows
    merged_into = kind[dual.row] + len(rows) * second
    kept = np.unique(merged_into, return_index=True)[1]
    merged = replace(
        dual,
        p=dual.p[kept],
        lo=_sums(merged_into, dual.lo),
        hi=_sums(merged_into, dual.hi),
        groups=dual.groups.take(kept, axis=1),
        row=kind[dual.row[kept]],
        rows=len(rows),
    )
    smaller = gram_operator(gram.kernel, gram.X[rows])
    c, g = optimise(merged, smaller, feasible_start(merged), budget)
    share = weights / np.where(weights > 0, _sums(kind, weights)[kind], 1)
    shared = c[merged_into] * share[dual.row]
    shared = np.where((c == merged.hi)[merged_into], dual.hi, shared)
    shared = np.where((c == merged.lo)[merged_into], dual.lo, shared)
    return dual.settled(shared, slack=ULPS / 4 * gram.precision.eps * np.abs(c).sum()), g[kind]


def _sums(kind: Array, values: Array) -> Array:
    """The sum for each kind. `np.bincount` adds one by one, and so loses digits on many copies."""
    order = np.argsort(kind, kind="stable")
    return np.add.reduceat(values[order], np.flatnonzero(np.diff(kind[order], prepend=-1)))


def _repeats(dual: Dual, gram: Gram) -> Array | None:
    """For each row, the first with its features and target; None if under 1% are repeats.

    One random projection finds the suspects, so that only they are compared in full.
    """
    if not isinstance(gram, FormulaGram):
        return None
    X, n, direction = gram.X, dual.rows, np.random.default_rng(0).normal(size=gram.features)
    shadow = X @ direction if is_sparse(X) else np.vecdot(X, direction)
    ordered = np.sort(shadow)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated) < n / 100:
        return None
    suspects = np.isin(shadow, repeated).nonzero()[0]
    targets = np.column_stack([dual.p.reshape(-1, n).T, dual.groups[0, :n]])[suspects]
    both = row_kinds(np.column_stack([row_kinds(X[suspects]), targets]))
    first = np.arange(n)
    first[suspects] = suspects[np.unique(both, return_index=True)[1]][both]
    return first
