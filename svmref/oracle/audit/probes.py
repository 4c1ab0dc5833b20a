"""The points at which a program's functions are called. They are the same in every run."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from svmref.kernels import Custom
from svmref.numerics.arrays import Array, Matrix, is_sparse, spaced, stacked
from svmref.oracle.audit.function import Optimum
from svmref.oracle.audit.residuals import spreads
from svmref.pairs import pairs_of
from svmref.problems import Multiclass, Problem

#: The standard deviation of the jitter, as a share of each feature's own.
JITTER = 0.25
#: How many training rows, and how many other points of each kind, are taken at most.
FEW, MANY, ROWS_ONLY = (128, 64), (100_000, 512), (100_000, 0)


def probes(problem: Problem, most: tuple[int, int]) -> tuple[Matrix, Array]:
    """Training rows, midpoints and jittered rows; and for each its training row, or −1."""
    rng, counted, X = np.random.default_rng(0), np.flatnonzero(problem.weights), problem.X
    rows = counted[spaced(len(counted), most[0])]
    if not most[1]:
        return X[rows], rows
    first, second, third = rng.choice(counted, (3, min(max(len(counted), 24), most[1])))
    parts = [X[rows], (X[first] + X[second]) / 2]
    # A row of kernel values that is not a mixture of the training rows' belongs to no point.
    if problem.kernel.takes_features:
        parts.append(_jittered(problem, X[third], rng))
    if isinstance(problem, Multiclass):
        parts.append(_between_classes(problem, 128))
    return _with_rows(parts, rows)


def boundary_probes(
    problem: Problem, optima: Sequence[Optimum], tol: float
) -> tuple[Matrix, Array]:
    """The `probes`, then points on each side of the optimal boundary, and any where votes tie.

    Each is just far enough from the boundary for its label to be beyond doubt.
    """
    Z, rows = probes(problem, MANY)
    parts = [Z]
    # Most programs take the middle of the optimal biases, so its boundary is probed too.
    for any_bias in {False, any(max(map(abs, o.shifts)) > o.probe_band(tol) for o in optima)}:

        def label_at(Z: Matrix, any_bias: bool = any_bias) -> Array:
            return certain_labels(problem, *optimal_range(problem, optima, Z, 1.1 * tol, any_bias))

        parts.append(_bisect_to_boundary(Z, label_at, count=min(128 * len(optima), 1024)))
    if isinstance(problem, Multiclass):
        mixtures = _between_classes(problem, 4096)
        parts.append(mixtures[np.flatnonzero(tied(problem, optima, mixtures, 1.1 * tol))[:64]])
    return _with_rows(parts, rows)


def optimal_range(
    problem: Problem, optima: Sequence[Optimum], Z: Matrix, tol: float, any_bias: bool = True
) -> tuple[Array, Array]:
    """The least and the greatest f that a right answer may have, as points × machines."""
    f = np.column_stack([o.at(problem.kernel.for_subset(Z, o.rows)) for o in optima])
    band = np.array([optimum.probe_band(tol) for optimum in optima])
    least, most = np.array([o.shifts if any_bias else (0, 0) for o in optima]).T
    return f + least - band, f + most + band


def possible_labels(
    low: Array, high: Array, k: int, by_votes: bool, any_tie: bool = False
) -> Array:
    """Which of k classes can win at each point, if each machine's f lies between low and high.

    Args:
        low: The least f, as points × machines.
        high: The greatest.
        k: The number of classes.
        by_votes: Whether the machines are pairs that vote. If not, the greatest f wins.
        any_tie: Whether a tied vote may go to any of the classes, and not only to the first.
    """
    if by_votes:
        first, second = np.eye(k)[np.array(pairs_of(k)).T]
        tie_break = 0 if any_tie else np.arange(k) / k
        fewest = (high <= 0) @ first + (low > 0) @ second
        most = (low <= 0) @ first + (high > 0) @ second
        low, high = fewest - tie_break, most - tie_break
    return high >= low.max(axis=1, keepdims=True)


def tied(problem: Multiclass, optima: Sequence[Optimum], Z: Matrix, tol: float) -> Array:
    """Whether the optimal vote at each point is tied, and its winner beyond doubt all the same."""
    low, high = optimal_range(problem, optima, Z, tol)
    f = (low + high) / 2
    is_tie = certain_labels(problem, f, f, any_tie=True) < 0
    return is_tie & (certain_labels(problem, low, high) >= 0)


def certain_labels(problem: Problem, low: Array, high: Array, any_tie: bool = False) -> Array:
    """The one class that can win at each point, or −1 if several can."""
    possible = possible_labels(low, high, len(problem.labels), problem.by_votes, any_tie)
    return np.where(possible.sum(axis=1) == 1, possible.argmax(axis=1), -1)


def _bisect_to_boundary(Z: Matrix, label_at: Callable[[Matrix], Array], count: int) -> Matrix:
    """Bisect lines between points of different labels, for the end of the first one's label."""
    labels = label_at(Z)
    chance = 1 / np.bincount(labels + 1)[labels + 1]  # So that a small class has as many lines.
    start, end = np.random.default_rng(0).choice(
        len(labels), (2, 8 * count), p=chance / sum(chance)
    )
    lines = np.flatnonzero((labels[start] >= 0) & (labels[start] != labels[end]))[:count]
    if not len(lines):
        return Z[lines]
    inside, outside, label = Z[start[lines]], Z[end[lines]], labels[start[lines]]
    for _ in range(16):
        middle = (inside + outside) / 2
        same = label_at(middle) == label
        inside, outside = _chosen(same, middle, inside), _chosen(same, outside, middle)
    return inside


def _chosen(condition: Array, A: Matrix, B: Matrix) -> Matrix:
    """The rows of A where the condition holds, and of B elsewhere."""
    return stacked([A, B])[np.arange(len(condition)) + np.where(condition, 0, len(condition))]


def _between_classes(problem: Multiclass, count: int) -> Matrix:
    """Random mixtures of three rows, mostly of different classes, which is where votes can tie."""
    from scipy.sparse import csr_array

    rng, members = np.random.default_rng(0), problem.membership & (problem.weights > 0)
    chance = (members / members.sum(axis=1, keepdims=True)).mean(axis=0)
    rows, shares = rng.choice(problem.n, 3 * count, p=chance), rng.dirichlet([2, 2, 2], count)
    mixing = csr_array((shares.ravel(), (np.arange(3 * count) // 3, rows)), (count, problem.n))
    return mixing @ problem.X


def _jittered(problem: Problem, Z: Matrix, rng: np.random.Generator) -> Matrix:
    if is_sparse(Z):
        Z.data *= np.exp(rng.normal(0, JITTER, Z.nnz))
        return Z
    Z = Z + rng.normal(0, JITTER, Z.shape) * spreads(problem)
    # A user's kernel may be defined only where the data lies.
    bounded = isinstance(problem.kernel, Custom)
    return Z.clip(problem.X.min(axis=0), problem.X.max(axis=0)) if bounded else Z


def _with_rows(parts: list[Matrix], rows: Array) -> tuple[Matrix, Array]:
    """The parts as one matrix, and the training row of each point, given those of the first."""
    Z = stacked(parts)
    return Z, np.concatenate([rows, np.full(Z.shape[0] - len(rows), -1)])
