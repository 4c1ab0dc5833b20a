"""Audit a model file that LIBLINEAR's `train` wrote."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from svmref.errors import InvalidInput
from svmref.formats.data import Data
from svmref.formats.model import TrainedModel
from svmref.numerics.arrays import as_matrix
from svmref.oracle.adapters.libsvm import as_the_tool_reads
from svmref.oracle.adapters.machines import objective_note, with_early_stop, wrong_data
from svmref.oracle.adapters.model import audit_model, likely_C
from svmref.oracle.audit.assessment import TOL
from svmref.oracle.report import Cause, Finding, Report

#: The solvers that work on the primal. They alone take `-R`, which leaves the bias unpenalised.
PRIMAL_SOLVERS = (2, 5, 11)


def audit_liblinear(
    model: TrainedModel,
    X: Any,
    y: Any = None,
    *,
    class_weight: Mapping[Any, float] | None = None,
    C: float | None = None,
    epsilon: float | None = None,
    nu: float | None = None,
    bias_penalty: float | None = None,
    tol: float = TOL,
) -> Report:
    """Judge a LIBLINEAR model against the objective that its solver really minimises.

    The file records neither C, class weights, ε, ν nor `-R`. A missing C is inferred, with class
    weights if no single C fits. For a missing ε or ν the usual values are tried, and the verdict is
    "inconclusive" if none fits. So it is if the model is optimal only with an unstated `-R`.

    Args:
        model: The model, from `svmref.formats.read_model`.
        X: The training rows. The first column is feature 1.
        y: Their labels or targets. One-class needs none.
        class_weight: The `-w` of `train`: a factor on C for each label.
        C: Its `-c`.
        epsilon: Its `-p`.
        nu: Its `-n`.
        bias_penalty: 0 for its `-R`. By default 1/B², where the file records `-B`.
        tol: As in `audit`.

    Returns:
        The verdict, with its reasons.

    Raises:
        InvalidInput: For logistic regression, or if the data cannot be the model's.
    """
    if getattr(model, "source", None) != "liblinear":
        raise InvalidInput("audit_liblinear takes a LIBLINEAR model from read_model")
    if model.settings.get("loss") == "logistic":
        raise InvalidInput(
            f"this model is logistic regression (-s {model.solver}), which is not a support "
            "vector machine"
        )
    X, width = as_matrix(X), model.layout.width
    if X.shape[1] > width and abs(X[:, width:]).sum():
        raise wrong_data(f"the data has {X.shape[1]} features, but the model has only {width}")
    settings = {"C": C, "nu": nu, "epsilon": epsilon}
    data, notes = as_the_tool_reads(model, model.aligned(X, 1)[1], y, settings, class_weight)
    if model.kind.is_one_class:  # This solver does minimise the SVM's objective.
        return audit_model(model, data, tol).adding(notes=notes)

    recorded = model.settings["bias_penalty"]
    if bias_penalty == 0 and recorded < math.inf:
        model = _unpenalised(model)
    elif bias_penalty is not None and not math.isclose(bias_penalty, recorded, rel_tol=1e-4):
        message = (
            f"The model was trained with {_flag(recorded)}, but {_flag(bias_penalty)} was stated."
        )
        return Report(findings=(Finding("settings", message),))
    report = audit_model(model, data, tol)
    may_be_free = bias_penalty is None and recorded == 1 and model.solver in PRIMAL_SOLVERS
    if not report and may_be_free and audit_model(_unpenalised(model), data, tol):
        doubt = (
            "The model is optimal if its bias was not penalised, which the file does not record. "
            "If it was trained with -R, give that too (in Python, bias_penalty=0)."
        )
        return Report(doubts=(doubt,), notes=tuple(notes))
    if report.findings and C is not None and (model.l1 or model.joint):
        report = _with_other_C(report, model, data, tol)
    report = with_early_stop(report, _advice(model))
    if not all(cause.tested for cause in report.causes) and C and model.labels and not class_weight:
        notes.append("If the model was trained with -w, give the audit the same.")
    return Report(notes=(objective_note(model, epsilon), *notes)) + report


def _unpenalised(model: TrainedModel) -> TrainedModel:
    return replace(model, settings=model.settings | {"bias_penalty": 0.0})


def _flag(bias_penalty: float) -> str:
    """The option of `train` that gives this β."""
    if bias_penalty <= 0:
        return "-R"
    return "-B -1" if bias_penalty == math.inf else f"-B {bias_penalty**-0.5:g}"


def _with_other_C(report: Report, model: TrainedModel, data: Data, tol: float) -> Report:
    """The diagnosis tries other values of C only for the problems that SMO solves."""
    for C in likely_C(model, data):
        if audit_model(model, data.stating(C=C), tol):
            cause = Cause("other-C", f"The model is optimal for another C, about {C:g}.", C)
            return replace(report, causes=(cause,))
    return report


def _advice(model: TrainedModel) -> str:
    advice = "Train with a smaller -e, such as 0.0001."
    if model.solver in PRIMAL_SOLVERS:
        return advice
    return (
        f"{advice} If train then warns that it has reached its number of iterations, which no "
        "option raises, scale the features, lower C, or use the primal solver -s 2 or -s 11."
    )
