"""Audit a model file that LIBSVM's `svm-train` or SVMlight's `svm_learn` wrote."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data, Layout
from svmref.formats.model import TrainedModel
from svmref.labels import class_factors
from svmref.numerics.arrays import Matrix, as_matrix
from svmref.oracle.adapters.machines import (
    Part,
    audit_part,
    require_labels,
    training_data,
    unused_note,
    with_early_stop,
    wrong_data,
)
from svmref.oracle.adapters.model import audit_model
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.diagnosis.fitting import rounding_error
from svmref.oracle.report import Report

#: The fewest digits with which each tool writes the bias. LIBSVM writes all since version 3.23.
BIAS_DIGITS = {"libsvm": 6, "svmlight": 8}


def audit_libsvm(
    model: TrainedModel,
    X: Any,
    y: Any = None,
    *,
    first_index: int = 1,
    serials: Sequence[int] | None = None,
    C: float | None = None,
    nu: float | None = None,
    epsilon: float | None = None,
    class_weight: Mapping[Any, float] | None = None,
    loss: str | None = None,
    bias_penalty: float | None = None,
    tol: float = TOL,
) -> Report:
    """Judge a LIBSVM or SVMlight model against the data that it was trained on.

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
        loss: As in `Classification` or `Regression`, for a model that is not the standard SVM.
        bias_penalty: Likewise.
        tol: As in `audit`.

    Returns:
        The verdict, with its reasons.

    Raises:
        InvalidInput: If the data cannot be the model's, as when its classes differ.
    """
    if getattr(model, "source", None) not in BIAS_DIGITS:
        raise InvalidInput("audit_libsvm takes a LIBSVM or SVMlight model from read_model")
    X = as_matrix(X)
    if model.kernel.takes_features:
        model, X = model.aligned(X, first_index)
    else:
        model = _with_rows(model, X, serials)
    settings = {"C": C, "nu": nu, "epsilon": epsilon, "loss": loss, "bias_penalty": bias_penalty}
    data, notes = as_the_tool_reads(model, X, y, settings, class_weight)
    audit_one = partial(_audit_rounded, digits=BIAS_DIGITS[model.source])
    advice = "Its tolerance -e is absolute, so train with a smaller one, such as 0.00001."
    return with_early_stop(audit_model(model, data, tol, audit_one), advice).adding(notes=notes)


def as_the_tool_reads(
    model: TrainedModel,
    X: Matrix,
    y: Any,
    settings: Mapping[str, Any],
    class_weight: Mapping[Any, float] | None,
) -> tuple[Data, list[str]]:
    """The data and settings as LIBSVM and LIBLINEAR take them, and notes on what they ignore."""
    data, notes = training_data(model.kind, X, y, **settings), []
    if model.labels:
        y = data.targets
        if y.dtype.kind == "f" and (y != np.trunc(y)).any():
            y = np.trunc(y)
            notes.append("The labels were cut to whole numbers, as the training tool does.")
        require_labels(model.labels, y)
        data = replace(data, y=y.astype(np.int64))
    if isinstance(class_weight, Mapping) and model.labels:
        absent = [label for label in class_weight if label not in model.labels]
        notes += [f"There is no class {label}, so its weight is ignored." for label in absent]
        class_weight = {label: x for label, x in class_weight.items() if label not in absent}
    if class_weight and model.labels and not model.has_nu:
        data = data.stating(class_weight=class_factors(class_weight, data.targets))
    elif class_weight:
        notes.append(unused_note("A class weight", f"the tool's {model.task}"))
    return data, notes


def _audit_rounded(part: Part, tol: float, seek_cause: bool, digits: int) -> Report:
    """`audit_part`, where a bias of so few digits stands for any number that rounds to it."""
    report, b = audit_part(part, tol, seek_cause), part.candidate.bias
    misses = [finding.size for finding in report.findings if finding.id == "bias" and finding.size]
    if not misses or not (shift := min(misses[0], rounding_error(b, digits))):
        return report
    for moved in (b - shift, b + shift):
        unrounded = part._replace(candidate=replace(part.candidate, bias=moved))
        if passed := audit_part(unrounded, tol, seek_cause=False):
            note = (
                f"The file holds the bias to only {digits} digits, which the verdict allows for. "
                f"The rounding moves every prediction by about {shift:.2g}, so centre the targets "
                "or use a version that writes more digits, as LIBSVM does since 3.23."
            )
            return passed.adding(notes=[note])
    return report


def _with_rows(model: TrainedModel, K: Matrix, serials: Sequence[int] | None) -> TrainedModel:
    """A precomputed kernel's model, with the row of K in place of each serial number."""
    n = K.shape[0]
    numbers = range(1, n + 1) if serials is None else serials
    row_of = {serial - 1: row for row, serial in enumerate(numbers)}
    if K.shape != (n, n) or not len(row_of) == len(numbers) == n:
        raise InvalidInput(
            "the model has a precomputed kernel, so the data must be a square Gram matrix with a "
            f"serial number of its own for each row; it has shape {K.shape}"
        )
    try:
        machines = tuple(
            replace(m, support=np.array([row_of[i] for i in np.asarray(m.support).tolist()], int))
            for m in model.machines
        )
    except KeyError as error:
        raise wrong_data(
            f"the support vector with the serial number {error.args[0] + 1} is not in the data"
        ) from None
    return replace(model, machines=machines, layout=Layout(n))
