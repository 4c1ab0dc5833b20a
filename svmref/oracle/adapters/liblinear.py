"""Audit a model file that LIBLINEAR's `train` wrote."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.liblinear_model import SOLVERS, LiblinearModel
from svmref.formats.rows import widened
from svmref.labels import class_factors
from svmref.numerics.arrays import Array, Matrix, as_matrix, as_number, is_sparse
from svmref.oracle.adapters.inference import inference_note, unused_notes
from svmref.oracle.adapters.libsvm import tool_targets
from svmref.oracle.adapters.linear import LinearModel, audit_linear
from svmref.oracle.adapters.linear_objectives import Objective
from svmref.oracle.adapters.parts import wrong_data
from svmref.oracle.audit.auditor import audit
from svmref.oracle.audit.verdict import TOL
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Report
from svmref.problems import OneClass

#: The values of ε that are tried when none is given: the defaults of `train -p` and of LinearSVR.
USUAL_EPSILONS = (0.1, 0.0)
#: The default of `train -n`.
USUAL_NU = 0.5


def audit_liblinear(
    model: LiblinearModel,
    X: Any,
    y: Any = None,
    *,
    class_weight: Mapping[Any, float] | None = None,
    C: float | None = None,
    epsilon: float | None = None,
    nu: float | None = None,
    tol: float = TOL,
) -> Report:
    """Judge a LIBLINEAR model against the objective that its solver really minimises.

    The file records neither C, ε nor ν. A missing C is inferred. For a missing ε or ν the usual
    values are tried, and the verdict is "inconclusive" if none fits. The report says so.

    Args:
        model: The model, from `svmref.formats.read_model`.
        X: The training rows. The first column is feature 1.
        y: Their labels or targets. One-class needs none.
        class_weight: The `-w` of `train`: a factor on C for each label.
        C: Its `-c`.
        epsilon: Its `-p`.
        nu: Its `-n`.
        tol: As in `audit`.

    Raises:
        InvalidInput: For logistic regression, or if the data cannot be the model's.
    """
    if "LR" in model.solver_type.split("_"):
        raise InvalidInput(
            f"this model is logistic regression (-s {SOLVERS[model.solver_type]}), which is not a "
            "support vector machine"
        )
    X, tol = _as_wide(as_matrix(X), len(model.w)), as_number(tol, "tol", above=0)
    y, notes = tool_targets(model.task, model.labels, y, X.shape[0])
    C = None if C is None else as_number(C, "C", above=0)
    if model.task == "one-class":
        report, unused = _one_class(model, X, nu, tol), {"C": C, "epsilon": epsilon}
    elif model.task == "regression":
        report, unused = _regression(model, X, y, C, epsilon, tol), {"nu": nu}
    else:
        labels = np.array(model.labels)
        factors = class_factors(class_weight, labels, np.array([np.sum(y == k) for k in labels]))
        report = audit_linear(_linear(model, None), X, y, np.ones(len(y)), factors, C, tol)
        unused = {"nu": nu, "epsilon": epsilon}
    names = [name for name, value in unused.items() if value is not None]
    names += ["A class weight"] * bool(class_weight and not model.labels)
    return report.adding(notes=notes + unused_notes(names, model.task))


def _linear(model: LiblinearModel, epsilon: float | None) -> LinearModel:
    objective = Objective(
        squared="L2LOSS" in model.solver_type,
        bias_feature=model.bias_feature,
        epsilon=epsilon,
        l1=model.solver_type.startswith("L1R"),
        joint=model.solver_type == "MCSVM_CS",
    )
    return LinearModel(objective, model.w, model.intercept, model.labels)


def _regression(
    model: LiblinearModel, X: Matrix, y: Array, C: float | None, epsilon: float | None, tol: float
) -> Report:
    def judged(epsilon: float) -> Report:
        return audit_linear(_linear(model, epsilon), X, y, np.ones(len(y)), np.ones(0), C, tol)

    if epsilon is not None:
        if (epsilon := as_number(epsilon, "epsilon")) < 0:
            raise InvalidInput(f"epsilon must not be negative, but is {epsilon:g}")
        return judged(epsilon)
    for usual in USUAL_EPSILONS:
        if report := judged(usual):
            break
    return _if_usual(report, f"ε = {usual:g}", "epsilon", "ε (-p)")


def _one_class(model: LiblinearModel, X: Matrix, nu: float | None, tol: float) -> Report:
    """This solver does minimise the SVM's objective."""
    problem = OneClass(X, nu=USUAL_NU if nu is None else nu)
    report = audit(problem, Candidate(w=model.w[:, 0], bias=model.intercept[0]), tol=tol)
    return report if nu is not None else _if_usual(report, f"ν = {USUAL_NU:g}", "nu", "ν (-n)")


def _if_usual(report: Report, value: str, name: str, option: str) -> Report:
    """A model that fails under a value that was only assumed may be right under another."""
    if report:
        return report.adding(notes=[inference_note(value, [name])])
    doubt = f"The file does not record {option}, and the usual values do not fit. Give it."
    return replace(report, findings=(), causes=(), doubts=(doubt,), notes=report.notes[:1])


def _as_wide(X: Matrix, width: int) -> Matrix:
    """X with as many columns as the model has features."""
    beyond = X.indices[X.data != 0].max(initial=0) >= width if is_sparse(X) else X[:, width:].any()
    if beyond:
        raise wrong_data(f"the data has {X.shape[1]} features, but the model has only {width}")
    return widened(X, width) if X.shape[1] <= width else X[:, :width]
