"""What a program gives at some points, and how far that is from another function."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.dual import middle
from svmref.errors import InvalidInput
from svmref.numerics.arrays import Array, Matrix, as_matrix, is_sparse
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.matching import match
from svmref.oracle.candidate import EACH_ROW, Candidate, as_numbers, plain_array
from svmref.oracle.report import Finding, Unusable, worst
from svmref.problems import Problem

NO_BIAS = "No bias was given, so f is known only up to a constant."


@dataclass(frozen=True, eq=False)
class Output:
    """A program's values of f, or its labels.

    Attributes:
        name: What gave them, such as "predict".
        Z: The points.
        rows: For each point its training row, or −1.
        values: The values of f, with a column for each machine of a `Multiclass`. Or each
            label's position among the problem's `labels`, and −1 if it is none of them.
        labels: The labels as given, or None if the values are those of f.
        covers_data: Whether the points cover the training rows and the space around them.
        lacks_bias: Whether the values lack a bias, and so stand for f only up to a constant.
        row_numbers: As in `Answer`.
    """

    name: str
    Z: Matrix
    rows: Array
    values: Array
    labels: Array | None = None
    covers_data: bool = True
    lacks_bias: bool = False
    row_numbers: Array | None = None

    @property
    def doubts(self) -> tuple[str, ...]:
        """What these values of f cannot show, even if they are right."""
        doubts = [NO_BIAS] if self.lacks_bias else []
        if not self.covers_data:
            doubts.append(
                "Values at so few points do not fix f. Give coef and bias, or list the training "
                "rows and as many others in points."
            )
        return tuple(doubts)

    def column(self, m: int) -> Output:
        """The values of machine m alone."""
        return replace(self, values=self.values[:, m])

    def as_labels(self) -> Output:
        """The labels that these values of f imply."""
        return replace(self, values=(self.values > 0).astype(int), labels=self.values)

    def negated(self) -> Output:
        """The output of −f, for one machine."""
        if self.labels is None:
            return replace(self, values=-self.values)
        return replace(self, values=np.where(self.values < 0, -1, 1 - self.values))

    def errors(self, f: Array) -> Array:
        """How far f must move at each point to agree with this output."""
        low, high = self._moves(f)
        return np.maximum(np.maximum(low, -high), 0)

    def aligned(self, f: Array, allowed: Any, shifts: tuple[float, float] = (0, 0)) -> Array:
        """f + d, for the d in `shifts` that best keeps the errors within what is allowed."""
        low, high = self._moves(f)
        inside = 0.999 * allowed  # The end of a half-line must not round to beyond it.
        d = middle(float((low - inside).max()), float((high + inside).min()))
        if self.lacks_bias:
            return f + d
        return f + min(max(d, shifts[0]), shifts[1])

    def mismatch(
        self, f: Array, allowed: Any, id: str, claim: str, source: str = "the optimum has"
    ) -> Finding | None:
        """The finding, if any error is more than is allowed. `source` says who has f."""
        errors = self.errors(f)
        allowed = np.broadcast_to(allowed, errors.shape)
        if (errors <= allowed).all():
            return None
        excess = np.nan_to_num(errors / np.maximum(allowed, 1e-300) - 1, nan=math.inf)
        k = self.worst_point(excess)
        message = f"{self.describe(k)}, but {source} f(x) = {f[k]:.6g}. {self.count(excess > 0)}"
        rows = worst(excess, self.rows)
        return Finding(id, message, claim, float(errors[k]), float(allowed[k]), rows)

    def worst_point(self, excess: Array) -> int:
        """The training row with the most excess or, if none has any, the point that has."""
        at_rows = np.where(self.rows >= 0, excess, 0)
        return int((at_rows if at_rows.max() > 0 else excess).argmax())

    def describe(self, k: int) -> str:
        """What the program gives at point k, and whether that is no label of the problem."""
        if (row := self.rows[k]) >= 0:
            place = f"row {row if self.row_numbers is None else self.row_numbers[row]}"
        elif is_sparse(self.Z) or self.Z.shape[1] > 6:
            place = "a point between or near the rows"
        else:
            place = f"x = ({', '.join(f'{x:.6g}' for x in self.Z[k])})"
        given = (self.values if self.labels is None else self.labels).tolist()[k]
        shown = f"{given:.6g}" if isinstance(given, float) else f"{given!r:.40}"
        is_foreign = self.labels is not None and self.values[k] < 0
        remark = " (which is not one of the labels)" if is_foreign else ""
        return f"At {place}, {self.name} gives {shown}{remark}"

    def count(self, wrong: Array) -> str:
        """A sentence that says how many of the points are wrong."""
        off_rows = self.rows.max() >= 0 > self.rows[wrong].max()
        rest = ", none of them a training row" if off_rows else ""
        return f"They disagree at {np.count_nonzero(wrong)} of {len(wrong)} points{rest}."

    def _moves(self, f: Array) -> tuple[Array, Array]:
        """The least and the most that can be added to f at each point to agree with the output."""
        if self.labels is None:
            return self.values - f, self.values - f
        negative, positive = self.values == 0, self.values == 1
        return np.where(negative, -math.inf, -f), np.where(positive, math.inf, -f)


def read_outputs(
    problem: Problem, candidate: Candidate, Z: Matrix, rows: Array, row_numbers: Array | None
) -> tuple[Output, ...]:
    """What its decision_function and predict give: at these probes, unless either is a list.

    Raises:
        InvalidInput: If one gives the wrong number of values.
        Unusable: If one gives NaN.
    """
    given = {"decision_function": candidate.decision_function, "predict": candidate.predict}
    given = {name: source for name, source in given.items() if source is not None}
    each, covers_data = "point", True
    if not all(map(callable, given.values())):
        only_labels = candidate.decision_function is None and problem.labels
        each = EACH_ROW if candidate.points is None else each
        Z, rows, covers_data = _listed_points(problem, candidate.points, Z if only_labels else None)
    outputs = []
    for name, source in given.items():
        said, labels = plain_array(source(Z.copy())) if callable(source) else source, None
        if name == "predict" and problem.labels:
            labels = _labels(said, len(rows), each)
            position = {label: k for k, label in enumerate(problem.labels)}
            values = np.array([position.get(label, -1) for label in labels])
        else:
            values = FLOAT64.lift(as_numbers(said, name, (len(rows), *problem.machine_axis), each))
        outputs.append(Output(name, Z, rows, values, labels, covers_data, row_numbers=row_numbers))
    return tuple(outputs)


def _listed_points(problem: Problem, points: Any, needed: Matrix) -> tuple[Matrix, Array, bool]:
    """The points, their rows, and whether they cover all rows and as many others, or `needed`."""
    if points is None:
        return problem.X, np.arange(problem.n), False
    Z = as_matrix(points, "points")
    if Z.shape[1] != problem.X.shape[1] or not Z.shape[0]:
        raise InvalidInput(f"points has shape {Z.shape}, but X has {problem.X.shape[1]} columns")
    found = match(Z, problem.X)
    if needed is not None:
        return Z, found.of_vector, bool((match(needed, Z).of_vector >= 0).all())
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
