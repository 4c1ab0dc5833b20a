"""`audit_estimator`: judge a fitted estimator as it is. This module imports no scikit-learn."""

from __future__ import annotations

from copy import copy, deepcopy
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data
from svmref.labels import as_labels, class_factors
from svmref.numerics.arrays import as_matrix, dense
from svmref.oracle.adapters.machines import require_labels, training_data
from svmref.oracle.adapters.sklearn_attributes import (
    KERNEL_ATTRIBUTES,
    LINEAR_ATTRIBUTES,
    is_linear_model,
    is_one_vs_rest,
    kind_of,
    solutions_of,
)
from svmref.oracle.adapters.sklearn_machines import (
    audit_kernel_estimator,
    audit_linear_estimator,
    choice_report,
)
from svmref.oracle.audit.assessment import TOL, as_tolerance
from svmref.oracle.report import Finding, Report
from svmref.problems import Problem
from svmref.sklearn_terms import function_values, has_function_kernel

Steps = list[tuple[str, Any]]


def audit_estimator(
    fitted: Any, X: Any, y: Any = None, sample_weight: Any = None, *, tol: float = TOL
) -> Report:
    """Judge whether a fitted estimator solves the problem that its parameters state.

    Its own predictions are checked too. LinearSVC and LinearSVR are judged against the objective
    that they really minimise, and the report says how that differs from the SVM. SGDClassifier is
    judged as an inexact solver, by the share of the objective that it misses.

    Args:
        fitted: An SVC, NuSVC, SVR, NuSVR, OneClassSVM, LinearSVC, LinearSVR or SGDClassifier, or
            an estimator with the same attributes; or a OneVsRestClassifier, a Pipeline or a
            refitted search around one.
        X: The rows that were given to `fit`, in the same order.
        y: The labels or targets that were given to `fit`. OneClassSVM needs none.
        sample_weight: The weights that were given to `fit`.
        tol: As in `audit`.

    Returns:
        The verdict, with its reasons.

    Raises:
        InvalidInput: If the estimator is not a fitted SVM, or the data cannot be its own.
    """
    tol = as_tolerance(tol)
    steps, estimator = _unwrapped(fitted)
    report = _audit(estimator, _transformed(steps, X), y, sample_weight, tol)
    if not report.findings or not steps:
        return report
    seen, differing = _replayed(steps, X, y)
    if not differing:
        return report
    report = _audit(estimator, seen, y, sample_weight, tol)
    # Support vectors show whether the rows were found again. A linear model keeps none.
    other_rows = any(f.id == "support" for f in report.findings) or is_linear_model(estimator)
    if not report.findings or not other_rows:
        return report
    doubt = (
        f"The step {differing[0]!r} gave the model other rows in training than it gives now, and "
        "they could not be made again. Check that this is the training data, and give the step a "
        "random_state; or transform the data yourself, and audit the last step."
    )
    return Report(doubts=(doubt,))


def _audit(estimator: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> Report:
    if is_one_vs_rest(estimator):
        return _audit_one_vs_rest(estimator, X, y, sample_weight, tol)
    kind = _fitted_kind(estimator)
    _require_columns(estimator, X)
    by_function = has_function_kernel(estimator)
    rows = function_values(estimator, X, X) if by_function else as_matrix(X)
    given = training_data(kind, rows, y, sample_weight=sample_weight)
    if kind.is_classification and (lost := _lost_class(estimator, given)):
        return Report((lost,))
    # It is asked for predictions on bare arrays, where it would warn that the names are missing.
    estimator = copy(estimator)
    vars(estimator).pop("feature_names_in_", None)
    failures = []
    for data, notes in _class_weightings(estimator, given):
        if is_linear_model(estimator):
            report = audit_linear_estimator(estimator, data, tol)
        else:
            report = audit_kernel_estimator(estimator, X if by_function else rows, data, tol)
        if not report.findings:
            return report.adding(notes=notes)
        failures.append(report.adding(notes=notes))
    return failures[0]


def _audit_one_vs_rest(fitted: Any, X: Any, y: Any, sample_weight: Any, tol: float) -> Report:
    """Each inner estimator was fitted on one column of the labels, coded as 0 and 1."""
    if not hasattr(fitted, "estimators_"):
        raise InvalidInput("this OneVsRestClassifier has no estimators_; it must be fitted first")
    if y is None:
        raise InvalidInput("the audit of OneVsRestClassifier needs the y that it was fitted on")
    classes, coder = np.asarray(fitted.classes_), fitted.label_binarizer_
    if coder.y_type_ != "multilabel-indicator":
        require_labels(classes.tolist(), as_labels(y, len(y)))
    columns = dense(coder.transform(y)).T
    reports = {
        f"{label} against the rest": audit_estimator(inner, X, column, sample_weight, tol=tol)
        for label, inner, column in zip(
            classes[-len(columns) :], fitted.estimators_, columns, strict=True
        )
    }
    report = Report.merge(reports) if len(reports) > 1 else next(iter(reports.values()))
    if coder.y_type_ == "multilabel-indicator":
        return report
    f = np.column_stack([inner.decision_function(X) for inner in fitted.estimators_])
    return report + choice_report(fitted, X, f, np.arange(len(f)), by_votes=len(classes) == 2)


def _class_weightings(estimator: Any, data: Data) -> list[tuple[Data, list[str]]]:
    """What `class_weight` may have meant to the estimator, each with a note if it is a surprise.

    Libraries and their versions differ here, and a model that fits any of the meanings passes.
    """
    if getattr(estimator, "class_weight", None) is None or not kind_of(estimator).is_classification:
        return [(data, [])]
    repeated = class_factors(estimator.class_weight, data.targets, data.weights)
    plain = class_factors(estimator.class_weight, data.targets)
    ours = bool(solutions_of(estimator))
    meanings: list[tuple[Data, list[str]]] = [(data.stating(class_weight=repeated), [])]
    if not ours and not np.allclose([*repeated.values()], [*plain.values()]):
        note = (
            f'class_weight="balanced" gave {_rounded(plain)}, which ignores the sample weights, '
            f"and the model is judged with that. Repeating the rows would give "
            f"{_rounded(repeated)}."
        )
        position = 0 if hasattr(estimator, "class_weight_") else 1
        meanings.insert(position, (data.stating(class_weight=plain), [note]))
    if not ours and "nu" in kind_of(estimator).scalar_names():
        note = (
            "class_weight had no effect: scikit-learn's NuSVC ignores it, so the model is judged "
            "against the problem without class weights. Use sample_weight instead."
        )
        meanings.insert(0, (data, [note]))
    return meanings


def _rounded(factors: dict[Any, float]) -> list[float]:
    return [float(f"{factor:.6g}") for factor in factors.values()]


def _fitted_kind(estimator: Any) -> type[Problem]:
    """The kind of problem that the estimator states, given that it is fitted."""
    if isinstance(estimator, type) or not hasattr(estimator, "fit"):
        raise InvalidInput(f"audit_estimator takes a fitted estimator, not {estimator!r:.80}")
    name = type(estimator).__name__
    if hasattr(estimator, "estimator") or hasattr(estimator, "regressor"):
        raise InvalidInput(f"{name} wraps other estimators: audit each with the data that it saw")
    kind, linear = kind_of(estimator), is_linear_model(estimator)
    if not linear and not hasattr(estimator, "kernel"):
        raise InvalidInput(f"{name} is not a support vector machine")
    needed = LINEAR_ATTRIBUTES if linear else KERNEL_ATTRIBUTES
    if missing := [attribute for attribute in needed if not hasattr(estimator, attribute)]:
        raise InvalidInput(f"this {name} has no {missing[0]}; it must be fitted first")
    return kind


def _require_columns(estimator: Any, X: Any) -> None:
    names = list(getattr(estimator, "feature_names_in_", ()))
    if names and hasattr(X, "columns") and list(X.columns) != names:
        raise InvalidInput(
            f"X has the columns {list(X.columns)!r:.200}, but the model has {names!r:.200}"
        )


def _lost_class(estimator: Any, data: Data) -> Finding | None:
    """scikit-learn trains without a class of weight zero, but keeps its place in `classes_`."""
    listed, y = np.asarray(estimator.classes_).tolist(), data.targets
    left = np.unique(y[data.weights > 0]).tolist()
    factors = getattr(estimator, "class_weight", None)
    unweighted = [k for k in left if isinstance(factors, dict) and factors.get(k) == 0]
    if listed in (left, [k for k in left if k not in unweighted]):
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


def _unwrapped(fitted: Any) -> tuple[Steps, Any]:
    """The named steps that transform the rows, and the estimator at their end."""
    if hasattr(fitted, "best_estimator_"):
        return _unwrapped(fitted.best_estimator_)
    if hasattr(fitted, "refit"):
        raise InvalidInput("this search has no best estimator: fit it first, with refit enabled")
    if type(fitted).__name__ == "FrozenEstimator":
        return _unwrapped(fitted.estimator)
    if not hasattr(fitted, "steps"):
        return [], fitted
    *before, (_, last) = fitted.steps
    inner, estimator = _unwrapped(last)
    return [step for step in before if step[1] not in (None, "passthrough")] + inner, estimator


def _transformed(steps: Steps, X: Any) -> Any:
    """X after every step's `transform`."""
    for name, step in steps:
        try:
            X = step.transform(X)
        except (AttributeError, ValueError) as error:
            message = f"the pipeline's step {name!r} cannot transform X: {error}"
            raise InvalidInput(message) from error
    return X


def _replayed(steps: Steps, X: Any, y: Any) -> tuple[Any, list[str]]:
    """X as it was in training, as far as that can be repeated, and the steps that make it differ.

    A pipeline trains on `fit_transform`, which for some steps, such as a randomised PCA or a target
    encoder, is not `transform`. Copies of the steps are fitted again to find out.
    """
    differing = []
    for name, step in steps:
        now, twin = _transformed([(name, step)], X), deepcopy(step)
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
