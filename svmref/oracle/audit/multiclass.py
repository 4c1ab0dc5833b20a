"""What many classes add to an audit: an answer's machines, their vote, and the joint objectives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from svmref.joint import row_losses
from svmref.numerics.arrays import Array
from svmref.oracle.audit.answer import Answer
from svmref.oracle.audit.function import boundary_seen, shape_doubts
from svmref.oracle.audit.optimum import (
    Optimum,
    certain_labels,
    optimal_range,
    possible_labels,
    tied,
)
from svmref.oracle.audit.outputs import MANY, Output, probes
from svmref.oracle.report import Finding, Report, worst
from svmref.problems import Multiclass
from svmref.progress import progress

if TYPE_CHECKING:
    from svmref.oracle.audit.assessment import Assessment


def judge_multiclass(a: Assessment, problem: Multiclass) -> Assessment:
    """Judge each machine, or the joint model, and then the choice of a class."""
    if (problem.joint or a.answer.only_labels) and not (a := a.with_optima()).optima:
        return a
    if a.answer.only_labels:
        return replace(
            a, model_report=_compare_votes(problem, a.optima, a.answer.outputs[0], a.tol)
        )
    a = _judge_joint(a, problem) if problem.joint else _judge_machines(a, problem)

    labels = next((output for output in a.answer.outputs if output.labels is not None), None)
    if labels is None or a.answer.lacks_bias or "not-finite" in a.broken:
        return a
    f = a.f(labels.Z)
    allowed = np.column_stack([a.prediction_tolerance(column) for column in f.T])
    vote = _wrong_label(problem, labels, f - allowed, f + allowed, "predictions", "its model")
    return a.with_predictions([*a.prediction_report.findings, vote])


def _judge_machines(a: Assessment, problem: Multiclass) -> Assessment:
    """Each pair or class is judged as a problem of two classes."""
    names, machines, rows_of = problem.machine_names, {}, {}
    with progress("Auditing", "machines", len(names)) as tick:
        for m, (rows, machine) in enumerate(problem.machines()):
            answer, rows_of[names[m]] = _machine_answer(problem, a.answer, m, rows), rows
            machines[names[m]] = a.judge_another(machine, answer)
            tick("")
    models = {name: Report(m.answer.findings) + m.model_report for name, m in machines.items()}
    predictions = {name: m.prediction_report for name, m in machines.items()}
    a = replace(a, machines=tuple(machines.values()))
    return replace(
        a,
        answer=a.answer.with_implied_bias(problem, a.precision),
        model_report=Report.merge(models, rows_of),
        prediction_report=Report(Report.merge(predictions, rows_of).findings),
    )


def _machine_answer(problem: Multiclass, answer: Answer, m: int, rows: Array) -> Answer:
    """Machine m's part of the answer, on its own training rows."""
    position = np.full(problem.n + 1, -1)  # The last entry keeps −1 as −1.
    position[rows] = np.arange(len(rows))
    outputs = tuple(
        replace(
            output.column(m),
            Z=problem.kernel.for_subset(output.Z, rows),
            rows=position[output.rows],
            row_numbers=rows,
        )
        for output in answer.outputs
        if output.labels is None
    )
    coef, bias, w = (None if a is None else a[m] for a in (answer.coef, answer.bias, answer.w))
    machine = Answer(None if coef is None else coef[rows], bias, w, outputs, row_numbers=rows)
    sizes = np.zeros(problem.n) if coef is None else np.abs(coef.astype(float))
    excess = np.where(position[:-1] < 0, sizes, 0) - 1e-6 * sizes.max()
    if strays := worst(excess, np.arange(problem.n)):
        message = f"Row {strays[0]} has a coefficient, but this pair is not trained on it."
        return replace(machine, findings=(Finding("support", message, "sparse-decision"),))
    return machine


def _compare_votes(
    problem: Multiclass, optima: Sequence[Optimum], output: Output, tol: float
) -> Report:
    """Whether these labels are those of the optimal machines, except near their boundaries."""
    finding = _wrong_label(problem, output, *optimal_range(problem, optima, output.Z, tol))
    if finding and not (problem.joint and _has_many_biases(problem, optima, tol)):
        return Report((finding,))
    at_our_biases = optimal_range(problem, optima, output.Z, tol, any_bias=False)
    same_boundary = not _wrong_label(problem, output, *at_our_biases)
    certain = certain_labels(problem, *at_our_biases)
    band = max(optimum.probe_band(tol) for optimum in optima)
    report = boundary_seen(output, certain[certain >= 0], band, same_boundary)
    may_tie = problem.by_votes and len(problem.classes) > 2
    if may_tie and not tied(problem, optima, output.Z, tol).any():
        return report.adding(notes=["No vote was tied, so the rule for ties was not tried."])
    return report


def _wrong_label(
    problem: Multiclass,
    output: Output,
    low: Array,
    high: Array,
    id: str = "labels",
    source: str = "the optimum",
) -> Finding | None:
    """The finding, if a label cannot win with each f between low and high. `source` has that f."""
    possible = possible_labels(low, high, len(problem.classes), problem.by_votes)
    wrong = ~possible[np.arange(len(possible)), output.values] | (output.values < 0)
    if not wrong.any():
        return None
    k = output.worst_point(1.0 * wrong)
    winners = " or ".join(f"{label!r:.40}" for label in problem.classes[possible[k]].tolist())
    message = f"{output.describe(k)}, but {source} chooses {winners}. {output.count(wrong)}"
    return Finding(id, message, rows=worst(1.0 * wrong, output.rows))


# Crammer–Singer and Weston–Watkins.


def _judge_joint(a: Assessment, problem: Multiclass) -> Assessment:
    """The functions of the classes are compared with the optimum, whatever form they come in."""
    a = replace(a, answer=a.answer.with_implied_bias(problem, a.precision))
    outputs = [output for output in a.outputs if output.labels is None]
    if a.answer.coef is not None:
        outputs.insert(0, a.answer.as_output(problem, *probes(problem, MANY), a.precision))
    model = _compare_joint(problem, a.optima, outputs[0], a.tol).adding(doubts=outputs[0].doubts)
    return replace(a, model_report=model).with_predictions(
        output.column(m).mismatch(
            f, a.prediction_tolerance(f), "predictions", "sparse-decision", "its model has"
        )
        for output in outputs[1:]
        for m, f in enumerate(a.f(output.Z).T)
    )


def _compare_joint(
    problem: Multiclass, optima: Sequence[Optimum], output: Output, tol: float
) -> Report:
    """Whether these values, a column for each class, are those of a joint optimum."""
    f = np.column_stack([optimum.at(output.Z) for optimum in optima])
    shifts = np.median(output.values - f, axis=0)
    band, free_bias = max(optimum.row_band(tol) for optimum in optima), not problem.bias_penalty
    # A free bias may be any that is optimal, and no common constant changes the loss.
    if output.lacks_bias or (free_bias and _is_optimal(problem, optima, shifts, band)):
        f = f + shifts
    elif free_bias:
        f = f + shifts.mean()

    reports = {}
    for m, (name, optimum) in enumerate(zip(problem.machine_names, optima, strict=True)):
        column, allowed = output.column(m), optimum.allowed(f[:, m], tol)
        if finding := column.mismatch(f[:, m], allowed, "function", "uniqueness"):
            reports[name] = Report((finding,))
        else:
            reports[name] = Report(doubts=shape_doubts(optimum, column))
    if not all(reports.values()):
        return replace(Report.merge(reports), confirmed=())
    winners = output.values.argmax(axis=1)
    labels = replace(output, values=winners, labels=problem.classes[winners])
    width = np.where(output.rows >= 0, band, np.inf)[:, None]
    if finding := _wrong_label(problem, labels, f - width, f + width):
        return Report((finding,))
    return Report(confirmed=(f"At {len(f)} points, each class's f is that of the optimum.",))


def _is_optimal(
    problem: Multiclass, optima: Sequence[Optimum], shifts: Array, distance: float
) -> bool:
    """Whether our biases plus these shifts are within about that distance of optimal ones.

    The loss is piecewise linear in the biases. Away from its minima it rises at least as fast as
    the hinge of the lightest row.
    """
    f, v = np.array([optimum.f for optimum in optima]), problem.weights
    rise = v @ (row_losses(problem, f + shifts[:, None]) - row_losses(problem, f))
    return bool(rise <= distance * v[v > 0].min())


def _has_many_biases(problem: Multiclass, optima: Sequence[Optimum], tol: float) -> bool:
    """Whether the bias of one class, or of two together, can move while it stays optimal."""
    step, one = optima[0].probe_band(tol), np.eye(len(optima))
    moves = (one[:, None] + one).clip(max=1).reshape(-1, len(one))
    moves = moves[moves.sum(axis=1) < len(one)]
    return not problem.bias_penalty and any(
        _is_optimal(problem, optima, side * step * move, step / 4)
        for move in moves
        for side in (-1, 1)
    )
