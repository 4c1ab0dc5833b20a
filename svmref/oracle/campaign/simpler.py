"""Smaller and rounder variants of numbers and arrays, and the descent through them.

Each move proposes simpler variants, and the first that still fails is kept. Every kept variant
is strictly simpler, so the search ends.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from svmref.numerics.arrays import Array

T = TypeVar("T")

#: With this few rows left, every smaller subset of them is tried.
FEW_ROWS = 6
#: An array with more entries than this is not rounded one entry at a time.
FEW_ENTRIES = 48


def descend(
    case: T,
    moves: Iterable[Callable[[T], Iterable[T]]],
    size: Callable[[T], tuple[Any, ...]],
    fails: Callable[[T], bool],
) -> T:
    """Repeat each move while it gives a smaller failing case, until no move does."""
    least, stalled = size(case), False
    while not stalled:
        stalled = True
        for move in moves:
            while True:
                better = next((v for v in move(case) if size(v) < least and fails(v)), None)
                if better is None:
                    break
                case, least, stalled = better, size(better), False
    return case


def ugliness(x: float) -> float:
    """How hard a number is to work with by hand. Zero is easiest, then 1, −1, 2 and ½."""
    if x == 0 or math.isinf(x):
        return 0 if x == 0 else 20
    digits, exponent = f"{abs(x):.15e}".replace(".", "").split("e")
    figures = len(digits.rstrip("0"))
    return 4 * figures + 2 * abs(int(exponent)) + int(digits[:3]) / 1000 + (x < 0) / 20


def total_ugliness(values: Any) -> float:
    """The ugliness of all the numbers in an array."""
    return round(sum(map(ugliness, np.ravel(values).tolist())), 6)


def rounder(x: float) -> list[float]:
    """Numbers to try in place of x, the simplest first."""
    near = [float(f"{x:.{figures}g}") for figures in (1, 2, 3, 5)]
    whole = [math.floor(x), math.ceil(x), math.trunc(x / 2)] if math.isfinite(x) else []
    options = {0, 1, -1, 2, -2, *near, *whole, float(f"{x / 10:.1g}"), float(f"{x * 10:.1g}")}
    return sorted((v + 0.0 for v in options if ugliness(v) < ugliness(x)), key=ugliness)


def subsets(n: int) -> Iterator[list[int]]:
    """Smaller sets of n rows: without a half, a quarter and so on; or all, if n is small."""
    if n <= FEW_ROWS:
        yield from (list(rows) for k in range(1, n) for rows in combinations(range(n), k))
        return
    for length in (n >> shift for shift in range(1, n.bit_length())):
        for start in range(0, n, length):
            yield [*range(start), *range(start + length, n)]


def narrower(X: Array) -> Iterator[Array]:
    """X with one column only, and then without one column."""
    if X.shape[1] > 1:
        yield from (X[:, [j]] for j in range(X.shape[1]))
    if X.shape[1] > 2:
        yield from (np.delete(X, j, axis=1) for j in range(X.shape[1]))


def rounded_at_once(values: Array) -> Iterator[Array]:
    """The array as ranks; or moved to start at zero, or scaled by ten, and rounded."""
    yield np.apply_along_axis(lambda v: np.unique(v, return_inverse=True)[1] + 0.0, 0, values)
    for base in (values - values[0], values, values / 10, values * 10):
        for decimals in (0, 1, 2, 4, 9):
            yield np.round(base, decimals) + 0
    yield -values + 0


def rounded_in_turn(values: Array) -> Iterator[Array]:
    """The array with one entry made rounder, unless it has too many for that to help a reader."""
    if values.size > FEW_ENTRIES:
        return
    for position in sorted(np.ndindex(values.shape), key=lambda at: -total_ugliness(values[at])):
        for value in rounder(float(values[position])):
            variant = values.copy()
            variant[position] = value
            yield variant
