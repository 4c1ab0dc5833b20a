"""Ask a fitted estimator for its own predictions, so that they can be held against its model."""

from __future__ import annotations

from copy import copy
from typing import Any

import numpy as np

from svmref.kernels import Precomputed
from svmref.numerics.arrays import Array, Matrix, dense, is_sparse, spaced, stacked
from svmref.oracle.adapters.parts import Part, Training
from svmref.oracle.report import Finding, Report, worst
from svmref.pairs import votes

#: How many training rows are asked about. Half as many midpoints join them.
ROWS = 128


def own_predictions(
    fitted: Any, given: Any, training: Training, parts: list[Part]
) -> tuple[list[Part], Report]:
    """The parts with the estimator's values added, and the report on how it counts its votes."""
    rows = spaced(training.X.shape[0], ROWS)
    Z = training.X[rows]
    if given is training.X:
        half = len(rows) // 2
        Z = stacked([Z, (Z[:half] + Z[half : 2 * half]) / 2])
        asked = _as_it_takes(fitted, Z)
    else:
        asked = _some(given, rows)
    if len(parts) == 1:
        shown = {"predict": fitted.predict(asked), "points": Z}
        if hasattr(fitted, "decision_function"):
            shown["decision_function"] = fitted.decision_function(asked)
        return [parts[0].showing(**shown)], Report()

    raw = copy(fitted)
    raw.decision_function_shape = "ovo"
    f = -np.asarray(raw.decision_function(asked), dtype=float)
    if f.shape != (Z.shape[0], len(parts)):
        doubt = "The estimator does not give each pair's values, so its predictions are unchecked."
        return parts, Report(doubts=(doubt,))
    precomputed = isinstance(training.kernel, Precomputed)
    parts = [
        part.showing(decision_function=values, points=Z[:, part.rows] if precomputed else Z)
        for part, values in zip(parts, f.T, strict=True)
    ]
    return parts, _vote(fitted, asked, f, np.append(rows, np.full(len(f) - len(rows), -1)))


def _vote(fitted: Any, asked: Any, f: Array, rows: Array) -> Report:
    """Any class with the most votes may be predicted, and a value of about 0 may go either way."""
    classes, close = np.asarray(fitted.classes_), 1e-12 + 1e-9 * np.abs(f).max()
    k = len(classes)
    low, high = votes(f > close, k), votes(f > -close, k)
    said = {"predict": np.asarray(fitted.predict(asked))[:, None] == classes}
    if getattr(fitted, "decision_function_shape", None) == "ovr":
        scores = np.asarray(fitted.decision_function(asked))
        said["decision_function"] = np.arange(k) == scores.argmax(axis=1)[:, None]
    findings = []
    for name, chosen in said.items():
        wins = (chosen & (low == low.max(axis=1, keepdims=True))).any(axis=1)
        wrong = ~wins & ((low == high).all(axis=1) | ~chosen.any(axis=1))
        if wrong.any():
            message = (
                f"At {wrong.sum()} of {len(f)} points, {name} favours a class that does not have "
                "the most votes of the estimator's own pairs."
            )
            findings.append(Finding("predictions", message, rows=worst(1.0 * wrong, rows)))
    voted = "The estimator's own predictions follow from its pairs' votes."
    return Report(tuple(findings), confirmed=(voted,) * (not findings))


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
