"""Audit one of scikit-learn's machines: its numbers, and then its own predictions."""

from __future__ import annotations

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput, SvmrefError
from svmref.formats.data import Data
from svmref.formats.model import TrainedModel
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse, spaced, stacked
from svmref.oracle.adapters.machines import (
    Part,
    is_only_inexact,
    objective_note,
    parts_of,
    unmatched_support,
    with_early_stop,
)
from svmref.oracle.adapters.model import audit_model
from svmref.oracle.adapters.sklearn_attributes import (
    is_sgd,
    kernel_model,
    linear_model,
    stored_vectors,
    support_rows,
)
from svmref.oracle.audit.approximate import judge_share
from svmref.oracle.audit.assessment import assess
from svmref.oracle.audit.matching import agree
from svmref.oracle.audit.optimum import possible_labels
from svmref.oracle.diagnosis.inexact import explain_shares
from svmref.oracle.report import Cause, Finding, Report, worst
from svmref.sklearn_terms import gamma_of, kernel_of

#: How many training rows a kernel machine is asked about. Half as many midpoints join them.
ASKED_ROWS = 128
#: Up to so many rows and steps, the SVM is solved too, to show a linear model's distance from it.
COMPARED_ROWS, COMPARED_STEPS = 2_000, 200_000


def audit_kernel_estimator(fitted: Any, given: Any, data: Data, tol: float) -> Report:
    """Judge a fitted SVC, NuSVC, SVR, NuSVR or OneClassSVM.

    Args:
        fitted: A copy of the estimator.
        given: The rows as its `predict` takes them. With a plain function as the kernel they may
            be any objects, and `data.X` is their Gram matrix.
        data: The rows, their targets and their weights.
        tol: As in `audit`.
    """
    X = data.X
    weights = np.ones(X.shape[0]) if data.sample_weight is None else data.sample_weight
    _require_shape(fitted, X, has_columns=given is X)
    gamma, notes = _gamma(fitted, X, weights)
    model = kernel_model(fitted, kernel_of(fitted, gamma), X, data.y, weights)
    support = support_rows(fitted, X, weights)
    vectors = stored_vectors(fitted, X)
    if vectors is not None and len(rows := support[~agree(vectors, X[support])]):
        return unmatched_support("differ from the rows of X that support_ names", rows)
    if not np.array_equal(support, fitted.support_):
        notes.append(
            "support_ does not index X: scikit-learn drops the rows of weight zero and numbers the "
            "rest. The audit used numpy.flatnonzero(sample_weight)[support_]."
        )
        if not model.kernel.takes_features:
            notes[-1] += (
                " Its predictions then read the wrong kernel columns, so remove those rows."
            )
    model, votes = _with_own_predictions(fitted, given, model, data)
    report = audit_model(model, data, tol) + votes
    if report.findings and (cause := _early_stop(fitted, model, report)):
        report = replace(report, causes=(cause,))
    elif known := tuple(cause for cause in report.causes if cause.id == "float32"):
        report = replace(report, causes=known)  # LIBSVM does this; the other fits are chance.
    unweighted = (weights == 1).all() and not _is_rescaled(model)
    if unweighted and any(finding.id == "box" for finding in report.findings):
        notes.append("If the model was fitted with sample_weight, give the audit the same.")
    return report.adding(notes=notes)


def audit_linear_estimator(fitted: Any, data: Data, tol: float) -> Report:
    """Judge a fitted LinearSVC, LinearSVR or SGD estimator against its own objective."""
    model, n = linear_model(fitted), data.X.shape[0]
    if is_sgd(fitted):
        if not fitted.alpha > 0:
            raise InvalidInput("with alpha = 0 there is no penalty, so this is not an SVM")
        data = data.stating(C=1 / (fitted.alpha * n))
        report = audit_model(model, data, tol, _audit_inexact)
    else:
        data = data.stating(C=fitted.C)
        report = with_early_stop(
            audit_model(model, data, tol),
            "Standardise the features, raise max_iter, or lower tol.",
        )
    report = report.adding(notes=[objective_note(model, model.settings.get("epsilon"))])
    if any(finding.id == "not-finite" for finding in report.findings):
        return report
    f = model.decision_function(data.X)
    if len(model.machines) == 1 and n <= COMPARED_ROWS and not is_sgd(fitted):
        report = report.adding(notes=_distance_from_the_svm(model, data, f))
    return report + _linear_predictions(fitted, model, data.X, f, tol)


def choice_report(fitted: Any, Z: Any, f: Array, rows: Array, by_votes: bool) -> Report:
    """Whether the estimator's labels at Z follow from the decision values f of its machines.

    Any class that ties for the lead may be chosen, and a value of about 0 may vote either way.
    `rows` holds each point's training row, or −1.
    """
    classes, close = np.asarray(fitted.classes_), 1e-12 + 1e-9 * np.abs(f).max()
    possible = possible_labels(f - close, f + close, len(classes), by_votes=by_votes, any_tie=True)
    chosen = {"predict": np.asarray(fitted.predict(Z))[:, None] == classes}
    if len(classes) > 2 and getattr(fitted, "decision_function_shape", "ovr") == "ovr":
        best = np.asarray(fitted.decision_function(Z)).argmax(axis=1)
        chosen["decision_function"] = np.arange(len(classes)) == best[:, None]
    basis = "its pairs' votes" if by_votes and len(classes) > 2 else "its decision values"
    findings = []
    for name, choice in chosen.items():
        if (wrong := ~(choice & possible).any(axis=1)).any():
            message = f"At {wrong.sum()} of {len(f)} points, {name} does not follow from {basis}."
            findings.append(Finding("predictions", message, rows=worst(1.0 * wrong, rows)))
    follows = f"The estimator's own predictions follow from {basis}."
    return Report(findings=tuple(findings)) if findings else Report(confirmed=(follows,))


def _audit_inexact(part: Part, tol: float, seek_cause: bool) -> Report:
    """An inexact solver is judged by its objective, under limits of its own."""
    report, share = judge_share(assess(part.problem, part.candidate, quick=True))
    return report.adding(causes=explain_shares([share])) if share and not report else report


def _linear_predictions(
    fitted: Any, model: TrainedModel, X: Matrix, f: Array, tol: float
) -> Report:
    """Whether the estimator's values and labels are those of its weights."""
    if model.joint and len(model.labels) == 2:
        f = f[:, 1] - f[:, 0]
    own = np.reshape(fitted.decision_function(X) if model.labels else fitted.predict(X), f.shape)
    allowed = tol * (float(np.ptp(f)) / 100 + 1e-4 * float(np.abs(f).max()))
    wrong, rows = ~(np.abs(own - f) <= allowed).reshape(len(f), -1).all(axis=1), np.arange(len(f))
    if wrong.any():
        message = f"At {wrong.sum()} of {len(f)} rows, its values do not follow from its weights."
        return Report(
            (Finding("predictions", message, "w-recovery", rows=worst(1.0 * wrong, rows)),)
        )
    if not model.labels:
        return Report(confirmed=("The estimator's own predictions follow from its weights.",))
    return choice_report(fitted, X, own.reshape(len(f), -1), rows, by_votes=len(model.labels) == 2)


def _with_own_predictions(
    fitted: Any, given: Any, model: TrainedModel, data: Data
) -> tuple[TrainedModel, Report]:
    """The model with the estimator's values shown, and the report on how it counts its votes."""
    X, n = data.X, data.X.shape[0]
    rows = spaced(n, ASKED_ROWS)
    Z = X[rows]
    if given is X:
        half = len(rows) // 2
        Z = stacked([Z, (Z[:half] + Z[half : 2 * half]) / 2])
        asked = _as_it_takes(fitted, Z)
    else:
        asked = _some(given, rows)
    if len(model.machines) == 1:
        points = model.kernel.for_subset(Z, model.machines[0].rows(data.y, n))
        own = {"predict": fitted.predict(asked), "points": points}
        if hasattr(fitted, "decision_function"):
            own["decision_function"] = fitted.decision_function(asked)
        return replace(model, machines=(replace(model.machines[0], extra=own),)), Report()

    raw = copy(fitted)
    raw.decision_function_shape = "ovo"
    f = -np.asarray(raw.decision_function(asked), dtype=float)
    if f.shape != (Z.shape[0], len(model.machines)):
        doubt = "The estimator does not give each pair's values, so its predictions are unchecked."
        return model, Report(doubts=(doubt,))
    machines = []
    for machine, values in zip(model.machines, f.T, strict=True):
        points = model.kernel.for_subset(Z, machine.rows(data.y, n))
        machines.append(replace(machine, extra={"decision_function": values, "points": points}))
    rows = np.append(rows, np.full(len(f) - len(rows), -1))
    return replace(model, machines=tuple(machines)), choice_report(fitted, asked, f, rows, True)


def _as_it_takes(fitted: Any, Z: Matrix) -> Matrix:
    """scikit-learn refuses sparse rows after a dense fit, and indices of 64 bits always."""
    if not is_sparse(Z):
        return Z.copy()
    if not is_sparse(getattr(fitted, "support_vectors_", Z)):
        return dense(Z)
    Z = Z.copy()
    if Z.shape[1] < 2**31:
        Z.indices, Z.indptr = Z.indices.astype(np.int32), Z.indptr.astype(np.int32)
    return Z


def _some(X: Any, rows: Array) -> Any:
    """These rows of a table, an array or a list of anything."""
    if hasattr(X, "iloc"):
        return X.iloc[rows]
    if is_sparse(X):
        return X.tocsr()[rows]
    return X[rows] if hasattr(X, "shape") else [X[i] for i in rows]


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


def _is_rescaled(model: TrainedModel) -> bool:
    """A ν-classifier is divided by its margin after the solver stops, its box and tol with it."""
    return model.has_nu and model.kind.is_classification


def _early_stop(fitted: Any, model: TrainedModel, report: Report) -> Cause | None:
    """The estimator's own stopping rule, where it accounts for the failure."""
    if getattr(fitted, "fit_status_", 0) == 1:
        return Cause("stopped-early", "The solver stopped early, at max_iter. Raise or remove it.")
    tol = getattr(fitted, "tol", 0)
    within = is_only_inexact(report) and all((f.size or 0) <= tol for f in report.findings)
    if not within or _is_rescaled(model):
        return None
    return Cause(
        "stopped-early",
        f"The solver stopped early: its tol = {tol:g} is absolute, and too large for the scale of "
        f"this problem. Set it below {min(f.tolerance or tol for f in report.findings):.2g}.",
    )


def _distance_from_the_svm(model: TrainedModel, data: Data, f: Array) -> list[str]:
    """How far this model is from the SVM with the same C, if that is quick to find."""
    from svmref.solvers import solve

    svm = data.stating(loss=model.kind.losses[0], bias_penalty=0.0)
    problem = next(parts_of(model, svm)).problem
    try:
        g = solve(problem, max_iter=COMPARED_STEPS).decision_function(data.X)
    except SvmrefError:
        return []
    note = (
        f"The SVM with the same C differs from this model by up to {np.abs(f - g).max():.3g} in f"
    )
    if model.labels:
        note += f", and in the label of {np.count_nonzero((f > 0) != (g > 0))} of {len(f)} rows"
    return [f"{note}."]
