"""Turn an estimator with scikit-learn's interface into the `fit` function that `check` takes."""

from __future__ import annotations

from copy import deepcopy
from dataclasses import dataclass, fields
from functools import partial
from inspect import signature
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import dense
from svmref.oracle.adapters.sklearn_attributes import (
    candidate_of,
    is_sgd,
    kind_of,
    objective_of,
    svm_of,
)
from svmref.oracle.candidate import Candidate
from svmref.problems import Problem
from svmref.sklearn_terms import KERNELS, kernel_parameters, parameters_of


@dataclass(frozen=True)
class Capabilities:
    """What an estimator's parameters say that it can solve.

    Attributes:
        name: The name of its class.
        task: Its task, on two classes if it `classifies`.
        kernels: The kernels for which it has the parameters.
        weights: Whether it takes sample weights.
        objective: Whichever of `loss`, `bias_penalty` and `strategy` it fixes.
        approximate: Whether it is inexact by design.
    """

    name: str
    task: str
    classifies: bool
    kernels: list[str]
    weights: bool
    objective: dict[str, Any]
    approximate: bool


class EstimatorFit:
    """A function from a problem to the answer of a copy of an estimator.

    The problem sets the kernel and C, ν and ε. Other parameters, such as `tol`, are kept. The copy
    is a fresh one unless the rows are those of the last call, which tests a second `fit`.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator, kind = estimator, kind_of(estimator)
        self._last: tuple[Any, Any] = None, None
        names, fit = parameters_of(svm_of(estimator)), signature(estimator.fit)
        kernels = [k for k, kernel in KERNELS.items() if {f.name for f in fields(kernel)} <= names]
        self.capabilities = Capabilities(
            name=type(estimator).__name__,
            task=kind.task,
            classifies=kind.is_classification,
            kernels=kernels if "kernel" in names else ["linear"],
            weights="sample_weight" in fit.parameters,
            objective=objective_of(estimator),
            approximate=is_sgd(estimator),
        )

    def __call__(self, problem: Problem) -> Candidate:
        own = self.capabilities
        if problem.task != own.task and not (problem.is_multiclass and own.classifies):
            raise InvalidInput(f"{own.name} does {own.task}, not {problem.task}")
        rows, fitted = self._last
        if not np.array_equal(rows, dense(problem.X)):
            fitted = deepcopy(self.estimator)
        fitted = _with_parameters(fitted, self._parameters(problem))
        self._last = np.array(dense(problem.X)), fitted
        # Only read-only arrays are copied, so a campaign sees if the estimator changes its own.
        writable = partial(np.require, requirements="W")
        data = [writable(dense(problem.X))]
        data += [writable(problem.y)] if hasattr(problem, "y") else []
        v = problem.sample_weight
        fitted.fit(*data, **({} if v is None else {"sample_weight": writable(v)}))
        if problem.is_multiclass and "strategy" not in own.objective:
            return Candidate(predict=fitted.predict)  # Its numbers could be laid out in any way.
        return candidate_of(fitted, problem)

    def _parameters(self, problem: Problem) -> dict[str, Any]:
        machine = svm_of(self.estimator)
        names, parameters = parameters_of(machine), dict(problem.scalars)
        if "kernel" in names or not problem.kernel.linear:
            parameters |= kernel_parameters(problem.kernel)
        strategy = self.capabilities.objective.get("strategy")
        if strategy == "crammer-singer" and not problem.is_multiclass:
            parameters["C"] /= 2  # With two classes, its planes are ±w/2, so it pays ¼‖w‖².
        if is_sgd(machine):
            parameters["alpha"] = 1 / (parameters.pop("C") * problem.n)
        if missing := sorted(set(parameters) - names):
            raise InvalidInput(f"{type(machine).__name__} has no parameter {missing[0]!r}")
        prefix = "" if machine is self.estimator else "estimator__"
        return {prefix + name: value for name, value in parameters.items()}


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
    return EstimatorFit(estimator)


def _with_parameters(estimator: Any, parameters: dict[str, Any]) -> Any:
    """The estimator with these parameters changed or, without `set_params`, a new one."""
    if hasattr(estimator, "set_params"):
        estimator.set_params(**parameters)
        return estimator
    names = parameters_of(estimator)
    kept = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    return type(estimator)(**kept | parameters)
