"""What many classes add to an audit: an answer's machines, their vote, and the joint objectives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from svmref.joint import row_losses
from svmref.numerics.arrays import Array
from svmref.oracle.audit.answer import Answer
from svmref.oracle.audit.function import Optimum, boundary_seen, flat_doubts
from svmref.oracle.audit.outputs import Output
from svmref.oracle.audit.probes import certain_labels, labels_between, optimal_range, tied
from svmref.oracle.report import Finding, Report, worst
from svmref.problems import Multiclass

#: The id of the finding on labels that are not the optimum's, and its words for the optimum.
_OPTIMUM = "labels", "the optimum chooses"


def machine_answer(problem: Multiclass, answer: Answer, m: int, rows: Array) -> Answer:
    """Machine m's part of the answer, on its own training rows."""
    position = np.full(problem.n + 1, -1)  # The last entry keeps −1 as −1.
    position[rows] = np.arange(len(rows))
    outputs = tuple(
        replace(
            output.column(m),
            Z=problem.kernel.for_subset(output.Z, rows),
            rows=position[output.rows],
        )
        for output in answer.outputs
        if output.labels is None
    )
    coef, bias, w = (None if a is None else a[m] for a in (answer.coef, answer.bias, answer.w))
    if coef is None:
        return Answer(None, bias, w, outputs)
    return Answer(
        coef[rows], bias, w, outputs, findings=_rows_of_other_classes(coef, position[:-1] < 0)
    )


def judge_vote(
    problem: Multiclass, output: Output, low: Array, high: Array, id: str, source: str
) -> Finding | None:
    """The finding, if a label cannot win with each f between low and high. `source` has f."""
    possible, points = labels_between(problem, low, high), np.arange(len(output.rows))
    wrong = ~possible[points, output.values] | (output.values < 0)
    if not wrong.any():
        return None
    k = output.worst_point(1.0 * wrong)
    winners = " or ".join(f"{label!r:.40}" for label in problem.classes[possible[k]].tolist())
    given = output.describe(k, is_foreign=output.values[k] < 0)
    message = f"{given}, but {source} {winners}. {output.count(wrong)}"
    return Finding(id, message, rows=worst(1.0 * wrong, output.rows))


def compare_votes(
    problem: Multiclass, optima: Sequence[Optimum], output: Output, tol: float
) -> Report:
    """Whether these labels are those of the optimal machines, except near their boundaries."""
    finding = judge_vote(problem, output, *optimal_range(problem, optima, output.Z, tol), *_OPTIMUM)
    if finding and not (problem.joint and _has_many_biases(problem, optima, tol)):
        return Report((finding,))
    at_our_biases = optimal_range(problem, optima, output.Z, tol, any_bias=False)
    probed = not judge_vote(problem, output, *at_our_biases, *_OPTIMUM)
    certain = certain_labels(problem, *at_our_biases)
    report = boundary_seen(output, certain[certain >= 0], max(o.band(tol) for o in optima), probed)
    may_tie = problem.strategy == "one-vs-one" and len(problem.classes) > 2
    if may_tie and not tied(problem, optima, output.Z, tol).any():
        return report.adding(notes=["No vote was tied, so the rule for ties was not tried."])
    return report


def compare_joint(
    problem: Multiclass, optima: Sequence[Optimum], output: Output, tol: float
) -> Report:
    """Whether these values, a column for each class, are those of a joint optimum."""
    f = np.column_stack([optimum.at(output.Z) for optimum in optima])
    shifts = np.median(output.values - f, axis=0)
    near = max(optimum.near(tol) for optimum in optima)
    # A free bias may be any that is optimal, and no common constant changes the loss.
    if output.floating or (not problem.bias_penalty and _is_optimal(problem, optima, shifts, near)):
        f = f + shifts
    elif not problem.bias_penalty:
        f = f + shifts.mean()

    reports = {}
    for m, (name, optimum) in enumerate(zip(problem.machine_names, optima, strict=True)):
        column = output.column(m)
        allowed = optimum.allowed(f[:, m], tol)
        finding = column.mismatch(f[:, m], allowed, "function", "uniqueness", "the optimum has")
        reports[name] = (
            Report((finding,)) if finding else Report(doubts=flat_doubts(optimum, column))
        )
    if not all(reports.values()):
        return replace(Report.merge(reports), confirmed=())
    winners = output.values.argmax(axis=1)
    labels = replace(output, values=winners, labels=problem.classes[winners])
    width = np.where(output.rows >= 0, near, np.inf)[:, None]
    if finding := judge_vote(problem, labels, f - width, f + width, *_OPTIMUM):
        return Report((finding,))
    return Report(confirmed=(f"At {len(f)} points, each class's f is that of the optimum.",))


def _rows_of_other_classes(coef: Array, outside: Array) -> tuple[Finding, ...]:
    """A pair's machine gives no coefficient to the rows of other classes."""
    sizes = np.abs(coef.astype(float))
    excess = np.where(outside, sizes, 0) - 1e-6 * sizes.max()
    if not (rows := worst(excess, np.arange(len(coef)))):
        return ()
    message = f"Entry {rows[0]} of coef is not zero, but its row is not one of this pair's."
    return (Finding("support", message, "sparse-decision"),)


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
    step, one = optima[0].band(tol), np.eye(len(optima))
    moves = (one[:, None] + one).clip(max=1).reshape(-1, len(one))
    moves = moves[moves.sum(axis=1) < len(one)]
    return not problem.bias_penalty and any(
        _is_optimal(problem, optima, side * step * move, step / 4)
        for move in moves
        for side in (-1, 1)
    )
