"""Hypothesis strategies for SVM problems, from the generator that `svmref.check` uses.

Every problem that they draw is valid and has a certified answer.
"""

from __future__ import annotations

from typing import Any

from hypothesis import reject
from hypothesis import strategies as st

from svmref.errors import InvalidInput
from svmref.oracle.campaign.datasets import Sampler
from svmref.oracle.campaign.generate import MAX_SMALL_ROWS, draw_problem
from svmref.oracle.campaign.scope import DEFAULT_KERNELS, Kernels, Names, Scope
from svmref.problems import Problem

__all__ = ["problems"]


def problems(
    *,
    tasks: Names | None = None,
    kernels: Kernels = DEFAULT_KERNELS,
    weights: bool = False,
    level: str = "default",
    min_rows: int = 2,
    max_rows: int = MAX_SMALL_ROWS,
    **choices: Any,
) -> st.SearchStrategy[Problem]:
    """Separable, overlapping, duplicated, collinear and imbalanced problems.

    Args:
        tasks: The tasks, as in `svmref.check`.
        kernels: The kernels, as in `svmref.check`.
        weights: Whether problems have a `sample_weight`.
        level: "default" or "hard", as in `svmref.check`.
        min_rows: The fewest rows, at least 2.
        max_rows: The most rows.
        **choices: `loss`, `bias_penalty`, `strategy`, `approximate`, `separable`, `C`,
            `min_features` and `max_features`, as in `svmref.check`.
    """
    scope = Scope.of(tasks=tasks, kernels=kernels, weights=weights, level=level, **choices)
    if not 2 <= min_rows <= max_rows:
        raise InvalidInput(f"need 2 ≤ min_rows ≤ max_rows, not {min_rows} and {max_rows}")
    return _problems(scope, min_rows, max_rows)


@st.composite
def _problems(draw: st.DrawFn, scope: Scope, min_rows: int, max_rows: int) -> Problem:
    rng = Sampler(lambda least, greatest: draw(st.integers(least, greatest)))
    problem = draw_problem(rng, scope, *rng.pick(scope.combinations), rng.roll(min_rows, max_rows))
    return problem or reject()
