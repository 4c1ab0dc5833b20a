"""Find the SVM inside pipelines and searches, and the rows that it saw."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from svmref.errors import InvalidInput
from svmref.numerics.arrays import as_matrix

Steps = list[tuple[str, Any]]


def unwrapped(fitted: Any) -> tuple[Steps, Any]:
    """The named steps that transform the rows, and the estimator at their end."""
    if hasattr(fitted, "best_estimator_"):
        return unwrapped(fitted.best_estimator_)
    if hasattr(fitted, "refit"):
        raise InvalidInput("this search has no best estimator: fit it first, with refit enabled")
    if type(fitted).__name__ == "FrozenEstimator":
        return unwrapped(fitted.estimator)
    if not hasattr(fitted, "steps"):
        return [], fitted
    *before, (_, last) = fitted.steps
    inner, estimator = unwrapped(last)
    return [step for step in before if step[1] not in (None, "passthrough")] + inner, estimator


def transformed(steps: Steps, X: Any) -> Any:
    """X after every step's `transform`."""
    for name, step in steps:
        try:
            X = step.transform(X)
        except (AttributeError, ValueError) as error:
            message = f"the pipeline's step {name!r} cannot transform X: {error}"
            raise InvalidInput(message) from error
    return X


def replayed(steps: Steps, X: Any, y: Any) -> tuple[Any, list[str]]:
    """X as it was in training, as far as that can be repeated, and the steps that make it differ.

    A pipeline trains on `fit_transform`, which for some steps, such as a randomised PCA or a target
    encoder, is not `transform`. Copies of the steps are fitted again to find out.
    """
    differing = []
    for name, step in steps:
        now, twin = transformed([(name, step)], X), deepcopy(step)
        if hasattr(twin, "fit_transform"):
            then, again = twin.fit_transform(X, y), twin.transform(X)
            if _differ(then, again):
                differing.append(name)
                now = now if _differ(again, now) else then
        X = now
    return X, differing


def _differ(first: Any, second: Any) -> bool:
    try:
        A, B = as_matrix(first), as_matrix(second)
    except InvalidInput:  # Texts and missing values are for a later step to turn into numbers.
        return False
    return A.shape != B.shape or abs(A - B).max() > 1e-9 * abs(A).max()
