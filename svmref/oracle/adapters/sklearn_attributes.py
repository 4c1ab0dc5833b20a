"""Read an answer from the attributes of a fitted estimator."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from svmref.kernels import Linear
from svmref.numerics.arrays import Array, as_matrix, dense
from svmref.numerics.precision import FLOAT64
from svmref.oracle.candidate import Candidate
from svmref.problems import Problem
from svmref.solution import Solution


def candidate_of(fitted: Any, problem: Problem) -> Candidate:
    """All that an estimator of one machine shows of its answer."""
    values = getattr(fitted, "decision_function", None)
    answer = Candidate(
        **_numbers(fitted, problem), predict=fitted.predict, decision_function=values
    )
    solutions = solutions_of(fitted)
    return with_all_digits(answer, solutions[0]) if solutions else answer


def support_rows(fitted: Any, X: Any, weights: Array) -> Array:
    """The training rows that `support_` means.

    scikit-learn drops the rows of weight zero and then numbers the rest, so its `support_` may
    have to be shifted back. The support vectors show whether it does.
    """
    support, kept = np.asarray(fitted.support_, dtype=int), np.flatnonzero(weights)
    if len(kept) == len(weights) or not len(support) or support.max() >= len(kept):
        return support
    vectors = getattr(fitted, "support_vectors_", np.empty((0, 0)))
    if np.shape(vectors) != (len(support), X.shape[1]):
        shifted = not solutions_of(fitted)
    else:
        vectors = as_matrix(vectors, "support_vectors_")
        error, literal = (abs(X[rows] - vectors).sum() for rows in (kept[support], support))
        shifted = error < literal or (error == literal and not solutions_of(fitted))
    return kept[support] if shifted else support


def solutions_of(fitted: Any) -> tuple[Solution, ...]:
    """The solution of each machine, if this is one of our own estimators."""
    own = getattr(fitted, "solution_", None)
    return (own,) if isinstance(own, Solution) else getattr(own, "solutions", ())


def with_all_digits(candidate: Candidate, solution: Solution) -> Candidate:
    """Our estimators' attributes are float64. Take their solution's digits, if it is the same."""
    if solution.precision == FLOAT64 or candidate.support is None:
        return candidate
    order = np.argsort(candidate.support)
    coef, shown = solution.coef[solution.support], np.ravel(dense(candidate.coef))
    same = len(shown) == len(order) and np.array_equal(FLOAT64.lift(coef), shown[order])
    if not same or float(solution.bias) != np.ravel(candidate.bias)[0]:
        return candidate
    support = np.asarray(candidate.support)[order]
    return replace(candidate, support=support, coef=coef, bias=solution.bias, w=None)


def _numbers(fitted: Any, problem: Problem) -> dict[str, Any]:
    """As much of the answer as the fitted attributes show."""
    shown: dict[str, Any] = {}
    if hasattr(fitted, "dual_coef_") and hasattr(fitted, "support_"):
        support = support_rows(fitted, problem.X, problem.weights)
        shown = {"coef": fitted.dual_coef_, "support": support}
    elif hasattr(fitted, "dual_coef_") and hasattr(fitted, "support_vectors_"):
        shown = {"coef": fitted.dual_coef_, "support_vectors": fitted.support_vectors_}
    if isinstance(problem.kernel, Linear) and hasattr(fitted, "coef_"):
        shown["w"] = fitted.coef_
    return shown | {"bias": getattr(fitted, "intercept_", None)} if shown else {}
