"""Judge LIBLINEAR's kind of model against the optimum of the objective that it really minimises."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from svmref.arrays import Array, Matrix, is_sparse, used_columns
from svmref.kernels import squared_norms
from svmref.oracle.adapters.inference import inference_note
from svmref.oracle.adapters.linear_objectives import Objective
from svmref.oracle.probes import spreads
from svmref.oracle.report import Cause, Finding, Report, worst
from svmref.oracle.rules import FUNCTION
from svmref.problems import Classification, Problem, Regression

#: C is sought within this many doublings of its start, and then to about 1%.
DOUBLINGS, BISECTIONS = 27, 8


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


@dataclass(frozen=True, eq=False)
class Plane:
    """One function of a model or, under a joint objective, all; with its training rows.

    Attributes:
        objective: What was minimised.
        svm: The support vector machine on the same rows, with C = 1.
        y: The targets, or ±1; under a joint objective, each row's column.
        W: The weights, with that of any constant feature last.
    """

    objective: Objective
    svm: Problem
    y: Array
    W: Array

    @cached_property
    def rows(self) -> Array:
        """The training rows that count."""
        return np.flatnonzero(self.svm.weights)

    @cached_property
    def X(self) -> Matrix:
        """Those rows, with the constant feature."""
        X, constant = self.svm.X[self.rows], self.objective.bias_feature
        if not constant:
            return X
        column = np.full((X.shape[0], 1), float(constant))
        if not is_sparse(X):
            return np.hstack([X, column])
        from scipy.sparse import csr_array, hstack

        return hstack([X, csr_array(column)], format="csr")

    @cached_property
    def lengths(self) -> Array:
        """The length of each row of `X`, as a column."""
        return np.sqrt(squared_norms(self.X))[:, None]

    def optimum(self, C: float, tol: float) -> tuple[Array, float]:
        """The optimal weights for this C, and a bound on their error."""
        enough = tol * self.svm.unit(self.y) / (100 * self.lengths.max() or 1)
        costs = C * self.svm.weights[self.rows]
        return self.objective.optimum(self.X, self.y[self.rows], costs, self.W, enough)

    def judge(self, C: float, tol: float) -> Report:
        """Compare with the optimum as `audit` does for an answer without coefficients."""
        best, doubt = self.optimum(C, tol)
        given, f, u = self.X @ self.W, self.X @ best, self.svm.unit(self.y)
        if self.objective.l1:  # Optimal answers agree only in their losses and their norm.
            y = self.y[self.rows, None]
            given, f = (y * np.minimum(y * values, 1) for values in (given, f))
        scale = np.maximum(u, np.abs(f) if self.objective.epsilon is None else 0 * f)
        errors, allowed = np.abs(given - f), FUNCTION * tol * scale
        unsure = np.where(self.lengths > 0, doubt, 0) * self.lengths
        if (errors - unsure > allowed).any():
            return Report(findings=(self._function(given, f, errors - unsure, allowed),))
        if (errors + unsure > allowed).any():
            return Report(doubts=(_TOO_HARD,))
        if finding := self._weights(best, doubt, tol):
            return Report(findings=(finding,))
        error, span = float(errors.max()), float(np.ptp(f))
        if 10 * unsure.max() < span < u and error > FUNCTION * tol * span:
            return Report(doubts=(_TOO_FLAT.format(span, error),))
        return Report(confirmed=(f"At every row, f is within {error:.2g} of the optimum.",))

    def fitting_C(self, start: float, tol: float) -> float:
        """The C, to three digits, whose optimum has the norm that these weights have."""
        wanted = self.objective.size(self.W)

        @cache
        def size(doublings: float) -> float:
            return self.objective.size(self.optimum(start * 2**doublings, 10 * tol)[0])

        rising = size(0) < wanted
        near, far = 0.0, 3.0 if rising else -3.0
        while (size(far) < wanted) == rising:
            if abs(far) >= DOUBLINGS or (rising and size(far) <= size(near) * (1 + 1e-6)):
                return start * 2**near  # Past some C, the optimum no longer changes.
            near, far = far, 2 * far - near
        for _ in range(BISECTIONS):
            middle = (near + far) / 2
            near, far = (middle, far) if (size(middle) < wanted) == rising else (near, middle)
        return float(f"{start * 2 ** ((near + far) / 2):.3g}")

    def _function(self, given: Array, f: Array, errors: Array, allowed: Array) -> Finding:
        excess = errors / allowed - 1
        at = np.unravel_index(excess.argmax(), excess.shape)
        message = (
            f"At row {self.rows[at[0]]}, the model gives {given[at]:.6g}, but the optimum of its "
            f"own objective has f(x) = {f[at]:.6g}. They disagree at "
            f"{np.count_nonzero(excess.max(axis=1) > 0)} of {len(f)} rows."
        )
        rows = worst(excess.max(axis=1), self.rows)
        return Finding("function", message, None, float(errors[at]), float(allowed[at]), rows)

    def _weights(self, best: Array, doubt: float, tol: float) -> Finding | None:
        """The rows do not show a part of w that is orthogonal to them all."""
        if self.objective.l1:
            size, scale = self.objective.size(self.W), self.objective.size(best)
            error, floor = size - scale, 1 / (self.lengths.max() or 1)
        else:
            step = spreads(self.svm)[:, None] / 2
            ours, theirs = step * best[: len(step)], step * self.W[: len(step)]
            error = float(np.linalg.norm(theirs - ours) - doubt * step.max())
            scale, floor = float(np.linalg.norm(ours)), self.svm.unit(self.y)
        if error <= (allowed := FUNCTION * tol * max(scale, floor)):
            return None
        message = "w is right at the training rows, but not away from them."
        return Finding("w", message, "w-recovery", error, allowed)


_TOO_HARD = (
    "The optimum of this objective could not be found closely enough to decide: the features are "
    "badly scaled, or the problem is past the size limit for an L1 or a joint objective."
)
_NO_C = "C was not given, and no C fits. The findings are for the default, C = 1."
_TOO_FLAT = "The optimal f spans only {:.3g} over the rows, so an error of {:.3g} may matter."
_STOPPED_EARLY = Cause(
    "stopped-early",
    "The solver may have stopped early. Standardise the features, and raise its iteration limit or "
    "tighten its tolerance; if it is already tight and a dual solver hit its limit, loosen it.",
    tested=False,
)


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
        used = np.union1d(used_columns(X)[0], model.w.any(axis=1).nonzero()[0])
        X, model = X[:, used], replace(model, w=model.w[used])
    planes, notes = _planes(model, X, y, weights, factors), [_difference(model)]
    name, first = next(planes)
    report, cause = first.judge(C or 1.0, tol), None
    if report.findings:
        cause = _cause(first, C or 1.0, tol)
    if C is None and cause and cause.value:
        C, cause, report = cause.value, None, first.judge(cause.value, tol)
        notes.append(inference_note(f"C = {C:g}", ["C"]))
    elif C is None:
        notes.append(_NO_C if cause else inference_note("C = 1", ["C"]))
    reports = {name: report}
    for name, plane in planes:
        reports[name] = plane.judge(C or 1.0, tol)
        if reports[name].findings and not cause:
            cause = _cause(plane, C or 1.0, tol)
    report = Report.merge(reports) if len(reports) > 1 else report
    return report.adding(notes=notes, causes=[cause] if cause else [])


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


def _cause(plane: Plane, C: float, tol: float) -> Cause:
    if not plane.judge(other := plane.fitting_C(C, tol), tol):
        return _STOPPED_EARLY
    return Cause("other-C", f"The model is optimal for another C, about {other:.3g}.", other)


def _difference(model: LinearModel) -> str:
    ways = model.objective.differences
    if model.w.shape[1] > 1 and not model.objective.joint:
        ways.append("each class is trained against all the rest, not against each other class")
    return (
        f"The model was judged against the objective that it really minimises, {model.objective}. "
        f"That differs from the SVM: {'; '.join(ways)}."
    )
