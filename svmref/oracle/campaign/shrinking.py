"""Make a failing problem small and round, so that it can be checked on paper."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear, Precomputed
from svmref.numerics.arrays import Array
from svmref.oracle.campaign.simpler import (
    FEW_ROWS,
    descend,
    narrower,
    rounded_at_once,
    rounded_in_turn,
    rounder,
    subsets,
    total_ugliness,
)
from svmref.oracle.campaign.source import problem_source
from svmref.pairs import rows_of
from svmref.problems import Problem, TwoClasses

Changes = dict[str, Any]

ROUND_PARAMETERS = [1, 2, 0.5, 10, 0.1, 0, 3, 5, 0.2, 100, 0.01]


def shrink(problem: Problem, fails: Callable[[Problem], bool], linear: bool) -> Problem:
    """The simplest failing problem that the moves reach. It may turn linear if `linear` is set."""
    tried: set[str] = set()

    def untried_and_fails(variant: Problem) -> bool:
        if (key := problem_source(variant)) in tried:
            return False
        tried.add(key)
        return fails(variant)

    def plainer_kind(problem: Problem) -> Iterator[Changes]:
        if linear and not isinstance(problem.kernel, Precomputed):
            yield {"kernel": Linear()}

    proposals = [_fewer_rows, _fewer_columns, plainer_kind, _rounder_arrays, _rounder_parameters]
    proposals += [_fewer_rows_at_another_cost, _rounder_entries]
    return descend(problem, [_as_move(propose) for propose in proposals], size, untried_and_fails)


def size(problem: Problem) -> tuple[Any, ...]:
    """What shrinking lowers. Equal rows count against a case, as they make it a special one."""
    repeats = problem.n - len(set(map(bytes, problem.X)))
    curved = not isinstance(problem.kernel, Linear)
    ugly = sum(map(total_ugliness, _numbers(problem)))
    return problem.n + 2 * repeats, problem.X.shape[1], curved, ugly


def row_arrays(problem: Problem) -> dict[str, Array]:
    """The problem's arrays that have an entry for each row."""
    arrays = {name: getattr(problem, name, None) for name in ("X", "y", "sample_weight")}
    return {name: a for name, a in arrays.items() if a is not None}


def _arrays(problem: Problem) -> dict[str, Array]:
    """The arrays whose entries may change, which labels may not."""
    labelled = isinstance(problem, TwoClasses)
    return {name: a for name, a in row_arrays(problem).items() if not (labelled and name == "y")}


def _numbers(problem: Problem) -> list[Any]:
    parameters = problem.scalars | vars(problem.kernel)
    return [*_arrays(problem).values(), list(parameters.values())]


def _as_move(
    propose: Callable[[Problem], Iterator[Changes]],
) -> Callable[[Problem], Iterator[Problem]]:
    def move(problem: Problem) -> Iterator[Problem]:
        for changes in propose(problem):
            try:
                variant = replace(problem, **changes)
            except InvalidInput:
                continue
            yield variant

    return move


def _fewer_rows(problem: Problem) -> Iterator[Changes]:
    for rows in subsets(problem.n):
        if len(rows) > 1:
            changes = {name: a[rows] for name, a in row_arrays(problem).items()}
            yield changes | {"X": rows_of(problem.X, np.array(rows), problem.kernel)}


def _fewer_rows_at_another_cost(problem: Problem) -> Iterator[Changes]:
    """Dropping a row frees or caps other multipliers, which another C can undo."""
    if problem.n <= 2 * FEW_ROWS and hasattr(problem, "C"):
        for changes in _fewer_rows(problem):
            yield from (changes | {"C": C} for C in (1, 0.1, 10))


def _fewer_columns(problem: Problem) -> Iterator[Changes]:
    if problem.X.shape[1] > 1 and not isinstance(problem.kernel, Precomputed):
        yield from ({"X": X} for X in narrower(problem.X))
        yield {"X": np.arange(problem.n)[:, None]}


def _rounder_arrays(problem: Problem) -> Iterator[Changes]:
    if problem.sample_weight is not None:
        yield {"sample_weight": np.ones(problem.n)}
    for name, values in _arrays(problem).items():
        yield from ({name: variant} for variant in rounded_at_once(values))


def _rounder_entries(problem: Problem) -> Iterator[Changes]:
    for name, values in _arrays(problem).items():
        yield from ({name: variant} for variant in rounded_in_turn(values))


def _rounder_parameters(problem: Problem) -> Iterator[Changes]:
    for name, value in problem.scalars.items():
        yield from ({name: option} for option in ROUND_PARAMETERS + rounder(value))
    kernel: Any = problem.kernel
    for name, value in vars(kernel).items():
        for option in ROUND_PARAMETERS + rounder(value):
            with suppress(InvalidInput):
                yield {"kernel": replace(kernel, **{name: option})}
