"""A candidate read against its problem: one coefficient for each row, and checked shapes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmref.errors import InvalidInput
from svmref.kernels import Linear
from svmref.numerics.arrays import Array, Matrix, as_matrix, dense, is_sparse
from svmref.numerics.precision import FLOAT64, as_precise_vector, precision_of
from svmref.oracle.audit.answer import Unusable
from svmref.oracle.audit.matching import agree, match, share_out, signs_of
from svmref.oracle.candidate import Candidate
from svmref.oracle.report import Finding, worst
from svmref.problems import Problem, RealTargets, TwoClasses

#: Numbers past this size overflow when they are multiplied, so they count as infinite.
LARGEST = 1e152


@dataclass(frozen=True, eq=False)
class Answer:
    """The numbers of a candidate. What it does not give is None.

    Attributes:
        coef: One signed coefficient for each training row.
        bias: The bias.
        w: The normal of the plane.
        rounded: The support vectors and their coefficients, if they are not exactly rows.
        ambiguous: Whether rounding has made rows that really differ look the same.
        findings: What was found wrong on the way.
    """

    coef: Array | None = None
    bias: Any = None
    w: Array | None = None
    rounded: tuple[Matrix, Array] | None = None
    ambiguous: bool = False
    findings: tuple[Finding, ...] = ()


def read_answer(problem: Problem, candidate: Candidate) -> Answer:
    """The candidate's numbers.

    Raises:
        InvalidInput: If a field has the wrong kind or length.
        Unusable: If a number is not finite, or a support vector is not a training row.
    """
    bias = None if candidate.bias is None else numbers(candidate.bias, "bias", 1, "answer")[0]
    w = None
    if candidate.w is not None:
        if not isinstance(problem.kernel, Linear):
            raise InvalidInput(f"w describes a linear machine, but the kernel is {problem.kernel}")
        w = numbers(candidate.w, "w", problem.X.shape[1], "feature")
    if candidate.coef is None and candidate.alpha is None:
        return Answer(None, bias, w)

    rows = np.arange(problem.n) if candidate.support is None else _rows(candidate, problem.n)
    if candidate.support_vectors is None:
        return Answer(_by_index(problem, candidate, rows), bias, w)
    V = _vectors(candidate.support_vectors, problem.X.shape[1])
    findings: tuple[Finding, ...] = ()
    if candidate.support is not None:
        if len(rows) != V.shape[0]:
            raise InvalidInput(f"support has {len(rows)} entries for {V.shape[0]} support_vectors")
        same = agree(V, problem.X[rows])
        if same.all():
            return Answer(_by_index(problem, candidate, rows), bias, w)
        message = "The rows that `support` names are not the support vectors that were given."
        findings = (Finding("support", message, "sparse-decision", rows=worst(1.0 - same, rows)),)
    return Answer(bias=bias, w=w, findings=findings, **_by_vector(problem, candidate, V))


def numbers(given: Any, name: str, count: int, each: str) -> Array:
    """A field as a vector of `count` numbers, one for `each` of something, with all its digits."""
    values = _array(given, name)
    if values.size != count or (count and max(values.shape, default=1) != count):
        hint = "; say which rows they belong to with support=" * (
            name in ("coef", "alpha") and each == "training row" and values.size < count
        )
        raise InvalidInput(
            f"{name} has shape {values.shape}, but must hold {count} "
            f"{'number' if count == 1 else 'numbers'}: one for each {each}{hint}"
        )
    _require_finite(values.reshape(count), name, by_row=each == "training row")
    return as_precise_vector(values.reshape(count), name, count)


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
        share = f" ({bad.sum()} of {len(bad)} entries)" * (len(bad) > 1)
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
    if candidate.coef is not None:
        return numbers(candidate.coef, "coef", count, each)
    alpha = _array(candidate.alpha, "alpha")
    if isinstance(problem, RealTargets) and alpha.shape in ((2 * count,), (2, count)):
        above, below = (numbers(half, "alpha", count, each) for half in alpha.reshape(2, count))
        with precision_of(above).context():
            return above - below
    return numbers(alpha, "alpha", count, each)


def _by_index(problem: Problem, candidate: Candidate, rows: Array) -> Array:
    each = "training row" if candidate.support is None else "entry of support"
    values = _multipliers(problem, candidate, len(rows), each)
    precision = precision_of(values)
    coef = precision.lift(np.zeros(problem.n))
    with precision.context():
        np.add.at(coef, rows, values)
        if candidate.alpha is not None and isinstance(problem, TwoClasses):
            return coef * problem.signs
    return coef


def _by_vector(problem: Problem, candidate: Candidate, V: Matrix) -> dict[str, Any]:
    values = _multipliers(problem, candidate, V.shape[0], "support vector")
    found = match(V, problem.X)
    for k in np.flatnonzero(found.of_vector < 0)[:1]:
        message = (
            f"{np.sum(found.of_vector < 0)} of the {V.shape[0]} support vectors are not training "
            f"rows, even to six digits. The first is number {k}."
        )
        raise Unusable(Finding("support", message, "sparse-decision"))
    with precision_of(values).context():
        if candidate.alpha is not None and isinstance(problem, TwoClasses):
            values = values * signs_of(problem, values.astype(float), found)
        coef = share_out(problem, values, found)
    rounded = None if found.exact else (V, FLOAT64.lift(values))
    return {"coef": coef, "rounded": rounded, "ambiguous": found.ambiguous}
