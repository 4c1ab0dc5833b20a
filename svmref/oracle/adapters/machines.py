"""A trained model and its data as a problem and an answer for each machine, judged in turn."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from svmref.errors import InvalidInput
from svmref.formats.data import Data, Layout
from svmref.formats.model import Machine, TrainedModel
from svmref.labels import as_labels
from svmref.numerics.arrays import Array, Matrix, as_vector
from svmref.oracle.audit.assessment import assess
from svmref.oracle.candidate import Candidate
from svmref.oracle.diagnosis import diagnose
from svmref.oracle.report import WORST_ROWS, Cause, Finding, Report
from svmref.problems import Multiclass, Problem
from svmref.progress import progress
from svmref.quoting import listed

#: The most failed machines of one model for which a cause is sought.
DIAGNOSED = 4


class Part(NamedTuple):
    """One machine of a model, ready to audit. `rows` are the training rows of its problem."""

    name: str
    rows: Array
    problem: Problem
    candidate: Candidate


#: `audit_part`, or a function that stands in for it.
PartAudit = Callable[[Part, float, bool], Report]


def audit_machines(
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


def audit_part(part: Part, tol: float, seek_cause: bool) -> Report:
    """`audit` of one machine, whose messages number the rows as the whole data does."""
    assessment = assess(part.problem, part.candidate, tol, row_numbers=part.rows)
    report = assessment.report
    return report + diagnose(assessment) if seek_cause and report.findings else report


def known_settings(model: TrainedModel, data: Data) -> dict[str, Any]:
    """The arguments of each machine's problem that are stated, or else that the model records."""
    known, wanted = model.settings | data.parameters, model.kind.scalar_names()
    return {name: known[name] for name in (*wanted, "loss", "bias_penalty") if name in known}


def parts_of(model: TrainedModel, data: Data) -> Iterator[Part]:
    """Each machine's problem and answer. A joint model is one part."""
    X, n, settings = data.X, data.X.shape[0], known_settings(model, data)
    if model.joint:
        v, settings["strategy"] = data.weights, model.settings["strategy"]
        joint = Multiclass(X, data.targets, kernel=model.kernel, sample_weight=v, **settings)
        answer = stacked_candidate(model.machines, n)
        if not model.only_planes:  # It predicts from its own copy of the support vectors.
            answer = replace(answer, decision_function=model.decision_function)
        yield Part("", np.arange(n), joint, answer)
        return
    for machine in model.machines:
        rows, v = machine.rows(data.y, n), data.weights
        arrays = [X if len(rows) == n else model.kernel.subset(X, rows)]
        if len(machine.classes) == 1:
            (label,) = machine.classes
            arrays.append(np.where(data.y == label, 1, -1))
            if model.source != "svmref":  # LIBLINEAR gives the rest no class weights.
                v = data.stating(class_weight={label: data.class_weight.get(label, 1)}).weights
        elif not model.kind.is_one_class:
            arrays.append(data.targets[rows])
        weights = None if (v == 1).all() else v[rows]
        problem = model.kind(*arrays, kernel=model.kernel, sample_weight=weights, **settings)
        sides = [*sorted(machine.classes, key=model.labels.index), "the rest"]
        name = "{} against {}".format(*sides) if machine.classes else ""
        yield Part(name, rows, problem, _candidate(machine, rows))


def stacked_candidate(machines: Sequence[Machine], n: int) -> Candidate:
    """The answer to a `Multiclass` problem on n rows, with a row for each machine."""
    machines = sorted(map(_positive_for_greater, machines), key=lambda m: m.classes[::-1])
    bias = np.array([machine.bias for machine in machines])
    if machines[0].coef is None:
        return Candidate(w=np.array([machine.w for machine in machines]), bias=bias)
    coef = np.zeros((len(machines), n), np.result_type(bias, float))  # Objects beyond float64.
    for row, machine in zip(coef, machines, strict=True):
        row[machine.support] = machine.coef
    return Candidate(coef=coef, bias=bias)


def _positive_for_greater(machine: Machine) -> Machine:
    flipped = len(machine.classes) == 2 and machine.classes[0] < machine.classes[1]
    return machine.negated() if flipped else machine


def _candidate(machine: Machine, rows: Array) -> Candidate:
    m = _positive_for_greater(machine)
    support = None if m.support is None else rows.searchsorted(m.support)
    numbers = {"coef": m.coef, "support_vectors": m.support_vectors, "w": m.w, "bias": m.bias}
    return Candidate(**{**numbers, "support": support, **m.extra})


# Checks and remarks that several adapters share.


def training_data(kind: type[Problem], X: Matrix, y: Any, **settings: Any) -> Data:
    """The rows that a model was trained on, with the targets that its kind of problem needs."""
    if kind.is_one_class:
        y = None
    elif y is None:
        raise InvalidInput(f"the audit of a {kind.task} model needs the labels or targets y")
    else:
        y = as_vector(y, "y", X.shape[0]) if kind.is_regression else as_labels(y, X.shape[0])
    return Data(X, y, Layout(X.shape[1])).stating(**settings)


def wrong_data(difference: str) -> InvalidInput:
    """The refusal of data that cannot be what the model was trained on."""
    return InvalidInput(f"{difference}. An audit needs the very data that the model was trained on")


def require_labels(labels: Sequence[Any], y: Array) -> None:
    """Refuse data whose classes are not the model's."""
    found = np.unique(y).tolist()
    if set(found) != set(labels):
        ours, theirs = listed(sorted(labels), quoted=repr), listed(found, quoted=repr)
        raise wrong_data(f"the model has the classes {ours}, but the data has {theirs}")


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
