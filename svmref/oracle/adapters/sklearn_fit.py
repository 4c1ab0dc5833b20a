"""Turn an estimator with scikit-learn's interface into the `fit` function that `check` takes."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, fields
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import dense
from svmref.oracle.adapters.sklearn_attributes import candidate_of
from svmref.oracle.candidate import Candidate
from svmref.problems import Problem
from svmref.sklearn_terms import (
    KERNELS,
    kernel_parameters,
    machine_of,
    parameters_of,
)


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
        return candidate_of(fitted, problem)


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
