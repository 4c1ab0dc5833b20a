"""Audit a fitted LinearSVC or LinearSVR, which are LIBLINEAR's machines."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput, SvmrefError
from svmref.labels import class_factors
from svmref.numerics.arrays import Array, Matrix, dense
from svmref.oracle.adapters.linear import LinearModel, audit_linear
from svmref.oracle.adapters.linear_objectives import Objective
from svmref.oracle.report import Finding, Report, worst
from svmref.problems import Classification, Regression

LOSSES = ("hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive")
#: Up to so many rows and steps, the SVM is solved as well, to show how far away it is.
COMPARED_ROWS, COMPARED_STEPS = 2_000, 200_000


def is_liblinear(estimator: Any) -> bool:
    """Whether the estimator has the parameters of LinearSVC or LinearSVR."""
    needed = ("C", "fit_intercept", "intercept_scaling")
    return getattr(estimator, "loss", None) in LOSSES and all(hasattr(estimator, a) for a in needed)


def audit_liblinear_estimator(fitted: Any, X: Matrix, y: Array, w: Array, tol: float) -> Report:
    """Judge its weights against its own objective, and its predictions against its weights."""
    W = np.atleast_2d(np.asarray(dense(fitted.coef_), dtype=float)).T
    if len(W) != X.shape[1]:
        raise InvalidInput(f"X has {X.shape[1]} features, but the model was fitted on {len(W)}")
    intercept = np.broadcast_to(np.asarray(fitted.intercept_, dtype=float), W.shape[1])
    labels, C = np.asarray(getattr(fitted, "classes_", ())), fitted.C
    joint = getattr(fitted, "multi_class", "ovr") == "crammer_singer"
    objective = Objective(
        squared=fitted.loss.startswith("squared") and not joint,
        bias_feature=fitted.intercept_scaling if fitted.fit_intercept else None,
        epsilon=None if len(labels) else fitted.epsilon,
        l1=getattr(fitted, "penalty", "l2") == "l1" and not joint,
        joint=joint,
    )
    factors = np.ones(0)
    if len(labels):
        totals = np.bincount(labels.searchsorted(y), w)
        factors = class_factors(fitted.class_weight, labels, totals)
    order = slice(None, None, -1 if len(labels) == 2 else 1)
    model = LinearModel(objective, W, intercept, labels[order].tolist())
    if joint and len(labels) == 2:  # Only the difference of the two opposite functions is kept.
        model = replace(model, w=W * [0.5, -0.5], intercept=intercept * [0.5, -0.5])
    report = audit_linear(model, X, y, w, factors[order], C, tol)
    f = X @ W + intercept
    if not np.isfinite(f).all():
        return report
    if W.shape[1] == 1 and X.shape[0] <= COMPARED_ROWS:
        weights = w * factors[labels.searchsorted(y)] if len(labels) else w
        report = report.adding(notes=_beside_the_svm(fitted, X, y, weights, f[:, 0]))
    return report + _own_predictions(fitted, X, f, labels, tol)


def _own_predictions(fitted: Any, X: Matrix, f: Array, labels: Array, tol: float) -> Report:
    values = fitted.decision_function(X) if len(labels) else fitted.predict(X)
    allowed = tol * (float(np.ptp(f)) / 100 + 1e-4 * float(np.abs(f).max()))
    wrong = ~(np.abs(np.reshape(values, f.shape) - f) <= allowed).all(axis=1)
    if len(labels):
        scores = np.hstack([0 * f, f]) if len(labels) == 2 else f
        said = np.asarray(fitted.predict(X))[:, None] == labels
        wrong |= np.where(said, scores, -np.inf).max(axis=1) < scores.max(axis=1) - allowed
    if not wrong.any():
        return Report(confirmed=("The estimator's own predictions follow from its weights.",))
    message = f"At {wrong.sum()} of {len(f)} rows, its predictions do not follow from its weights."
    rows = worst(1.0 * wrong, np.arange(len(f)))
    return Report(findings=(Finding("predictions", message, "w-recovery", rows=rows),))


def _beside_the_svm(fitted: Any, X: Matrix, y: Array, weights: Array, f: Array) -> list[str]:
    """How far this model is from the SVM with the same C, if that is quick to find."""
    from svmref.solvers import solve

    settings = {"C": fitted.C, "sample_weight": weights}
    try:
        if hasattr(fitted, "classes_"):
            svm = solve(Classification(X, y, **settings), max_iter=COMPARED_STEPS)
        else:
            problem = Regression(X, y, epsilon=fitted.epsilon, **settings)
            svm = solve(problem, max_iter=COMPARED_STEPS)
    except SvmrefError:
        return []
    g = svm.decision_function(X)
    note = (
        f"The SVM with the same C differs from this model by up to {np.abs(f - g).max():.3g} in f"
    )
    if svm.classes is not None:
        note += f", and in the label of {np.count_nonzero((f > 0) != (g > 0))} of {len(f)} rows"
    return [f"{note}."]
