"""Make a failing case small and round, so that it can be checked on paper.

Each move proposes simpler variants, and the first that still fails is kept. Every kept variant
is strictly simpler, so the search ends.
"""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any, TypeVar

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.trial import AFTER_HANG_SECONDS, Subject, Trial
from svmref.problems import Problem
from svmref.progress import progress

T = TypeVar("T")
R = TypeVar("R")
Changes = dict[str, Any]
#: Runs a trial under a short time limit, and returns it if it fails in the way that is shrunk.
Retry = Callable[[Trial, float], Trial | None]

#: Shrinking starts from this many of the smallest cases, until one gets down to a few rows.
STARTS, SMALL_ENOUGH = 4, 3
#: The seconds after which shrinking settles for the case that it has, and those for each run.
SHRINK_SECONDS, SHRINKING_RUN_SECONDS = 8.0, 3.0
#: With this few rows left, every smaller subset of them is tried.
FEW_ROWS = 6
#: An array with more entries than this is not rounded one entry at a time.
FEW_ENTRIES = 48
ROUND_PARAMETERS = [1, 2, 0.5, 10, 0.1, 0, 3, 5, 0.2, 100, 0.01]


def simplify(
    case: T,
    moves: Iterable[Callable[[T], Iterable[T]]],
    size: Callable[[T], tuple[Any, ...]],
    attempt: Callable[[T], R | None],
) -> Iterator[R]:
    """Repeat each move while it gives a smaller failing case, until no move does.

    Args:
        attempt: What shows that a case fails, or None if it does not.

    Yields:
        That result for each case that is kept, so the last is for the simplest.
    """
    stalled = False
    while not stalled:
        stalled = True
        for move in moves:
            while True:
                least = size(case)
                results = ((v, attempt(v)) for v in move(case) if size(v) < least)
                case, result = next((pair for pair in results if pair[1] is not None), (case, None))
                if result is None:
                    break
                stalled = False
                yield result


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


def rounder_numbers(x: float) -> list[float]:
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
        for value in rounder_numbers(float(values[position])):
            variant = values.copy()
            variant[position] = value
            yield variant


def smallest(subject: Subject, scope: Scope, starts: Sequence[Trial], retry: Retry) -> Trial:
    """The simplest failed trial that the moves reach from these, of which the first is smallest."""
    second_calls = [trial for trial in starts if trial.after]
    starts = max([trial for trial in starts if not trial.after], second_calls, key=len)[:STARTS]
    found, deadline = [starts[0]], time.monotonic() + SHRINK_SECONDS
    short_limit = AFTER_HANG_SECONDS if starts[0].kind == "hang" else SHRINKING_RUN_SECONDS
    tried: set[str] = set()

    def attempt(start: Trial, problem: Problem) -> Trial | None:
        arrays = [a.tolist() for a in problem.arrays.values()]
        if (key := repr([arrays, _parameters(problem), problem.kernel.name])) in tried:
            return None
        tried.add(key)
        if time.monotonic() > deadline or subject.program.is_stuck():
            raise TimeoutError
        tick(f"{found[-1].problem.n} rows")
        trial = Trial(problem, after=start.after)
        return retry(trial, short_limit) if scope.admits(problem) else None

    proposals = [_fewer_rows, _fewer_columns, *([_linear] if "linear" in scope.kernels else [])]
    proposals += [_rounder_arrays, _rounder_parameters, _other_rows_and_C, _rounder_entries]
    moves = [partial(_valid_variants, propose) for propose in proposals]
    with progress("shrinking", "cases") as tick, suppress(TimeoutError):
        for start in starts:
            tried.clear()
            last = start
            for last in simplify(start.problem, moves, size, partial(attempt, start)):
                found.append(last)
            if last.problem.n <= SMALL_ENOUGH or start.kind == "hang":
                break
    return min(found, key=lambda trial: size(trial.problem))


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


def _other_rows_and_C(problem: Problem) -> Iterator[Changes]:
    """Dropping or moving a row frees or caps other multipliers, which another C can undo."""
    if problem.n <= 2 * FEW_ROWS and "C" in problem.scalars:
        rolls = range(1, problem.n) if problem.kernel.takes_features else ()
        for changes in [*_fewer_rows(problem), *({"X": np.roll(problem.X, k, 0)} for k in rolls)]:
            yield from (changes | {"C": C} for C in (1, 0.1, 10))


def _fewer_columns(problem: Problem) -> Iterator[Changes]:
    if problem.X.shape[1] > 1 and problem.kernel.takes_features:
        yield from ({"X": X} for X in narrower(problem.X))
        yield {"X": np.arange(problem.n)[:, None]}


def _linear(problem: Problem) -> Iterator[Changes]:
    if problem.kernel.takes_features:
        yield {"kernel": Linear()}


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
        yield from ({name: option} for option in ROUND_PARAMETERS + rounder_numbers(value))
    parameters = vars(problem.kernel)
    for name, value in parameters.items():
        for option in ROUND_PARAMETERS + rounder_numbers(value):
            with suppress(InvalidInput):
                yield {"kernel": type(problem.kernel)(**parameters | {name: option})}
