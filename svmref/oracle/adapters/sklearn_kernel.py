"""Audit a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM, which are LIBSVM's machines."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear, Precomputed
from svmref.labels import class_factors
from svmref.numerics.arrays import Array, Matrix, as_matrix, dense
from svmref.oracle.adapters.matching import agree
from svmref.oracle.adapters.parts import DualModel, Part, Training, audit_parts, unmatched_support
from svmref.oracle.adapters.sklearn_attributes import solutions_of, support_rows, with_all_digits
from svmref.oracle.adapters.sklearn_predictions import own_predictions
from svmref.oracle.report import Cause, Report
from svmref.problems import NuClassification, TwoClasses
from svmref.sklearn_terms import gamma_of, kernel_of, machine_of

#: `coef_` is dense, so it is checked only up to so many entries.
MAX_NORMAL_ENTRIES = 10_000_000


def audit_kernel_estimator(
    fitted: Any, given: Any, X: Matrix, y: Any, weights: Array, tol: float
) -> Report:
    """Judge each of its machines, and its own predictions.

    Args:
        fitted: A copy of the estimator.
        given: The rows, as its `predict` takes them.
        X: The rows or, if the kernel is precomputed or a plain function, their Gram matrix.
        y: The labels or targets, checked.
        weights: The sample weights, checked.
        tol: As in `audit`.
    """
    _require_shape(fitted, X, has_columns=given is X)
    machine = machine_of(fitted)
    gamma, notes = _gamma(fitted, X, weights)
    factors, remarks = _class_weights(fitted, machine, y, weights)
    training = Training(machine, X, y, kernel_of(fitted, gamma), weights * factors)
    support = support_rows(fitted, X, weights)
    model = _dual_model(fitted, training, support)
    notes += remarks + _shifted(fitted, support, training)
    if len(rows := _misplaced(fitted, support, X)):
        return unmatched_support("differ from the rows of X that support_ names", rows)
    if len(rows := model.mislabelled(y)):
        return unmatched_support("have another label in y than in the model", rows)

    parts = _with_digits(fitted, _with_normals(fitted, training, list(model.parts(training))))
    parts, votes = own_predictions(fitted, given, training, parts)
    settings = {name: getattr(fitted, name) for name in machine.scalar_names()}
    report = audit_parts(training, parts, settings, tol) + votes
    if report.findings and (cause := _early_stop(fitted, machine, report)):
        report = replace(report, causes=(cause,))
    elif known := tuple(cause for cause in report.causes if cause.id == "float32"):
        report = replace(report, causes=known)  # LIBSVM does this; the other fits are chance.
    unweighted = (weights == 1).all() and machine is not NuClassification
    if unweighted and any(finding.id == "box" for finding in report.findings):
        notes.append("If the model was fitted with sample_weight, give the audit the same.")
    return report.adding(notes=notes)


def _require_shape(fitted: Any, X: Matrix, has_columns: bool) -> None:
    shape = tuple(getattr(fitted, "shape_fit_", X.shape))
    too_few = np.max(fitted.support_, initial=0) >= X.shape[0]
    if too_few or shape[0] != X.shape[0] or (has_columns and shape != X.shape):
        raise InvalidInput(
            f"X has shape {X.shape}, but the model was fitted on "
            f"{'more rows' if shape == X.shape else f'shape {shape}'}. An audit needs the very "
            "data that the model was trained on, not a test set"
        )


def _gamma(fitted: Any, X: Matrix, weights: Array) -> tuple[float, list[str]]:
    """What "scale" stands for is a convention, so the number that the model used is read."""
    if not isinstance(getattr(fitted, "gamma", None), str):
        return gamma_of(fitted, X, None), []
    gamma = fitted._gamma if hasattr(fitted, "_gamma") else gamma_of(fitted, X, None)
    if (weights == 1).all() or not (repeated := gamma_of(fitted, X, weights)):
        return gamma, []
    note = (
        f'gamma="scale" gave {gamma:.6g}, which ignores the sample weights, and the model is '
        f"judged with that. Repeating the rows would give {repeated:.6g}."
    )
    return gamma, [] if np.isclose(gamma, repeated, rtol=1e-6, atol=0) else [note]


def _class_weights(fitted: Any, machine: Any, y: Any, weights: Array) -> tuple[Any, list[str]]:
    """The factor that the class weights put on each row, and how it differs from repetition."""
    if not issubclass(machine, TwoClasses) or getattr(fitted, "class_weight", None) is None:
        return 1.0, []
    if machine is NuClassification and not solutions_of(fitted):
        return 1.0, [
            "class_weight had no effect: scikit-learn's NuSVC ignores it, so the model is judged "
            "against the problem without class weights. Use sample_weight instead."
        ]
    classes, code = np.unique(y, return_inverse=True)
    repeated, plain = (
        class_factors(fitted.class_weight, classes, np.bincount(code, w)) for w in (weights, None)
    )
    used = getattr(fitted, "class_weight_", plain)
    if np.allclose(repeated, plain) or len(used) != len(plain) or not np.allclose(used, plain):
        return repeated[code], []
    return plain[code], [
        f'class_weight="balanced" gave {_rounded(plain)}, which ignores the sample weights, and '
        f"the model is judged with that. Repeating the rows would give {_rounded(repeated)}."
    ]


def _dual_model(fitted: Any, training: Training, support: Array) -> DualModel:
    labels = (
        np.asarray(fitted.classes_).tolist() if issubclass(training.machine, TwoClasses) else []
    )
    k = max(len(labels), 2)
    coef = np.asarray(dense(fitted.dual_coef_), dtype=float)
    biases = np.ravel(np.asarray(fitted.intercept_, dtype=float))
    if coef.size != (k - 1) * len(support) or len(biases) != k * (k - 1) // 2:
        raise InvalidInput(
            f"dual_coef_ of shape {coef.shape} and {len(biases)} intercepts do not fit "
            f"{len(support)} support vectors in scikit-learn's layout"
        )
    coef = coef.reshape(k - 1, len(support)).T
    if len(labels) == 2:
        # With two classes, and only then, the second is the positive one.
        coef, biases = -coef, -biases
    counts = np.ravel(getattr(fitted, "n_support_", ())).tolist()
    if labels and (k == 2 or len(counts) != k or sum(counts) != len(support)):
        # Other libraries need not group their support vectors by class.
        code = np.searchsorted(labels, training.y[support])
        order, counts = np.argsort(code, kind="stable"), np.bincount(code, minlength=k).tolist()
        coef, support = coef[order], support[order]
    return DualModel(labels, counts, coef, biases, support=support)


def _shifted(fitted: Any, support: Array, training: Training) -> list[str]:
    if np.array_equal(support, fitted.support_):
        return []
    note = (
        "support_ does not index X: scikit-learn drops the rows of weight zero and numbers the "
        "rest. The audit used numpy.flatnonzero(sample_weight)[support_]."
    )
    if isinstance(training.kernel, Precomputed):
        note += " Its predictions then read the wrong kernel columns, so remove those rows instead."
    return [note]


def _misplaced(fitted: Any, rows: Array, X: Matrix) -> Array:
    """The rows that `support_` names, but that are not the stored support vectors."""
    vectors = getattr(fitted, "support_vectors_", np.empty((0, 0)))
    if not len(rows) or np.shape(vectors) != (len(rows), X.shape[1]):
        return rows[:0]
    return rows[~agree(as_matrix(vectors, "support_vectors_"), X[rows])]


def _with_normals(fitted: Any, training: Training, parts: list[Part]) -> list[Part]:
    """Add `coef_` to each answer, to be checked against the coefficients."""
    too_wide = len(parts) * training.X.shape[1] > MAX_NORMAL_ENTRIES
    if too_wide or not isinstance(training.kernel, Linear) or not len(fitted.support_):
        return parts
    if (normals := getattr(fitted, "coef_", None)) is None:
        return parts
    normals = np.reshape(dense(normals), (len(parts), -1))
    sign = 1 if len(parts) == 1 else -1
    return [part.showing(w=sign * w) for part, w in zip(parts, normals, strict=True)]


def _with_digits(fitted: Any, parts: list[Part]) -> list[Part]:
    if not (solutions := solutions_of(fitted)):
        return parts
    return [
        replace(part, candidate=with_all_digits(part.candidate, solution))
        for part, solution in zip(parts, solutions, strict=True)
    ]


def _early_stop(fitted: Any, machine: Any, report: Report) -> Cause | None:
    """The estimator's own stopping rule, where it accounts for the failure."""
    if getattr(fitted, "fit_status_", 0) == 1:
        return Cause("stopped-early", "The solver stopped early, at max_iter. Raise or remove it.")
    tol = getattr(fitted, "tol", 0)
    within = all(f.id in ("optimality", "bias") and (f.size or 0) <= tol for f in report.findings)
    if not within or machine is NuClassification:  # Its residuals were rescaled after the stop.
        return None
    return Cause(
        "stopped-early",
        f"The solver stopped early: its tol = {tol:g} is absolute, and too large for the scale of "
        f"this problem. Set it below {min(f.tolerance or tol for f in report.findings):.2g}.",
    )


def _rounded(values: Array) -> list[float]:
    return [float(f"{value:.6g}") for value in values]
