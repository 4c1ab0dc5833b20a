"""Hypothesis strategies for SVM problems, from the generator that `svmref.check` uses.

Every problem that they draw is valid and has a certified answer.
"""

from __future__ import annotations

from hypothesis import reject
from hypothesis import strategies as st

from svmref.errors import InvalidInput
from svmref.oracle.campaign.drawing import MAX_ROWS, draw_problem
from svmref.oracle.campaign.scope import DEFAULT_KERNELS, DEFAULT_TASKS, Kernels, Names, Scope
from svmref.oracle.campaign.shapes import Dice
from svmref.problems import Problem

__all__ = ["problems"]


def problems(
    *,
    tasks: Names = DEFAULT_TASKS,
    kernels: Kernels = DEFAULT_KERNELS,
    weights: bool = False,
    level: str = "default",
    min_rows: int = 2,
    max_rows: int = MAX_ROWS,
) -> st.SearchStrategy[Problem]:
    """Separable, overlapping, duplicated, collinear and imbalanced problems.

    Args:
        tasks: The tasks, as in `svmref.check`.
        kernels: The kernels, as in `svmref.check`.
        weights: Whether problems have a `sample_weight`.
        level: "default" or "hard", as in `svmref.check`.
        min_rows: The fewest rows, at least 2.
        max_rows: The most rows.
    """
    scope = Scope.of(tasks, kernels, weights, level)
    if not 2 <= min_rows <= max_rows:
        raise InvalidInput(f"need 2 ≤ min_rows ≤ max_rows, not {min_rows} and {max_rows}")
    return _problems(scope, min_rows, max_rows)


@st.composite
def _problems(draw: st.DrawFn, scope: Scope, min_rows: int, max_rows: int) -> Problem:
    dice = Dice(lambda least, greatest: draw(st.integers(least, greatest)))
    problem = draw_problem(dice, scope, *dice.pick(scope.kinds), dice.roll(min_rows, max_rows))
    return problem or reject()
