"""Judge LIBLINEAR's kind of model against the optimum of the objective that it really minimises."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import islice
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, Matrix, is_sparse, used_columns
from svmref.oracle.adapters.inference import inference_note
from svmref.oracle.adapters.linear_objectives import Objective
from svmref.oracle.adapters.linear_plane import Plane
from svmref.oracle.report import Cause, Finding, Report
from svmref.problems import Classification, Regression

#: C is sought within this many doublings of its start, and then to about 1%.
DOUBLINGS, BISECTIONS = 27, 8
#: The most functions of a model that guide that search.
SEARCHED = 4

_NO_C = "C was not given, and no C fits. The findings are for the default, C = 1."
_STOPPED_EARLY = Cause(
    "stopped-early",
    "The solver may have stopped early. Standardise the features, and raise its iteration limit or "
    "tighten its tolerance; if it is already tight and a dual solver hit its limit, loosen it.",
    tested=False,
)

#: Makes a model's functions afresh, since each holds a copy of the rows.
Planes = Callable[[], Iterator[tuple[str, Plane]]]


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Linear functions, and the objective that they claim to minimise.

    Attributes:
        objective: What was minimised.
        w: A row for each feature, and a column for each function.
        intercept: Each function's constant.
        labels: The classes; empty in regression. A single column is positive for the first, and
            several are one for each.
    """

    objective: Objective
    w: Array
    intercept: Array
    labels: Sequence[Any] = ()


def audit_linear(
    model: LinearModel,
    X: Matrix,
    y: Array,
    weights: Array,
    factors: Array,
    C: float | None,
    tol: float,
) -> Report:
    """Judge each function of the model, and say how its objective differs from the SVM's.

    Args:
        model: The model.
        X: The training rows.
        y: Their labels or targets.
        weights: Their weights.
        factors: The class weight of each of the model's labels.
        C: The penalty, or None to infer it.
        tol: As in `audit`.
    """
    if not (np.isfinite(model.w).all() and np.isfinite(model.intercept).all()):
        return Report(findings=(Finding("not-finite", "The weights are not all finite."),))
    if not model.objective.bias_feature and model.intercept.any():
        return Report(findings=(Finding("bias", "The objective has no intercept, but f has one."),))
    if is_sparse(X) and X.nnz:  # Empty columns cost nothing, unless the model gives them weight.
        used = np.union1d(used_columns(X)[0], np.flatnonzero(model.w.any(axis=1)))
        X, model = X[:, used], replace(model, w=model.w[used])
    if not np.abs(X.data if is_sparse(X) else X).max(initial=0) < 1e100:
        raise InvalidInput("X is too large for its squares to fit in float64; scale the features")
    planes, notes = partial(_planes, model, X, y, weights, factors), [_difference(model)]
    inferred = None if C else _fitting_C(planes, 1.0, tol)
    if C is None:
        notes.append(inference_note(f"C = {inferred:g}", ["C"]) if inferred else _NO_C)
    reports = {name: plane.judge(C or inferred or 1.0, tol) for name, plane in planes()}
    report = reports[""] if "" in reports else Report.merge(reports)
    if report.findings:
        report = report.adding(causes=[_cause(C and _fitting_C(planes, C, tol))])
    return report.adding(notes=notes)


def _fitting_C(planes: Planes, start: float, tol: float) -> float | None:
    """A C under which no function fails, as round as it can be; or None."""
    found = _same_norm(planes, start, tol)
    rounded = [float(f"{found:.{digits}g}") for digits in (1, 2, 3)]
    for C in dict.fromkeys([*(C for C in rounded if abs(C / found - 1) < 0.02), start]):
        if not any(plane.judge(C, tol).findings for _, plane in planes()):
            return C
    return None


def _same_norm(planes: Planes, start: float, tol: float) -> float:
    """The C whose optimum has the norm that the model has, going by its first few functions."""
    few = [plane for _, plane in islice(planes(), SEARCHED)]
    wanted = sum(plane.objective.size(plane.W) for plane in few)

    @cache
    def size(doublings: float) -> float:
        C = start * 2**doublings
        return sum(plane.objective.size(plane.optimum(C, 10 * tol)[0]) for plane in few)

    rising = size(0) < wanted
    near, far = 0.0, 3.0 if rising else -3.0
    while (size(far) < wanted) == rising:
        if abs(far) >= DOUBLINGS or (rising and 0 < size(far) <= size(near) * (1 + 1e-6)):
            return start * 2**near  # Past some C, the optimum no longer changes.
        near, far = far, 2 * far - near
    for _ in range(BISECTIONS):
        middle = (near + far) / 2
        near, far = (middle, far) if (size(middle) < wanted) == rising else (near, middle)
    return start * 2 ** ((near + far) / 2)


def _planes(
    model: LinearModel, X: Matrix, y: Array, weights: Array, factors: Array
) -> Iterator[tuple[str, Plane]]:
    objective, W = model.objective, model.w
    if objective.bias_feature:
        W = np.vstack([W, model.intercept / objective.bias_feature])
    if not model.labels:
        yield "", Plane(objective, Regression(X, y, sample_weight=weights), y, W)
        return
    code = np.argsort(model.labels)[np.sort(model.labels).searchsorted(y)]
    if objective.joint or W.shape[1] == 1:
        svm = Classification(X, code == 0, sample_weight=weights * factors[code])
        yield "", Plane(objective, svm, code if objective.joint else svm.signs, W)
        return
    for k, label in enumerate(model.labels):
        # Against the rest, a class weight scales only its own side.
        svm = Classification(
            X, code == k, sample_weight=weights * np.where(code == k, factors[k], 1)
        )
        yield f"{label} against the rest", Plane(objective, svm, svm.signs, W[:, [k]])


def _cause(C: float | None) -> Cause:
    if C is None:
        return _STOPPED_EARLY
    return Cause("other-C", f"The model is optimal for another C, about {C:g}.", C)


def _difference(model: LinearModel) -> str:
    ways = model.objective.differences
    if model.w.shape[1] > 1 and not model.objective.joint:
        ways.append("each class is trained against all the rest, not against each other class")
    return (
        f"The model was judged against the objective that it really minimises, {model.objective}. "
        f"That differs from the SVM: {'; '.join(ways)}."
    )
