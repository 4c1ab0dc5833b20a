"""Find the training row behind each support vector, despite rounding and duplicates."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from svmref.errors import InvalidInput, SvmrefError
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse, row_kinds, stacked, used_columns
from svmref.numerics.precision import precision_of
from svmref.problems import Problem, RealTargets, TwoClasses

#: How far an entry may have moved, as (relative, absolute), in the order tried: float32 or eight
#: digits; six digits; six decimals.
ROUNDINGS = ((2e-7, 1e-37), (6e-6, 1e-37), (6e-6, 6e-7))
#: Rows really differ if they are this share of a feature's range apart.
DISTINCT = 1e-4
#: The most pairs of a rounded vector and a row that are compared.
MAX_PAIRS = 100_000_000


@dataclass(frozen=True, eq=False)
class Match:
    """Rows and vectors sorted into groups. Those in one group are the same, up to rounding.

    Attributes:
        of_row: Each training row's group, which is named by one of its rows.
        of_vector: Each vector's group, or −1 if it is near no row.
        exact: Whether every vector equals a row to the last bit.
        ambiguous: Whether some group holds rows that really differ.
    """

    of_row: Array
    of_vector: Array
    exact: bool = True
    ambiguous: bool = False


def match(V: Matrix, X: Matrix) -> Match:
    """Match vectors to rows, allowing the least rounding that finds them all."""
    V, X = _alike(V, X)
    kinds = row_kinds(stacked([X, V]))
    known, first, copy_of = np.unique(kinds[: X.shape[0]], return_index=True, return_inverse=True)
    wanted, distinct, same_as = np.unique(
        kinds[X.shape[0] :], return_index=True, return_inverse=True
    )
    if np.isin(wanted, known).all():
        # A vector that equals one row may still be the rounded form of a near-duplicate.
        with np.errstate(over="ignore"):
            coarse = row_kinds(X.astype(np.float32).astype(float))
        first_alike = np.unique(coarse, return_index=True)[1][coarse]
        of_row = first[copy_of] if _really_differ(X, first[copy_of], first_alike) else first_alike
        return Match(of_row, of_row[first[known.searchsorted(wanted)]][same_as])

    vectors, rows, rounding = V[distinct], X[first], ROUNDINGS[0]
    nearest, nearest_vector = _neighbours(vectors, rows, rounding)
    for coarser in ROUNDINGS[1:]:
        if len(missing := np.flatnonzero(nearest < 0)):
            nearest[missing] = _neighbours(vectors[missing], rows, coarser)[0]
            rounding = coarser
    if rounding != ROUNDINGS[0] and (nearest >= 0).all():
        nearest, nearest_vector = _neighbours(vectors, rows, rounding)
    group = np.where(nearest_vector >= 0, nearest[nearest_vector], np.arange(len(first)))
    group[nearest[nearest >= 0]] = nearest[nearest >= 0]
    # Two vectors that share their nearest row may have come from different rows.
    shared = len(np.unique(nearest)) < len(nearest)
    too_coarse = (rounding[0] * _column_max(abs(X)) > DISTINCT * _extent(X)).all()
    return Match(
        of_row=first[group[copy_of]],
        of_vector=np.where(nearest >= 0, first[nearest], -1)[same_as],
        exact=False,
        ambiguous=_really_differ(X, first, first[group]) or bool(shared and too_coarse),
    )


def agree(V: Matrix, X: Matrix) -> Array:
    """Whether each vector is the corresponding row, up to the coarsest rounding allowed."""
    V, X = _alike(V, X)
    return _distances(V, X, ROUNDINGS[-1]) <= 1


def vector_labels(problem: TwoClasses, alpha: Array, found: Match) -> Array:
    """The label of each vector, for multipliers that come without their signs.

    Where a group has both labels, every row on the wrong side of the optimal f is at its bound.
    Each of those takes the multiplier nearest to its bound, and the rest get the other label. If
    any choice of signs is optimal, this one is.
    """
    positive, negative = (
        np.isin(found.of_vector, found.of_row[(problem.signs == sign) & (problem.weights > 0)])
        for sign in (1, -1)
    )
    signs, groups = np.where(negative, -1.0, 1.0), np.unique(found.of_vector[positive & negative])
    if not len(groups):
        return signs
    if problem.has_nu:
        C = np.abs(alpha).sum() / (problem.scalars["nu"] * problem.weights.sum())
    else:
        C = problem.scalars["C"]
    for group, side in zip(groups, _optimal_sides(problem, groups), strict=True):
        left = np.flatnonzero(found.of_vector == group)
        signs[left] = side
        wrong = (found.of_row == group) & (problem.signs != side) & (problem.weights > 0)
        for bound in -np.sort(-C * problem.weights[wrong])[: len(left)]:
            nearest = np.abs(alpha[left] - bound).argmin()
            signs[left[nearest]], left = -side, np.delete(left, nearest)
    return signs


def _optimal_sides(problem: TwoClasses, rows: Array) -> Array:
    from svmref.solvers import solve

    try:
        return np.where(solve(problem).decision_function(problem.X[rows]) > 0, 1, -1)
    except SvmrefError:
        raise InvalidInput(
            f"row {rows[0]} occurs in X with both labels, so its alpha has no sign; "
            "give the signed coef, or the rows as support"
        ) from None


def distribute(problem: Problem, values: Array, found: Match) -> Array:
    """One coefficient for each row, from one for each vector.

    f depends only on the sum in each group, so the rows there share it in the way that suits the
    answer best. If any way is optimal, this one is.
    """
    zeros = precision_of(values).lift(np.zeros(problem.n))
    coef = zeros.copy()
    for sign in (1, -1):
        amount, mine = zeros.copy(), sign * values > 0
        np.add.at(amount, found.of_vector[mine], sign * values[mine])
        if isinstance(problem, RealTargets):
            coef += sign * _by_target(problem, sign, amount, found.of_row)
        else:
            coef += sign * _by_weight(problem, sign, amount, found.of_row)
    return coef


def _by_weight(problem: Problem, sign: int, amount: Array, group: Array) -> Array:
    """Rows of the right label share by weight. Where there is none, the group's own row has all."""
    weights = problem.weights * (problem.alpha_signs == sign)
    weights = np.where(
        np.bincount(group, weights)[group] > 0, weights, group == np.arange(len(group))
    )
    weights = precision_of(amount).lift(weights)
    totals = 0 * amount
    np.add.at(totals, group, weights)
    return amount[group] * (weights / totals[group])


def _by_target(problem: RealTargets, sign: int, amount: Array, group: Array) -> Array:
    """The row whose target lies furthest on the side of `sign` fills its box first."""
    order = np.lexsort((-sign * problem.y, problem.weights == 0, group))
    rank = np.arange(len(order)) - group[order].searchsorted(group[order])
    turns = np.split(order[np.argsort(rank, kind="stable")], np.cumsum(np.bincount(rank))[:-1])
    room = problem.C * precision_of(amount).lift(problem.weights)
    taken, left = 0 * amount, amount.copy()
    for rows in turns:
        taken[rows] = np.minimum(left[group[rows]], room[rows])
        left[group[rows]] -= taken[rows]
    taken[turns[0]] += left[group[turns[0]]]
    return taken


def _alike(V: Matrix, X: Matrix) -> list[Matrix]:
    """Both dense or, if X is sparse, both sparse and without their empty columns."""
    return used_columns(V, X)[1] if is_sparse(X) else [dense(V), X]


def _neighbours(V: Matrix, X: Matrix, rounding: tuple[float, float]) -> tuple[Array, Array]:
    """Each vector's nearest row and each row's nearest vector within the rounding, or −1.

    Rows are sorted along a random direction, so that each vector meets only a few of them.
    """
    relative, absolute = rounding
    scale = _column_max(abs(X))
    direction = np.random.default_rng(0).normal(size=len(scale)) / np.maximum(scale, absolute)
    order = np.argsort(along := X @ direction)
    reach = relative * (abs(V) @ np.abs(direction)) + absolute * (_pattern(V) @ np.abs(direction))
    start = along[order].searchsorted(V @ direction - 2 * reach, "left")
    stop = along[order].searchsorted(V @ direction + 2 * reach, "right")
    if (stop - start).sum() > MAX_PAIRS:
        raise InvalidInput(
            "the support vectors are rounded, and the rows lie so close together for their size "
            "that each vector could be thousands of them; give the rows as support"
        )

    nearest, nearest_vector = np.full(V.shape[0], -1), np.full(X.shape[0], -1)
    least, least_of_row = np.ones(V.shape[0]), np.ones(X.shape[0])
    active = np.flatnonzero(start < stop)
    while len(active):
        rows = order[start[active]]
        distance = _distances(V[active], X[rows], rounding)
        closer = distance < least[active]
        nearest[active[closer]], least[active[closer]] = rows[closer], distance[closer]
        closer = distance < least_of_row[rows]
        nearest_vector[rows[closer]], least_of_row[rows[closer]] = active[closer], distance[closer]
        start[active] += 1
        active = active[start[active] < stop[active]]
    return nearest, nearest_vector


def _distances(V: Matrix, X: Matrix, rounding: tuple[float, float]) -> Array:
    """For each pair of rows, the largest difference as a multiple of what the rounding allows."""
    relative, absolute = rounding
    if not is_sparse(V):
        return (np.abs(V - X) / (relative * np.abs(X) + absolute)).max(axis=1)
    difference = abs(V - X).tocoo()
    distances = np.zeros(V.shape[0])
    if difference.nnz:
        allowed = relative * np.abs(X[difference.row, difference.col]) + absolute
        np.maximum.at(distances, difference.row, difference.data / allowed)
    return distances


def _pattern(V: Matrix) -> Matrix:
    """Ones for the entries that may have been rounded: all, or the stored ones if V is sparse."""
    return (V != 0) * 1.0 if is_sparse(V) else np.ones((1, V.shape[1]))


def _really_differ(X: Matrix, rows: Array, others: Array) -> bool:
    """Whether any of these rows is more than a near-duplicate of its counterpart."""
    if not (moved := rows != others).any():
        return False
    return bool((_column_max(abs(X[rows[moved]] - X[others[moved]])) > DISTINCT * _extent(X)).any())


def _extent(X: Matrix) -> Array:
    return _column_max(X) + _column_max(-X)


def _column_max(X: Matrix) -> Array:
    return dense(X.max(axis=0)).ravel()
