"""Turn an estimator with scikit-learn's interface into the `fit` function that `check` takes."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, fields, replace
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from svmref.arrays import Array, as_matrix, dense
from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.oracle.adapters.sklearn_terms import (
    KERNELS,
    kernel_parameters,
    machine_of,
    parameters_of,
)
from svmref.oracle.candidate import Candidate
from svmref.precision import FLOAT64
from svmref.problems import Problem
from svmref.solution import Solution


@dataclass(frozen=True, eq=False)
class EstimatorFit:
    """A function from a problem to the answer of a fresh copy of an estimator.

    The problem sets the kernel and C, ν and ε. Other parameters, such as `tol`, are kept.
    """

    estimator: Any

    @property
    def tasks(self) -> tuple[str, ...]:
        """The task that the estimator serves."""
        return (machine_of(self.estimator).task,)

    @property
    def kernels(self) -> tuple[str, ...]:
        """The kernels for which it has the parameters."""
        names = parameters_of(self.estimator)
        if "kernel" not in names:
            return ("linear",)
        return tuple(k for k, kind in KERNELS.items() if {f.name for f in fields(kind)} <= names)

    @property
    def weights(self) -> bool:
        """Whether it takes sample weights."""
        return "sample_weight" in signature(self.estimator.fit).parameters

    def __call__(self, problem: Problem) -> Candidate:
        if problem.task not in self.tasks:
            raise InvalidInput(
                f"{type(self.estimator).__name__} does {self.tasks[0]}, not {problem.task}"
            )
        parameters = kernel_parameters(problem.kernel)
        if isinstance(problem.kernel, Linear) and "kernel" not in parameters_of(self.estimator):
            parameters = {}
        parameters |= problem.scalars
        fitted = _with_parameters(self.estimator, parameters)
        # Only read-only arrays are copied, so a campaign sees if the estimator changes its own.
        writable = partial(np.require, requirements="W")
        data = [writable(dense(problem.X))]
        data += [writable(problem.y)] if hasattr(problem, "y") else []
        w = problem.sample_weight
        weights = {} if w is None else {"sample_weight": writable(w)}
        fitted.fit(*data, **weights)
        values = getattr(fitted, "decision_function", None)
        answer = Candidate(
            **_numbers(fitted, problem), predict=fitted.predict, decision_function=values
        )
        solutions = solutions_of(fitted)
        return with_all_digits(answer, solutions[0]) if solutions else answer


def is_estimator(target: Any) -> bool:
    """Whether this is a class or an object with scikit-learn's `fit` and `predict`."""
    return all(callable(getattr(target, name, None)) for name in ("fit", "predict"))


def fit_function(estimator: Any) -> EstimatorFit:
    """The `fit` function of an estimator, of its class, or of a function that makes one.

    Raises:
        InvalidInput: If it does not have the parameters of a support vector machine.
    """
    if isinstance(estimator, type) or not is_estimator(estimator):
        try:
            estimator = estimator()
        except TypeError as error:
            raise InvalidInput(
                f"the estimator cannot be made without arguments ({error}); give an instance"
            ) from error
    if not is_estimator(estimator):
        raise InvalidInput(f"{type(estimator).__name__} is no estimator: it needs fit and predict")
    machine_of(estimator)
    return EstimatorFit(estimator)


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


def _with_parameters(estimator: Any, parameters: dict[str, Any]) -> Any:
    """A copy of the estimator with these parameters changed."""
    names = parameters_of(estimator)
    if missing := sorted(set(parameters) - names):
        raise InvalidInput(f"{type(estimator).__name__} has no parameter {missing[0]!r}")
    if hasattr(estimator, "set_params"):
        fresh = deepcopy(estimator)
        fresh.set_params(**parameters)
        return fresh
    kept = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    return type(estimator)(**deepcopy(kept) | parameters)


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
