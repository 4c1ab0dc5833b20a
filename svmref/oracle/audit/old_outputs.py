"""What a program says about f at some points, and how far that is from another function."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.dual import middle
from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, Matrix, as_matrix, is_sparse
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import FLOAT64, LADDER
from svmref.oracle.audit.evidence import NEGLIGIBLE
from svmref.oracle.audit.matching import match
from svmref.oracle.audit.old_answer import Answer, Unusable, numbers
from svmref.oracle.audit.old_probes import probes
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, worst
from svmref.problems import Problem, RealTargets

#: How many training rows, and how many other points of each kind, a function is called on.
BESIDE_COEFFICIENTS, ALONE = (128, 64), (100_000, 512)


@dataclass(frozen=True, eq=False)
class Output:
    """A program's values of f, or its labels.

    Attributes:
        name: The field of the candidate that gave them.
        Z: The points.
        rows: For each point its training row, or −1.
        values: The values. A label is +1 or −1, or 0 if it is neither of the problem's.
        labels: The labels as given, or None if the values are those of f.
        thorough: Whether the points cover the training rows and the space around them.
        floating: Whether the values lack a bias, and so stand for f only up to a constant.
    """

    name: str
    Z: Matrix
    rows: Array
    values: Array
    labels: Array | None = None
    thorough: bool = True
    floating: bool = False

    def needs(self, f: Array) -> tuple[Array, Array]:
        """The least and the most that must be added to f at each point to agree with it."""
        if self.labels is None:
            return self.values - f, self.values - f
        return np.where(self.values < 0, -math.inf, -f), np.where(self.values > 0, math.inf, -f)

    def errors(self, f: Array, allowed: Any, shifts: tuple[float, float] = (0, 0)) -> Array:
        """The distance from f + d at each point, for the d in `shifts` that suits best."""
        low, high = self.needs(f)
        inside = 0.999 * allowed
        d = middle(float((low - inside).max()), float((high + inside).min()))
        d = d if self.floating else min(max(d, shifts[0]), shifts[1])
        return np.maximum(np.maximum(low - d, d - high), 0)

    def finding(
        self, id: str, claim: str, f: Array, errors: Array, allowed: Any, by: str
    ) -> Finding:
        """The finding for errors that pass what is allowed. `by` says who gives f."""
        allowed = np.broadcast_to(allowed, errors.shape)
        excess = errors / allowed - 1
        on_rows = np.where(self.rows >= 0, excess, -1)
        k = int((on_rows if on_rows.max() > 0 else excess).argmax())
        given = f"{self.values[k]:.6g}"
        if self.labels is not None:
            given = f"{self.labels.tolist()[k]!r:.40}"
            given += " (which is not one of the labels)" * bool(self.values[k] == 0)
        message = (
            f"At {self._place(k)}, {self.name} gives {given}, but {by} f(x) = {f[k]:.6g}. "
            f"They disagree at {np.count_nonzero(excess > 0)} of {len(f)} points"
            f"{', none of them a training row' * bool(on_rows.max() <= 0 <= self.rows.max())}."
        )
        rows = worst(excess, self.rows)
        return Finding(id, message, claim, float(errors[k]), float(allowed[k]), rows)

    def _place(self, k: int) -> str:
        if self.rows[k] >= 0:
            return f"row {self.rows[k]}"
        if is_sparse(self.Z) or self.Z.shape[1] > 6:
            return "a point between or near the rows"
        return f"x = ({', '.join(f'{x:.6g}' for x in self.Z[k])})"


def outputs_of(
    problem: Problem, candidate: Candidate, answer: Answer, tol: float
) -> tuple[Output, ...]:
    """What the candidate's w, decision_function and predict give, in that order.

    Raises:
        InvalidInput: If one gives the wrong number of values.
        Unusable: If one gives NaN.
    """
    given = {"decision_function": candidate.decision_function, "predict": candidate.predict}
    given = {name: source for name, source in given.items() if source is not None}
    listed = not all(map(callable, given.values()))
    outputs = []
    if answer.w is not None or (given and not listed):
        Z, rows = probes(problem, *(ALONE if answer.coef is None else BESIDE_COEFFICIENTS))
    if answer.w is not None:
        values = plane(problem, answer.w, answer.bias or 0.0, Z, tol)
        outputs.append(Output("w·x + b", Z, rows, values, floating=answer.bias is None))
    thorough = True
    if listed:
        Z, rows, thorough = _listed_points(problem, candidate.points)
    for name, source in given.items():
        said = source(Z.copy()) if callable(source) else source
        each = "training row" if listed and candidate.points is None else "point"
        if name == "predict" and not isinstance(problem, RealTargets):
            labels = _labels(said, len(rows), each)
            outputs.append(Output(name, Z, rows, _signs(problem, labels), labels, thorough))
        else:
            values = FLOAT64.lift(numbers(said, name, len(rows), each))
            outputs.append(Output(name, Z, rows, values, thorough=thorough))
    return tuple(outputs)


def plane(problem: Problem, w: Array, bias: Any, Z: Matrix, tol: float) -> Array:
    """w·z + b at each point, in a higher precision if the terms cancel."""
    w = FLOAT64.lift(w)
    values = Z @ w + float(bias)
    rounding = 4 * FLOAT64.eps * float((abs(Z) @ np.abs(w)).max())
    if problem.task == "one-class" or rounding <= NEGLIGIBLE * tol * problem.unit(values):
        return values
    precise = LADDER[1]
    with precise.context():
        products = gram_operator(Linear(), w[None], Z, precise).matvec(precise.lift(np.ones(1)))
        return FLOAT64.lift(products + precise.lift(bias))


def _listed_points(problem: Problem, points: Any) -> tuple[Matrix, Array, bool]:
    """Values at the training rows alone say nothing about f anywhere else."""
    if points is None:
        return problem.X, np.arange(problem.n), False
    Z = as_matrix(points, "points")
    if Z.shape[1] != problem.X.shape[1] or not Z.shape[0]:
        raise InvalidInput(f"points has shape {Z.shape}, but X has {problem.X.shape[1]} columns")
    found = match(Z, problem.X)
    covered = np.isin(found.of_row[problem.weights > 0], found.of_vector).all()
    return Z, found.of_vector, bool(covered and np.sum(found.of_vector < 0) >= problem.n)


def _labels(given: Any, count: int, each: str) -> Array:
    labels = np.array(given, dtype=object)
    if labels.size != count or max(labels.shape, default=1) != count:
        raise InvalidInput(
            f"predict has shape {labels.shape}, but must hold {count} labels: one for each {each}"
        )
    labels = labels.reshape(count)
    if not all(label is None or np.isscalar(label) for label in labels):
        raise InvalidInput("predict must hold labels, which are numbers or text")
    if any(label is None or label != label for label in labels):
        raise Unusable(Finding("not-finite", "`predict` holds NaN, where a label is needed."))
    return labels


def _signs(problem: Problem, labels: Array) -> Array:
    negative, positive = getattr(problem, "classes", np.array([-1, 1])).tolist()
    return 1.0 * (labels == positive) - (labels == negative)
