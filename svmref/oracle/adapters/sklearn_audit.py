"""`audit_estimator`: judge a fitted estimator as it is. This module imports no scikit-learn."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.labels import as_labels
from svmref.numerics.arrays import Array, as_matrix, as_number, as_vector
from svmref.oracle.adapters.parts import require_labels
from svmref.oracle.adapters.sklearn_kernel import audit_kernel_estimator
from svmref.oracle.adapters.sklearn_linear import audit_liblinear_estimator, is_liblinear
from svmref.oracle.adapters.sklearn_pipelines import replayed, transformed, unwrapped
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.report import Finding, Report
from svmref.problems import OneClass, RealTargets, as_weights
from svmref.sklearn_terms import compares_anything, function_values, machine_of


def audit_estimator(
    fitted: Any, X: Any, y: Any = None, sample_weight: Any = None, *, tol: float = TOL
) -> Report:
    """Judge whether a fitted estimator solves the problem that its parameters state.

    Its own predictions are checked too. LinearSVC and LinearSVR are judged against the objective
    that they really minimise, and the report says how that differs from the SVM.

    Args:
        fitted: An SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC or LinearSVR, or an estimator
            with the same attributes; or a Pipeline or a refitted search that ends in one.
        X: The rows that were given to `fit`, in the same order.
        y: The labels or targets that were given to `fit`. OneClassSVM needs none.
        sample_weight: The weights that were given to `fit`.
        tol: As in `audit`.

    Raises:
        InvalidInput: If the estimator is not a fitted SVM, or the data cannot be its own.
    """
    tol = as_number(tol, "tol", above=0)
    steps, estimator = unwrapped(fitted)
    report = _audit(estimator, transformed(steps, X), y, sample_weight, tol)
    if not report.findings or not steps:
        return report
    seen, differing = replayed(steps, X, y)
    if not differing:
        return report
    report = _audit(estimator, seen, y, sample_weight, tol)
    ids = {finding.id for finding in report.findings}
    # Support vectors show whether the rows were found again. A linear model keeps none.
    other_rows = "support" in ids or is_liblinear(estimator)
    if not report.findings or not other_rows:
        return report
    doubt = (
        f"The step {differing[0]!r} gave the model other rows in training than it gives now, and "
        "they could not be made again. Check that this is the training data, and give the step a "
        "random_state; or transform the data yourself, and audit the last step."
    )
    return Report(doubts=(doubt,))


def _audit(estimator: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> Report:
    machine, name = _machine(estimator), type(estimator).__name__
    _require_columns(estimator, X)
    by_function = compares_anything(estimator)
    data = function_values(estimator, X, X) if by_function else as_matrix(X)
    n = data.shape[0]
    weights = np.ones(n) if sample_weight is None else as_weights(sample_weight, n)
    if machine is not OneClass and y is None:
        raise InvalidInput(f"the audit of {name} needs the y that it was fitted on")
    if issubclass(machine, RealTargets):
        y = as_vector(y, "y", n)
    elif machine is not OneClass:
        y = as_labels(y, n)
        if lost := _lost_class(estimator, y, weights):
            return Report(findings=(lost,))
    # It is asked for predictions on bare arrays, where it would warn that the names are missing.
    estimator = copy(estimator)
    vars(estimator).pop("feature_names_in_", None)
    if is_liblinear(estimator):
        return audit_liblinear_estimator(estimator, data, y, weights, tol)
    return audit_kernel_estimator(estimator, X if by_function else data, data, y, weights, tol)


def _machine(estimator: Any) -> Any:
    """The kind of problem that the estimator states, given that it is fitted."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InvalidInput(f"audit_estimator takes a fitted estimator, not {estimator!r:.80}")
    name = type(estimator).__name__
    if hasattr(estimator, "estimator") or hasattr(estimator, "regressor"):
        raise InvalidInput(f"{name} wraps other estimators: audit each with the data that it saw")
    machine, linear = machine_of(estimator), is_liblinear(estimator)
    if not linear and not hasattr(estimator, "kernel"):
        raise InvalidInput(f"{name} is not a support vector machine")
    needed = ["intercept_", "coef_"] if linear else ["intercept_", "dual_coef_", "support_"]
    if missing := [attribute for attribute in needed if not hasattr(estimator, attribute)]:
        raise InvalidInput(f"this {name} has no {missing[0]}; it must be fitted first")
    return machine


def _require_columns(estimator: Any, X: Any) -> None:
    names = list(getattr(estimator, "feature_names_in_", ()))
    if names and hasattr(X, "columns") and list(X.columns) != names:
        raise InvalidInput(
            f"X has the columns {list(X.columns)!r:.200}, but the model has {names!r:.200}"
        )


def _lost_class(estimator: Any, y: Array, weights: Array) -> Finding | None:
    """scikit-learn trains without a class of weight zero, but keeps its place in `classes_`."""
    listed, left = np.asarray(estimator.classes_).tolist(), np.unique(y[weights > 0]).tolist()
    factors = getattr(estimator, "class_weight", None)
    silenced = [k for k in left if isinstance(factors, dict) and factors.get(k) == 0]
    if listed in (left, [k for k in left if k not in silenced]):
        return None
    require_labels(listed, y)
    if sorted(listed) == left:
        raise InvalidInput("classes_ is not in increasing order, as scikit-learn's layout needs")
    lost = next(label for label in listed if label not in left)
    message = (
        f"Every row of class {lost!r} has weight zero, so only the classes {left} can be trained, "
        f"but classes_ lists {listed}. Its predictions or decision values are then wrong. "
        "Remove the rows of that class before fitting."
    )
    return Finding("classes", message)
