"""Make a failing case small and round, so that it can be checked on paper.

Each move proposes simpler variants, and the first that still fails is kept. Every kept variant
is strictly simpler, so the search ends.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array
from svmref.problems import Problem

T = TypeVar("T")
Changes = dict[str, Any]

#: With this few rows left, every smaller subset of them is tried.
FEW_ROWS = 6
#: An array with more entries than this is not rounded one entry at a time.
FEW_ENTRIES = 48
ROUND_PARAMETERS = [1, 2, 0.5, 10, 0.1, 0, 3, 5, 0.2, 100, 0.01]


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


def complexity(x: float) -> float:
    """How hard a number is to work with by hand. Zero is easiest, then 1, −1, 2 and ½."""
    if x == 0 or math.isinf(x):
        return 0 if x == 0 else 20
    digits, exponent = f"{abs(x):.15e}".replace(".", "").split("e")
    figures = len(digits.rstrip("0"))
    return 4 * figures + 2 * abs(int(exponent)) + int(digits[:3]) / 1000 + (x < 0) / 20


def total_complexity(values: Any) -> float:
    """The complexity of all the numbers in an array."""
    return round(sum(map(complexity, np.ravel(values).tolist())), 6)


def rounder(x: float) -> list[float]:
    """Numbers to try in place of x, the simplest first."""
    near = [float(f"{x:.{figures}g}") for figures in (1, 2, 3, 5)]
    whole = [math.floor(x), math.ceil(x), math.trunc(x / 2)] if math.isfinite(x) else []
    options = {0, 1, -1, 2, -2, *near, *whole, float(f"{x / 10:.1g}"), float(f"{x * 10:.1g}")}
    return sorted((v + 0.0 for v in options if complexity(v) < complexity(x)), key=complexity)


def subsets(n: int) -> Iterator[list[int]]:
    """Smaller sets of n indices: without a half, a quarter and so on; or all, if n is small."""
    if n <= FEW_ROWS:
        yield from (list(rows) for k in range(1, n) for rows in combinations(range(n), k))
        return
    for length in (n >> shift for shift in range(1, n.bit_length())):
        for start in range(0, n, length):
            yield [*range(start), *range(start + length, n)]


def narrower(X: Array) -> Iterator[Array]:
    """X with fewer columns."""
    return (X[:, columns] for columns in subsets(X.shape[1]))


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
    for position in sorted(np.ndindex(values.shape), key=lambda at: -total_complexity(values[at])):
        for value in rounder(float(values[position])):
            variant = values.copy()
            variant[position] = value
            yield variant


def shrink(problem: Problem, fails: Callable[[Problem], bool], linear: bool) -> Problem:
    """The simplest failing problem that the moves reach. It may turn linear if `linear` is set."""
    tried: set[str] = set()

    def untried_and_fails(variant: Problem) -> bool:
        key = repr([a.tolist() for a in variant.arrays.values()] + _parameters(variant))
        if (key := key + variant.kernel.name) in tried:
            return False
        tried.add(key)
        return fails(variant)

    def linear_kernel(problem: Problem) -> Iterator[Changes]:
        if linear and problem.kernel.takes_features:
            yield {"kernel": Linear()}

    proposals = [_fewer_rows, _fewer_columns, linear_kernel, _rounder_arrays, _rounder_parameters]
    proposals += [_other_rows_at_another_cost, _rounder_entries]
    moves = [partial(_valid_variants, propose) for propose in proposals]
    return descend(problem, moves, size, untried_and_fails)


def size(problem: Problem) -> tuple[Any, ...]:
    """What shrinking lowers. Equal rows count against a case, as they make it a special one."""
    repeats = problem.n - len(set(map(bytes, problem.X)))
    numbers = [*_numeric_arrays(problem).values(), _parameters(problem)]
    digits = sum(map(total_complexity, numbers))
    return problem.n + 2 * repeats, problem.X.shape[1], not problem.kernel.linear, digits


def _numeric_arrays(problem: Problem) -> dict[str, Array]:
    """The arrays whose entries may change, which labels may not."""
    return {k: a for k, a in problem.arrays.items() if k != "y" or problem.is_regression}


def _parameters(problem: Problem) -> list[Any]:
    return [*problem.scalars.values(), *vars(problem.kernel).values()]


def _valid_variants(
    propose: Callable[[Problem], Iterator[Changes]], problem: Problem
) -> Iterator[Problem]:
    for changes in propose(problem):
        try:
            variant = replace(problem, **changes)
        except InvalidInput:
            continue
        yield variant


def _fewer_rows(problem: Problem) -> Iterator[Changes]:
    for rows in subsets(problem.n):
        if len(rows) > 1:
            changes = {name: a[rows] for name, a in problem.arrays.items()}
            yield changes | {"X": problem.kernel.subset(problem.X, np.array(rows))}


def _other_rows_at_another_cost(problem: Problem) -> Iterator[Changes]:
    """Dropping or moving a row frees or caps other multipliers, which another C can undo."""
    if problem.n <= 2 * FEW_ROWS and "C" in problem.scalars:
        rolls = range(1, problem.n) if problem.kernel.takes_features else ()
        for changes in [*_fewer_rows(problem), *({"X": np.roll(problem.X, k, 0)} for k in rolls)]:
            yield from (changes | {"C": C} for C in (1, 0.1, 10))


def _fewer_columns(problem: Problem) -> Iterator[Changes]:
    if problem.X.shape[1] > 1 and problem.kernel.takes_features:
        yield from ({"X": X} for X in narrower(problem.X))
        yield {"X": np.arange(problem.n)[:, None]}


def _rounder_arrays(problem: Problem) -> Iterator[Changes]:
    if problem.sample_weight is not None:
        yield {"sample_weight": np.ones(problem.n)}
    for name, values in _numeric_arrays(problem).items():
        yield from ({name: variant} for variant in rounded_at_once(values))


def _rounder_entries(problem: Problem) -> Iterator[Changes]:
    for name, values in _numeric_arrays(problem).items():
        yield from ({name: variant} for variant in rounded_in_turn(values))


def _rounder_parameters(problem: Problem) -> Iterator[Changes]:
    for name, value in problem.scalars.items():
        yield from ({name: option} for option in ROUND_PARAMETERS + rounder(value))
    kernel: Any = problem.kernel
    for name, value in vars(kernel).items():
        for option in ROUND_PARAMETERS + rounder(value):
            with suppress(InvalidInput):
                yield {"kernel": replace(kernel, **{name: option})}
