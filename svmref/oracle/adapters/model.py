"""`audit_model`: judge a trained model of any source, one machine at a time."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from svmref.formats.data import Data
from svmref.formats.model import TrainedModel
from svmref.numerics.arrays import Array
from svmref.oracle.adapters.inference import guesses
from svmref.oracle.adapters.l1 import audit_l1
from svmref.oracle.adapters.training import (
    Part,
    known_settings,
    parts_of,
    require_labels,
    wrong_data,
)
from svmref.oracle.audit.assessment import as_tolerance, assess
from svmref.oracle.diagnosis import diagnose
from svmref.oracle.diagnosis.fitting import SYMBOLS
from svmref.oracle.report import WORST_ROWS, Cause, Finding, Report, Unusable
from svmref.problems import SCALARS
from svmref.progress import progress

#: `audit_part`, or a function that stands in for it.
PartAudit = Callable[[Part, float, bool], Report]

#: The most failed machines of one model for which a cause is sought.
DIAGNOSED = 4


def audit_model(
    model: TrainedModel, data: Data, tol: float, audit_one: PartAudit | None = None
) -> Report:
    """Judge whether every machine of a model solves its training problem.

    Whichever of C, ν and ε is neither stated nor recorded is inferred, and the report says so.

    Args:
        model: The model.
        data: What it was trained on. Its settings overrule the model's own.
        tol: As in `audit`.
        audit_one: The audit of each machine. By default `audit_part`, or else `audit_l1`.

    Raises:
        InvalidInput: If the data cannot be the model's.
    """
    tol, audit_one = as_tolerance(tol), audit_one or (audit_l1 if model.l1 else audit_part)
    if (width := data.X.shape[1]) != (own := model.layout.width):
        raise wrong_data(f"X has {width} features, but the model was fitted on {own}")
    if model.labels:  # It may leave out a class that has no weight.
        counted = (data.weights > 0) | np.isin(data.targets, model.labels)
        require_labels(model.labels, data.targets[counted])
    if len(rows := _support_in_other_classes(model, data)):
        return unmatched_support("have another label in the data than in the model", rows)
    needed, known = model.kind.scalar_names(), known_settings(model, data)
    if missing := [name for name in needed if name not in known]:
        report = _audit_inferring(model, data, missing, tol, audit_one)
    else:
        report = _audit_machines(model, data, tol, audit_one)
    unused = [SYMBOLS[name] for name in SCALARS if name in data.settings and name not in needed]
    return report.adding(notes=[unused_note(symbol, model.task) for symbol in unused])


def audit_part(part: Part, tol: float, seek_cause: bool) -> Report:
    """`audit` of one machine, whose messages number the rows as the whole data does."""
    assessment = assess(part.problem, part.candidate, tol, row_numbers=part.rows)
    report = assessment.report
    return report + diagnose(assessment) if seek_cause and report.findings else report


def unused_note(option: str, task: str) -> str:
    """Say that an option has no part in the task. The training tools ignore it too."""
    return f"{option} was given, but {task} does not use it."


def unmatched_support(fault: str, rows: Array) -> Report:
    """The report on a model whose support vectors, at these rows, do not agree with the data."""
    message = (
        f"{len(rows)} support vectors {fault}. Either the model is damaged, or this is not the "
        "data that it was trained on, in the same order and with the same preprocessing."
    )
    first = tuple(rows[:WORST_ROWS].tolist())
    return Report(findings=(Finding("support", message, "sparse-decision", rows=first),))


def objective_note(model: TrainedModel, epsilon: float | None) -> str:
    """Say what a linear model really minimises, and how that differs from the SVM."""
    beta, squared = model.settings["bias_penalty"], model.settings["loss"] != model.kind.losses[0]
    b = "b" if beta in (0, 1, math.inf) else f"(b/{beta**-0.5:g})"
    formula = "‖w‖₁" if model.l1 else "½‖w‖²"
    if 0 < beta < math.inf:
        formula += f" + |{b}|" if model.l1 else f" + ½{b}²"
    loss, excess = "hinge", "1 − y·f(x)"
    if model.kind.is_regression:
        loss, excess = "ε-insensitive", f"|y − f(x)| − {'ε' if epsilon is None else f'{epsilon:g}'}"
    elif model.joint:
        excess = "1 − f(x) of its class + f(x) of the best other"
    formula += f" + C Σ max(0, {excess}){'²' if squared else ''}"
    differences = {
        "the intercept is regularised like a weight, so that moving the origin changes the "
        "answer": 0 < beta < math.inf,
        "there is no intercept": beta == math.inf,
        f"the {loss} loss is squared": squared,
        "the penalty is the L1 norm": model.l1,
        "the classes share one loss (Crammer and Singer)": model.joint,
        "each class is trained against all the rest, not against each other class": (
            len(model.machines) > 1 and not model.joint
        ),
    }
    ways = "; ".join(way for way, holds in differences.items() if holds)
    note = f"The model was judged against the objective that it really minimises, {formula}."
    return f"{note} That differs from the SVM: {ways}." if ways else note


def is_only_inexact(report: Report) -> bool:
    """Whether the model fails, but only in ways that more steps of its solver could mend."""
    broken = {finding.id for finding in report.findings}
    return bool(broken) and broken <= {"optimality", "bias", "function", "labels", "w"}


def with_early_stop(report: Report, advice: str) -> Report:
    """A failure that no tested cause explains, put down to the solver's stopping rule."""
    if not is_only_inexact(report) or any(cause.tested for cause in report.causes):
        return report
    message = f"The solver may have stopped early. {advice}"
    return replace(report, causes=(Cause("stopped-early", message, tested=False),))


def _support_in_other_classes(model: TrainedModel, data: Data) -> Array:
    """The support rows that are not among the rows of their machine."""
    n, indexed = data.X.shape[0], (m for m in model.machines if m.support is not None)
    strays = [np.setdiff1d(np.asarray(m.support), m.rows(data.y, n)) for m in indexed]
    return np.unique(np.concatenate([np.empty(0, int), *strays]))


def _audit_machines(
    model: TrainedModel,
    data: Data,
    tol: float,
    audit_one: PartAudit,
    seek_causes: bool = True,
) -> Report:
    """Judge every machine under settings that are all known. The model passes only if each does."""
    reports: dict[str, Report] = {}
    diagnosed: dict[str, Report] = {}
    rows_of = {}
    with progress("Auditing", "machines", len(model.machines)) as tick:
        for part in parts_of(model, data):
            seek_cause = seek_causes and len(diagnosed) < DIAGNOSED
            reports[part.name] = report = audit_one(part, tol, seek_cause)
            rows_of[part.name] = part.rows
            if seek_cause and report.findings:
                diagnosed[part.name] = report
            tick("")
    if len(reports) == 1:
        return report
    return replace(Report.merge(reports, rows_of), causes=Report.merge(diagnosed).causes)


def _audit_inferring(
    model: TrainedModel,
    data: Data,
    missing: Sequence[str],
    tol: float,
    audit_one: PartAudit,
) -> Report:
    """Take the first guess at the missing settings under which the model does not fail.

    The audit then shows that the model is the optimum of some problem, and not that this is the
    problem that was meant.
    """
    tried = []
    try:
        for guess, note in guesses(model, data, missing):
            report = _audit_machines(model, guess, tol, audit_one, seek_causes=False)
            if not report.findings:
                return report.adding(notes=[note])
            tried.append((guess, note))
    except Unusable as error:
        return error.report
    if not model.only_planes:
        return _audit_machines(model, tried[0][0], tol, audit_one).adding(notes=[tried[0][1]])
    if assumed := [SYMBOLS[name] for name in missing if name != "C"]:
        doubt = f"The file does not record {assumed[0]}, and the usual values do not fit. Give it."
        return Report(doubts=(doubt,))
    note = "C was not given, and no C fits. The findings are for the default, C = 1."
    return _audit_machines(model, data.stating(C=1.0), tol, audit_one).adding(notes=[note])
