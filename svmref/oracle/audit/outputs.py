"""A program's own functions: where to call them, and how far what they give is from some f."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.dual import middle
from svmref.errors import InvalidInput
from svmref.kernels import Custom
from svmref.numerics.arrays import Array, Matrix, as_matrix, is_sparse, spaced, stacked
from svmref.numerics.precision import FLOAT64
from svmref.oracle.audit.matching import match
from svmref.oracle.audit.optimum import Optimum, certain_labels, optimal_range, tied
from svmref.oracle.audit.residuals import spreads
from svmref.oracle.candidate import EACH_ROW, Candidate, as_numbers, plain_array
from svmref.oracle.report import Finding, Unusable, worst
from svmref.problems import Multiclass, Problem

#: The standard deviation of the jitter, as a share of each feature's own.
JITTER = 0.25
#: How many training rows, and how many other points of each kind, are taken at most.
FEW, MANY, ROWS_ONLY = (128, 64), (100_000, 512), (100_000, 0)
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


# The points at which functions are called. They are the same in every run.


def probes(problem: Problem, most: tuple[int, int]) -> tuple[Matrix, Array]:
    """Training rows, midpoints and jittered rows; and for each its training row, or −1."""
    rng, counted, X = np.random.default_rng(0), np.flatnonzero(problem.weights), problem.X
    rows = counted[spaced(len(counted), most[0])]
    if not most[1]:
        return X[rows], rows
    first, second, third = rng.choice(counted, (3, min(max(len(counted), 24), most[1])))
    parts = [X[rows], (X[first] + X[second]) / 2]
    # A row of kernel values that is not a mixture of the training rows' belongs to no point.
    if problem.kernel.takes_features:
        parts.append(_jittered(problem, X[third], rng))
    if isinstance(problem, Multiclass):
        parts.append(_between_classes(problem, 128))
    return _with_rows(parts, rows)


def boundary_probes(
    problem: Problem, optima: Sequence[Optimum], tol: float
) -> tuple[Matrix, Array]:
    """The `probes`, then points on each side of the optimal boundary, and any where votes tie.

    Each is just far enough from the boundary for its label to be beyond doubt.
    """
    Z, rows = probes(problem, MANY)
    parts = [Z]
    # Most programs take the middle of the optimal biases, so its boundary is probed too.
    has_many_biases = any(max(map(abs, o.shifts)) > o.probe_band(tol) for o in optima)
    for any_bias in (False, True) if has_many_biases else (False,):

        def label_at(Z: Matrix, any_bias: bool = any_bias) -> Array:
            return certain_labels(problem, *optimal_range(problem, optima, Z, 1.1 * tol, any_bias))

        parts.append(_bisect_to_boundary(Z, label_at, count=min(128 * len(optima), 1024)))
    if isinstance(problem, Multiclass):
        mixtures = _between_classes(problem, 4096)
        parts.append(mixtures[np.flatnonzero(tied(problem, optima, mixtures, 1.1 * tol))[:64]])
    return _with_rows(parts, rows)


def _bisect_to_boundary(Z: Matrix, label_at: Callable[[Matrix], Array], count: int) -> Matrix:
    """Bisect lines between points of different labels, for the end of the first one's label."""
    labels = label_at(Z)
    chance = 1 / np.bincount(labels + 1)[labels + 1]  # So that a small class has as many lines.
    start, end = np.random.default_rng(0).choice(
        len(labels), (2, 8 * count), p=chance / sum(chance)
    )
    lines = np.flatnonzero((labels[start] >= 0) & (labels[start] != labels[end]))[:count]
    if not len(lines):
        return Z[lines]
    inside, outside, label = Z[start[lines]], Z[end[lines]], labels[start[lines]]
    for _ in range(16):
        middle = (inside + outside) / 2
        same = label_at(middle) == label
        inside, outside = _chosen(same, middle, inside), _chosen(same, outside, middle)
    return inside


def _chosen(condition: Array, A: Matrix, B: Matrix) -> Matrix:
    """The rows of A where the condition holds, and of B elsewhere."""
    return stacked([A, B])[np.arange(len(condition)) + np.where(condition, 0, len(condition))]


def _between_classes(problem: Multiclass, count: int) -> Matrix:
    """Random mixtures of three rows, mostly of different classes, which is where votes can tie."""
    from scipy.sparse import csr_array

    rng, members = np.random.default_rng(0), problem.membership & (problem.weights > 0)
    chance = (members / members.sum(axis=1, keepdims=True)).mean(axis=0)
    rows, shares = rng.choice(problem.n, 3 * count, p=chance), rng.dirichlet([2, 2, 2], count)
    mixing = csr_array((shares.ravel(), (np.arange(3 * count) // 3, rows)), (count, problem.n))
    return mixing @ problem.X


def _jittered(problem: Problem, Z: Matrix, rng: np.random.Generator) -> Matrix:
    if is_sparse(Z):
        Z.data *= np.exp(rng.normal(0, JITTER, Z.nnz))
        return Z
    Z = Z + rng.normal(0, JITTER, Z.shape) * spreads(problem)
    # A user's kernel may be defined only where the data lies.
    bounded = isinstance(problem.kernel, Custom)
    return Z.clip(problem.X.min(axis=0), problem.X.max(axis=0)) if bounded else Z


def _with_rows(parts: list[Matrix], rows: Array) -> tuple[Matrix, Array]:
    """The parts as one matrix, and the training row of each point, given those of the first."""
    Z = stacked(parts)
    return Z, np.concatenate([rows, np.full(Z.shape[0] - len(rows), -1)])
