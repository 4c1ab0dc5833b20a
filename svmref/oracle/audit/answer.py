"""Read a candidate against its problem, into plain arrays of checked shapes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, Matrix, as_matrix, is_sparse
from svmref.numerics.gram import gram_operator
from svmref.numerics.precision import (
    FLOAT64,
    PRECISIONS,
    Precision,
    precision_of,
)
from svmref.oracle.audit.matching import agree, distribute, match, vector_labels
from svmref.oracle.audit.outputs import Output
from svmref.oracle.candidate import EACH_ROW, Candidate, as_array, as_numbers, require_finite
from svmref.oracle.report import Finding, Unusable, worst
from svmref.problems import Problem, TwoClasses


@dataclass(frozen=True, eq=False)
class Answer:
    """The numbers of a candidate. In a `Multiclass`, the first three have a row for each machine.

    Attributes:
        coef: One signed coefficient for each training row, or None.
        bias: The bias, or None.
        w: The normal of the plane, or None.
        outputs: What its decision_function and its predict give.
        steps: The signed coefficients at the start and after each step, or None. They may be NaN.
        rounded_vectors: The support vectors and their coefficients, if they are not exactly rows.
        ambiguous: Whether rounding has made rows that really differ look the same.
        findings: What was found wrong in reading it.
        row_numbers: What messages call each row, if the problem has only some of the user's data.
    """

    coef: Array | None = None
    bias: Any = None
    w: Array | None = None
    outputs: tuple[Output, ...] = ()
    steps: Array | None = None
    rounded_vectors: tuple[Matrix, Array] | None = None
    ambiguous: bool = False
    findings: tuple[Finding, ...] = ()
    row_numbers: Array | None = None

    @property
    def has_coef_or_w(self) -> bool:
        """Whether we can compute f ourselves."""
        return self.coef is not None or self.w is not None

    @property
    def lacks_bias(self) -> bool:
        """Whether its coefficients or its w give f only up to a constant."""
        return self.has_coef_or_w and self.bias is None

    @property
    def only_labels(self) -> bool:
        """Whether it shows nothing but the labels that it predicts."""
        return not self.has_coef_or_w and all(output.labels is not None for output in self.outputs)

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
        name = "w·x + b" if self.coef is None else "f"
        f = self.decision_values(problem, Z, precision)
        return Output(name, Z, rows, f, lacks_bias=self.bias is None, row_numbers=self.row_numbers)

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
                bias = answer.bias + precision.lift(np.median(missing, axis=0))
            answer = replace(self, bias=bias)
        return answer

    def _penalised_bias(self, problem: Problem) -> Any:
        if problem.bias_penalty == math.inf:
            return np.zeros(problem.machine_axis)[()]
        if not problem.bias_penalty or self.coef is None:
            return None
        with precision_of(self.coef).context():
            return self.coef.sum(axis=-1) / problem.bias_penalty


def read_answer(problem: Problem, candidate: Candidate, row_numbers: Array | None = None) -> Answer:
    """The candidate's numbers, without its outputs.

    Raises:
        InvalidInput: If a field has the wrong kind or shape.
        Unusable: If a number is not finite, or a support vector is not a training row.
    """
    machines, bias, w = problem.machine_axis, None, None
    if candidate.bias is not None:
        bias = _bias(candidate.bias, machines)
    if candidate.w is not None:
        if not problem.kernel.linear:
            raise InvalidInput(f"w describes a linear machine, but the kernel is {problem.kernel}")
        w, shape = as_array(candidate.w, "w"), (*machines, problem.X.shape[1])
        w = as_numbers(w if w.shape == shape or w.T.shape != shape else w.T, "w", shape, "feature")
    answer = Answer(None, bias, w, steps=_steps(problem, candidate), row_numbers=row_numbers)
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


def _bias(given: Any, machines: tuple[int, ...]) -> Any:
    """One number for each machine. A single 0 says that none of them has a bias."""
    bias = as_array(given, "bias")
    if not machines:
        return as_numbers(bias, "bias", (1,), "machine")[0]
    if bias.size == 1 and not bias.any():
        return np.zeros(machines)
    return as_numbers(bias, "bias", machines, "machine")


def _rows(candidate: Candidate, n: int) -> Array:
    """The training row of each coefficient."""
    support = as_array(candidate.support, "support", kinds="bfiuO")
    if support.dtype == bool:
        if support.shape != (n,):
            raise InvalidInput(f"support is a mask of shape {support.shape} for {n} rows")
        return np.flatnonzero(support)
    rows = support.astype(float).ravel()
    if len(bad := rows[~((rows >= 0) & (rows < n) & (rows == np.round(rows)))]):
        raise InvalidInput(f"support names row {bad[0]:g}, but the rows are numbered 0 to {n - 1}")
    return rows.astype(int)


def _vectors(given: Any, width: int) -> Matrix:
    V: Matrix = given.tocsr() if is_sparse(given) else as_array(given, "support_vectors")
    if V.shape[:1] == (0,):
        return np.empty((0, width))
    require_finite(V.data if is_sparse(V) else V, "support_vectors")
    V = as_matrix(V, "support_vectors")
    if V.shape[1] != width:
        raise InvalidInput(f"support_vectors has {V.shape[1]} columns, but X has {width}")
    return V


def _multipliers(problem: Problem, candidate: Candidate, count: int, each: str) -> Array:
    """`coef` or `alpha` as given, but with regression's two multipliers as their difference."""
    shape = (*problem.machine_axis, count)
    if candidate.coef is not None:
        return as_numbers(candidate.coef, "coef", shape, each)
    alpha = as_array(candidate.alpha, "alpha")
    if problem.is_regression and alpha.shape in ((2 * count,), (2, count)):
        above, below = (as_numbers(half, "alpha", shape, each) for half in alpha.reshape(2, count))
        with precision_of(above).context():
            return above - below
    return as_numbers(alpha, "alpha", shape, each)


def _signs(problem: Problem, candidate: Candidate) -> Any:
    """What turns the candidate's multipliers, one for each row, into signed coefficients."""
    return 1 if candidate.alpha is None else problem.alpha_signs


def _by_index(problem: Problem, candidate: Candidate, rows: Array) -> Array:
    each = EACH_ROW if candidate.support is None else "entry of support"
    values = _multipliers(problem, candidate, len(rows), each)
    with (precision := precision_of(values)).context():
        coef = precision.lift(np.zeros((*values.shape[:-1], problem.n)))
        np.add.at(coef.T, rows, values.T)
        return coef * _signs(problem, candidate)


def _by_vector(problem: Problem, candidate: Candidate, V: Matrix, answer: Answer) -> Answer:
    if problem.is_multiclass:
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
            values = values * vector_labels(problem, values.astype(float), found)
        coef = distribute(problem, values, found)
    rounded = None if found.exact else (V, FLOAT64.lift(values))
    return replace(answer, coef=coef, rounded_vectors=rounded, ambiguous=found.ambiguous)


def _steps(problem: Problem, candidate: Candidate) -> Array | None:
    if candidate.steps is None:
        return None
    try:
        steps = as_array(candidate.steps, "steps")
    except InvalidInput:
        raise InvalidInput(
            "each entry of steps must be a copy of all of alpha or coef and nothing else, "
            "as from steps.append(alpha.copy())"
        ) from None
    if not steps.size:
        return None
    if problem.is_multiclass:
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
