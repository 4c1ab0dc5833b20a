"""Draw problems: data of some shape, then a kernel and parameters that suit it."""

from __future__ import annotations

import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.problem_json import arguments
from svmref.kernels import KERNELS, RBF, Kernel, Linear, Polynomial, Precomputed
from svmref.numerics.arrays import Array
from svmref.oracle.campaign.hard import hardened
from svmref.oracle.campaign.scope import Scope
from svmref.oracle.campaign.shapes import Dice, labelled_rows, targets
from svmref.oracle.campaign.shrinking import row_arrays
from svmref.problems import PROBLEMS, NuClassification, Problem

MAX_ROWS = 60
#: So many draws in a row are refused only if a fixed kernel suits none of the data.
MAX_DRAWS = 300
#: With few of these equal to 1, a program that ignores or squares a parameter is soon caught.
COSTS = [1, 10, 0.1, 2, 0.5, 5, 100, 1000, 0.05, 0.01, 0.001]
LARGE_COST = 100
GAMMAS = [1, 2, 0.5, 0.25, 0.1, 0.05]
WEIGHTS = [1, 2, 0.5, 3, 0.25, 10]


def campaign_problems(scope: Scope, count: int, seed: int) -> Iterator[Problem]:
    """`count` problems, small ones first, with the tasks and kernels in turn.

    They depend on nothing but the arguments. Hypothesis's own seeded draws would not do, as it
    mixes in constants from whatever source files are imported, the program's among them.
    """
    dice, kinds = Dice(random.Random(seed).randint), scope.kinds
    for index in range(count):
        most = 4 + round((MAX_ROWS - 4) * min(1.25 * index / count, 1) ** 2)
        task, kernel = kinds[index % len(kinds)]
        sizes = (dice.roll(max(2, most // 3), most) for _ in range(MAX_DRAWS))
        draws = (draw_problem(dice, scope, task, kernel, rows) for rows in sizes)
        if (problem := next(filter(None, draws), None)) is None:
            raise InvalidInput(
                f"no {task} problem of the {scope.level} level could be drawn with this {kernel} "
                "kernel; give its name alone, or milder parameters"
            )
        yield problem


def draw_problem(dice: Dice, scope: Scope, task: str, kernel: str, rows: int) -> Problem | None:
    """A problem that the scope admits or, seldom, None."""
    problem = _problem(dice, task, kernel, rows, scope.weights)
    if scope.level == "hard":
        try:
            problem = hardened(dice, problem)
        except InvalidInput:
            return None
    if kernel == "precomputed":
        problem = replace(problem, X=problem.kernel(problem.X), kernel=Precomputed())
    elif fixed := scope.fixed_as(kernel):
        problem = replace(problem, kernel=dice.pick(fixed))
    return next(filter(scope.admits, _eased(problem)), None)


def relatives(problem: Problem, count: int) -> Iterator[Problem]:
    """Problems like this one, but with more rows, each moved a little from one of its own."""
    if isinstance(problem.kernel, Precomputed):
        return
    dice, arrays = Dice(random.Random(0).randint), row_arrays(problem)
    for more in range(1, count + 1):
        rows = [*range(problem.n), *(dice.roll(0, problem.n - 1) for _ in range(more))]
        changes: dict[str, Any] = {name: values[rows] for name, values in arrays.items()}
        changes["X"] += dice.grid(len(rows), problem.X.shape[1], 1, 100) * problem.X.std(axis=0) / 2
        with suppress(InvalidInput):
            yield replace(problem, **changes)


def _problem(dice: Dice, task: str, kernel: str, n: int, weighted: bool) -> Any:
    X, labels = labelled_rows(dice, n)
    y = targets(dice, X, labels) if "regression" in task else labels
    scale = 1 if kernel == "poly" else dice.pick([1, 1, 1, 1, 10, 0.1])
    given: dict[str, Any] = {
        "X": np.round(X * scale, 6) + 0,  # Adding zero turns −0.0 into 0.0.
        "y": np.round(y, 6) + 0,
        "kernel": _kernel(dice, kernel, scale),
        "sample_weight": _weights(dice, labels) if weighted else None,
        "C": dice.pick(COSTS),
        "epsilon": dice.pick([0.5, 0.1, 1, 0.25, 0.01, 0, 3]),
        "nu": dice.pick([0.5, 0.25, 0.75, 0.1, 0.4, 0.9]),
    }
    kind = PROBLEMS[task]
    if kind is NuClassification:
        most = kind(X, y, sample_weight=given["sample_weight"], nu=1e-9).max_nu
        given["nu"] = float(f"{given['nu'] * most:.2g}")
    return kind(**{name: given[name] for name in arguments(kind)})


def _kernel(dice: Dice, name: str, scale: float) -> Kernel:
    if name == "precomputed":
        name = dice.pick(["linear", "rbf"])
    if name == "rbf":
        return RBF(gamma=round(dice.pick(GAMMAS) / scale**2, 6))
    if name == "poly":
        return Polynomial(dice.pick([2, 3, 1, 4]), dice.pick(GAMMAS[2:]), dice.pick([1, 0, 2, 0.5]))
    return KERNELS[name]()


def _weights(dice: Dice, labels: Array) -> Array:
    if dice.roll(0, 2) == 2:
        return np.where(labels > 0, dice.pick(WEIGHTS), dice.pick(WEIGHTS))
    return dice.picks(WEIGHTS, len(labels))


def _eased(problem: Any) -> Iterator[Problem]:
    """The problem, and then variants that float32 and a loose tolerance disturb less."""
    yield problem
    if isinstance(problem.kernel, Linear) and getattr(problem, "C", 0) >= LARGE_COST:
        # Rows a tenth the size act like a hundredth of C, and the large bound is still reached.
        yield replace(problem, X=np.round(problem.X / 10, 7))
    for power in (1, 2, 3):
        if hasattr(problem, "C"):
            yield replace(problem, C=float(f"{min(problem.C, 1e4) / 10**power:.6g}"))
        else:
            most = getattr(problem, "max_nu", 1)
            yield replace(problem, nu=float(f"{(0.3 * power) * most:.2g}"))
