"""Read a candidate against its problem, into plain arrays of checked shapes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, Matrix, as_matrix, dense, is_sparse
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import (
    FLOAT64,
    PRECISIONS,
    Precision,
    as_precise_vector,
    precision_of,
)
from svmref.oracle.audit.matching import agree, match, share_out, signs_of
from svmref.oracle.audit.outputs import Output
from svmref.oracle.candidate import Candidate, plain_array
from svmref.oracle.report import Finding, worst
from svmref.pairs import pairs_of
from svmref.problems import Multiclass, Problem, TwoClasses

#: Numbers past this size overflow when they are multiplied, so they count as infinite.
LARGEST = 1e152


class Unusable(Exception):
    """An answer is so wrong that no rule can be applied to it."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


@dataclass(frozen=True, eq=False)
class Answer:
    """The numbers of a candidate. In a `Multiclass`, the first three have a row for each machine.

    Attributes:
        coef: One signed coefficient for each training row, or None.
        bias: The bias, or None.
        w: The normal of the plane, or None.
        outputs: What its decision_function and its predict give.
        steps: The signed coefficients at the start and after each step, or None. They may be NaN.
        rounded: The support vectors and their coefficients, if they are not exactly rows.
        ambiguous: Whether rounding has made rows that really differ look the same.
        findings: What was found wrong on the way.
    """

    coef: Array | None = None
    bias: Any = None
    w: Array | None = None
    outputs: tuple[Output, ...] = ()
    steps: Array | None = None
    rounded: tuple[Matrix, Array] | None = None
    ambiguous: bool = False
    findings: tuple[Finding, ...] = ()

    @property
    def has_formula(self) -> bool:
        """Whether there are coefficients or a w, from which we can compute f ourselves."""
        return self.coef is not None or self.w is not None

    @property
    def lacks_bias(self) -> bool:
        """Whether that formula gives f only up to a constant."""
        return self.has_formula and self.bias is None

    def decision_values(self, problem: Problem, Z: Matrix, precision: Precision = FLOAT64) -> Array:
        """f at the points Z in float64, from the coefficients or else from w."""
        bias = 0.0 if self.bias is None else self.bias
        if self.coef is not None:
            support = np.flatnonzero(np.atleast_2d(self.coef != 0).any(axis=0))
            X = problem.X[support] if problem.kernel.takes_features else support
            with precision.context():
                gram = gram_operator(problem.kernel, X, Z, precision)
                g = gram.matvec(precision.lift(self.coef[..., support].T))
                return FLOAT64.lift(g + precision.lift(bias))
        w = FLOAT64.lift(self.w)
        f = Z @ w.T + FLOAT64.lift(bias)
        # Far from the origin the terms cancel, and then take more digits.
        if w.ndim > 1 or is_sparse(Z) or np.abs(Z[0]) @ np.abs(w) <= 1e9 * np.ptp(f):
            return f
        with (precision := PRECISIONS[1]).context():
            g = gram_operator(Linear(), w[None], Z, precision).matvec(precision.lift(np.ones(1)))
            return FLOAT64.lift(g + precision.lift(bias))

    def as_output(
        self, problem: Problem, Z: Matrix, rows: Array, precision: Precision = FLOAT64
    ) -> Output:
        """The `decision_values` at points of which `rows` gives the training rows."""
        name, values = (
            "w·x + b" if self.coef is None else "f",
            self.decision_values(problem, Z, precision),
        )
        return Output(name, Z, rows, values, floating=self.bias is None)

    def with_implied_bias(self, problem: Problem, precision: Precision = FLOAT64) -> Answer:
        """This answer with its bias or, if it gave none, the one that its own values imply.

        Without values, a penalty β on the bias implies b = Σc/β, which is 0 if β = ∞.
        """
        if not self.lacks_bias:
            return self
        values = next((output for output in self.outputs if output.labels is None), None)
        if values is None:
            return replace(self, bias=self._penalised_bias(problem))
        answer = replace(self, bias=precision.lift(0.0))
        for _ in range(2):  # The second pass finds the digits that a huge bias hid.
            missing = values.values - answer.decision_values(problem, values.Z, precision)
            with precision.context():
                answer = replace(
                    self, bias=answer.bias + precision.lift(np.median(missing, axis=0))
                )
        return answer

    def _penalised_bias(self, problem: Problem) -> Any:
        if problem.bias_penalty == math.inf:
            return np.zeros(_machines(problem))[()]
        if not problem.bias_penalty or self.coef is None:
            return None
        with precision_of(self.coef).context():
            return self.coef.sum(axis=-1) / problem.bias_penalty


def read_answer(problem: Problem, candidate: Candidate) -> Answer:
    """The candidate's numbers, without its outputs.

    Raises:
        InvalidInput: If a field has the wrong kind or shape.
        Unusable: If a number is not finite, or a support vector is not a training row.
    """
    machines, bias, w = _machines(problem), None, None
    if candidate.bias is not None:
        bias = _bias(candidate.bias, machines)
    if candidate.w is not None:
        if not problem.kernel.linear:
            raise InvalidInput(f"w describes a linear machine, but the kernel is {problem.kernel}")
        w, shape = _array(candidate.w, "w"), (*machines, problem.X.shape[1])
        w = _numbers(w if w.shape == shape or w.T.shape != shape else w.T, "w", shape, "feature")
    answer = Answer(None, bias, w, steps=_steps(problem, candidate))
    if candidate.coef is None and candidate.alpha is None:
        return answer

    rows = np.arange(problem.n) if candidate.support is None else _rows(candidate, problem.n)
    if candidate.support_vectors is None:
        return replace(answer, coef=_by_index(problem, candidate, rows))
    V = _vectors(candidate.support_vectors, problem.X.shape[1])
    if candidate.support is not None:
        if len(rows) != V.shape[0]:
            raise InvalidInput(f"support has {len(rows)} entries for {V.shape[0]} support_vectors")
        if (same := agree(V, problem.X[rows])).all():
            return replace(answer, coef=_by_index(problem, candidate, rows))
        message = "The rows that `support` names are not the support vectors that were given."
        finding = Finding("support", message, "sparse-decision", rows=worst(1.0 - same, rows))
        if machines:
            raise Unusable(finding)
        answer = replace(answer, findings=(finding,))
    return _by_vector(problem, candidate, V, answer)


def read_outputs(
    problem: Problem, candidate: Candidate, Z: Matrix, rows: Array
) -> tuple[Output, ...]:
    """What its decision_function and predict give: at these probes, unless either is a list.

    Raises:
        InvalidInput: If one gives the wrong number of values.
        Unusable: If one gives NaN.
    """
    given = {"decision_function": candidate.decision_function, "predict": candidate.predict}
    given = {name: source for name, source in given.items() if source is not None}
    each, thorough = "point", True
    if not all(map(callable, given.values())):
        only_labels = candidate.decision_function is None and not problem.is_regression
        each = "training row" if candidate.points is None else each
        Z, rows, thorough = _listed_points(problem, candidate.points, Z if only_labels else None)
    outputs = []
    for name, source in given.items():
        said, labels = plain_array(source(Z.copy())) if callable(source) else source, None
        if name == "predict" and not problem.is_regression:
            labels = _labels(said, len(rows), each)
            values = _classes(problem, labels)
        else:
            values = FLOAT64.lift(_numbers(said, name, (len(rows), *_machines(problem)), each))
        outputs.append(Output(name, Z, rows, values, labels, thorough))
    return tuple(outputs)


def _machines(problem: Problem) -> tuple[int, ...]:
    """The extra axis that the arrays of a `Multiclass` have."""
    return (len(problem.machine_names),) if isinstance(problem, Multiclass) else ()


def _bias(given: Any, machines: tuple[int, ...]) -> Any:
    """One number for each machine. A single 0 says that none of them has a bias."""
    bias = _array(given, "bias")
    if not machines:
        return _numbers(bias, "bias", (1,), "machine")[0]
    if bias.size == 1 and not bias.any():
        return np.zeros(machines)
    return _numbers(bias, "bias", machines, "machine")


def _numbers(given: Any, name: str, shape: tuple[int, ...], each: str) -> Array:
    """A field as finite numbers with all their digits, one for `each` of something."""
    values = _array(given, name)
    if [k for k in values.shape if k != 1] != [k for k in shape if k != 1]:
        if len(shape) > 1:
            wanted = f"have shape {shape}: a number for each machine and each {each}"
        else:
            wanted = f"hold {shape[0]} number{'' if shape == (1,) else 's'}: one for each {each}"
        if name in ("coef", "alpha") and each == "training row" and values.size < np.prod(shape):
            wanted += "; say which rows they belong to with support="
        raise InvalidInput(f"{name} has shape {values.shape}, but must {wanted}")
    _require_finite(values, name, by_row=each == "training row" and len(shape) == 1)
    return as_precise_vector(values.ravel(), name, values.size).reshape(shape)


def _array(given: Any, name: str, kinds: str = "fiuO") -> Array:
    try:
        values = np.ma.filled(given, np.nan) if np.ma.is_masked(given) else np.asarray(dense(given))
        if values.dtype.kind in kinds:
            values.astype(float)
            return values
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be a regular array of numbers: {error}") from None
    raise InvalidInput(f"{name} must hold real numbers, not {values.dtype}")


def _require_finite(values: Array, name: str, by_row: bool = False) -> None:
    floats = values.astype(float).ravel()
    bad = ~(np.abs(floats) < LARGEST)
    if bad.any():
        what = "NaN" if np.isnan(floats[bad][0]) else f"{floats[bad][0]:g}"
        share = f" ({bad.sum()} of {len(bad)} entries)" if len(bad) > 1 else ""
        rows = worst(1.0 * bad, np.arange(len(bad))) if by_row else ()
        message = f"`{name}` holds {what}{share}, where a finite number is needed."
        raise Unusable(Finding("not-finite", message, rows=rows))


def _rows(candidate: Candidate, n: int) -> Array:
    """The training row of each coefficient."""
    support = _array(candidate.support, "support", kinds="bfiuO")
    if support.dtype == bool:
        if support.shape != (n,):
            raise InvalidInput(f"support is a mask of shape {support.shape} for {n} rows")
        return np.flatnonzero(support)
    rows = support.astype(float).ravel()
    for row in rows[~((rows >= 0) & (rows < n) & (rows == np.round(rows)))][:1]:
        raise InvalidInput(f"support names row {row:g}, but the rows are numbered 0 to {n - 1}")
    return rows.astype(int)


def _vectors(given: Any, width: int) -> Matrix:
    V: Matrix = given.tocsr() if is_sparse(given) else _array(given, "support_vectors")
    if V.shape[:1] == (0,):
        return np.empty((0, width))
    _require_finite(V.data if is_sparse(V) else V, "support_vectors")
    V = as_matrix(V, "support_vectors")
    if V.shape[1] != width:
        raise InvalidInput(f"support_vectors has {V.shape[1]} columns, but X has {width}")
    return V


def _multipliers(problem: Problem, candidate: Candidate, count: int, each: str) -> Array:
    """`coef` or `alpha` as given, but with regression's two multipliers as their difference."""
    shape = (*_machines(problem), count)
    if candidate.coef is not None:
        return _numbers(candidate.coef, "coef", shape, each)
    alpha = _array(candidate.alpha, "alpha")
    if problem.is_regression and alpha.shape in ((2 * count,), (2, count)):
        above, below = (_numbers(half, "alpha", shape, each) for half in alpha.reshape(2, count))
        with precision_of(above).context():
            return above - below
    return _numbers(alpha, "alpha", shape, each)


def _signs(problem: Problem, candidate: Candidate) -> Any:
    """What turns the candidate's multipliers, one for each row, into signed coefficients."""
    if candidate.alpha is None or not problem.is_classification:
        return 1
    if not isinstance(problem, Multiclass):
        return problem.targets
    if problem.joint:
        raise InvalidInput(f"strategy={problem.strategy!r} takes each class's coef, not alpha")
    positive = problem.membership
    if problem.strategy == "one-vs-one":
        positive = positive[[j for _, j in pairs_of(len(positive))]]
    return np.where(positive, 1, -1)


def _by_index(problem: Problem, candidate: Candidate, rows: Array) -> Array:
    each = "training row" if candidate.support is None else "entry of support"
    values = _multipliers(problem, candidate, len(rows), each)
    with (precision := precision_of(values)).context():
        coef = precision.lift(np.zeros((*values.shape[:-1], problem.n)))
        np.add.at(coef.T, rows, values.T)
        return coef * _signs(problem, candidate)


def _by_vector(problem: Problem, candidate: Candidate, V: Matrix, answer: Answer) -> Answer:
    if isinstance(problem, Multiclass):
        raise InvalidInput("for a Multiclass problem, give the support vectors' rows as support")
    values = _multipliers(problem, candidate, V.shape[0], "support vector")
    found = match(V, problem.X)
    if len(lost := np.flatnonzero(found.of_vector < 0)):
        message = (
            f"{len(lost)} of the {V.shape[0]} support vectors are not training rows, even to six "
            f"digits. The first is number {lost[0]}."
        )
        raise Unusable(Finding("support", message, "sparse-decision"))
    with precision_of(values).context():
        if candidate.alpha is not None and isinstance(problem, TwoClasses):
            values = values * signs_of(problem, values.astype(float), found)
        coef = share_out(problem, values, found)
    rounded = None if found.exact else (V, FLOAT64.lift(values))
    return replace(answer, coef=coef, rounded=rounded, ambiguous=found.ambiguous)


def _steps(problem: Problem, candidate: Candidate) -> Array | None:
    if candidate.steps is None:
        return None
    try:
        steps = _array(candidate.steps, "steps")
    except InvalidInput:
        raise InvalidInput(
            "each entry of steps must be a copy of all of alpha or coef and nothing else, "
            "as from steps.append(alpha.copy())"
        ) from None
    if not steps.size:
        return None
    if isinstance(problem, Multiclass):
        raise InvalidInput("steps are read for one machine, not for a Multiclass problem")
    states = np.atleast_2d(steps).astype(float)
    states, n = states.reshape(len(states), -1), problem.n
    if problem.is_regression and candidate.alpha is not None and states.shape[1] == 2 * n:
        return states[:, :n] - states[:, n:]
    if states.shape[1] != n:
        raise InvalidInput(
            f"steps has shape {steps.shape}, but each step must hold {n} numbers: "
            "one for each training row"
        )
    return states * _signs(problem, candidate)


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


def _classes(problem: Problem, labels: Array) -> Array:
    """The labels as an `Output` holds them."""
    classes = problem.classes.tolist() if isinstance(problem, TwoClasses | Multiclass) else [-1, 1]
    position = {label: k for k, label in enumerate(classes)}
    positions = np.array([position.get(label, -1) for label in labels])
    return positions if isinstance(problem, Multiclass) else np.array([-1.0, 1.0, 0.0])[positions]
