"""Audit a model file that LIBSVM's `svm-train` wrote."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.libsvm_model import LibsvmModel
from svmref.formats.rows import widened
from svmref.kernels import Precomputed
from svmref.labels import as_labels, class_factors
from svmref.numerics.arrays import Array, Matrix, as_matrix, as_vector
from svmref.oracle.adapters.inference import audit_unstated, unused_notes
from svmref.oracle.adapters.parts import (
    DualModel,
    Training,
    require_labels,
    unmatched_support,
    wrong_data,
)
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.report import Report
from svmref.problems import PROBLEMS


def audit_libsvm(
    model: LibsvmModel,
    X: Any,
    y: Any = None,
    *,
    first_index: int = 1,
    serials: Sequence[int] | None = None,
    C: float | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
    class_weight: Mapping[Any, float] | None = None,
    tol: float = TOL,
) -> Report:
    """Judge a LIBSVM model against the data that it was trained on.

    The file records neither C, ν nor ε. Whichever is not given is inferred from the coefficients,
    and the report says so.

    Args:
        model: The model, from `svmref.formats.read_model`.
        X: The training rows, in any order; or the Gram matrix, for a precomputed kernel.
        y: Their labels or targets. One-class needs none.
        first_index: The feature index of X's first column.
        serials: With a precomputed kernel, each row's serial number. By default 1, 2, …
        C: The `-c` of `svm-train`.
        nu: Its `-n`.
        epsilon: Its `-p`.
        class_weight: Its `-w`: a factor on C for each label. It has no effect but in C-SVC.
        tol: As in `audit`.

    Raises:
        InvalidInput: If the data cannot be the model's, as when its classes differ.
    """
    X = as_matrix(X)
    y, notes = tool_targets(model.task, model.labels, y, X.shape[0])
    weights = np.ones(X.shape[0])
    if class_weight and model.task == "classification":
        classes, code = np.unique(y, return_inverse=True)
        weights = class_factors(class_weight, classes, np.bincount(code))[code]
    elif class_weight:
        notes += unused_notes(["A class weight"], f"LIBSVM's {model.task}")

    layout = model.labels, model.counts, model.coef, -np.array(model.rho)
    if isinstance(model.kernel, Precomputed):
        dual = DualModel(*layout, support=_by_serial(X, serials, model.vectors.values))
    else:
        vectors = model.vectors.matrix(first_index, X.shape[1])
        X, dual = widened(X, vectors.shape[1]), DualModel(*layout, vectors=vectors)
    if len(rows := dual.mislabelled(y)):
        return unmatched_support("have another label in the data than in the model", rows)
    training = Training(PROBLEMS[model.task], X, y, model.kernel, weights)
    given = {"C": C, "nu": nu, "epsilon": epsilon}
    return audit_unstated(training, list(dual.parts(training)), given, tol).adding(notes=notes)


def tool_targets(task: str, labels: Sequence[int], y: Any, rows: int) -> tuple[Any, list[str]]:
    """y as LIBSVM and LIBLINEAR read it, and a note if that is not as it was written."""
    if task == "one-class":
        return None, []
    if y is None:
        raise InvalidInput(f"this model does {task}, so its audit needs the labels or targets")
    if not labels:
        return as_vector(y, "y", rows), []
    y, notes = as_labels(y, rows), []
    if y.dtype.kind == "f" and (y != np.trunc(y)).any():
        y, notes = np.trunc(y), ["The labels were cut to whole numbers, as the training tool does."]
    require_labels(labels, y)
    return y.astype(np.int64), notes


def _by_serial(X: Matrix, serials: Sequence[int] | None, wanted: Array) -> Array:
    """The row of each wanted serial number."""
    n = X.shape[0]
    numbers = range(1, n + 1) if serials is None else serials
    row_of = {serial: row for row, serial in enumerate(numbers)}
    if X.shape != (n, n) or not len(row_of) == len(numbers) == n:
        raise InvalidInput(
            "the model has a precomputed kernel, so the data must be a square Gram matrix with a "
            f"serial number of its own for each row; it has shape {X.shape}"
        )
    if missing := [int(serial) for serial in wanted if serial not in row_of]:
        raise wrong_data(
            f"the model's support vector with the serial number {missing[0]} is not in the data"
        )
    return np.array([row_of[serial] for serial in wanted], int)
