"""Watch SMO alone, one step at a time, on a small problem."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

from svmref.certificate import Certificate, GramProduct, certificate_of
from svmref.dual import bias_interval, middle
from svmref.errors import Infeasible, InvalidInput
from svmref.numerics.arrays import Array
from svmref.numerics.precision import FLOAT64
from svmref.problems import Problem
from svmref.solvers.plain import feasible_start, hessian
from svmref.solvers.smo import select_pair, step

#: The most rows that can be watched, since the whole Gram matrix is held.
MAX_TRACED_ROWS = 2_000


@dataclass(frozen=True, eq=False)
class Step:
    """The state of SMO after one step.

    Attributes:
        pair: The rows whose coefficients rose and fell, or None for the starting point. Under a
            `bias_penalty` one of them can be n, the origin, so that a single coefficient moves.
        coef: One signed coefficient for each training row.
        bias: The bias that violates the KKT conditions least.
        certificate: The certificate of that answer.
    """

    pair: tuple[int, int] | None
    coef: Array
    bias: float
    certificate: Certificate


def trace(problem: Problem, *, tol: float = 1e-9, max_steps: int = 10_000) -> Iterator[Step]:
    """The starting point, then each step of the same SMO that `solve` runs, with no polish.

    It ends when no pair violates by more than `tol`, or after `max_steps`. It does not test the
    kernel, so that it can show what an indefinite one does.
    """
    if problem.n > MAX_TRACED_ROWS or (problem.has_nu and problem.is_classification):
        raise InvalidInput(
            f"trace takes at most {MAX_TRACED_ROWS:,} rows, and no ν-classifier; use solve"
        )
    dual, gram = problem.dual(), problem.gram()
    K = hessian(dual, gram.matrix())
    diagonal, c = K.diagonal().copy(), feasible_start(dual)
    r = dual.p - K @ c

    def state(pair: tuple[int, int] | None) -> Step:
        coef = dual.coef(c).copy()
        product = GramProduct(gram, gram.matvec(coef), gram.rounding(coef, math.inf))
        bias = float(middle(*bias_interval(dual, c, product.g)))
        return Step(pair, coef, bias, certificate_of(dual, c, bias, product, FLOAT64.eps))

    yield state(None)
    for _ in range(max_steps):
        i, j = select_pair(K, diagonal, r, c, dual.lo, dual.hi, dual.groups, float(tol))
        if i < 0:
            return
        if step(K, r, c, dual.lo, dual.hi, i, j) == math.inf:
            raise Infeasible(f"the dual is unbounded along rows {i} and {j}; use a finite C")
        yield state((int(dual.row[i]), int(dual.row[j])))
